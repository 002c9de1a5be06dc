//! Constants, weighted to the values at which rules and arithmetic change their behaviour.

use spirv_fold::spirv::{Decoration, Op};

use super::builder::{Builder, Id, Value};
use super::types::{Kind, Shape, Type};

/// The words of a literal (SPIR-V 2.2.1).
pub fn literal(shape: Shape, bits: u64) -> Vec<u32> {
    let negative = shape.kind == Kind::Signed && bits >> (shape.width - 1) & 1 == 1;
    let bits = if negative { bits | !shape.mask() } else { bits & shape.mask() };
    [bits as u32, (bits >> 32) as u32][..shape.width.div_ceil(32) as usize].to_vec()
}

/// The number of fraction bits of a float, and its exponent's bias.
pub fn float_format(shape: Shape) -> (u32, u64) {
    match shape.width {
        16 => (10, 15),
        32 => (23, 127),
        _ => (52, 1023),
    }
}

/// The bits of `value`, which is zero or fits a normal float of this width.
pub fn float_bits(shape: Shape, value: f64) -> u64 {
    let ((fraction, bias), bits) = (float_format(shape), value.abs().to_bits());
    let magnitude = (bits >> (52 - fraction)).saturating_sub((1023 - bias) << fraction);
    u64::from(value < 0.0) << (shape.width - 1) | magnitude
}

impl Builder<'_> {
    /// The bits of one lane.
    pub fn bits(&mut self, shape: Shape) -> u64 {
        match shape.kind {
            Kind::Bool => self.choose.below(2).into(),
            Kind::Float => self.some_float(shape),
            _ => {
                self.last_bits = self.some_integer(shape);
                self.last_bits & shape.mask()
            }
        }
    }

    fn some_integer(&mut self, shape: Shape) -> u64 {
        let (top, last) = (1u64 << (shape.width - 1), self.last_bits);
        match self.choose.below(16) {
            0..2 => self.choose.below(2).into(),
            2..5 => self.choose.below(9).into(),
            5 => !u64::from(self.choose.below(8)),
            6..8 => self.choose.pick(&[u64::MAX, top, top - 1, top + 1, u64::MAX]),
            8..10 => 1 << self.choose.below(shape.width),
            10 => (1 << self.choose.below(shape.width)) - 1,
            11 => u64::MAX << self.choose.below(shape.width),
            12..14 => self.choose.pick(&[last, last.wrapping_neg(), !last, last.wrapping_add(1), last]),
            _ => self.choose.noise(),
        }
    }

    fn some_float(&mut self, shape: Shape) -> u64 {
        let (fraction, bias) = float_format(shape);
        let (smallest, one, infinity) = (1 << fraction, bias << fraction, (2 * bias + 1) << fraction);
        let magnitude = match self.choose.below(if self.is_portable() { 8 } else { 12 }) {
            0..3 => float_bits(shape, self.choose.pick(&[0.0, 1.0, 2.0, 0.5])),
            3..5 => float_bits(shape, f64::from(self.choose.below(40)) / 4.0),
            5 => self.choose.pick(&[one + 1, one - 1, one - smallest - 1, (bias + 14) << fraction]),
            6..8 => one - 4 * smallest + self.choose.noise() % (12 * smallest),
            8..10 => self.choose.pick(&[infinity, infinity | smallest >> 1, 0, infinity + 1]),
            10 => self.choose.pick(&[1, smallest - 1, smallest, infinity - 1, infinity - smallest]),
            _ => self.choose.noise() & shape.mask() >> 1,
        };
        let negative = self.choose.one_in(3) && (magnitude != 0 || !self.is_portable());
        u64::from(negative) << (shape.width - 1) | magnitude
    }

    /// A constant with what `lane` gives: most often once for all lanes, as rules like it.
    pub fn lanes(&mut self, shape: Shape, mut lane: impl FnMut(&mut Self) -> u64) -> Id {
        if shape.lanes == 1 || !self.choose.one_in(2) {
            let bits = lane(self);
            return self.splat(shape, bits);
        }
        let lanes = (0..shape.lanes).map(|_| {
            let bits = lane(self);
            self.splat(shape.scalar(), bits)
        });
        let lanes: Vec<_> = lanes.collect();
        self.declare(Op::ConstantComposite, shape, &lanes)
    }

    pub fn splat(&mut self, shape: Shape, bits: u64) -> Id {
        match shape.kind {
            _ if shape.lanes > 1 => {
                let lane = self.splat(shape.scalar(), bits);
                self.declare(Op::ConstantComposite, shape, &vec![lane; shape.lanes as usize])
            }
            Kind::Bool => self.declare([Op::ConstantFalse, Op::ConstantTrue][bits as usize], shape, &[]),
            _ => self.declare(Op::Constant, shape, &literal(shape, bits)),
        }
    }

    pub fn float(&mut self, shape: Shape, value: f64) -> Id {
        self.splat(shape, float_bits(shape, value))
    }

    pub fn constant(&mut self, ty: &Type) -> Id {
        match ty {
            _ if self.choose.one_in(24) => self.declare(Op::ConstantNull, ty, &[]),
            Type::Lanes(shape) => self.lanes(*shape, |this| this.bits(*shape)),
            _ => {
                let members: Vec<_> = ty.members().iter().map(|member| self.constant(member)).collect();
                self.declare(Op::ConstantComposite, ty, &members)
            }
        }
    }

    /// A specialization constant with a `SpecId`, or a composite of them and plain constants.
    pub fn spec_constant(&mut self, ty: &Type) -> Id {
        let known = self.spec_values.iter().filter(|value| value.ty == *ty).map(|value| value.id).collect();
        if let Some(id) = self.choose.recent(known).filter(|_| !self.choose.one_in(3)) {
            return id;
        }
        let type_id = self.type_id(ty);
        let id = match *ty {
            Type::Lanes(shape) if shape.lanes == 1 => {
                let (default, value) = (self.bits(shape), self.bits(shape));
                let id = match shape.kind {
                    Kind::Bool if default == 0 => self.global(Op::SpecConstantFalse, type_id, &[]),
                    Kind::Bool => self.global(Op::SpecConstantTrue, type_id, &[]),
                    _ => self.global(Op::SpecConstant, type_id, &literal(shape, default)),
                };
                let spec_id = self.specs.len() as u32;
                self.decorate(id, Decoration::SpecId, &[spec_id]);
                self.specs.push((spec_id, value.to_le_bytes()[..shape.width as usize / 8].to_vec()));
                id
            }
            _ => {
                let member =
                    |ty| if self.choose.one_in(3) { self.constant(ty) } else { self.spec_constant(ty) };
                let members = ty.members();
                let members: Vec<_> = members.iter().map(member).collect();
                self.global(Op::SpecConstantComposite, type_id, &members)
            }
        };
        self.spec_values.push(Value { id, ty: ty.clone() });
        id
    }
}
