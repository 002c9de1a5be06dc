//! The steps that reach memory or the host.

use super::{Invocation, Machine, Result, Sharing};
use crate::interp::host::Effect;
use crate::interp::math::float;
use crate::interp::memory::{Address, Region, State};
use crate::interp::program::{Dependence, Opaque, Role, Texel, Tile, Variable};
use crate::interp::stop::Cause;
use crate::interp::types::{DESCRIPTOR_STRIDE, Leaf};
use crate::interp::value::{Cell, Register, Scalar, Slot, mix};

/// Hashes a value into `hash`, with all NaNs alike.
fn absorb(hash: u64, scalar: Scalar, cell: Cell) -> u64 {
    match scalar {
        Scalar::Float(format) if float::decode(format, cell.bits).is_nan() => mix(hash, float::nan(format)),
        _ => mix(hash, cell.bits),
    }
}

impl<'a> Machine<'a> {
    #[inline]
    pub(super) fn pointer(&mut self, own: &Invocation, slot: Slot) -> Result<Address> {
        let address = self.decide(own, slot)?;
        self.path = self.path.rotate_left(7).wrapping_add(address);
        Ok(Address(address))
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
    fn note_access(&mut self, address: Address, is_write: bool) {
        let Some(races) = &mut self.races else { return };
        let is_own = |index| self.program.variables.get(index).is_none_or(|it: &Variable| !it.is_shared);
        if !matches!(address.region(), Region::Variable(index) if is_own(index)) {
            races.accesses.push((address, is_write));
        }
    }

    #[inline]
    pub(super) fn read(&mut self, own: &Invocation, address: Address, scalar: Scalar) -> Result<Cell> {
        self.note_access(address, false);
        let Region::Variable(index) = address.region() else {
            return self.host.read(address, scalar, self.program.origins[own.next - 1]);
        };
        let variable = self.variable(index, address, scalar)?;
        if let Some(address) = self.watched(variable, address) {
            return self.host.read(address, scalar, self.program.origins[own.next - 1]);
        }
        let memory = if variable.is_shared { &self.workspace.shared } else { &own.memory };
        match memory.read(variable.start + address.offset() as usize, scalar)? {
            (_, State::Foreign) => self.host.invent(mix(variable.size as u64, address.offset()), scalar),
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
        self.note_access(address, true);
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

    /// Loads through a pointer that is undefined, as [`Manner::is_robust`](super::Manner::is_robust) allows.
    pub(super) fn load_anywhere(
        &mut self,
        own: &mut Invocation,
        to: Slot,
        address: Address,
        leaves: &[Leaf],
    ) {
        for (slot, leaf) in (to as usize..).zip(leaves) {
            let found =
                self.manner.is_lenient.then(|| self.read(own, address.plus(leaf.offset), leaf.scalar));
            let cell = found.and_then(Result::ok).unwrap_or(Cell::undefined(leaf.scalar));
            own.registers[slot] = Cell { undefined: true, ..cell };
        }
    }

    pub(super) fn tile(&mut self, own: &mut Invocation, tile: &Tile) -> Result {
        let Tile { matrix: matrix @ Register { scalar, .. }, rows, columns, .. } = *tile;
        let (base, stride) = (self.pointer(own, tile.pointer)?, self.decide(own, tile.stride)?);
        let (rows, columns) = (u64::from(rows), u64::from(columns));
        self.burn(rows * columns)?;
        let elements = (0..rows * columns).map(|at| {
            let (row, column) = (at / columns, at % columns);
            let (line, element) = if tile.is_column_major { (column, row) } else { (row, column) };
            base.plus(line.wrapping_mul(stride).wrapping_mul(tile.unit)).plus(element * scalar.size() as u64)
        });
        let digest = |all: Cell, cell: Cell| Cell {
            bits: absorb(all.bits, scalar, cell),
            undefined: all.undefined || cell.undefined,
        };
        if tile.is_store {
            let all = own.registers[matrix.range()].iter().copied().fold(Cell::new(0), digest);
            for (at, address) in (0..).zip(elements) {
                let cell = self.invent(mix(all.bits, at), scalar, all.undefined)?;
                self.write(own, address, scalar, cell)?;
            }
        } else {
            let mut all = Cell::new(rows);
            for address in elements {
                all = digest(all, self.read(own, address, scalar)?);
            }
            for (at, slot) in (0..).zip(matrix.range()) {
                own.registers[slot] = self.invent(mix(all.bits, at), scalar, all.undefined)?;
            }
        }
        Ok(())
    }

    /// A value that depends on `hash` alone. It is `undefined` if what was hashed is.
    fn invent(&mut self, hash: u64, scalar: Scalar, undefined: bool) -> Result<Cell> {
        self.host.invent(hash, scalar).map(|cell| Cell { undefined: cell.undefined || undefined, ..cell })
    }

    pub(super) fn texel(&mut self, own: &mut Invocation, texel: &Texel) -> Result {
        if self.manner.is_invented {
            return self.opaque(own, &texel.stand_in);
        }
        let (value, index) = (texel.value, self.decide(own, texel.index)?);
        let address = self.pointer(own, texel.image)?.plus(index.saturating_mul(4));
        if texel.is_store {
            return self.write(own, address, value.scalar, own.registers[value.slot as usize]);
        }
        let one = if let Scalar::Float(_) = value.scalar { 1_f32.to_bits().into() } else { 1 };
        let components = [self.read(own, address, value.scalar)?, Cell::new(0), Cell::new(0), Cell::new(one)];
        own.registers[value.range()].copy_from_slice(&components[..value.cells as usize]);
        Ok(())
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
        let mut hash =
            self.values.iter().fold(opaque.kind, |hash, &(scalar, cell)| absorb(hash, scalar, cell));
        match opaque.dependence {
            Dependence::Nothing => {}
            Dependence::State => hash = mix(hash, own.state),
            Dependence::Effect { changes_state, is_modelled } => {
                let (kind, inst, invocation) = (opaque.kind, self.program.origins[own.next - 1], own.index);
                self.host.effect(Effect { kind, inst, invocation, values: &self.values, is_modelled })?;
                self.races.iter_mut().for_each(|races| races.is_effect = true);
                own.effects += 1;
                own.state += u64::from(changes_state);
                hash = mix(mix(hash, own.effects), invocation.into());
            }
        }
        let mut invent = |machine: &mut Self, scalar| {
            hash = mix(hash, 0);
            machine.invent(hash, scalar, undefined)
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
