//! Tying up what a step has left loose: blocks that nothing reaches, phis for edges that have gone,
//! and uses of ids that are no longer defined. The validator has the last word.
//!
//! Nothing else is tidied. What the test looks for may be an oddity such as an unreachable block,
//! and no candidate would keep it.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

use super::steps::{for_each_function, remove};
use crate::analysis::{Cfg, Edges};
use crate::grammar::{self, Effect};
use crate::ir::{Block, FloatFormat, Function, Id, InstId, Module, Type};

/// The constant that stands for a value that has gone.
#[derive(Clone, Copy, Debug)]
pub(super) enum Filler {
    Zero,
    /// One in each lane, which unlike zero hides no factor and is a fit divisor. Other types are zero.
    One,
}

impl Filler {
    pub fn of(self, module: &mut Module, ty: Id) -> Id {
        let (lane, count) = module.lanes(ty);
        let bits = match (self, module.ty(lane)) {
            (Filler::One, Type::Bool | Type::Int { .. }) => 1,
            (Filler::One, Type::Float(FloatFormat::F16)) => 0x3c00,
            (Filler::One, Type::Float(FloatFormat::F32)) => 1f32.to_bits().into(),
            (Filler::One, Type::Float(FloatFormat::F64)) => 1f64.to_bits(),
            _ => 0,
        };
        match module.scalar_constant(lane, bits) {
            Some(scalar) if lane == ty => scalar,
            Some(scalar) => module.intern(Op::ConstantComposite, ty, &vec![scalar.0; count as usize]),
            None => module.intern(Op::ConstantNull, ty, &[]),
        }
    }
}

/// Makes `module` whole again, as far as it can. An id among `substitutes` gives way to its entry
/// there, and any other value that has gone to a `filler`. The blocks that are `spared` need not be
/// reachable to stay.
pub(super) fn repair(
    module: &mut Module,
    substitutes: &FxHashMap<Id, Id>,
    filler: Filler,
    mut spared: FxHashSet<Id>,
) {
    if !substitutes.is_empty() {
        substitute(module, substitutes);
    }
    let mut cfg = Cfg::default();
    for_each_function(module, |module, function| {
        cfg.rebuild(module, function, Edges::Branches);
        drop_unreachable(module, function, &cfg, &mut spared);
        cfg.rebuild(module, function, Edges::Branches);
        match_phis(module, function, &cfg, filler);
    });
    while drop_users_of_lost_ids(module, filler) {}
}

fn substitute(module: &mut Module, substitutes: &FxHashMap<Id, Id>) {
    // Phis can stand for each other in a circle, so the chain is cut off.
    let chain = |id| std::iter::successors(Some(id), |id| substitutes.get(id).copied());
    let end = |id| chain(id).take(substitutes.len() + 1).last().unwrap_or(id);
    for inst in module.functions().iter().flat_map(Function::body).collect::<Vec<_>>() {
        module.map_ids(inst, end);
    }
}

/// Drops the blocks that cannot run and are not `spared`. A merge block or continue target must stay,
/// but is emptied.
fn drop_unreachable(module: &mut Module, function: &mut Function, cfg: &Cfg, spared: &mut FxHashSet<Id>) {
    // For each of those, the header that it must branch to, if any.
    let mut declared = FxHashMap::<Id, Option<Id>>::default();
    for block in cfg.order().iter().map(|&block| &function.blocks[block.index()]) {
        if let Some(merge) = block.merge(module) {
            declared.extend(module.inst(merge).ids().zip([None, Some(block.label)]));
        }
    }
    let present: FxHashSet<Id> = function.blocks.iter().map(Block::label).collect();
    // A block is spared only while the blocks that it names stay.
    loop {
        let stays = |label: Id| {
            present.contains(&label)
                && (cfg.is_reachable(cfg.index(label))
                    || declared.contains_key(&label)
                    || spared.contains(&label))
        };
        let is_stranded = |block: &&Block| {
            let declares = block.merge(module).into_iter().flat_map(|merge| module.inst(merge).ids());
            spared.contains(&block.label)
                && !module.inst(block.terminator()).targets().chain(declares).all(stays)
        };
        let stranded: Vec<Id> = function.blocks.iter().filter(is_stranded).map(Block::label).collect();
        if stranded.is_empty() {
            break;
        }
        stranded.iter().for_each(|label| _ = spared.remove(label));
    }
    function.blocks.retain_mut(|block| {
        match declared.get(&block.label) {
            _ if cfg.is_reachable(cfg.index(block.label)) || spared.contains(&block.label) => {}
            Some(Some(header)) => block.insts = vec![module.create_statement(Op::Branch, &[header.0])],
            Some(None) => block.insts = vec![module.create_statement(Op::Unreachable, &[])],
            None => return false,
        }
        true
    });
}

/// Gives each phi one value for each edge that now leads to it. The old edges keep their order.
fn match_phis(module: &mut Module, function: &Function, cfg: &Cfg, filler: Filler) {
    for block in &function.blocks {
        let sources = cfg.predecessors(cfg.index(block.label)).iter();
        let parents = sources.map(|&source| function.blocks[source.index()].label);
        for phi in block.phis(module).collect::<Vec<_>>() {
            let mut lacking: FxHashSet<Id> = parents.clone().collect();
            let kept = module.inst(phi).incoming().filter(|(_, parent)| lacking.remove(parent));
            let mut operands: Vec<u32> = kept.flat_map(|(value, parent)| [value.0, parent.0]).collect();
            let ty = module.inst(phi).ty();
            for parent in parents.clone().filter(|parent| lacking.contains(parent)) {
                operands.extend([filler.of(module, ty).0, parent.0]);
            }
            module.rewrite(phi, Op::Phi, &operands);
        }
    }
}

/// Mends each instruction that names a lost id, or else drops it. Says whether that lost more ids.
fn drop_users_of_lost_ids(module: &mut Module, filler: Filler) -> bool {
    let insts: Vec<InstId> = module.instructions().collect();
    let defined: FxHashSet<Id> = insts.iter().map(|&inst| module.inst(inst).result()).collect();
    let code: FxHashSet<InstId> = module.functions().iter().flat_map(Function::body).collect();
    let (mut dropped, mut lost) = (FxHashSet::default(), FxHashSet::default());
    for handle in insts {
        let inst = module.inst(handle);
        let is_lost = |id: &Id| !defined.contains(id) || lost.contains(id);
        let missing: Vec<Id> = inst.ids().chain(inst.result_type()).filter(is_lost).collect();
        let is_mended = match inst.op() {
            _ if missing.is_empty() => true,
            Op::EntryPoint | Op::GroupDecorate if inst.ids().take(1).all(|id| !is_lost(&id)) => {
                let gone: FxHashSet<usize> =
                    inst.id_positions().filter(|&at| is_lost(&inst.id(at))).collect();
                let kept = inst.operands().iter().enumerate().filter(|(at, _)| !gone.contains(at));
                let (op, operands) = (inst.op(), kept.map(|(_, &word)| word).collect::<Vec<_>>());
                module.rewrite(handle, op, &operands);
                true
            }
            _ if !code.contains(&handle) || inst.effect() == Effect::Describes => false,
            _ if missing.iter().all(|&id| is_data(module, id)) => {
                let fillers: FxHashMap<Id, Id> =
                    missing.into_iter().map(|id| (id, filler.of(module, module.type_of(id)))).collect();
                module.map_ids(handle, |id| fillers.get(&id).copied().unwrap_or(id));
                true
            }
            // A block needs its terminator, even if that makes the candidate invalid.
            op => grammar::is_terminator(op),
        };
        if !is_mended {
            dropped.insert(handle);
            lost.extend(module.inst(handle).result_id());
        }
    }
    if !dropped.is_empty() {
        remove(module, &dropped);
    }
    !lost.is_empty()
}

/// Whether `id` is a value of a type that has constants.
fn is_data(module: &Module, id: Id) -> bool {
    let is_opaque = |part| {
        matches!(module.ty(part), Type::Void | Type::Pointer { .. } | Type::RuntimeArray { .. } | Type::Other)
    };
    module.def(id).op() != Op::Function && !module.contains_type(module.type_of(id), false, is_opaque)
}
