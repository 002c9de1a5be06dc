//! Text as tokens. Line breaks are white space: an opcode is what starts an instruction.

/// A word, a string with its quotes, `=`, or a comment with its `;`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub text: &'t str,
    /// Its position in the whole text, in bytes.
    pub at: usize,
    pub starts_line: bool,
}

impl<'t> Token<'t> {
    /// What follows the `;` of a comment.
    pub fn comment(self) -> Option<&'t str> {
        self.text.strip_prefix(';').map(str::trim)
    }

    /// What follows the `%` of an id.
    pub fn id(self) -> Option<&'t str> {
        self.text.strip_prefix('%')
    }

    /// What follows the `Op` of an opcode. Enumerants such as `OpenCL` and `OptNoneEXT` have none.
    pub fn opcode(self) -> Option<&'t str> {
        self.text.strip_prefix("Op").filter(|name| name.starts_with(|c: char| c.is_ascii_uppercase()))
    }

    /// The bytes of a string, in which `\` makes the next character an ordinary one. `None` if the
    /// string is not closed.
    pub fn unquote(self) -> Option<Vec<u8>> {
        let mut bytes = self.text.bytes().skip(1);
        let mut content = Vec::with_capacity(self.text.len());
        loop {
            match bytes.next()? {
                b'"' => return Some(content),
                b'\\' => content.push(bytes.next()?),
                byte => content.push(byte),
            }
        }
    }
}

/// The tokens of a text, comments included.
#[derive(Clone)]
pub(super) struct Lexer<'t> {
    text: &'t str,
    at: usize,
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t str) -> Self {
        Lexer { text, at: 0 }
    }

    /// The next token that is not a comment.
    pub fn next_code(&mut self) -> Option<Token<'t>> {
        self.find(|token| !token.text.starts_with(';'))
    }
}

impl<'t> Iterator for Lexer<'t> {
    type Item = Token<'t>;

    fn next(&mut self) -> Option<Token<'t>> {
        let bytes = self.text.as_bytes();
        let mut starts_line = self.at == 0;
        while bytes.get(self.at)?.is_ascii_whitespace() {
            starts_line |= is_line_break(bytes[self.at]);
            self.at += 1;
        }
        let rest = &bytes[self.at..];
        let len = match rest[0] {
            b'=' => Some(1),
            b';' => rest.iter().position(|&byte| is_line_break(byte)),
            b'"' => string_len(rest),
            _ => rest.iter().position(|byte| byte.is_ascii_whitespace() || b";=\"".contains(byte)),
        };
        let at = self.at;
        self.at += len.unwrap_or(rest.len());
        Some(Token { text: &self.text[at..self.at], at, starts_line })
    }
}

fn is_line_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// The length of the string that `bytes` start with, quotes included.
fn string_len(bytes: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match bytes.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}
