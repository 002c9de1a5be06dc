//! Words as a module: one sweep gives each instruction a record and a place, and checks it.
//!
//! Most instructions name only values that the sweep has passed, which is all that can be asked of them.
//! Other references are deferred until every definition is known, and then go to [`references`].
//!
//! This file can take any instruction, and has the errors. [`fast_path`] takes the frequent ones faster.

use spirv::Op;

use super::error::{Cause, ReadError};
use super::filing::Filer;
use super::references::{self, Deferred};
use super::{HEADER_WORDS, fast_path, stream};
use crate::grammar::{self, Flaw, Kind, OpInfo, Places, Unknown};
use crate::ir::{Header, Id, Inst, InstId, Module, Record, Traits, Version};

impl Module {
    /// Reads a module from words in either byte order.
    ///
    /// # Errors
    ///
    /// If the words are not instructions that follow the grammar, or name ids that are not defined.
    /// This is less than validation.
    pub fn from_words(words: &[u32]) -> Result<Module, ReadError> {
        sweep::<true>(words)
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

/// Reads a module, with the [`fast_path`] if `FAST`. That makes no difference to the result.
fn sweep<const FAST: bool>(words: &[u32]) -> Result<Module, ReadError> {
    let words = stream::native_words(words)?;
    let mut module = Module::empty(header(&words)?, &words);
    let filer = Filer::new(std::mem::take(&mut module.spare_lists));
    let deferred = Vec::with_capacity(words.len() / 8);
    let mut reader = Reader { module, filer, deferred, has_guessed_wrong: false };
    let mut offset = HEADER_WORDS;
    while offset < words.len() {
        let inst = stream::instruction_at(&words, offset)?;
        let read = match grammar::table().get(inst[0] as u16) {
            Some(info) => reader.known(info, offset, inst),
            None => reader.unknown(offset, inst),
        };
        read.map_err(|cause| ReadError::in_instruction(&words, offset, cause))?;
        offset += inst.len();
        if FAST {
            let Reader { module, filer, deferred, .. } = &mut reader;
            offset = fast_path::take(module, filer, deferred, &words, offset);
        }
    }
    reader.finish(words.len())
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
    /// The references that are still to be checked, in the order of the input.
    deferred: Vec<Deferred>,
    /// Whether an id that an unknown instruction seemed to define has been defined again.
    has_guessed_wrong: bool,
}

impl Reader {
    /// Takes an instruction whose opcode our grammar has.
    #[inline]
    fn known(&mut self, info: &OpInfo, offset: usize, words: &[u32]) -> Result<(), Cause> {
        let lead = 1 + usize::from(info.has_type) + usize::from(info.has_result);
        let operands = words.get(lead..).ok_or(Cause::Operands(Flaw::Missing(Kind::IdResult)))?;
        let classified = self.module.classify(info, operands).map_err(Cause::Operands)?;
        let record = Record {
            ty: Id(if info.has_type { words[1] } else { 0 }),
            result: Id(if info.has_result { words[lead - 1] } else { 0 }),
            at: (offset + lead) as u32,
            len: operands.len() as u16,
            ..Record::new(info, classified)
        };
        let inst = self.push(record);
        let (module, filer) = (&self.module, &self.filer);
        let has_its_type =
            !info.has_type || references::check_result_type(module, &record, filer.is_before_functions())?;
        let is_visible = |id| filer.scope().contains(module.def_id(id));
        if info.names_code || !has_its_type || !module.inst(inst).all_ids(is_visible) {
            self.deferred.push(Deferred::whole(inst));
        }
        if info.has_result {
            self.define(record.result, inst)?;
        }
        match classified.unknown {
            Some(Unknown::Value(at)) => self.pin(inst, &operands[usize::from(at) + 1..]),
            Some(Unknown::Surplus) => self.pin(inst, &words[1..]),
            None => {}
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
            [ty, result, ..] if module.def(Id(ty)).is_type() && is_free(result) => (Id(ty), Id(result)),
            [result, ..] if self.filer.is_before_functions() && is_free(result) => (Id::NONE, Id(result)),
            _ => (Id::NONE, Id::NONE),
        };
        let mut record = Record { ty, result, ..Record::UNKNOWN };
        record.traits.set(Traits::TYPE, ty == Id::NONE && result != Id::NONE);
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

    #[inline(always)]
    fn push(&mut self, record: Record) -> InstId {
        self.module.records.push(record);
        InstId(self.module.records.len() as u32 - 1)
    }

    #[inline(always)]
    fn define(&mut self, id: Id, inst: InstId) -> Result<(), Cause> {
        let bound = self.module.header.bound;
        if id == Id::NONE || id.0 >= bound {
            return Err(Cause::OutOfBounds { id, bound });
        }
        let earlier = std::mem::replace(&mut self.module.defs[id], inst);
        if earlier == InstId::NONE { Ok(()) } else { self.redefine(id, earlier) }
    }

    /// Withdraws the guess that the unknown instruction `earlier` defines `id`. A use that has relied
    /// on it now comes before the definition.
    #[cold]
    fn redefine(&mut self, id: Id, earlier: InstId) -> Result<(), Cause> {
        if self.module.inst(earlier).info().is_some() {
            return Err(Cause::Redefined(id));
        }
        self.has_guessed_wrong = true;
        let record = &mut self.module.records[earlier.index()];
        let guessed = record.lead() - 1;
        *record = Record { at: record.at - guessed, len: record.len + guessed as u16, ..Record::UNKNOWN };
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
        let Reader { mut module, filer, mut deferred, has_guessed_wrong } = self;
        filer.finish(&mut module).map_err(|cause| ReadError::new(end, cause))?;
        if has_guessed_wrong {
            deferred = (1..module.records.len() as u32).map(InstId).map(Deferred::whole).collect();
        }
        references::check(&module, &deferred)?;
        if module.opaque.is_empty() {
            // Tables indexed by id need not follow a bound that is far too high.
            module.bound = module.defs.last(|&def| def != InstId::NONE).unwrap_or(Id::NONE).0 + 1;
        } else {
            mark_hidden_control_flow(&mut module);
        }
        Ok(module)
    }
}

/// Marks the functions in which an opaque instruction may name a block, or is part of their frame.
#[cold]
fn mark_hidden_control_flow(module: &mut Module) {
    for index in 0..module.functions.len() {
        let function = &module.functions[index];
        let own = module.def_id(function.id)..function.end;
        let is_own_label =
            |&word: &u32| module.def(Id(word)).op() == Op::Label && own.contains(&module.def_id(Id(word)));
        let hides_flow = |inst: Inst<'_>| match inst.info() {
            _ if !inst.is_opaque() => false,
            Some(info) if !info.places.intersects(Places::BLOCK) => true,
            _ => {
                matches!(inst.op(), Op::Nop | Op::SelectionMerge) && inst.operands().iter().any(is_own_label)
            }
        };
        let is_hidden = (own.start.0..=own.end.0).any(|inst| hides_flow(module.inst(InstId(inst))));
        module.functions[index].opaque |= is_hidden;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use spirv_fold_testing::damage;

    use super::*;

    /// All that reading has found.
    fn describe(module: Module) -> String {
        let order: Vec<InstId> = module.instructions().collect();
        let defs: Vec<InstId> = module.records.iter().map(|record| module.def_id(record.result)).collect();
        let Module { records, bound, sections, functions, opaque, .. } = &module;
        format!("{records:?} {order:?} {defs:?} {bound} {sections:?} {functions:?} {opaque:?}")
    }

    proptest! {
        #![proptest_config(damage::seeded(3000))]

        #[test]
        fn the_fast_path_changes_no_module_and_no_error(words in damage::damaged_words()) {
            prop_assert_eq!(sweep::<true>(&words).map(describe), sweep::<false>(&words).map(describe));
        }
    }
}
