//! A value of a given type, from wherever one can be had.

use spirv_fold::spirv::Op;

use super::builder::{Builder, Id, Value};
use super::types::{BOOL, Kind, Shape, Type, U32};

/// What the leaves of an expression are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leaves {
    Any,
    /// Constants, so that the whole expression folds.
    Constant,
    /// Specialization constants, which `OpSpecConstantOp` combines.
    Specialized,
}

/// One way to make a value of a shape.
pub type Maker<'a> = fn(&mut Builder<'a>, Shape) -> Id;

const MAX_DEPTH: u32 = 3;

impl<'a> Builder<'a> {
    pub fn operand(&mut self, ty: impl Into<Type>) -> Id {
        let ty = ty.into();
        let nested = if self.depth < MAX_DEPTH { 6 } else { 0 };
        type Source<'a> = fn(&mut Builder<'a>, &Type) -> Id;
        let sources: &[(u32, Source<'a>)] = match self.leaves {
            Leaves::Any => &[
                (6, Self::constant),
                (4, Self::earlier),
                (4, Self::input),
                (5, Self::load),
                (nested, Self::expression),
                (1, Self::specialized),
            ],
            Leaves::Constant => &[(14, Self::constant), (nested, Self::expression)],
            Leaves::Specialized => {
                &[(4, Self::constant), (6, Self::spec_constant), (nested, Self::expression)]
            }
        };
        self.choose.weighted(sources)(self, &ty)
    }

    /// Two operands, which are often a value and a constant, or one value twice.
    pub fn pair(&mut self, shape: Shape) -> [Id; 2] {
        let first = if self.choose.one_in(4) { self.unknown(&shape.into()) } else { self.operand(shape) };
        match self.choose.below(12) {
            0..4 => [first, self.constant(&shape.into())],
            4 => [self.constant(&shape.into()), first],
            5 => [first, first],
            _ => [first, self.operand(shape)],
        }
    }

    /// A value that an instruction computes.
    pub fn expression(&mut self, ty: &Type) -> Id {
        self.depth += 1;
        let id = match *ty {
            _ if self.leaves == Leaves::Specialized => self.spec_operation(ty),
            Type::Lanes(shape) if !self.choose.one_in(if shape.lanes == 1 { 5 } else { 2 }) => {
                match shape.kind {
                    Kind::Bool => self.boolean(shape),
                    Kind::Float => self.float_expression(shape),
                    _ => self.integer(shape),
                }
            }
            Type::Matrix(column, count) if !self.is_portable() && self.choose.one_in(2) => {
                self.matrix(column, count)
            }
            _ => self.rearranged(ty),
        };
        self.depth -= 1;
        id
    }

    /// Runs `make` with other leaves.
    pub fn with_leaves(&mut self, leaves: Leaves, make: impl FnOnce(&mut Self) -> Id) -> Id {
        let outer = std::mem::replace(&mut self.leaves, leaves);
        let id = make(self);
        self.leaves = outer;
        id
    }

    pub fn specialized(&mut self, ty: &Type) -> Id {
        self.with_leaves(Leaves::Specialized, |this| this.operand(ty))
    }

    /// What a shader's `OpSpecConstantOp` may do (SPIR-V 3.3.7).
    fn spec_operation(&mut self, ty: &Type) -> Id {
        let Type::Lanes(shape) = *ty else { return self.construct(ty) };
        let makers: &[(u32, Maker<'a>)] = match shape.kind {
            Kind::Float => &[(1, |this, shape| this.spec_constant(&shape.into()))],
            Kind::Bool => &[(2, Self::compare_integers), (1, Self::logical)],
            _ => &[(4, Self::wrapping), (2, Self::divide), (2, Self::shift), (1, Self::sign_convert)],
        };
        match self.choose.below(10) {
            7 => self.select(ty),
            8 => self.extract(ty),
            9 if shape.lanes > 1 => self.shuffle(shape),
            _ => self.choose.weighted(makers)(self, shape),
        }
    }

    /// One of `values` that has the type `ty`.
    pub fn among(&mut self, values: &[Value], ty: &Type) -> Option<Id> {
        self.choose.recent(values.iter().filter(|value| value.ty == *ty).map(|value| value.id).collect())
    }

    /// A value that an earlier statement made.
    pub fn earlier(&mut self, ty: &Type) -> Id {
        let values = self.function.scope.values.clone();
        self.among(&values, ty).unwrap_or_else(|| self.input(ty))
    }

    /// An input, where the leaves allow one.
    pub fn unknown(&mut self, ty: &Type) -> Id {
        if self.leaves == Leaves::Any { self.input(ty) } else { self.operand(ty) }
    }

    /// A value that the module cannot know.
    pub fn input(&mut self, ty: &Type) -> Id {
        let shape = match *ty {
            Type::Lanes(shape) if shape.lanes == 1 => shape,
            _ => {
                let member = |ty| if self.choose.one_in(3) { self.constant(ty) } else { self.input(ty) };
                let members = ty.members();
                let members: Vec<_> = members.iter().map(member).collect();
                return self.op(Op::CompositeConstruct, ty, &members);
            }
        };
        // Words 6 and 7 are floats, and 8 and 9 change as the module runs.
        let index =
            if shape.kind == Kind::Float { 5 + self.choose.below(4) } else { 1 + self.choose.below(9) };
        let word = self.load_word(index);
        match shape.kind {
            Kind::Bool => {
                let bit = 1 << self.choose.below(3);
                let (bit, zero) = (self.splat(U32, bit), self.splat(U32, 0));
                let masked = self.op(Op::BitwiseAnd, U32, &[word, bit]);
                self.op(Op::INotEqual, BOOL, &[masked, zero])
            }
            Kind::Float => self.float_from_word(shape, word),
            _ if shape.width != 32 => self.op(Op::SConvert, shape, &[word]),
            _ => self.cast(word, U32, shape),
        }
    }

    /// The bits of `id`, which has the shape `from`, as a `to`.
    pub fn cast(&mut self, id: Id, from: Shape, to: Shape) -> Id {
        if from == to { id } else { self.op(Op::Bitcast, to, &[id]) }
    }

    /// What a branch decides on.
    pub fn condition(&mut self) -> Id {
        let ty = BOOL.into();
        match self.choose.below(8) {
            0 => self.constant(&ty),
            1 => self.specialized(&ty),
            2 => self.input(&ty),
            3 => self.operand(BOOL),
            4 => self.expression(&ty),
            _ => {
                let shape = self.choose.integer(1);
                let value = if self.choose.one_in(2) { Self::earlier } else { Self::load };
                let operands = [value(self, &shape.into()), self.constant(&shape.into())];
                self.comparison(shape, operands)
            }
        }
    }
}
