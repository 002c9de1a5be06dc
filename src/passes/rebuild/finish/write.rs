//! The live part of a draft, as words.
//!
//! The code is written first, since only then is it known which names and decorations are needed.

use smallvec::SmallVec;
use spirv::{ExecutionMode, Op};

use super::layout::Layout;
use super::result_ids::ResultIds;
use super::sizes::WorkgroupSizes;
use crate::analysis::DebugOp;
use crate::grammar::{Effect, Section};
use crate::ir::{Id, IdMap, Inst, InstId, ShortInst};
use crate::passes::Error;
use crate::passes::rebuild::draft::{
    BlockId, Case, Construct, Draft, Exit, Flags, Function, Position, Switch,
};
use crate::passes::rebuild::{Plan, Source};

pub(super) struct Writer<'a> {
    pub source: &'a Source<'a>,
    pub draft: &'a Draft,
    pub values: &'a IdMap<Id>,
    pub layout: &'a Layout,
    pub words: Vec<u32>,
    pub ids: ResultIds<'a>,
    /// Whether nothing but the code and the interface may decide the words.
    pub is_canonical: bool,
    /// What is in force in the block that is being written.
    position: Position,
    /// The number of instructions in functions so far, less lines and debug information.
    size: usize,
}

/// Gives the words of the module, and the size of its code.
pub(super) fn write(
    source: &Source<'_>,
    plan: &Plan<'_>,
    draft: &Draft,
    values: &IdMap<Id>,
    layout: &Layout,
    sizes: &WorkgroupSizes,
) -> Result<(Vec<u32>, usize), Error> {
    let module = &*source.module;
    let is_crowded = module.bound().saturating_add(3 * draft.next_id().0) > Id::MAX_BOUND;
    let renumbers = (plan.renumbers || is_crowded) && !source.has_groups;
    let mut writer = Writer {
        source,
        draft,
        values,
        layout,
        words: Vec::with_capacity(4 * draft.next_id().0 as usize),
        ids: ResultIds::new(source, draft, renumbers),
        is_canonical: renumbers && plan.renumbers,
        position: Position::default(),
        size: 0,
    };
    // The code comes first, so that its numbers do not depend on the order in which globals were made.
    let mut functions: Vec<usize> =
        (0..draft.functions.len()).filter(|&it| draft.is_live(draft.functions[it].node)).collect();
    functions.sort_unstable_by_key(|&position| draft.functions[position].index);
    functions.into_iter().for_each(|position| writer.write_function(position));
    writer.write_strays(InstId::NONE);
    let (code, size) = (writer.words.len(), writer.size);
    writer.write_globals();

    let rest = std::mem::take(&mut writer.words);
    writer.words.reserve(rest.len() + rest.len() / 4 + 128);
    let header = module.header;
    writer.words.extend([spirv::MAGIC_NUMBER, header.version.0, header.generator, 0, header.schema]);
    writer.write_head(sizes);
    writer.words.extend_from_slice(&rest[code..]);
    writer.words.extend_from_slice(&rest[..code]);
    writer.words[3] = writer.ids.bound();
    if writer.words[3] > Id::MAX_BOUND { Err(Error::TooManyIds) } else { Ok((writer.words, size)) }
}

/// Appends an instruction of the draft to `words`, with the ids of the result.
#[inline(always)]
fn write_inst(words: &mut Vec<u32>, ids: &mut ResultIds<'_>, inst: Inst<'_>) {
    match ShortInst::of(inst) {
        Some(short) => short.append_renumbered(words, |node| ids.of(node)),
        None => write_long_inst(words, ids, inst),
    }
}

#[inline(never)]
fn write_long_inst(words: &mut Vec<u32>, ids: &mut ResultIds<'_>, inst: Inst<'_>) {
    let start = words.len();
    words.extend_from_slice(inst.words());
    let (lead, operands) = words[start..].split_at_mut(inst.words().len() - inst.operand_count());
    lead[1..].iter_mut().for_each(|word| *word = ids.of(Id(*word)));
    inst.id_positions().for_each(|at| operands[at] = ids.of(Id(operands[at])));
}

impl Writer<'_> {
    /// The id of what stands for an id of the source.
    pub(super) fn id_for(&mut self, id: Id) -> u32 {
        self.values[id].get().map_or(id.0, |node| self.ids.of(node))
    }

    /// Whether something stands for an id of the source in the result.
    pub(super) fn is_written(&self, id: Id) -> bool {
        self.values[id].get().is_some_and(|node| self.draft.is_live(node))
    }

    #[inline(always)]
    pub(super) fn write(&mut self, op: Op, operands: &[u32]) {
        self.words.push((1 + operands.len() as u32) << 16 | op as u32);
        self.words.extend_from_slice(operands);
    }

    /// Writes an instruction of the source that has no node.
    pub(super) fn copy(&mut self, inst: Inst<'_>) {
        let start = self.words.len();
        self.words.extend_from_slice(inst.words());
        for (at, id) in (start + 1..).zip(inst.result_type().into_iter().chain(inst.result_id())) {
            self.words[at] = self.id_for(id);
        }
        let operands = self.words.len() - inst.operands().len();
        inst.id_positions().for_each(|at| self.words[operands + at] = self.id_for(inst.id(at)));
    }

    #[inline(always)]
    pub(super) fn write_node(&mut self, node: Id) {
        write_inst(&mut self.words, &mut self.ids, self.draft.inst(node));
    }

    /// Writes the sections before the globals.
    fn write_head(&mut self, sizes: &WorkgroupSizes) {
        use Section::*;
        let module = &*self.source.module;
        let before_names =
            [Capabilities, Extensions, Imports, MemoryModel, EntryPoints, ExecutionModes, Sources];
        for &handle in before_names.iter().flat_map(|&section| module.section(section)) {
            let inst = module.inst(handle);
            match (inst.op(), sizes.binary_search_by_key(&handle, |&(mode, _)| mode)) {
                (Op::EntryPoint, _) if !inst.is_opaque() => self.write_entry_point(inst),
                (_, Ok(at)) => {
                    let [x, y, z] = sizes[at].1;
                    let operands = [self.id_for(inst.id(0)), ExecutionMode::LocalSize as u32, x, y, z];
                    self.write(Op::ExecutionMode, &operands);
                }
                _ => self.copy(inst),
            }
        }
        self.write_names();
        module.insts_in(Processes).for_each(|inst| self.copy(inst));
        self.write_decorations();
    }

    /// From SPIR-V 1.4 an entry point lists every global that it uses, and those may have gone.
    fn write_entry_point(&mut self, inst: Inst<'_>) {
        let interface = inst.ids().count() - 1;
        let mut operands =
            SmallVec::<[u32; 32]>::from_slice(&inst.operands()[..inst.operands().len() - interface]);
        operands[1] = self.id_for(inst.id(1));
        for id in inst.ids().skip(1) {
            operands.extend(self.is_written(id).then(|| self.id_for(id)));
        }
        if self.is_canonical {
            operands[inst.operands().len() - interface..].sort_unstable();
        }
        self.write(Op::EntryPoint, &operands);
    }

    /// Writes what stands before `key` in the source, outside all blocks.
    #[inline]
    fn write_strays(&mut self, key: InstId) {
        let module = &*self.source.module;
        for &stray in module.strays.get(&key).into_iter().flatten() {
            self.copy(module.inst(stray));
        }
    }

    fn write_function(&mut self, position: usize) {
        let (draft, layout, module) = (self.draft, self.layout, &*self.source.module);
        let function = &draft.functions[position];
        let original = self.source.function(function.index);
        self.write_strays(module.def_id(original.id));
        self.write_node(function.node);
        for (&parameter, &node) in original.params.iter().zip(&function.parameters) {
            self.write_strays(parameter);
            self.write_node(node);
        }
        original.blocks.first().into_iter().for_each(|entry| self.write_strays(module.def_id(entry.label)));
        for &block in &layout.order[layout.functions[position].clone()] {
            // Blocks that have been joined stand where the last of them did.
            if !draft.blocks[block].is_removed && layout.places[block].joined.is_none() {
                self.write_block(function, layout.head(block), block);
            }
        }
        self.write_strays(original.end);
        self.write(Op::FunctionEnd, &[]);
        self.size += 2 + function.parameters.len();
    }

    #[inline]
    fn label(&mut self, block: BlockId) -> u32 {
        self.ids.of(self.draft.blocks[self.layout.head(block)].label)
    }

    /// Writes the blocks from `head` to `tail`, which have been joined.
    fn write_block(&mut self, function: &Function, head: BlockId, tail: BlockId) {
        let (draft, layout) = (self.draft, self.layout);
        let label = self.label(head);
        self.write(Op::Label, &[label]);
        self.position = Position::default();
        for part in std::iter::successors(Some(head), |&part| layout.places[part].joined) {
            for node in layout.phis(part) {
                match draft.op(node) {
                    Op::Phi if !function.is_flat => self.write_phi(node),
                    _ => self.write_node(node),
                }
                self.size += 1;
            }
            for node in layout.body(part) {
                let (facts, inst) = (&draft[node], draft.inst(node));
                if !facts.flags.contains(Flags::UNLISTED) {
                    self.enter_position(facts.position);
                    self.size += usize::from(inst.effect() != Effect::Describes);
                    write_inst(&mut self.words, &mut self.ids, inst);
                }
            }
        }
        let end = &draft.blocks[tail];
        if layout.places[tail].is_kept && end.position != Position::default() {
            self.enter_position(end.position);
        }
        let construct = draft.blocks[head].construct.or(end.construct);
        // Nothing may stand between a merge instruction and its branch.
        end.trailer.get().into_iter().for_each(|trailer| self.write_node(trailer));
        construct.into_iter().for_each(|construct| self.write_merge(construct));
        self.write_exit(&end.exit);
        self.size += 2 + usize::from(construct.is_some()) + usize::from(end.trailer != Id::NONE);
    }

    fn write_phi(&mut self, phi: Id) {
        let (draft, inst) = (self.draft, self.draft.inst(phi));
        let edges = &draft.blocks[draft[phi].block].predecessors;
        let count = inst.incoming().len().min(edges.len()) as u32;
        let lead = [(3 + 2 * count) << 16 | Op::Phi as u32, self.ids.of(inst.ty()), self.ids.of(phi)];
        self.words.extend_from_slice(&lead);
        for ((value, _), &edge) in inst.incoming().zip(edges) {
            let pair = [self.ids.of(value), self.label(draft.edges[edge].from)];
            self.words.extend_from_slice(&pair);
        }
    }

    /// Writes `op` with `operands`, and then the hints or weights in `rest`.
    #[inline(always)]
    fn write_like<const N: usize>(&mut self, op: Op, operands: [u32; N], rest: &[u32]) {
        self.words.push(((1 + N + rest.len()) as u32) << 16 | op as u32);
        self.words.extend_from_slice(&operands);
        rest.iter().for_each(|&word| self.words.push(word));
    }

    fn write_merge(&mut self, Construct { merge, continue_target, model }: Construct) {
        let (merge, model) = (self.label(merge), self.source.module.inst(model).operands());
        match continue_target.map(|target| self.label(target)) {
            Some(target) => self.write_like(Op::LoopMerge, [merge, target], model.get(2..).unwrap_or(&[0])),
            None => self.write_like(Op::SelectionMerge, [merge], model.get(1..).unwrap_or(&[0])),
        }
    }

    fn write_exit(&mut self, exit: &Exit) {
        let (draft, module) = (self.draft, &*self.source.module);
        match *exit {
            Exit::Unreachable => self.write(Op::Unreachable, &[]),
            Exit::End(node) => self.write_node(node),
            Exit::Jump(edge) => {
                let target = self.label(draft.target(edge));
                self.write(Op::Branch, &[target]);
            }
            Exit::Branch { condition, edges, model } => {
                let (on_true, on_false) = (draft.target(edges[0]), draft.target(edges[1]));
                let operands = [self.ids.of(condition), self.label(on_true), self.label(on_false)];
                let weights = module.inst(model).operands().get(3..).unwrap_or_default();
                self.write_like(Op::BranchConditional, operands, weights);
            }
            Exit::Switch(ref switch) => {
                let Switch { selector, ref edges, default, ref cases, is_wide } = **switch;
                let mut operands = vec![self.ids.of(selector), self.label(draft.target(edges[default]))];
                for &Case { literal, way } in cases {
                    operands.extend(
                        [literal as u32].into_iter().chain(is_wide.then_some((literal >> 32) as u32)),
                    );
                    operands.push(self.label(draft.target(edges[way])));
                }
                self.write(Op::Switch, &operands);
            }
        }
    }

    /// States the scope and the line of what comes next, unless they are in force.
    #[inline(always)]
    fn enter_position(&mut self, position: Position) {
        if position != self.position {
            self.change(self.position.scope, position.scope, DebugOp::DebugNoScope);
            self.change(self.position.line, position.line, DebugOp::DebugNoLine);
            self.position = position;
        }
    }

    /// Goes from the line or scope `old` to `new`. `end` is what ends one.
    #[cold]
    fn change(&mut self, old: Id, new: Id, end: DebugOp) {
        let (before, after) = (self.draft.inst(old), self.draft.inst(new));
        if old == new || before.op() == after.op() && before.operands() == after.operands() {
            return;
        }
        match (before.op(), after.op()) {
            (_, Op::Line) => self.write_node(new),
            (_, Op::ExtInst) => {
                let (is_repeated, start) = (self.ids.so_far(new) != 0, self.words.len());
                self.write_node(new);
                if is_repeated {
                    self.words[start + 2] = self.ids.fresh();
                }
            }
            (Op::Line, _) => self.write(Op::NoLine, &[]),
            _ => {
                let operands =
                    [self.ids.of(before.ty()), self.ids.fresh(), self.ids.of(before.id(0)), end as u32];
                self.write(Op::ExtInst, &operands);
            }
        }
    }
}
