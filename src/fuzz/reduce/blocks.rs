//! The steps that reshape a function's graph.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Op, SelectionControl};

use crate::analysis::{BlockIndex, Cfg, Edges};
use crate::ir::{Block, Function, Id, Inst, InstId, Module};

/// The labels of the blocks to which no branches lead from their function's entry.
pub(super) fn unreachable(module: &Module) -> Vec<Id> {
    let (mut cfg, mut labels) = (Cfg::default(), Vec::new());
    for function in module.functions().iter().filter(|function| function.is_editable()) {
        cfg.rebuild(module, function, Edges::Branches);
        let blocks = BlockIndex::all().zip(&function.blocks).filter(|&(index, _)| !cfg.is_reachable(index));
        labels.extend(blocks.map(|(_, block)| block.label));
    }
    labels
}

/// Takes from each switch the cases that lead to a chosen label.
pub(super) fn drop_cases(module: &mut Module, function: &Function, chosen: &FxHashSet<InstId>) {
    for terminator in function.blocks.iter().map(Block::terminator) {
        let switch = module.inst(terminator);
        if switch.op() == Op::Switch {
            let (head, cases) = switch.operands().split_at(2);
            let stays = |case: &&[u32]| !chosen.contains(&module.def_id(Id(case[case.len() - 1])));
            let kept = cases.chunks_exact(switch.case_width()).filter(stays).flatten();
            let operands: Vec<u32> = head.iter().chain(kept).copied().collect();
            module.rewrite(terminator, Op::Switch, &operands);
        }
    }
}

/// Turns the back edge of each chosen loop into an edge to its merge block. A header that decides whether there is
/// a first trip becomes that of a selection.
pub(super) fn unloop(module: &mut Module, function: &mut Function, chosen: &FxHashSet<InstId>) {
    let cfg = Cfg::new(module, function, Edges::Structural);
    for header in 0..function.blocks.len() {
        let block = &mut function.blocks[header];
        let Some(merge) = block.merge(module).filter(|merge| chosen.contains(merge)) else { continue };
        let (label, exit) = (block.label, module.inst(merge).id(0));
        if module.inst(block.terminator()).op() == Op::Branch {
            block.insts.retain(|&inst| inst != merge);
        } else {
            module.rewrite(merge, Op::SelectionMerge, &[exit.0, SelectionControl::NONE.bits()]);
        }
        let header = cfg.index(label);
        for &latch in cfg.predecessors(header).iter().filter(|&&source| cfg.rank(source) >= cfg.rank(header))
        {
            module.rewrite(function.blocks[latch.index()].terminator(), Op::Branch, &[exit.0]);
        }
    }
}

/// Appends to each block with a chosen branch its target, if nothing else leads there.
pub(super) fn join(
    module: &mut Module,
    function: &mut Function,
    chosen: &FxHashSet<InstId>,
    substitutes: &mut FxHashMap<Id, Id>,
) {
    let cfg = Cfg::new(module, function, Edges::Structural);
    for &source in cfg.order() {
        let mut block = std::mem::take(&mut function.blocks[source.index()]);
        while let Some(&branch) = block.insts.last().filter(|branch| chosen.contains(branch)) {
            let target = cfg.index(module.inst(branch).id(0));
            let next = &mut function.blocks[target.index()];
            if cfg.predecessors(target).len() > 1 || next.insts.is_empty() {
                break;
            }
            let (phis, rest): (Vec<_>, Vec<_>) = std::mem::take(&mut next.insts)
                .into_iter()
                .partition(|&inst| module.inst(inst).op() == Op::Phi);
            let value = |phi: Inst<'_>| Some((phi.result(), phi.ids().next()?));
            substitutes.extend(phis.into_iter().filter_map(|phi| value(module.inst(phi))));
            substitutes.insert(next.label, block.label);
            // The `OpLoopMerge` of a header stays just before the terminator.
            let ending = block.insts.split_off(block.body_end(module));
            block.insts.extend(rest);
            let last = block.insts.len() - 1;
            block.insts.splice(last..last, ending[..ending.len() - 1].iter().copied());
        }
        function.blocks[source.index()] = block;
    }
    function.blocks.retain(|block| !block.insts.is_empty());
}

/// Has the only predecessor of each block with a chosen branch go straight to its target.
pub(super) fn bypass(module: &mut Module, function: &Function, chosen: &FxHashSet<InstId>) {
    let cfg = Cfg::new(module, function, Edges::Structural);
    for block in function.blocks.iter().filter(|block| chosen.contains(&block.terminator())) {
        let &[source] = cfg.predecessors(cfg.index(block.label)) else { continue };
        let (source, target) = (&function.blocks[source.index()], module.inst(block.terminator()).id(0));
        module.map_ids(source.terminator(), |id| if id == block.label { target } else { id });
        for phi in function.blocks[cfg.index(target).index()].phis(module).collect::<Vec<_>>() {
            module.map_ids(phi, |id| if id == block.label { source.label } else { id });
        }
    }
}
