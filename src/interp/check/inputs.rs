//! The inputs of one run, invented as they are read.
//!
//! External memory has no end. The first read of a place, by either module, decides what it holds,
//! and its type decides what kind of value that is.

use rustc_hash::FxHashMap;

use crate::interp::host::{Resource, Resources};
use crate::interp::math::float::{self, NEAREST};
use crate::interp::memory::Address;
use crate::interp::value::{Cell, Scalar, mix, pick};
use crate::interp::workgroup::Workgroup;
use crate::ir::{FloatFormat, Module, Type, literal_bits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Integers {
    /// A count that skips its loop.
    Zero,
    /// Sizes and divisors that keep loops short.
    Positive,
    /// Indices and flags.
    Small,
    /// Sizes and strides that are seldom equal.
    Medium,
    /// Sizes that fill whole tiles.
    Round,
    /// The module's own constants and their neighbours, which meet its comparisons.
    Quoted,
    /// Edge values and random bits.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Floats {
    Unit,
    Signed,
    /// Of many magnitudes, and the module's own constants.
    Wide,
    /// Zeros, denormals, infinities and NaNs among the rest.
    Any,
}

/// A seed, and the kinds of value to draw.
#[derive(Clone, Copy, Debug)]
struct Style {
    seed: u64,
    /// For push constants, stage inputs and arguments, which tend to steer.
    parameters: Integers,
    /// For what buffers and images hold.
    data: Integers,
    floats: Floats,
}

impl Style {
    fn new(seed: u64, number: usize) -> Self {
        use {Floats as F, Integers::*};
        const KINDS: [(Integers, Integers, Floats); Plan::KINDS] = [
            (Positive, Positive, F::Unit),
            (Round, Any, F::Signed),
            (Small, Small, F::Signed),
            (Any, Any, F::Any),
            (Round, Small, F::Unit),
            (Quoted, Quoted, F::Wide),
            (Positive, Any, F::Signed),
            (Small, Small, F::Any),
            (Positive, Small, F::Wide),
            (Quoted, Any, F::Unit),
            (Medium, Any, F::Signed),
            (Medium, Medium, F::Unit),
        ];
        let (parameters, data, floats) = KINDS[number % KINDS.len()];
        Style { seed, parameters, data, floats }
    }
}

/// Everything that decides the inputs of a run.
#[derive(Clone, Debug)]
pub(super) struct Plan {
    /// Which values the specialization constants take.
    pub variant: usize,
    base: Style,
    /// Each of these redraws one in so many of the parameters, and often all the data.
    changes: Vec<(Style, u64)>,
}

impl Plan {
    /// How many kinds of plan there are.
    pub const KINDS: usize = 12;

    /// The plan with this number. Neighbouring numbers draw different kinds of value.
    pub fn new(seed: u64, number: usize, variant: usize) -> Self {
        Plan { variant, base: Style::new(mix(seed, number as u64), number), changes: Vec::new() }
    }

    /// A plan that keeps most of the inputs of this one.
    pub fn varied(&self, seed: u64) -> Self {
        let mut plan = self.clone();
        plan.changes.push((Style::new(seed, (seed >> 40) as usize), pick(seed >> 8, &[2, 4, 8])));
        plan
    }

    /// A plan in which a few of the integer parameters of this one are zero.
    pub fn zeroed(&self, seed: u64) -> Self {
        let mut plan = self.clone();
        plan.changes.push((Style { seed, parameters: Integers::Zero, ..self.base }, 8));
        plan
    }

    /// The style for the input at `key`, and random bits for it.
    fn draw(&self, key: u64, is_data: bool) -> (Style, u64) {
        let is_redrawn = |(style, rarity): &&(Style, u64)| {
            is_data && !style.seed.is_multiple_of(3) || mix(!style.seed, key).is_multiple_of(*rarity)
        };
        let style = self.changes.iter().rev().find(is_redrawn).map_or(self.base, |&(style, _)| style);
        (style, mix(style.seed, key))
    }

    /// A workgroup of this size, and the few of its invocations that run. It is mostly the first,
    /// which the bounds checks let through.
    pub fn workgroup(&self, size: [u32; 3]) -> (Workgroup, Vec<u32>) {
        let random = |key| self.draw(mix(u64::MAX, key), false).1;
        let id = [0, 1, 2].map(|axis| pick(random(axis), &[0, 0, 0, 0, 0, 1, 1, 2]));
        let count = [0, 1, 2].map(|axis| id[axis] + pick(random(3 + axis as u64), &[1, 1, 2]));
        let workgroup = Workgroup { id, count, size, subgroup_size: 32 };
        let all = workgroup.invocations();
        let mut indices = vec![
            pick(random(6), &[0, 0, 1, 2, 3, 5]) % all,
            pick(random(7), &[1, random(8) as u32 % 32, random(8) as u32, random(8) as u32]) % all,
        ];
        if all <= 4 {
            indices = (0..all).collect();
        }
        indices.sort_unstable();
        indices.dedup();
        (workgroup, indices)
    }
}

/// The numbers that a module mentions.
#[derive(Default)]
pub(super) struct Quotes {
    integers: Vec<u64>,
    floats: Vec<f64>,
}

impl Quotes {
    pub fn of(module: &Module) -> Self {
        let mut quotes = Quotes { integers: vec![0], floats: vec![0.0] };
        for inst in module.instructions().map(|inst| module.inst(inst)).filter(|inst| !inst.is_opaque()) {
            match (inst.op(), module.ty(inst.ty())) {
                (spirv::Op::Constant, Type::Float(format)) => {
                    quotes.floats.push(float::decode(format, literal_bits(inst.operands())));
                }
                (spirv::Op::Constant, _) => quotes.integers.push(literal_bits(inst.operands())),
                (spirv::Op::Switch, _) => quotes.integers.extend(inst.cases().map(|(literal, _)| literal)),
                _ => {}
            }
        }
        quotes
    }
}

/// Up to eight bytes. Each mask has whole bytes set.
#[derive(Clone, Copy, Default)]
struct Chunk {
    bits: u64,
    known: u64,
    undefined: u64,
}

/// Memory of which only some bytes are known.
#[derive(Default)]
pub(super) struct Sparse(FxHashMap<u64, Chunk>);

fn byte_mask(scalar: Scalar) -> u64 {
    u64::MAX >> (64 - 8 * scalar.size())
}

impl Sparse {
    /// The scalar at `address`, with the bytes that are not known here taken from `below`.
    pub fn read(&self, address: Address, scalar: Scalar, below: impl FnOnce() -> Cell) -> Cell {
        let (index, shift, mask) = (address.0 / 8, 8 * (address.0 % 8), byte_mask(scalar));
        let chunk = |index| self.0.get(&index).copied().unwrap_or_default();
        let low = chunk(index);
        let high = if mask << shift >> shift == mask { Chunk::default() } else { chunk(index + 1) };
        let join = |low, high| ((u128::from(high) << 64 | u128::from(low)) >> shift) as u64 & mask;
        let known = join(low.known, high.known);
        let below = if known == mask { Cell::new(0) } else { below() };
        Cell {
            bits: (join(low.bits, high.bits) | below.bits & !known) & scalar.mask(),
            undefined: below.undefined || join(low.undefined, high.undefined) != 0,
        }
    }

    pub fn write(&mut self, address: Address, scalar: Scalar, cell: Cell) {
        let spread = |bits| u128::from(bits) << (8 * (address.0 % 8));
        let (bits, mask) = (spread(cell.bits), spread(byte_mask(scalar)));
        for half in 0..2 {
            let (bits, mask) = ((bits >> (64 * half)) as u64, (mask >> (64 * half)) as u64);
            if mask != 0 {
                let chunk = self.0.entry(address.0 / 8 + half).or_default();
                chunk.bits = chunk.bits & !mask | bits;
                chunk.known |= mask;
                chunk.undefined = chunk.undefined & !mask | if cell.undefined { mask } else { 0 };
            }
        }
    }
}

/// The inputs of one run, as far as they have been read.
pub(super) struct Inputs<'a> {
    plan: &'a Plan,
    quotes: &'a Quotes,
    pub resources: &'a Resources,
    /// Whether to leave out infinities, NaNs and denormals.
    is_tame: bool,
    memory: Sparse,
    /// What has been invented for memory, and for the scalars of the arguments.
    pub reads: Vec<(Address, Scalar, u64)>,
    pub arguments: Vec<(Scalar, u64)>,
}

impl<'a> Inputs<'a> {
    pub fn new(plan: &'a Plan, quotes: &'a Quotes, resources: &'a Resources, is_tame: bool) -> Self {
        Inputs {
            plan,
            quotes,
            resources,
            is_tame,
            memory: Sparse::default(),
            reads: Vec::new(),
            arguments: Vec::new(),
        }
    }

    /// What `address` holds before the run.
    pub fn read(&mut self, address: Address, scalar: Scalar) -> Cell {
        let resource = self.resources.at(address);
        if resource.is_output() {
            return Cell::undefined(scalar);
        }
        let mut is_new = false;
        let cell = self.memory.read(address, scalar, || {
            is_new = true;
            let is_data = matches!(resource, Resource::Binding { .. } | Resource::Device | Resource::Shared);
            Cell::new(self.value(address.0, scalar, is_data))
        });
        if is_new {
            self.memory.write(address, scalar, cell);
            self.reads.push((address, scalar, cell.bits));
        }
        cell
    }

    pub fn argument(&mut self, position: u64, scalar: Scalar) -> u64 {
        let bits = self.value(!position, scalar, false);
        if position == self.arguments.len() as u64 {
            self.arguments.push((scalar, bits));
        }
        bits
    }

    pub fn array_length(&self, address: Address) -> u64 {
        pick(self.plan.draw(!address.0, false).1, &[1, 2, 3, 4, 8, 64])
    }

    /// A value that depends on `key` and the plan alone.
    pub fn value(&self, key: u64, scalar: Scalar, is_data: bool) -> u64 {
        let (style, random) = self.plan.draw(key, is_data);
        let bits = match scalar {
            Scalar::Bool | Scalar::Handle => random,
            // Well aligned, and far from any other.
            Scalar::Pointer => Address(random).offset() >> 21 << 20,
            // Narrow data is packed weights or colours, and never a count.
            Scalar::Int(..=16) if is_data => self.integer(Integers::Any, random, scalar),
            Scalar::Int(_) => {
                self.integer(if is_data { style.data } else { style.parameters }, random, scalar)
            }
            Scalar::Float(format) => self.float(style.floats, random, format),
        };
        bits & scalar.mask()
    }

    fn integer(&self, kind: Integers, random: u64, scalar: Scalar) -> u64 {
        let (choice, random, top) = (random % 8, mix(random, 0), scalar.mask() / 2 + 1);
        match (kind, choice) {
            (Integers::Zero, _) => 0,
            (Integers::Positive, _) => pick(random, &[1, 1, 2, 2, 3, 4]),
            (Integers::Small, _) => pick(random, &[0, 0, 1, 1, 1, 2, 2, 3]),
            (Integers::Medium, _) => 1 + random % (8 << (choice / 2)),
            (Integers::Round, _) => pick(random, &[1, 2, 4, 8, 16, 32, 32, 64, 64, 128, 256, 256, 512]),
            (Integers::Quoted, _) => pick(random, &self.quotes.integers)
                .wrapping_add_signed(pick(choice, &[0, 0, 0, 0, 0, 0, 1, -1])),
            (Integers::Any, 0) => pick(random, &[0, 1, u64::MAX, top, top - 1]),
            (Integers::Any, 1) => (random % 64).wrapping_sub(32),
            (Integers::Any, _) => random,
        }
    }

    fn float(&self, kind: Floats, random: u64, format: FloatFormat) -> u64 {
        let (choice, random) = (random % 8, mix(random, 0));
        let unit = ((random >> 11) + 1) as f64 / (1_u64 << 53) as f64;
        let sign = if random & 1 == 0 { 1.0 } else { -1.0 };
        let x = match (kind, choice) {
            (Floats::Unit, _) => unit,
            (Floats::Signed, _) => sign * 2.0 * unit,
            (Floats::Any, 0 | 1) => sign * pick(random >> 1, &[0.0, 0.0, 1.0, 0.5, 2.0]),
            (Floats::Any, 2) if !self.is_tame => {
                let largest = float::largest(format);
                return pick(random >> 1, &[1, largest, largest + 1, float::nan(format)])
                    | ((random & 1) * float::sign_bit(format));
            }
            (Floats::Any, 3) if !self.is_tame => return random,
            (Floats::Wide, 0 | 1) => pick(random, &self.quotes.floats),
            (Floats::Wide | Floats::Any, _) => sign * libm::scalbn(unit, (random >> 1 & 15) as i32 - 6),
        };
        float::encode(format, x, NEAREST)
    }
}
