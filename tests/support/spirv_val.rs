//! spirv-val's verdicts, from its library in one long-lived process (`scripts/spirv_val_server.c`).

use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use spirv_fold::binary::bytes_from_words;

use crate::external;

static SERVER: LazyLock<PathBuf> = LazyLock::new(|| {
    let program = external::root().join("spirv_val_server");
    let libraries = external::path("tools/lib");
    let compiled = Command::new("cc")
        .arg(crate::repository("scripts/spirv_val_server.c"))
        .args(["-O1".as_ref(), "-o".as_ref(), program.as_path()])
        .args(["-I".as_ref(), external::path("tools/include").as_path(), "-L".as_ref(), &libraries])
        .args([format!("-Wl,-rpath,{}", libraries.display()), "-lSPIRV-Tools-shared".into()])
        .status();
    assert!(compiled.expect("cannot run cc").success(), "the server does not compile");
    program
});

/// The running library.
pub struct Reference {
    server: Child,
    /// Earlier answers of this version of the library, by the hash of the request.
    known: HashMap<u64, String>,
    cache: File,
}

impl Reference {
    /// Starts it, compiling the program first.
    pub fn start() -> Self {
        let version = external::tool("spirv-val").arg("--version").output().unwrap().stdout;
        let path = external::root().join(format!("verdicts-{:x}", hash(version)));
        let entry =
            |line: &str| line.split_once(' ').and_then(|(key, text)| Some((key.parse().ok()?, text.into())));
        let known = fs::read_to_string(&path).unwrap_or_default().lines().filter_map(entry).collect();
        Reference {
            server: spawn(),
            known,
            cache: File::options().create(true).append(true).open(path).unwrap(),
        }
    }

    /// The library's verdict under an environment and flags, or `None` if it crashes.
    pub fn verdict(&mut self, words: &[u32], flags: &str) -> Option<Result<(), String>> {
        let key = hash((words, flags));
        if !self.known.contains_key(&key) {
            let (_, message) = self.ask(words, flags)?;
            self.cache.write_all(format!("{key} {message}\n").as_bytes()).unwrap();
            self.known.insert(key, message);
        }
        let message = &self.known[&key];
        Some(if message.is_empty() { Ok(()) } else { Err(message.clone()) })
    }

    /// The time that the library takes, and its message, which is empty for a valid module.
    pub fn ask(&mut self, words: &[u32], flags: &str) -> Option<(Duration, String)> {
        let request = [format!("{} {flags}\n", words.len()).into_bytes(), bytes_from_words(words)].concat();
        self.server.stdin.as_mut().unwrap().write_all(&request).unwrap();
        let mut answer = String::new();
        BufReader::new(self.server.stdout.as_mut().unwrap()).read_line(&mut answer).unwrap();
        let Some((nanoseconds, message)) = answer.split_once(' ') else {
            assert_eq!(self.server.wait().unwrap().code(), None, "the server does not understand `{flags}`");
            self.server = spawn();
            return None;
        };
        Some((Duration::from_nanos(nanoseconds.parse().unwrap()), message.trim().chars().take(400).collect()))
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        self.server.wait().ok();
    }
}

fn spawn() -> Child {
    Command::new(&*SERVER).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
