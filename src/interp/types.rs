//! How types lie in registers and in memory, once specialization has settled their lengths.
//!
//! Memory follows `Offset`, `ArrayStride`, `MatrixStride` and `RowMajor` where a type has them, and
//! otherwise the rules of OpenCL C in a kernel. A shader's is tight, so that it fits in any stride.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirv::{Capability, Decoration, Op};

use super::stop::Cause;
use super::value::Scalar;
use crate::analysis::Decorations;
use crate::ir::{Id, Module, Type};

/// How many components of a cooperative matrix each invocation holds. That is the implementation's
/// choice, and two is the least that tells a component from the whole.
pub(super) const COOPERATIVE_LENGTH: u32 = 2;

/// The distance between the buffers of a descriptor array.
pub(super) const DESCRIPTOR_STRIDE: u64 = 1 << 32;

/// The most cells that all the lists of leaves may cover together.
const LEAF_LIMIT: usize = 1 << 23;

/// The decorations of the struct member that a matrix lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct MatrixLayout {
    stride: u32,
    row_major: bool,
}

/// A type as it lies somewhere in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub ty: Id,
    matrix: Option<MatrixLayout>,
}

impl From<Id> for Place {
    fn from(ty: Id) -> Self {
        Place { ty, matrix: None }
    }
}

/// One scalar of a value in memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct Leaf {
    pub offset: u64,
    pub scalar: Scalar,
}

/// The scalars of a value, in the order of its cells.
pub(super) type Leaves = Rc<[Leaf]>;

/// One member of a composite.
#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    pub place: Place,
    pub offset: u64,
    /// The position of its first cell.
    pub cell: u32,
}

/// The members of a composite that has one member type.
#[derive(Clone, Copy, Debug)]
pub(super) struct Elements {
    pub place: Place,
    pub stride: u64,
    /// `None` for a runtime array.
    pub count: Option<u64>,
}

#[derive(Clone, Debug)]
enum Form {
    Scalar,
    Vector(Elements),
    Matrix(Elements),
    Array(Elements),
    Struct(Box<[Member]>),
}

/// The measures of a type. They saturate, and a runtime array counts as the largest.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    pub cells: u32,
    pub size: u64,
    align: u64,
    /// The kind of the first cell.
    pub scalar: Scalar,
    form: Form,
}

impl Shape {
    fn scalar(scalar: Scalar) -> Self {
        let size = scalar.size() as u64;
        Shape { cells: 1, size, align: size, scalar, form: Form::Scalar }
    }
}

/// The shape of each type of one module.
#[derive(Default)]
pub(super) struct Types {
    shapes: FxHashMap<Id, Shape>,
    leaves: FxHashMap<Place, Leaves>,
    leaf_count: usize,
    /// Whether a vector is as large as the next power of two, and aligned to that.
    pads_vectors: bool,
}

impl Types {
    /// Starts with the pointer types, since a struct may name one before its declaration.
    pub fn new(module: &Module) -> Self {
        let ids = module.globals().iter().map(|&inst| module.inst(inst).result());
        let pointers = ids.filter(|&id| matches!(module.ty(id), Type::Pointer { .. }));
        Types {
            shapes: pointers.map(|id| (id, Shape::scalar(Scalar::Pointer))).collect(),
            pads_vectors: module.declares(Capability::Kernel),
            ..Self::default()
        }
    }

    /// Measures the type `ty`. `constant` gives the value of an earlier integer constant.
    pub fn declare(
        &mut self,
        module: &Module,
        decorations: &Decorations,
        ty: Id,
        constant: impl Fn(Id) -> Option<u64>,
    ) -> Result<(), Cause> {
        let length = |id| constant(id).filter(|&length| length > 0).ok_or(Cause::ILL_TYPED);
        let array = |element, count| {
            let is_block = [Decoration::Block, Decoration::BufferBlock]
                .into_iter()
                .any(|kind| decorations.get(module, element, kind).is_some());
            let is_bound =
                || decorations.of(module, element).any(|each| each.kind == Some(Decoration::Offset));
            // A stride may be stated for a struct whose members are ours to place.
            let least = match self.shape(element) {
                Ok(Shape { form: Form::Struct(_), size, .. }) if !is_bound() => *size,
                _ => 0,
            };
            let stride = decorations.literal(module, ty, Decoration::ArrayStride);
            let stride = stride.map(|stride| least.max(stride.into()));
            let stride = stride.or_else(|| (is_block && is_bound()).then_some(DESCRIPTOR_STRIDE));
            self.sequence(element, count, stride, Form::Array)
        };
        let def = module.def(ty);
        let shape = match module.ty(ty) {
            Type::Void => self.structure(module, decorations, ty, &[])?,
            Type::Bool => Shape::scalar(Scalar::Bool),
            Type::Int { width, .. } => Shape::scalar(Scalar::Int(width as u8)),
            Type::Float(format) => Shape::scalar(Scalar::Float(format)),
            Type::Pointer { .. } => Shape::scalar(Scalar::Pointer),
            Type::Vector { component, count } => self.vector(component, count.into())?,
            Type::CooperativeMatrix { component } => self.vector(component, COOPERATIVE_LENGTH.into())?,
            Type::Matrix { column, count } => {
                self.sequence(column, Some(count.into()), None, Form::Matrix)?
            }
            Type::Array { element, length: id } => array(element, Some(length(id)?))?,
            Type::RuntimeArray { element } => array(element, None)?,
            Type::Struct(members) => self.structure(module, decorations, ty, members)?,
            Type::Other => match def.op() {
                Op::TypeVectorIdEXT => self.vector(def.id(0), length(def.id(1))?)?,
                Op::TypeInt | Op::TypeFloat | Op::TypeStruct => return Err(Cause::ILL_TYPED),
                _ => Shape::scalar(Scalar::Handle),
            },
        };
        self.shapes.insert(ty, shape);
        Ok(())
    }

    fn sequence(
        &self,
        element: Id,
        count: Option<u64>,
        stride: Option<u64>,
        form: fn(Elements) -> Form,
    ) -> Result<Shape, Cause> {
        let inner = self.shape(element)?;
        let (stride, most) = (stride.unwrap_or(inner.size), count.unwrap_or(u64::MAX));
        Ok(Shape {
            cells: u64::from(inner.cells).saturating_mul(most).try_into().unwrap_or(u32::MAX),
            size: stride.saturating_mul(most),
            form: form(Elements { place: element.into(), stride, count }),
            ..*inner
        })
    }

    fn vector(&self, component: Id, count: u64) -> Result<Shape, Cause> {
        let shape = self.sequence(component, Some(count), None, Form::Vector)?;
        let size = shape.size.checked_next_power_of_two().ok_or(Cause::OutOfMemory)?;
        Ok(if self.pads_vectors { Shape { size, align: size, ..shape } } else { shape })
    }

    fn structure(
        &self,
        module: &Module,
        decorations: &Decorations,
        ty: Id,
        types: &[u32],
    ) -> Result<Shape, Cause> {
        // The offset, matrix stride and majorness of each member.
        let mut stated = vec![(None, None, false); types.len()];
        for each in decorations.of(module, ty) {
            let Some(member) = each.member.and_then(|at| stated.get_mut(at as usize)) else { continue };
            match each.kind {
                Some(Decoration::Offset) => member.0 = each.parameters.first().copied(),
                Some(Decoration::MatrixStride) => member.1 = each.parameters.first().copied(),
                Some(Decoration::RowMajor) => member.2 = true,
                _ => {}
            }
        }
        let is_packed = decorations.get(module, ty, Decoration::CPacked).is_some();
        let round_up = |size: u64, align| size.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        let mut whole = Shape { cells: 0, size: 0, align: 1, scalar: Scalar::Handle, form: Form::Scalar };
        let mut members = Vec::with_capacity(types.len());
        for (&member, (offset, stride, row_major)) in types.iter().zip(stated) {
            let shape = self.shape(Id(member))?;
            let place =
                Place { ty: Id(member), matrix: stride.map(|stride| MatrixLayout { stride, row_major }) };
            let align = if is_packed { 1 } else { shape.align };
            let offset = offset.map_or(round_up(whole.size, align), u64::from);
            // A matrix has at most four rows or columns, each a stride from the last.
            let size = shape.size.max(4 * u64::from(stride.unwrap_or(0)));
            members.push(Member { place, offset, cell: whole.cells });
            if whole.cells == 0 {
                whole.scalar = shape.scalar;
            }
            whole.cells = whole.cells.saturating_add(shape.cells);
            whole.size = whole.size.max(offset.saturating_add(size));
            whole.align = whole.align.max(align);
        }
        Ok(Shape { size: round_up(whole.size, whole.align), form: Form::Struct(members.into()), ..whole })
    }

    pub fn shape(&self, ty: Id) -> Result<&Shape, Cause> {
        self.shapes
            .get(&ty)
            .ok_or(Cause::Unsupported("it needs a type that is unknown or has no valid length"))
    }

    /// The members of a vector, matrix or array.
    pub fn elements(&self, place: Place) -> Option<Elements> {
        let shape = self.shapes.get(&place.ty)?;
        let inherit =
            |elements: Elements| Elements { place: Place { ty: elements.place.ty, ..place }, ..elements };
        Some(match (&shape.form, place.matrix) {
            (&Form::Array(elements), _) => inherit(elements),
            (&Form::Matrix(columns), Some(MatrixLayout { row_major: true, .. })) => {
                Elements { stride: shape.scalar.size() as u64, ..inherit(columns) }
            }
            // Only a column of a row-major matrix inherits the layout.
            (&Form::Matrix(elements) | &Form::Vector(elements), layout) => {
                Elements { stride: layout.map_or(elements.stride, |layout| layout.stride.into()), ..elements }
            }
            _ => return None,
        })
    }

    /// Member `index` of any composite, if it has one.
    pub fn member(&self, place: Place, index: u64) -> Option<Member> {
        if let Form::Struct(members) = &self.shapes.get(&place.ty)?.form {
            return members.get(usize::try_from(index).ok()?).copied();
        }
        let Elements { place, stride, count } = self.elements(place)?;
        let cell = u64::from(self.shapes.get(&place.ty)?.cells).saturating_mul(index);
        count.is_none_or(|count| index < count).then(|| Member {
            place,
            offset: stride.wrapping_mul(index),
            cell: cell.try_into().unwrap_or(u32::MAX),
        })
    }

    /// Where each cell of a value at `place` lies.
    pub fn leaves(&mut self, place: Place) -> Result<Leaves, Cause> {
        if let Some(leaves) = self.leaves.get(&place) {
            return Ok(leaves.clone());
        }
        let cells = self.shape(place.ty)?.cells as usize;
        if cells > LEAF_LIMIT - self.leaf_count {
            return Err(Cause::OutOfMemory);
        }
        let mut leaves = Vec::with_capacity(cells);
        // Each entry is a value, its offset, and the next of its members to visit.
        let mut stack = vec![(place, 0_u64, 0)];
        while let Some((place, offset, index)) = stack.pop() {
            // Composites count too, so that deep nesting cannot multiply the work.
            self.leaf_count = LEAF_LIMIT.min(self.leaf_count + 1);
            if self.leaf_count == LEAF_LIMIT {
                return Err(Cause::OutOfMemory);
            }
            let shape = self.shape(place.ty)?;
            if let Form::Scalar = shape.form {
                leaves.push(Leaf { offset, scalar: shape.scalar });
            } else if let Some(member) = self.member(place, index).filter(|_| shape.cells > 0) {
                stack.extend([
                    (place, offset, index + 1),
                    (member.place, offset.wrapping_add(member.offset), 0),
                ]);
            }
        }
        Ok(self.leaves.entry(place).or_insert(leaves.into()).clone())
    }
}
