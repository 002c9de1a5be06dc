//! Words as a module: each instruction gets a record and a place, and then references are checked.

use spirv::Op;

use super::error::{Cause, ReadError};
use super::filing::Filer;
use super::{references, stream};
use crate::grammar::{self, Flaw, Kind, OpInfo};
use crate::ir::{Classified, Header, Id, InstId, Module, Record, Version};

impl Module {
    /// Reads a module from words in either byte order.
    ///
    /// # Errors
    ///
    /// If the words are not instructions that follow the grammar, or name ids that are not defined.
    /// This is less than validation.
    pub fn from_words(words: &[u32]) -> Result<Module, ReadError> {
        let words = stream::native_words(words)?;
        let mut reader = Reader { module: Module::empty(header(&words)?, &words), filer: Filer::new() };
        let table = grammar::table();
        for inst in stream::instructions(&words) {
            let (offset, inst) = inst?;
            let read = match table.get(inst[0] as u16) {
                Some(info) => reader.known(info, offset, inst),
                None => reader.unknown(offset, inst),
            };
            read.map_err(|cause| ReadError::in_instruction(&words, offset, cause))?;
        }
        reader.finish(words.len())
    }

    /// Reads a module from bytes in either byte order.
    ///
    /// # Errors
    ///
    /// As for [`Module::from_words`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Module, ReadError> {
        let module = stream::decode(bytes).and_then(|words| Module::from_words(&words));
        module.map_err(|error| stream::diagnose(bytes, error))
    }
}

fn header(words: &[u32]) -> Result<Header, ReadError> {
    let header =
        Header { version: Version(words[1]), generator: words[2], bound: words[3], schema: words[4] };
    if !(Version::new(1, 0)..=Version::new(1, 6)).contains(&header.version) {
        return Err(ReadError::new(1, Cause::Version(header.version)));
    }
    if header.bound > Id::MAX_BOUND {
        return Err(ReadError::new(3, Cause::Bound(header.bound)));
    }
    Ok(header)
}

struct Reader {
    module: Module,
    filer: Filer,
}

impl Reader {
    #[inline(always)]
    fn known(&mut self, info: &OpInfo, offset: usize, words: &[u32]) -> Result<(), Cause> {
        let lead = 1 + usize::from(info.has_type) + usize::from(info.has_result);
        let operands = words.get(lead..).ok_or(Cause::Operands(Flaw::Missing(Kind::IdResult)))?;
        let Classified { ids, effect, unknown_at } =
            self.module.classify(info, operands).map_err(Cause::Operands)?;
        let mut record = Record {
            op: info.op,
            ty: Id(if info.has_type { words[1] } else { 0 }),
            result: Id(if info.has_result { words[lead - 1] } else { 0 }),
            at: (offset + lead) as u32,
            ids,
            len: operands.len() as u16,
            effect,
            opaque: unknown_at.is_some(),
            ..Record::NONE
        };
        record.read_head(&self.module.words);
        let inst = self.push(record);
        if info.has_type {
            references::check_result_type(&self.module, &record, self.filer.is_before_functions())?;
        }
        if info.has_result {
            self.define(record.result, inst)?;
        }
        if let Some(at) = unknown_at {
            self.pin(inst, &operands[at + 1..]);
        }
        self.filer.file(&mut self.module, info, inst)
    }

    /// Takes an opcode that is newer than our grammar. Its first two words are read as a type and
    /// a result, or the first as a result, if they can be.
    #[cold]
    fn unknown(&mut self, offset: usize, words: &[u32]) -> Result<(), Cause> {
        let module = &self.module;
        let is_free =
            |word: u32| (1..module.bound()).contains(&word) && module.definition(Id(word)).is_none();
        let (ty, result) = match words[1..] {
            [ty, result, ..] if references::is_type(module, Id(ty)) && is_free(result) => {
                (Id(ty), Id(result))
            }
            [result, ..] if self.filer.is_before_functions() && is_free(result) => (Id::NONE, Id(result)),
            _ => (Id::NONE, Id::NONE),
        };
        let mut record = Record { ty, result, opaque: true, ..Record::NONE };
        record.at = offset as u32 + record.lead();
        record.len = words.len() as u16 - record.lead() as u16;
        let inst = self.push(record);
        if result != Id::NONE {
            self.define(result, inst)?;
        }
        self.pin(inst, &words[1..]);
        self.filer.file_unknown(&mut self.module, inst);
        Ok(())
    }

    #[inline]
    fn push(&mut self, record: Record) -> InstId {
        self.module.records.push(record);
        InstId(self.module.records.len() as u32 - 1)
    }

    #[inline]
    fn define(&mut self, id: Id, inst: InstId) -> Result<(), Cause> {
        let bound = self.module.header.bound;
        let slot = self.module.defs.get_mut(id.0 as usize).filter(|_| id != Id::NONE);
        let earlier = InstId(std::mem::replace(slot.ok_or(Cause::OutOfBounds { id, bound })?, inst.0));
        if earlier == InstId::NONE { Ok(()) } else { self.redefine(id, earlier) }
    }

    /// Withdraws the guess that the unknown instruction `earlier` defines `id`. A use that has relied
    /// on it now comes before the definition.
    #[cold]
    fn redefine(&mut self, id: Id, earlier: InstId) -> Result<(), Cause> {
        let record = &mut self.module.records[earlier.index()];
        if record.op != Op::Nop {
            return Err(Cause::Redefined(id));
        }
        let guessed = record.lead() - 1;
        *record = Record {
            ty: Id::NONE,
            result: Id::NONE,
            at: record.at - guessed,
            len: record.len + guessed as u16,
            ..*record
        };
        Ok(())
    }

    /// Notes an opaque instruction, and pins each of `words` that could be an id.
    #[cold]
    fn pin(&mut self, inst: InstId, words: &[u32]) {
        self.module.opaque.push(inst);
        for &word in words.iter().filter(|&&word| word != 0 && word < self.module.header.bound) {
            self.module.pinned.insert(Id(word));
        }
    }

    fn finish(self, end: usize) -> Result<Module, ReadError> {
        let Reader { mut module, filer } = self;
        filer.finish(&mut module).map_err(|cause| ReadError::new(end, cause))?;
        references::check(&module)?;
        if module.opaque.is_empty() {
            // Tables indexed by id need not follow a bound that is far too high.
            let used = module.defs.iter().rposition(|&def| def != 0).unwrap_or(0);
            module.defs.truncate(used + 1);
        } else {
            mark_hidden_control_flow(&mut module);
        }
        Ok(module)
    }
}

/// Marks the functions in which an opaque instruction may name a block.
#[cold]
fn mark_hidden_control_flow(module: &mut Module) {
    for index in 0..module.functions.len() {
        let function = &module.functions[index];
        let own = module.def_id(function.id)..function.end;
        let is_own_label =
            |&word: &u32| module.def(Id(word)).op() == Op::Label && own.contains(&module.def_id(Id(word)));
        let names_block = |inst| {
            let inst = module.inst(inst);
            inst.op() == Op::Nop && inst.operands().iter().any(is_own_label)
        };
        let is_hidden = function.body().any(names_block) || module.inst(own.start).is_opaque();
        module.functions[index].opaque |= is_hidden;
    }
}
