//! The steps that reach memory or the host.

use super::{Invocation, Machine, Result, Sharing};
use crate::interp::host::Effect;
use crate::interp::math::float;
use crate::interp::memory::{Address, Region, State};
use crate::interp::program::{Dependence, Opaque, Role, Variable};
use crate::interp::stop::Cause;
use crate::interp::types::DESCRIPTOR_STRIDE;
use crate::interp::value::{Cell, Scalar, Slot, mix};

impl<'a> Machine<'a> {
    #[inline]
    pub(super) fn pointer(&self, own: &Invocation, slot: Slot) -> Result<Address> {
        self.decide(own, slot).map(Address)
    }

    /// The variable with this index, if it has a `scalar` at `address`.
    #[inline]
    fn variable(&self, index: usize, address: Address, scalar: Scalar) -> Result<&'a Variable> {
        let fits = |variable: &&Variable| address.offset() + scalar.size() as u64 <= variable.size as u64;
        self.program.variables.get(index).filter(fits).ok_or(Cause::OUT_OF_BOUNDS)
    }

    /// Where the host keeps the part of `variable` at `address`, if it does.
    #[inline]
    fn watched(&self, variable: &Variable, address: Address) -> Option<Address> {
        let (Some(position), Sharing::Watched(base)) = (variable.watchable, self.manner.sharing) else {
            return None;
        };
        Some(base.plus(position * DESCRIPTOR_STRIDE + address.offset()))
    }

    #[inline]
    pub(super) fn read(&mut self, own: &Invocation, address: Address, scalar: Scalar) -> Result<Cell> {
        let Region::Variable(index) = address.region() else { return self.host.read(address, scalar) };
        let variable = self.variable(index, address, scalar)?;
        if let Some(address) = self.watched(variable, address) {
            return self.host.read(address, scalar);
        }
        let memory = if variable.is_shared { &self.workspace.shared } else { &own.memory };
        match memory.read(variable.start + address.offset() as usize, scalar)? {
            (_, State::Foreign) => {
                self.host.invent(mix(variable.size as u64, address.offset()), scalar).map(Cell::new)
            }
            (bits, state) => Ok(Cell { bits, undefined: state == State::Undefined }),
        }
    }

    #[inline]
    pub(super) fn write(
        &mut self,
        own: &mut Invocation,
        address: Address,
        scalar: Scalar,
        cell: Cell,
    ) -> Result {
        let Region::Variable(index) = address.region() else {
            return self.host.write(address, scalar, cell, self.program.origins[own.next - 1]);
        };
        let variable = self.variable(index, address, scalar)?;
        if let Some(address) = self.watched(variable, address) {
            return self.host.write(address, scalar, cell, self.program.origins[own.next - 1]);
        }
        let memory = if variable.is_shared { &mut self.workspace.shared } else { &mut own.memory };
        memory.write(variable.start + address.offset() as usize, scalar, cell)
    }

    pub(super) fn copy_bytes(
        &mut self,
        own: &mut Invocation,
        [target, source]: [Slot; 2],
        size: Slot,
    ) -> Result {
        let (target, source, size) =
            (self.pointer(own, target)?, self.pointer(own, source)?, self.decide(own, size)?);
        self.burn(size)?;
        (0..size).try_for_each(|offset| {
            let byte = self.read(own, source.plus(offset), Scalar::Int(8))?;
            self.write(own, target.plus(offset), Scalar::Int(8), byte)
        })
    }

    pub(super) fn opaque(&mut self, own: &mut Invocation, opaque: &Opaque) -> Result {
        self.gather_operands(own, opaque)?;
        let undefined = self.values.iter().any(|(_, cell)| cell.undefined);
        let mut hash = self.values.iter().fold(opaque.kind, |hash, &(scalar, cell)| match scalar {
            Scalar::Float(format) if float::decode(format, cell.bits).is_nan() => {
                mix(hash, float::nan(format))
            }
            _ => mix(hash, cell.bits),
        });
        match opaque.dependence {
            Dependence::Nothing => {}
            Dependence::State => hash = mix(hash, self.state),
            Dependence::Effect { changes_state, is_modelled } => {
                let inst = self.program.origins[own.next - 1];
                self.host.effect(Effect { kind: opaque.kind, inst, values: &self.values, is_modelled })?;
                self.effects += 1;
                self.state += u64::from(changes_state);
                hash = mix(hash, self.effects);
            }
        }
        let mut invent = |machine: &mut Self, scalar| {
            hash = mix(hash, 0);
            machine.host.invent(hash, scalar).map(|bits| Cell { bits, undefined })
        };
        if let Some((start, leaves)) = &opaque.result {
            for (slot, leaf) in (*start as usize..).zip(leaves.iter()) {
                own.registers[slot] = invent(self, leaf.scalar)?;
            }
        }
        for argument in &opaque.arguments {
            if let Role::Pointer { is_written: true, .. } = argument.role {
                let address = self.pointer(own, argument.value.slot)?;
                for leaf in argument.leaves.iter() {
                    let cell = invent(self, leaf.scalar)?;
                    self.write(own, address.plus(leaf.offset), leaf.scalar, cell)?;
                }
            }
        }
        Ok(())
    }

    /// Lists the values of the operands in a form that is the same in every module.
    fn gather_operands(&mut self, own: &Invocation, opaque: &Opaque) -> Result {
        self.values.clear();
        for argument in &opaque.arguments {
            let Role::Pointer { is_read, .. } = argument.role else {
                let scalars = argument.leaves.iter().map(|leaf| leaf.scalar);
                self.values.extend(scalars.zip(own.registers[argument.value.range()].iter().copied()));
                continue;
            };
            let address = self.pointer(own, argument.value.slot)?;
            // A variable has no name, and an optimizer may split one that is not shared.
            let name = match address.region() {
                Region::External(_) => address.0,
                Region::Variable(index)
                    if self.program.variables.get(index).is_some_and(|own| own.is_shared) =>
                {
                    address.offset()
                }
                Region::Variable(_) => 0,
            };
            self.values.push((Scalar::Pointer, Cell::new(name)));
            for leaf in argument.leaves.iter().filter(|_| is_read) {
                let cell = self.read(own, address.plus(leaf.offset), leaf.scalar)?;
                self.values.push((leaf.scalar, cell));
            }
        }
        self.burn(self.values.len() as u64)
    }
}
