//! rspirv's grammar as constants, which `build.rs` writes. [`super::newer`] adds what came since.
//!
//! - `INSTRUCTIONS` has each core instruction, and `OPCODES_BY_NAME` their opcodes sorted by name.
//! - `GLSL` and `OPENCL` have the number and the operands of each instruction of those sets.
//! - `parameters` gives what follows an enumerant or a mask bit of a kind that `is_parametric`.
//! - `implied` gives the capabilities that declaring one declares too.

use rspirv::grammar::{LogicalOperand, OperandQuantifier as Quantifier};
use spirv::{Capability, Op};

use super::Kind;

/// An instruction as the grammar states it.
#[derive(Clone, Copy)]
pub(super) struct Instruction {
    pub op: Op,
    pub opcode: u16,
    pub name: &'static str,
    pub class: Class,
    pub capabilities: &'static [Capability],
    pub extensions: &'static [&'static str],
    /// The result type and the result are among these.
    pub operands: &'static [LogicalOperand],
}

/// The classes of the grammar that decide where an instruction stands.
#[derive(Clone, Copy)]
pub(super) enum Class {
    Type,
    Constant,
    Annotation,
    Other,
}

include!(concat!(env!("OUT_DIR"), "/base.rs"));
