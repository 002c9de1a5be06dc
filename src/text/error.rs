//! Why text is not a module.

/// Why assembly could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct AssembleError {
    line: usize,
    column: usize,
    message: String,
}

impl AssembleError {
    /// An error at byte `at` of `text`.
    #[cold]
    pub(super) fn new(text: &str, at: usize, message: impl Into<String>) -> Self {
        let before = &text[..at];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        AssembleError {
            line: 1 + before.bytes().filter(|&byte| byte == b'\n').count(),
            column: 1 + before[line_start..].chars().count(),
            message: message.into(),
        }
    }

    /// The line of the fault, from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The column of the fault in characters, from 1.
    pub fn column(&self) -> usize {
        self.column
    }
}

/// `token` in backquotes, fit for a terminal whatever it holds.
pub(super) fn quote(token: &str) -> String {
    const SHOWN: usize = 60;
    let printable = |c: char| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c };
    let shown: String = token.chars().take(SHOWN).map(printable).collect();
    format!("`{shown}{}`", if token.chars().nth(SHOWN).is_some() { "..." } else { "" })
}
