//! Cooperative matrices and tensor addressing (SPV_KHR_cooperative_matrix,
//! SPV_NV_cooperative_matrix2, SPV_NV_tensor_addressing).

use spirv::{
    Capability, CooperativeMatrixLayout as Layout, Op, Scope, StorageClass, TensorAddressingOperands,
};

use super::checker::Checker;
use super::error::Checked;
use super::memory::Access;
use super::operation::Operation;
use super::pattern::{INT, INT32, NUMBER, declared_by};
use super::type_facts::{Form, Holds};
use crate::ir::{Id, Inst};

/// The positions of a cooperative matrix type's parameters among its operands.
const SCOPE: usize = 1;
const ROWS: usize = 2;
const COLUMNS: usize = 3;
const USE: usize = 4;

impl Checker<'_> {
    pub(super) fn check_cooperative_type(&self, inst: Inst<'_>) -> Checked {
        self.expect_type(inst.id(0), NUMBER, "the component type")?;
        for id in inst.ids().skip(1) {
            self.expect(id, INT.constant(), "each of the scope, rows, columns and use")?;
        }
        let component = &self.types[inst.id(0)];
        if component.holds.contains(Holds::ENCODED_FLOAT) {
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
    fn parameter(&self, ty: Id, at: usize) -> Option<u64> {
        self.module.int_constant(Id(*self.module.def(ty).operands().get(at)?))
    }

    /// Whether two parameters could be equal once specialized.
    fn may_agree(&self, (one, at): (Id, usize), (other, other_at): (Id, usize)) -> bool {
        self.parameter(one, at).zip(self.parameter(other, other_at)).is_none_or(|(a, b)| a == b)
    }

    /// Whether both are cooperative matrix types, and one can be converted to the other.
    pub(super) fn have_same_dimensions(&self, one: Id, other: Id) -> bool {
        let agree = |at| self.may_agree((one, at), (other, at));
        let may_change_use = self.features.has(Capability::CooperativeMatrixConversionsNV);
        self.types[one].form == Form::COOPERATIVE
            && self.op_of(one) == self.op_of(other)
            && agree(SCOPE)
            && (agree(ROWS) && agree(COLUMNS))
            && (agree(USE) || may_change_use)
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
                let [rows, columns] =
                    if it.op == CooperativeMatrixConvertNV { [ROWS, COLUMNS] } else { [COLUMNS, ROWS] };
                ensure!(
                    [(SCOPE, SCOPE), (ROWS, rows), (COLUMNS, columns)]
                        .into_iter()
                        .all(|(at, other)| self.may_agree((it.ty, at), (from, other))),
                    "the scopes, rows and columns of the matrices do not agree"
                );
                Ok(())
            }
            CooperativeVectorMatrixMulNV | CooperativeVectorMatrixMulAddNV => {
                let rows = self.module.int_constant(it.id(if it.op == CooperativeVectorMatrixMulNV {
                    5
                } else {
                    8
                }));
                ensure!(
                    rows.zip(self.parameter(it.ty, 1)).is_none_or(|(rows, lanes)| rows == lanes),
                    "M must be the number of components of the result"
                );
                Ok(())
            }

            CooperativeMatrixPerElementOpNV => {
                let (scalar, parameters) = (self.types[it.ty].scalar, self.callback(it.id(1), it.ty)?);
                let extra = it.ids_from(2).map(|id| self.module.type_of(id));
                ensure!(
                    matches!(*parameters, [row, column, element, ref rest @ ..]
                        if self.fits(Id(row), INT32) && self.fits(Id(column), INT32) && Id(element) == scalar && rest.len() == extra.len()),
                    "the function must take a row, a column, an element and the further operands"
                );
                Ok(())
            }
            CooperativeMatrixReduceNV => {
                let scalar = self.types[it.ty].scalar;
                ensure!(
                    self.callback(it.id(2), it.ty)? == [scalar.0; 2],
                    "the function must take two elements"
                );
                Ok(())
            }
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
        let access = Access { read: is_load.then_some(class), written: (!is_load).then_some(class) };
        let masks = it
            .operands
            .get(
                if matches!(it.op, Op::CooperativeMatrixStoreKHR | Op::CooperativeMatrixStoreNV) {
                    4
                } else {
                    3
                }..,
            )
            .unwrap_or_default();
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
                self.callback(decode, it.ty)?.len() == 3,
                "{decode} must take a pointer and two coordinates"
            );
        }
        Ok(())
    }
}
