//! Puts each instruction that is read in its section, block or function (§2.4).
//!
//! Handles are consecutive, so a section or a block is a *run* of them that needs no attention
//! until an instruction ends it.

use spirv::Op;

use super::error::Cause;
use crate::grammar::{ExtSet, Facts, OpInfo, Places, Section};
use crate::ir::{Block, Function, Id, InstId, Module, SpareLists};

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

/// The instructions read so far that the next may name: the globals, and those of the open function.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    /// The number of instructions before the first function, once that has come.
    globals: u32,
    /// The first handle of the open function, unless it is the first.
    function_start: InstId,
}

impl Scope {
    /// Whether it holds `def`, which has been read or is [`InstId::NONE`].
    #[inline(always)]
    pub fn contains(self, def: InstId) -> bool {
        def >= self.function_start || def.0.wrapping_sub(1) < self.globals
    }
}

pub(super) struct Filer {
    place: Place,
    /// An instruction that can stand here continues the open run.
    continues: Places,
    /// The section of the open run, unless it is a block.
    section: Option<Section>,
    /// The first handle of the open run.
    start: u32,
    /// Instructions in no block, which wait for the one that they precede.
    strays: Vec<InstId>,
    /// The label of the open block.
    label: Id,
    /// The blocks of the open function.
    blocks: Vec<Block>,
    lists: SpareLists,
    scope: Scope,
}

impl Filer {
    pub fn new(lists: SpareLists) -> Self {
        Filer {
            place: Place::Before,
            continues: Places::NONE,
            section: None,
            start: 0,
            strays: Vec::new(),
            label: Id::NONE,
            blocks: Vec::new(),
            lists,
            scope: Scope { globals: 0, function_start: InstId(1) },
        }
    }

    #[inline]
    pub fn is_before_functions(&self) -> bool {
        self.place == Place::Before
    }

    #[inline]
    pub fn scope(&self) -> Scope {
        self.scope
    }

    /// Whether an instruction for one of `places` may come next, without more ado than opening or
    /// closing a block.
    #[inline(always)]
    pub fn accepts(&self, places: Places) -> bool {
        places.intersects(self.continues)
    }

    /// Takes the instruction that has just been read.
    #[inline]
    pub fn file(&mut self, module: &mut Module, info: &OpInfo, inst: InstId) -> Result<(), Cause> {
        if self.accepts(info.places) { Ok(()) } else { self.end_run(module, info, inst) }
    }

    /// Takes an opcode that is newer than our grammar, which stays with what precedes it.
    pub fn file_unknown(&mut self, module: &mut Module, inst: InstId) {
        match self.place {
            Place::InBlock => {}
            Place::Before => {
                self.close_section(module, inst.0);
                let last_used = module.sections.iter().rposition(|section| !section.is_empty());
                module.sections[last_used.unwrap_or(0)].push(inst);
            }
            _ => self.stray(inst),
        }
    }

    /// Closes what is open at the end of the input.
    pub fn finish(mut self, module: &mut Module) -> Result<(), Cause> {
        if !matches!(self.place, Place::Before | Place::Between) {
            return Err(Cause::OpenFunction);
        }
        self.close_section(module, module.records.len() as u32);
        self.anchor_strays(module, InstId::NONE);
        module.spare_lists = self.lists;
        if module.section(Section::MemoryModel).is_empty() { Err(Cause::NoMemoryModel) } else { Ok(()) }
    }

    #[inline(never)]
    fn end_run(&mut self, module: &mut Module, info: &OpInfo, inst: InstId) -> Result<(), Cause> {
        match info.op {
            _ if self.place != Place::InBlock => self.close_section(module, inst.0),
            _ if info.facts.contains(Facts::TERMINATOR) => {
                self.close_block(inst.0 + 1);
                return Ok(());
            }
            Op::Label | Op::FunctionEnd => {
                // Only an opcode that we do not know can have ended the block.
                if module.inst(InstId(inst.0 - 1)).info().is_some() {
                    return Err(Cause::OpenBlock);
                }
                self.close_block(inst.0);
                last_function(module).opaque = true;
            }
            Op::Function | Op::FunctionParameter => return Err(Cause::Misplaced("in a block")),
            _ => return Err(Cause::Misplaced("in a function")),
        }
        self.outside_block(module, info, inst)
    }

    fn close_section(&mut self, module: &mut Module, end: u32) {
        if let Some(section) = self.section.take() {
            module.section_mut(section).extend((self.start..end).map(InstId));
            self.continues = Places::NONE;
        }
    }

    /// Starts a block at `inst`, which defines `label`.
    #[inline(always)]
    pub fn open_block(&mut self, inst: InstId, label: Id) {
        (self.place, self.continues) = (Place::InBlock, Places::BLOCK);
        (self.label, self.start) = (label, inst.0 + 1);
    }

    /// Ends the open block before the handle `end`.
    #[inline(never)]
    pub fn close_block(&mut self, end: u32) {
        let insts = self.lists.consecutive(self.start..end);
        self.blocks.push(Block { label: self.label, insts });
        (self.place, self.continues) = (Place::AfterBlock, Places::AFTER_BLOCK);
    }

    /// Keeps an instruction that is in no block until the next that it can be anchored to.
    fn stray(&mut self, inst: InstId) {
        self.strays.push(inst);
        self.continues = Places::NONE;
    }

    fn outside_block(&mut self, module: &mut Module, info: &OpInfo, inst: InstId) -> Result<(), Cause> {
        match (self.place, info.op, info.section) {
            (Place::Before, op, Some(section)) => {
                if op == Op::ExtInstImport {
                    let import = module.inst(inst);
                    let entry = (import.result(), ExtSet::from_name(&import.string(0)));
                    module.imports.push(entry);
                }
                // Each import is to come here, so none continues a run.
                self.continues = if op == Op::ExtInstImport { Places::NONE } else { Places::only(section) };
                (self.section, self.start) = (Some(section), inst.0);
                return Ok(());
            }
            (Place::Before | Place::Between, Op::Function, _) => {
                if self.place == Place::Before {
                    self.take_lines_from_globals(module);
                }
                match module.functions.is_empty() {
                    true => self.scope.globals = inst.0 - 1,
                    false => self.scope.function_start = inst,
                }
                let id = module.inst(inst).result();
                let function =
                    Function { id, params: Vec::new(), blocks: Vec::new(), end: InstId::NONE, opaque: false };
                module.functions.push(function);
                self.place = Place::Head;
            }
            (Place::Head, Op::FunctionParameter, _) => last_function(module).params.push(inst),
            (Place::Head | Place::AfterBlock, Op::Label, _) => {
                self.open_block(inst, module.inst(inst).result())
            }
            (Place::Head | Place::AfterBlock, Op::FunctionEnd, _) => {
                let function = last_function(module);
                (function.end, function.blocks) = (inst, self.blocks.split_off(0));
                (self.place, self.continues) = (Place::Between, Places::NONE);
            }
            (_, Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR, _)
            | (
                Place::Between,
                Op::GraphInputARM | Op::GraphSetOutputARM | Op::GraphEndARM | Op::CompositeExtract,
                _,
            ) => {
                self.stray(inst);
                return Ok(());
            }
            // Graphs (SPV_ARM_graph) follow the functions, and are carried along as they are.
            (Place::Before | Place::Between, Op::GraphEntryPointARM | Op::GraphARM, _) => {
                self.place = Place::Between;
                self.stray(inst);
                return Ok(());
            }
            (Place::Between, _, Some(_)) => return Err(Cause::Misplaced("after a function")),
            (Place::Before | Place::Between, ..) => return Err(Cause::Misplaced("outside a function")),
            _ => return Err(Cause::Misplaced("outside a block")),
        }
        self.anchor_strays(module, inst);
        Ok(())
    }

    /// The lines that end the globals describe the first function, and must stay next to it.
    fn take_lines_from_globals(&mut self, module: &mut Module) {
        let is_line = |&inst: &InstId| matches!(module.inst(inst).op(), Op::Line | Op::NoLine);
        let kept = module.globals().iter().rposition(|inst| !is_line(inst)).map_or(0, |last| last + 1);
        self.strays = module.section_mut(Section::Globals).split_off(kept);
    }

    #[inline]
    fn anchor_strays(&mut self, module: &mut Module, anchor: InstId) {
        if self.strays.is_empty() {
            return;
        }
        let strays = std::mem::take(&mut self.strays);
        let mut pinned = std::mem::take(&mut module.pinned);
        for stray in strays.iter().map(|&stray| module.inst(stray)) {
            if !matches!(stray.op(), Op::Line | Op::NoLine) {
                let anchor = module.inst(anchor).result();
                // These are not checked yet, and one far out of bounds would blow up the set.
                let ids = stray.ids().chain([stray.ty(), stray.result(), anchor]).filter_map(Id::get);
                for id in ids.filter(|id| id.0 < module.bound()) {
                    pinned.insert(id);
                }
            }
        }
        module.pinned = pinned;
        module.strays.insert(anchor, strays);
    }
}

fn last_function(module: &mut Module) -> &mut Function {
    module.functions.last_mut().expect("the place is in a function")
}
