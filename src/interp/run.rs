//! Runs a compute shader on the caller's buffers.

use std::fmt;

use rustc_hash::FxHashSet;
use spirv::{ExecutionModel, StorageClass};

use super::decode::{self, Decoder, Entry};
use super::host::{Effect, Host, Resource, Resources};
use super::machine::{Machine, Manner, Workspace};
use super::memory::{Address, Bytes, Region, State};
use super::stop::{Cause, Stop};
use super::types::DESCRIPTOR_STRIDE;
use super::value::{Cell, Scalar};
use super::workgroup::{Workgroup, coordinates};
use crate::analysis::Decorations;
use crate::ir::{InstId, Module};
use crate::passes::{self, Known, Specialization};

/// What to run a module on.
#[derive(Clone, Debug)]
#[must_use]
pub struct RunOptions {
    buffers: Vec<Buffer>,
    push_constants: Option<Vec<u32>>,
    specialization: Specialization,
    entry_point: Option<String>,
    workgroups: [u32; 3],
    subgroup_size: u32,
    fuel: u64,
}

impl Default for RunOptions {
    fn default() -> Self {
        RunOptions {
            buffers: Vec::new(),
            push_constants: None,
            specialization: Specialization::new(),
            entry_point: None,
            workgroups: [1; 3],
            subgroup_size: Self::DEFAULT_SUBGROUP_SIZE,
            fuel: Self::DEFAULT_FUEL,
        }
    }
}

impl RunOptions {
    /// The fuel that a run has unless it is given another amount.
    pub const DEFAULT_FUEL: u64 = 100_000_000;

    /// The number of lanes in a subgroup unless it is given another.
    pub const DEFAULT_SUBGROUP_SIZE: u32 = 32;

    /// One workgroup of the only compute entry point, with no buffers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Binds a uniform, storage or texel buffer, in place of any other at that binding.
    ///
    /// The physical address of the `n`th buffer, counted from one, is `n << 44`.
    pub fn buffer(self, set: u32, binding: u32, words: impl Into<Vec<u32>>) -> Self {
        self.buffer_element(set, binding, 0, words)
    }

    /// Binds a buffer as one element of an array of descriptors. [`Self::buffer`] binds element 0.
    pub fn buffer_element(
        mut self,
        set: u32,
        binding: u32,
        element: u32,
        words: impl Into<Vec<u32>>,
    ) -> Self {
        let buffer = Buffer { set, binding, element, words: words.into(), undefined: Vec::new() };
        match self.buffers.iter_mut().find(|other| other.resource() == buffer.resource()) {
            Some(other) => *other = buffer,
            None => self.buffers.push(buffer),
        }
        self
    }

    /// Sets the push constants.
    pub fn push_constants(self, words: impl Into<Vec<u32>>) -> Self {
        RunOptions { push_constants: Some(words.into()), ..self }
    }

    /// Sets specialization constants. The others take their defaults. Known values are laid over the buffers, and
    /// in a buffer that was not given, all else is undefined.
    pub fn specialization(self, specialization: Specialization) -> Self {
        RunOptions { specialization, ..self }
    }

    /// Chooses among several entry points.
    pub fn entry_point(self, name: impl Into<String>) -> Self {
        RunOptions { entry_point: Some(name.into()), ..self }
    }

    /// Sets the number of workgroups along each axis.
    pub fn workgroups(self, workgroups: [u32; 3]) -> Self {
        RunOptions { workgroups, ..self }
    }

    /// Sets the number of lanes in a subgroup: a power of two, up to 64. A kernel's subgroups have one.
    pub fn subgroup_size(self, subgroup_size: u32) -> Self {
        RunOptions { subgroup_size, ..self }
    }

    /// Limits the work, to about this many instructions for all invocations together.
    pub fn fuel(self, fuel: u64) -> Self {
        RunOptions { fuel, ..self }
    }
}

/// A buffer as a run left it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    set: u32,
    binding: u32,
    element: u32,
    words: Vec<u32>,
    undefined: Vec<usize>,
}

impl Buffer {
    /// Its descriptor set.
    pub fn set(&self) -> u32 {
        self.set
    }

    /// Its binding within the set.
    pub fn binding(&self) -> u32 {
        self.binding
    }

    /// Its position in an array of descriptors, or 0.
    pub fn element(&self) -> u32 {
        self.element
    }

    /// Its contents.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The rising positions of the words that hold an undefined value, wholly or in part.
    pub fn undefined_words(&self) -> &[usize] {
        &self.undefined
    }

    fn resource(&self) -> Resource {
        resource(self.set, self.binding, self.element.into())
    }
}

fn resource(set: u32, binding: u32, index: u64) -> Resource {
    if index == 0 { Resource::Binding { set, binding } } else { Resource::Element { set, binding, index } }
}

/// `SET:BINDING=WORD,WORD…` or `SET:BINDING[ELEMENT]=WORD,WORD…`, as the command prints it.
impl fmt::Display for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element {
            0 => write!(f, "{}:{}=", self.set, self.binding)?,
            element => write!(f, "{}:{}[{element}]=", self.set, self.binding)?,
        }
        let separator = |at| if at == 0 { "" } else { "," };
        self.words.iter().enumerate().try_for_each(|(at, word)| write!(f, "{}{word:08x}", separator(at)))
    }
}

/// The buffers after a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunOutput {
    buffers: Vec<Buffer>,
}

impl RunOutput {
    /// Each buffer, in the order in which they were given.
    pub fn buffers(&self) -> &[Buffer] {
        &self.buffers
    }

    /// The words of one buffer, if it was given.
    pub fn buffer(&self, set: u32, binding: u32) -> Option<&[u32]> {
        self.buffers.iter().find(|buffer| buffer.resource() == resource(set, binding, 0)).map(Buffer::words)
    }
}

/// Why a run gave no result.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct RunError {
    kind: RunErrorKind,
    message: String,
    word_offset: Option<usize>,
}

/// The kinds of [`RunError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunErrorKind {
    /// The options do not fit the module: an entry point or a buffer is missing, or a value is wrong.
    Options,
    /// The module has undefined behaviour on this input.
    UndefinedBehavior,
    /// An instruction is invalid, or is not modelled.
    Unsupported,
    /// The fuel or the memory ran out.
    Limit,
}

impl RunError {
    /// What kind of error it is.
    pub fn kind(&self) -> RunErrorKind {
        self.kind
    }

    /// Where the instruction at fault began in the input, in words.
    pub fn word_offset(&self) -> Option<usize> {
        self.word_offset
    }

    fn options(message: impl fmt::Display) -> Self {
        RunError { kind: RunErrorKind::Options, message: message.to_string(), word_offset: None }
    }

    fn stopped(module: &Module, stop: Stop) -> Self {
        let kind = match stop.cause {
            Cause::Undefined(_) => RunErrorKind::UndefinedBehavior,
            Cause::Unsupported(_) => RunErrorKind::Unsupported,
            Cause::OutOfFuel | Cause::OutOfMemory | Cause::Endless => RunErrorKind::Limit,
        };
        RunError { kind, message: stop.describe(module), word_offset: module.word_offset(stop.inst) }
    }
}

/// Executes a compute shader, and gives its buffers afterwards.
///
/// Workgroups run one after another. Their subgroups take turns from barrier to barrier, and the
/// invocations of each run in lockstep, with maximal reconvergence.
///
/// # Errors
///
/// See [`RunErrorKind`]. An undefined *value* is no error: see [`Buffer::undefined_words`].
pub fn run(module: &Module, options: &RunOptions) -> Result<RunOutput, RunError> {
    let decorations = Decorations::new(module);
    let entry = choose_entry(decode::entries(module, &decorations), options.entry_point.as_deref())?;
    let settings =
        decode::settings(module, &decorations, &options.specialization).map_err(RunError::options)?;
    if !options.subgroup_size.is_power_of_two() || options.subgroup_size > 64 {
        return Err(RunError::options("the subgroup size must be a power of two, up to 64"));
    }
    // A kernel does not say where its invocations reconverge.
    let subgroup_size = if entry.model == Some(ExecutionModel::Kernel) { 1 } else { options.subgroup_size };
    let mut host = Buffers::new(options);
    host.overlay(&options.specialization.known_bytes(module, &decorations).map_err(RunError::options)?)?;
    let mut decoder = Decoder::new(module, &decorations, &entry, &settings, &mut host.resources);
    let root = decoder.root(&entry, &mut host.resources).map_err(|stop| RunError::stopped(module, stop))?;

    let (count, size) = (options.workgroups, root.workgroup_size.unwrap_or([1; 3]));
    let mut workspace = Workspace::default();
    let manner = Manner { fuel: options.fuel, ..Manner::default() };
    let mut machine = Machine::new(&decoder.program, &mut workspace, &mut host, manner);
    let total = count.iter().fold(1_u64, |total, &count| total.saturating_mul(count.into()));
    let outcome = (0..total).try_for_each(|index| {
        let workgroup = Workgroup { id: coordinates(index, count), count, size, subgroup_size };
        machine.run(&root, &workgroup, 0..workgroup.invocations())
    });
    match (outcome, host.missing) {
        (Ok(()), _) => {
            Ok(RunOutput { buffers: options.buffers.iter().zip(&host.memory).map(read_back).collect() })
        }
        (Err(stop), None) => Err(RunError::stopped(module, stop)),
        (Err(_), Some(resource)) => {
            Err(RunError::options(format_args!("the shader uses {resource}, which was not given")))
        }
    }
}

fn choose_entry(mut entries: Vec<Entry>, name: Option<&str>) -> Result<Entry, RunError> {
    entries.retain(|entry| matches!(entry.model, Some(ExecutionModel::GLCompute | ExecutionModel::Kernel)));
    let names = entries.iter().map(|entry| format!("`{}`", entry.name)).collect::<Vec<_>>().join(", ");
    match (name, &entries[..]) {
        (_, []) => Err("the module has no compute entry point".into()),
        (None, [only]) => Ok(only.clone()),
        (None, _) => Err(format!("the module has several compute entry points; choose one of {names}")),
        (Some(name), _) => (entries.iter().find(|entry| entry.name == name).cloned())
            .ok_or_else(|| format!("no compute entry point is named `{name}`; the module has {names}")),
    }
    .map_err(RunError::options)
}

fn read_back((given, bytes): (&Buffer, &Bytes)) -> Buffer {
    let mut buffer = Buffer { words: Vec::with_capacity(given.words.len()), undefined: Vec::new(), ..*given };
    while let Ok((word, state)) = bytes.read(4 * buffer.words.len(), Scalar::Int(32)) {
        if state != State::Defined {
            buffer.undefined.push(buffer.words.len());
        }
        buffer.words.push(word as u32);
    }
    buffer
}

/// The caller's memory.
struct Buffers {
    resources: Resources,
    /// The contents of the regions from one on.
    memory: Vec<Bytes>,
    /// The bindings that were given an element past the first.
    arrays: FxHashSet<(u32, u32)>,
    /// A resource that was needed and not given.
    missing: Option<Resource>,
}

const NOT_MODELLED: Cause = Cause::Unsupported("images, rays and cooperative matrices need a device");

impl Buffers {
    fn new(options: &RunOptions) -> Self {
        let buffers = options.buffers.iter().map(|each| (each.resource(), &each.words));
        let arrays = options
            .buffers
            .iter()
            .filter(|each| each.element > 0)
            .map(|each| (each.set, each.binding))
            .collect();
        let constants =
            options.push_constants.iter().map(|words| (Resource::Class(StorageClass::PushConstant), words));
        let mut host = Buffers { resources: Resources::new(), memory: Vec::new(), arrays, missing: None };
        for (resource, words) in buffers.chain(constants) {
            host.resources.address(resource);
            host.memory.push(Bytes::from_words(words));
        }
        host
    }

    /// Writes the known bytes, and makes room for them.
    fn overlay(&mut self, known: &Known) -> Result<(), RunError> {
        const LARGEST_BUFFER: u64 = 1 << 28;
        let mut bytes: Vec<_> = known.bytes().collect();
        bytes.sort_unstable();
        for (buffer, offset, byte) in bytes {
            let resource = match buffer {
                passes::Buffer::Descriptor { set, binding, element } => {
                    self.arrays.extend((element > 0).then_some((set, binding)));
                    resource(set, binding, element.into())
                }
                passes::Buffer::PushConstants => Resource::Class(StorageClass::PushConstant),
            };
            let too_far =
                || RunError::options(format_args!("a known value lies {offset} bytes into its buffer"));
            let (Region::External(region), ..LARGEST_BUFFER) =
                (self.resources.address(resource).region(), offset)
            else {
                return Err(too_far());
            };
            self.memory.resize_with(region.max(self.memory.len()), Bytes::default);
            let memory = &mut self.memory[region - 1];
            memory.grow((offset as usize | 3) + 1);
            memory.write(offset as usize, Scalar::Int(8), Cell::new(byte.into())).map_err(|_| too_far())?;
        }
        Ok(())
    }

    /// The buffer that `address` points into, and the offset there.
    fn bytes(&mut self, mut address: Address) -> Result<(&mut Bytes, usize), Cause> {
        const NOWHERE: Cause = Cause::Undefined("the pointer is not into any buffer");
        if let (index @ 1.., &Resource::Binding { set, binding }) =
            (address.offset() / DESCRIPTOR_STRIDE, self.resources.at(address))
            && self.arrays.contains(&(set, binding))
        {
            let element = resource(set, binding, index);
            let Some(start) = self.resources.find(&element) else {
                self.missing = Some(element);
                return Err(NOWHERE);
            };
            address = start.plus(address.offset() % DESCRIPTOR_STRIDE);
        }
        match address.region() {
            Region::External(region) if (1..=self.memory.len()).contains(&region) => {
                Ok((&mut self.memory[region - 1], address.offset().try_into().unwrap_or(usize::MAX)))
            }
            _ => {
                self.missing = Some(self.resources.at(address).clone()).filter(|it| *it != Resource::Device);
                Err(NOWHERE)
            }
        }
    }
}

impl Host for Buffers {
    fn read(&mut self, address: Address, scalar: Scalar, _: InstId) -> Result<Cell, Cause> {
        // An image is known by the address of its texels.
        if scalar == Scalar::Handle {
            let element = address.offset() / scalar.size() as u64;
            return Ok(Cell::new(
                Address::of(address.region()).plus(element.saturating_mul(DESCRIPTOR_STRIDE)).0,
            ));
        }
        let (bytes, at) = self.bytes(address)?;
        bytes.read(at, scalar).map(|(bits, state)| Cell { bits, undefined: state != State::Defined })
    }

    fn write(&mut self, address: Address, scalar: Scalar, cell: Cell, _: InstId) -> Result<(), Cause> {
        self.bytes(address).and_then(|(bytes, at)| bytes.write(at, scalar, cell))
    }

    fn array_length(&mut self, address: Address, stride: u64) -> Result<u64, Cause> {
        self.bytes(address).map(|(bytes, at)| bytes.len().saturating_sub(at) as u64 / stride)
    }

    fn argument(&mut self, _: u64, _: Scalar) -> Result<u64, Cause> {
        Err(Cause::Unsupported("a kernel's arguments cannot be given"))
    }

    fn effect(&mut self, effect: Effect<'_>) -> Result<(), Cause> {
        if effect.is_modelled { Ok(()) } else { Err(NOT_MODELLED) }
    }

    fn invent(&mut self, _: u64, _: Scalar) -> Result<Cell, Cause> {
        Err(NOT_MODELLED)
    }
}
