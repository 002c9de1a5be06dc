//! A module decoded for execution: one list of steps over one register file.
//!
//! SPIR-V forbids recursion, so every id has a register of its own, and a call is a branch that
//! remembers where it came from. Every register that a step names lies within the file.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::BuiltIn;

use super::collective::Collective;
use super::math::{Computation, Word};
use super::stop::Cause;
use super::types::Leaves;
use super::value::{Cell, Register, Scalar, Slot};
use crate::ir::InstId;

/// The most bytes that the registers and variables of all invocations may take.
pub(super) const MEMORY_LIMIT: usize = 1 << 29;

#[derive(Default)]
pub(super) struct Program {
    pub steps: Vec<Step>,
    /// The instruction behind each step.
    pub origins: Vec<InstId>,
    /// The fuel that each step takes.
    pub costs: Vec<u32>,
    /// The first step of each block.
    pub blocks: Vec<u32>,
    pub edges: Vec<Edge>,
    /// For the last step of each header, its merge block and then its continue target, if it has one.
    pub joins: FxHashMap<u32, SmallVec<[u32; 2]>>,
    /// The register file as an invocation starts with it, which holds the constants.
    pub registers: Vec<Cell>,
    pub variables: Vec<Variable>,
    /// The bytes that the variables of one invocation take, and those that a workgroup shares.
    pub own_size: usize,
    pub shared_size: usize,
    /// The sizes of the workgroup variables that something reads, whose stores an optimizer keeps.
    pub watchable: Vec<usize>,
    /// Whether an instruction that is not modelled reads or writes workgroup memory.
    pub has_opaque_sharing: bool,
}

/// A variable that nothing outside the module sees.
pub(super) struct Variable {
    pub start: usize,
    pub size: usize,
    pub is_shared: bool,
    /// Whether other invocations or shaders write it.
    pub is_foreign: bool,
    /// Its position among [`Program::watchable`].
    pub watchable: Option<u64>,
    pub initializer: Option<(Register, Leaves)>,
    /// For an input that differs between the invocations of a workgroup: which, and its scalars.
    pub built_in: Option<(BuiltIn, Leaves)>,
}

#[derive(Clone, Copy)]
pub(super) struct Move {
    pub to: Slot,
    pub from: Register,
}

/// A way into a block, with the values that its phis or parameters take, all at once.
pub(super) struct Edge {
    pub block: u32,
    pub moves: Vec<Move>,
    /// The step that chooses between it and others, if any does.
    pub fork: Option<u32>,
}

/// The position of an [`Edge`].
pub(super) type EdgeIndex = u32;

/// An index of an access chain that is not known in advance.
pub(super) struct Index {
    pub value: Register,
    pub stride: u64,
    /// The bound on it, read as unsigned.
    pub limit: Option<u64>,
}

/// An operand of an instruction that is not modelled.
#[derive(Clone)]
pub(super) struct Argument {
    pub value: Register,
    /// The scalars of the value, or for a pointer those of what it points to.
    pub leaves: Leaves,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Value,
    Pointer { is_read: bool, is_written: bool },
}

/// What the result of an instruction that is not modelled depends on, besides its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dependence {
    Nothing,
    /// Images that have been written, and whether the invocation has been demoted.
    State,
    /// It is an effect, so it depends on those before it.
    Effect {
        changes_state: bool,
        is_modelled: bool,
    },
}

/// An instruction that is not modelled, or the report of an effect that is.
pub(super) struct Opaque {
    /// A hash of the opcode and the literal operands.
    pub kind: u64,
    pub arguments: Vec<Argument>,
    pub result: Option<(Slot, Leaves)>,
    pub dependence: Dependence,
}

/// The load or store of a cooperative matrix in workgroup memory.
///
/// Which invocation holds which element is not modelled. A load gives a function of all the elements,
/// and a store makes each a function of the components, so that neither depends on where they lie.
pub(super) struct Tile {
    pub matrix: Register,
    pub is_store: bool,
    pub pointer: Slot,
    /// The distance between rows or columns, which counts in units of `unit` bytes.
    pub stride: Slot,
    pub unit: u64,
    pub rows: u32,
    pub columns: u32,
    pub is_column_major: bool,
}

/// The read or write of a texel buffer that holds one word in each texel.
pub(super) struct Texel {
    pub image: Slot,
    pub index: Slot,
    pub value: Register,
    pub is_store: bool,
    /// What stands for it where the host invents images.
    pub stand_in: Opaque,
}

pub(super) enum Step {
    Compute(Computation),
    Word(Word),
    Copy(Move),
    /// Copies, one after another.
    Gather(Box<[Move]>),
    /// Reads the bits of one value as another of equal width.
    Bitcast {
        to: Register,
        from: Register,
    },
    /// The condition has one cell, or one for each of the result.
    Select {
        to: Register,
        condition: Register,
        choices: [Slot; 2],
    },
    ExtractDynamic {
        to: Slot,
        vector: Register,
        index: Slot,
    },
    InsertDynamic {
        vector: Register,
        value: Slot,
        index: Slot,
    },
    Assume(Slot),

    /// Gives the variable with this index its first contents.
    Variable(u32),
    Chain {
        to: Slot,
        base: Slot,
        offset: u64,
        indices: Box<[Index]>,
    },
    Load {
        to: Slot,
        pointer: Slot,
        leaves: Leaves,
    },
    Store {
        pointer: Slot,
        from: Slot,
        leaves: Leaves,
    },
    CopyBytes {
        target: Slot,
        source: Slot,
        size: Slot,
    },
    ArrayLength {
        to: Register,
        pointer: Slot,
        offset: u64,
        stride: u64,
    },
    PointerDifference {
        to: Register,
        pointers: [Slot; 2],
        stride: u64,
    },
    /// Marks an integer as undefined if it is the address of a variable, or has lost bits of one.
    ExposeAddress {
        to: Register,
        pointer: Slot,
    },
    Opaque(Box<Opaque>),
    Tile(Box<Tile>),
    Texel(Box<Texel>),

    Collective(Box<Collective>),
    /// The invocations that run it together must have the same value there.
    Uniform(Register),
    /// They must have the same image there, or pointers into the same element of a descriptor array.
    UniformDescriptor(Register),

    Branch(EdgeIndex),
    BranchConditional {
        condition: Slot,
        edges: [EdgeIndex; 2],
    },
    /// The cases are sorted.
    Switch {
        selector: Slot,
        cases: Box<[(u64, EdgeIndex)]>,
        default: EdgeIndex,
    },
    Call {
        edge: EdgeIndex,
        result: Register,
        /// A cell of the callee's, which is not zero while that runs.
        busy: Slot,
    },
    Return(Option<Register>),
    /// Waits for the workgroup.
    Barrier,
    /// Ends the invocation.
    Exit,
    Fail(Cause),
}

impl Step {
    /// The edges that it chooses between.
    pub fn ways(&self) -> impl Iterator<Item = EdgeIndex> {
        let (edges, cases) = match self {
            Step::BranchConditional { edges, .. } => (&edges[..], &[][..]),
            Step::Switch { cases, default, .. } => (std::slice::from_ref(default), &cases[..]),
            _ => (&[][..], &[][..]),
        };
        edges.iter().copied().chain(cases.iter().map(|&(_, edge)| edge))
    }

    /// The fuel that it takes: one, and more for a large value.
    pub fn cost(&self) -> u32 {
        let cells = match self {
            Step::Compute(computation) => computation.operands.iter().map(|operand| operand.cells).sum(),
            Step::Copy(Move { from: value, .. })
            | Step::Bitcast { to: value, .. }
            | Step::Select { to: value, .. }
            | Step::Return(Some(value)) => value.cells,
            Step::Gather(moves) => moves.iter().map(|one| one.from.cells.max(1)).sum(),
            Step::Chain { indices, .. } => indices.len() as u32,
            Step::Load { leaves, .. } | Step::Store { leaves, .. } => leaves.len() as u32,
            Step::Opaque(opaque) => opaque.result.as_ref().map_or(0, |(_, leaves)| leaves.len() as u32),
            Step::Uniform(value) => value.cells,
            _ => 0,
        };
        1 + cells / 4
    }
}

/// Where execution starts: an entry point, or an exported function.
pub(super) struct Root {
    /// The block that sets the globals up, calls the function and reports what it returns.
    pub block: u32,
    /// The cells of the parameters that are not pointers.
    pub parameters: Vec<(Slot, Scalar)>,
    /// The variables outside functions that it uses.
    pub variables: Vec<u32>,
    /// The blocks of the functions that it can reach, less those that only mark the unreachable.
    pub blocks: Vec<u32>,
    /// The instructions in them that choose without a branch.
    pub selects: Vec<InstId>,
    /// For a stage that has workgroups, their size.
    pub workgroup_size: Option<[u32; 3]>,
    pub has_barrier: bool,
    /// Whether it may matter which invocations run together.
    pub is_convergent: bool,
    /// The pointers to the inputs and outputs of a stage without workgroups. Each invocation has its own.
    pub stage_variables: Vec<Slot>,
}
