//! Arrays as the rows or columns of a cooperative matrix (SPV_QCOM_cooperative_matrix_conversion).

use spirv::{CooperativeMatrixUse as Use, Op, Scope};

use super::checker::Checker;
use super::cooperative::{COLUMNS, ROWS, SCOPE, USE};
use super::error::Checked;
use super::operation::Operation;
use super::pattern::{FLOAT, INT, UINT32};
use super::type_facts::Holds;
use crate::ir::Id;

impl Checker<'_> {
    pub(super) fn check_array_conversion(&self, it: Operation<'_>) -> Checked {
        let (result, source) = (it.ty, self.module.type_of(it.id(0)));
        match it.op {
            Op::CompositeConstructCoopMatQCOM => return self.check_matrix_line(result, source),
            Op::CompositeExtractCoopMatQCOM => return self.check_matrix_line(source, result),
            Op::ExtractSubArrayQCOM => ensure!(
                self.types[result].element == self.types[source].element,
                "both arrays must have the same element type"
            ),
            _ => ensure!(
                self.array_bits(result).zip(self.array_bits(source)).is_none_or(|(one, other)| one == other),
                "both arrays must have the same size"
            ),
        }
        [result, source].into_iter().try_for_each(|array| self.expect_element(self.types[array].element, 32))
    }

    fn array_bits(&self, array: Id) -> Option<u64> {
        self.module.member_count(array)?.checked_mul(self.types[self.types[array].element].width.into())
    }

    fn expect_element(&self, ty: Id, int_width: u8) -> Checked {
        let is_float =
            self.fits(ty, FLOAT.widths(&[16, 32])) && !self.types[ty].holds.contains(Holds::ENCODED_FLOAT);
        ensure!(
            is_float || self.fits(ty, INT.widths(&[int_width])),
            "the elements must be {int_width}-bit integers, or IEEE floats of 16 or 32 bits"
        );
        Ok(())
    }

    /// Checks that `array` holds one row of `matrix`, or one column of a right-hand matrix.
    fn check_matrix_line(&self, matrix: Id, array: Id) -> Checked {
        let (component, element) = (self.types[matrix].scalar, self.types[array].element);
        ensure!(
            self.parameter(matrix, SCOPE).is_none_or(|scope| scope == Scope::Subgroup as u64),
            "the matrix must have the Subgroup scope"
        );
        ensure!(
            element == component || self.fits(element, UINT32),
            "the array must hold the matrix's components, or 32-bit unsigned integers"
        );
        let Some(role) = self.parameter(matrix, USE) else { return Ok(()) };
        let is_factor = role != Use::MatrixAccumulatorKHR as u64;
        self.expect_element(component, if is_factor { 8 } else { 32 })?;
        let length = self.parameter(matrix, if role == Use::MatrixBKHR as u64 { ROWS } else { COLUMNS });
        let Some(bits) = length.map(|length| length.saturating_mul(self.types[component].width.into()))
        else {
            return Ok(());
        };
        ensure!(!is_factor || bits == 256, "a row of MatrixA, or a column of MatrixB, must have 256 bits");
        ensure!(self.array_bits(array).is_none_or(|given| given == bits), "the array must have {bits} bits");
        Ok(())
    }
}
