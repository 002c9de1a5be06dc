//! The same instructions, blocks and operands in another order.

use spirv::Op;

use super::Rewrite;
use crate::analysis::{Cfg, Dominators, Edges};
use crate::fuzz::context::{Context, Home, Point};
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::facts::Fact;
use crate::fuzz::fields::Descriptor;
use crate::fuzz::pick::Picker;
use crate::ir::Id;

record! {
    /// Moves an instruction that may run anywhere into another block, up or down.
    ///
    /// Its operands dominate it and it dominates its users, before and after. So each user still
    /// gets what the latest instances of the operands give, also in or after a loop.
    MoveInstruction { value: Id, before: Descriptor }
}

impl MoveInstruction {
    /// The gaps at which `value`, which is defined at `def`, must be available.
    fn needs(cx: &Context<'_>, def: Point, value: Id) -> Vec<Point> {
        let mut needs = Vec::new();
        for &point in cx.code_of(def.function) {
            let inst = cx.inst(point);
            if inst.op() == Op::Phi {
                needs.extend(
                    inst.incoming()
                        .filter(|&(used, _)| used == value)
                        .filter_map(|(_, parent)| cx.end_of(parent)),
                );
            } else if inst.ids().any(|used| used == value) {
                needs.push(point);
            }
        }
        needs
    }

    fn fits(cx: &Context<'_>, def: Point, needs: &[Point], target: Point) -> bool {
        target.function == def.function
            && target.block != def.block
            && needs.iter().all(|&need| cx.dominates(target, need))
            && cx.inst(def).ids().all(|operand| cx.is_available(operand, target))
            && cx.is_gap(target)
    }
}

impl Rewrite for MoveInstruction {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let def = pick.point(|point| cx.function(point).blocks.len() > 1 && cx.is_total(cx.inst(point)))?;
        let value = cx.inst(def).result();
        let needs = Self::needs(cx, def, value);
        let targets =
            cx.code_of(def.function).iter().copied().filter(|&target| Self::fits(cx, def, &needs, target));
        // If there is none, this does not apply, and another instruction is drawn.
        Some(Self { value, before: cx.describe(pick.one_of(targets).unwrap_or(def)) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let (Home::Code(def), target) = (cx.home(self.value), cx.find(self.before)?) else { return None };
        require(cx.is_total(cx.inst(def)) && Self::fits(cx, def, &Self::needs(cx, def, self.value), target))?;
        edit.seek(def);
        edit.unlink(cx.handle(def))?;
        edit.seek(target);
        edit.place(cx.handle(def));
        edit.learn(Fact::Moved(self.value));
        Some(())
    }
}

record! {
    /// Moves a block down the layout by `distance` places, or until it meets one that it dominates.
    PermuteBlocks { block: Id, distance: u32 }
}

impl Rewrite for PermuteBlocks {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let point = pick.point(|point| {
            let next = Point { block: point.block + 1, ..point };
            point.at == 0
                && next.block.index() < cx.function(point).blocks.len()
                && !cx.dominates(point, next)
        })?;
        Some(Self { block: cx.block(point).label, distance: 1 + pick.below(8) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let Home::Label(start) = cx.home(self.block) else { return None };
        require(cx.function(start).is_editable())?;
        let flow = cx.flow(start);
        let structural = Dominators::new(&Cfg::new(cx.module, cx.function(start), Edges::Structural));
        let may_pass = |&other: &_| {
            [start.block, other].iter().all(|&block| flow.cfg.is_reachable(block))
                && !flow.dominators.dominates(start.block, other)
                && !structural.dominates(start.block, other)
        };
        let later = flow.cfg.blocks().skip(start.block.index() + 1);
        let last = later.take(self.distance as usize).take_while(may_pass).last()?;
        edit.module_mut().functions[start.function].blocks[start.block.index()..=last.index()].rotate_left(1);
        Some(())
    }
}

record! {
    /// Moves the first `rotation` pairs of a phi to its end.
    PermutePhiOperands { instruction: Descriptor, rotation: u32 }
}

impl Rewrite for PermutePhiOperands {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let point =
            pick.point(|point| cx.inst(point).op() == Op::Phi && cx.inst(point).incoming().len() > 1)?;
        Some(Self {
            instruction: cx.describe(point),
            rotation: 1 + pick.below(cx.inst(point).incoming().len() - 1),
        })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let phi = cx.handle(cx.find(self.instruction).filter(|&point| cx.inst(point).op() == Op::Phi)?);
        let mut incoming = edit.incoming(phi);
        require((1..incoming.len()).contains(&(self.rotation as usize)))?;
        incoming.rotate_left(self.rotation as usize);
        edit.set_incoming(phi, incoming)
    }
}
