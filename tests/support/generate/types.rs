//! The types of generated values.

use super::choices::Choices;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Unsigned,
    Signed,
    Float,
}

/// A scalar, which has one lane, or a vector.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub kind: Kind,
    /// In bits. That of a boolean is 32, as when it is specialized.
    pub width: u32,
    pub lanes: u32,
}

pub const BOOL: Shape = Shape { kind: Kind::Bool, width: 32, lanes: 1 };
pub const U32: Shape = Shape { kind: Kind::Unsigned, ..BOOL };
pub const I32: Shape = Shape { kind: Kind::Signed, ..BOOL };
pub const F32: Shape = Shape { kind: Kind::Float, ..BOOL };

impl Shape {
    pub fn of_kind(self, kind: Kind) -> Shape {
        Shape { kind, ..self }
    }

    pub fn of_width(self, width: u32) -> Shape {
        Shape { width, ..self }
    }

    pub fn of_lanes(self, lanes: u32) -> Shape {
        Shape { lanes, ..self }
    }

    pub fn scalar(self) -> Shape {
        self.of_lanes(1)
    }

    /// What comparing two of these gives.
    pub fn bools(self) -> Shape {
        BOOL.of_lanes(self.lanes)
    }

    /// All the bits of a lane.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width)
    }
}

#[derive(Clone, PartialEq, Eq)]
pub enum Type {
    Lanes(Shape),
    Matrix(Shape, u32),
    Array(Box<Type>, u32),
    Struct(Vec<Type>),
}

impl Type {
    /// The type of each member. A scalar has none.
    pub fn members(&self) -> Vec<Type> {
        match self {
            Type::Lanes(shape) if shape.lanes == 1 => Vec::new(),
            Type::Lanes(shape) => vec![shape.scalar().into(); shape.lanes as usize],
            Type::Matrix(column, count) => vec![column.into(); *count as usize],
            Type::Array(element, length) => vec![(**element).clone(); *length as usize],
            Type::Struct(members) => members.clone(),
        }
    }

    /// The indices that lead to each part of type `wanted`, which may be the whole.
    pub fn paths_to(&self, wanted: &Type) -> Vec<Vec<u32>> {
        if self == wanted {
            return vec![Vec::new()];
        }
        let below = |(index, member): (u32, Type)| {
            member.paths_to(wanted).into_iter().map(move |path| [vec![index], path].concat())
        };
        (0..).zip(self.members()).flat_map(below).collect()
    }
}

impl From<Shape> for Type {
    fn from(shape: Shape) -> Type {
        Type::Lanes(shape)
    }
}

impl<T: Clone + Into<Type>> From<&T> for Type {
    fn from(ty: &T) -> Type {
        ty.clone().into()
    }
}

/// A few types are far likelier than the rest, so that values meet others of their type.
impl Choices<'_> {
    pub fn integer(&mut self, lanes: u32) -> Shape {
        let width = self.weighted(&[(9, 32), (1, 8), (1, 16), (1, 64)]);
        Shape { kind: self.weighted(&[(3, Kind::Unsigned), (2, Kind::Signed)]), width, lanes }
    }

    pub fn float(&mut self, lanes: u32) -> Shape {
        Shape { kind: Kind::Float, width: self.weighted(&[(4, 32), (1, 16), (1, 64)]), lanes }
    }

    pub fn vector_lanes(&mut self) -> u32 {
        2 + self.below(3)
    }

    pub fn shape(&mut self) -> Shape {
        let lanes = self.weighted(&[(15, 1), (3, 2), (1, 3), (1, 4)]);
        match self.below(10) {
            0..6 => self.integer(lanes),
            6..8 => BOOL.of_lanes(lanes),
            _ => self.float(lanes),
        }
    }

    pub fn any_type(&mut self) -> Type {
        let shape = self.shape().into();
        if self.one_in(4) { self.around(shape) } else { shape }
    }

    /// A composite that holds `member`, one or more levels down.
    pub fn around(&mut self, member: Type) -> Type {
        let composite = match (self.below(4), member) {
            (0 | 1, Type::Lanes(shape)) if shape.lanes == 1 => shape.of_lanes(self.vector_lanes()).into(),
            (0 | 1, Type::Lanes(shape)) if shape.kind == Kind::Float => Type::Matrix(shape, 2),
            (0 | 2, member) => Type::Array(member.into(), self.pick(&[2, 3, 1, 4])),
            (_, member) if self.one_in(2) => Type::Struct(vec![self.shape().into(), member]),
            (_, member) => Type::Struct(vec![member, U32.into()]),
        };
        match self.below(12) {
            10 => Type::Array(composite.into(), 2),
            11 => Type::Struct(vec![I32.into(), composite]),
            _ => composite,
        }
    }

    /// The indices and the type of some part of `ty`, which is the whole only for a scalar.
    pub fn part(&mut self, ty: &Type) -> (Vec<u32>, Type) {
        let (mut path, mut part) = (Vec::new(), ty.clone());
        while !part.members().is_empty() && (path.is_empty() || !self.one_in(4)) {
            let mut members = part.members();
            let index = self.below(members.len() as u32);
            path.push(index);
            part = members.swap_remove(index as usize);
        }
        (path, part)
    }
}
