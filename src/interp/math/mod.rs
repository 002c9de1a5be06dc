//! The pure instructions. This shares nothing with the folder, so that it can judge it.
//!
//! An instruction is a [`Kernel`]: a function of an [`Alu`], which holds its operands and the rules
//! that it runs under. Lanes, broadcasting and undefined operands are handled by [`Computation`].

mod core;
pub(super) mod float;
mod geometry;
mod glsl;
mod noise;
mod opencl;
mod word;

use rustc_apfloat::Round;
use smallvec::SmallVec;

pub(super) use self::core::{atomic, convert_float, identity, kernel as core_kernel, reduction};
use self::float::Exact;
pub(super) use self::glsl::{kernel as glsl_kernel, trinary_kernel};
pub(super) use self::noise::Noise;
pub(super) use self::opencl::kernel as opencl_kernel;
pub(super) use self::word::Word;
use super::stop::Cause;
use super::value::{Cell, Register, Scalar};
use crate::ir::FloatFormat;

/// Why an operation has no result.
#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    /// The result is an undefined value.
    Value,
    Stop(Cause),
}

impl Fault {
    const ILL_TYPED: Fault = Fault::Stop(Cause::ILL_TYPED);

    fn behavior(why: &'static str) -> Self {
        Fault::Stop(Cause::Undefined(why))
    }
}

/// The bits of one component. Those above its width are ignored.
type Lane = Result<u64, Fault>;
type Vector<T = u64> = SmallVec<[T; 16]>;
pub(super) type LaneFn = fn(&mut Alu<'_>) -> Lane;
type WholeFn = fn(&mut Alu<'_>, &[Vector]) -> Result<Vector, Fault>;

/// How an instruction computes its result.
#[derive(Clone, Copy)]
pub(super) enum Function {
    /// Each component from the same component of the operands; a scalar serves every lane.
    Lanes(LaneFn),
    /// All components from all, so that one undefined component spoils the whole result.
    Whole(WholeFn),
}

/// The meaning of a pure instruction.
#[derive(Clone, Copy)]
pub(super) enum Kernel {
    One(Function),
    /// Two lane-wise results: a struct, or a result and a store through the last operand.
    Pair(LaneFn, LaneFn),
}

fn lanes(function: LaneFn) -> Kernel {
    Kernel::One(Function::Lanes(function))
}

fn whole(function: WholeFn) -> Kernel {
    Kernel::One(Function::Whole(function))
}

/// What execution modes and decorations say about one instruction.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rules {
    /// `None` for the instruction's default.
    pub rounding: Option<Round>,
    pub flush_operands: bool,
    pub flush_result: bool,
    /// The modes of f16, which also govern the halves that are packed in an integer.
    pub flush_halves: bool,
    pub truncate_halves: bool,
    pub not_nan: bool,
    pub not_inf: bool,
    pub no_signed_wrap: bool,
    pub no_unsigned_wrap: bool,
    pub saturate: bool,
}

/// A decoded pure instruction.
pub(super) struct Computation {
    pub function: Function,
    pub result: Register,
    /// At most [`Self::MAX_OPERANDS`]. For lanes, each has one cell or as many as the result.
    pub operands: SmallVec<[Register; 4]>,
    /// The length of a column of the result.
    pub rows: u32,
    pub rules: Rules,
}

impl Computation {
    pub const MAX_OPERANDS: usize = 4;

    /// Computes the result, and says whether an operand was undefined.
    #[inline]
    pub fn execute(&self, registers: &mut [Cell], noise: &mut Noise) -> Result<bool, Cause> {
        let mut alu = Alu { computation: self, bits: [0; 4], is_special: false, noise };
        let result = self.result;
        let mut any_undefined = false;
        match self.function {
            Function::Lanes(function) => {
                for lane in 0..result.cells {
                    let mut undefined = false;
                    for (bits, operand) in alu.bits.iter_mut().zip(&self.operands) {
                        let cell = registers[(operand.slot + lane.min(operand.cells - 1)) as usize];
                        *bits = cell.bits;
                        undefined |= cell.undefined;
                    }
                    any_undefined |= undefined;
                    let bits = function(&mut alu);
                    undefined |= std::mem::take(&mut alu.is_special);
                    registers[(result.slot + lane) as usize] = self.cell(bits, undefined)?;
                }
            }
            Function::Whole(function) => {
                let mut operands: [Vector; 4] = Default::default();
                for (bits, operand) in operands.iter_mut().zip(&self.operands) {
                    let cells = &registers[operand.range()];
                    any_undefined |= cells.iter().any(|cell| cell.undefined);
                    bits.extend(cells.iter().map(|cell| cell.bits));
                }
                let vector = function(&mut alu, &operands);
                if vector.as_ref().is_ok_and(|vector| vector.len() != result.cells as usize) {
                    return Err(Cause::ILL_TYPED);
                }
                for (lane, cell) in registers[result.range()].iter_mut().enumerate() {
                    let bits = vector.as_ref().map(|vector| vector[lane]).map_err(|&fault| fault);
                    *cell = self.cell(bits, any_undefined || alu.is_special)?;
                }
            }
        }
        Ok(any_undefined)
    }

    #[inline]
    fn cell(&self, bits: Lane, undefined: bool) -> Result<Cell, Cause> {
        match (bits, self.result.scalar) {
            (Ok(bits), scalar) => Ok(Cell { bits: bits & scalar.mask(), undefined }),
            (Err(Fault::Stop(cause)), _) if !undefined => Err(cause),
            (_, Scalar::Float(format)) => Ok(Cell { bits: float::nan(format), undefined: true }),
            (_, scalar) => Ok(Cell::undefined(scalar)),
        }
    }
}

/// The view that a kernel has of its instruction.
pub(super) struct Alu<'a> {
    computation: &'a Computation,
    /// The current lane of each operand.
    bits: [u64; 4],
    /// Whether a NaN or an infinity was met where the instruction rules it out.
    is_special: bool,
    noise: &'a mut Noise,
}

/// Only an ill-typed instruction asks for the format of something that has none.
fn format_of(scalar: Scalar) -> FloatFormat {
    if let Scalar::Float(format) = scalar { format } else { FloatFormat::F32 }
}

fn defined_if(condition: bool) -> Result<(), Fault> {
    if condition { Ok(()) } else { Err(Fault::Value) }
}

impl Alu<'_> {
    fn rules(&self) -> &Rules {
        &self.computation.rules
    }

    /// The kind of operand `at`.
    #[inline]
    fn scalar(&self, at: usize) -> Scalar {
        self.computation.operands.get(at).map_or(Scalar::Bool, |operand| operand.scalar)
    }

    /// The width of the result.
    fn width(&self) -> u32 {
        self.computation.result.scalar.width()
    }

    /// The format of the result.
    fn format(&self) -> FloatFormat {
        format_of(self.computation.result.scalar)
    }

    /// Operand `at`, unsigned.
    #[inline]
    fn u(&self, at: usize) -> u64 {
        self.bits[at]
    }

    /// Operand `at`, signed.
    #[inline]
    fn s(&self, at: usize) -> i64 {
        self.scalar(at).signed(self.bits[at])
    }

    /// The first operands, unsigned and with room to spare.
    #[inline]
    fn unsigned<const N: usize>(&self) -> [i128; N] {
        std::array::from_fn(|at| self.u(at).into())
    }

    /// The first operands, signed and with room to spare.
    #[inline]
    fn signed<const N: usize>(&self) -> [i128; N] {
        std::array::from_fn(|at| self.s(at).into())
    }

    /// The first operands, as floats.
    #[inline]
    fn floats<const N: usize>(&mut self) -> [f64; N] {
        std::array::from_fn(|at| self.read(at, self.bits[at]))
    }

    /// The components of the first operands, as floats.
    fn vectors<const N: usize>(&mut self, operands: &[Vector]) -> [Vector<f64>; N] {
        std::array::from_fn(|at| operands[at].iter().map(|&bits| self.read(at, bits)).collect())
    }

    #[inline]
    fn read(&mut self, at: usize, bits: u64) -> f64 {
        let format = format_of(self.scalar(at));
        let x = float::decode(
            format,
            if self.rules().flush_operands { float::flush(format, bits) } else { bits },
        );
        self.note(x);
        x
    }

    #[inline]
    fn note(&mut self, x: f64) {
        if !x.is_finite() {
            self.is_special |= self.noise.is_everywhere()
                || if x.is_nan() { self.rules().not_nan } else { self.rules().not_inf };
        }
    }

    fn rounding(&self) -> Round {
        self.rules().rounding.unwrap_or(float::NEAREST)
    }

    /// `x` as a result, rounded once.
    #[inline]
    fn float(&mut self, x: f64) -> Lane {
        Ok(self.round(x, self.noise.is_everywhere()))
    }

    /// `x` as a result whose last place is the implementation's.
    fn approximate(&mut self, x: f64) -> Lane {
        Ok(self.round(x, true))
    }

    /// `x` as a result whose sign, if it is zero, is the implementation's.
    fn either_zero(&mut self, x: f64) -> Lane {
        let x = self.noise.flip_zero(x);
        self.float(x)
    }

    #[inline]
    fn round(&mut self, x: f64, is_loose: bool) -> u64 {
        let format = self.format();
        let mut bits = float::encode(format, x, self.rounding());
        if (is_loose || x.is_nan()) && self.noise.is_on() {
            bits = self.noise.disturb(format, x, bits, is_loose);
        }
        if self.rules().not_nan || self.rules().not_inf || self.noise.is_everywhere() {
            self.note(float::decode(format, bits));
        }
        if self.rules().flush_result { float::flush(format, bits) } else { bits }
    }

    /// A correctly rounded result.
    #[inline]
    fn exact(&mut self, operation: Exact) -> Lane {
        self.float(operation.evaluate(self.format(), self.rounding()))
    }

    /// A correctly rounded step of a formula.
    fn step(&mut self, operation: Exact) -> f64 {
        let x = operation.evaluate(self.format(), self.rounding());
        float::decode(self.format(), self.round(x, self.noise.is_everywhere()))
    }

    /// A step of a formula that an implementation may compute in any precision. It stays an `f64`
    /// unless there is noise.
    fn loose(&mut self, x: f64) -> f64 {
        if self.noise.is_on() { float::decode(self.format(), self.round(x, true)) } else { x }
    }

    /// An elementary function of one operand.
    fn elementary(&mut self, function: impl Fn(f64) -> f64) -> Lane {
        let [x] = self.floats();
        self.approximate(function(x))
    }

    /// An elementary function of two operands.
    fn elementary2(&mut self, function: impl Fn(f64, f64) -> f64) -> Lane {
        let [x, y] = self.floats();
        self.approximate(function(x, y))
    }

    /// A function of one operand whose result needs no rounding.
    fn unary(&mut self, function: impl Fn(f64) -> f64) -> Lane {
        let [x] = self.floats();
        self.float(function(x))
    }

    /// A function of two operands whose result needs no rounding.
    fn binary(&mut self, function: impl Fn(f64, f64) -> f64) -> Lane {
        let [x, y] = self.floats();
        self.float(function(x, y))
    }

    /// A correctly rounded operation on the first operands.
    #[inline]
    fn arithmetic<const N: usize>(&mut self, operation: impl Fn([f64; N]) -> Exact) -> Lane {
        let operands = self.floats();
        self.exact(operation(operands))
    }

    /// The least and greatest value of the result, as a signed or unsigned integer.
    fn range(&self, is_signed: bool) -> (i128, i128) {
        let count = 1_i128 << self.width();
        if is_signed { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    fn fits(&self, x: i128, is_signed: bool) -> bool {
        let (least, greatest) = self.range(is_signed);
        (least..=greatest).contains(&x)
    }

    fn saturate(&self, x: i128, is_signed: bool) -> Lane {
        let (least, greatest) = self.range(is_signed);
        Ok(x.clamp(least, greatest) as u64)
    }

    /// The low bits of an integer operation, which the wrap decorations may forbid to overflow.
    #[inline]
    fn wrapping(&self, operation: impl Fn(i128, i128) -> i128) -> Lane {
        let ([x, y], rules) = (self.unsigned(), self.rules());
        let result = operation(x, y);
        if rules.no_unsigned_wrap && !self.fits(result, false)
            || rules.no_signed_wrap && !self.fits(operation(self.s(0).into(), self.s(1).into()), true)
        {
            return Err(Fault::behavior("it overflows, which its decoration rules out"));
        }
        Ok(result as u64)
    }
}

/// `x` held between two integers, if they are in order.
fn clamp([x, low, high]: [i128; 3]) -> Lane {
    defined_if(low <= high).map(|()| x.clamp(low, high) as u64)
}

/// The high half of a product of numbers that are `width` wide.
fn high_product([x, y]: [i128; 2], width: u32) -> u64 {
    (x.wrapping_mul(y) >> width) as u64
}
