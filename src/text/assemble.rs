//! Tokens as words. The grammar says which operand comes next, until a `!` word: after one, the
//! rest of the instruction is ids, strings and numbers that stand for themselves.

use super::error::{AssembleError, quote};
use super::header;
use super::lex::{Lexer, Token};
use super::number::{NumberType, parse_word};
use super::scope::{Parts, Scope, Seen};
use super::symbols::Symbols;
use crate::binary::HEADER_WORDS;
use crate::grammar::{self, ExtSet, Kind, Layout, OpInfo, names};
use crate::ir::{Id, Module};

type Result<T> = std::result::Result<T, AssembleError>;

/// Assembled text: its words, the ids of its names, and the place of each instruction.
///
/// ```
/// use spirv_fold::{spirv::Op, text::Assembly};
///
/// let assembly = Assembly::new("OpMemoryModel Logical GLSL450 %bool = OpTypeBool")?;
/// let module = assembly.to_module()?;
/// let definition = module.definition(assembly.id("bool").unwrap()).unwrap();
/// assert_eq!(module.inst(definition).op(), Op::TypeBool);
/// # Ok::<(), spirv_fold::text::AssembleError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Assembly<'t> {
    text: &'t str,
    words: Vec<u32>,
    symbols: Symbols<'t>,
    /// Where each instruction starts, in the words and in the text.
    places: Vec<(usize, usize)>,
}

impl<'t> Assembly<'t> {
    /// Assembles `text`. The version is that of its `; Version:` or `; env:` comment, or else 1.6.
    ///
    /// # Errors
    ///
    /// If the text does not follow the syntax.
    pub fn new(text: &'t str) -> Result<Self> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let header = header::read(text)?;
        let out =
            Assembly { text, words: vec![0; HEADER_WORDS], symbols: Symbols::new(text), places: Vec::new() };
        let mut lexer = Lexer::new(text);
        let mut parser = Parser { next: lexer.next_code(), lexer, seen: Seen::default(), out };
        while let Some(first) = parser.take() {
            parser.instruction(first)?;
        }
        let mut out = parser.out;
        let bound = header.bound.max(out.symbols.bound());
        let head = [spirv::MAGIC_NUMBER, header.version.0, header.generator, bound, header.schema];
        out.words[..HEADER_WORDS].copy_from_slice(&head);
        Ok(out)
    }

    /// The words of the module.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The words of the module, without a copy.
    pub fn into_words(self) -> Vec<u32> {
        self.words
    }

    /// The id of `name`, given with or without its `%`.
    pub fn id(&self, name: &str) -> Option<Id> {
        self.symbols.get(name.strip_prefix('%').unwrap_or(name))
    }

    /// Reads the words as a module.
    ///
    /// # Errors
    ///
    /// As for [`Module::from_words`], but in terms of the text's lines and names.
    pub fn to_module(&self) -> Result<Module> {
        Module::from_words(&self.words).map_err(|error| self.error_at(error.word_offset(), &error.cause()))
    }

    /// Restates a fault in the words in terms of the text: `word_offset` becomes a line and a column,
    /// and the ids in `message` get their names back.
    pub fn error_at(&self, word_offset: usize, message: &str) -> AssembleError {
        let earlier = &self.places[..self.places.partition_point(|&(start, _)| start <= word_offset)];
        AssembleError::new(self.text, earlier.last().map_or(0, |&(_, at)| at), self.with_names(message))
    }

    /// `message`, with each id such as `%7` called as the text calls it.
    pub fn with_names(&self, message: &str) -> String {
        let mut pieces = message.split('%');
        let mut named = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (number, rest) = piece.split_at(piece.find(|c| !is_name_char(c)).unwrap_or(piece.len()));
            let name = number.parse().ok().and_then(|number| self.symbols.name(Id(number)));
            named.extend(["%", name.unwrap_or(number), rest]);
        }
        named
    }
}

pub(super) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

struct Parser<'t> {
    next: Option<Token<'t>>,
    /// The tokens after `next`.
    lexer: Lexer<'t>,
    seen: Seen,
    out: Assembly<'t>,
}

impl<'t> Parser<'t> {
    fn fail<T>(&self, token: Token<'_>, message: impl Into<String>) -> Result<T> {
        Err(AssembleError::new(self.out.text, token.at, message))
    }

    fn expected<T>(&self, what: &str, token: Token<'_>) -> Result<T> {
        let found =
            if token.text.contains('\x1b') { "a terminal's colour code".into() } else { quote(token.text) };
        self.fail(token, format!("expected {what}, found {found}"))
    }

    fn take(&mut self) -> Option<Token<'t>> {
        std::mem::replace(&mut self.next, self.lexer.next_code())
    }

    /// Takes the next token, unless it starts another instruction. A `!` word at the start of a line
    /// does so wherever this instruction could end.
    fn take_operand(&mut self, optional: bool) -> Option<Token<'t>> {
        let token = self.next?;
        let starts_instruction = match token.text.as_bytes()[0] {
            b'%' => self.lexer.clone().next_code().is_some_and(|next| next.text == "="),
            b'!' => optional && token.starts_line,
            _ => token.opcode().is_some(),
        };
        if starts_instruction { None } else { self.take() }
    }

    fn instruction(&mut self, first: Token<'t>) -> Result<()> {
        let start = self.out.words.len();
        self.out.places.push((start, first.at));
        if first.text.starts_with('!') {
            self.raw_operands(first)?;
        } else if first.text.split('(').next() == Some("OpUnknown") {
            self.unknown(first)?;
        } else {
            let (result, opcode) = self.result_and_opcode(first)?;
            let info = self.opcode(result, opcode)?;
            self.out.words.push(info.opcode.into());
            if info.has_type {
                let Some(ty) = self.take_operand(false) else {
                    return self.missing(opcode, Kind::IdResultType);
                };
                self.id_or_raw(ty)?;
            }
            result.map_or(Ok(()), |result| self.id(result))?;
            self.operands(opcode, info, start)?;
            let count = self.out.words.len() - start;
            if count > usize::from(u16::MAX) {
                return self.fail(first, format!("the instruction has {count} words; the limit is 65535"));
            }
            self.out.words[start] |= (count as u32) << 16;
        }
        if let Some(parts) = Parts::of(&self.out.words[start..]) {
            self.seen.note(parts);
        }
        Ok(())
    }

    /// Parses `OpUnknown(opcode, word count)` and its operands.
    fn unknown(&mut self, first: Token<'t>) -> Result<()> {
        let mut head = first.text.to_owned();
        while !head.ends_with(')')
            && let Some(token) = self.take_operand(true)
        {
            head.push_str(token.text);
        }
        let half = |text| u16::try_from(parse_word(text)?).ok().map(u32::from);
        let halves = head.strip_prefix("OpUnknown(").and_then(|rest| rest.strip_suffix(')')?.split_once(','));
        let Some((opcode, count)) = halves.and_then(|(opcode, count)| half(opcode).zip(half(count))) else {
            return self.fail(first, "expected `OpUnknown(opcode, word count)`");
        };
        let start = self.out.words.len();
        self.out.words.push(count << 16 | opcode);
        self.take_operand(count <= 1).map_or(Ok(()), |token| self.raw_operands(token))?;
        match self.out.words.len() - start {
            found if found == count as usize => Ok(()),
            found => self.fail(first, format!("the word count is {count}, but the instruction has {found}")),
        }
    }

    fn result_and_opcode(&mut self, first: Token<'t>) -> Result<(Option<Token<'t>>, Token<'t>)> {
        if first.id().is_none() {
            return Ok((None, first));
        }
        match (self.take(), self.take()) {
            (Some(Token { text: "=", .. }), Some(opcode)) => Ok((Some(first), opcode)),
            _ => self.fail(first, format!("expected `=` and an opcode after {}", quote(first.text))),
        }
    }

    fn opcode(&self, result: Option<Token<'t>>, token: Token<'t>) -> Result<&'static OpInfo> {
        let Some(name) = token.opcode() else { return self.expected("an opcode", token) };
        match (names::opcode(name), result) {
            (None, _) => self.fail(token, format!("unknown opcode {}", quote(token.text))),
            (Some(info), None) if info.has_result => {
                self.fail(token, format!("Op{name} needs a result: write `%name = Op{name}`"))
            }
            (Some(info), Some(result)) if !info.has_result => {
                self.fail(result, format!("Op{name} has no result"))
            }
            (Some(info), _) => Ok(info),
        }
    }

    fn missing<T>(&self, opcode: Token<'_>, kind: Kind) -> Result<T> {
        self.fail(opcode, format!("{} lacks an operand: expected {}", opcode.text, names::describe(kind)))
    }

    /// Parses what follows the result of the instruction at word `start`.
    fn operands(&mut self, opcode: Token<'t>, info: &OpInfo, start: usize) -> Result<()> {
        let first_operand = self.out.words.len();
        let mut layout = Layout::new(info);
        while let Some(slot) = layout.next_slot() {
            let Some(token) = self.take_operand(slot.optional) else {
                return if slot.optional { Ok(()) } else { self.missing(opcode, slot.kind) };
            };
            if token.text.starts_with('!') {
                return self.raw_operands(token);
            }
            let at = self.out.words.len();
            let set = match slot.kind {
                Kind::LiteralExtInstInteger if at > first_operand => {
                    self.seen.set(Id(self.out.words[at - 1]))
                }
                _ => ExtSet::Unknown,
            };
            self.operand(slot.kind, token, set, start)?;
            if layout.accept(slot.kind, self.out.words[at], set).is_none() {
                return self.take_operand(true).map_or(Ok(()), |token| self.raw_operands(token));
            }
        }
        match self.take_operand(true) {
            None => Ok(()),
            Some(token) if token.text.starts_with('!') => self.raw_operands(token),
            Some(token) if token.starts_line => self.expected("an opcode or `%name =`", token),
            Some(token) => self
                .fail(token, format!("{} takes no more operands, found {}", opcode.text, quote(token.text))),
        }
    }

    fn operand(&mut self, kind: Kind, token: Token<'t>, set: ExtSet, start: usize) -> Result<()> {
        let word = match kind {
            Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics => return self.id(token),
            Kind::LiteralString => return self.string(token),
            Kind::LiteralInteger => return self.number(NumberType::WORD, token),
            Kind::LiteralFloat => return self.number(NumberType::FLOAT, token),
            Kind::LiteralContextDependentNumber => {
                // The word after the opcode is a constant's type, or a switch's selector.
                let Some(ty) = self.seen.number_type(Id(self.out.words[start + 1])) else {
                    return self.fail(
                        token,
                        "the type of this number is not an integer or float type defined above",
                    );
                };
                return self.number(ty, token);
            }
            Kind::LiteralExtInstInteger => {
                let named = set.names().find(|&(_, name)| name == token.text);
                named.map(|(number, _)| number).or_else(|| parse_word(token.text))
            }
            Kind::LiteralSpecConstantOpInteger => names::opcode(token.text).map(|info| info.opcode.into()),
            _ if names::takes_bits(kind) => {
                token.text.split('|').try_fold(0, |mask, name| Some(mask | names::enumerant(kind, name)?))
            }
            _ => names::enumerant(kind, token.text),
        };
        let Some(word) = word else { return self.expected(&names::describe(kind), token) };
        self.out.words.push(word);
        Ok(())
    }

    /// Parses `first` and the rest of its instruction without the grammar.
    fn raw_operands(&mut self, first: Token<'t>) -> Result<()> {
        let mut next = Some(first);
        while let Some(token) = next {
            match token.text.as_bytes()[0] {
                b'!' | b'%' => self.id_or_raw(token)?,
                b'"' => self.string(token)?,
                _ => {
                    let types =
                        [NumberType::WORD, NumberType::Int { width: 32, signed: true }, NumberType::FLOAT];
                    if types.iter().all(|ty| ty.encode(token.text, &mut self.out.words).is_none()) {
                        return self.expected("an id, a string or a number after a raw word", token);
                    }
                }
            }
            next = self.take_operand(true);
        }
        Ok(())
    }

    fn id_or_raw(&mut self, token: Token<'t>) -> Result<()> {
        let Some(digits) = token.text.strip_prefix('!') else { return self.id(token) };
        let Some(word) = parse_word(digits) else {
            return self.expected("`!` and an unsigned integer of 32 bits", token);
        };
        self.out.words.push(word);
        Ok(())
    }

    fn id(&mut self, token: Token<'t>) -> Result<()> {
        let is_name =
            |name: &&str| !name.is_empty() && name.chars().all(|c| is_name_char(c) || c == '.' || c == '-');
        let Some(name) = token.id().filter(is_name) else {
            return self.expected("an id such as `%name`", token);
        };
        let id = self.out.symbols.mention(name);
        self.out.words.push(id.0);
        Ok(())
    }

    fn string(&mut self, token: Token<'t>) -> Result<()> {
        if !token.text.starts_with('"') {
            return self.expected("a string in double quotes", token);
        }
        match token.unquote() {
            None => self.fail(token, "the string has no closing quote"),
            Some(bytes) if bytes.contains(&0) => self.fail(token, "a string cannot hold a null character"),
            Some(bytes) => {
                grammar::encode_string(&bytes, &mut self.out.words);
                Ok(())
            }
        }
    }

    fn number(&mut self, ty: NumberType, token: Token<'t>) -> Result<()> {
        match ty.encode(token.text, &mut self.out.words) {
            Some(()) => Ok(()),
            None => self.expected(&format!("a number that fits its type ({ty})"), token),
        }
    }
}
