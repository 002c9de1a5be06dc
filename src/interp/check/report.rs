//! What a check found, and how it is told.

use std::fmt::{self, Write as _};

use super::compare::Mismatch;
use super::inputs::{Inputs, Reading};
use super::trace::Trace;
use crate::interp::host::Resource;
use crate::interp::math::float;
use crate::interp::memory::Address;
use crate::interp::stop::quote;
use crate::interp::types::DESCRIPTOR_STRIDE;
use crate::interp::value::{Cell, Scalar};
use crate::ir::{FloatFormat, Module};

/// The answer of a [`check`](super::check).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// No difference was found, and at least one run could have shown one.
    Same,
    /// The second module does something that the first does not allow.
    Different,
    /// No run proved anything, or a sign of a difference could be neither confirmed nor refuted.
    Unknown,
}

/// Why a run proved nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Waste {
    Undefined,
    OutOfFuel,
    Idle,
    Unstable,
    Unsupported,
    Unconfirmed,
}

impl Waste {
    const ALL: [(Waste, &'static str); 6] = [
        (Waste::Undefined, "undefined"),
        (Waste::OutOfFuel, "out of fuel"),
        (Waste::Idle, "wrote nothing"),
        (Waste::Unstable, "branched or indexed by a last place"),
        (Waste::Unsupported, "not executable"),
        (Waste::Unconfirmed, "differed on invented shared memory, while the whole workgroup proved nothing"),
    ];
}

/// What a [`check`](super::check) found. It displays as the command prints it.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub(super) difference: Option<String>,
    pub(super) telling_runs: usize,
    /// For each kind of waste, the count and the first example.
    pub(super) wasted: [(usize, Option<String>); Waste::ALL.len()],
    pub(super) blocks: usize,
    pub(super) blocks_reached: usize,
    pub(super) entries: usize,
    pub(super) entries_told: usize,
    pub(super) is_in_doubt: bool,
}

impl Comparison {
    pub(super) fn new() -> Self {
        Comparison {
            difference: None,
            telling_runs: 0,
            wasted: Default::default(),
            blocks: 0,
            blocks_reached: 0,
            entries: 0,
            entries_told: 0,
            is_in_doubt: false,
        }
    }

    /// The answer.
    pub fn verdict(&self) -> Verdict {
        match self.difference {
            Some(_) => Verdict::Different,
            None if self.entries_told > 0 && !self.is_in_doubt => Verdict::Same,
            None => Verdict::Unknown,
        }
    }

    /// The first value that differs and the input that shows it, on several lines.
    pub fn difference(&self) -> Option<&str> {
        self.difference.as_deref()
    }

    /// The number of inputs that were tried.
    pub fn runs(&self) -> usize {
        self.telling_runs + self.inconclusive_runs()
    }

    /// How many of them proved nothing.
    pub fn inconclusive_runs(&self) -> usize {
        self.wasted.iter().map(|(count, _)| count).sum()
    }

    /// The number of blocks in the functions that the first module's entry points and exports call.
    pub fn blocks(&self) -> usize {
        self.blocks
    }

    /// How many of them ran in a run that was compared.
    pub fn blocks_reached(&self) -> usize {
        self.blocks_reached
    }

    pub(super) fn waste(&mut self, waste: Waste, example: impl FnOnce() -> Option<String>) {
        let (count, first) = &mut self.wasted[waste as usize];
        *count += 1;
        *first = first.take().or_else(example);
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.difference, self.verdict()) {
            (Some(difference), _) => return write!(f, "different: {difference}"),
            (_, Verdict::Same) => f.write_str("no difference found")?,
            _ if self.entries == 0 => {
                return f.write_str("could not tell: no entry point or exported function");
            }
            _ => f.write_str("could not tell")?,
        }
        write!(f, ": {} of {} runs compared", self.telling_runs, self.runs())?;
        let share = 100 * self.blocks_reached / self.blocks.max(1);
        write!(f, ", {} of {} blocks reached ({share}%)", self.blocks_reached, self.blocks)?;
        if self.entries > 1 {
            write!(f, ", {} of {} entry points and exports compared", self.entries_told, self.entries)?;
        }
        for ((_, name), (count, example)) in
            Waste::ALL.iter().zip(&self.wasted).filter(|(_, (count, _))| *count > 0)
        {
            write!(f, "\n  {count} {name}")?;
            example.iter().try_for_each(|example| write!(f, ", such as: {example}"))?;
        }
        Ok(())
    }
}

/// The bits of a value, and what they mean.
fn show(scalar: Scalar, Cell { bits, undefined }: Cell) -> String {
    let digits = 2 * scalar.size();
    match scalar {
        _ if undefined => "an undefined value".into(),
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::Int(_) => format!("{bits:0digits$x} ({})", scalar.signed(bits)),
        Scalar::Float(FloatFormat::F64) => format!("{bits:016x} ({:?})", f64::from_bits(bits)),
        Scalar::Float(format) => format!("{bits:0digits$x} ({:?})", float::decode(format, bits) as f32),
        Scalar::Pointer | Scalar::Handle => format!("{bits:016x}"),
    }
}

fn place(inputs: &Inputs<'_>, address: Address) -> String {
    match (inputs.resources.at(address), address.offset()) {
        (Resource::Device, _) => format!("device memory at {:#x}", address.0),
        (resource @ Resource::Argument(_), offset) => {
            format!("{resource}, byte {}", offset as i64 - Resource::ARGUMENT_OFFSET as i64)
        }
        (resource @ (Resource::Binding { .. } | Resource::Shared), offset @ DESCRIPTOR_STRIDE..) => {
            format!("{resource}[{}], byte {}", offset / DESCRIPTOR_STRIDE, offset % DESCRIPTOR_STRIDE)
        }
        (resource @ (Resource::Location { .. } | Resource::BuiltIn { .. }), offset @ DESCRIPTOR_STRIDE..) => {
            format!(
                "{resource} of invocation {}, byte {}",
                offset / DESCRIPTOR_STRIDE,
                offset % DESCRIPTOR_STRIDE
            )
        }
        (resource, offset) => format!("{resource}, byte {offset}"),
    }
}

/// Says how the traces of two modules differ.
pub(super) fn mismatch(mismatch: &Mismatch, sides: [(&Module, &Trace); 2], inputs: &Inputs<'_>) -> String {
    let values = |scalar, cells: [Cell; 2]| {
        format!("{} in A, but {} in B", show(scalar, cells[0]), show(scalar, cells[1]))
    };
    let event = |side: usize, stretch: usize| {
        let (module, trace) = sides[side];
        trace.events.get(stretch).map_or("the end".into(), |event| match module.inst(event.inst).op() {
            spirv::Op::Function => "the return value".into(),
            _ => quote(module, event.inst),
        })
    };
    match *mismatch {
        Mismatch::Memory { write, is_first, cells } => {
            let (name, module) = if is_first { ("A", sides[0].0) } else { ("B", sides[1].0) };
            let (place, values) = (place(inputs, write.address), values(write.scalar, cells));
            format!("{place} is {values}\n  {name} writes it with {}", quote(module, write.inst))
        }
        Mismatch::Effect { stretch } => {
            format!(
                "after {stretch} equal effects, A comes to {}, but B to {}",
                event(0, stretch),
                event(1, stretch)
            )
        }
        Mismatch::Operand { stretch, position, scalar, cells } => {
            format!("scalar {position} of {} is {}", event(0, stretch), values(scalar, cells))
        }
        Mismatch::Stopped => {
            let (module, trace) = sides[1];
            format!(
                "A is defined, but B has {}",
                trace.stop.map_or(String::new(), |stop| stop.describe(module))
            )
        }
    }
}

/// Lists what the modules read, a line for each value.
pub(super) fn input(inputs: &Inputs<'_>) -> String {
    /// The most values to list for one resource.
    const LIMIT: usize = 64;
    let mut text = String::new();
    let mut line = |line: fmt::Arguments<'_>| write!(text, "\n  {line}").expect("a string takes any text");
    for (position, &Reading { scalar, bits, .. }) in inputs.arguments.iter().enumerate() {
        line(format_args!("scalar {position} of the arguments: {}", show(scalar, Cell::new(bits))));
    }
    let mut reads: Vec<_> =
        inputs.reads.iter().map(|each| (Address(each.key), each.scalar, each.bits)).collect();
    reads.sort_by_key(|&(address, ..)| address);
    for reads in reads.chunk_by(|one, next| one.0.region() == next.0.region()) {
        for &(address, scalar, bits) in reads.iter().take(LIMIT) {
            line(format_args!("{}: {}", place(inputs, address), show(scalar, Cell::new(bits))));
        }
        if reads.len() > LIMIT {
            line(format_args!(
                "and {} more values of {}",
                reads.len() - LIMIT,
                inputs.resources.at(reads[0].0)
            ));
        }
    }
    text
}
