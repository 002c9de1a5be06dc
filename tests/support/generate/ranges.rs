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
        if self.choose.one_in(3) { self.related(input, shape) } else { self.ranged(start, shape) }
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
        let bound = self.edge_constant(shape);
        let condition = self.comparison(shape, [x, bound]);
        self.only_if(condition, |this| this.ask_about(x, shape));
    }

    fn edge_constant(&mut self, shape: Shape) -> Id {
        let base = self.choose.pick(&[0, 0, 0, 12, shape.mask() >> 1]);
        let bits = base.wrapping_add_signed(i64::from(self.choose.below(8)) - 3);
        self.splat(shape, bits & shape.mask())
    }

    fn ask_about(&mut self, mut x: Id, shape: Shape) {
        for _ in 0..3 {
            let bound = self.edge_constant(shape);
            let id = self.comparison(shape, [x, bound]);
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
