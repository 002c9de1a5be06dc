//! New specialization-constant operations (§3.3.7).

use spirv::Op;

use super::Rewrite;
use crate::fuzz::context::Home;
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::fields::Opcode;
use crate::fuzz::pick::Picker;
use crate::fuzz::values::Scalar;
use crate::grammar;
use crate::ir::{Id, Inst, Module};
use crate::validate::{Options, State};

record! {
    /// Adds an `OpSpecConstantOp` that nothing uses yet.
    AddSpecConstantOp {
        #[serde(rename = "type")]
        ty: Id,
        opcode: Opcode,
        operands: Vec<u32>,
    }
}

impl Rewrite for AddSpecConstantOp {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        use Op::*;
        let cx = pick.cx;
        let globals = cx.module.globals().iter().map(|&inst| cx.module.inst(inst));
        let constants = globals.filter(|inst| inst.op().is_constant() && cx.shape(inst.ty()).is_some());
        let constants: Vec<Inst<'_>> = constants.collect();
        let a = *pick.one_of(&constants)?;
        let b = pick.one_of(constants.iter().filter(|b| b.ty() == a.ty()))?.result().0;
        let (ty, (scalar, lanes), a) = (a.ty(), cx.shape(a.ty())?, a.result().0);
        // Only operations that are defined for all operands, since these can be specialized.
        let mut choices: Vec<(Op, Id, Vec<u32>)> = match scalar {
            Scalar::Bool => {
                let binary =
                    [LogicalAnd, LogicalOr, LogicalEqual, LogicalNotEqual].map(|op| (op, ty, vec![a, b]));
                binary.into_iter().chain([(LogicalNot, ty, vec![a]), (Select, ty, vec![a, b, a])]).collect()
            }
            Scalar::Int { .. } => {
                let binary =
                    [IAdd, ISub, IMul, BitwiseAnd, BitwiseOr, BitwiseXor].map(|op| (op, ty, vec![a, b]));
                binary.into_iter().chain([Not, SNegate].map(|op| (op, ty, vec![a]))).collect()
            }
            Scalar::Float { .. } => {
                vec![(if cx.features.is_shader() { QuantizeToF16 } else { FNegate }, ty, vec![a])]
            }
        };
        if lanes > 1 {
            let order = (0..lanes).map(|_| pick.below(2 * lanes as usize));
            choices.push((VectorShuffle, ty, [a, b].into_iter().chain(order).collect()));
            choices.push((CompositeExtract, cx.module.lanes(ty).0, vec![a, pick.below(lanes as usize)]));
        }
        pick.one_of(choices).map(|(op, ty, operands)| Self { ty, opcode: Opcode(op), operands })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let (cx, op) = (edit.cx, self.opcode.0);
        require(cx.features.allows_spec_constant_op(op) && self.operands.len() < Module::MAX_OPERANDS)?;
        require(cx.home(self.ty) == Home::Global && grammar::info(cx.module.def(self.ty).op()).is_type)?;
        let words = [&[op as u32], &self.operands[..]].concat();
        let classified = cx.module.classify(grammar::info(Op::SpecConstantOp), &words).ok()?;
        require(classified.unknown != Some(grammar::Unknown::Surplus))?;
        let added = edit.global(Op::SpecConstantOp, self.ty, &words)?;
        require(edit.module().def(added).ids().all(|operand| cx.home(operand) == Home::Global))?;
        // The validator answers for a valid module alone.
        cx.rules()?;
        let state = State::new(cx.module, &Options::default());
        state.check_instruction(Op::SpecConstantOp, Some(self.ty), &words).ok()?;
        // The operands must also suit the operation as an instruction of its own.
        state.check_instruction(op, Some(self.ty), &self.operands).ok()
    }
}
