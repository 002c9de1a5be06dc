//! A temporary folder to run the command in.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

use spirv_fold_testing::external;

/// The example of the README, which a new sandbox holds as `in.spvasm` and `in.spv`.
pub const EXAMPLE: &str = include_str!("../../examples/scale.spvasm");

/// The binary that `text` spells.
pub fn binary(text: &str) -> Vec<u8> {
    spirv_fold::binary::bytes_from_words(&spirv_fold::text::assemble(text).unwrap())
}

/// The folder. Arguments are given as one string, and split at spaces.
pub struct Sandbox(TempDir);

impl Default for Sandbox {
    fn default() -> Self {
        let sandbox = Sandbox(TempDir::new().unwrap());
        sandbox.write("in.spvasm", EXAMPLE);
        sandbox.write("in.spv", binary(EXAMPLE));
        sandbox
    }
}

impl Sandbox {
    /// The full path of `name`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and the folders that it needs.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// The content of a file.
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// The names in a folder, sorted.
    pub fn list(&self, name: &str) -> Vec<String> {
        let entries = self.path(name).read_dir().unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The command, not yet started.
    pub fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_spirv-fold"));
        command.current_dir(self.0.path()).args(args.split_whitespace());
        command
    }

    /// Runs the command on `input`, and checks its exit status.
    #[track_caller]
    pub fn pipe(&self, args: &str, input: &[u8], status: i32) -> Output {
        let output = external::pipe(&mut self.command(args), input);
        assert_eq!(output.status.code(), Some(status), "{args}: {}", String::from_utf8_lossy(&output.stderr));
        output
    }

    /// Runs a command that must succeed, and gives its standard output.
    #[track_caller]
    pub fn stdout(&self, args: &str) -> String {
        String::from_utf8(self.pipe(args, b"", 0).stdout).unwrap()
    }

    /// Runs a command that must end with `status`, and gives its standard error.
    #[track_caller]
    pub fn stderr(&self, args: &str, status: i32) -> String {
        String::from_utf8(self.pipe(args, b"", status).stderr).unwrap()
    }
}

/// Checks that `text` holds `part`.
#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
