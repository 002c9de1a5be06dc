//! The operands of NonSemantic.ClspvReflection, which tells a runtime how to call compiled OpenCL.

use rspirv::grammar::OperandQuantifier;
use spirv::{ExecutionModel, NonsemanticClspvreflectionOp as Reflection, Op};

use super::checker::Checker;
use super::error::Checked;
use super::operation::Operation;
use super::pattern::{UINT32, declared_by};
use crate::grammar::Section;
use crate::ir::{ExtSet, Id, Inst};

#[derive(Clone, Copy)]
enum Operand {
    Number,
    Text,
    Function,
    /// Another instruction of the same import.
    Declared(Reflection),
}

/// The revision that brought `op`, and its operands. Any that follow are numbers.
fn operands(op: Reflection) -> (u32, &'static [Operand]) {
    use Operand::{Declared, Function, Number as N, Text};
    use Reflection::*;
    const KERNEL: Operand = Declared(Kernel);
    const INFO: Operand = Declared(ArgumentInfo);
    match op {
        Kernel => (1, &[Function, Text, N, N, Text]),
        ArgumentInfo => (1, &[Text, Text]),
        ArgumentStorageBuffer
        | ArgumentUniform
        | ArgumentPodPushConstant
        | ArgumentSampledImage
        | ArgumentStorageImage
        | ArgumentSampler
        | ArgumentWorkgroup => (1, &[KERNEL, N, N, N, INFO]),
        ArgumentPodStorageBuffer | ArgumentPodUniform => (1, &[KERNEL, N, N, N, N, N, INFO]),
        ConstantDataStorageBuffer | ConstantDataUniform => (1, &[N, N, Text]),
        PropertyRequiredWorkgroupSize => (1, &[KERNEL]),
        SpecConstantSubgroupMaxSize => (2, &[]),
        ArgumentPointerPushConstant => (3, &[KERNEL, N, N, N, INFO]),
        ArgumentPointerUniform => (3, &[KERNEL, N, N, N, N, N, INFO]),
        ProgramScopeVariablesStorageBuffer => (3, &[N, N, Text]),
        ProgramScopeVariablePointerRelocation => (3, &[]),
        ImageArgumentInfoChannelOrderPushConstant
        | ImageArgumentInfoChannelDataTypePushConstant
        | ImageArgumentInfoChannelOrderUniform
        | ImageArgumentInfoChannelDataTypeUniform => (3, &[KERNEL]),
        ArgumentStorageTexelBuffer | ArgumentUniformTexelBuffer => (4, &[KERNEL, N, N, N, INFO]),
        ConstantDataPointerPushConstant | ProgramScopeVariablePointerPushConstant => (5, &[N, N, Text]),
        PrintfInfo => (5, &[N, Text]),
        PrintfBufferStorageBuffer | PrintfBufferPointerPushConstant => (5, &[]),
        NormalizedSamplerMaskPushConstant => (6, &[KERNEL]),
        _ => (1, &[]),
    }
}

impl Checker<'_> {
    /// Checks instruction `number` of `import`. `it` has the operands after the number.
    pub(super) fn check_reflection(&self, import: Id, number: u32, it: Operation<'_>) -> Checked {
        self.expect_result(it, declared_by(Op::TypeVoid))?;
        let is_tabled = |op: &Reflection| *op as u32 <= Reflection::NormalizedSamplerMaskPushConstant as u32;
        let (Some(op), Some(info)) =
            (Reflection::from_u32(number).filter(is_tabled), ExtSet::ClspvReflection.instruction(number))
        else {
            return Ok(());
        };
        let (arrival, wanted) = operands(op);
        let arrival = if op == Reflection::Kernel && it.operands.len() > 2 { 5 } else { arrival };
        ensure!(self.revision(import) >= Some(arrival), "this needs revision {arrival} of the set");
        let count = |quantifier| info.operands.iter().filter(|each| each.quantifier == quantifier).count();
        ensure!(it.operands.len() >= count(OperandQuantifier::One), "{op:?} lacks an operand");
        let known = if count(OperandQuantifier::ZeroOrMore) > 0 { usize::MAX } else { info.operands.len() };
        for (at, id) in it.ids_from(0).enumerate().take(known) {
            let def = self.module.def(id);
            match wanted.get(at).unwrap_or(&Operand::Number) {
                Operand::Number => ensure!(
                    def.op() == Op::Constant && self.fits(def.ty(), UINT32),
                    "{id} must be a 32-bit unsigned OpConstant"
                ),
                Operand::Text => ensure!(def.op() == Op::String, "{id} must be an OpString"),
                Operand::Function => ensure!(def.op() == Op::Function, "{id} must be a function"),
                &Operand::Declared(other) => ensure!(
                    def.op() == Op::ExtInst && def.operands()[..2] == [import.0, other as u32],
                    "{id} must be the instruction {other:?} of the same import"
                ),
            }
        }
        if op == Reflection::Kernel {
            let kernels = self.kernels.get_or_init(|| {
                let entries = self.module.insts_in(Section::EntryPoints);
                let is_kernel = |inst: &Inst<'_>| {
                    inst.op() == Op::EntryPoint && inst.word(0) == ExecutionModel::GLCompute as u32
                };
                entries.filter(is_kernel).map(|inst| (inst.id(1), inst.string(2))).collect()
            });
            ensure!(
                kernels.contains(&(it.id(0), self.module.def(it.id(1)).string(0))),
                "the kernel must be a GLCompute entry point of that name"
            );
        }
        Ok(())
    }
}
