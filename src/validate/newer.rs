//! The instructions that [`Op`] has no name for: see [`crate::grammar::newer`].

use spirv::{Decoration, Op};

use super::checker::Checker;
use super::error::Checked;
use super::memory::Access;
use super::operation::Operation;
use super::pattern::*;
use super::type_facts::{Class, Form, Holds};
use crate::grammar::newer::*;
use crate::ir::{FloatFormat, Id, Inst, Type};

fn signature(opcode: u16) -> Option<&'static Signature> {
    signatures! { opcode, else None;
        BITCAST_EXTRACT_EXT => NUMBERS, [NUMBERS.tied(Tie::LANES), INT];
        CONSTANT_DATA_KHR | SPEC_CONSTANT_DATA_KHR => declared_by(Op::TypeArray), [];
        FREEZE_KHR => ANY, [SAME];
        COOPERATIVE_MATRIX_GET_COORDINATE_EXT => INT32.vector(2), [declared_by(Op::TypeCooperativeMatrixKHR), INT32];
        PREDICATED_LOAD_INTEL => NUMBERS, [SAME.pointer(), BOOL, SAME, UNCHECKED];
        PREDICATED_STORE_INTEL => ANY, [same_as(1).pointer(), NUMBERS, BOOL, UNCHECKED];
        F_DOT2_MIX_ACC32_VALVE => FLOAT32, [FLOAT.widths(&[16]).vector(2), same_as(0), SAME];
        F_DOT2_MIX_ACC16_VALVE => FLOAT.widths(&[16]), [FLOAT.vector(2).tied(Tie::SCALAR), same_as(0), SAME];
        F_DOT4_MIX_ACC32_VALVE => FLOAT32, [FLOAT.widths(&[8]).vector(4), FLOAT.widths(&[8]).vector(4), SAME];
    }
}

impl Checker<'_> {
    pub(super) fn check_newer(&self, inst: Inst<'_>) -> Checked {
        let it = Operation::from(inst);
        signature(inst.opcode()).map_or(Ok(()), |signature| self.check_signature(it, signature))?;
        match inst.opcode() {
            BITCAST_EXTRACT_EXT => self.check_bit_extraction(it),
            CONSTANT_DATA_KHR | SPEC_CONSTANT_DATA_KHR => self.check_constant_data(it),
            IMAGE_GATHER_QCOM => self.check_gather_with_mode(it),
            POISON_KHR => self.check_constant(Operation { op: Op::Undef, ..it }),
            ABORT_KHR => self.check_abort(it),
            PREDICATED_LOAD_INTEL | PREDICATED_STORE_INTEL => {
                let access = Access::of(self.pointer(it.id(0))?.0, it.ty != Id::NONE);
                self.check_memory_operands(&it.operands[3..], access).map(drop)
            }
            F_DOT2_MIX_ACC32_VALVE | F_DOT2_MIX_ACC16_VALVE => {
                let needed = match self.module.ty(self.facts_of(it.id(0)).scalar) {
                    Type::Float(FloatFormat::BF16) => "DotProductBFloat16AccVALVE",
                    _ if inst.opcode() == F_DOT2_MIX_ACC32_VALVE => "DotProductFloat16AccFloat32VALVE",
                    _ => "DotProductFloat16AccFloat16VALVE",
                };
                self.require_named_capability(format_args!("a product of these vectors"), &[needed])
            }
            _ => Ok(()),
        }
    }

    /// SPV_EXT_ocp_microscaling_types.
    fn check_bit_extraction(&self, it: Operation<'_>) -> Checked {
        let (result, base) = (&self.types[it.ty], self.facts_of(it.id(0)));
        ensure!(result.width < base.width, "the base must be wider than the result");
        ensure!(
            !self.features.is_vulkan()
                || result.holds.contains(Holds::SUB_BYTE) && Class::INT.contains(base.class),
            "in Vulkan, 4- or 6-bit floats are extracted from integers"
        );
        Ok(())
    }

    /// SPV_KHR_constant_data.
    fn check_constant_data(&self, it: Operation<'_>) -> Checked {
        self.expect_result(it, INT.array())?;
        ensure!(
            !self.is_decorated(it.ty, Decoration::ArrayStride),
            "the result type must have no ArrayStride"
        );
        let width = u64::from(self.types[self.types[it.ty].element].width);
        let words = self.module.member_count(it.ty).map(|length| length.saturating_mul(width).div_ceil(32));
        match words {
            Some(words) if words != it.operands.len() as u64 => fail!("the data must have {words} words"),
            _ => Ok(()),
        }
    }

    /// SPV_QCOM_image_processing3.
    fn check_gather_with_mode(&self, it: Operation<'_>) -> Checked {
        let operands = [&it.operands[..3], &it.operands[4..]].concat();
        self.check_image_instruction(Operation { op: Op::ImageGather, operands: &operands, ..it })?;
        self.expect(it.id(3), INT32, "the mode")?;
        let needed = match self.module.int_constant(it.id(3)) {
            None => return Ok(()),
            Some(0) => "ImageGatherLinearQCOM",
            Some(1..=3) => "ImageGatherExtendedModesQCOM",
            Some(mode) => fail!("{mode} is not a gather mode"),
        };
        self.require_named_capability(format_args!("this mode"), &[needed])
    }

    /// SPV_KHR_abort.
    fn check_abort(&self, it: Operation<'_>) -> Checked {
        let (ty, facts) = (it.id(0), &self.types[it.id(0)]);
        self.expect_any_type(ty)?;
        ensure!(
            !facts.holds.intersects(Holds::BOOL | Holds::OPAQUE | Holds::RUNTIME_ARRAY)
                && facts.form != Form::COOPERATIVE
                && !matches!(self.op_of(ty), Op::TypeVoid | Op::TypeFunction)
                && !self.is_logical_pointer(ty),
            "the type of the message must be concrete"
        );
        ensure!(
            self.match_logically(ty, self.module.type_of(it.id(1))),
            "the message must logically match its stated type"
        );
        Ok(())
    }
}
