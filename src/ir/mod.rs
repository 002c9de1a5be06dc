//! The module as passes see it.
//!
//! It keeps SPIR-V's own ids, phis and merge instructions. Instructions live in one word arena, which
//! starts as a copy of the input; each has a small record that points into it; sections
//! and blocks are lists of handles to records. Removing an instruction takes its handle out of
//! its list, and nothing else.
//!
//! # What the reader guarantees
//!
//! A module need not be valid, but code may rely on this much without checking:
//!
//! - each instruction has the operands that its opcode needs;
//! - each id is defined once, in the same function as its uses or outside all functions;
//! - a result type is a type, a branch or merge target is a label, and a callee is a function;
//! - a value is defined before it is used, but in a phi or debug information;
//! - types and constants form no cycle except through pointers, and types nest 1,023 deep at most;
//! - each block ends with its only terminator.
//!
//! Operand *types* and dominance are not checked: wrong ones may give a wrong module, but must not
//! give a panic or a hang.

mod constants;
mod edit;
mod function;
mod id;
mod id_map;
mod inst;
mod intern;
mod renumber;
mod short;
mod spare;
mod target_env;
mod types;

use std::collections::BTreeMap;

use spirv::{Capability, Op};

pub(crate) use constants::{literal_bits, sign_extend};
pub use function::{Block, Function};
pub use id::Id;
pub(crate) use id_map::{IdMap, IdSet};
pub use inst::{Inst, InstId};
pub(crate) use inst::{Record, Traits};
pub(crate) use short::{ShortInst, ShortValue};
pub(crate) use spare::SpareLists;
pub(crate) use target_env::Api;
pub use target_env::{TargetEnv, UnknownTargetEnv};
pub use types::{FloatFormat, Type};

use crate::grammar::Section;
pub use crate::grammar::{ExtSet, Facts};

/// A SPIR-V version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub(crate) u32);

impl Version {
    /// Version `major.minor`.
    pub const fn new(major: u8, minor: u8) -> Self {
        Version((major as u32) << 16 | (minor as u32) << 8)
    }

    /// The version as the second word of a module.
    pub const fn word(self) -> u32 {
        self.0
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.0 >> 16 & 0xff, self.0 >> 8 & 0xff)
    }
}

/// The words of the header after the magic number, as they were read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    pub version: Version,
    pub generator: u32,
    /// The writer raises this to cover new ids.
    pub bound: u32,
    pub schema: u32,
}

/// A SPIR-V module.
#[derive(Clone)]
pub struct Module {
    pub(crate) header: Header,
    /// The arena, in which each instruction is a run of words.
    pub(crate) words: Vec<u32>,
    /// How much of the arena is the input.
    pub(crate) input_len: u32,
    pub(crate) records: Vec<Record>,
    /// For each id, the instruction that defines it. A removed instruction keeps its entry.
    pub(crate) defs: IdMap<InstId>,
    /// One more than the highest id in use.
    pub(crate) bound: u32,
    pub(crate) sections: [Vec<InstId>; Section::COUNT],
    pub(crate) functions: Vec<Function>,
    /// Instructions that follow the globals but lie in no block, mostly lines. Each list is
    /// written just before its key, or last for [`InstId::NONE`], and goes when its key goes.
    pub(crate) strays: BTreeMap<InstId, Vec<InstId>>,
    /// The imported extended instruction sets.
    pub(crate) imports: smallvec::SmallVec<[(Id, ExtSet); 2]>,
    /// The ids that an opaque or stray instruction may name. They must stay defined.
    pub(crate) pinned: IdSet,
    /// The opaque instructions of the input.
    pub(crate) opaque: Vec<InstId>,
    pub(crate) interner: intern::Interner,
    pub(crate) spare_lists: SpareLists,
}

impl Module {
    /// A module with no instructions, over an arena that holds the input.
    pub(crate) fn empty(header: Header, input: &[u32]) -> Self {
        let spare::Spare { mut words, mut records, mut defs, sections, interner, lists } =
            spare::Spare::take();
        words.reserve(input.len() + input.len() / 2);
        words.extend_from_slice(input);
        // Real instructions average a little over four words.
        records.reserve(words.len() / 3);
        records.push(Record::NONE);
        defs.reserve_for(header.bound, input.len() / 4);
        Module {
            header,
            input_len: input.len() as u32,
            words,
            records,
            defs,
            bound: header.bound.max(1),
            sections,
            functions: Vec::new(),
            strays: BTreeMap::new(),
            imports: Default::default(),
            pinned: IdSet::default(),
            opaque: Vec::new(),
            interner,
            spare_lists: lists,
        }
    }

    /// The SPIR-V version in the header.
    pub fn version(&self) -> Version {
        self.header.version
    }

    /// The instruction behind a handle.
    ///
    /// # Panics
    ///
    /// May panic if the handle is from another module.
    #[inline]
    pub fn inst(&self, inst: InstId) -> Inst<'_> {
        Inst { record: &self.records[inst.index()], words: &self.words }
    }

    /// The instruction that defines `id`.
    #[inline]
    pub fn definition(&self, id: Id) -> Option<InstId> {
        Some(self.def_id(id)).filter(|&inst| inst != InstId::NONE)
    }

    /// The types, constants and variables outside functions, in order.
    pub fn globals(&self) -> &[InstId] {
        self.section(Section::Globals)
    }

    /// The functions, in order.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// Every instruction, in the order in which it is written.
    pub fn instructions(&self) -> impl Iterator<Item = InstId> + '_ {
        let strays = |anchor| self.strays.get(&anchor).into_iter().flatten().copied();
        let anchored = move |anchor| strays(anchor).chain([anchor]);
        let functions = self.functions.iter().flat_map(move |function| {
            let head = [self.def_id(function.id)].into_iter().chain(function.params.iter().copied());
            let blocks = function
                .blocks
                .iter()
                .flat_map(move |block| anchored(self.def_id(block.label)).chain(block.insts.iter().copied()));
            head.flat_map(anchored).chain(blocks).chain(anchored(function.end))
        });
        self.sections.iter().flatten().copied().chain(functions).chain(strays(InstId::NONE))
    }

    /// Calls `visit` with runs of [`Module::instructions`], in plain loops, which are twice as fast.
    #[inline(always)]
    pub(crate) fn visit_instructions(&self, mut visit: impl FnMut(&[InstId])) {
        if !self.strays.is_empty() {
            return self.instructions().for_each(|inst| visit(&[inst]));
        }
        self.sections.iter().for_each(|section| visit(section));
        for function in &self.functions {
            visit(&[self.def_id(function.id)]);
            visit(&function.params);
            for block in &function.blocks {
                visit(&[self.def_id(block.label)]);
                visit(&block.insts);
            }
            visit(&[function.end]);
        }
    }

    /// The number of instructions in functions, less `OpLine` and `OpNoLine`: our measure of size.
    pub fn code_size(&self) -> usize {
        let is_code = |&inst: &InstId| !matches!(self.inst(inst).op(), Op::Line | Op::NoLine);
        let size = |f: &Function| 2 + f.params.len() + f.blocks.len() + f.body().filter(is_code).count();
        self.functions.iter().map(size).sum()
    }

    /// The name that `OpName` gives to `id`. This searches all names.
    pub fn name(&self, id: Id) -> Option<String> {
        let name = self.insts_in(Section::Names).find(|inst| inst.op() == Op::Name && inst.id(0) == id)?;
        Some(name.string(1))
    }

    /// One more than the highest id in use. Ids may be sparse, so index an [`IdMap`] by them, not a vector.
    #[inline]
    pub(crate) fn bound(&self) -> u32 {
        self.bound
    }

    /// The handle of the instruction that defines `id`, or [`InstId::NONE`].
    #[inline]
    pub(crate) fn def_id(&self, id: Id) -> InstId {
        self.defs[id]
    }

    /// The instruction that defines `id`, or an `OpNop` if there is none.
    #[inline]
    pub(crate) fn def(&self, id: Id) -> Inst<'_> {
        self.inst(self.def_id(id))
    }

    #[inline]
    pub(crate) fn section(&self, section: Section) -> &[InstId] {
        &self.sections[section as usize]
    }

    /// The instructions of one section.
    #[inline]
    pub(crate) fn insts_in(&self, section: Section) -> impl Iterator<Item = Inst<'_>> {
        self.section(section).iter().map(|&inst| self.inst(inst))
    }

    /// The `OpExecutionMode` and `OpExecutionModeId` instructions. An unknown opcode may stand in any section.
    pub(crate) fn execution_modes(&self) -> impl Iterator<Item = Inst<'_>> {
        self.insts_in(Section::ExecutionModes).filter(|inst| inst.op() != Op::Nop)
    }

    /// Whether `OpCapability` names `capability` itself; what it implies is not considered.
    pub(crate) fn declares(&self, capability: Capability) -> bool {
        self.insts_in(Section::Capabilities)
            .any(|inst| inst.op() == Op::Capability && inst.word(0) == capability as u32)
    }

    /// The set that `import` stands for.
    #[inline]
    pub(crate) fn ext_set(&self, import: Id) -> ExtSet {
        self.imports.iter().find(|(id, _)| *id == import).map_or(ExtSet::Unknown, |&(_, set)| set)
    }

    /// The set and number of an extended instruction. Its own operands start at word 2.
    #[inline]
    pub fn ext_inst(&self, inst: Inst<'_>) -> Option<(ExtSet, u32)> {
        matches!(inst.op(), Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
            .then(|| (self.ext_set(inst.id(0)), inst.word(1)))
    }

    /// What holds of `inst` by its opcode, or by its number in an extended set. Nothing holds of an
    /// opaque instruction.
    #[inline]
    pub fn facts(&self, inst: Inst<'_>) -> Facts {
        match self.ext_inst(inst) {
            _ if inst.is_opaque() => Facts::empty(),
            Some((set, number)) => set.facts(number),
            None => inst.facts(),
        }
    }

    /// Whether no instruction has been made since it was read.
    pub(crate) fn is_as_read(&self) -> bool {
        self.words.len() == self.input_len as usize
    }

    /// Whether `id` must stay defined because an instruction that we cannot edit may name it.
    #[inline]
    pub(crate) fn is_pinned(&self, id: Id) -> bool {
        self.pinned.contains(id)
    }

    /// Where the instruction began in the input, in words, unless a pass made or replaced it.
    pub(crate) fn word_offset(&self, inst: InstId) -> Option<usize> {
        Some(self.inst(inst).span().start)
            .filter(|&start| inst != InstId::NONE && start < self.input_len as usize)
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.instructions().try_for_each(|inst| writeln!(f, "{:?}", self.inst(inst)))
    }
}
