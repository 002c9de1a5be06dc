//! What is not modelled: images, derivatives, rays and cooperative matrices.
//!
//! Such an instruction gives a function of its opcode and the values of its operands, and is an
//! effect too unless an optimizer may remove it. The functions that it calls back do run.

use spirv::{Decoration, Dim, FunctionControl, ImageFormat, Op, Scope, StorageClass};

use super::{Decoder, Result, fitting, id_at, require, single};
use crate::grammar::Section;
use crate::interp::program::{Argument, Dependence, Opaque, Role, Step, Texel, Tile};
use crate::interp::stop::Cause;
use crate::interp::types::{COOPERATIVE_LENGTH, Leaves};
use crate::interp::value::{Register, Scalar, mix, mix_words};
use crate::ir::{ExtSet, Id, Inst, Type};

/// A pointer to more scalars than this counts for its address alone.
const POINTEE_LIMIT: u32 = 1 << 12;

const EFFECT: Dependence = Dependence::Effect { changes_state: false, is_modelled: false };
const MODELLED_EFFECT: Dependence = Dependence::Effect { changes_state: false, is_modelled: true };

fn dependence(inst: Inst<'_>) -> Dependence {
    use Op::*;
    match inst.op() {
        ImageRead | ImageSparseRead | IsHelperInvocationEXT => Dependence::State,
        ImageWrite | DemoteToHelperInvocation => {
            Dependence::Effect { changes_state: true, is_modelled: false }
        }
        ControlBarrier | MemoryBarrier => MODELLED_EFFECT,
        CooperativeMatrixReduceNV
        | CooperativeMatrixLoadTensorNV
        | CooperativeVectorLoadNV
        | CooperativeVectorMatrixMulNV
        | CooperativeVectorMatrixMulAddNV
        | RayQueryGetIntersectionTriangleVertexPositionsKHR => Dependence::Nothing,
        op if (GroupAll..=GroupSMax).contains(&op) || inst.effect().is_removable() => Dependence::Nothing,
        _ => EFFECT,
    }
}

impl<'m> Decoder<'m> {
    pub(super) fn unmodelled(&mut self, inst: Inst<'m>) -> Result {
        if inst.op() == Op::CooperativeMatrixPerElementOpNV {
            return self.per_element(inst);
        }
        if self.tile(inst)? || self.texel(inst)? {
            return Ok(());
        }
        let mut opaque = self.opaque(inst, inst.operands().len(), dependence(inst))?;
        match (inst.op(), self.module.ext_inst(inst)) {
            (_, Some((ExtSet::DebugPrintf, _))) => opaque.dependence = MODELLED_EFFECT,
            (Op::TraceNV | Op::TraceMotionNV, _) => {
                opaque.arguments.push(self.payload(inst, StorageClass::RayPayloadKHR)?)
            }
            (Op::ExecuteCallableNV, _) => {
                opaque.arguments.push(self.payload(inst, StorageClass::CallableDataKHR)?)
            }
            // The matrix that stands in for what is clipped is often left undefined.
            (Op::CooperativeMatrixLoadTensorNV, _) if opaque.arguments.len() > 1 => {
                drop(opaque.arguments.remove(1))
            }
            _ => {}
        }
        let callbacks: Vec<Id> = inst.ids().filter(|id| self.functions.contains_key(id)).collect();
        for callback in callbacks {
            let result = self.call_back(callback, inst, &opaque)?;
            opaque.arguments.push(result);
        }
        self.emit(Step::Opaque(Box::new(opaque)));
        if inst.op() == Op::ControlBarrier && self.constant(inst.id(0)) != Some(Scope::Subgroup as u64) {
            self.emit(Step::Barrier);
        }
        self.summary.has_barrier |= inst.op() == Op::ControlBarrier;
        Ok(())
    }

    /// Decodes the load or store of a cooperative matrix in workgroup memory, and says whether it is one.
    fn tile(&mut self, inst: Inst<'m>) -> Result<bool> {
        use Op::*;
        let (pointer, matrix, layout, stride) = match (inst.op(), inst.operands()) {
            (CooperativeMatrixLoadKHR, &[pointer, layout, stride, ..])
            | (CooperativeMatrixLoadNV, &[pointer, stride, layout, ..]) => {
                (pointer, inst.result(), layout, stride)
            }
            (CooperativeMatrixStoreKHR, &[pointer, matrix, layout, stride, ..])
            | (CooperativeMatrixStoreNV, &[pointer, matrix, stride, layout, ..]) => {
                (pointer, Id(matrix), layout, stride)
            }
            _ => return Ok(false),
        };
        let (Some(StorageClass::Workgroup), Ok(place), Some(layout @ (0 | 1))) =
            (self.class(Id(pointer)), self.place(Id(pointer)), self.constant(Id(layout)))
        else {
            return Ok(false);
        };
        let ty = self.module.def(self.module.type_of(matrix));
        let length =
            |at| fitting(self.constant(id_at(ty.operands(), at)?).and_then(|n| u32::try_from(n).ok()));
        require(matches!(self.module.ty(ty.result()), Type::CooperativeMatrix { .. }))?;
        let tile = Tile {
            rows: length(2)?,
            columns: length(3)?,
            is_column_major: layout == 1,
            is_store: inst.result_id().is_none(),
            unit: self.types.shape(place.ty)?.size,
            matrix: self.register(matrix)?,
            pointer: single(self.register(Id(pointer))?)?,
            stride: single(self.register(Id(stride))?)?,
        };
        self.emit(Step::Tile(Box::new(tile)));
        Ok(true)
    }

    /// Decodes the read or write of a texel buffer that has a format of one word, and says whether it is one.
    fn texel(&mut self, inst: Inst<'m>) -> Result<bool> {
        let (image, index, value) = match (inst.op(), inst.operands()) {
            (Op::ImageRead | Op::ImageFetch, &[image, index]) => (Id(image), Id(index), inst.result()),
            (Op::ImageWrite, &[image, index, texel]) => (Id(image), Id(index), Id(texel)),
            _ => return Ok(false),
        };
        let (ty, value) = (self.module.def(self.module.type_of(image)), self.register(value)?);
        let formats = [ImageFormat::R32f, ImageFormat::R32i, ImageFormat::R32ui].map(|format| format as u32);
        let is_modelled = ty.op() == Op::TypeImage
            && matches!(*ty.operands(), [_, dim, _, _, _, _, format, ..]
                if dim == Dim::DimBuffer as u32 && formats.contains(&format))
            && (1..=4).contains(&value.cells)
            && value.scalar.width() == 32;
        if is_modelled {
            let texel = Texel {
                image: single(self.register(image)?)?,
                index: single(self.register(index)?)?,
                value,
                is_store: inst.op() == Op::ImageWrite,
                stand_in: self.opaque(inst, inst.operands().len(), dependence(inst))?,
            };
            self.emit(Step::Texel(Box::new(texel)));
        }
        Ok(is_modelled)
    }

    /// A call to a function that another module defines.
    pub(super) fn import(&mut self, inst: Inst<'m>) -> Result {
        let control = FunctionControl::from_bits_truncate(self.module.def(inst.id(0)).word(0));
        let is_pure = control.intersects(FunctionControl::PURE | FunctionControl::CONST);
        let mut opaque =
            self.opaque(inst, inst.operands().len(), if is_pure { Dependence::Nothing } else { EFFECT })?;
        let name = self.decorations.get(self.module, inst.id(0), Decoration::LinkageAttributes);
        opaque.kind = mix_words(opaque.kind, name.unwrap_or_default());
        self.emit(Step::Opaque(Box::new(opaque)));
        Ok(())
    }

    /// Tells the host of an instruction that other steps carry out, with its first `count` operands.
    pub(super) fn report_operands(&mut self, inst: Inst<'m>, count: usize) -> Result {
        let opaque = Opaque { result: None, ..self.opaque(inst, count, MODELLED_EFFECT)? };
        self.emit(Step::Opaque(Box::new(opaque)));
        Ok(())
    }

    /// Tells the host of a value of type `ty`.
    pub(super) fn report(&mut self, op: Op, value: Register, ty: Id) -> Result {
        let arguments = vec![self.value_argument(value, ty)?];
        self.emit(Step::Opaque(Box::new(Opaque {
            kind: op as u64,
            arguments,
            result: None,
            dependence: MODELLED_EFFECT,
        })));
        Ok(())
    }

    pub(super) fn opaque(&mut self, inst: Inst<'m>, count: usize, dependence: Dependence) -> Result<Opaque> {
        let mut kind = mix(inst.opcode().into(), self.fingerprint(inst.ty()));
        let mut arguments = Vec::new();
        let mut ids = inst.id_positions().peekable();
        let is_sampling = self.module.facts(inst).contains(crate::ir::Facts::SAMPLES);
        for (at, &word) in inst.operands().iter().enumerate().take(count) {
            let def = self.module.def(Id(word));
            match ids.next_if_eq(&at).map(|_| def.op()) {
                None if is_sampling => kind = mix(kind, with_plain_offset(word).into()),
                None => kind = mix(kind, word.into()),
                Some(Op::String | Op::ExtInstImport) => kind = mix_words(kind, def.operands()),
                Some(Op::Function) => {}
                Some(_) if def.result_type().is_none() => kind = mix(kind, self.fingerprint(Id(word))),
                Some(_) => arguments.push(self.argument(inst.op(), Id(word), dependence)?),
            }
        }
        let result = match inst.result_type() {
            Some(ty) => Some((self.register(inst.result())?.slot, self.types.leaves(ty.into())?)),
            None => None,
        };
        Ok(Opaque { kind, arguments, result, dependence })
    }

    fn value_argument(&mut self, value: Register, ty: Id) -> Result<Argument> {
        Ok(Argument { value, leaves: self.types.leaves(ty.into())?, role: Role::Value })
    }

    fn argument(&mut self, op: Op, id: Id, dependence: Dependence) -> Result<Argument> {
        use StorageClass::*;
        let (value, ty) = (self.register(id)?, self.module.type_of(id));
        let Type::Pointer { class, .. } = self.module.ty(ty) else { return self.value_argument(value, ty) };
        let is_small = |ty| self.types.shape(ty).is_ok_and(|shape| shape.cells <= POINTEE_LIMIT);
        let leaves = match self.place(id) {
            Ok(place) if dependence != MODELLED_EFFECT && is_small(place.ty) => self.types.leaves(place)?,
            _ => Leaves::default(),
        };
        self.program.has_opaque_sharing |= class == Workgroup && dependence != MODELLED_EFFECT;
        let is_written = dependence == EFFECT && !matches!(class, UniformConstant | Input | PushConstant);
        let is_read = !matches!(
            op,
            Op::RayQueryInitializeKHR
                | Op::CooperativeMatrixStoreKHR
                | Op::CooperativeMatrixStoreNV
                | Op::CooperativeMatrixStoreTensorNV
                | Op::CooperativeVectorStoreNV
        );
        single(value).map(|_| Argument { value, leaves, role: Role::Pointer { is_read, is_written } })
    }

    /// The variable of `class` whose location is the last operand of `inst`.
    fn payload(&mut self, inst: Inst<'m>, class: StorageClass) -> Result<Argument> {
        let location = fitting(inst.ids().last().and_then(|id| self.constant(id)))?;
        let is_meant = |variable: &Inst<'_>| {
            let own = self.decorations.literal(self.module, variable.result(), Decoration::Location);
            variable.op() == Op::Variable
                && variable.word(0) == class as u32
                && own.map(u64::from) == Some(location)
        };
        let variable = self.module.insts_in(Section::Globals).find(is_meant);
        let variable = variable.ok_or(Cause::Unsupported("no variable has that location"))?;
        self.argument(inst.op(), variable.result(), EFFECT)
    }

    /// Calls a function that combines components or decodes a block, with arguments that depend on
    /// the operands of `inst`. Gives its result.
    fn call_back(&mut self, callback: Id, inst: Inst<'m>, outer: &Opaque) -> Result<Argument> {
        let mut arguments = Vec::new();
        for (position, &parameter) in (0..).zip(self.functions[&callback].parameters()) {
            let ty = self.module.inst(parameter).ty();
            let argument = self.temporary(ty)?;
            let result = Some((argument.slot, self.types.leaves(ty.into())?));
            let (kind, dependence) = (mix(inst.opcode().into(), position), Dependence::Nothing);
            self.emit(Step::Opaque(Box::new(Opaque {
                kind,
                arguments: outer.arguments.clone(),
                result,
                dependence,
            })));
            arguments.push(argument);
        }
        let ty = self.module.type_of(callback);
        let result = self.temporary(ty)?;
        self.invoke(callback, &arguments, result)?;
        self.value_argument(result, ty)
    }

    /// Calls the function for each component, as if they lay along the diagonal.
    fn per_element(&mut self, inst: Inst<'m>) -> Result {
        let (result, matrix) = (self.register(inst.result())?, self.register(inst.id(0))?);
        let rest = inst.ids().skip(2).map(|id| self.register(id)).collect::<Result<Vec<_>>>()?;
        for at in 0..COOPERATIVE_LENGTH {
            let position = self.literal(Scalar::Int(32), at.into())?;
            let mut arguments = vec![position, position, fitting(matrix.part(at, 1))?];
            for (&argument, id) in rest.iter().zip(inst.ids().skip(2)) {
                let is_matrix =
                    matches!(self.module.ty(self.module.type_of(id)), Type::CooperativeMatrix { .. });
                arguments.push(if is_matrix { fitting(argument.part(at, 1))? } else { argument });
            }
            self.invoke(inst.id(1), &arguments, fitting(result.part(at, 1))?)?;
        }
        Ok(())
    }
}

/// Image operands with `Offset` in place of `ConstOffset`, which gives the same texels.
fn with_plain_offset(mask: u32) -> u32 {
    use spirv::ImageOperands as Mask;
    let mut mask = Mask::from_bits_retain(mask);
    if mask.contains(Mask::CONST_OFFSET) {
        mask = (mask - Mask::CONST_OFFSET) | Mask::OFFSET;
    }
    mask.bits()
}
