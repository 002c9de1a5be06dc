//! Pointers, loads, stores and atomics (§3.3.8, §3.3.18), and OpenCL's vector loads and stores.

use spirv::{Decoration, MemoryAccess, Op, OpenclStd100Op, StorageClass};

use super::{Decoder, Result, fitting, id_at, modes, require, single};
use crate::interp::math::{self, Function};
use crate::interp::program::{Index, Step};
use crate::interp::types::{Leaf, Leaves, Place};
use crate::interp::value::{Register, Scalar, Slot};
use crate::ir::{FloatFormat, Id, Inst, Type};

impl<'m> Decoder<'m> {
    /// Decodes `inst` as an `op` with these operands, and says whether it is of this kind.
    pub(super) fn memory(&mut self, op: Op, inst: Inst<'m>, operands: &[u32]) -> Result<bool> {
        use Op::*;
        let id = inst.result();
        match op {
            Variable | UntypedVariableKHR if op == inst.op() => {
                let index = self.variable(id, &self.declaration(inst)?, None)?;
                self.emit(Step::Variable(index));
            }
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => {
                let place = self.place(id_at(operands, 0)?)?;
                self.chain(id, place, operands, matches!(op, PtrAccessChain | InBoundsPtrAccessChain))?;
            }
            UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR => {
                self.chain(id, id_at(operands, 0)?.into(), &operands[1..], false)?;
            }
            UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR => {
                self.chain(id, id_at(operands, 0)?.into(), &operands[1..], true)?;
            }
            _ if op != inst.op() => return Ok(false),
            Load | AtomicLoad => {
                let (to, pointer) = (self.register(id)?, self.slot(operands, 0)?);
                self.load(to, pointer, self.place_as(inst.id(0), inst.ty()))?;
                self.report_volatile(inst, 1)?;
            }
            Store | AtomicStore => {
                let value = id_at(operands, if op == Store { 1 } else { 3 })?;
                let (pointer, from) = (self.slot(operands, 0)?, self.register(value)?);
                self.store(pointer, self.place_as(inst.id(0), self.module.type_of(value)), from)?;
                self.report_volatile(inst, 2)?;
            }
            CopyMemory => {
                let ty = self.place(inst.id(0)).or(self.place(inst.id(1)))?.ty;
                let (target, source, value) =
                    (self.slot(operands, 0)?, self.slot(operands, 1)?, self.temporary(ty)?);
                self.load(value, source, self.place_as(inst.id(1), ty))?;
                self.store(target, self.place_as(inst.id(0), ty), value)?;
            }
            CopyMemorySized => {
                let (target, source, size) =
                    (self.slot(operands, 0)?, self.slot(operands, 1)?, self.slot(operands, 2)?);
                self.emit(Step::CopyBytes { target, source, size });
            }
            ArrayLength => self.array_length(id, self.place(inst.id(0))?, operands)?,
            UntypedArrayLengthKHR => self.array_length(id, inst.id(0).into(), &operands[1..])?,
            PtrDiff => {
                let (to, pointers) = (self.register(id)?, [self.slot(operands, 0)?, self.slot(operands, 1)?]);
                let stride = self.place(inst.id(0)).map_or(Ok(1), |place| self.stride(inst.id(0), place))?;
                require(stride > 0 && to.cells == 1)?;
                self.emit(Step::PointerDifference { to, pointers, stride });
            }
            _ => return self.atomic(inst),
        }
        Ok(true)
    }

    /// What the typed pointer `id` points to.
    pub(super) fn place(&self, id: Id) -> Result<Place> {
        fitting(
            self.places
                .get(&id)
                .copied()
                .or_else(|| Some(self.module.pointee(self.module.type_of(id))?.into())),
        )
    }

    /// What the pointer `id` points to when a value of type `ty` goes through it.
    fn place_as(&self, id: Id, ty: Id) -> Place {
        self.place(id).unwrap_or(ty.into())
    }

    fn leaves_for(&mut self, value: Register, place: Place) -> Result<Leaves> {
        let leaves = self.types.leaves(place)?;
        require(leaves.len() == value.cells as usize).map(|()| leaves)
    }

    fn load(&mut self, to: Register, pointer: Slot, place: Place) -> Result {
        let leaves = self.leaves_for(to, place)?;
        self.emit(Step::Load { to: to.slot, pointer, leaves });
        Ok(())
    }

    pub(super) fn store(&mut self, pointer: Slot, place: Place, from: Register) -> Result {
        let leaves = self.leaves_for(from, place)?;
        self.emit(Step::Store { pointer, from: from.slot, leaves });
        Ok(())
    }

    pub(super) fn class(&self, pointer: Id) -> Option<StorageClass> {
        match self.module.ty(self.module.type_of(pointer)) {
            Type::Pointer { class, .. } => Some(class),
            _ => None,
        }
    }

    /// Makes an effect of a volatile access to a buffer. Its memory operands are at `mask`.
    fn report_volatile(&mut self, inst: Inst<'m>, mask: usize) -> Result {
        use StorageClass::*;
        let is_volatile = matches!(inst.op(), Op::Load | Op::Store)
            && inst.operands().get(mask).is_some_and(|mask| mask & MemoryAccess::VOLATILE.bits() != 0)
            && matches!(
                self.class(inst.id(0)),
                Some(StorageBuffer | Uniform | PhysicalStorageBuffer | CrossWorkgroup)
            );
        if is_volatile { self.report_operands(inst, 1) } else { Ok(()) }
    }

    /// The distance from what `pointer` points to, which is `place`, to the next of its kind.
    fn stride(&self, pointer: Id, place: Place) -> Result<u64> {
        match self.decorations.literal(self.module, self.module.type_of(pointer), Decoration::ArrayStride) {
            Some(stride) => Ok(stride.into()),
            None => Ok(self.types.shape(place.ty)?.size),
        }
    }

    /// An access chain from the pointer in `operands[0]`, which points to `place`.
    fn chain(&mut self, id: Id, mut place: Place, operands: &[u32], has_element: bool) -> Result {
        use StorageClass::*;
        let (to, base) = (single(self.register(id)?)?, self.slot(operands, 0)?);
        let pointer = Id(operands[0]);
        // Physical addressing may step outside an array, as long as it stays in the object.
        let is_logical = !has_element
            && !matches!(self.class(pointer), Some(PhysicalStorageBuffer | CrossWorkgroup | Generic));
        let (mut offset, mut indices) = (0_u64, Vec::new());
        for (position, &index) in operands[1..].iter().enumerate() {
            let value = self.register(Id(index))?;
            single(value)?;
            if has_element && position == 0 {
                indices.push(Index { value, stride: self.stride(pointer, place)?, limit: None });
            } else if let Some(member) =
                (self.constant(Id(index)).filter(|&bits| value.scalar.signed(bits) >= 0))
                    .and_then(|index| self.types.member(place, index))
            {
                (offset, place) = (offset.wrapping_add(member.offset), member.place);
            } else {
                let elements = fitting(self.types.elements(place))?;
                let limit = elements.count.filter(|_| is_logical);
                // An index that has wrapped below zero is far into a buffer, and not before it.
                let is_unsigned = is_logical && limit.is_none();
                let value = if is_unsigned { Register { scalar: Scalar::Int(64), ..value } } else { value };
                indices.push(Index { value, stride: elements.stride, limit });
                place = elements.place;
            }
        }
        if place != place.ty.into() {
            self.places.insert(id, place);
        }
        self.emit(Step::Chain { to, base, offset, indices: indices.into() });
        Ok(())
    }

    fn array_length(&mut self, id: Id, block: Place, operands: &[u32]) -> Result {
        let (to, pointer) = (self.register(id)?, self.slot(operands, 0)?);
        let member = fitting(self.types.member(block, operands[1].into()))?;
        let stride = fitting(self.types.elements(member.place))?.stride;
        require(stride > 0 && to.cells == 1)?;
        self.emit(Step::ArrayLength { to, pointer, offset: member.offset, stride });
        Ok(())
    }

    /// No invocation is interrupted but at a barrier, so a load and a store are atomic enough.
    fn atomic(&mut self, inst: Inst<'m>) -> Result<bool> {
        let (op, operands) = (inst.op(), inst.operands());
        let function = match (math::atomic(op), op) {
            (Some(function), _) => function,
            (_, Op::AtomicFlagTestAndSet | Op::AtomicFlagClear) => {
                return self.atomic_flag(inst).map(|()| true);
            }
            _ => return Ok(false),
        };
        let (old, pointer) = (self.register(inst.result())?, self.slot(operands, 0)?);
        let (new, place) = (self.temporary(inst.ty())?, self.place_as(inst.id(0), inst.ty()));
        let first =
            if matches!(op, Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak) { 4 } else { 3 };
        let values = [inst.result()].into_iter().chain(inst.ids().skip(first));
        let values = values.map(|id| self.register(id)).collect::<Result<Vec<_>>>()?;
        self.report_operands(inst, operands.len())?;
        self.load(old, pointer, place)?;
        if op == Op::AtomicExchange {
            // The old value may be undefined without harm.
            self.copy(new, *fitting(values.last())?)?;
        } else {
            self.compute(Function::Lanes(function), Id::NONE, new, &values)?;
        }
        self.store(pointer, place, new).map(|()| true)
    }

    fn atomic_flag(&mut self, inst: Inst<'m>) -> Result {
        let (pointer, place) = (self.slot(inst.operands(), 0)?, self.place(inst.id(0))?);
        self.report_operands(inst, 3)?;
        if let Some(id) = inst.result_id() {
            let to = single(self.register(id)?)?;
            self.emit(Step::Load { to, pointer, leaves: [Leaf { offset: 0, scalar: Scalar::Bool }].into() });
        }
        let flag = self.literal(Scalar::Int(32), inst.result_id().is_some().into())?;
        self.store(pointer, place, flag)
    }

    /// Decodes `vloadn`, `vstoren` and their relatives, and says whether `op` is one.
    pub(super) fn vector_access(&mut self, op: OpenclStd100Op, inst: Inst<'m>) -> Result<bool> {
        use OpenclStd100Op::*;
        let (is_store, is_half, is_aligned) = match op {
            vloadn => (false, false, false),
            vload_half | vload_halfn => (false, true, false),
            vloada_halfn => (false, true, true),
            vstoren => (true, false, false),
            vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r => (true, true, false),
            vstorea_halfn | vstorea_halfn_r => (true, true, true),
            _ => return Ok(op == prefetch),
        };
        let operands = &inst.operands()[2..];
        let value = if is_store { self.operand(operands, 0)? } else { self.register(inst.result())? };
        let operands = &operands[usize::from(is_store)..];
        let (index, base) = (self.operand(operands, 0)?, self.slot(operands, 1)?);
        require(index.cells == 1 && value.cells <= 16)?;
        let stored =
            if is_half { self.allocate(value.cells, Scalar::Float(FloatFormat::F16))? } else { value };

        let (scalar, size) = (stored.scalar, stored.scalar.size() as u64);
        let stride = size * u64::from(if is_aligned { value.cells.next_power_of_two() } else { value.cells });
        let pointer = self.allocate(1, Scalar::Pointer)?.slot;
        let indices = [Index { value: index, stride, limit: None }].into();
        self.emit(Step::Chain { to: pointer, base, offset: 0, indices });
        let leaves = (0..value.cells).map(|lane| Leaf { offset: size * u64::from(lane), scalar }).collect();
        if is_store {
            if is_half {
                self.convert(stored, value, operands.get(2).copied())?;
            }
            self.emit(Step::Store { pointer, from: stored.slot, leaves });
        } else {
            self.emit(Step::Load { to: stored.slot, pointer, leaves });
            if is_half {
                self.convert(value, stored, None)?;
            }
        }
        Ok(true)
    }

    fn convert(&mut self, to: Register, from: Register, rounding: Option<u32>) -> Result {
        self.compute(Function::Lanes(math::convert_float), Id::NONE, to, &[from])?;
        if let (Some(Step::Compute(computation)), Some(mode)) = (self.program.steps.last_mut(), rounding) {
            computation.rules.rounding = modes::rounding(mode);
        }
        Ok(())
    }
}
