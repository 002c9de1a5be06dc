//! The inputs of one run, invented as they are read.
//!
//! External memory has no end. The first read of a place, by either module, decides what it holds,
//! and its type decides what kind of value that is.

use rustc_hash::FxHashMap;

use super::plan::Plan;
use super::values::Palette;
use crate::interp::host::{Resource, Resources};
use crate::interp::memory::Address;
use crate::interp::types::DESCRIPTOR_STRIDE;
use crate::interp::value::{Cell, Scalar, pick};
use crate::passes::{Buffer, Known};

/// Up to eight bytes. Each mask has whole bytes set.
#[derive(Clone, Copy, Default)]
struct Chunk {
    bits: u64,
    known: u64,
    undefined: u64,
}

/// Memory of which only some bytes are known.
#[derive(Clone, Default)]
pub(super) struct Sparse(FxHashMap<u64, Chunk>);

fn byte_mask(scalar: Scalar) -> u64 {
    u64::MAX >> (64 - 8 * scalar.size())
}

impl Sparse {
    /// The memory in which only what the caller knows is decided.
    pub fn of_known(known: &Known, resources: &mut Resources) -> Self {
        let (mut memory, mut bytes) = (Sparse::default(), Vec::from_iter(known.bytes()));
        bytes.sort_unstable();
        for (buffer, offset, byte) in bytes {
            let start = match buffer {
                Buffer::Descriptor { set, binding, element } => resources
                    .address(Resource::Binding { set, binding })
                    .plus(u64::from(element) * DESCRIPTOR_STRIDE),
                Buffer::PushConstants => {
                    resources.address(Resource::Class(spirv::StorageClass::PushConstant))
                }
            };
            memory.write(start.plus(offset), Scalar::Int(8), Cell::new(byte.into()));
        }
        memory
    }

    /// The scalar at `address`, with the bytes that are not known here taken from `below`.
    pub fn read(&self, address: Address, scalar: Scalar, below: impl FnOnce() -> Cell) -> Cell {
        let (index, shift, mask) = (address.0 / 8, 8 * (address.0 % 8), byte_mask(scalar));
        if self.0.is_empty() {
            return below();
        }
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

/// One scalar of the input.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    /// Its address, or for an argument the complement of its position.
    pub key: u64,
    pub scalar: Scalar,
    pub bits: u64,
    /// Whether it lies in a buffer or the like, and is not a parameter.
    pub is_data: bool,
}

/// The inputs of one run, as far as they have been read.
pub(super) struct Inputs<'a> {
    plan: &'a Plan,
    palette: &'a Palette,
    pub resources: &'a Resources,
    memory: Sparse,
    /// What has been invented for memory, and for the scalars of the arguments.
    pub reads: Vec<Reading>,
    pub arguments: Vec<Reading>,
}

impl<'a> Inputs<'a> {
    pub fn new(plan: &'a Plan, palette: &'a Palette, resources: &'a Resources, known: &Sparse) -> Self {
        Inputs { plan, palette, resources, memory: known.clone(), reads: Vec::new(), arguments: Vec::new() }
    }

    pub fn is_data(&self, address: Address) -> bool {
        matches!(self.resources.at(address), Resource::Binding { .. } | Resource::Device | Resource::Shared)
    }

    /// What `address` holds before the run.
    pub fn read(&mut self, address: Address, scalar: Scalar) -> Cell {
        if self.resources.at(address).is_output() {
            return Cell::undefined(scalar);
        }
        let mut is_new = false;
        let cell = self.memory.read(address, scalar, || {
            is_new = true;
            Cell::new(self.value(address.0, scalar, self.is_data(address)))
        });
        if is_new {
            self.memory.write(address, scalar, cell);
            self.reads.push(Reading {
                key: address.0,
                scalar,
                bits: cell.bits,
                is_data: self.is_data(address),
            });
        }
        cell
    }

    pub fn argument(&mut self, position: u64, scalar: Scalar) -> u64 {
        let bits = self.value(!position, scalar, false);
        if position == self.arguments.len() as u64 {
            self.arguments.push(Reading { key: !position, scalar, bits, is_data: false });
        }
        bits
    }

    pub fn array_length(&self, address: Address) -> u64 {
        pick(self.plan.random(!address.0), &[1, 2, 3, 4, 8, 64])
    }

    /// A value that depends on `key` and the plan alone.
    pub fn value(&self, key: u64, scalar: Scalar, is_data: bool) -> u64 {
        self.plan.value(self.palette, key, scalar, is_data)
    }
}
