//! Holds the trace of the second module against that of the first.
//!
//! Memory is compared at each effect and at the end, so stores may be merged or reordered between
//! effects. An undefined value of the first module matches anything. One of the second stands for
//! its bits, since it may well be one that `x & 0` or the like has made harmless.

use spirv::Op;

use super::inputs::{Inputs, Sparse};
use super::trace::{Trace, Write};
use crate::interp::host::{Resource, Resources};
use crate::interp::math::float;
use crate::interp::value::{Cell, Scalar};
use crate::ir::{FloatFormat, Module};

/// The second module may stray this many times as far from the first as noise takes the first.
const SPREAD_FACTOR: u64 = 4;

/// Under fast math, floats that agree in this many leading bits of their fractions are equal.
const FAST_MATH_BITS: u32 = 13;

/// The first thing in which two traces differ.
pub(super) enum Mismatch {
    /// What memory holds at the end of a stretch, at a place that one of the modules wrote.
    Memory { write: Write, is_first: bool, cells: [Cell; 2] },
    /// Which effect, if any, ends this stretch.
    Effect { stretch: usize },
    /// The scalar at this position among the operands of an effect.
    Operand { stretch: usize, position: usize, scalar: Scalar, cells: [Cell; 2] },
    /// The second module stopped where the first went on.
    Stopped,
}

pub(super) struct Traces<'a> {
    pub first: &'a Trace,
    pub second: &'a Trace,
    /// The first module again, with noise. All took the same path.
    pub noisy: &'a [Trace],
    pub fast_math: bool,
}

impl Traces<'_> {
    pub fn mismatch(&self, inputs: &mut Inputs<'_>) -> Option<Mismatch> {
        let traces: Vec<&Trace> = [self.first, self.second].into_iter().chain(self.noisy).collect();
        let mut memories: Vec<Sparse> = traces.iter().map(|_| Sparse::default()).collect();
        let mut cells = Vec::new();
        for stretch in 0..self.first.stretches() {
            if stretch == self.second.stretches() {
                return Some(Mismatch::Stopped);
            }
            let kind = |trace: &Trace| {
                (trace.events.get(stretch).map(|event| event.kind), trace.operands(stretch).len())
            };
            if kind(self.first) != kind(self.second) {
                return Some(Mismatch::Effect { stretch });
            }
            for (memory, trace) in memories.iter_mut().zip(&traces) {
                trace
                    .writes(stretch)
                    .iter()
                    .for_each(|write| memory.write(write.address, write.scalar, write.cell));
            }
            for (trace, is_first) in [(self.first, true), (self.second, false)] {
                for &write @ Write { address, scalar, .. } in trace.watched(stretch, inputs.resources) {
                    cells.clear();
                    cells.extend(
                        memories
                            .iter()
                            .map(|memory| memory.read(address, scalar, || inputs.read(address, scalar))),
                    );
                    if !self.agree(scalar, &cells) {
                        return Some(Mismatch::Memory { write, is_first, cells: [cells[0], cells[1]] });
                    }
                }
            }
            for (position, &(scalar, _)) in self.first.operands(stretch).iter().enumerate() {
                cells.clear();
                cells
                    .extend(traces.iter().filter_map(|trace| Some(trace.operands(stretch).get(position)?.1)));
                if !self.agree(scalar, &cells) {
                    return Some(Mismatch::Operand {
                        stretch,
                        position,
                        scalar,
                        cells: [cells[0], cells[1]],
                    });
                }
            }
        }
        None
    }

    /// Whether the second of `cells` may stand for the first, which noise turned into the rest.
    fn agree(&self, scalar: Scalar, cells: &[Cell]) -> bool {
        let &[first, second, ref noisy @ ..] = cells else { return true };
        if first.bits == second.bits || first.undefined || noisy.iter().any(|cell| cell.undefined) {
            return true;
        }
        // An integer may hold the bits of a NaN, in which case noise changes them and they stay one.
        let format = match scalar {
            Scalar::Float(format) => Some(format),
            _ if noisy.iter().all(|cell| cell.bits == first.bits) => None,
            _ => [FloatFormat::F16, FloatFormat::F32, FloatFormat::F64]
                .into_iter()
                .find(|f| f.width() == scalar.width()),
        };
        let is_nan = |cell: &Cell| format.is_some_and(|format| float::decode(format, cell.bits).is_nan());
        if is_nan(&first) && noisy.iter().all(is_nan) {
            return is_nan(&second);
        }
        let distance = |cell: &Cell| rank(scalar, first).abs_diff(rank(scalar, *cell));
        let spread = noisy.iter().map(distance).max().unwrap_or(0);
        let tolerance = match scalar {
            // It is a hash or the like, and the few values that noise gives it are no bound on the next.
            Scalar::Int(_) if spread >> (scalar.width() / 4 * 3) != 0 => u64::MAX,
            Scalar::Float(format) if self.fast_math => {
                2 << float::fraction_width(format).saturating_sub(FAST_MATH_BITS + 1)
            }
            _ => 0,
        };
        distance(&second) <= spread.saturating_mul(SPREAD_FACTOR).max(tolerance)
    }
}

/// The position of a value among all of its type, in their order.
fn rank(scalar: Scalar, cell: Cell) -> i64 {
    match (scalar, scalar.signed(cell.bits)) {
        (Scalar::Float(_), negative @ ..0) => negative ^ (scalar.mask() >> 1) as i64,
        (_, signed) => signed,
    }
}

/// How much a trace has in it to compare: defined values, and effects with no operands. Barriers
/// alone prove too little.
#[derive(Clone, Copy, Default)]
pub(super) struct Evidence {
    /// What the world sees.
    pub shown: usize,
    /// What only the workgroup does.
    pub shared: usize,
}

impl Evidence {
    pub fn of(trace: &Trace, module: &Module, resources: &Resources) -> Self {
        let is_telling = |inst| !matches!(module.inst(inst).op(), Op::ControlBarrier | Op::MemoryBarrier);
        let mut evidence = Evidence::default();
        for stretch in 0..trace.stretches() {
            for write in trace.watched(stretch, resources).filter(|write| !write.cell.undefined) {
                let is_shared = *resources.at(write.address) == Resource::Shared;
                *(if is_shared { &mut evidence.shared } else { &mut evidence.shown }) += 1;
            }
            let operands = trace.operands(stretch);
            evidence.shown += usize::from(
                trace.events.get(stretch).is_some_and(|event| is_telling(event.inst))
                    && (operands.is_empty() || operands.iter().any(|(_, cell)| !cell.undefined)),
            );
        }
        evidence
    }

    pub fn is_telling(self) -> bool {
        self.shown + self.shared > 0
    }
}
