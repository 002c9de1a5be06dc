//! Making and changing instructions.

use spirv::Op;

use super::{Function, Id, Inst, InstId, Module, Record};
use crate::grammar::{self, Classified, Context, Flaw, OpInfo, Section};

impl Module {
    /// What the layout of an instruction with these operands depends on.
    #[inline]
    pub(crate) fn layout_context(&self, op: Op, operands: &[u32]) -> Context {
        let first = operands.first().copied().map_or(Id::NONE, Id);
        match op {
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                Context { set: self.ext_set(first), ..Context::default() }
            }
            Op::Switch => {
                let ty = self.def(self.type_of(first));
                let is_wide = ty.opcode() == Op::TypeInt as u16 && ty.word(0) == 64;
                Context { number_words: Some(1 + usize::from(is_wide)), ..Context::default() }
            }
            _ => Context::default(),
        }
    }

    /// Finds the ids among `operands`, and the instruction's effect.
    #[inline(always)]
    pub(crate) fn classify(&self, info: &OpInfo, operands: &[u32]) -> Result<Classified, Flaw> {
        grammar::classify(info, operands, || self.layout_context(info.op, operands))
    }

    /// A module with the version of `like` and room for some instructions, whose next id is also its next handle.
    pub(crate) fn blank(like: &Module, instructions: usize) -> Module {
        let mut module = Module::empty(super::Header { bound: 1, ..like.header }, &[0]);
        module.defs.reserve(instructions as u32);
        module.records.reserve(instructions);
        module.words.reserve(5 * instructions);
        module.expect_globals(like.globals().len().min(instructions));
        module
    }

    /// A copy of the operands of `inst`, to be changed.
    #[inline(always)]
    pub(crate) fn small_operands(&self, inst: Inst<'_>) -> smallvec::SmallVec<[u32; 8]> {
        let range = inst.record.operand_range();
        // Copying a fixed number of words needs no call.
        match self.words[range.start..].first_chunk::<8>() {
            Some(&words) if range.len() <= words.len() => {
                smallvec::SmallVec::from_buf_and_len(words, range.len())
            }
            _ => smallvec::SmallVec::from_slice(inst.operands()),
        }
    }

    /// Makes an instruction that is `model`, of another module, with another type and other ids. It takes
    /// a fresh id, which is its result if it has one.
    #[inline(always)]
    pub(crate) fn create_like(&mut self, model: Inst<'_>, ty: Id, operands: &[u32]) -> Id {
        debug_assert_eq!(model.operands().len(), operands.len());
        let id = self.fresh_id();
        let result = if model.result() == Id::NONE { Id::NONE } else { id };
        let at = self.append_words(model.opcode(), ty, result, operands);
        self.push_record(Record { ty, result, at, ..*model.record });
        id
    }

    /// Makes an instruction with a fresh result, whose operands are all ids. That spares a look at their layout.
    #[inline(always)]
    pub(crate) fn create_of_ids(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let (info, result) = (grammar::info(op), self.fresh_id());
        let ids = grammar::IdMask::first(operands.len().min(grammar::IdMask::WORDS));
        let record = Record::new(info, Classified { ids, effect: info.effect, unknown: None });
        let at = self.append_words(op as u16, ty, result, operands);
        self.push_record(Record { ty, result, at, len: operands.len() as u16, ..record });
        result
    }

    /// An id that nothing uses yet.
    #[inline]
    pub(crate) fn fresh_id(&mut self) -> Id {
        self.bound += 1;
        Id(self.bound - 1)
    }

    /// Makes an instruction that is in no list yet. `ty` and `result` are [`Id::NONE`] where the
    /// opcode has none, and `operands` must follow its layout.
    #[inline]
    pub(crate) fn create(&mut self, op: Op, ty: Id, result: Id, operands: &[u32]) -> InstId {
        self.create_by_opcode(op as u16, ty, result, operands)
    }

    /// The same for any [opcode](Inst::opcode): a newer one, or one that our grammar lacks.
    pub(crate) fn create_by_opcode(&mut self, opcode: u16, ty: Id, result: Id, operands: &[u32]) -> InstId {
        let record = self.record(opcode, ty, result, operands);
        self.push_record(record)
    }

    /// Makes an instruction with a fresh result, and gives both.
    pub(crate) fn create_value(&mut self, op: Op, ty: Id, operands: &[u32]) -> (InstId, Id) {
        let id = self.fresh_id();
        (self.create(op, ty, id, operands), id)
    }

    /// Makes an instruction that has neither a result nor a result type.
    pub(crate) fn create_statement(&mut self, op: Op, operands: &[u32]) -> InstId {
        self.create(op, Id::NONE, Id::NONE, operands)
    }

    /// Makes an `OpLabel` for a new block.
    pub(crate) fn create_label(&mut self) -> Id {
        self.create_value(Op::Label, Id::NONE, &[]).1
    }

    /// Makes a copy of `inst` that defines `result` and is in no list yet.
    pub(crate) fn duplicate(&mut self, inst: InstId, result: Id) -> InstId {
        let original = self.records[inst.index()];
        let mut copy = Record { result, ..original };
        copy.at = self.words.len() as u32 + copy.lead();
        self.words.push(self.inst(inst).opcode().into());
        self.words.resize(copy.at as usize, 0);
        self.words.extend_from_within(original.operand_range());
        copy.write_lead(&mut self.words);
        self.push_record(copy)
    }

    /// Gives an instruction another opcode and operands. It keeps its place, and its result and
    /// result type if the new opcode has them.
    pub(crate) fn rewrite(&mut self, inst: InstId, op: Op, operands: &[u32]) {
        let (old, info) = (self.records[inst.index()], grammar::info(op));
        let ty = if info.has_type { old.ty } else { Id::NONE };
        let result = if info.has_result { old.result } else { Id::NONE };
        self.records[inst.index()] = self.record(op as u16, ty, result, operands);
    }

    /// Replaces operand word `at` with another of the same kind, which brings no parameters.
    #[inline]
    pub(crate) fn set_word(&mut self, inst: InstId, at: usize, word: u32) {
        self.words[self.records[inst.index()].operand_range()][at] = word;
    }

    /// Changes an instruction's opcode to another with the same layout and effect.
    #[cfg(feature = "fuzz")]
    pub(crate) fn set_op(&mut self, inst: InstId, op: Op) {
        let record = &mut self.records[inst.index()];
        record.op = op;
        record.write_lead(&mut self.words);
    }

    /// Changes an instruction's result type.
    #[inline]
    pub(crate) fn set_type(&mut self, inst: InstId, ty: Id) {
        let record = &mut self.records[inst.index()];
        record.ty = ty;
        record.write_lead(&mut self.words);
    }

    /// Passes each id among the operands through `map`, and says whether any changed. Each new id must be
    /// one that the instruction may use.
    #[inline]
    pub fn map_ids(&mut self, inst: InstId, mut map: impl FnMut(Id) -> Id) -> bool {
        let record = &self.records[inst.index()];
        let positions = record.id_positions(&self.words);
        let operands = &mut self.words[record.operand_range()];
        let mut changed = false;
        for at in positions {
            let new = map(Id(operands[at])).0;
            changed |= new != operands[at];
            operands[at] = new;
        }
        changed
    }

    /// Removes each instruction in a block for which `is_unwanted` holds, and gives their number.
    /// Terminators and merge instructions are not offered. Nothing may go on using a removed result.
    pub fn remove_instructions(&mut self, mut is_unwanted: impl FnMut(&Module, Inst<'_>) -> bool) -> usize {
        let mut removed = 0;
        for index in 0..self.functions.len() {
            self.edit_function(index, |module, function| {
                for block in &mut function.blocks {
                    let body = ..block.body_end(module);
                    removed += block
                        .insts
                        .extract_if(body, |&mut inst| is_unwanted(module, module.inst(inst)))
                        .count();
                }
            });
        }
        removed
    }

    /// Appends a type, constant or variable to the globals.
    #[inline]
    pub(crate) fn push_global(&mut self, inst: InstId) {
        self.sections[Section::Globals as usize].push(inst);
    }

    /// The list behind a section. See [`Module::reset_interner`] before changing a global.
    #[inline]
    pub(crate) fn section_mut(&mut self, section: Section) -> &mut Vec<InstId> {
        &mut self.sections[section as usize]
    }

    /// Drops the instructions of a section that `keep` refuses, and says whether there were any.
    pub(crate) fn retain_in(
        &mut self,
        section: Section,
        mut keep: impl FnMut(&mut Module, InstId) -> bool,
    ) -> bool {
        let mut insts = std::mem::take(self.section_mut(section));
        let before = insts.len();
        insts.retain(|&inst| keep(self, inst));
        let changed = insts.len() != before;
        *self.section_mut(section) = insts;
        if changed && section == Section::Globals {
            self.reset_interner();
        }
        changed
    }

    /// Lends function `index` out of the module, so that both can be changed. Meanwhile the module
    /// holds a declaration with the same id in its place.
    pub(crate) fn edit_function<R>(
        &mut self,
        index: usize,
        edit: impl FnOnce(&mut Module, &mut Function) -> R,
    ) -> R {
        let slot = &mut self.functions[index];
        let stand_in = Function { params: Vec::new(), blocks: Vec::new(), ..*slot };
        let mut function = std::mem::replace(slot, stand_in);
        let result = edit(self, &mut function);
        self.functions[index] = function;
        result
    }

    /// Appends an instruction's words to the arena, and gives a record for them.
    #[inline(always)]
    fn record(&mut self, opcode: u16, ty: Id, result: Id, operands: &[u32]) -> Record {
        let name = || grammar::opcode_name(opcode);
        debug_assert!(operands.len() <= Self::MAX_OPERANDS, "{} is too long", name());
        let (has_type, has_result) = (ty != Id::NONE, result != Id::NONE);
        let record = match grammar::table().get(opcode) {
            Some(info) => {
                debug_assert_eq!((info.has_type, info.has_result), (has_type, has_result), "{}", name());
                let classified = self.classify(info, operands).unwrap_or_else(|flaw| {
                    panic!("a pass made {} with the operands {operands:?}: {flaw:?}", name())
                });
                Record::new(info, classified)
            }
            None => Record::UNKNOWN,
        };
        let at = self.append_words(opcode, ty, result, operands);
        Record { ty, result, at, len: operands.len() as u16, ..record }
    }

    /// Appends an instruction's words to the arena, and gives the position of its operands.
    #[inline(always)]
    fn append_words(&mut self, opcode: u16, ty: Id, result: Id, operands: &[u32]) -> u32 {
        let has_type = ty != Id::NONE;
        let lead = 1 + usize::from(has_type) + usize::from(result != Id::NONE);
        let (at, first) =
            (self.words.len() + lead, ((lead + operands.len()) as u32) << 16 | u32::from(opcode));
        // An instruction with a type has a result, so the words to keep come first.
        self.words.extend_from_slice(&[first, if has_type { ty.0 } else { result.0 }, result.0]);
        self.words.truncate(at);
        // Copying a few words needs no call.
        match *operands {
            [a] => self.words.push(a),
            [a, b] => self.words.extend_from_slice(&[a, b]),
            [a, b, c] => self.words.extend_from_slice(&[a, b, c]),
            _ => self.words.extend_from_slice(operands),
        }
        at as u32
    }

    /// The most operand words that fit in an instruction with a result and a result type.
    pub(crate) const MAX_OPERANDS: usize = u16::MAX as usize - 3;

    #[inline(always)]
    fn push_record(&mut self, record: Record) -> InstId {
        let inst = InstId(self.records.len() as u32);
        self.records.push(record);
        if let Some(result) = record.result.get() {
            self.defs[result] = inst;
            self.bound = self.bound.max(result.0 + 1);
        }
        inst
    }
}
