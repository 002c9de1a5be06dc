//! Integer operations against their definitions in wide integers, or bit by bit.

use spirv_fold::fold::Opcode;
use spirv_fold::spirv::{GlslStd450Op as Glsl, Op, OpenclStd100Op as Cl};

use super::kit::{BOOL, Draw, Operation, SIGNED, UNSIGNED, every, mask, signed};

/// The operands of one row, read both ways, and their width.
struct Row {
    u: [i128; 4],
    s: [i128; 4],
    width: i128,
}

impl Row {
    fn bit(&self, operand: usize, at: i128) -> i128 {
        self.u[operand] >> at & 1
    }

    /// The number whose bits `bit` gives.
    fn bits(&self, bit: impl Fn(i128) -> i128) -> Option<i128> {
        Some((0..self.width).map(|at| bit(at) << at).sum())
    }

    fn divides(&self) -> Option<(i128, i128)> {
        Some((self.s[0], self.s[1])).filter(|&(a, b)| b != 0 && a / b == self.clamp_signed(a / b))
    }

    fn clamp_signed(&self, value: i128) -> i128 {
        value.clamp(-(1 << (self.width - 1)), (1 << (self.width - 1)) - 1)
    }

    fn clamp_unsigned(&self, value: i128) -> i128 {
        value.clamp(0, (1 << self.width) - 1)
    }

    fn unsigned_product(&self) -> u128 {
        self.u[0] as u128 * self.u[1] as u128
    }

    fn shift(&self) -> Option<i128> {
        Some(self.u[1]).filter(|&amount| amount < self.width)
    }

    /// The bit field that operands `at` and `at + 1` describe.
    fn field(&self, at: usize) -> Option<std::ops::Range<i128>> {
        Some(self.u[at]..self.u[at] + self.u[at + 1]).filter(|field| field.end <= self.width)
    }
}

type Reference = fn(&Row) -> Option<i128>;

/// Each operation, its number of operands, and its definition.
#[rustfmt::skip]
fn operations() -> Vec<(Opcode, usize, Reference)> {
    fn op(opcode: impl Into<Opcode>, arity: usize, reference: Reference) -> (Opcode, usize, Reference) {
        (opcode.into(), arity, reference)
    }
    vec![
        op(Op::SNegate, 1, |r| Some(-r.s[0])),
        op(Op::Not, 1, |r| r.bits(|at| 1 - r.bit(0, at))),
        op(Op::BitReverse, 1, |r| r.bits(|at| r.bit(0, r.width - 1 - at))),
        op(Op::BitCount, 1, |r| Some((0..r.width).map(|at| r.bit(0, at)).sum())),
        op(Glsl::SAbs, 1, |r| Some(r.s[0].abs())),
        op(Cl::u_abs, 1, |r| Some(r.u[0])),
        op(Glsl::SSign, 1, |r| Some(r.s[0].signum())),
        op(Glsl::FindILsb, 1, |r| (0..r.width).find(|&at| r.bit(0, at) == 1).or(Some(-1))),
        op(Glsl::FindUMsb, 1, |r| (0..r.width).rfind(|&at| r.bit(0, at) == 1).or(Some(-1))),
        op(Glsl::FindSMsb, 1, |r| (0..r.width).rfind(|&at| r.bit(0, at) != r.bit(0, r.width - 1)).or(Some(-1))),
        op(Cl::clz, 1, |r| Some((0..r.width).rev().take_while(|&at| r.bit(0, at) == 0).count() as i128)),
        op(Cl::ctz, 1, |r| Some((0..r.width).take_while(|&at| r.bit(0, at) == 0).count() as i128)),
        op(Op::IAdd, 2, |r| Some(r.u[0] + r.u[1])),
        op(Op::ISub, 2, |r| Some(r.u[0] - r.u[1])),
        op(Op::IMul, 2, |r| Some(r.unsigned_product() as i128)),
        op(Op::UDiv, 2, |r| r.u[0].checked_div(r.u[1])),
        op(Op::UMod, 2, |r| r.u[0].checked_rem(r.u[1])),
        op(Op::SDiv, 2, |r| r.divides().map(|(a, b)| a.abs() / b.abs() * a.signum() * b.signum())),
        op(Op::SRem, 2, |r| r.divides().map(|(a, b)| a.abs() % b.abs() * a.signum())),
        op(Op::SMod, 2, |r| r.divides().map(|(a, b)| (a * b.signum()).rem_euclid(b) * b.signum())),
        op(Op::BitwiseAnd, 2, |r| r.bits(|at| r.bit(0, at) * r.bit(1, at))),
        op(Op::BitwiseOr, 2, |r| r.bits(|at| r.bit(0, at).max(r.bit(1, at)))),
        op(Op::BitwiseXor, 2, |r| r.bits(|at| (r.bit(0, at) + r.bit(1, at)) % 2)),
        op(Op::ShiftLeftLogical, 2, |r| r.shift().map(|n| r.u[0] * (1 << n))),
        op(Op::ShiftRightLogical, 2, |r| r.shift().map(|n| r.u[0] / (1 << n))),
        op(Op::ShiftRightArithmetic, 2, |r| r.shift().map(|n| r.s[0].div_euclid(1 << n))),
        op(Op::IEqual, 2, |r| Some((r.u[0] == r.u[1]).into())),
        op(Op::INotEqual, 2, |r| Some((r.u[0] != r.u[1]).into())),
        op(Op::ULessThan, 2, |r| Some((r.u[0] < r.u[1]).into())),
        op(Op::ULessThanEqual, 2, |r| Some((r.u[0] <= r.u[1]).into())),
        op(Op::UGreaterThan, 2, |r| Some((r.u[0] > r.u[1]).into())),
        op(Op::UGreaterThanEqual, 2, |r| Some((r.u[0] >= r.u[1]).into())),
        op(Op::SLessThan, 2, |r| Some((r.s[0] < r.s[1]).into())),
        op(Op::SLessThanEqual, 2, |r| Some((r.s[0] <= r.s[1]).into())),
        op(Op::SGreaterThan, 2, |r| Some((r.s[0] > r.s[1]).into())),
        op(Op::SGreaterThanEqual, 2, |r| Some((r.s[0] >= r.s[1]).into())),
        op(Glsl::UMin, 2, |r| Some(r.u[0].min(r.u[1]))),
        op(Glsl::UMax, 2, |r| Some(r.u[0].max(r.u[1]))),
        op(Glsl::SMin, 2, |r| Some(r.s[0].min(r.s[1]))),
        op(Glsl::SMax, 2, |r| Some(r.s[0].max(r.s[1]))),
        op(Cl::s_abs_diff, 2, |r| Some(r.s[0].abs_diff(r.s[1]) as i128)),
        op(Cl::u_abs_diff, 2, |r| Some(r.u[0].abs_diff(r.u[1]) as i128)),
        op(Cl::s_add_sat, 2, |r| Some(r.clamp_signed(r.s[0] + r.s[1]))),
        op(Cl::u_add_sat, 2, |r| Some(r.clamp_unsigned(r.u[0] + r.u[1]))),
        op(Cl::s_sub_sat, 2, |r| Some(r.clamp_signed(r.s[0] - r.s[1]))),
        op(Cl::u_sub_sat, 2, |r| Some(r.clamp_unsigned(r.u[0] - r.u[1]))),
        op(Cl::s_hadd, 2, |r| Some((r.s[0] + r.s[1]).div_euclid(2))),
        op(Cl::u_hadd, 2, |r| Some((r.u[0] + r.u[1]) / 2)),
        op(Cl::s_rhadd, 2, |r| Some((r.s[0] + r.s[1] + 1).div_euclid(2))),
        op(Cl::u_rhadd, 2, |r| Some((r.u[0] + r.u[1] + 1) / 2)),
        op(Cl::s_mul_hi, 2, |r| Some((r.s[0] * r.s[1]).div_euclid(1 << r.width))),
        op(Cl::u_mul_hi, 2, |r| Some((r.unsigned_product() >> r.width) as i128)),
        op(Cl::rotate, 2, |r| r.bits(|at| r.bit(0, (at - r.u[1]).rem_euclid(r.width)))),
        op(Glsl::UClamp, 3, |r| (r.u[1] <= r.u[2]).then(|| r.u[0].max(r.u[1]).min(r.u[2]))),
        op(Glsl::SClamp, 3, |r| (r.s[1] <= r.s[2]).then(|| r.s[0].max(r.s[1]).min(r.s[2]))),
        op(Cl::s_mad_hi, 3, |r| Some((r.s[0] * r.s[1]).div_euclid(1 << r.width) + r.s[2])),
        op(Cl::u_mad_hi, 3, |r| Some((r.unsigned_product() >> r.width) as i128 + r.u[2])),
        op(Cl::s_mad_sat, 3, |r| Some(r.clamp_signed(r.s[0] * r.s[1] + r.s[2]))),
        op(Cl::u_mad_sat, 3, |r| Some((r.unsigned_product() + r.u[2] as u128).min((1 << r.width) - 1) as i128)),
        op(Cl::bitselect, 3, |r| r.bits(|at| r.bit(r.bit(2, at) as usize, at))),
        op(Op::BitFieldUExtract, 3, |r| r.field(1).map(|field| field.map(|at| r.bit(0, at) << (at - r.u[1])).sum())),
        op(Op::BitFieldSExtract, 3, |r| {
            let field = r.field(1)?;
            r.bits(|at| if field.is_empty() { 0 } else { r.bit(0, (field.start + at).min(field.end - 1)) })
        }),
        op(Op::BitFieldInsert, 4, |r| {
            let field = r.field(2)?;
            r.bits(|at| if field.contains(&at) { r.bit(1, at - field.start) } else { r.bit(0, at) })
        }),
    ]
}

/// The instructions that this file has a reference for.
pub fn rules() -> Vec<Opcode> {
    operations().into_iter().map(|each| each.0).collect()
}

/// Checks each operation of some arity at one size. The operands' types alternate in signedness.
fn check(size: usize, arity: usize, rows: &[Vec<u64>]) {
    let types = [UNSIGNED[size], SIGNED[size], SIGNED[size], UNSIGNED[size]];
    let width = types[0].0;
    for (opcode, _, reference) in operations().into_iter().filter(|each| each.1 == arity) {
        let is_comparison =
            matches!(opcode, Opcode::Core(op) if (Op::IEqual..=Op::SLessThanEqual).contains(&op));
        let result = if is_comparison { BOOL } else { types[size] };
        Operation::new(opcode, result, &types[..arity]).check(rows, |row| {
            let operands: [u64; 4] = std::array::from_fn(|at| row.get(at).copied().unwrap_or(0));
            let row = Row {
                u: operands.map(i128::from),
                s: operands.map(|bits| signed(bits, width)),
                width: width.into(),
            };
            reference(&row).map(|value| value as u64 & mask(width))
        });
    }
}

#[test]
fn every_8_bit_operand_and_pair() {
    check(0, 1, &every(8));
    check(0, 2, &(0..1 << 16).map(|bits| vec![bits >> 8, bits & 0xff]).collect::<Vec<_>>());
}

#[test]
fn edges_at_every_width() {
    let mut draw = Draw::new(1);
    for (size, ty) in UNSIGNED.into_iter().enumerate() {
        for arity in 1..=4 {
            check(size, arity, &draw.rows(2000, arity, |draw| draw.bits(ty.0)));
        }
    }
}

#[test]
fn changes_of_width() {
    let mut draw = Draw::new(2);
    for from in [UNSIGNED, SIGNED].concat() {
        let rows = draw.rows(200, 1, |draw| draw.bits(from.0));
        for to in UNSIGNED {
            let (greatest, read) = (mask(to.0), |row: &[u64]| signed(row[0], from.0));
            let operation = |op| Operation::new(op, to, &[from]);
            operation(Op::UConvert).check(&rows, |row| Some(row[0] & greatest));
            operation(Op::SConvert).check(&rows, |row| Some(read(row) as u64 & greatest));
            operation(Op::SatConvertSToU)
                .check(&rows, |row| Some(read(row).clamp(0, greatest.into()) as u64));
            operation(Op::SatConvertUToS).check(&rows, |row| Some(row[0].min(greatest / 2)));
        }
    }
}
