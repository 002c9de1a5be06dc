//! Variables, and the buffer through which a module shows what it computed.

use spirv_fold::spirv::{MemoryAccess, Op, StorageClass};

use super::builder::{BUFFER, Builder, INVOCATION, Id, Value, string};
use super::types::{I32, Kind, Type, U32};
use super::{EXACT, INVOCATIONS};

/// A pointer to memory that has been written in full.
#[derive(Clone)]
pub struct Pointer {
    pub id: Id,
    pub pointee: Type,
    pub class: StorageClass,
    /// Whether it is a variable or a parameter, and so may be passed to a function.
    pub is_whole: bool,
    pub is_writable: bool,
}

impl Builder<'_> {
    pub fn pointer_type(&mut self, class: StorageClass, pointee: impl Into<Type>) -> Id {
        let pointee = self.type_id(pointee);
        self.declare_type(Op::TypePointer, &[class as u32, pointee])
    }

    /// The invocation's local index.
    pub fn invocation(&mut self) -> Id {
        if self.has_several { self.op(Op::Load, U32, &[INVOCATION]) } else { self.splat(U32, 0) }
    }

    /// A pointer to one of the invocation's own words.
    pub fn word_pointer(&mut self, index: u32) -> Id {
        let row = self.has_several.then(|| self.invocation());
        self.pointer_in_row(row, index)
    }

    /// A pointer into the row that all invocations share.
    pub fn shared_word_pointer(&mut self, index: u32) -> Id {
        let row = self.splat(U32, INVOCATIONS.into());
        self.pointer_in_row(Some(row), index)
    }

    fn pointer_in_row(&mut self, row: Option<Id>, index: u32) -> Id {
        let ty = self.pointer_type(StorageClass::StorageBuffer, U32);
        let [member, word] = [0, index].map(|index| self.splat(U32, index.into()));
        self.emit_typed(Op::AccessChain, ty, &[&[BUFFER, member], row.as_slice(), &[word]].concat())
    }

    pub fn load_word(&mut self, index: u32) -> Id {
        let pointer = self.word_pointer(index);
        self.op(Op::Load, U32, &[pointer])
    }

    /// Makes the buffer depend on every bit of a value.
    pub fn observe(&mut self, Value { id, ty }: Value) {
        let shape = match ty {
            Type::Lanes(shape) if shape.lanes == 1 => shape,
            _ => {
                for (index, ty) in (0..).zip(ty.members()) {
                    let id = self.op(Op::CompositeExtract, &ty, &[id, index]);
                    self.observe(Value { id, ty });
                }
                return;
            }
        };
        let id = if shape.kind == Kind::Float { self.without_nan(shape, id) } else { id };
        let word = match (shape.kind, shape.width) {
            (Kind::Bool, _) => {
                let operands = [id, self.splat(U32, 3), self.splat(U32, 5)];
                self.op(Op::Select, U32, &operands)
            }
            (_, 64) => {
                let id = self.op(Op::Bitcast, U32.of_lanes(2), &[id]);
                return self.observe(Value { id, ty: U32.of_lanes(2).into() });
            }
            (_, 32) => self.cast(id, shape, U32),
            (_, width) => {
                let bits = self.cast(id, shape, U32.of_width(width));
                self.op(Op::UConvert, U32, &[bits])
            }
        };
        let index = EXACT.start + self.choose.below(EXACT.len() as u32);
        let (pointer, factor) = (self.word_pointer(index), self.splat(U32, 0x0100_0193));
        let hash = self.op(Op::Load, U32, &[pointer]);
        let hash = self.op(Op::IMul, U32, &[hash, factor]);
        let hash = self.op(Op::IAdd, U32, &[hash, word]);
        self.emit(Op::Store, &[pointer, hash]);
    }

    /// A variable that holds its initializer, if it has one, and nothing otherwise.
    pub fn variable(&mut self, class: StorageClass, pointee: &Type, initializer: Option<Id>) -> Pointer {
        let ty = self.pointer_type(class, pointee);
        let operands = [&[class as u32], initializer.as_slice()].concat();
        let id = if class == StorageClass::Private {
            let id = self.global(Op::Variable, ty, &operands);
            self.interface.push(id);
            id
        } else {
            let id = self.fresh();
            self.function.variables.push(Op::Variable, &[vec![ty, id], operands].concat());
            self.describe_local(id, true);
            id
        };
        self.names.push(Op::Name, &[vec![id], string(&format!("v{id}"))].concat());
        Pointer { id, pointee: pointee.clone(), class, is_whole: true, is_writable: true }
    }

    /// Brings a new variable into scope.
    pub fn declare_variable(&mut self, class: StorageClass, ty: &Type) -> Pointer {
        let initializer = match self.choose.below(8) {
            0..3 => Some(self.constant(ty)),
            3 => Some(self.spec_constant(ty)),
            _ => None,
        };
        let mut pointer = self.variable(class, ty, initializer);
        if initializer.is_none() && !ty.members().is_empty() && self.choose.one_in(2) {
            for index in 0..ty.members().len() as u32 {
                let member = self.chain_to(&pointer, &[index], false);
                self.store_to(&member);
            }
        } else if initializer.is_none() {
            self.store_to(&pointer);
        }
        if class == StorageClass::Private && initializer.is_some() {
            pointer.is_writable = self.choose.one_in(2);
            self.privates.push(pointer.clone());
        } else {
            self.function.scope.pointers.push(pointer.clone());
        }
        pointer
    }

    pub fn pointers(&self) -> impl Iterator<Item = Pointer> {
        self.privates.iter().chain(&self.function.scope.pointers).cloned()
    }

    /// A pointer to the part of `base` at `path`; if `may_stray`, maybe to another like it.
    pub fn chain_to(&mut self, base: &Pointer, path: &[u32], may_stray: bool) -> Pointer {
        if path.is_empty() {
            return base.clone();
        }
        let (now, later) = path.split_at(if self.choose.one_in(3) { 1 } else { path.len() });
        let (mut operands, mut pointee) = (vec![base.id], base.pointee.clone());
        for &index in now {
            let mut members = pointee.members();
            operands.push(if may_stray && !matches!(pointee, Type::Struct(_)) && self.choose.one_in(2) {
                self.index(members.len() as u32)
            } else {
                self.splat(I32, index.into())
            });
            pointee = members.swap_remove(index as usize);
        }
        let op = self.choose.weighted(&[(7, Op::AccessChain), (1, Op::InBoundsAccessChain)]);
        let ty = self.pointer_type(base.class, &pointee);
        let id = self.emit_typed(op, ty, &operands);
        self.chain_to(&Pointer { id, pointee, is_whole: false, ..*base }, later, may_stray)
    }

    /// A value from a variable or a part of one.
    pub fn load(&mut self, ty: &Type) -> Id {
        let holders = self.pointers().filter(|pointer| !pointer.pointee.paths_to(ty).is_empty()).collect();
        let Some(base) = self.choose.recent(holders) else { return self.earlier(ty) };
        let path = self.choose.pick(&base.pointee.paths_to(ty));
        let pointer = self.chain_to(&base, &path, true);
        let access = self.choose.one_in(40).then_some(MemoryAccess::VOLATILE.bits());
        self.op(Op::Load, ty, &[&[pointer.id], access.as_slice()].concat())
    }

    fn store_to(&mut self, pointer: &Pointer) {
        let value = self.operand(&pointer.pointee);
        self.emit(Op::Store, &[pointer.id, value]);
    }

    /// Some variable or a part of one, which stays in scope at times, to be used again.
    fn place(&mut self, must_be_writable: bool) -> Pointer {
        let bases = self.pointers().filter(|pointer| pointer.is_writable || !must_be_writable).collect();
        let Some(base) = self.choose.recent(bases) else {
            return self.declare_variable(StorageClass::Function, &U32.into());
        };
        if base.pointee.members().is_empty() || self.choose.one_in(4) {
            return base;
        }
        let (path, _) = self.choose.part(&base.pointee);
        let part = self.chain_to(&base, &path, true);
        if self.choose.one_in(4) {
            self.function.scope.pointers.push(part.clone());
        }
        part
    }

    pub fn store(&mut self) {
        let target = self.place(true);
        let twins = self.pointers().filter(|other| other.pointee == target.pointee && other.id != target.id);
        let twins = twins.collect();
        match (self.choose.below(8), self.choose.recent(twins), &target.pointee) {
            (7, Some(source), _) => self.emit(Op::CopyMemory, &[target.id, source.id]),
            (4..7, _, &Type::Lanes(shape)) if matches!(shape.kind, Kind::Signed | Kind::Unsigned) => {
                let op = self.choose.pick(&[Op::IAdd, Op::IMul, Op::BitwiseAnd, Op::BitwiseOr]);
                let operands = [self.op(Op::Load, shape, &[target.id]), self.operand(shape)];
                let updated = self.op(op, shape, &operands);
                self.emit(Op::Store, &[target.id, updated]);
            }
            _ => self.store_to(&target),
        }
    }

    pub fn observe_place(&mut self) {
        let pointer = self.place(false);
        self.observe_pointee(pointer);
    }

    pub fn observe_pointee(&mut self, Pointer { id, pointee: ty, .. }: Pointer) {
        let id = self.op(Op::Load, &ty, &[id]);
        self.observe(Value { id, ty });
    }

    /// Undefined behaviour, for where it never runs. Folding it could make the module invalid.
    pub fn misbehave(&mut self) {
        let [zero, one] = [0, 1].map(|bits| self.splat(I32, bits));
        let minus_one = self.op(Op::ISub, I32, &[zero, one]);
        let id = match self.choose.below(3) {
            0 => self.op(Op::SDiv, I32, &[one, zero]),
            1 => self.op(Op::ShiftLeftLogical, I32, &[one, minus_one]),
            _ => {
                let array =
                    self.declare_variable(StorageClass::Function, &Type::Array(Box::new(I32.into()), 2));
                let ty = self.pointer_type(array.class, I32);
                let outside = if self.choose.one_in(2) { minus_one } else { self.splat(I32, 2) };
                let element = self.emit_typed(Op::AccessChain, ty, &[array.id, outside]);
                self.emit(Op::Store, &[element, one]);
                self.op(Op::Load, I32, &[element])
            }
        };
        self.observe(Value { id, ty: I32.into() });
    }
}
