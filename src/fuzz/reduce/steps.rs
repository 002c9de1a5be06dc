//! The ways to make a module smaller. None needs to leave it valid.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Op};

use super::blocks::{bypass, drop_cases, join, unloop, unreachable};
use super::repair::{Filler, repair};
use crate::fuzz::kinds::calls::InlineCall;
use crate::fuzz::transformation::Change;
use crate::fuzz::{Context, Descriptor};
use crate::grammar::{self, Section};
use crate::ir::{Block, Function, Id, Inst, InstId, Module};

/// One way to take something out. Its sites are instructions.
#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    DropEntryPoint,
    /// The calls go too.
    DropFunction,
    /// A function that takes and gives nothing becomes the entry point.
    Enter,
    /// Names, lines, decorations, modes, capabilities and their like.
    DropStatement,
    /// A block that cannot run goes, or is emptied if a header names it.
    DropUnreachable,
    /// A header branches to its merge block.
    SkipConstruct,
    /// A block ends by leaving its function.
    Return,
    /// A switch no longer has the cases that lead to a block.
    DropCase,
    /// A branch always takes its `n`th target.
    Decide(usize),
    /// A loop runs once.
    Unloop,
    /// An instruction goes, and its users get a constant.
    Drop(Filler),
    /// An instruction gives way to the `n`th of its operands that has its type.
    Forward(usize),
    /// A load gives way to the last value that its block or an earlier one stores there.
    ForwardStore,
    /// An instruction gives way to the last earlier value of its type.
    Reuse,
    /// A scalar gives way to a new specialization constant, which unlike a constant decides nothing.
    Abstract,
    /// A block joins its only predecessor.
    JoinBlocks,
    /// A block that only branches is passed by.
    BypassBlock,
    /// A function moves into its only call.
    Inline,
    /// The arguments go too, and the parameter's users get a constant.
    DropParameter,
    /// A specialization constant becomes a constant.
    Freeze,
    /// A type, constant or variable that the code does not need.
    DropDeclaration,
}

impl Step {
    /// Those that take out most come first, which makes every later test quicker.
    pub const ALL: &[Step] = &[
        Step::DropEntryPoint,
        Step::DropFunction,
        Step::Enter,
        Step::DropUnreachable,
        Step::SkipConstruct,
        Step::Return,
        Step::Drop(Filler::One),
        Step::DropCase,
        Step::Decide(0),
        Step::Decide(1),
        Step::Unloop,
        Step::JoinBlocks,
        Step::ForwardStore,
        Step::Forward(0),
        Step::Forward(1),
        Step::Drop(Filler::Zero),
        Step::Reuse,
        Step::Abstract,
        Step::BypassBlock,
        Step::Inline,
        Step::DropParameter,
        Step::DropDeclaration,
        Step::Freeze,
        Step::DropStatement,
    ];

    pub fn sites(self, module: &Module) -> Vec<InstId> {
        let functions = || module.functions().iter().filter(|function| function.is_editable());
        let blocks = || functions().flat_map(|function| &function.blocks);
        let code = || blocks().flat_map(|block| &block.insts[..block.body_end(module)]).copied();
        let terminators = || blocks().map(Block::terminator);
        let op = |inst: InstId| module.inst(inst).op();
        let entries: FxHashSet<Id> =
            module.insts_in(Section::EntryPoints).filter_map(|entry| entry.ids().next()).collect();
        let callees = || module.functions().iter().filter(|function| !entries.contains(&function.id));
        match self {
            Step::DropEntryPoint => module.section(Section::EntryPoints).to_vec(),
            Step::DropFunction => callees().map(|function| module.def_id(function.id)).collect(),
            Step::Enter => callees()
                .filter(|function| {
                    function.params.is_empty()
                        && op(module.def_id(module.type_of(function.id))) == Op::TypeVoid
                })
                .map(|function| module.def_id(function.id))
                .collect(),
            Step::DropStatement => {
                let preamble = module.sections.iter().flatten().copied();
                let is_statement =
                    |&inst: &InstId| module.inst(inst).result_id().is_none() && op(inst) != Op::MemoryModel;
                preamble.chain(module.strays.values().flatten().copied()).filter(is_statement).collect()
            }
            Step::DropUnreachable => {
                unreachable(module).into_iter().map(|label| module.def_id(label)).collect()
            }
            Step::SkipConstruct => blocks().filter_map(|block| block.merge(module)).collect(),
            Step::Unloop => blocks()
                .filter_map(|block| block.merge(module))
                .filter(|&inst| op(inst) == Op::LoopMerge)
                .collect(),
            Step::Return => {
                terminators().filter(|&inst| module.inst(inst).targets().next().is_some()).collect()
            }
            Step::DropCase => {
                let switches = terminators().map(|inst| module.inst(inst)).filter(|it| it.op() == Op::Switch);
                let labels: BTreeSet<Id> = switches.flat_map(Inst::cases).map(|(_, label)| label).collect();
                labels.into_iter().map(|label| module.def_id(label)).collect()
            }
            Step::Decide(nth) => terminators()
                .filter(|&inst| op(inst) != Op::Branch && module.inst(inst).targets().count() > nth)
                .collect(),
            Step::JoinBlocks => terminators().filter(|&inst| op(inst) == Op::Branch).collect(),
            Step::BypassBlock => {
                let empty = blocks().filter(|block| block.insts.len() == 1);
                empty.map(Block::terminator).filter(|&inst| op(inst) == Op::Branch).collect()
            }
            Step::Inline => {
                let calls = || code().filter(|&inst| op(inst) == Op::FunctionCall);
                let mut counts = FxHashMap::<Id, usize>::default();
                calls().for_each(|call| *counts.entry(module.inst(call).id(0)).or_default() += 1);
                calls().filter(|&call| counts[&module.inst(call).id(0)] == 1).collect()
            }
            Step::Drop(Filler::One) => code().collect(),
            Step::Drop(Filler::Zero) | Step::Reuse => {
                code().filter(|&inst| module.inst(inst).result_id().is_some()).collect()
            }
            Step::Abstract => {
                let is_scalar =
                    |ty| matches!(op(module.def_id(ty)), Op::TypeBool | Op::TypeInt | Op::TypeFloat);
                code().filter(|&inst| module.inst(inst).result_type().is_some_and(is_scalar)).collect()
            }
            Step::Forward(nth) => code().filter(|&inst| like_operand(module, inst, nth).is_some()).collect(),
            Step::ForwardStore => code().filter(|&inst| op(inst) == Op::Load).collect(),
            Step::DropParameter => functions().flat_map(|function| &function.params).copied().collect(),
            Step::Freeze => {
                module.globals().iter().copied().filter(|&inst| frozen(op(inst)).is_some()).collect()
            }
            Step::DropDeclaration => unneeded_declarations(module),
        }
    }

    /// Takes this step at some of its sites.
    pub fn apply(self, module: &mut Module, sites: &[InstId]) {
        let chosen: FxHashSet<InstId> = sites.iter().copied().collect();
        let mut substitutes = FxHashMap::default();
        let spared = unreachable(module)
            .into_iter()
            .filter(|&label| !chosen.contains(&module.def_id(label)))
            .collect();
        match self {
            Step::DropUnreachable => {}
            Step::DropEntryPoint => drop_entry_points(module, &chosen),
            Step::DropFunction => {
                let ids: FxHashSet<Id> = sites.iter().map(|&inst| module.inst(inst).result()).collect();
                module.functions.retain(|function| !ids.contains(&function.id));
            }
            Step::Enter => enter(module, module.inst(sites[0]).result()),
            Step::DropStatement | Step::DropDeclaration | Step::Drop(_) => remove(module, &chosen),
            Step::SkipConstruct | Step::Return | Step::Decide(_) => {
                for_each_function(module, |module, function| {
                    for block in &mut function.blocks {
                        if block.insts[block.body_end(module)..].iter().any(|inst| chosen.contains(inst)) {
                            self.redirect(module, function.id, block);
                        }
                    }
                })
            }
            Step::DropCase => {
                for_each_function(module, |module, function| drop_cases(module, function, &chosen))
            }
            Step::Unloop => for_each_function(module, |module, function| unloop(module, function, &chosen)),
            Step::JoinBlocks => {
                for_each_function(module, |module, function| {
                    join(module, function, &chosen, &mut substitutes)
                });
            }
            Step::Forward(_) | Step::ForwardStore | Step::Reuse => {
                let replaced = self.replacements(module, &chosen);
                substitutes.extend(replaced.iter().map(|&(inst, value)| (module.inst(inst).result(), value)));
                remove(module, &replaced.iter().map(|&(inst, _)| inst).collect());
            }
            Step::Abstract => {
                remove(module, &chosen);
                sites.iter().for_each(|&inst| declare_as_unknown(module, inst));
            }
            Step::BypassBlock => {
                for_each_function(module, |module, function| bypass(module, function, &chosen))
            }
            Step::Inline => inline(module, sites),
            Step::DropParameter => drop_parameters(module, &chosen),
            Step::Freeze => freeze(module, sites),
        }
        repair(
            module,
            &substitutes,
            if let Step::Drop(filler) = self { filler } else { Filler::One },
            spared,
        );
    }

    /// Gives `block` a terminator with fewer targets.
    fn redirect(self, module: &mut Module, function: Id, block: &mut Block) {
        let (merge, terminator) = (block.merge(module).map(|inst| module.inst(inst)), block.terminator());
        let keeps_loop =
            matches!(self, Step::Decide(_)) && merge.is_some_and(|merge| merge.op() == Op::LoopMerge);
        let target = match self {
            Step::Decide(nth) => module.inst(terminator).targets().nth(nth),
            Step::SkipConstruct => merge.map(|merge| merge.id(0)),
            _ => None,
        };
        if merge.is_some() && !keeps_loop {
            block.insts.remove(block.insts.len() - 2);
        }
        let returned = module.type_of(function);
        match target {
            Some(target) => module.rewrite(terminator, Op::Branch, &[target.0]),
            None if module.def(returned).op() == Op::TypeVoid => module.rewrite(terminator, Op::Return, &[]),
            None => {
                let value = Filler::One.of(module, returned);
                module.rewrite(terminator, Op::ReturnValue, &[value.0]);
            }
        }
    }

    /// The value that takes the place of each chosen instruction for which there is one.
    fn replacements(self, module: &Module, chosen: &FxHashSet<InstId>) -> Vec<(InstId, Id)> {
        let mut replaced = Vec::new();
        for function in module.functions() {
            let (mut stored, mut latest) = (FxHashMap::default(), FxHashMap::default());
            for handle in function.params.iter().copied().chain(function.body()) {
                let inst = module.inst(handle);
                let value = match self {
                    _ if !chosen.contains(&handle) => None,
                    Step::Forward(nth) => like_operand(module, handle, nth),
                    Step::ForwardStore => stored.get(&inst.id(0)).copied(),
                    _ => latest.get(&inst.ty()).copied(),
                };
                replaced.extend(value.map(|value| (handle, value)));
                latest.insert(inst.ty(), value.unwrap_or(inst.result()));
                if inst.op() == Op::Store {
                    stored.insert(inst.id(0), inst.id(1));
                }
            }
        }
        replaced
    }
}

pub(super) fn for_each_function(module: &mut Module, mut edit: impl FnMut(&mut Module, &mut Function)) {
    for index in 0..module.functions.len() {
        if module.functions[index].is_editable() {
            module.edit_function(index, &mut edit);
        }
    }
}

fn like_operand(module: &Module, inst: InstId, nth: usize) -> Option<Id> {
    let inst = module.inst(inst);
    let ty = inst.result_type()?;
    inst.ids().filter(|&id| module.type_of(id) == ty && module.def(id).op() != Op::Function).nth(nth)
}

pub(super) fn remove(module: &mut Module, chosen: &FxHashSet<InstId>) {
    let blocks = module.functions.iter_mut().flat_map(|function| &mut function.blocks);
    let lists = module.sections.iter_mut().chain(module.strays.values_mut());
    lists
        .chain(blocks.map(|block| &mut block.insts))
        .for_each(|list| list.retain(|inst| !chosen.contains(inst)));
    module.reset_interner();
}

/// Drops entry points, and the modes of the functions that no longer have one.
fn drop_entry_points(module: &mut Module, chosen: &FxHashSet<InstId>) {
    remove(module, chosen);
    let left: FxHashSet<Id> =
        module.insts_in(Section::EntryPoints).filter_map(|entry| entry.ids().next()).collect();
    module.retain_in(Section::ExecutionModes, |module, mode| {
        module.inst(mode).ids().next().is_none_or(|function| left.contains(&function))
    });
}

/// Puts `function` in the place of the first entry point's, which goes.
fn enter(module: &mut Module, function: Id) {
    let Some(old) = module.insts_in(Section::EntryPoints).find_map(|entry| entry.ids().next()) else {
        return;
    };
    for inst in [module.section(Section::EntryPoints), module.section(Section::ExecutionModes)].concat() {
        module.map_ids(inst, |id| if id == old { function } else { id });
    }
    module.functions.retain(|function| function.id != old);
}

/// Inlines calls, and drops their callees.
fn inline(module: &mut Module, calls: &[InstId]) {
    let calls: Vec<(Id, Id)> =
        calls.iter().map(|&call| (module.inst(call).result(), module.inst(call).id(0))).collect();
    let (mut context, mut inlined) = (Context::new(module), FxHashSet::default());
    for (result, callee) in calls {
        let change =
            Change::InlineCall(InlineCall { instruction: Descriptor::new(result, Op::FunctionCall, 0) });
        let first_fresh = context.module().bound();
        inlined.extend(change.apply_from(&mut context, first_fresh).map(|_| callee));
    }
    module.functions.retain(|function| !inlined.contains(&function.id));
}

fn drop_parameters(module: &mut Module, chosen: &FxHashSet<InstId>) {
    // For each function that changes, whether each argument stays.
    let mut kept = FxHashMap::<Id, Vec<bool>>::default();
    for_each_function(module, |module, function| {
        if function.params.iter().any(|param| chosen.contains(param)) {
            kept.insert(function.id, function.params.iter().map(|param| !chosen.contains(param)).collect());
            function.params.retain(|param| !chosen.contains(param));
            let types = function.params.iter().map(|&param| module.inst(param).ty().0);
            let signature: Vec<u32> = [module.type_of(function.id).0].into_iter().chain(types).collect();
            let ty = module.intern(Op::TypeFunction, Id::NONE, &signature);
            module.set_word(module.def_id(function.id), 1, ty.0);
        }
    });
    for call in module.instructions().collect::<Vec<_>>() {
        let inst = module.inst(call);
        if inst.op() == Op::FunctionCall
            && let Some(kept) = kept.get(&inst.id(0))
        {
            let flagged = inst.operands().iter().zip([&true].into_iter().chain(kept));
            let operands: Vec<u32> = flagged.filter_map(|(&word, stays)| stays.then_some(word)).collect();
            module.rewrite(call, Op::FunctionCall, &operands);
        }
    }
}

/// Gives the result of `inst`, which has been removed, to a specialization constant that is one by default.
fn declare_as_unknown(module: &mut Module, inst: InstId) {
    /// Above the ids that applications and transformations use.
    const FIRST_SPEC_ID: u32 = 1_000_000;
    let (result, ty) = (module.inst(inst).result(), module.inst(inst).ty());
    let one = Filler::One.of(module, ty);
    let default = module.def(one).operands().to_vec();
    let op = if default.is_empty() { Op::SpecConstantTrue } else { Op::SpecConstant };
    let constant = module.create(op, ty, result, &default);
    module.push_global(constant);
    let number = [result.0, Decoration::SpecId as u32, FIRST_SPEC_ID + result.0];
    let decoration = module.create_statement(Op::Decorate, &number);
    module.section_mut(Section::Annotations).push(decoration);
}

fn frozen(op: Op) -> Option<Op> {
    Some(match op {
        Op::SpecConstant => Op::Constant,
        Op::SpecConstantTrue => Op::ConstantTrue,
        Op::SpecConstantFalse => Op::ConstantFalse,
        _ => return None,
    })
}

fn freeze(module: &mut Module, constants: &[InstId]) {
    let ids: FxHashSet<Id> = constants.iter().map(|&inst| module.inst(inst).result()).collect();
    for &inst in constants {
        module.set_op(inst, frozen(module.inst(inst).op()).expect("only such constants are sites"));
    }
    module.reset_interner();
    module.retain_in(Section::Annotations, |module, inst| {
        let inst = module.inst(inst);
        !(inst.op() == Op::Decorate && inst.word(1) == Decoration::SpecId as u32 && ids.contains(&inst.id(0)))
    });
}

/// The declarations that neither code nor an execution mode names, however indirectly.
fn unneeded_declarations(module: &Module) -> Vec<InstId> {
    let is_root = |inst: &Inst<'_>| {
        grammar::table()
            .get(inst.opcode())
            .is_none_or(|info| matches!(info.section, None | Some(Section::ExecutionModes)))
    };
    let code = module.functions().iter().flat_map(Function::body).map(|inst| module.inst(inst));
    let roots = module.instructions().map(|inst| module.inst(inst)).filter(is_root).chain(code);
    let mut pending: Vec<Id> = roots.flat_map(|inst| inst.ids().chain(inst.result_type())).collect();
    let mut needed = FxHashSet::default();
    while let Some(id) = pending.pop() {
        if needed.insert(id) {
            pending.extend(module.def(id).ids().chain(module.def(id).result_type()));
        }
    }
    let is_unneeded = |&inst: &InstId| module.inst(inst).result_id().is_some_and(|id| !needed.contains(&id));
    module.sections.iter().flatten().copied().filter(is_unneeded).collect()
}
