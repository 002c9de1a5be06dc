//! The outside programs and corpora that `scripts/prepare` installs, for ignored tests and benchmarks.
//!
//! Whatever is missing is a panic, so that a test never passes by skipping.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use spirv_fold::binary::{bytes_from_words, words_from_bytes};

/// The folder that holds `tools` and `corpora`.
pub fn root() -> PathBuf {
    let default = || crate::repository(".external");
    std::env::var_os("SPIRV_FOLD_EXTERNAL").map_or_else(default, PathBuf::from)
}

/// A file or folder below [`root`], such as `tools/lib/libvulkan.so.1`.
pub fn path(relative: &str) -> PathBuf {
    let path = root().join(relative);
    assert!(path.exists(), "{} is missing: run scripts/prepare", path.display());
    path
}

/// A command that runs an outside program, such as `spirv-val`.
pub fn tool(name: &str) -> Command {
    Command::new(path(&format!("tools/bin/{name}")))
}

/// Runs `command` with `input` on its standard input.
pub fn pipe(command: &mut Command, input: &[u8]) -> Output {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        // A program may stop without reading everything, and its status tells more than this error.
        scope.spawn(move || stdin.write_all(input).ok());
        child.wait_with_output().unwrap()
    })
}

/// What the outside program `name` prints for `input`, or its complaint.
pub fn filter(name: &str, args: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
    let output = pipe(tool(name).args(args).arg("-"), input);
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(format!("{name}: {}", String::from_utf8_lossy(&output.stderr)))
    }
}

/// The verdict of `spirv-val` with the flags `args`.
pub fn spirv_val(words: &[u32], args: &[&str]) -> Result<(), String> {
    filter("spirv-val", args, &bytes_from_words(words)).map(drop)
}

/// Whether `SPIRV_FOLD_FULL=1` asks for whole corpora instead of samples.
pub fn is_full() -> bool {
    std::env::var_os("SPIRV_FOLD_FULL").is_some_and(|value| value == "1")
}

/// The corpora to test on: `llama` and `clc`, and the optional `samples` where it is installed.
pub fn corpora() -> Vec<&'static str> {
    let samples = root().join("corpora/samples").exists().then_some("samples");
    ["llama", "clc"].into_iter().chain(samples).collect()
}

/// Every module of a corpus, sorted by name.
pub fn corpus(name: &str) -> Vec<PathBuf> {
    let (mut folders, mut files) = (vec![path(&format!("corpora/{name}"))], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().unwrap() {
            match entry.unwrap().path() {
                path if path.is_dir() => folders.push(path),
                path if path.extension().is_some_and(|extension| extension == "spv") => files.push(path),
                _ => {}
            }
        }
    }
    assert!(!files.is_empty(), "the corpus {name} is empty: run scripts/prepare");
    files.sort();
    files
}

/// Every `step`th module of a corpus, or all of them if [`is_full`].
pub fn sample(name: &str, step: usize) -> Vec<PathBuf> {
    corpus(name).into_iter().step_by(if is_full() { 1 } else { step }).collect()
}

/// The words of the binary at `path`.
pub fn read_words(path: &Path) -> Vec<u32> {
    let bytes = std::fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    words_from_bytes(&bytes).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}
