//! Integer and boolean expressions.

use spirv_fold::spirv::{Decoration, GlslStd450Op as Gl, Op};

use super::builder::{Builder, Id};
use super::operands::{Leaves, Maker};
use super::types::{Kind, Shape, Type, U32};

impl<'a> Builder<'a> {
    pub fn integer(&mut self, shape: Shape) -> Id {
        // Vulkan allows the bit instructions at 32 bits only.
        let (word, scalar) = (u32::from(shape.width == 32), u32::from(shape.lanes == 1));
        let makers: [(u32, Maker<'a>); 15] = [
            (12, Self::wrapping),
            (10, Self::chain),
            (5, Self::divide),
            (5, Self::shift),
            (3, Self::unary),
            (4, Self::min_max),
            (3, Self::sign_convert),
            (3, Self::zero_convert),
            (3, Self::reinterpret),
            (2, Self::truncate_float),
            (1, Self::without_wrapping),
            (2 * word, Self::bit_field),
            (2 * word, Self::count_bits),
            (2, Self::double_width),
            (scalar, Self::integer_dot),
        ];
        self.choose.weighted(&makers)(self, shape)
    }

    /// `shape`, or at times its twin of the other signedness, which most instructions take as well.
    fn loosely(&mut self, shape: Shape) -> Shape {
        let other = if shape.kind == Kind::Signed { Kind::Unsigned } else { Kind::Signed };
        if self.choose.one_in(6) { shape.of_kind(other) } else { shape }
    }

    /// An operand with no bits outside `mask`.
    pub fn masked(&mut self, shape: Shape, mask: u64) -> Id {
        if !self.choose.one_in(2) {
            return self.lanes(shape, |this| u64::from(this.choose.below(256)) & mask);
        }
        let operands = [self.operand(shape), self.splat(shape, mask)];
        self.op(Op::BitwiseAnd, shape, &operands)
    }

    pub fn wrapping(&mut self, shape: Shape) -> Id {
        use Op::*;
        let op = self.choose.pick(&[IAdd, ISub, IMul, BitwiseAnd, BitwiseOr, BitwiseXor]);
        let from = self.loosely(shape);
        let operands = self.pair(from);
        self.op(op, shape, &operands)
    }

    /// Related operations in a row on a value, each with a constant or with an earlier link.
    fn chain(&mut self, shape: Shape) -> Id {
        use Op::*;
        let family: &[Op] = self.choose.pick(&[
            &[IAdd, ISub, IAdd, SNegate, Not][..],
            &[IMul, IAdd, ShiftLeftLogical, SNegate],
            &[BitwiseAnd, BitwiseOr, BitwiseXor, Not],
            &[ShiftLeftLogical, ShiftRightLogical, ShiftRightArithmetic, BitwiseAnd],
            &[UDiv, UMod, IMul, ShiftRightLogical],
            &[SDiv, SRem, SMod, IMul, SNegate],
        ]);
        let inner = if family.contains(&UDiv) { shape.of_kind(Kind::Unsigned) } else { shape };
        let start =
            if self.leaves == Leaves::Any && self.choose.one_in(3) { Self::earlier } else { Self::unknown };
        let mut links = vec![start(self, &inner.into())];
        for _ in 0..2 + self.choose.below(2) {
            let (op, last) = (self.choose.pick(family), links[links.len() - 1]);
            let operands = match op {
                SNegate | Not => vec![last],
                UDiv | UMod | SDiv | SRem | SMod => vec![last, self.constant_divisor(inner)],
                ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => {
                    vec![last, self.lanes(inner, |this| this.choose.below(shape.width).into())]
                }
                _ => {
                    let earlier = self.choose.one_in(5).then(|| self.choose.pick(&links));
                    let other = earlier.unwrap_or_else(|| self.constant(&inner.into()));
                    if self.choose.one_in(3) { vec![other, last] } else { vec![last, other] }
                }
            };
            links.push(self.op(op, inner, &operands));
        }
        self.cast(links[links.len() - 1], inner, shape)
    }

    /// Neither zero nor minus one.
    fn constant_divisor(&mut self, shape: Shape) -> Id {
        self.lanes(shape, |this| {
            Some(this.bits(shape)).filter(|bits| ![0, shape.mask()].contains(bits)).unwrap_or(2)
        })
    }

    pub fn divide(&mut self, shape: Shape) -> Id {
        let ops = [Op::SDiv, Op::SRem, Op::SMod, Op::UDiv, Op::UMod, Op::UDiv, Op::UMod];
        let op = self.choose.pick(&ops[..if shape.kind == Kind::Signed { 3 } else { 7 }]);
        let dividend = self.operand(shape);
        let divisor = if self.choose.one_in(3) {
            let (divisor, one) = (self.operand(shape), self.splat(shape, 1));
            let next = self.op(Op::IAdd, shape, &[divisor, one]);
            let is_safe = self.op(Op::UGreaterThan, shape.bools(), &[next, one]);
            let fallback = self.constant_divisor(shape);
            self.op(Op::Select, shape, &[is_safe, divisor, fallback])
        } else {
            self.constant_divisor(shape)
        };
        self.op(op, shape, &[dividend, divisor])
    }

    pub fn shift(&mut self, shape: Shape) -> Id {
        let op = self.choose.pick(&[Op::ShiftLeftLogical, Op::ShiftRightLogical, Op::ShiftRightArithmetic]);
        let (base, amount) = (self.loosely(shape), self.choose.integer(shape.lanes));
        let operands = [self.operand(base), self.masked(amount, u64::from(shape.width) - 1)];
        self.op(op, shape, &operands)
    }

    fn unary(&mut self, shape: Shape) -> Id {
        let from = self.loosely(shape);
        let operand = [self.operand(from)];
        match self.choose.below(6) {
            0..2 => self.op(Op::Not, shape, &operand),
            2..4 => self.op(Op::SNegate, shape, &operand),
            4 => self.glsl(Gl::SAbs, shape, &operand),
            _ => self.glsl(Gl::SSign, shape, &operand),
        }
    }

    fn min_max(&mut self, shape: Shape) -> Id {
        let ops = self.choose.pick(&[[Gl::UMin, Gl::UMax, Gl::UClamp], [Gl::SMin, Gl::SMax, Gl::SClamp]]);
        let operands = self.pair(shape);
        self.min_max_or_clamp(shape, ops, operands, Self::operand)
    }

    /// The least or the greatest of `operands`, or what `third` gives clamped between them.
    pub fn min_max_or_clamp(
        &mut self,
        shape: Shape,
        ops: [Gl; 3],
        operands: [Id; 2],
        third: Maker<'a>,
    ) -> Id {
        match self.choose.pick(&ops) {
            op if op != ops[2] => self.glsl(op, shape, &operands),
            clamp => {
                let [low, high] = [ops[0], ops[1]].map(|op| self.glsl(op, shape, &operands));
                let value = third(self, shape);
                self.glsl(clamp, shape, &[value, low, high])
            }
        }
    }

    fn of_another_width(&mut self, shape: Shape) -> Id {
        let widths: Vec<_> = [32, 16, 8, 64].into_iter().filter(|&width| width != shape.width).collect();
        let from = self.loosely(shape).of_width(self.choose.pick(&widths));
        match self.choose.below(6) {
            0 => self.operand(from),
            1 => self.unknown(&from.into()),
            2 => self.sign_convert(from),
            3 if self.leaves != Leaves::Specialized => self.zero_convert(from),
            _ => self.operand(from),
        }
    }

    pub fn sign_convert(&mut self, shape: Shape) -> Id {
        let operand = self.of_another_width(shape);
        self.op(Op::SConvert, shape, &[operand])
    }

    fn zero_convert(&mut self, shape: Shape) -> Id {
        let (operand, unsigned) = (self.of_another_width(shape), shape.of_kind(Kind::Unsigned));
        let converted = self.op(Op::UConvert, unsigned, &[operand]);
        self.cast(converted, unsigned, shape)
    }

    /// The bits of another shape of the same size.
    fn reinterpret(&mut self, shape: Shape) -> Id {
        let (size, width) = (shape.width * shape.lanes, self.choose.pick(&[32, 16, 8, 64]));
        let fits = size.is_multiple_of(width) && size / width <= 4;
        let from = if fits { shape.of_width(width).of_lanes(size / width) } else { shape };
        let from = from.of_kind(self.choose.pick(&[Kind::Unsigned, Kind::Signed, Kind::Float]));
        match from.kind {
            Kind::Float if from.width == 8 => self.wrapping(shape),
            Kind::Float if shape == U32 && !self.is_portable() && self.choose.one_in(2) => self.pack(),
            Kind::Float => {
                let number = self.number(from);
                self.op(Op::Bitcast, shape, &[number])
            }
            _ => {
                let operand = self.operand(from);
                self.op(Op::Bitcast, shape, &[operand])
            }
        }
    }

    /// Sums that are decorated as not wrapping, and do not, though their constants' sum may.
    fn without_wrapping(&mut self, shape: Shape) -> Id {
        let (small, least) = (self.masked(shape, 31), self.splat(shape, 1 << (shape.width - 1)));
        let mut sum = self.op(Op::BitwiseOr, shape, &[small, least]);
        for _ in 0..2 {
            let step = self.splat(shape, 3 << (shape.width - 3));
            sum = self.op(Op::IAdd, shape, &[sum, step]);
            if self.has_1_4() {
                self.decorate(sum, Decoration::NoSignedWrap, &[]);
            }
        }
        sum
    }

    fn bit_field(&mut self, shape: Shape) -> Id {
        let [offset, count] = if self.choose.one_in(2) {
            [self.masked(U32, 15), self.masked(U32, 15)]
        } else {
            let count = self.choose.pick(&[0, 32, 1, 31, 8, 5]);
            [self.choose.below(33 - count), count].map(|bits| self.splat(U32, bits.into()))
        };
        let base = self.operand(shape);
        match self.choose.pick(&[Op::BitFieldUExtract, Op::BitFieldSExtract, Op::BitFieldInsert]) {
            Op::BitFieldInsert => {
                let field = self.operand(shape);
                self.op(Op::BitFieldInsert, shape, &[base, field, offset, count])
            }
            op => self.op(op, shape, &[base, offset, count]),
        }
    }

    fn count_bits(&mut self, shape: Shape) -> Id {
        let operand = [self.operand(shape)];
        match self.choose.below(5) {
            0 => self.op(Op::BitCount, shape, &operand),
            1 => self.op(Op::BitReverse, shape, &operand),
            n => self.glsl([Gl::FindILsb, Gl::FindUMsb, Gl::FindSMsb][n as usize - 2], shape, &operand),
        }
    }

    /// One half of a sum with its carry, or of a full product.
    fn double_width(&mut self, shape: Shape) -> Id {
        let ops = [Op::SMulExtended, Op::UMulExtended, Op::IAddCarry, Op::ISubBorrow];
        let op = if shape.kind == Kind::Signed { ops[0] } else { self.choose.pick(&ops) };
        let operands = self.pair(shape);
        let halves = self.op(op, Type::Struct(vec![shape.into(); 2]), &operands);
        let half = self.choose.pick(&[1, 0, 1]);
        self.op(Op::CompositeExtract, shape, &[halves, half])
    }

    fn integer_dot(&mut self, shape: Shape) -> Id {
        let width = self.choose.pick(&[8, 16, 32]).min(shape.width);
        let vector = U32.of_width(width).of_lanes(self.choose.vector_lanes());
        let ops = [Op::SDot, Op::SUDot, Op::UDot];
        let op = self.choose.pick(&ops[..if shape.kind == Kind::Signed { 2 } else { 3 }]);
        let operands = self.pair(vector);
        self.op(op, shape, &operands)
    }

    pub fn boolean(&mut self, shape: Shape) -> Id {
        let makers: [(u32, Maker<'a>); 5] = [
            (6, Self::compare_integers),
            (3, Self::logical),
            (2, Self::negation),
            (4, Self::compare_floats),
            (u32::from(shape.lanes == 1), Self::any_or_all),
        ];
        self.choose.weighted(&makers)(self, shape)
    }

    pub fn compare_integers(&mut self, shape: Shape) -> Id {
        let from = self.choose.integer(shape.lanes);
        let operands = if self.choose.one_in(2) {
            [self.expression(&from.into()), self.constant(&from.into())]
        } else {
            self.pair(from)
        };
        self.comparison(from, operands)
    }

    /// Compares two integers of the shape `from` in some way.
    pub fn comparison(&mut self, from: Shape, operands: [Id; 2]) -> Id {
        use Op::*;
        let unsigned = [IEqual, ULessThan, ULessThanEqual, UGreaterThan, UGreaterThanEqual];
        let signed = [INotEqual, SLessThan, SLessThanEqual, SGreaterThan, SGreaterThanEqual];
        let op = self.choose.pick([unsigned, signed].as_flattened());
        self.op(op, from.bools(), &operands)
    }

    pub fn logical(&mut self, shape: Shape) -> Id {
        let op = self.choose.pick(&[Op::LogicalAnd, Op::LogicalOr, Op::LogicalEqual, Op::LogicalNotEqual]);
        let operands = self.pair(shape);
        self.op(op, shape, &operands)
    }

    pub fn negation(&mut self, shape: Shape) -> Id {
        let operand =
            if self.choose.one_in(3) { self.operand(shape) } else { self.expression(&shape.into()) };
        self.op(Op::LogicalNot, shape, &[operand])
    }

    fn any_or_all(&mut self, shape: Shape) -> Id {
        let (op, lanes) = (self.choose.pick(&[Op::Any, Op::All]), self.choose.vector_lanes());
        let operand = self.operand(shape.of_lanes(lanes));
        self.op(op, shape, &[operand])
    }
}
