//! Turns a small selection that only chooses values into straight code with `OpSelect`.
//!
//! Both arms then always run, so they may hold only what is cheap, and defined for every operand. An
//! undefined *value* is harmless, since the select passes over it where the branch did.

use smallvec::SmallVec;
use spirv::{GlslStd450Op as Glsl, Op, SelectionControl};

use super::settle::{Progress, Steps, Work};
use crate::analysis::{BlockIndex, Marks};
use crate::grammar::{Effect, ExtSet};
use crate::ir::{Id, Inst, InstId, Module, Type, Version};

/// The most instructions that both arms may hold together.
const MOST_SPECULATED: usize = 8;
const MOST_LANES: u32 = 16;

/// A conditional branch whose two ways meet again after one block each at most.
struct Diamond {
    header: BlockIndex,
    /// The last block on the true way and on the false way, one of which may be the header.
    ends: [BlockIndex; 2],
    join: BlockIndex,
}

impl Diamond {
    fn arms(&self) -> impl Iterator<Item = BlockIndex> + '_ {
        self.ends.into_iter().filter(|&end| end != self.header)
    }
}

pub(super) fn flatten_selections(work: &mut Work<'_, '_>) -> Progress {
    if work.function.blocks.len() < 3 {
        return Progress::default();
    }
    work.flow.update(work.module, work.function);
    // An unreachable header may name any block as its merge block.
    let mut blocks = (0..).zip(&work.function.blocks);
    if blocks.any(|(index, block)| !work.flow.cfg.is_reachable(index) && block.merge(work.module).is_some()) {
        return Progress::default();
    }
    let diamonds = work.flow.cfg.order().iter().filter_map(|&header| find_diamond(work, header));
    let diamonds: Vec<Diamond> = diamonds.filter(|diamond| is_flattenable(work, diamond)).collect();
    if diamonds.is_empty() {
        return Progress::default();
    }
    diamonds.iter().for_each(|diamond| flatten(work, diamond));
    work.function.blocks.retain(|block| !block.insts.is_empty());
    work.flow.invalidate();
    Progress::new(diamonds.len(), Steps::all())
}

fn find_diamond(work: &Work<'_, '_>, header: BlockIndex) -> Option<Diamond> {
    let (module, cfg, structure) = (&*work.module, &work.flow.cfg, &work.flow.structure);
    let end_of = |block: BlockIndex| module.inst(work.function.blocks[block as usize].terminator());
    let is_bool = |id| module.ty(module.type_of(id)) == Type::Bool;
    let branch =
        Some(end_of(header)).filter(|end| end.op() == Op::BranchConditional && is_bool(end.id(0)))?;
    let [(on_true, join), (on_false, other_join)] = [1, 2].map(|at| {
        let target = cfg.index(branch.id(at));
        let is_arm = cfg.predecessors(target).len() == 1
            && end_of(target).op() == Op::Branch
            && !structure.is_exit(target)
            && structure.headed_by(target).is_none();
        if is_arm { (target, cfg.successors(target)[0]) } else { (header, target) }
    });
    let is_whole_construct = match structure.headed_by(header) {
        Some(construct) => {
            let control = module.inst(construct.inst).word(1);
            construct.latch.is_none()
                && construct.merge == join
                && control & SelectionControl::DONT_FLATTEN.bits() == 0
        }
        None => !work.facts.is_structured,
    };
    let is_closed = join == other_join && on_true != on_false && cfg.predecessors(join).len() == 2;
    (is_whole_construct && is_closed && cfg.rank(join) > cfg.rank(header)).then_some(Diamond {
        header,
        ends: [on_true, on_false],
        join,
    })
}

fn is_flattenable(work: &Work<'_, '_>, diamond: &Diamond) -> bool {
    let (module, blocks) = (&*work.module, &work.function.blocks);
    let mut count = 0;
    for arm in diamond.arms().map(|arm| &blocks[arm as usize].insts) {
        for inst in arm[..arm.len() - 1].iter().map(|&inst| module.inst(inst)) {
            if !matches!(inst.op(), Op::Line | Op::NoLine) {
                count += 1;
                if count > MOST_SPECULATED || !is_speculable(work, inst) {
                    return false;
                }
            }
        }
    }
    let mut splats = SmallVec::<[u32; 2]>::new();
    let are_selectable = blocks[diamond.join as usize].phis(module).map(|phi| module.inst(phi)).all(|phi| {
        splats.extend(splat_lanes(module, phi.ty()).filter(|lanes| !splats.contains(lanes)));
        let is_simple =
            matches!(module.ty(module.lanes(phi.ty()).0), Type::Bool | Type::Int { .. } | Type::Float(_));
        phi.incoming().len() == 2
            && module.lanes(phi.ty()).1 <= MOST_LANES
            && (is_simple || module.version() >= Version::new(1, 4))
            && work.cx.env.allows_constants_of(module, phi.ty())
            && !matches!(module.ty(phi.ty()), Type::CooperativeMatrix { .. })
    });
    // Each splat is one more instruction, where the blocks that go are at least four fewer.
    are_selectable && splats.len() <= 2
}

/// Before SPIR-V 1.4, a vector is chosen by a vector of conditions. This gives its length.
fn splat_lanes(module: &Module, ty: Id) -> Option<u32> {
    Some(module.lanes(ty).1).filter(|&lanes| lanes > 1 && module.version() < Version::new(1, 4))
}

/// Whether `inst` costs little, and has no undefined behaviour for any operands.
fn is_speculable(work: &Work<'_, '_>, inst: Inst<'_>) -> bool {
    use Op::*;
    let module = &*work.module;
    let within = |first: Op, last: Op| (first..=last).contains(&inst.op());
    let is_total = match inst.op() {
        UDiv | UMod => module.int_constant(inst.id(1)).is_some_and(|divisor| divisor != 0),
        SDiv | SRem | SMod => {
            module.int_constant(inst.id(1)).is_some_and(|divisor| (1..128).contains(&divisor))
        }
        ExtInst => match module.ext_inst(inst) {
            Some((ExtSet::Glsl, number)) => Glsl::from_u32(number).is_some_and(is_cheap),
            _ => false,
        },
        FDiv | VectorTimesScalar | Dot => true,
        Bitcast => !matches!(module.ty(inst.ty()), Type::Pointer { .. }),
        _ => {
            within(VectorShuffle, CopyObject)
                || within(ConvertSToF, QuantizeToF16)
                || within(SNegate, FMul)
                || within(Any, Not)
        }
    };
    is_total
        && inst.effect() == Effect::Pure
        && !work.cx.env.decorations.marks(inst.result()).contains(Marks::NO_WRAP)
        && !matches!(module.ty(inst.ty()), Type::CooperativeMatrix { .. })
}

fn is_cheap(op: Glsl) -> bool {
    use Glsl::*;
    (Round..=Fract).contains(&op) || (FMin..=Step).contains(&op) || matches!(op, Fma | NMin | NMax | NClamp)
}

/// Moves the arms into the header, and leaves them empty.
fn flatten(work: &mut Work<'_, '_>, diamond: &Diamond) {
    let (module, blocks) = (&mut *work.module, &mut work.function.blocks);
    let header = &mut blocks[diamond.header as usize];
    let branch = header.terminator();
    let condition = module.inst(branch).id(0);
    let end = header.body_end(module);
    let mut insts = std::mem::take(&mut header.insts);
    insts.truncate(end);
    for arm in diamond.arms() {
        insts.append(&mut blocks[arm as usize].insts);
        insts.pop();
    }
    let (on_true, join) = (blocks[diamond.ends[0] as usize].label, &blocks[diamond.join as usize]);
    let mut splats = SmallVec::<[(u32, Id); 2]>::new();
    for handle in join.phis(module).collect::<SmallVec<[InstId; 8]>>() {
        let phi = module.inst(handle);
        let (id, first) = (phi.result(), if phi.id(1) == on_true { 0 } else { 2 });
        let (if_true, if_false) = (phi.word(first), phi.word(2 - first));
        let condition = splat_lanes(module, phi.ty()).map_or(condition, |lanes| {
            let made = splats.iter().find(|&&(count, _)| count == lanes).map(|&(_, splat)| splat);
            made.unwrap_or_else(|| {
                let ty = module.intern(Op::TypeVector, Id::NONE, &[module.type_of(condition).0, lanes]);
                let (inst, splat) =
                    module.create_value(Op::CompositeConstruct, ty, &vec![condition.0; lanes as usize]);
                insts.push(inst);
                splats.push((lanes, splat));
                work.cx.changes.touch(splat);
                splat
            })
        });
        module.rewrite(handle, Op::Select, &[condition.0, if_true, if_false]);
        work.cx.changes.touch(id);
    }
    module.rewrite(branch, Op::Branch, &[join.label.0]);
    insts.push(branch);
    blocks[diamond.header as usize].insts = insts;
}
