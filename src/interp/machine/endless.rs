//! Proves that an invocation which ran out of fuel would never have ended.
//!
//! It goes round its loop a few more times, and whatever changes on the way is made undefined. Once
//! a round changes nothing else, and no branch has asked for an undefined value, every later round
//! takes the same path. A loop that merely takes long branches on its counter, and is not accused.

use rustc_hash::FxHashSet;

use super::{Invocation, Machine, Manner, Result};
use crate::interp::host::{Effect, Host};
use crate::interp::memory::Address;
use crate::interp::program::EdgeIndex;
use crate::interp::stop::Cause;
use crate::interp::value::{Cell, Scalar};
use crate::ir::InstId;

/// How often to go round before giving up.
const ROUNDS: usize = 8;

/// A host that leaves no trace, and holds an undefined value wherever it is written.
struct Forgetful<'a> {
    host: &'a mut dyn Host,
    /// The addresses of the bytes written.
    written: FxHashSet<u64>,
}

fn bytes(address: Address, scalar: Scalar) -> impl Iterator<Item = u64> {
    (0..scalar.size() as u64).map(move |at| address.0.wrapping_add(at))
}

impl Host for Forgetful<'_> {
    fn read(&mut self, address: Address, scalar: Scalar, inst: InstId) -> Result<Cell> {
        let is_written = bytes(address, scalar).any(|byte| self.written.contains(&byte));
        if is_written { Ok(Cell::undefined(scalar)) } else { self.host.read(address, scalar, inst) }
    }

    fn write(&mut self, address: Address, scalar: Scalar, _: Cell, _: InstId) -> Result {
        self.written.extend(bytes(address, scalar));
        Ok(())
    }

    fn array_length(&mut self, address: Address, stride: u64) -> Result<u64> {
        self.host.array_length(address, stride)
    }

    fn argument(&mut self, position: u64, scalar: Scalar) -> Result<u64> {
        self.host.argument(position, scalar)
    }

    fn effect(&mut self, _: Effect<'_>) -> Result {
        Err(Cause::Unsupported("a loop with an effect shows in the trace"))
    }

    fn invent(&mut self, hash: u64, scalar: Scalar) -> Result<Cell> {
        self.host.invent(hash, scalar)
    }
}

impl Machine<'_> {
    /// Whether `own`, which has just run out of fuel, never ends. Each round may take `fuel`.
    pub(super) fn is_endless(&mut self, own: &mut Invocation, fuel: u64) -> bool {
        let manner = Manner { fuel, is_lenient: false, is_robust: true, ..self.manner.clone() };
        let (program, workspace) = (self.program, &mut *self.workspace);
        let mut host = Forgetful { host: self.host, written: FxHashSet::default() };
        // Runs up to an edge or the end of the fuel, and gives how often each edge was taken.
        let advance =
            |own: &mut Invocation, workspace: &mut _, host: &mut Forgetful<'_>, pause: Option<EdgeIndex>| {
                let mut machine = Machine { pause, ..Machine::new(program, workspace, host, manner.clone()) };
                let has_stopped = machine.resume(own) == Err(Cause::OutOfFuel) && machine.pause.is_none();
                Some(machine.take_counts()).filter(|_| has_stopped)
            };

        // A step that runs out of fuel has done nothing yet.
        own.next -= 1;
        let Some(counts) = advance(own, workspace, &mut host, None) else { return false };
        // The rarest edge that recurs is one of the outermost loop.
        let Some(&(edge, _)) = counts.iter().filter(|(_, count)| *count > 1).min_by_key(|(_, count)| count)
        else {
            return false;
        };
        own.next -= 1;
        if advance(own, workspace, &mut host, Some(edge)).is_none() {
            return false;
        }
        for _ in 0..ROUNDS {
            let (before, shared, written) = (own.clone(), workspace.shared.clone(), host.written.len());
            if advance(own, workspace, &mut host, Some(edge)).is_none() || own.calls != before.calls {
                return false;
            }
            let mut has_changed = own.memory.keep_common(&before.memory)
                | workspace.shared.keep_common(&shared)
                | (host.written.len() > written);
            for (cell, old) in
                own.registers.iter_mut().zip(&before.registers).filter(|(cell, old)| **cell != **old)
            {
                has_changed |= !old.undefined;
                cell.undefined = true;
            }
            if !has_changed {
                return true;
            }
        }
        false
    }
}
