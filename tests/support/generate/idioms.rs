//! The shapes that rules look for, on values that are not known, with constants at and next to the
//! points where a rule stops being true. Random expressions come upon few of them.

use spirv_fold::spirv::{GlslStd450Op as Gl, Op};

use super::builder::{Builder, Id, Value};
use super::types::{F32, Kind, Shape, U32};
use super::{DENSE, SPECIAL};

const SHIFTS: [Op; 3] = [Op::ShiftLeftLogical, Op::ShiftRightLogical, Op::ShiftRightArithmetic];
const DIVISIONS: [Op; 5] = [Op::UMod, Op::UDiv, Op::SDiv, Op::SRem, Op::SMod];

type Idiom<'a> = fn(&mut Builder<'a>, Shape) -> Value;

fn value(id: Id, shape: Shape) -> Value {
    Value { id, ty: shape.into() }
}

impl<'a> Builder<'a> {
    /// Observes a few idioms.
    pub fn idioms(&mut self) {
        let idioms: [(u32, Idiom<'a>); 16] = [
            (4, |this, shape| this.two_steps(shape, &SHIFTS)),
            (3, |this, shape| this.two_steps(shape, &DIVISIONS[..2])),
            (4, Self::mixed_steps),
            (2, Self::compared_with_bound),
            (2, Self::undone),
            (2, Self::shared_operand),
            (2, Self::on_a_choice),
            (2, Self::uneven_lanes),
            (1, Self::with_itself),
            (1, Self::constants_on_both_sides),
            (u32::from(!self.is_portable()), Self::float_undone),
            (u32::from(!self.is_portable()), Self::scaled),
            (1, Self::resized_twice),
            (1, Self::selected_twice),
            (3, Self::float_comparison),
            (3 * u32::from(!self.is_portable()), Self::float_near_identity),
        ];
        for _ in 0..=self.choose.pick(&[0, 3, 3, 3]) {
            let lanes = self.choose.weighted(&[(7, 1), (1, 2)]);
            let shape = self.choose.integer(lanes).of_kind(Kind::Unsigned);
            let value = self.choose.weighted(&idioms)(self, shape);
            self.observe(value);
        }
    }

    /// `id`, a scalar, in each lane of `shape`.
    fn spread(&mut self, shape: Shape, id: Id) -> Id {
        if shape.lanes == 1 {
            id
        } else {
            self.op(Op::CompositeConstruct, shape, &vec![id; shape.lanes as usize])
        }
    }

    /// An input with many bits set, the top one among them in some run.
    fn dense(&mut self, shape: Shape) -> Id {
        let word = self.load_word(DENSE);
        let id = match shape.width {
            32 => word,
            64 => {
                let halves = self.spread(U32.of_lanes(2), word);
                self.op(Op::Bitcast, shape.scalar(), &[halves])
            }
            _ => self.op(Op::UConvert, shape.scalar(), &[word]),
        };
        self.spread(shape, id)
    }

    /// An input that is a NaN or negative zero in some run, or has all its digits.
    fn special(&mut self, shape: Shape) -> Id {
        let index = self.choose.pick(&[SPECIAL[1], SPECIAL[1], SPECIAL[0], DENSE]);
        let word = self.load_word(index);
        let id = self.float_of_bits(shape.scalar(), word);
        self.spread(shape, id)
    }

    /// `x op k`, with `k` changed as little as makes that defined.
    fn step(&mut self, op: Op, shape: Shape, x: Id, k: u64) -> Id {
        let k = match k & shape.mask() {
            k if SHIFTS.contains(&op) => k % u64::from(shape.width),
            k if DIVISIONS.contains(&op) && (k == 0 || k == shape.mask()) => 3,
            k => k,
        };
        let k = self.splat(shape, k);
        self.op(op, shape, &[x, k])
    }

    /// A constant for `op`.
    fn first_constant(&mut self, op: Op, shape: Shape) -> u64 {
        let power = 1 << self.choose.below(shape.width);
        match self.choose.below(4) {
            _ if SHIFTS.contains(&op) => self.choose.below(shape.width).into(),
            0 => 2 + u64::from(self.choose.below(30)),
            1 => power,
            2 => self.choose.pick(&[power - 1, power + 1, power.wrapping_mul(3)]) & shape.mask(),
            _ => self.bits(shape),
        }
    }

    /// `bits`, or one of its neighbours.
    fn near(&mut self, bits: u64) -> u64 {
        bits.wrapping_add_signed(self.choose.pick(&[0, 0, 1, -1]))
    }

    /// Two of `ops` in a row, most often the same, whose constants match or together fill the width.
    fn two_steps(&mut self, shape: Shape, ops: &[Op]) -> Value {
        let first = self.choose.pick(ops);
        let second = if self.choose.one_in(2) { self.choose.pick(ops) } else { first };
        let a = self.first_constant(first, shape);
        // A shift counts as the factor that it stands for.
        let factor = if SHIFTS.contains(&first) { 1 << a } else { a.max(1) };
        let related = if SHIFTS.contains(&second) {
            self.choose.pick(&[factor.ilog2(), shape.width - factor.ilog2()]).into()
        } else {
            let overflowing = (shape.mask() / factor).wrapping_add(1);
            self.choose.pick(&[factor, factor / 2, factor.wrapping_mul(2), overflowing, overflowing, !factor])
        };
        let (x, b) = (self.dense(shape), self.near(related));
        let inner = self.step(first, shape, x, a);
        value(self.step(second, shape, inner, b), shape)
    }

    fn mixed_steps(&mut self, shape: Shape) -> Value {
        use Op::*;
        let ops: &[Op] = self.choose.pick(&[
            &DIVISIONS[2..],
            &[IMul, UDiv, SDiv, ShiftRightLogical],
            &[BitwiseAnd, BitwiseOr, BitwiseXor, IAdd],
            &[BitwiseAnd, ShiftLeftLogical, ShiftRightArithmetic, UMod, SMod],
        ]);
        self.two_steps(shape, ops)
    }

    /// `(x op a) op (y op b)`, where the outer operation may be another.
    fn constants_on_both_sides(&mut self, shape: Shape) -> Value {
        let ops = [Op::IAdd, Op::ISub, Op::IMul, Op::BitwiseAnd, Op::BitwiseOr, Op::BitwiseXor];
        let first = self.choose.pick(&ops);
        let outer = if self.choose.one_in(3) { self.choose.pick(&ops) } else { first };
        let sides = [self.dense(shape), self.input(&shape.into())].map(|x| {
            let inner = if ops[..2].contains(&first) { self.choose.pick(&ops[..2]) } else { first };
            let k = self.first_constant(inner, shape);
            self.step(inner, shape, x, k)
        });
        value(self.op(outer, shape, &sides), shape)
    }

    /// A value whose range is known, compared with an end of that range.
    fn compared_with_bound(&mut self, shape: Shape) -> Value {
        let op =
            self.choose.pick(&[Op::BitwiseAnd, Op::UMod, Op::BitwiseOr, Op::ShiftRightLogical, Op::IAdd]);
        let (x, k) = (self.dense(shape), self.first_constant(op, shape));
        let (bounded, bound) = if self.choose.one_in(2) {
            let (op, limit) =
                (self.choose.pick(&[Gl::UMin, Gl::UMax, Gl::SMin, Gl::SMax]), self.splat(shape, k));
            (self.glsl(op, shape, &[x, limit]), k)
        } else {
            (self.step(op, shape, x, k), if SHIFTS.contains(&op) { shape.mask() >> k } else { k })
        };
        let bound = self.near(bound) & shape.mask();
        let mut operands = [bounded, self.splat(shape, bound)];
        operands.rotate_left(self.choose.below(2) as usize);
        for _ in 0..3 {
            let result = self.comparison(shape, operands);
            self.observe(value(result, shape.bools()));
        }
        value(bounded, shape)
    }

    /// `(x op y) op y` in any order, with operations that may cancel or absorb one another.
    fn undone(&mut self, shape: Shape) -> Value {
        use Op::*;
        let ops: &[Op] =
            self.choose.pick(&[&[IAdd, ISub][..], &[IAdd, ISub], &[BitwiseAnd, BitwiseOr, BitwiseXor]]);
        let (mut x, y) = (self.dense(shape), self.input(&shape.into()));
        for _ in 0..2 {
            let (op, negation) = (self.choose.pick(ops), if ops[0] == IAdd { SNegate } else { Not });
            let mut operands = [x, if self.choose.one_in(6) { self.op(negation, shape, &[y]) } else { y }];
            operands.rotate_left(self.choose.below(2) as usize);
            x = self.op(op, shape, &operands);
        }
        value(x, shape)
    }

    /// `(x op y) op (x op z)` in any order, where `y` and `z` are mostly constants.
    fn shared_operand(&mut self, shape: Shape) -> Value {
        use Op::*;
        let ops: &[Op] = self.choose.pick(&[&[IAdd, ISub][..], &[BitwiseAnd, BitwiseOr, BitwiseXor]]);
        let x = self.dense(shape);
        let sides = [(); 2].map(|()| {
            let other = if self.choose.one_in(4) { Self::input } else { Self::constant };
            let (op, mut operands) = (self.choose.pick(ops), [x, other(self, &shape.into())]);
            operands.rotate_left(self.choose.below(2) as usize);
            self.op(op, shape, &operands)
        });
        let op = self.choose.pick(ops);
        value(self.op(op, shape, &sides), shape)
    }

    /// A choice between constants, combined with a constant or with another choice.
    fn on_a_choice(&mut self, shape: Shape) -> Value {
        use Op::*;
        let is_float = !self.is_portable() && self.choose.one_in(3);
        let shape = if is_float { self.choose.float(shape.lanes) } else { shape };
        let choice = |this: &mut Self, condition| {
            let [a, b] = [(); 2].map(|()| this.constant(&shape.into()));
            this.op(Select, shape, &[condition, a, b])
        };
        let [condition, other] = [(); 2].map(|()| self.input(&shape.bools().into()));
        let second = match self.choose.pick(&[None, None, Some(condition), Some(other)]) {
            Some(condition) => choice(self, condition),
            None => self.constant(&shape.into()),
        };
        let mut operands = [choice(self, condition), second];
        operands.rotate_left(self.choose.below(2) as usize);
        let op = self.choose.pick(if is_float {
            &[FAdd, FSub, FMul, FDiv]
        } else {
            &[IAdd, ISub, IMul, BitwiseXor]
        });
        value(self.op(op, shape, &operands), shape)
    }

    /// Two steps on a vector, with other constants in each lane.
    fn uneven_lanes(&mut self, shape: Shape) -> Value {
        use Op::*;
        let shape = shape.of_lanes(2);
        let mut x = self.dense(shape);
        let amounts = [(); 2].map(|()| self.choose.pick(&[0, 1, 4, 3]));
        let first = [ShiftLeftLogical, BitwiseAnd, ISub, IMul, BitwiseOr];
        for ops in [&first[..], &[BitwiseAnd, ShiftRightLogical, UMod]] {
            let op = self.choose.pick(ops);
            let lanes = amounts.map(|amount: u64| {
                let bits = match op {
                    ShiftLeftLogical | ShiftRightLogical => amount,
                    BitwiseAnd => self.near(1 << amount).wrapping_sub(1),
                    _ => self.near(1 << amount).max(1),
                };
                self.splat(shape.scalar(), bits)
            });
            let k = self.declare(ConstantComposite, shape, &lanes);
            x = self.op(op, shape, &[x, k]);
        }
        value(x, shape)
    }

    /// An odd value over itself, or a product of two values that may both be negated.
    fn with_itself(&mut self, shape: Shape) -> Value {
        let x = self.dense(shape);
        let (x, op) =
            (self.step(Op::BitwiseOr, shape, x, 1), self.choose.pick(&[Op::IMul, Op::UDiv, Op::UMod]));
        let operands =
            [(); 2].map(|()| if self.choose.one_in(3) { x } else { self.op(Op::SNegate, shape, &[x]) });
        let operands = if op == Op::IMul { operands } else { [operands[0], x] };
        value(self.op(op, shape, &operands), shape)
    }

    /// `(x op y) op y` in any order on floats, which cancels only under fast math.
    fn float_undone(&mut self, Shape { lanes, .. }: Shape) -> Value {
        let (shape, ops) =
            (F32.of_lanes(lanes), self.choose.pick(&[[Op::FAdd, Op::FSub], [Op::FMul, Op::FDiv]]));
        let [mut x, y] = [(); 2].map(|()| self.special(shape));
        for _ in 0..2 {
            let (op, mut operands) = (self.choose.pick(&ops), [x, y]);
            operands.rotate_left(self.choose.below(2) as usize);
            x = self.op(op, shape, &operands);
        }
        value(x, shape)
    }

    /// A vector times a scalar, which is then divided by that, or added to another such product.
    fn scaled(&mut self, _: Shape) -> Value {
        let shape = F32.of_lanes(2);
        let ([v, w], x) = ([(); 2].map(|()| self.special(shape)), self.special(F32));
        let product = self.op(Op::VectorTimesScalar, shape, &[v, x]);
        let (op, other) = match self.choose.one_in(2) {
            true => (Op::FDiv, self.spread(shape, x)),
            false => (Op::FAdd, self.op(Op::VectorTimesScalar, shape, &[w, x])),
        };
        value(self.op(op, shape, &[product, other]), shape)
    }

    /// Two changes of width, often there and back.
    fn resized_twice(&mut self, from: Shape) -> Value {
        let (mut x, mut shape) = (self.dense(from), from);
        for is_last in [false, true] {
            let width = if is_last && !self.choose.one_in(3) {
                from.width
            } else {
                self.choose.pick(&[16, 8, 64, 32])
            };
            if width != shape.width {
                let op = self.choose.pick(&[Op::UConvert, Op::SConvert]);
                shape = shape.of_width(width);
                x = self.op(op, shape, &[x]);
            }
        }
        value(x, shape)
    }

    /// A selection within another on the same condition, or on its negation.
    fn selected_twice(&mut self, shape: Shape) -> Value {
        let mut condition = self.input(&shape.bools().into());
        let mut x = self.dense(shape);
        for _ in 0..2 {
            let mut arms = [x, self.constant(&shape.into())];
            arms.rotate_left(self.choose.below(2) as usize);
            x = self.op(Op::Select, shape, &[condition, arms[0], arms[1]]);
            if self.choose.one_in(3) {
                condition = self.op(Op::LogicalNot, shape.bools(), &[condition]);
            }
        }
        value(x, shape)
    }

    /// A float that may be a NaN, compared with itself, with its bound or with anything, and at times negated.
    fn float_comparison(&mut self, Shape { lanes, .. }: Shape) -> Value {
        let shape = self.choose.float(lanes);
        let x = self.special(shape);
        let (operands, is_negated) = match self.choose.below(4) {
            0 | 1 => ([x, x], false),
            2 => ([x, self.constant(&shape.into())], true),
            _ => {
                let (op, bound) = (self.choose.pick(&[Gl::NMin, Gl::NMax]), self.float(shape, 0.5));
                ([self.glsl(op, shape, &[x, bound]), bound], false)
            }
        };
        let op = self.choose.pick(&super::floats::COMPARISONS);
        let result = self.op(op, shape.bools(), &operands);
        value(
            if is_negated { self.op(Op::LogicalNot, shape.bools(), &[result]) } else { result },
            shape.bools(),
        )
    }

    /// Arithmetic that would be an identity, but for NaNs, signed zeros and rounding.
    fn float_near_identity(&mut self, Shape { lanes, .. }: Shape) -> Value {
        let shape = F32.of_lanes(lanes);
        let (x, op) = (self.special(shape), self.choose.pick(&[Op::FAdd, Op::FSub, Op::FMul, Op::FDiv]));
        let other = match self.choose.pick(&[Some(0.0), None, Some(1.0), Some(0.0), Some(3.0), Some(-1.0)]) {
            Some(constant) => self.float(shape, constant),
            None => x,
        };
        let operands = if self.choose.one_in(3) { [other, x] } else { [x, other] };
        value(self.op(op, shape, &operands), shape)
    }
}
