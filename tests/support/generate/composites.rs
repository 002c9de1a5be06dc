//! Instructions that move values of any type about.

use spirv_fold::spirv::Op;

use super::builder::{Builder, Id};
use super::operands::Leaves;
use super::types::{BOOL, Shape, Type};

impl Builder<'_> {
    pub fn rearranged(&mut self, ty: &Type) -> Id {
        let is_composite = !ty.members().is_empty();
        match (self.choose.below(12), ty) {
            (0..3, _) if is_composite => self.construct(ty),
            (3..5, _) if is_composite => self.insert(ty),
            (5, _) if is_composite => self.fill_undefined(ty),
            (6..9, &Type::Lanes(shape)) if is_composite => self.shuffle(shape),
            (6..8, &Type::Lanes(shape)) => {
                let vector = shape.of_lanes(self.choose.vector_lanes());
                let operands = [self.operand(vector), self.index(vector.lanes)];
                self.op(Op::VectorExtractDynamic, ty, &operands)
            }
            (0..3 | 9, _) => self.select(ty),
            (10, _) => {
                let operand = self.operand(ty);
                self.op(Op::CopyObject, ty, &[operand])
            }
            _ => self.extract(ty),
        }
    }

    /// An index below `count` that may take folding to know, or not be known at all.
    pub fn index(&mut self, count: u32) -> Id {
        let shape = self.choose.integer(1);
        let shape = if self.is_portable() { shape.of_width(32) } else { shape };
        self.masked(shape, (1 << count.ilog2()) - 1)
    }

    pub fn select(&mut self, ty: &Type) -> Id {
        // lavapipe misreads a scalar condition on vectors at specialization.
        let takes_scalar = self.has_1_4() && !(self.is_portable() && self.leaves == Leaves::Specialized);
        let condition = match *ty {
            _ if takes_scalar && self.choose.one_in(2) => BOOL,
            Type::Lanes(shape) => shape.bools(),
            _ if takes_scalar => BOOL,
            _ => return self.construct(ty),
        };
        let condition =
            if self.choose.one_in(4) { self.negation(condition) } else { self.operand(condition) };
        let first = self.operand(ty);
        let second = if self.choose.one_in(8) { first } else { self.operand(ty) };
        self.op(Op::Select, ty, &[condition, first, second])
    }

    pub fn construct(&mut self, ty: &Type) -> Id {
        let mut members = ty.members();
        match *ty {
            Type::Lanes(shape) if shape.lanes > 2 && self.choose.one_in(2) => {
                let at = self.choose.below(shape.lanes - 1) as usize;
                members.splice(at..at + 2, [shape.of_lanes(2).into()]);
            }
            // Taking a value apart and putting it together again, mostly as it was.
            _ if self.choose.one_in(4) => {
                let whole = self.operand(ty);
                let members = (0..).zip(&members).map(|(index, member)| {
                    let index = if self.choose.one_in(6) && members[0] == *member { 0 } else { index };
                    self.op(Op::CompositeExtract, member, &[whole, index])
                });
                let members: Vec<_> = members.collect();
                return self.op(Op::CompositeConstruct, ty, &members);
            }
            _ => {}
        }
        let members: Vec<_> = members.iter().map(|member| self.operand(member)).collect();
        self.op(Op::CompositeConstruct, ty, &members)
    }

    pub fn extract(&mut self, ty: &Type) -> Id {
        let holders = self.function.scope.values.iter().filter(|value| value.ty != *ty);
        let holders = holders.filter(|value| !value.ty.paths_to(ty).is_empty()).cloned().collect();
        let (whole, id) = match self.choose.recent(holders) {
            Some(value) if self.leaves == Leaves::Any => (value.ty, value.id),
            _ => {
                let whole = self.choose.around(ty.clone());
                // The deeper an expression is, the less of it is left to make a composite with.
                let id = if self.depth < 3 { self.expression(&whole) } else { self.operand(&whole) };
                (whole, id)
            }
        };
        let path = self.choose.pick(&whole.paths_to(ty));
        self.op(Op::CompositeExtract, ty, &[vec![id], path].concat())
    }

    fn insert(&mut self, ty: &Type) -> Id {
        let whole = self.operand(ty);
        let (path, part) = self.choose.part(ty);
        let part = self.operand(part);
        match *ty {
            Type::Lanes(shape) if self.choose.one_in(3) => {
                let index = self.index(shape.lanes);
                self.op(Op::VectorInsertDynamic, ty, &[whole, part, index])
            }
            _ => self.op(Op::CompositeInsert, ty, &[vec![part, whole], path].concat()),
        }
    }

    /// Inserts every member into `OpUndef`, as LLVM's front ends do.
    fn fill_undefined(&mut self, ty: &Type) -> Id {
        let undefined = self.declare(Op::Undef, ty, &[]);
        (0..).zip(ty.members()).fold(undefined, |whole, (index, member)| {
            let member = self.operand(member);
            self.op(Op::CompositeInsert, ty, &[member, whole, index])
        })
    }

    pub fn shuffle(&mut self, shape: Shape) -> Id {
        let lanes = [(); 2].map(|()| self.choose.pick(&[shape.lanes, 2, 3, 4, shape.lanes]));
        let mut operands = lanes.map(|lanes| self.operand(shape.of_lanes(lanes))).to_vec();
        operands.extend((0..shape.lanes).map(|lane| (lane + self.choose.below(8)) % (lanes[0] + lanes[1])));
        self.op(Op::VectorShuffle, shape, &operands)
    }
}
