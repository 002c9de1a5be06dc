//! Puts each instruction that is read in its section, block or function (§2.4).
//!
//! Handles are consecutive, so a section or a block is a *run* of them that needs no attention
//! until an instruction ends it.

use spirv::Op;

use super::error::Cause;
use crate::grammar::{ExtSet, Facts, OpInfo, Places, Section};
use crate::ir::{Block, Function, Id, InstId, Module};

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
    /// The first handle of the functions before the open one, and the number of their handles.
    earlier_functions: (u32, u32),
}

impl Filer {
    pub fn new() -> Self {
        Filer {
            place: Place::Before,
            continues: Places::NONE,
            section: None,
            start: 0,
            strays: Vec::new(),
            earlier_functions: (0, 0),
        }
    }

    #[inline]
    pub fn is_before_functions(&self) -> bool {
        self.place == Place::Before
    }

    /// Whether `def`, which has been read if it is an instruction, is a global or in the open function.
    #[inline(always)]
    pub fn is_visible(&self, def: InstId) -> bool {
        let (start, len) = self.earlier_functions;
        def != InstId::NONE && def.0.wrapping_sub(start) >= len
    }

    /// Takes the instruction that has just been read.
    #[inline(always)]
    pub fn file(&mut self, module: &mut Module, info: &OpInfo, inst: InstId) -> Result<(), Cause> {
        if info.places.intersects(self.continues) {
            Ok(())
        } else if self.place == Place::InBlock && info.facts.contains(Facts::TERMINATOR) {
            self.close_block(module, inst.0 + 1);
            Ok(())
        } else if self.place == Place::AfterBlock && info.op == Op::Label && self.strays.is_empty() {
            self.open_block(inst);
            Ok(())
        } else {
            self.end_run(module, info, inst)
        }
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
            _ => self.strays.push(inst),
        }
    }

    /// Closes what is open at the end of the input.
    pub fn finish(mut self, module: &mut Module) -> Result<(), Cause> {
        if !matches!(self.place, Place::Before | Place::Between) {
            return Err(Cause::OpenFunction);
        }
        self.close_section(module, module.records.len() as u32);
        self.anchor_strays(module, InstId::NONE);
        if module.section(Section::MemoryModel).is_empty() { Err(Cause::NoMemoryModel) } else { Ok(()) }
    }

    #[inline(never)]
    fn end_run(&mut self, module: &mut Module, info: &OpInfo, inst: InstId) -> Result<(), Cause> {
        match info.op {
            _ if self.place != Place::InBlock => self.close_section(module, inst.0),
            Op::Label | Op::FunctionEnd => {
                // Only an opcode that we do not know can have ended the block.
                if module.inst(InstId(inst.0 - 1)).info().is_some() {
                    return Err(Cause::OpenBlock);
                }
                self.close_block(module, inst.0);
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

    #[inline]
    fn open_block(&mut self, label: InstId) {
        (self.place, self.continues, self.start) = (Place::InBlock, Places::BLOCK, label.0 + 1);
    }

    #[inline(never)]
    fn close_block(&mut self, module: &mut Module, end: u32) {
        let label = module.inst(InstId(self.start - 1)).result();
        let insts = (self.start..end).map(InstId).collect();
        last_function(module).blocks.push(Block { label, insts });
        (self.place, self.continues) = (Place::AfterBlock, Places::NONE);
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
                let id = module.inst(inst).result();
                let function =
                    Function { id, params: Vec::new(), blocks: Vec::new(), end: InstId::NONE, opaque: false };
                module.functions.push(function);
                let first = module.def_id(module.functions[0].id).0;
                self.earlier_functions = (first, inst.0 - first);
                self.place = Place::Head;
            }
            (Place::Head, Op::FunctionParameter, _) => last_function(module).params.push(inst),
            (Place::Head | Place::AfterBlock, Op::Label, _) => self.open_block(inst),
            (Place::Head | Place::AfterBlock, Op::FunctionEnd, _) => {
                last_function(module).end = inst;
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
