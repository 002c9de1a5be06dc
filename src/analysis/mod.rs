//! Facts about a module that passes, the validator and the interpreter share.

mod cfg;
mod decorations;
mod dominators;
mod environment;
mod features;
mod float_modes;
mod flow;
mod frontiers;
mod pointers;
mod structure;

pub(crate) use cfg::{BlockIndex, Cfg, Edges};
pub(crate) use decorations::{Decorations, Marks};
pub(crate) use dominators::Dominators;
pub(crate) use environment::Api;
pub use environment::{Options, TargetEnv, UnknownTargetEnv};
pub use features::Features;
pub(crate) use float_modes::{FloatModes, Mode, ModeSet, Regime, expand_flags};
pub(crate) use flow::Flow;
pub(crate) use frontiers::Frontiers;
pub(crate) use pointers::{Volatility, chain_indices, derived_from, root_of};
pub(crate) use structure::{Construct, Structure};
