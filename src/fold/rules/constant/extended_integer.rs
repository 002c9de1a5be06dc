//! The integer and bit-moving instructions of GLSL.std.450, OpenCL.std and Intel's extensions.

use spirv::{GlslStd450Op as Glsl, Op, OpenclStd100Op as Cl};

use super::common::CROSSED_BOUNDS;
use super::integer::{Wrapping, mul_high};
use crate::fold::lanes::Scalar;
use crate::fold::number::Sign::{self, Signed, Unsigned};
use crate::fold::outcome::undefined_if;
use crate::fold::{Constants, Int, Reason, Registry, Value};

pub(super) fn add(rules: &mut Registry) {
    for (at, sign) in [Signed, Unsigned].into_iter().enumerate() {
        ordering(rules, at, sign);
        arithmetic(rules, at, sign);
    }
    bits(rules);
    selection(rules);
}

/// In this function and the next, `at` picks the signed or the unsigned one of a pair of opcodes.
fn ordering(rules: &mut Registry, at: usize, sign: Sign) {
    rules
        .on([Glsl::SMin, Glsl::UMin][at], "imin-const")
        .also([[Cl::s_min, Cl::u_min][at]])
        .doc("the lesser")
        .lanes(move |a: Int, b: Int| a.read(sign).min(b.read(sign)));
    rules
        .on([Glsl::SMax, Glsl::UMax][at], "imax-const")
        .also([[Cl::s_max, Cl::u_max][at]])
        .doc("the greater")
        .lanes(move |a: Int, b: Int| a.read(sign).max(b.read(sign)));
    rules
        .on([Glsl::SClamp, Glsl::UClamp][at], "iclamp-const")
        .also([[Cl::s_clamp, Cl::u_clamp][at]])
        .doc("min(max(a, lo), hi)")
        .lanes(move |a: Int, low: Int, high: Int| {
            let [a, low, high] = [a, low, high].map(|each| each.read(sign));
            undefined_if(low > high, CROSSED_BOUNDS).map(|()| a.clamp(low, high))
        });
}

fn arithmetic(rules: &mut Registry, at: usize, sign: Sign) {
    type Saturating = (&'static str, &'static str, [Cl; 2], [Op; 2], fn(i128, i128) -> i128);
    #[rustfmt::skip]
    let saturating: [Saturating; 4] = [
        ("add-sat-const", "a + b, saturating", [Cl::s_add_sat, Cl::u_add_sat], [Op::IAddSatINTEL, Op::UAddSatINTEL], |a, b| a + b),
        ("sub-sat-const", "a - b, saturating", [Cl::s_sub_sat, Cl::u_sub_sat], [Op::ISubSatINTEL, Op::USubSatINTEL], |a, b| a - b),
        ("hadd-const", "(a + b) >> 1", [Cl::s_hadd, Cl::u_hadd], [Op::IAverageINTEL, Op::UAverageINTEL], |a, b| (a + b) >> 1),
        ("rhadd-const", "(a + b + 1) >> 1", [Cl::s_rhadd, Cl::u_rhadd], [Op::IAverageRoundedINTEL, Op::UAverageRoundedINTEL], |a, b| (a + b + 1) >> 1),
    ];
    for (name, doc, opencl, intel, exact) in saturating {
        rules
            .on(opencl[at], name)
            .also([intel[at]])
            .doc(doc)
            .lanes(move |a: Int, b: Int| sign.saturate(exact(a.read(sign), b.read(sign)), a.width()));
    }
    rules
        .on([Cl::s_abs_diff, Cl::u_abs_diff][at], "abs-diff-const")
        .also([[Op::AbsISubINTEL, Op::AbsUSubINTEL][at]])
        .doc("|a - b|, as an unsigned number")
        .lanes(move |a: Int, b: Int| (a.read(sign) - b.read(sign)).abs());
    rules
        .on([Cl::s_mul_hi, Cl::u_mul_hi][at], "mul-hi-const")
        .doc("the high half of a * b")
        .lanes(move |a: Int, b: Int| mul_high(a, b, sign));
    rules
        .on([Cl::s_mad_hi, Cl::u_mad_hi][at], "mad-hi-const")
        .doc("the high half of a * b, plus c")
        .lanes(move |a: Int, b: Int, c: Int| mul_high(a, b, sign) + c.read(sign));
    rules.on([Cl::s_mad_sat, Cl::u_mad_sat][at], "mad-sat-const").doc("a * b + c, saturating").lanes(
        move |a: Int, b: Int, c: Int| {
            sign.saturate(a.read(sign).saturating_mul(b.read(sign)).saturating_add(c.read(sign)), a.width())
        },
    );
    let mul24 = move |a: Int, b: Int| match [a.read(sign), b.read(sign)] {
        [a, b] if sign.fits(a, 24) && sign.fits(b, 24) => Ok(a * b),
        _ => Err(Reason::unsupported("the implementation defines the product of factors beyond 24 bits")),
    };
    rules.on([Cl::s_mul24, Cl::u_mul24][at], "mul24-const").doc("a * b, for factors of 24 bits").lanes(mul24);
    rules
        .on([Cl::s_mad24, Cl::u_mad24][at], "mad24-const")
        .doc("a * b + c, for factors of 24 bits")
        .lanes(move |a: Int, b: Int, c: Int| mul24(a, b).map(|product| product + c.read(sign)));
    rules
        .on([Op::IMul32x16INTEL, Op::UMul32x16INTEL][at], "mul32x16-const")
        .doc("a times the low 16 bits of b")
        .lanes(move |a: Int, b: u64| a.read(sign) * Int::new(b, 16).read(sign));
}

/// The position of the highest set bit, or -1.
fn highest_bit(bits: u64) -> i64 {
    63 - i64::from(bits.leading_zeros())
}

fn bits(rules: &mut Registry) {
    rules
        .on(Glsl::SAbs, "sabs-const")
        .also([Cl::s_abs])
        .doc("|a|, wrapping")
        .lanes(|a: Int| Wrapping::signed(a.read(Signed).abs()));
    rules.on(Cl::u_abs, "uabs-const").doc("a").lanes(|a: u64| a);
    rules.on(Glsl::SSign, "ssign-const").doc("-1, 0 or 1").lanes(i64::signum);
    rules
        .on(Glsl::FindILsb, "find-lsb-const")
        .doc("the position of the lowest set bit, or -1")
        .lanes(|a: u64| highest_bit(a & a.wrapping_neg()));
    rules
        .on(Glsl::FindUMsb, "find-umsb-const")
        .doc("the position of the highest set bit, or -1")
        .lanes(highest_bit);
    rules
        .on(Glsl::FindSMsb, "find-smsb-const")
        .doc("the position of the highest bit that differs from the sign, or -1")
        .lanes(|a: i64| highest_bit(a.max(!a) as u64));
    rules
        .on(Cl::clz, "clz-const")
        .also([Op::UCountLeadingZerosINTEL])
        .doc("the number of leading zeros")
        .lanes(|a: Int| i64::from(a.width()) - 1 - highest_bit(a.unsigned()));
    rules
        .on(Cl::ctz, "ctz-const")
        .also([Op::UCountTrailingZerosINTEL])
        .doc("the number of trailing zeros")
        .lanes(|a: Int| u64::from(a.unsigned().trailing_zeros().min(a.width())));
    rules.on(Cl::rotate, "rotate-const").doc("a rotated left by b").lanes(|a: Int, b: u64| {
        let amount = b as u32 % a.width();
        a.unsigned() << amount | a.unsigned().unbounded_shr(a.width() - amount)
    });
    rules
        .on(Cl::u_upsample, "upsample-const")
        .also([Cl::s_upsample])
        .doc("a as the high half and b as the low half")
        .lanes(|high: u64, low: Int| high.unbounded_shl(low.width()) | low.unsigned());
    rules
        .on(Op::BitwiseFunctionINTEL, "bitwise-function-const")
        .doc("the bit of the table that those of a, b and c select")
        .lanes(|a: u64, b: u64, c: u64, table: u64| {
            let matching = |entry: u32, at: u32, bits: u64| if entry >> at & 1 != 0 { bits } else { !bits };
            let entries = (0..8).filter(|entry| table >> entry & 1 != 0);
            undefined_if(table > 0xff, "a table of more than eight bits")?;
            Ok::<_, Reason>(entries.fold(0u64, |bits, entry| {
                bits | matching(entry, 0, a) & matching(entry, 1, b) & matching(entry, 2, c)
            }))
        });
}

/// Lanes of the first `sources` operands joined together, picked by the operand after them.
fn shuffle(c: &Constants<'_>, sources: usize) -> Result<Value, Reason> {
    let joined = (0..sources)
        .map(|at| c.row::<Scalar>(at).map(|lanes| lanes.to_vec()))
        .collect::<Result<Vec<_>, _>>()?
        .concat();
    c.result(c.row::<u64>(sources)?.into_iter().map(|pick| joined[(pick % joined.len() as u64) as usize]))
}

fn selection(rules: &mut Registry) {
    rules
        .on(Cl::bitselect, "bitselect-const")
        .doc("each bit from b where c has it set, and otherwise from a")
        .lanes(|a: Scalar, b: Scalar, c: Scalar| Scalar { bits: a.bits & !c.bits | b.bits & c.bits, ..a });
    rules
        .on(Cl::select, "select-opencl-const")
        .doc("b where c is not zero, or for vectors where its top bit is set; otherwise a")
        .evaluate(3, |c| {
            let ([a, b], conditions) = (c.vectors::<Scalar, 2>()?, c.row::<i64>(2)?);
            let picks_b = |condition: i64| if a.len() == 1 { condition != 0 } else { condition < 0 };
            c.result(
                a.iter()
                    .zip(b)
                    .zip(conditions)
                    .map(|((&a, b), condition)| if picks_b(condition) { b } else { a }),
            )
        });
    rules
        .on(Cl::shuffle, "shuffle-opencl-const")
        .doc("the lanes that the low bits of the mask select")
        .evaluate(2, |c| shuffle(c, 1));
    rules
        .on(Cl::shuffle2, "shuffle-opencl-const")
        .doc("the lanes that the low bits of the mask select")
        .evaluate(3, |c| shuffle(c, 2));
}
