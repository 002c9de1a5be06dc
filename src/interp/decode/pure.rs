//! Instructions that only compute or rearrange values.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use spirv::{GlslStd450Op, Op, OpenclStd100Op, SpvAmdShaderTrinaryMinmaxOp};

use super::{Decoder, Result, fitting, id_at, require, single};
use crate::interp::math::{self, Computation, Function, Kernel, Word};
use crate::interp::program::{Move, Step};
use crate::interp::types::{COOPERATIVE_LENGTH, Place};
use crate::interp::value::{Cell, Register, Scalar};
use crate::ir::{self, ExtSet, Id, Inst, Type};

/// The most components that a vector or matrix in a product or the like may have.
const WHOLE_LIMIT: u32 = 1024;

impl<'m> Decoder<'m> {
    /// Decodes the core instruction `op` that defines `id`, and says whether it is of this kind.
    pub(super) fn pure(&mut self, op: Op, id: Id, operands: &[u32]) -> Result<bool> {
        use Op::*;
        match op {
            CopyObject
            | CopyLogical
            | ExpectKHR
            | ArithmeticFenceEXT
            | PtrCastToGeneric
            | GenericCastToPtr
            | GenericCastToPtrExplicit => {
                let (to, from) = (self.register(id)?, self.operand(operands, 0)?);
                self.copy(to, from)?;
                if let Some(&place) = self.places.get(&Id(operands[0])).filter(|_| op == CopyObject) {
                    self.places.insert(id, place);
                }
            }
            CompositeConstruct | CompositeConstructReplicateEXT => self.construct(op, id, operands)?,
            CompositeExtract => {
                let to = self.register(id)?;
                if let Some(from) = self.member(id_at(operands, 0)?, &operands[1..])? {
                    self.copy(to, from)?;
                }
            }
            CompositeInsert => {
                let (value, whole) = (self.operand(operands, 0)?, self.operand(operands, 1)?);
                if self.spent.contains(&Id(operands[1])) && self.registers[id].is_none() {
                    self.registers[id] = Some(Ok(whole));
                } else {
                    let to = self.register(id)?;
                    self.copy(to, whole)?;
                }
                if let Some(part) = self.member(id, &operands[2..])? {
                    self.copy(part, value)?;
                }
            }
            VectorShuffle => {
                let (first, second) = (self.operand(operands, 0)?, self.operand(operands, 1)?);
                let pieces = operands[2..].iter().map(|&index| match index {
                    u32::MAX => self.allocate(1, first.scalar),
                    _ => fitting(first.part(index, 1).or_else(|| second.part(index - first.cells, 1))),
                });
                let pieces = pieces.collect::<Result<Vec<_>>>()?;
                self.gather(id, pieces)?;
            }
            Transpose => {
                let (from, rows) =
                    (self.operand(operands, 0)?, self.rows(self.module.type_of(Id(operands[0]))));
                require(from.cells <= WHOLE_LIMIT && (1..=from.cells).contains(&rows))?;
                let order = (0..rows).flat_map(|row| (row..from.cells).step_by(rows as usize));
                self.gather(id, order.filter_map(|at| from.part(at, 1)))?;
            }
            VectorExtractDynamic => {
                let (to, vector) = (single(self.register(id)?)?, self.operand(operands, 0)?);
                let index = self.slot(operands, 1)?;
                self.emit(Step::ExtractDynamic { to, vector, index });
            }
            VectorInsertDynamic => {
                let (vector, from) = (self.register(id)?, self.operand(operands, 0)?);
                let (value, index) = (self.slot(operands, 1)?, self.slot(operands, 2)?);
                self.copy(vector, from)?;
                self.emit(Step::InsertDynamic { vector, value, index });
            }
            Select => {
                let (to, condition) = (self.register(id)?, self.operand(operands, 0)?);
                let choices = [self.operand(operands, 2)?, self.operand(operands, 1)?];
                require(
                    choices.iter().all(|choice| choice.cells == to.cells)
                        && [1, to.cells].contains(&condition.cells),
                )?;
                self.emit(Step::Select { to, condition, choices: choices.map(|choice| choice.slot) });
            }
            Bitcast | ConvertPtrToU | ConvertUToPtr => self.reinterpret(id, operands)?,
            CooperativeMatrixLengthKHR | CooperativeMatrixLengthNV => {
                self.define(id, COOPERATIVE_LENGTH.into())?
            }
            SizeOf => {
                let size = self.types.shape(self.place(id_at(operands, 0)?)?.ty)?.size;
                self.define(id, size)?;
            }
            AssumeTrueKHR => {
                let condition = self.slot(operands, 0)?;
                self.emit(Step::Assume(condition));
            }
            _ => {
                let Some(kernel) = math::core_kernel(op) else { return Ok(false) };
                // The integer dot products may end with a literal.
                let count = match op {
                    SDot | UDot | SUDot => 2,
                    SDotAccSat | UDotAccSat | SUDotAccSat => 3,
                    _ => operands.len(),
                };
                self.kernel(kernel, id, fitting(operands.get(..count))?)?;
            }
        }
        Ok(true)
    }

    /// Lists the inserts of `function` that the next can overwrite, so that filling an array costs
    /// its length and not the square of that.
    pub(super) fn find_spent_inserts(&mut self, function: &ir::Function) {
        let module = self.module;
        self.spent.clear();
        for block in function.blocks() {
            let insts = block.instructions().iter().map(|&inst| module.inst(inst));
            let mut earlier = FxHashSet::default();
            for insert in insts.filter(|inst| inst.op() == Op::CompositeInsert && !inst.is_opaque()) {
                if module.type_of(insert.id(1)) == insert.ty() && earlier.contains(&insert.id(1)) {
                    self.spent.insert(insert.id(1));
                }
                earlier.insert(insert.result());
            }
        }
        let mut used = FxHashSet::default();
        for id in function.body().map(|inst| module.inst(inst)).flat_map(|inst| inst.ids()) {
            if self.spent.contains(&id) && !used.insert(id) {
                self.spent.remove(&id);
            }
        }
    }

    pub(super) fn extended(&mut self, inst: Inst<'m>) -> Result {
        let (set, number) = fitting(self.module.ext_inst(inst))?;
        let kernel = match set {
            ExtSet::Glsl => GlslStd450Op::from_u32(number).and_then(math::glsl_kernel),
            ExtSet::AmdTrinaryMinMax => {
                SpvAmdShaderTrinaryMinmaxOp::from_u32(number).map(math::trinary_kernel)
            }
            ExtSet::OpenCl => match OpenclStd100Op::from_u32(number) {
                Some(op) if self.vector_access(op, inst)? => return Ok(()),
                op => op.and_then(math::opencl_kernel),
            },
            _ if set.is_non_semantic() && set != ExtSet::DebugPrintf => return Ok(()),
            _ => None,
        };
        match kernel {
            Some(kernel) => self.kernel(kernel, inst.result(), &inst.operands()[2..]),
            None => self.unmodelled(inst),
        }
    }

    /// Gives the scalar `id` a value for good.
    fn define(&mut self, id: Id, bits: u64) -> Result {
        let register = self.register(id)?;
        self.program.registers[single(register)? as usize] = Cell::new(bits & register.scalar.mask());
        Ok(())
    }

    /// The length of a column of the matrix type `ty`, or of the vector `ty` itself.
    fn rows(&self, ty: Id) -> u32 {
        let column = if let Type::Matrix { column, .. } = self.module.ty(ty) { column } else { ty };
        self.types.shape(column).map_or(0, |shape| shape.cells)
    }

    fn kernel(&mut self, kernel: Kernel, id: Id, ids: &[u32]) -> Result {
        let result = self.register(id)?;
        let mut operands =
            ids.iter().map(|&id| self.register(Id(id))).collect::<Result<SmallVec<[_; 4]>>>()?;
        match kernel {
            Kernel::One(function) => self.compute(function, id, result, &operands),
            Kernel::Pair(first, second)
                if matches!(self.module.ty(self.module.type_of(id)), Type::Struct(_)) =>
            {
                [first, second].into_iter().zip(0..).try_for_each(|(function, index)| {
                    let member = fitting(self.member(id, &[index])?)?;
                    self.compute(Function::Lanes(function), id, member, &operands)
                })
            }
            Kernel::Pair(first, second) => {
                let pointer = single(fitting(operands.pop())?)?;
                let place = self.place(Id(ids[operands.len()]))?;
                let stored = self.temporary(place.ty)?;
                self.compute(Function::Lanes(first), id, result, &operands)?;
                self.compute(Function::Lanes(second), id, stored, &operands)?;
                self.store(pointer, place, stored)
            }
        }
    }

    /// Computes `result` under the decorations of `id`.
    pub(super) fn compute(
        &mut self,
        function: Function,
        id: Id,
        result: Register,
        operands: &[Register],
    ) -> Result {
        let computation = self.computation(function, id, result, operands)?;
        self.emit(
            Word::of(self.module.def(id).op(), &computation).map_or(Step::Compute(computation), Step::Word),
        );
        Ok(())
    }

    pub(super) fn computation(
        &self,
        function: Function,
        id: Id,
        result: Register,
        operands: &[Register],
    ) -> Result<Computation> {
        let fits = |operand: &Register| match function {
            Function::Lanes(_) => operand.cells == 1 || operand.cells == result.cells,
            Function::Whole(_) => operand.cells <= WHOLE_LIMIT,
        };
        require(operands.len() <= Computation::MAX_OPERANDS && operands.iter().all(fits))?;
        let rows = if let Function::Whole(_) = function { self.rows(self.module.type_of(id)) } else { 0 };
        let rules = self.rules(id, result, operands);
        Ok(Computation { function, result, operands: operands.into(), rows, rules })
    }

    /// The part of the value `id` that `indices` select. It is `None` for a component of a
    /// cooperative matrix that another implementation might have, but we do not.
    fn member(&mut self, id: Id, indices: &[u32]) -> Result<Option<Register>> {
        let (mut register, mut place) = (self.register(id)?, Place::from(self.module.type_of(id)));
        for &index in indices {
            let Some(member) = self.types.member(place, index.into()) else {
                return require(matches!(self.module.ty(place.ty), Type::CooperativeMatrix { .. }))
                    .map(|()| None);
            };
            let shape = self.types.shape(member.place.ty)?;
            register = Register { scalar: shape.scalar, ..fitting(register.part(member.cell, shape.cells))? };
            place = member.place;
        }
        Ok(Some(register))
    }

    fn construct(&mut self, op: Op, id: Id, operands: &[u32]) -> Result {
        let pieces = operands.iter().map(|&id| self.register(Id(id))).collect::<Result<Vec<_>>>()?;
        let is_cooperative =
            matches!(self.module.ty(self.module.type_of(id)), Type::CooperativeMatrix { .. });
        match pieces[..] {
            [piece] if is_cooperative || op == Op::CompositeConstructReplicateEXT => {
                let count = self.register(id)?.cells.checked_div(piece.cells).unwrap_or(0);
                self.gather(id, std::iter::repeat_n(piece, count as usize))
            }
            _ => self.gather(id, pieces),
        }
    }

    /// Makes `id` of `pieces`, one after another.
    fn gather(&mut self, id: Id, pieces: impl IntoIterator<Item = Register>) -> Result {
        let (to, mut filled) = (self.register(id)?, 0);
        let moves = pieces.into_iter().map(|from| {
            let part = fitting(to.part(filled, from.cells))?;
            filled += from.cells;
            Ok(Move { to: part.slot, from })
        });
        let moves = moves.collect::<Result<_>>()?;
        require(filled == to.cells)?;
        self.emit(Step::Gather(moves));
        Ok(())
    }

    fn reinterpret(&mut self, id: Id, operands: &[u32]) -> Result {
        let (to, from) = (self.register(id)?, self.operand(operands, 0)?);
        let width = |register: Register| u64::from(register.cells) * u64::from(register.scalar.width());
        if to.scalar.width() == from.scalar.width() {
            self.copy(to, from)?;
        } else if width(to) == width(from) {
            self.emit(Step::Bitcast { to, from });
        } else {
            require(to.scalar == Scalar::Pointer || from.scalar == Scalar::Pointer)?;
            self.kernel(fitting(math::core_kernel(Op::UConvert))?, id, &operands[..1])?;
        }
        if from.scalar == Scalar::Pointer && to.scalar != Scalar::Pointer {
            let pointer = single(from)?;
            self.emit(Step::ExposeAddress { to, pointer });
        }
        Ok(())
    }
}
