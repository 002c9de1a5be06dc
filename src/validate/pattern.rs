//! A small language for what an operand's type must be. Tables of signatures are written in it,
//! and an error is worded from the pattern that did not match.

use std::fmt;

use spirv::{AddressingModel, Op, StorageClass};

use super::checker::Checker;
use super::error::Checked;
use super::operation::Operation;
use super::type_facts::{Class, Form};
use crate::ir::{Id, Type};

bitflags::bitflags! {
    /// What a type must have in common with another type of the same instruction.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Tie: u8 {
        const TYPE = 1;
        const LANES = 1 << 1;
        const WIDTH = 1 << 2;
        const OTHER_WIDTH = 1 << 3;
        const SCALAR = 1 << 4;
        const SHAPE = Self::LANES.bits() | Self::WIDTH.bits();
    }
}

/// What an operand is for, where more than its type is to be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Value,
    Constant,
    /// A pointer. The rest of the pattern is about what it points to.
    Pointer,
    /// The same for a variable.
    Variable,
    ExecutionScope,
    MemoryScope,
    Semantics,
    /// A literal, or an operand that the opcode's own rule checks.
    Unchecked,
}

/// What a pattern asks of a type besides its scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    Plain,
    DeclaredBy(Op),
    /// An array of what the rest of the pattern says, with this length unless it is 0.
    Array(u8),
    /// A matrix whose columns have three components.
    ThreeRows,
    /// An integer as wide as an address.
    Size,
}

/// What the type of one operand, or of the result, must be.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pattern {
    role: Role,
    /// Empty for any type at all.
    class: Class,
    form: Form,
    /// The widths allowed, which are powers of two, added up; 0 for any.
    widths: u8,
    /// 0 for any number.
    lanes: u8,
    shape: Shape,
    /// The storage classes that a pointer may be in; empty for any.
    classes: &'static [StorageClass],
    tie: Tie,
    /// The operand that `tie` refers to, or `None` for the result.
    anchor: Option<u8>,
}

pub(super) const ANY: Pattern = Pattern {
    role: Role::Value,
    class: Class::empty(),
    form: Form::empty(),
    widths: 0,
    lanes: 0,
    shape: Shape::Plain,
    classes: &[],
    tie: Tie::empty(),
    anchor: None,
};
pub(super) const UNCHECKED: Pattern = Pattern { role: Role::Unchecked, ..ANY };
pub(super) const EXECUTION: Pattern = Pattern { role: Role::ExecutionScope, ..ANY };
pub(super) const MEMORY: Pattern = Pattern { role: Role::MemoryScope, ..ANY };
pub(super) const SEMANTICS: Pattern = Pattern { role: Role::Semantics, ..ANY };

// A singular is a scalar. A plural is a scalar or a vector.
pub(super) const SCALAR: Pattern = scalar(Class::all());
pub(super) const BOOL: Pattern = scalar(Class::BOOL);
pub(super) const INT: Pattern = scalar(Class::INT);
pub(super) const UINT: Pattern = scalar(Class::UNSIGNED);
pub(super) const FLOAT: Pattern = scalar(Class::FLOAT);
pub(super) const NUMBER: Pattern = scalar(Class::NUMBER);
pub(super) const SCALARS: Pattern = SCALAR.or(Form::VECTOR);
pub(super) const BOOLS: Pattern = BOOL.or(Form::VECTOR);
pub(super) const INTS: Pattern = INT.or(Form::VECTOR);
pub(super) const UINTS: Pattern = UINT.or(Form::VECTOR);
pub(super) const FLOATS: Pattern = FLOAT.or(Form::VECTOR);
pub(super) const NUMBERS: Pattern = NUMBER.or(Form::VECTOR);
pub(super) const INT32: Pattern = INT.widths(&[32]);
pub(super) const UINT32: Pattern = UINT.widths(&[32]);
pub(super) const FLOAT32: Pattern = FLOAT.widths(&[32]);
pub(super) const FLOAT_VECTOR: Pattern = FLOAT.only(Form::VECTOR);
pub(super) const MATRIX: Pattern = FLOAT.only(Form::MATRIX);
pub(super) const VEC3: Pattern = FLOAT32.vector(3);
/// The matrix between the spaces of an object and of the world.
pub(super) const TRANSFORM: Pattern = Pattern { lanes: 4, shape: Shape::ThreeRows, ..MATRIX.widths(&[32]) };
/// OpenCL's `size_t`.
pub(super) const SIZE: Pattern = Pattern { shape: Shape::Size, ..INT };
pub(super) const POINTER: Pattern = ANY.pointer();

/// The result type.
pub(super) const SAME: Pattern = ANY.tied(Tie::TYPE);
/// The type of the result's scalars.
pub(super) const COMPONENT: Pattern = SCALAR.tied(Tie::SCALAR);

const fn scalar(class: Class) -> Pattern {
    Pattern { class, form: Form::SCALAR, ..ANY }
}

/// The type of operand `operand`.
pub(super) const fn same_as(operand: u8) -> Pattern {
    ANY.tied_to(operand, Tie::TYPE)
}

/// Any type that `opcode` declares.
pub(super) const fn declared_by(opcode: Op) -> Pattern {
    Pattern { shape: Shape::DeclaredBy(opcode), ..ANY }
}

impl Pattern {
    pub const fn or(self, form: Form) -> Self {
        self.only(self.form.union(form))
    }

    pub const fn only(self, form: Form) -> Self {
        Pattern { form, ..self }
    }

    /// A vector of exactly `lanes` such scalars.
    pub const fn vector(self, lanes: u8) -> Self {
        Pattern { lanes, ..self.only(Form::VECTOR) }
    }

    pub const fn widths(self, widths: &[u8]) -> Self {
        match widths {
            [] => self,
            [first, rest @ ..] => Pattern { widths: self.widths | *first, ..self }.widths(rest),
        }
    }

    /// With something in common with the result type.
    pub const fn tied(self, tie: Tie) -> Self {
        Pattern { tie: self.tie.union(tie), ..self }
    }

    /// With something in common with the type of another operand.
    pub const fn tied_to(self, operand: u8, tie: Tie) -> Self {
        Pattern { anchor: Some(operand), ..self.tied(tie) }
    }

    pub const fn constant(self) -> Self {
        Pattern { role: Role::Constant, ..self }
    }

    /// A pointer to such a type.
    pub const fn pointer(self) -> Self {
        Pattern { role: Role::Pointer, ..self }
    }

    /// A pointer to such a type in one of `classes`.
    pub const fn pointer_in(self, classes: &'static [StorageClass]) -> Self {
        Pattern { classes, ..self.pointer() }
    }

    /// A variable of such a type in one of `classes`.
    pub const fn variable_in(self, classes: &'static [StorageClass]) -> Self {
        Pattern { role: Role::Variable, classes, ..self }
    }

    pub const fn array(self) -> Self {
        self.array_of(0)
    }

    pub const fn array_of(self, length: u8) -> Self {
        Pattern { shape: Shape::Array(length), ..self }
    }
}

/// Words as a list: "a, b or c".
fn list<'a>(words: impl IntoIterator<Item = (bool, &'a str)>, last: &str) -> String {
    let words: Vec<&str> = words.into_iter().filter(|&(is_in, _)| is_in).map(|(_, word)| word).collect();
    match words.split_last() {
        Some((end, rest)) if !rest.is_empty() => format!("{} {last} {end}", rest.join(", ")),
        _ => words.concat(),
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let anchor = self.anchor.map_or("the result".into(), |operand| format!("operand {}", operand + 1));
        match self.role {
            Role::Pointer | Role::Variable => {
                f.write_str(if self.role == Role::Pointer { "a pointer " } else { "a variable " })?;
                if !self.classes.is_empty() {
                    let names: Vec<String> = self.classes.iter().map(|class| format!("{class:?}")).collect();
                    write!(f, "in {} storage ", list(names.iter().map(|name| (true, name.as_str())), "or"))?;
                }
                f.write_str(if self.role == Role::Pointer { "to " } else { "of " })?;
            }
            Role::Constant => f.write_str("a constant, and ")?,
            _ => {}
        }
        if self.tie.contains(Tie::TYPE) {
            return write!(f, "a value of the same type as {anchor}");
        }
        match self.shape {
            Shape::Plain => {}
            Shape::DeclaredBy(opcode) => return write!(f, "an Op{opcode:?}"),
            Shape::Array(0) => f.write_str("an array, each element of which is ")?,
            Shape::Array(length) => write!(f, "an array of {length} elements, each of which is ")?,
            Shape::ThreeRows => return f.write_str("a matrix of 4 columns of three 32-bit floats"),
            Shape::Size => return f.write_str("an integer as wide as an address"),
        }
        if self.class.is_empty() {
            return f.write_str("any type");
        }
        let forms = [
            (Form::SCALAR, "scalar"),
            (Form::VECTOR, "vector"),
            (Form::MATRIX, "matrix"),
            (Form::COOPERATIVE, "cooperative matrix"),
        ];
        write!(f, "a {} of ", list(forms.map(|(form, name)| (self.form.contains(form), name)), "or"))?;
        if self.lanes != 0 {
            write!(f, "{} components of ", self.lanes)?;
        }
        if self.widths != 0 {
            let widths = [(8, "8-bit"), (16, "16-bit"), (32, "32-bit"), (64, "64-bit")];
            write!(f, "{} ", list(widths.map(|(width, name)| (self.widths & width != 0, name)), "or"))?;
        }
        let int = if self.class.contains(Class::SIGNED) { "integer" } else { "unsigned integer" };
        let classes = [(Class::BOOL, "boolean"), (Class::INT, int), (Class::FLOAT, "float")];
        write!(f, "{} type", list(classes.map(|(class, name)| (self.class.intersects(class), name)), "or"))?;
        if !self.tie.is_empty() {
            let ties = [
                (Tie::LANES, "as many components as"),
                (Tie::WIDTH, "the same width as"),
                (Tie::OTHER_WIDTH, "another width than"),
                (Tie::SCALAR, "the same component type as"),
            ];
            write!(
                f,
                ", with {} {anchor}",
                list(ties.map(|(tie, name)| (self.tie.contains(tie), name)), "and")
            )?;
        }
        Ok(())
    }
}

/// The types of an instruction's result and operands. The last pattern holds for all that follow.
pub(super) struct Signature {
    pub result: Pattern,
    pub operands: &'static [Pattern],
}

/// A `match` from opcodes to signatures, each written `OPCODES => RESULT, [OPERANDS];`.
macro_rules! signatures {
    ($opcode:expr $(, else $otherwise:expr)?; $($opcodes:pat => $result:expr, [$($operand:expr),*];)*) => {
        match $opcode {
            $($opcodes => Some(const { &Signature { result: $result, operands: &[$($operand),*] } }),)*
            $(_ => $otherwise,)?
        }
    };
}

impl Checker<'_> {
    /// Whether the type `ty` fits `pattern`, whose role and ties are left aside.
    #[inline]
    pub(super) fn fits(&self, ty: Id, pattern: Pattern) -> bool {
        if pattern.shape == Shape::Plain {
            self.has_scalars(ty, &pattern)
        } else {
            self.has_shape(ty, &pattern)
        }
    }

    #[inline]
    fn has_scalars(&self, ty: Id, pattern: &Pattern) -> bool {
        if pattern.class.is_empty() {
            return true;
        }
        let facts = &self.types[ty];
        facts.is(pattern.class, pattern.form)
            && (pattern.widths == 0
                || facts.width.is_power_of_two() && u32::from(pattern.widths) & facts.width != 0)
            && (pattern.lanes == 0 || u32::from(pattern.lanes) == facts.lanes)
    }

    #[inline(never)]
    fn has_shape(&self, ty: Id, pattern: &Pattern) -> bool {
        match (pattern.shape, self.module.ty(ty)) {
            (Shape::DeclaredBy(opcode), _) => self.op_of(ty) == opcode,
            (Shape::Array(wanted), Type::Array { element, length }) => {
                self.has_scalars(element, pattern)
                    && (wanted == 0
                        || self.module.int_constant(length).is_none_or(|length| length == u64::from(wanted)))
            }
            (Shape::Array(0), Type::RuntimeArray { element }) => self.has_scalars(element, pattern),
            (Shape::ThreeRows, _) => self.has_scalars(ty, pattern) && self.rows(ty) == 3,
            (Shape::Size, Type::Int { width, .. }) => match self.addressing {
                AddressingModel::Physical32 => width == 32,
                AddressingModel::Physical64 => width == 64,
                _ => false,
            },
            _ => false,
        }
    }

    #[inline]
    fn is_tied(&self, ty: Id, tie: Tie, anchor: Id) -> bool {
        if ty == anchor {
            return !tie.contains(Tie::OTHER_WIDTH);
        }
        let (own, other) = (&self.types[ty], &self.types[anchor]);
        let has_lanes = || match own.form {
            Form::COOPERATIVE => self.have_same_dimensions(ty, anchor),
            _ => own.has_lanes_of(other),
        };
        !tie.contains(Tie::TYPE)
            && (!tie.contains(Tie::LANES) || has_lanes())
            && (!tie.contains(Tie::WIDTH) || own.width == other.width)
            // Floats of one width differ in their encoding.
            && (!tie.contains(Tie::OTHER_WIDTH) || own.width != other.width || own.class == Class::FLOAT && own.scalar != other.scalar)
            && (!tie.contains(Tie::SCALAR) || own.scalar == other.scalar)
    }

    /// Whether the value `id` fits `pattern`, with ties to the type `anchor`.
    #[inline]
    fn matches(&self, id: Id, pattern: Pattern, anchor: Id) -> bool {
        let def = self.module.def(id);
        let ty = match pattern.role {
            Role::Constant if !def.op().is_constant() => return false,
            Role::Variable if self.variable(def).is_none() => return false,
            Role::Pointer | Role::Variable => match self.pointer_type(def.ty()) {
                Some((class, _)) if !pattern.classes.is_empty() && !pattern.classes.contains(&class) => {
                    return false;
                }
                Some((_, Some(pointee))) => pointee,
                untyped => return untyped.is_some() && !matches!(pattern.shape, Shape::DeclaredBy(_)),
            },
            _ => def.ty(),
        };
        ty != Id::NONE
            && self.fits(ty, pattern)
            && (pattern.tie.is_empty() || self.is_tied(ty, pattern.tie, anchor))
    }

    /// Checks the value `id`, which `what` names, against a pattern without ties.
    #[inline]
    pub(super) fn expect(&self, id: Id, pattern: Pattern, what: &str) -> Checked {
        ensure!(self.matches(id, pattern, Id::NONE), "{what} ({id}) must be {pattern}");
        Ok(())
    }

    #[inline]
    pub(super) fn expect_type(&self, ty: Id, pattern: Pattern, what: &str) -> Checked {
        ensure!(self.fits(ty, pattern), "{what} ({ty}) must be {pattern}");
        Ok(())
    }

    #[inline]
    pub(super) fn expect_result(&self, it: Operation<'_>, pattern: Pattern) -> Checked {
        self.expect_type(it.ty, pattern, "the result type")
    }

    #[inline]
    pub(super) fn check_signature(&self, it: Operation<'_>, signature: &Signature) -> Checked {
        self.expect_result(it, signature.result)?;
        let Some(last) = signature.operands.last() else { return Ok(()) };
        for (at, id) in it.ids_from(0).enumerate() {
            let pattern = *signature.operands.get(at).unwrap_or(last);
            match pattern.role {
                Role::Unchecked => {}
                Role::ExecutionScope => self.check_execution_scope(it.op, id)?,
                Role::MemoryScope => self.check_memory_scope(id)?,
                Role::Semantics => self.check_semantics(it.op, id, it.id(at - 1))?,
                Role::Value | Role::Constant | Role::Pointer | Role::Variable => {
                    let anchor =
                        pattern.anchor.map_or(it.ty, |operand| self.module.type_of(it.id(operand.into())));
                    ensure!(self.matches(id, pattern, anchor), "operand {} ({id}) must be {pattern}", at + 1);
                }
            }
        }
        Ok(())
    }
}
