//! Float expressions.
//!
//! The bits of a NaN are the implementation's choice, so none is ever reinterpreted or observed. In
//! a portable module every float is, besides, a normal number or positive zero.

use spirv_fold::spirv::{GlslStd450Op as Gl, Op};

use super::APPROXIMATE;
use super::builder::{Builder, Id};
use super::constants::{float_bits, float_format};
use super::operands::Maker;
use super::types::{F32, I32, Kind, Shape, Type, U32};

pub const COMPARISONS: [Op; 12] = [
    Op::FOrdEqual,
    Op::FOrdNotEqual,
    Op::FOrdLessThan,
    Op::FOrdLessThanEqual,
    Op::FOrdGreaterThan,
    Op::FOrdGreaterThanEqual,
    Op::FUnordEqual,
    Op::FUnordNotEqual,
    Op::FUnordLessThan,
    Op::FUnordLessThanEqual,
    Op::FUnordGreaterThan,
    Op::FUnordGreaterThanEqual,
];

impl<'a> Builder<'a> {
    pub fn float_expression(&mut self, shape: Shape) -> Id {
        let all = u32::from(!self.is_portable());
        let makers: [(u32, Maker<'a>); 10] = [
            (8, Self::arithmetic),
            (5, Self::float_unary),
            (4, Self::float_min_max),
            (3, Self::convert_integer),
            (2, Self::convert_float),
            (1, Self::reinterpret_integer),
            (3 * all, Self::float_divide),
            (3 * all, Self::compound),
            (3 * all, Self::linear_algebra),
            (all * u32::from(shape.width == 32), Self::unpack),
        ];
        let id = self.choose.weighted(&makers)(self, shape);
        self.tame(shape, id)
    }

    /// `id`, with what a portable module may not have replaced by zero.
    fn tame(&mut self, shape: Shape, id: Id) -> Id {
        if !self.is_portable() {
            return id;
        }
        let (fraction, bias) = float_format(shape);
        let [zero, low, high] = [0, 2, 2 * bias].map(|exponent| self.splat(shape, exponent << fraction));
        let size = self.glsl(Gl::FAbs, shape, &[id]);
        let above = self.op(Op::FOrdGreaterThan, shape.bools(), &[size, low]);
        let below = self.op(Op::FOrdLessThan, shape.bools(), &[size, high]);
        let within = self.op(Op::LogicalAnd, shape.bools(), &[above, below]);
        self.op(Op::Select, shape, &[within, id, zero])
    }

    /// `id`, with 77 for each NaN.
    pub fn without_nan(&mut self, shape: Shape, id: Id) -> Id {
        if self.is_portable() {
            return id;
        }
        let (is_nan, instead) = (self.op(Op::IsNan, shape.bools(), &[id]), self.float(shape, 77.0));
        self.op(Op::Select, shape, &[is_nan, instead, id])
    }

    /// An operand that is not a NaN.
    pub fn number(&mut self, shape: Shape) -> Id {
        let operand = self.operand(shape);
        self.without_nan(shape, operand)
    }

    /// An operand from `low` to `high`.
    fn within(&mut self, shape: Shape, low: f64, high: f64) -> Id {
        let operands = [self.operand(shape), self.float(shape, low), self.float(shape, high)];
        self.glsl(Gl::NClamp, shape, &operands)
    }

    pub fn float_from_word(&mut self, shape: Shape, word: Id) -> Id {
        if !self.choose.one_in(3) {
            return self.float_of_bits(shape, word);
        }
        let id = self.op(Op::ConvertSToF, shape, &[word]);
        self.tame(shape, id)
    }

    /// The `f32` with the bits of `word`, converted to `shape`.
    pub fn float_of_bits(&mut self, shape: Shape, word: Id) -> Id {
        let single = self.op(Op::Bitcast, F32, &[word]);
        let single = self.tame(F32, single);
        if shape == F32 {
            return single;
        }
        let id = self.op(Op::FConvert, shape, &[single]);
        self.tame(shape, id)
    }

    fn arithmetic(&mut self, shape: Shape) -> Id {
        let op = self.choose.pick(&[Op::FAdd, Op::FSub, Op::FMul]);
        let mut operands = if self.choose.one_in(2) {
            // Zero or one, of either sign, against a value that is not known.
            let size = float_bits(shape, if op == Op::FMul { 1.0 } else { 0.0 });
            let sign = u64::from(self.choose.one_in(2)) << (shape.width - 1);
            [self.unknown(&shape.into()), self.splat(shape, sign | size)]
        } else {
            self.pair(shape)
        };
        if self.choose.one_in(4) {
            operands[0] = self.op(Op::FNegate, shape, &[operands[0]]);
        }
        operands.rotate_left(self.choose.below(2) as usize);
        self.op(op, shape, &operands)
    }

    fn float_divide(&mut self, shape: Shape) -> Id {
        let [dividend, divisor] = self.pair(shape);
        if !self.choose.one_in(3) {
            return self.op(Op::FDiv, shape, &[dividend, divisor]);
        }
        let [zero, three] = [0.0, 3.0].map(|value| self.float(shape, value));
        let is_zero = self.op(Op::FOrdEqual, shape.bools(), &[divisor, zero]);
        let divisor = self.op(Op::Select, shape, &[is_zero, three, divisor]);
        let op = self.choose.pick(&[Op::FRem, Op::FMod]);
        let remainder = self.op(op, shape, &[dividend, divisor]);
        // The sign of a zero remainder is unspecified.
        self.op(Op::FAdd, shape, &[remainder, zero])
    }

    fn float_unary(&mut self, shape: Shape) -> Id {
        let ops = [Gl::FAbs, Gl::Floor, Gl::Ceil, Gl::Trunc, Gl::RoundEven, Gl::Fract, Gl::FSign, Gl::Round];
        if self.choose.one_in(3) {
            let operand = self.operand(shape);
            return self.op(Op::FNegate, shape, &[operand]);
        }
        let op = self.choose.pick(&ops[..if self.is_portable() { 5 } else { 8 }]);
        let operand = if op == Gl::FSign { self.number(shape) } else { self.operand(shape) };
        self.glsl(op, shape, &[operand])
    }

    fn float_min_max(&mut self, shape: Shape) -> Id {
        match self.choose.below(4) {
            0 => self.within(shape, 0.0, 1.0),
            1 => {
                let (op, operands) = (self.choose.pick(&[Gl::NMin, Gl::NMax, Gl::Step]), self.pair(shape));
                self.glsl(op, shape, &operands)
            }
            _ => {
                let ops =
                    self.choose.pick(&[[Gl::FMin, Gl::FMax, Gl::FClamp], [Gl::NMin, Gl::NMax, Gl::NClamp]]);
                let operands = self.pair(shape).map(|id| self.without_nan(shape, id));
                let third = if ops[2] == Gl::NClamp { Self::operand } else { Self::number };
                self.min_max_or_clamp(shape, ops, operands, third)
            }
        }
    }

    fn convert_integer(&mut self, shape: Shape) -> Id {
        let (op, from) =
            (self.choose.pick(&[Op::ConvertSToF, Op::ConvertUToF]), self.choose.integer(shape.lanes));
        let operand = self.operand(from);
        self.op(op, shape, &[operand])
    }

    fn convert_float(&mut self, shape: Shape) -> Id {
        let from = shape.of_width(self.choose.pick(&[32, 16, 64]));
        let operand = self.operand(from);
        match shape.width {
            width if width != from.width => self.op(Op::FConvert, shape, &[operand]),
            32 if !self.is_portable() => self.op(Op::QuantizeToF16, shape, &[operand]),
            _ => operand,
        }
    }

    fn reinterpret_integer(&mut self, shape: Shape) -> Id {
        let operand = self.operand(shape.of_kind(Kind::Unsigned));
        self.op(Op::Bitcast, shape, &[operand])
    }

    /// A float that fits the integer `shape`, converted to it.
    pub fn truncate_float(&mut self, shape: Shape) -> Id {
        let from = self.choose.float(shape.lanes);
        let is_signed = shape.kind == Kind::Signed || self.choose.one_in(3);
        let range = 2f64
            .powi((shape.width - u32::from(is_signed)).min(if from.width == 16 { 15 } else { 64 }) as i32);
        let operand = self.within(from, if is_signed { -range } else { -0.5 }, range * 0.875);
        self.op(if is_signed { Op::ConvertFToS } else { Op::ConvertFToU }, shape, &[operand])
    }

    /// Functions of several steps, for which the folder documents one result.
    fn compound(&mut self, shape: Shape) -> Id {
        let exponent = I32.of_lanes(shape.lanes);
        let (op, operands) = match self.choose.pick(&[
            Gl::Fma,
            Gl::FMix,
            Gl::Sqrt,
            Gl::Ldexp,
            Gl::ModfStruct,
            Gl::FrexpStruct,
        ]) {
            Gl::Sqrt => (Gl::Sqrt, vec![self.within(shape, 0.0, 60000.0)]),
            Gl::Ldexp => (Gl::Ldexp, vec![self.within(shape, -255.0, 255.0), self.masked(exponent, 7)]),
            op @ (Gl::ModfStruct | Gl::FrexpStruct) => {
                let second = if op == Gl::ModfStruct { shape } else { exponent };
                let operand = self.within(shape, -60000.0, 60000.0);
                let parts = self.glsl(op, Type::Struct(vec![shape.into(), second.into()]), &[operand]);
                let part = self.choose.below(1 + u32::from(second == shape));
                return self.op(Op::CompositeExtract, shape, &[parts, part]);
            }
            op => (op, (0..3).map(|_| self.operand(shape)).collect()),
        };
        self.glsl(op, shape, &operands)
    }

    fn linear_algebra(&mut self, shape: Shape) -> Id {
        let other = shape.of_lanes(self.choose.vector_lanes());
        let (op, left, right): (_, Type, Type) = match self.choose.below(3) {
            _ if shape.lanes == 1 => (Op::Dot, other.into(), other.into()),
            0 => (Op::VectorTimesScalar, shape.into(), shape.scalar().into()),
            1 => (Op::MatrixTimesVector, Type::Matrix(shape, other.lanes), other.into()),
            _ => (Op::VectorTimesMatrix, other.into(), Type::Matrix(other, shape.lanes)),
        };
        let operands = [self.operand(left), self.operand(right)];
        self.op(op, shape, &operands)
    }

    pub fn matrix(&mut self, column: Shape, count: u32) -> Id {
        let (ty, row) = (Type::Matrix(column, count), column.of_lanes(count));
        let (op, operands) = match self.choose.below(4) {
            0 => (Op::Transpose, vec![Type::Matrix(row, column.lanes)]),
            1 => (Op::MatrixTimesScalar, vec![ty.clone(), column.scalar().into()]),
            2 => (Op::OuterProduct, vec![column.into(), row.into()]),
            _ => (
                Op::MatrixTimesMatrix,
                vec![Type::Matrix(column, 2), Type::Matrix(column.of_lanes(2), count)],
            ),
        };
        let operands: Vec<_> = operands.iter().map(|ty| self.operand(ty)).collect();
        self.op(op, ty, &operands)
    }

    /// Floats packed into a `u32`.
    pub fn pack(&mut self) -> Id {
        let ops =
            [Gl::PackHalf2x16, Gl::PackSnorm2x16, Gl::PackUnorm2x16, Gl::PackSnorm4x8, Gl::PackUnorm4x8];
        let choice = self.choose.below(5) as usize;
        let operand = self.number(F32.of_lanes(if choice < 3 { 2 } else { 4 }));
        self.glsl(ops[choice], U32, &[operand])
    }

    fn unpack(&mut self, shape: Shape) -> Id {
        let op = match shape.lanes {
            2 => self.choose.pick(&[Gl::UnpackHalf2x16, Gl::UnpackSnorm2x16, Gl::UnpackUnorm2x16]),
            4 => self.choose.pick(&[Gl::UnpackSnorm4x8, Gl::UnpackUnorm4x8]),
            _ => return self.arithmetic(shape),
        };
        let operand = self.operand(U32);
        self.glsl(op, shape, &[operand])
    }

    pub fn compare_floats(&mut self, shape: Shape) -> Id {
        use Op::*;
        let from = self.choose.float(shape.lanes);
        let op = self.choose.pick(&[&COMPARISONS[..], &[IsNan, IsInf]].concat());
        let operands = match op {
            IsNan | IsInf => vec![self.operand(from)],
            _ if self.choose.one_in(4) => vec![self.float_min_max(from), self.constant(&from.into())],
            _ => self.pair(from).to_vec(),
        };
        self.op(op, shape, &operands)
    }

    /// Stores the result of a function that may be off in the last places, and uses it no further.
    /// Its operands lie where it is well conditioned.
    pub fn approximate(&mut self) {
        use Gl::*;
        let vector = F32.of_lanes(3);
        // The function, the shapes of its result and operands, their number, and their range.
        let (ops, result, from, count, low, high): (&[Gl], _, _, _, _, _) = self.choose.pick(&[
            (&[Sin, Cos, Atan, Exp, Exp2, Sinh, Cosh, Tanh, Asinh][..], F32, F32, 1, -3.0, 3.0),
            (&[Tan, Asin, Acos, Atanh, Radians, Degrees], F32, F32, 1, -0.875, 0.875),
            (&[Log, Log2, Sqrt, InverseSqrt, Fract], F32, F32, 1, 0.125, 1000.0),
            (&[Acosh], F32, F32, 1, 1.5, 1000.0),
            (&[Pow, Atan2], F32, F32, 2, 0.25, 4.0),
            (&[Fma, FMix], F32, F32, 3, -2.0, 2.0),
            (&[Length], F32, vector, 1, -8.0, 8.0),
            (&[Distance], F32, vector, 2, -8.0, 8.0),
            (&[Normalize], vector, vector, 1, 0.25, 8.0),
            (&[Cross, Reflect], vector, vector, 2, -1.0, 1.0),
        ]);
        let op = self.choose.pick(ops);
        let operands: Vec<_> = (0..count).map(|_| self.within(from, low, high)).collect();
        let value = match self.choose.below(4) {
            3 if count == 2 && from == vector => self.op(Op::Dot, F32, &operands),
            3 if count == 2 => self.op(Op::FDiv, F32, &operands),
            _ if result == F32 => self.glsl(op, F32, &operands),
            lane => {
                let lanes = self.glsl(op, result, &operands);
                self.op(Op::CompositeExtract, F32, &[lanes, lane % 3])
            }
        };
        let value = self.op(Op::Bitcast, U32, &[value]);
        let index = APPROXIMATE.start + self.choose.below(APPROXIMATE.len() as u32);
        let pointer = self.word_pointer(index);
        self.emit(Op::Store, &[pointer, value]);
    }
}
