//! Cooperative matrices and tensor addressing (SPV_KHR_cooperative_matrix,
//! SPV_NV_cooperative_matrix2, SPV_NV_tensor_addressing).

use spirv::{
    Capability, CooperativeMatrixLayout as Layout, CooperativeMatrixReduce, Op, Scope, StorageClass,
    TensorAddressingOperands,
};

use super::checker::Checker;
use super::error::Checked;
use super::memory::Access;
use super::operation::Operation;
use super::pattern::{FLOAT, INT, INT32, NUMBER, declared_by};
use super::type_facts::{Form, Holds};
use crate::grammar::Section;
use crate::ir::{Id, Inst};

/// The positions of a cooperative matrix type's parameters among its operands.
pub(super) const SCOPE: usize = 1;
pub(super) const ROWS: usize = 2;
pub(super) const COLUMNS: usize = 3;
pub(super) const USE: usize = 4;

/// The bit of a reduction that works on squares of four elements.
const TWO_BY_TWO: u32 = 4;

impl Checker<'_> {
    pub(super) fn check_cooperative_type(&self, inst: Inst<'_>) -> Checked {
        self.expect_type(inst.id(0), NUMBER, "the component type")?;
        for id in inst.ids().skip(1) {
            self.expect(id, INT.constant(), "each of the scope, rows, columns and use")?;
        }
        let component = &self.types[inst.id(0)];
        if component.holds.contains(Holds::ENCODED_FLOAT) && !component.holds.contains(Holds::MICROSCALED) {
            let needed = if component.width == 16 {
                Capability::BFloat16CooperativeMatrixKHR
            } else {
                Capability::Float8CooperativeMatrixEXT
            };
            self.require_capability(format_args!("this component type"), &[needed])?;
        }
        ensure!(
            inst.op() != Op::TypeCooperativeMatrixKHR
                || self
                    .parameter(inst.result(), SCOPE)
                    .is_none_or(|scope| scope == Scope::Workgroup as u64 || scope == Scope::Subgroup as u64),
            "the scope must be Workgroup or Subgroup"
        );
        Ok(())
    }

    /// Parameter `at` of a cooperative matrix type, unless it is specializable.
    pub(super) fn parameter(&self, ty: Id, at: usize) -> Option<u64> {
        self.module.int_constant(Id(*self.module.def(ty).operands().get(at)?))
    }

    /// Whether two parameters could be equal once specialized.
    fn may_agree(&self, (one, at): (Id, usize), (other, other_at): (Id, usize)) -> bool {
        self.parameter(one, at).zip(self.parameter(other, other_at)).is_none_or(|(a, b)| a == b)
    }

    /// Whether both are cooperative matrix types, and one can be converted to the other.
    pub(super) fn have_same_dimensions(&self, one: Id, other: Id) -> bool {
        let agree = |at, other_at| self.may_agree((one, at), (other, other_at));
        let may_change_use =
            || self.features.has(Capability::CooperativeMatrixConversionsNV) || self.may_transpose();
        self.types[one].form == Form::COOPERATIVE
            && self.op_of(one) == self.op_of(other)
            && agree(SCOPE, SCOPE)
            && (agree(ROWS, ROWS) && agree(COLUMNS, COLUMNS)
                || agree(ROWS, COLUMNS) && agree(COLUMNS, ROWS) && self.may_transpose())
            && (agree(USE, USE) || may_change_use())
    }

    /// Whether a decoration can make a conversion transpose its matrix (SPV_EXT_cooperative_matrix_maintenance1).
    fn may_transpose(&self) -> bool {
        self.features.has_named("CooperativeMatrixConversionsEXT")
    }

    /// The first cooperative matrix type that a whole workgroup shares.
    pub(super) fn workgroup_matrix(&self) -> Option<Id> {
        let mut types =
            self.module.insts_in(Section::Globals).filter(|inst| inst.op() == Op::TypeCooperativeMatrixKHR);
        let is_shared =
            |inst: &Inst<'_>| self.parameter(inst.result(), SCOPE) == Some(Scope::Workgroup as u64);
        self.features.has(Capability::CooperativeMatrixKHR).then(|| types.find(is_shared))?.map(Inst::result)
    }

    /// Checks an instruction if it is one of these extensions'.
    #[inline]
    pub(super) fn check_cooperative(&self, it: Operation<'_>) -> Checked {
        use Op::*;
        match it.op {
            CooperativeMatrixMulAddKHR | CooperativeMatrixMulAddNV => self.check_multiply_add(it),
            CooperativeMatrixLengthKHR => {
                self.expect_type(it.id(0), declared_by(TypeCooperativeMatrixKHR), "the operand")
            }
            CooperativeMatrixLengthNV => {
                self.expect_type(it.id(0), declared_by(TypeCooperativeMatrixNV), "the operand")
            }
            CooperativeMatrixLoadKHR
            | CooperativeMatrixLoadTensorNV
            | CooperativeMatrixLoadNV
            | CooperativeMatrixStoreNV
            | CooperativeMatrixStoreKHR
            | CooperativeMatrixStoreTensorNV => self.check_matrix_transfer(it),
            CooperativeMatrixConvertNV | CooperativeMatrixTransposeNV => {
                let from = self.module.type_of(it.id(0));
                let agree = |at, other| self.may_agree((it.ty, at), (from, other));
                let has_shape = match it.op {
                    CooperativeMatrixConvertNV => self.have_same_dimensions(it.ty, from),
                    _ => agree(SCOPE, SCOPE) && agree(ROWS, COLUMNS) && agree(COLUMNS, ROWS),
                };
                ensure!(has_shape, "the scopes, rows and columns of the matrices do not agree");
                Ok(())
            }
            BitCastArrayQCOM
            | ExtractSubArrayQCOM
            | CompositeConstructCoopMatQCOM
            | CompositeExtractCoopMatQCOM => self.check_array_conversion(it),
            CooperativeVectorLoadNV | CooperativeVectorStoreNV => {
                let is_load = it.ty != Id::NONE;
                let access = Access::of(self.pointer(it.id(0))?.0, is_load);
                self.check_memory_operands(&it.operands[if is_load { 2 } else { 3 }..], access).map(drop)
            }
            CooperativeVectorMatrixMulNV | CooperativeVectorMatrixMulAddNV => {
                let at = if it.op == CooperativeVectorMatrixMulNV { 5 } else { 8 };
                let (rows, component) = (self.module.int_constant(it.id(at)), self.types[it.ty].scalar);
                ensure!(
                    self.fits(component, INT32) || self.fits(component, FLOAT.widths(&[16, 32])),
                    "the result must have 32-bit integers, or floats of 16 or 32 bits"
                );
                ensure!(
                    rows.zip(self.parameter(it.ty, 1)).is_none_or(|(rows, lanes)| rows == lanes),
                    "M must be the number of components of the result"
                );
                Ok(())
            }

            CooperativeMatrixPerElementOpNV => {
                let (scalar, parameters) = (self.types[it.ty].scalar, self.callback(it.id(1), it.ty)?);
                // The function gets one element of each further matrix.
                let extra = it.ids_from(2).map(|id| self.module.type_of(id));
                let extra = extra.map(|ty| {
                    if self.types[ty].form == Form::COOPERATIVE { self.types[ty].scalar.0 } else { ty.0 }
                });
                ensure!(
                    parameters.split_first_chunk().is_some_and(|(&[row, column, element], rest)| {
                        self.fits(Id(row), INT32)
                            && self.fits(Id(column), INT32)
                            && Id(element) == scalar
                            && extra.eq(rest.iter().copied())
                    }),
                    "the function must take a row, a column, an element and the further operands"
                );
                Ok(())
            }
            CooperativeMatrixReduceNV => self.check_reduction(it),
            TensorLayoutSetDimensionNV
            | TensorLayoutSetStrideNV
            | TensorLayoutSetBlockSizeNV
            | TensorLayoutSliceNV
            | TensorViewSetDimensionNV
            | TensorViewSetStrideNV => {
                let each = if it.op == TensorLayoutSliceNV { 2 } else { 1 };
                ensure!(
                    self.parameter(it.ty, 0)
                        .is_none_or(|dimensions| dimensions * each == it.operands.len() as u64 - 1),
                    "there must be {each} operands for each dimension"
                );
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// The parameter types of a function that must give an element of `matrix`.
    fn callback(&self, function: Id, matrix: Id) -> Checked<&[u32]> {
        let (result, parameters) = self.function_type(function)?;
        ensure!(
            result == self.types[matrix].scalar,
            "{function} must return the component type of the matrix"
        );
        Ok(parameters)
    }

    fn check_reduction(&self, it: Operation<'_>) -> Checked {
        let (from, scalar) = (self.module.type_of(it.id(0)), self.types[it.ty].scalar);
        ensure!(self.callback(it.id(2), it.ty)? == [scalar.0; 2], "the function must take two elements");
        ensure!(
            self.types[from].scalar == scalar && self.may_agree((it.ty, SCOPE), (from, SCOPE)),
            "both matrices must have the same component type and scope"
        );
        let is_scaled = |at, factor| {
            let sizes = self.parameter(it.ty, at).zip(self.parameter(from, at));
            sizes.is_none_or(|(result, given)| result.checked_mul(factor) == Some(given))
        };
        let has_shape = match CooperativeMatrixReduce::from_bits_retain(it.word(1)) {
            CooperativeMatrixReduce::ROW => is_scaled(ROWS, 1),
            CooperativeMatrixReduce::COLUMN => is_scaled(COLUMNS, 1),
            mask if mask.bits() == TWO_BY_TWO => is_scaled(ROWS, 2) && is_scaled(COLUMNS, 2),
            mask => mask.bits() & TWO_BY_TWO == 0,
        };
        ensure!(has_shape, "the result must have the rows and columns that the reduction leaves");
        Ok(())
    }

    fn check_multiply_add(&self, it: Operation<'_>) -> Checked {
        let [a, b, c] = [0, 1, 2].map(|at| self.module.type_of(it.id(at)));
        let equal = [
            ((a, ROWS), (c, ROWS)),
            ((a, ROWS), (it.ty, ROWS)),
            ((c, ROWS), (it.ty, ROWS)),
            ((b, COLUMNS), (c, COLUMNS)),
            ((b, COLUMNS), (it.ty, COLUMNS)),
            ((c, COLUMNS), (it.ty, COLUMNS)),
            ((a, COLUMNS), (b, ROWS)),
        ];
        ensure!(
            equal.into_iter().all(|(one, other)| self.may_agree(one, other)),
            "the rows and columns of the matrices do not agree"
        );
        for (ty, role) in [(a, 0), (b, 1), (c, 2), (it.ty, 2)] {
            ensure!(self.may_agree((ty, SCOPE), (a, SCOPE)), "the matrices must have one scope");
            ensure!(
                self.parameter(ty, USE).is_none_or(|given| given == role),
                "the uses must be MatrixA, MatrixB and MatrixAccumulator"
            );
        }
        Ok(())
    }

    fn check_matrix_transfer(&self, it: Operation<'_>) -> Checked {
        use StorageClass::*;
        let class = self.pointer(it.id(0))?.0;
        ensure!(
            matches!(class, Workgroup | StorageBuffer | PhysicalStorageBuffer)
                || !self.features.is_vulkan()
                    && matches!(it.op, Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR),
            "a cooperative matrix cannot be moved to or from {class:?} storage"
        );
        if matches!(it.op, Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR) {
            let at = if it.ty == Id::NONE { 2 } else { 1 };
            match self.module.int_constant(it.id(at)) {
                Some(layout) if layout <= Layout::ColumnMajorKHR as u64 => {
                    ensure!(it.operands.len() > at + 1, "the layout {layout} needs a stride")
                }
                Some(layout) if Layout::from_u32(layout as u32).is_some() => self.require_capability(
                    format_args!("this layout"),
                    &[Capability::CooperativeMatrixLayoutsARM],
                )?,
                _ => {}
            }
        }
        let is_load = it.ty != Id::NONE;
        let fixed =
            3 + usize::from(matches!(it.op, Op::CooperativeMatrixStoreKHR | Op::CooperativeMatrixStoreNV));
        let (masks, access) = (it.operands.get(fixed..).unwrap_or_default(), Access::of(class, is_load));
        let [mask, parameters @ ..] = self.check_memory_operands(masks, access)? else { return Ok(()) };
        let (mask, mut parameters) =
            (TensorAddressingOperands::from_bits_retain(*mask), parameters.iter().copied().map(Id));
        if mask.contains(TensorAddressingOperands::TENSOR_VIEW)
            && let Some(view) = parameters.next()
        {
            self.expect(view, declared_by(Op::TypeTensorViewNV), "the view")?;
        }
        if mask.contains(TensorAddressingOperands::DECODE_FUNC)
            && let Some(decode) = parameters.next()
        {
            ensure!(is_load, "only a load can decode");
            ensure!(
                matches!(*self.callback(decode, it.ty)?, [pointer, _, _]
                    if matches!(self.pointer_type(Id(pointer)), Some((PhysicalStorageBuffer, _)))),
                "{decode} must take a PhysicalStorageBuffer pointer and two coordinates"
            );
        }
        Ok(())
    }
}
