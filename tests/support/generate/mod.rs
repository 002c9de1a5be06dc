//! Valid compute modules, made from any bytes.
//!
//! The bytes are cut into steps of [`STEP`] bytes. The first settles the version, the float modes
//! and the inputs, and each other is one statement, the rest of a long one, or the end of a
//! construct. A step takes its choices from its own bytes alone, and zero always picks the simplest,
//! so dropping a step or lowering a byte gives a smaller module that is much like the first. That is
//! all that proptest's shrinking and a fuzzer's mutations need.
//!
//! A module runs as one workgroup, and leaves its results in a buffer of words at set 0, binding 0.
//! It always ends, and what it executes is defined: divisors, shift amounts, indices
//! and the like are constants in range, or pass through a guard.
//!
//! | Words | Hold |
//! | --- | --- |
//! | 0 | zero, which the module cannot know, and so hides code that must never run |
//! | 1 to 7 | inputs |
//! | 8 to 15 | hashes of the exact values that the module observes, in order |
//! | 16 to 19 | `f32` results of functions that have no single right answer |
//!
//! A module has one invocation, or four in one subgroup. Then each has such a row of words, and a
//! fifth row is for atomics and counts. It may also use the memory that [`scratch`] describes.

mod builder;
mod calls;
mod choices;
mod composites;
mod constants;
mod control;
mod debug;
mod floats;
mod idioms;
mod integers;
mod loops;
mod memory;
mod operands;
mod ranges;
mod resources;
mod subgroups;
mod themes;
mod types;

use std::fmt;
use std::ops::Range;

use spirv_fold::ir::TargetEnv;

/// The number of bytes that one statement takes.
pub const STEP: usize = 64;

/// An input with random bits, and those that are negative zero and a NaN in the last buffer.
const DENSE: u32 = 5;
const SPECIAL: [u32; 2] = [6, 7];
const EXACT: Range<u32> = 8..16;
const APPROXIMATE: Range<u32> = 16..20;
const ROW: u32 = APPROXIMATE.end;

/// How many invocations a module has, if it has several.
const INVOCATIONS: u32 = 4;
const RECORD_WORDS: u32 = 5;

/// The bindings in set 0 of an array of storage buffers, and of an array of `R32ui` texel buffers.
pub const TABLES: u32 = 1;
pub const TEXELS: u32 = 2;
/// The length of those arrays.
pub const DESCRIPTORS: u32 = 4;
/// Where physical pointers point: the interpreter's address of the second buffer that it is given.
const PHYSICAL_ADDRESS: u64 = 2 << 44;

/// What a buffer of those arrays, or the one behind physical pointers, holds before a run. Modules
/// write there too, and observe what they read back.
pub fn scratch(binding: u32, element: u32) -> Vec<u32> {
    (0..INVOCATIONS * RECORD_WORDS)
        .map(|at| (binding << 16 | element << 8 | at).wrapping_mul(0x9e37_79b9))
        .collect()
}

/// How much of floating point a module uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Floats {
    /// Every value, operation and mode, for comparing two runs of the interpreter.
    All,
    /// Only what Vulkan pins down flows into exact results, for comparing with a driver.
    Portable,
}

/// A specialization constant's `SpecId`, and a value for it as the bytes that Vulkan takes.
pub type SpecBytes = (u32, Vec<u8>);

/// A generated module, and what to run it with.
#[derive(Clone)]
pub struct Program {
    /// The module.
    pub words: Vec<u32>,
    /// The environment that it is valid for.
    pub env: TargetEnv,
    /// Buffers to run it on.
    pub inputs: [Vec<u32>; 3],
    /// A value for each specialization constant. The module is as sound with any other.
    pub specs: Vec<SpecBytes>,
    floats: Floats,
}

impl Program {
    /// The module that `bytes` stand for.
    pub fn from_bytes(bytes: &[u8], floats: Floats) -> Self {
        builder::Builder::new(bytes, floats).build()
    }

    /// Whether two runs may leave the words `a` and `b` at `index` of the buffer.
    ///
    /// Approximate words may be apart by a share of their size, or of one if they are smaller:
    /// 2^-20, or for [`Floats::Portable`] 2^-11, which is Vulkan's bound for `sin` and `atan`.
    pub fn agree(&self, index: usize, a: u32, b: u32) -> bool {
        let tolerance = 0.5f32.powi(if self.floats == Floats::Portable { 11 } else { 20 });
        let (x, y) = (f32::from_bits(a), f32::from_bits(b));
        a == b || APPROXIMATE.contains(&(index as u32 % ROW)) && (x - y).abs() <= tolerance * x.abs().max(1.0)
    }

    /// The first index at which the buffers that two runs left do not [`agree`](Self::agree).
    pub fn difference(&self, a: &[u32], b: &[u32]) -> Option<usize> {
        assert_eq!(a.len(), b.len());
        (0..a.len()).find(|&index| !self.agree(index, a[index], b[index]))
    }
}

/// As assembly, so that a failure can be saved and run.
impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n; env: {}\n; specialization bytes: {:02x?}", self.env, self.specs)?;
        for input in &self.inputs {
            let words: Vec<_> = input.iter().map(|word| format!("{word:08x}")).collect();
            writeln!(f, "; in: {}", words.join(" "))?;
        }
        f.write_str(&spirv_fold::text::disassemble(&self.words).map_err(|_| fmt::Error)?)
    }
}

/// Programs of up to 60 statements.
pub fn programs(floats: Floats) -> impl proptest::strategy::Strategy<Value = Program> {
    use proptest::prelude::*;
    let step = || proptest::array::uniform::<_, STEP>(any::<u8>());
    (proptest::collection::vec(step(), 0..60), step())
        .prop_map(move |(steps, first)| Program::from_bytes(&[&first, steps.as_flattened()].concat(), floats))
}

/// The first `count` of an endless run of [`programs`] that is the same each time.
pub fn sample(floats: Floats, count: usize) -> impl Iterator<Item = Program> {
    use proptest::strategy::{Strategy, ValueTree};
    let (mut runner, programs) = (proptest::test_runner::TestRunner::deterministic(), programs(floats));
    (0..count).map(move |_| programs.new_tree(&mut runner).unwrap().current())
}
