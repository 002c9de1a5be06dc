//! Another program, run on a module. No shell is involved, so a file name is only ever an argument.

use std::ffi::OsString;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::str::FromStr;
use std::time::{Duration, Instant};

use spirv_fold::Module;
use tempfile::TempDir;

use super::failure::{Failure, InFile, Result};
use super::interrupt;

/// A command line, in whose words `{in}` and `{out}` stand for files.
#[derive(Clone)]
pub struct Tool {
    program: OsString,
    arguments: Vec<String>,
}

impl FromStr for Tool {
    type Err = String;

    fn from_str(line: &str) -> std::result::Result<Self, String> {
        let words = shlex::split(line).ok_or("a quote is not closed")?;
        if let Some(operator) = shell_operator(line) {
            return Err(format!("`{operator}` needs a shell: write a script, or sh -c '… \"$0\" …' {{in}}"));
        }
        let (program, arguments) = words.split_first().ok_or("the command is empty")?;
        Ok(Tool { program: program.into(), arguments: arguments.into() })
    }
}

/// The first character outside quotes that would make a shell do more than split words.
fn shell_operator(line: &str) -> Option<char> {
    let (mut chars, mut quote) = (line.chars(), None);
    while let Some(c) = chars.next() {
        match (quote, c) {
            (None | Some('"'), '\\') => _ = chars.next(),
            (None, '"' | '\'') => quote = Some(c),
            (Some(open), _) if c == open => quote = None,
            (None, '|' | '&' | ';' | '<' | '>' | '$' | '`') => return Some(c),
            _ => {}
        }
    }
    None
}

/// The command line, quoted so that it can be given again.
impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let program = self.program.to_string_lossy();
        let words = [&*program].into_iter().chain(self.arguments.iter().map(String::as_str));
        f.write_str(&shlex::try_join(words).expect("an argument holds no null character"))
    }
}

/// A finished run. Its files go when it does.
pub struct Run {
    folder: TempDir,
    /// `None` if it was stopped for taking too long.
    pub status: Option<ExitStatus>,
}

impl Tool {
    /// This program, with these arguments.
    pub fn ourselves(arguments: Vec<String>) -> Result<Tool> {
        let program = std::env::current_exe()
            .map_err(|error| Failure::new(format!("cannot find this program: {error}")))?;
        Ok(Tool { program: program.into(), arguments })
    }

    /// The same without its `nth` argument.
    pub fn without(&self, nth: usize) -> Tool {
        let mut shorter = self.clone();
        shorter.arguments.remove(nth);
        shorter
    }

    pub fn mentions(&self, placeholder: &str) -> bool {
        self.arguments.iter().any(|word| word.contains(placeholder))
    }

    /// Runs it on `module`, whose file is the last argument if `{in}` is not among them.
    pub fn run(&self, module: &Module, timeout: Duration) -> Result<Run> {
        interrupt::defer();
        let folder =
            tempfile::Builder::new().prefix("spirv-fold-").tempdir().in_file(&std::env::temp_dir())?;
        let mut run = Run { folder, status: None };
        let (input, output, messages) = (run.folder.path().join("in.spv"), run.output(), run.messages_path());
        fs::write(&input, module.to_bytes()).in_file(&input)?;
        let mut command = Command::new(&self.program);
        command.args(self.arguments.iter().map(|word| substitute(word, &input, &output)));
        command.args((!self.mentions("{in}")).then_some(&input));
        // Files, since nothing reads a pipe while we wait.
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(&messages).in_file(&messages)?);
        run.status = supervise(&mut command, timeout)
            .map_err(|error| Failure::new(format!("cannot run {}: {error}", self.program.display())))?;
        if interrupt::is_pending() { Err(Failure::new("interrupted")) } else { Ok(run) }
    }
}

/// Runs `command` to its end, or stops it when the time is up or we are interrupted.
fn supervise(command: &mut Command, timeout: Duration) -> io::Result<Option<ExitStatus>> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let (mut child, start) = (command.spawn()?, Instant::now());
    while start.elapsed() < timeout && !interrupt::is_pending() {
        std::thread::sleep(
            (start.elapsed() / 8).clamp(Duration::from_micros(500), Duration::from_millis(50)),
        );
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
    }
    // What it has started is in its group. That may be empty by now, or the tool may have left it.
    #[cfg(unix)]
    rustix::process::kill_process_group(
        rustix::process::Pid::from_child(&child),
        rustix::process::Signal::KILL,
    )
    .ok();
    child.kill().and_then(|()| child.wait()).map(|_| None)
}

impl Run {
    /// The file that `{out}` stood for.
    pub fn output(&self) -> PathBuf {
        self.folder.path().join("out.spv")
    }

    fn messages_path(&self) -> PathBuf {
        self.folder.path().join("messages")
    }

    /// How it ended, and on further lines the start of what it wrote to standard error.
    pub fn describe(&self) -> String {
        let mut messages = Vec::new();
        // The status is worth having without them.
        File::open(self.messages_path()).and_then(|file| file.take(4096).read_to_end(&mut messages)).ok();
        let ending = self.status.map_or("no result in time".into(), |status| status.to_string());
        match String::from_utf8_lossy(&messages).trim() {
            "" => ending,
            messages => format!("{ending}\n{messages}"),
        }
    }
}

fn substitute(word: &str, input: &Path, output: &Path) -> OsString {
    let join = |pieces: Vec<OsString>, path: &Path| pieces.join(path.as_os_str());
    let with_output = |piece: &str| join(piece.split("{out}").map(OsString::from).collect(), output);
    join(word.split("{in}").map(with_output).collect(), input)
}

/// Reads a time such as `90`, `1.5s`, `20m` or `8h`.
pub fn parse_duration(text: &str) -> std::result::Result<Duration, &'static str> {
    let units = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0), ("", 1.0)];
    let seconds = units
        .iter()
        .find_map(|(unit, seconds)| Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * seconds));
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a time such as 90s, 20m or 8h")
}
