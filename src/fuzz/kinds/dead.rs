//! Code that never runs, and values that never matter.
//!
//! Each dead edge hangs on a constant condition, which other transformations may then hide.

use spirv::{Decoration, Op, StorageClass};

use super::Rewrite;
use crate::analysis::{BlockIndex, Cfg, Construct, Dominators, Edges};
use crate::fuzz::context::{Context, Home, Point};
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::facts::Fact;
use crate::fuzz::fields::{Descriptor, Opcode, Operand};
use crate::fuzz::pick::Picker;
use crate::ir::{Id, IdMap, Inst, Type};

record! {
    /// Adds a selection whose one arm never runs. That ends in `OpBranch` to the merge block,
    /// `OpReturn` or `OpUnreachable`.
    AddDeadBlock { before: Descriptor, condition: bool, ending: Opcode }
}

impl Rewrite for AddDeadBlock {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let ending = pick.opcode(&[Op::Branch, Op::Branch, Op::Return, Op::Unreachable])?;
        Some(Self { before: pick.cut(|_| true)?, condition: pick.flip(), ending })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let (cx, ending) = (edit.cx, self.ending.0);
        let point = cx.find(self.before).filter(|&point| cx.can_cut(point))?;
        // A continue construct must reach its back edge (§2.11).
        let may_leave = !cx.flow(point).structure.is_in_continue(point.block);
        let is_void = cx.module.ty(cx.module.type_of(cx.function(point).id)) == Type::Void;
        let [dead, merge] = edit.fresh_ids()?;
        let operands: &[u32] = match ending {
            Op::Branch => &[merge.0],
            Op::Unreachable if may_leave => &[],
            Op::Return if may_leave && is_void => &[],
            _ => return None,
        };
        edit.seek(point);
        edit.statement(Op::SelectionMerge, &[merge.0, 0])?;
        edit.decided_branch(self.condition, merge, dead, dead)?;
        edit.learn(Fact::Dead(dead));
        edit.end_block(ending, operands, merge)
    }
}

/// The innermost loop that has `point` in its body.
fn loop_around(cx: &Context<'_>, point: Point) -> Option<Construct> {
    let structure = &cx.flow(point).structure;
    require(!structure.is_in_continue(point.block))?;
    let headers =
        std::iter::successors(structure.enclosing(point.block), |&header| structure.enclosing(header));
    headers
        .filter_map(|header| structure.headed_by(header))
        .find(|construct| construct.continue_target.is_some())
}

fn pick_in_loop(pick: &mut Picker<'_>) -> Option<Descriptor> {
    let cx = pick.cx;
    pick.cut(|point| loop_around(cx, point).is_some())
}

/// Adds an edge that is never taken, to the block that `exit` names of the loop around `before`.
fn add_dead_edge(
    edit: &mut Edit<'_>,
    before: Descriptor,
    condition: bool,
    exit: fn(Construct) -> Option<BlockIndex>,
) -> Option<()> {
    let cx = edit.cx;
    let point = cx.find(before).filter(|&point| cx.can_cut(point))?;
    let target = exit(loop_around(cx, point)?).filter(|&target| cx.flow(point).cfg.is_reachable(target))?;
    let target = cx.block(Point { block: target, ..point });
    edit.seek(point);
    let (source, rest) = (edit.label(), edit.fresh()?);
    let mut entries = Vec::new();
    for phi in target.phis(cx.module) {
        let ty = Some(cx.module.inst(phi).ty()).filter(|&ty| cx.is_plain(ty))?;
        entries.push((phi, edit.junk(ty)?));
    }
    edit.decided_branch(condition, rest, target.label, rest)?;
    for (phi, junk) in entries {
        let operands = [edit.module().inst(phi).operands(), &[junk.0, source.0]].concat();
        edit.rewrite(phi, Op::Phi, &operands)?;
    }
    require(definitions_dominate_uses(edit))
}

/// Whether the function that is being edited still has each value on every path to its uses.
fn definitions_dominate_uses(edit: &Edit<'_>) -> bool {
    let (module, function) = (edit.module(), edit.function());
    let cfg = Cfg::new(module, function, Edges::Branches);
    let dominators = Dominators::new(&cfg);
    let insts = || {
        BlockIndex::all()
            .zip(&function.blocks)
            .flat_map(|(index, block)| block.insts.iter().map(move |&inst| (index, module.inst(inst))))
    };
    let mut homes = IdMap::<Option<BlockIndex>>::new(module.dense_bound());
    insts().for_each(|(block, inst)| homes[inst.result()] = Some(block));
    let reaches = |value: Id, block| {
        !cfg.is_reachable(block) || homes[value].is_none_or(|home| dominators.dominates(home, block))
    };
    insts().all(|(block, inst)| match inst.op() {
        Op::Phi => inst.incoming().all(|(value, parent)| reaches(value, cfg.index(parent))),
        _ => inst.ids().all(|value| reaches(value, block)),
    })
}

record! {
    /// Adds a break from the innermost loop that is never taken.
    AddDeadBreak { before: Descriptor, condition: bool }
}

impl Rewrite for AddDeadBreak {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Some(Self { before: pick_in_loop(pick)?, condition: pick.flip() })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        add_dead_edge(edit, self.before, self.condition, |construct| Some(construct.merge))
    }
}

record! {
    /// Adds a continue of the innermost loop that is never taken.
    AddDeadContinue { before: Descriptor, condition: bool }
}

impl Rewrite for AddDeadContinue {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Some(Self { before: pick_in_loop(pick)?, condition: pick.flip() })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        add_dead_edge(edit, self.before, self.condition, |construct| construct.continue_target)
    }
}

record! {
    /// Stores an irrelevant value through `pointer`, in a dead block.
    AddDeadStore { before: Descriptor, pointer: Id }
}

impl AddDeadStore {
    /// What `pointer` points to, if that is plain and every stage may write it.
    fn writable(cx: &Context<'_>, pointer: Inst<'_>) -> Option<Id> {
        let Type::Pointer { class, pointee } = cx.module.ty(pointer.ty()) else { return None };
        let root = cx.variable_of(pointer.result())?.result();
        require(matches!(class, StorageClass::Function | StorageClass::Private))?;
        require(cx.decorations().get(cx.module, root, Decoration::NonWritable).is_none())?;
        pointee.filter(|&ty| cx.is_plain(ty))
    }
}

impl Rewrite for AddDeadStore {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let point = cx.end_of(*pick.one_of(&cx.facts.dead)?)?;
        let pointer = pick.value(point, |inst| Self::writable(cx, inst).is_some())?;
        Some(Self { before: cx.describe(point), pointer })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        edit.seek(
            cx.gap(self.before).filter(|&point| cx.is_dead(point) && cx.is_available(self.pointer, point))?,
        );
        let junk = edit.junk(Self::writable(cx, cx.module.def(self.pointer))?)?;
        if cx.home(self.pointer) == Home::Global && cx.features.is_at_least(4) {
            edit.add_to_interfaces(self.pointer)?;
        }
        edit.statement(Op::Store, &[self.pointer.0, junk.0])
    }
}

record! {
    /// Replaces a use of an irrelevant value, or any use in a dead block, by another value.
    ReplaceIrrelevant { operand: Operand, value: Id }
}

impl Rewrite for ReplaceIrrelevant {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let (operand, used) = pick.operand(|value, point| {
            cx.facts.irrelevant.contains(&value) || cx.facts.dead.contains(&cx.block(point).label)
        })?;
        Some(Self {
            operand,
            value: pick.value(used.point, |inst| inst.ty() == cx.module.type_of(used.value))?,
        })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let (cx, value) = (edit.cx, self.value);
        let used = cx.find_use(self.operand).filter(|used| used.value != value)?;
        require(cx.facts.irrelevant.contains(&used.value) || cx.is_dead(used.point))?;
        require(cx.is_available(value, used.point) && cx.is_movable(value))?;
        require(cx.module.type_of(value) == cx.module.type_of(used.value))?;
        edit.replace(used, value)
    }
}
