//! Facts about a module that passes, the validator and the interpreter share.

mod accesses;
mod aliasing;
mod call_graph;
mod cfg;
mod comparisons;
mod debug_ops;
mod decorations;
mod dominators;
mod features;
mod float_modes;
mod flow;
mod invariance;
mod merging;
mod names;
mod outline;
mod pointers;
mod restrictions;
mod roots;
mod structure;
mod target;

pub(crate) use accesses::{
    Accesses, Effects, FunctionEffects, Members, Privates, StoreDepths, Usage, is_own_global, shows_members,
};
pub(crate) use aliasing::{Regions, class_of, descriptor_indices, has_plain_operands, without_arrays};
pub(crate) use call_graph::{CallGraph, FunctionIndex};
pub(crate) use cfg::{BlockIndex, Cfg, Edges};
pub(crate) use comparisons::{Comparison, Order};
pub(crate) use debug_ops::{DEBUG_SUBJECT, DebugOp, debug_op};
pub(crate) use decorations::{Decorations, Marks};
pub(crate) use dominators::Dominators;
pub use features::Features;
pub(crate) use float_modes::{FloatModes, Mode, ModeSet, Regime, expand_flags};
pub(crate) use flow::Flow;
pub(crate) use invariance::invariant_values;
pub(crate) use names::Names;
pub(crate) use outline::{
    Header, LiveRanges, Loop, LoopExit, LoopIndex, Outline, Outliner, Rank, Shape, Test,
};
pub(crate) use pointers::{Volatility, chain_indices, derived_from, root_of};
pub(crate) use restrictions::{Objection, objection};
pub(crate) use roots::{Linkage, Roots, is_settable};
#[cfg(feature = "fuzz")]
pub(crate) use structure::Construct;
pub(crate) use structure::Structure;
pub(crate) use target::Api;
pub use target::{Options, TargetEnv, UnknownTargetEnv};
