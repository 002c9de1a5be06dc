//! Comparisons that the range of an integer decides, or only just does not. All constants are small or lie at
//! an end of their type, so that they often meet.

use spirv_fold::spirv::{GlslStd450Op as Gl, Op};

use super::builder::{Builder, Id, Value};
use super::types::{BOOL, Kind, Shape};

impl Builder<'_> {
    /// Questions about an input.
    pub fn ranged_input(&mut self) {
        let shape = self.choose.integer(1);
        let input = self.input(&shape.into());
        let mask = self.splat(shape, 15);
        let start =
            if self.choose.one_in(4) { input } else { self.op(Op::BitwiseAnd, shape, &[input, mask]) };
        match self.choose.below(6) {
            0 | 1 => self.ranged(start, shape),
            2 => self.related(input, shape),
            3 => self.short_circuit(start, shape),
            4 => self.tagged(start, shape),
            _ => self.in_a_lane(start, shape),
        }
    }

    fn compared(&mut self, x: Id, shape: Shape) -> Id {
        let bound = self.edge_constant(shape);
        self.comparison(shape, [x, bound])
    }

    /// `condition ? a : b`, as a select or a phi.
    fn either(&mut self, condition: Id, shape: Shape, [a, b]: [Id; 2]) -> Id {
        if self.choose.one_in(2) {
            return self.op(Op::Select, shape, &[condition, a, b]);
        }
        let edges = self.only_if(condition, |_| ());
        self.op(Op::Phi, shape, &[b, edges[0].0, a, edges[1].0])
    }

    /// Questions behind `a && b` or `a || b`, or behind its opposite.
    fn short_circuit(&mut self, x: Id, shape: Shape) {
        let [a, b] = [(); 2].map(|()| self.compared(x, shape));
        let guard = if self.choose.one_in(2) { self.op(Op::LogicalNot, BOOL, &[a]) } else { a };
        let both = self.either(guard, BOOL, [b, a]);
        let condition = if self.choose.one_in(2) { self.op(Op::LogicalNot, BOOL, &[both]) } else { both };
        self.only_if(condition, |this| this.ask_about(x, shape));
    }

    /// An option of `x`, whose payload is asked about behind a test of its tag.
    fn tagged(&mut self, x: Id, shape: Shape) {
        let (is_some, otherwise) = (self.compared(x, shape), self.edge_constant(shape));
        let tags = [1, 0].map(|tag| self.splat(shape, tag));
        let [tag, payload] = [tags, [x, otherwise]].map(|values| self.either(is_some, shape, values));
        let tested = self.choose.pick(&tags);
        let condition = self.comparison(shape, [tag, tested]);
        self.only_if(condition, |this| this.ask_about(payload, shape));
        if self.choose.one_in(2) {
            self.switch_on(tag, shape, |_| ());
        }
    }

    /// Questions about one lane of a vector, whose lanes have different bounds.
    fn in_a_lane(&mut self, x: Id, shape: Shape) {
        let pair = shape.of_lanes(2);
        let bounds = [(); 2].map(|()| self.edge_constant(shape));
        let [xs, bounds] = [[x; 2], bounds].map(|lanes| self.op(Op::CompositeConstruct, pair, &lanes));
        let bounding = self.choose.pick(&[Gl::UMin, Gl::UMax, Gl::SMin, Gl::SMax]);
        let (bounded, lane) = (self.glsl(bounding, pair, &[xs, bounds]), self.choose.below(2));
        let id = self.op(Op::CompositeExtract, shape, &[bounded, lane]);
        self.ask_about(id, shape);
    }

    /// Comparisons of `x` with one other value, each in a branch on the one before.
    fn related(&mut self, x: Id, shape: Shape) {
        // With another top bit, the signed order is the reverse of the unsigned.
        let flip = self.choose.pick(&[0, 1, !(shape.mask() >> 1), !(shape.mask() >> 1)]) & shape.mask();
        let flip = self.splat(shape, flip);
        let y = self.op(Op::BitwiseXor, shape, &[x, flip]);
        let [outer, inner] = [(); 2].map(|()| self.comparison(shape, [x, y]));
        self.only_if(outer, |this| {
            this.only_if(inner, |this| {
                for operands in [[x, y], [y, x], [x, y]] {
                    let id = this.comparison(shape, operands);
                    this.observe(Value { id, ty: BOOL.into() });
                }
            });
        });
    }

    /// Questions about the scalar `x`, perhaps in a branch on it.
    pub fn ranged(&mut self, x: Id, shape: Shape) {
        if self.choose.one_in(2) {
            return self.ask_about(x, shape);
        }
        let condition = self.compared(x, shape);
        self.only_if(condition, |this| this.ask_about(x, shape));
    }

    fn edge_constant(&mut self, shape: Shape) -> Id {
        let base = self.choose.pick(&[0, 0, 0, 12, shape.mask() >> 1]);
        let bits = base.wrapping_add_signed(i64::from(self.choose.below(8)) - 3);
        self.splat(shape, bits & shape.mask())
    }

    fn ask_about(&mut self, mut x: Id, shape: Shape) {
        for _ in 0..3 {
            let id = self.compared(x, shape);
            self.observe(Value { id, ty: BOOL.into() });
            let small = 2 + u64::from(self.choose.below(3));
            let (k, small) = (self.edge_constant(shape), self.splat(shape, small));
            let bounding = self.choose.pick(&[Gl::UMin, Gl::UMax, Gl::SMin, Gl::SMax]);
            let moving = self.choose.pick(&[Op::IAdd, Op::ISub]);
            let scaling = self.choose.pick(&[
                Op::IMul,
                Op::UDiv,
                Op::UMod,
                Op::ShiftRightLogical,
                Op::ShiftRightArithmetic,
            ]);
            // Only an unsigned type takes these two.
            let is_unsigned = shape.kind == Kind::Unsigned;
            let scaling =
                if is_unsigned || !matches!(scaling, Op::UDiv | Op::UMod) { scaling } else { Op::IMul };
            x = match self.choose.below(3) {
                0 => self.glsl(bounding, shape, &[x, k]),
                1 => self.op(moving, shape, &[x, k]),
                _ => self.op(scaling, shape, &[x, small]),
            };
        }
        self.observe(Value { id: x, ty: shape.into() });
    }
}
