//! Which inputs an instruction depends on, so that the search knows what to change.
//!
//! This follows data backwards through operands, variables and calls, whatever the order of
//! execution. It only gives hints: a wrong one costs a run, and never changes a verdict.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::variants::Side;
use crate::interp::workgroup;
use crate::ir::{Id, InstId, Type, literal_bits};

/// The most ids to visit for one instruction.
const REACH: usize = 1000;

#[derive(Clone, Copy)]
pub(super) enum Source {
    /// The specialization constants with this `SpecId`.
    Constant(u32),
    /// What this instruction reads from outside the module.
    Load(InstId),
    Dispatch(BuiltIn),
    /// An argument of the exported function.
    Argument,
    /// No input, but an integer that one may have to meet.
    Quote(u64),
}

pub(super) struct Sources<'m> {
    side: &'m Side<'m>,
    /// What is stored in each variable, passed for each parameter and returned by each function.
    feeds: FxHashMap<Id, Vec<Id>>,
    /// The loads that some branch depends on.
    steering: FxHashSet<InstId>,
    /// The merge blocks of loops.
    loop_ends: FxHashSet<Id>,
    known: FxHashMap<InstId, Rc<[Source]>>,
}

impl<'m> Sources<'m> {
    pub fn new(side: &'m Side<'m>) -> Self {
        let module = side.module;
        let callees: FxHashMap<_, _> = module.functions().iter().map(|each| (each.id(), each)).collect();
        let (mut feeds, mut bases) = (FxHashMap::<Id, Vec<Id>>::default(), FxHashMap::default());
        let mut feed = |to, from| feeds.entry(to).or_default().push(from);
        let (mut conditions, mut loop_ends) = (Vec::new(), FxHashSet::default());
        for function in module.functions() {
            for inst in function.body().map(|inst| module.inst(inst)).filter(|inst| !inst.is_opaque()) {
                let base = |pointer| bases.get(&pointer).copied().unwrap_or(pointer);
                match inst.op() {
                    Op::AccessChain
                    | Op::InBoundsAccessChain
                    | Op::PtrAccessChain
                    | Op::InBoundsPtrAccessChain => {
                        bases.insert(inst.result(), base(inst.id(0)));
                    }
                    Op::Store | Op::CopyMemory => feed(base(inst.id(0)), inst.id(1)),
                    Op::ReturnValue => feed(function.id(), inst.id(0)),
                    Op::BranchConditional | Op::Switch => conditions.push(inst.id(0)),
                    Op::LoopMerge => _ = loop_ends.insert(inst.id(0)),
                    Op::FunctionCall => {
                        let parameters = callees.get(&inst.id(0)).map_or(&[][..], |each| each.parameters());
                        for (&parameter, argument) in parameters.iter().zip(inst.ids().skip(1)) {
                            let parameter = module.inst(parameter);
                            feed(parameter.result(), argument);
                            if module.is_pointer_type(parameter.ty()) {
                                feed(base(argument), parameter.result());
                            }
                        }
                    }
                    _ => {}
                }
            }
        }
        let mut sources =
            Sources { side, feeds, steering: FxHashSet::default(), loop_ends, known: FxHashMap::default() };
        for source in sources.trace(conditions, usize::MAX) {
            if let Source::Load(load) = source {
                sources.steering.insert(load);
            }
        }
        sources
    }

    /// Whether any branch depends on what `load` reads.
    pub fn steers(&self, load: InstId) -> bool {
        self.steering.contains(&load)
    }

    pub fn can_end_loop(&self, branch: InstId) -> bool {
        self.side.module.inst(branch).targets().any(|target| self.loop_ends.contains(&target))
    }

    /// What decides which way `inst` goes, or whether it fails. The nearest come first.
    pub fn of(&mut self, inst: InstId) -> Rc<[Source]> {
        if let Some(sources) = self.known.get(&inst) {
            return sources.clone();
        }
        let culprit = self.side.module.inst(inst);
        let ids = match culprit.op() {
            _ if culprit.is_opaque() => Vec::new(),
            Op::BranchConditional | Op::Switch | Op::Select | Op::Store => vec![culprit.id(0)],
            Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod => vec![culprit.id(1)],
            _ => culprit.ids().chain(culprit.result_type()).collect(),
        };
        let sources: Rc<[Source]> = self.trace(ids, REACH).into();
        self.known.insert(inst, sources.clone());
        sources
    }

    /// Walks back from `ids`, breadth first.
    fn trace(&self, mut ids: Vec<Id>, reach: usize) -> Vec<Source> {
        use StorageClass::{Function, Input, Private, Workgroup};
        let Side { module, decorations, .. } = self.side;
        let (mut sources, mut seen, mut next) = (Vec::new(), FxHashSet::default(), 0);
        while let Some(&id) = ids.get(next).filter(|_| seen.len() < reach) {
            next += 1;
            let def = module.def(id);
            if !seen.insert(id) || def.is_opaque() {
                continue;
            }
            let literal = |kind| decorations.literal(module, id, kind);
            match def.op() {
                Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                    sources.extend(literal(Decoration::SpecId).map(Source::Constant));
                }
                Op::Load | Op::AtomicLoad => {
                    sources.push(Source::Load(module.def_id(id)));
                    // What the world's memory holds has nothing to do with where it is read.
                    let pointer = module.ty(module.type_of(def.id(0)));
                    if !matches!(pointer, Type::Pointer { class: Function | Private | Workgroup | Input, .. })
                    {
                        continue;
                    }
                }
                Op::Variable => {
                    let built_in = literal(Decoration::BuiltIn).and_then(BuiltIn::from_u32);
                    sources.extend(built_in.filter(|&each| workgroup::knows(each)).map(Source::Dispatch));
                    // Its length may be specialized.
                    ids.push(def.ty());
                }
                Op::Constant if matches!(module.ty(def.ty()), Type::Int { .. }) => {
                    sources.push(Source::Quote(literal_bits(def.operands())))
                }
                Op::FunctionParameter => sources.push(Source::Argument),
                _ => {}
            }
            ids.extend(def.ids().chain(self.feeds.get(&id).into_iter().flatten().copied()));
        }
        sources
    }
}
