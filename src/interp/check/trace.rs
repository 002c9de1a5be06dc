//! What the world sees of one run.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::inputs::{Inputs, Reading, Sparse};
use crate::interp::host::{Effect, Host, Resource, Resources};
use crate::interp::memory::Address;
use crate::interp::program::EdgeIndex;
use crate::interp::stop::{Cause, Stop};
use crate::interp::value::{Cell, Scalar};
use crate::ir::InstId;

#[derive(Clone, Copy)]
pub(super) struct Write {
    pub address: Address,
    pub scalar: Scalar,
    pub cell: Cell,
    pub inst: InstId,
}

pub(super) struct Event {
    pub kind: u64,
    pub inst: InstId,
    invocation: u32,
    /// Its operands, among the trace's values.
    values: Range<usize>,
    /// The number of writes before it.
    writes: usize,
}

/// The first few inputs that each load read.
pub(super) type Readings = FxHashMap<InstId, SmallVec<[Reading; 4]>>;

/// The effects in order, and the writes between them.
#[derive(Default)]
pub(super) struct Trace {
    pub events: Vec<Event>,
    pub values: Vec<(Scalar, Cell)>,
    pub writes: Vec<Write>,
    /// Why the run did not come to its end.
    pub stop: Option<Stop>,
    pub fuel_used: u64,
    /// A hash of the branches taken, and of the addresses used.
    pub path: u64,
    /// Whether something was computed from an undefined operand.
    pub has_gambled: bool,
    /// Whether an undefined condition or pointer stood for its bits.
    pub has_guessed: bool,
    /// Whether invocations that had diverged were seen to race.
    pub has_raced: bool,
    /// Whether noise could have changed anything.
    pub is_loose: bool,
    /// How often each edge was taken, and what was read. Only a run that guides the search has the latter.
    pub taken: Vec<(EdgeIndex, u32)>,
    pub readings: Readings,
    /// The hashes that stood for what is not modelled. Only such a run has these, too.
    pub hashes: Vec<u64>,
}

impl Trace {
    /// Forgets how the invocations took turns: lists the effects of one after another, and then all
    /// the writes. Nothing is left of a run that did not end.
    pub fn forget_turns(&mut self) {
        if self.stop.is_some() {
            self.events.clear();
        }
        self.events.sort_by_key(|event| event.invocation);
        self.events.iter_mut().for_each(|event| event.writes = 0);
    }

    /// The number of whole stretches: one up to each event, and one more up to the end.
    pub fn stretches(&self) -> usize {
        self.events.len() + usize::from(self.stop.is_none())
    }

    /// The writes of one stretch.
    pub fn writes(&self, stretch: usize) -> &[Write] {
        let before = |event: usize| self.events.get(event).map_or(self.writes.len(), |event| event.writes);
        &self.writes[stretch.checked_sub(1).map_or(0, before)..before(stretch)]
    }

    /// Those that anyone can see: what goes to shared memory after the last effect is lost.
    pub fn watched(&self, stretch: usize, resources: &Resources) -> impl Iterator<Item = &Write> {
        let is_last = stretch == self.events.len();
        self.writes(stretch)
            .iter()
            .filter(move |write| !is_last || *resources.at(write.address) != Resource::Shared)
    }

    /// The operands of the event that ends a stretch.
    pub fn operands(&self, stretch: usize) -> &[(Scalar, Cell)] {
        self.events.get(stretch).map_or(&[], |event| &self.values[event.values.clone()])
    }
}

/// A host that invents inputs and keeps a trace.
pub(super) struct Recorder<'a, 'i> {
    inputs: &'a mut Inputs<'i>,
    written: Sparse,
    /// The run ends after this many events.
    event_limit: usize,
    pub notes_readings: bool,
    /// For a run with noise, the hashes of the run without. Any other hash has an operand that noise
    /// has moved, and the few values that it takes are no bound on the next, so it counts as undefined.
    pub steady: Option<&'a FxHashSet<u64>>,
    pub trace: Trace,
}

impl<'a, 'i> Recorder<'a, 'i> {
    pub fn new(inputs: &'a mut Inputs<'i>, event_limit: usize) -> Self {
        Recorder {
            inputs,
            written: Sparse::default(),
            event_limit,
            notes_readings: false,
            steady: None,
            trace: Trace::default(),
        }
    }
}

impl Host for Recorder<'_, '_> {
    fn read(&mut self, address: Address, scalar: Scalar, inst: InstId) -> Result<Cell, Cause> {
        let cell = self.written.read(address, scalar, || self.inputs.read(address, scalar));
        if self.notes_readings {
            let readings = self.trace.readings.entry(inst).or_default();
            if readings.len() < readings.inline_size() && readings.iter().all(|each| each.key != address.0) {
                let is_data = self.inputs.is_data(address);
                readings.push(Reading { key: address.0, scalar, bits: cell.bits, is_data });
            }
        }
        Ok(cell)
    }

    fn write(&mut self, address: Address, scalar: Scalar, cell: Cell, inst: InstId) -> Result<(), Cause> {
        self.written.write(address, scalar, cell);
        self.trace.writes.push(Write { address, scalar, cell, inst });
        Ok(())
    }

    fn array_length(&mut self, address: Address, _: u64) -> Result<u64, Cause> {
        Ok(self.inputs.array_length(address))
    }

    fn argument(&mut self, position: u64, scalar: Scalar) -> Result<u64, Cause> {
        Ok(self.inputs.argument(position, scalar))
    }

    fn effect(&mut self, Effect { kind, inst, invocation, values, .. }: Effect<'_>) -> Result<(), Cause> {
        let trace = &mut self.trace;
        let start = trace.values.len();
        trace.values.extend_from_slice(values);
        trace.events.push(Event {
            kind,
            inst,
            invocation,
            values: start..trace.values.len(),
            writes: trace.writes.len(),
        });
        if trace.events.len() < self.event_limit { Ok(()) } else { Err(Cause::OutOfFuel) }
    }

    fn invent(&mut self, hash: u64, scalar: Scalar) -> Result<Cell, Cause> {
        if self.notes_readings {
            self.trace.hashes.push(hash);
        }
        let undefined = self.steady.is_some_and(|steady| !steady.contains(&hash));
        Ok(Cell { bits: self.inputs.value(hash, scalar, true), undefined })
    }
}
