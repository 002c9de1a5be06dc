//! Words as a module: one pass that indexes each instruction and files it in a section or block.

use spirv::Op;

use super::error::{Cause, ReadError};
use super::references::References;
use super::stream;
use crate::grammar::{self, Effect, ExtSet, Flaw, IdMask, Kind, OpInfo, Section};
use crate::ir::{Block, Classified, Function, Header, Id, InstId, Module, Record, Version};

impl Module {
    /// Reads a module from words in either byte order.
    ///
    /// # Errors
    ///
    /// If the words are not instructions that follow the grammar, or name ids that are not defined.
    /// This is less than validation.
    pub fn from_words(words: &[u32]) -> Result<Module, ReadError> {
        let words = stream::native_words(words)?;
        let mut reader = Reader {
            module: Module::empty(header(&words)?, &words),
            references: References::default(),
            place: Place::Before,
            strays: Vec::new(),
            block_start: 0,
        };
        let table = grammar::table();
        for inst in stream::instructions(&words) {
            let (offset, inst) = inst?;
            if inst[0] as u16 == Op::FunctionEnd as u16 {
                reader.references.leave_function(&reader.module)?;
            }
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

/// Where the next instruction stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// Before the first function.
    Before,
    /// In a function, before its first label.
    Head,
    InBlock,
    /// In a function, after a terminator.
    AfterBlock,
    /// After a function.
    Between,
}

struct Reader {
    module: Module,
    references: References,
    place: Place,
    /// Instructions in no block, which wait for the one that they precede.
    strays: Vec<InstId>,
    /// The first instruction of the open block. Handles are consecutive, so its end says the rest.
    block_start: u32,
}

impl Reader {
    #[inline]
    fn known(&mut self, info: &OpInfo, offset: usize, words: &[u32]) -> Result<(), Cause> {
        let lead = 1 + usize::from(info.has_type) + usize::from(info.has_result);
        let operands = words.get(lead..).ok_or(Cause::Operands(Flaw::Missing(Kind::IdResult)))?;
        let Classified { ids, effect, unknown_at } =
            self.module.classify(info, operands).map_err(Cause::Operands)?;
        let record = Record {
            op: info.op,
            ty: Id(if info.has_type { words[1] } else { 0 }),
            result: Id(if info.has_result { words[lead - 1] } else { 0 }),
            at: (offset + lead) as u32,
            ids,
            len: operands.len() as u16,
            effect,
            opaque: unknown_at.is_some(),
        };
        let inst = self.push(record);
        self.references.check(&self.module, info, inst)?;
        if info.has_result {
            self.define(record.result, inst)?;
        }
        if let Some(at) = unknown_at {
            self.pin(inst, &operands[at + 1..]);
        }
        if self.place == Place::InBlock { self.in_block(info, inst) } else { self.outside_block(info, inst) }
    }

    /// Takes an opcode that is newer than our grammar. Its first two words are read as a type and
    /// a result, or the first as a result, if they can be.
    #[cold]
    fn unknown(&mut self, offset: usize, words: &[u32]) -> Result<(), Cause> {
        let module = &self.module;
        let is_free =
            |word: u32| (1..module.bound()).contains(&word) && module.definition(Id(word)).is_none();
        let (ty, result) = match words[1..] {
            [ty, result, ..] if self.references.is_type(module, Id(ty)) && is_free(result) => {
                (Id(ty), Id(result))
            }
            [result, ..] if self.place == Place::Before && is_free(result) => (Id::NONE, Id(result)),
            _ => (Id::NONE, Id::NONE),
        };
        let mut record =
            Record { ty, result, ids: IdMask::EMPTY, effect: Effect::Writes, opaque: true, ..Record::NONE };
        record.at = offset as u32 + record.lead();
        record.len = words.len() as u16 - record.lead() as u16;
        let inst = self.push(record);
        if result != Id::NONE {
            self.define(result, inst)?;
        }
        self.pin(inst, &words[1..]);
        match self.place {
            Place::InBlock => {}
            Place::Before => {
                let last_used = self.module.sections.iter().rposition(|section| !section.is_empty());
                self.module.sections[last_used.unwrap_or(0)].push(inst);
            }
            _ => self.strays.push(inst),
        }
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

    /// Withdraws the guess that the unknown instruction `earlier` defines `id`.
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
        self.references.withdrawn(id)
    }

    /// Notes an opaque instruction, and pins each of `words` that could be an id.
    #[cold]
    fn pin(&mut self, inst: InstId, words: &[u32]) {
        self.module.opaque.push(inst);
        for &word in words.iter().filter(|&&word| word != 0 && word < self.module.header.bound) {
            self.module.pinned.insert(Id(word));
        }
    }

    #[inline]
    fn in_block(&mut self, info: &OpInfo, inst: InstId) -> Result<(), Cause> {
        match info.op {
            op if grammar::is_terminator(op) => self.close_block(inst.0 + 1),
            Op::Label | Op::FunctionEnd => {
                // Only an opcode that we do not know can have ended the block.
                let last = self.module.inst(InstId(inst.0 - 1));
                if !(last.op() == Op::Nop && last.is_opaque()) {
                    return Err(Cause::OpenBlock);
                }
                self.close_block(inst.0);
                self.function().opaque = true;
                return self.outside_block(info, inst);
            }
            Op::Function | Op::FunctionParameter => return Err(Cause::Misplaced("in a block")),
            _ if info.section.is_some_and(|section| section != Section::Globals) || info.is_declaration => {
                return Err(Cause::Misplaced("in a function"));
            }
            _ => {}
        }
        Ok(())
    }

    fn close_block(&mut self, end: u32) {
        let label = self.module.inst(InstId(self.block_start - 1)).result();
        let insts = (self.block_start..end).map(InstId).collect();
        self.function().blocks.push(Block { label, insts });
        self.place = Place::AfterBlock;
    }

    #[inline]
    fn outside_block(&mut self, info: &OpInfo, inst: InstId) -> Result<(), Cause> {
        match (self.place, info.op, info.section) {
            (Place::Before, op, Some(section)) => {
                if op == Op::ExtInstImport {
                    let import = self.module.inst(inst);
                    let entry = (import.result(), ExtSet::from_name(&import.string(0)));
                    self.module.imports.push(entry);
                }
                self.module.section_mut(section).push(inst);
                return Ok(());
            }
            (Place::Before | Place::Between, Op::Function, _) => {
                if self.place == Place::Before {
                    self.take_lines_from_globals();
                }
                self.references.enter_function(inst);
                let id = self.module.inst(inst).result();
                let function =
                    Function { id, params: Vec::new(), blocks: Vec::new(), end: InstId::NONE, opaque: false };
                self.module.functions.push(function);
                self.place = Place::Head;
            }
            (Place::Head, Op::FunctionParameter, _) => self.function().params.push(inst),
            (Place::Head | Place::AfterBlock, Op::Label, _) => {
                self.block_start = inst.0 + 1;
                self.place = Place::InBlock;
            }
            (Place::Head | Place::AfterBlock, Op::FunctionEnd, _) => {
                self.function().end = inst;
                self.place = Place::Between;
            }
            (_, Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR, _)
            | (
                Place::Between,
                Op::GraphInputARM | Op::GraphSetOutputARM | Op::GraphEndARM | Op::CompositeExtract,
                _,
            ) => {
                self.strays.push(inst);
                return Ok(());
            }
            // Graphs (SPV_ARM_graph) follow the functions, and are carried along as they are.
            (Place::Before | Place::Between, Op::GraphEntryPointARM | Op::GraphARM, _) => {
                self.place = Place::Between;
                self.strays.push(inst);
                return Ok(());
            }
            (Place::Between, _, Some(_)) => return Err(Cause::Misplaced("after a function")),
            (Place::Before | Place::Between, ..) => return Err(Cause::Misplaced("outside a function")),
            _ => return Err(Cause::Misplaced("outside a block")),
        }
        self.anchor_strays(inst);
        Ok(())
    }

    /// The lines that end the globals describe the first function, and must stay next to it.
    fn take_lines_from_globals(&mut self) {
        let module = &mut self.module;
        let is_line = |&inst: &InstId| matches!(module.inst(inst).op(), Op::Line | Op::NoLine);
        let kept = module.globals().iter().rposition(|inst| !is_line(inst)).map_or(0, |last| last + 1);
        self.strays = module.section_mut(Section::Globals).split_off(kept);
    }

    #[inline]
    fn anchor_strays(&mut self, anchor: InstId) {
        if self.strays.is_empty() {
            return;
        }
        let strays = std::mem::take(&mut self.strays);
        let mut pinned = std::mem::take(&mut self.module.pinned);
        for stray in strays.iter().map(|&stray| self.module.inst(stray)) {
            if !matches!(stray.op(), Op::Line | Op::NoLine) {
                let anchor = self.module.inst(anchor).result();
                // These are not checked yet, and one far out of bounds would blow up the set.
                let ids = stray.ids().chain([stray.ty(), stray.result(), anchor]).filter_map(Id::get);
                for id in ids.filter(|id| id.0 < self.module.bound()) {
                    pinned.insert(id);
                }
            }
        }
        self.module.pinned = pinned;
        self.module.strays.insert(anchor, strays);
    }

    fn function(&mut self) -> &mut Function {
        self.module.functions.last_mut().expect("the place is in a function")
    }

    fn finish(mut self, end: usize) -> Result<Module, ReadError> {
        if !matches!(self.place, Place::Before | Place::Between) {
            return Err(ReadError::new(end, Cause::OpenFunction));
        }
        self.anchor_strays(InstId::NONE);
        let mut module = self.module;
        if module.section(Section::MemoryModel).is_empty() {
            return Err(ReadError::new(end, Cause::NoMemoryModel));
        }
        self.references.finish(&module)?;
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
