//! The steps that touch nothing but registers. Constants are evaluated with these too.

use crate::interp::math::Noise;
use crate::interp::memory::{Address, Region};
use crate::interp::program::{Move, Step};
use crate::interp::stop::Cause;
use crate::interp::value::{Cell, Register, Slot};

#[inline]
pub(super) fn copy(registers: &mut [Cell], Move { to, from }: Move) {
    match from.cells {
        1 => registers[to as usize] = registers[from.slot as usize],
        _ => registers.copy_within(from.range(), to as usize),
    }
}

/// Executes `step`, and says whether it computed with an undefined operand, so that another value
/// of that operand might have given undefined behaviour.
#[inline]
pub(in crate::interp) fn evaluate(
    step: &Step,
    registers: &mut [Cell],
    noise: &mut Noise,
) -> Result<bool, Cause> {
    match *step {
        Step::Compute(ref computation) => return computation.execute(registers, noise),
        Step::Copy(one) => copy(registers, one),
        Step::Gather(ref moves) => moves.iter().for_each(|&one| copy(registers, one)),
        Step::Chain { to, base, offset, ref indices } => {
            let Cell { bits: base, mut undefined } = registers[base as usize];
            let (mut offset, mut is_inside) = (offset, true);
            for index in indices {
                let cell = registers[index.value.slot as usize];
                let value = index.value.scalar.signed(cell.bits) as u64;
                undefined |= cell.undefined;
                is_inside &= index.limit.is_none_or(|limit| value < limit);
                offset = offset.wrapping_add(value.wrapping_mul(index.stride));
            }
            let address = if is_inside { Address(base).plus(offset) } else { Address::INVALID };
            registers[to as usize] = Cell { bits: address.0, undefined };
        }
        Step::Select { to, condition, choices } => {
            for lane in 0..to.cells {
                let condition = registers[(condition.slot + lane.min(condition.cells - 1)) as usize];
                let cell = registers[(choices[condition.bits as usize & 1] + lane) as usize];
                registers[(to.slot + lane) as usize] =
                    Cell { undefined: cell.undefined | condition.undefined, ..cell };
            }
        }
        Step::Bitcast { to, from } => bitcast(registers, to, from),
        Step::ExtractDynamic { to, vector, index } => {
            registers[to as usize] = registers[component(registers, vector, index)?]
        }
        Step::InsertDynamic { vector, value, index } => {
            registers[component(registers, vector, index)?] = registers[value as usize];
        }
        Step::Assume(condition) if registers[condition as usize].bits & 1 == 1 => {}
        Step::Assume(_) => return Err(Cause::Undefined("the assumption is false")),
        Step::PointerDifference { to, pointers, stride } => {
            let [left, right] = pointers.map(|pointer| registers[pointer as usize]);
            let bits = (left.bits.wrapping_sub(right.bits) as i64).wrapping_div(stride as i64) as u64;
            let is_apart = Address(left.bits).region() != Address(right.bits).region();
            registers[to.slot as usize] = Cell {
                bits: bits & to.scalar.mask(),
                undefined: left.undefined || right.undefined || is_apart,
            };
        }
        Step::ExposeAddress { to, pointer } => {
            let address = Address(registers[pointer as usize].bits);
            let is_cut = to.cells == 1 && address.0 > to.scalar.mask();
            if is_cut || matches!(address.region(), Region::Variable(_)) {
                registers[to.range()].iter_mut().for_each(|cell| cell.undefined = true);
            }
        }
        _ => return Err(Cause::Unsupported("a constant cannot do that")),
    }
    Ok(false)
}

fn component(registers: &[Cell], vector: Register, index: Slot) -> Result<usize, Cause> {
    match registers[index as usize] {
        Cell { bits, undefined: false } if bits < vector.cells.into() => {
            Ok(vector.slot as usize + bits as usize)
        }
        _ => Err(Cause::Undefined("the index is out of bounds or undefined")),
    }
}

/// The widths differ, so one divides the other.
fn bitcast(registers: &mut [Cell], to: Register, from: Register) {
    let (to_width, from_width) = (to.scalar.width() as usize, from.scalar.width() as usize);
    for lane in 0..to.cells as usize {
        let start = lane * to_width;
        let mut cell = Cell::new(0);
        for bit in (start..start + to_width).step_by(from_width) {
            let part = registers[from.slot as usize + bit / from_width];
            cell.bits |= part.bits >> (bit % from_width) << (bit - start);
            cell.undefined |= part.undefined;
        }
        registers[to.slot as usize + lane] = Cell { bits: cell.bits & to.scalar.mask(), ..cell };
    }
}
