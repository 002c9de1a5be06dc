//! Errors as the user sees them, and exit statuses: 0 done, 1 bad input, 2 bad usage.

use std::fmt::{self, Display};
use std::path::Path;
use std::process::ExitCode;

use super::output;

pub type Result<T = ExitCode> = std::result::Result<T, Failure>;

/// Why a command stopped.
#[derive(Debug)]
pub struct Failure {
    message: String,
    status: u8,
}

impl Failure {
    /// A fault in the input, or in reading or writing it.
    pub fn new(message: impl Display) -> Self {
        Failure { message: message.to_string(), status: 1 }
    }

    /// A fault in the file at `path`.
    pub fn in_file(path: &Path, cause: impl Display) -> Self {
        Failure::new(format_args!("{}: {cause}", name(path)))
    }

    /// A fault in the arguments.
    pub fn usage(message: impl Display) -> Self {
        Failure::new(message).with_status(2)
    }

    /// The same failure with another exit status.
    pub fn with_status(self, status: u8) -> Self {
        Failure { status, ..self }
    }

    /// Tells the user, and gives the exit status.
    pub fn report(&self) -> ExitCode {
        output::message(format_args!("error: {self}"));
        ExitCode::from(self.status)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Names the file in an error.
pub trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> InFile<T> for std::result::Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Failure::in_file(path, cause))
    }
}

/// Whether `path` stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What messages call the input at `path`.
pub fn name(path: &Path) -> impl Display {
    if is_standard(path) { Path::new("standard input") } else { path }.display()
}
