//! What lies outside a module: its resources, and whoever watches its effects.

use std::fmt;

use rustc_hash::FxHashMap;
use spirv::{BuiltIn, StorageClass};

use super::memory::{Address, Region};
use super::stop::Cause;
use super::value::{Cell, Scalar};
use crate::ir::InstId;

/// A piece of external memory, named in a way that does not depend on ids.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Resource {
    /// What physical pointers and texel pointers point into.
    Device,
    Binding {
        set: u32,
        binding: u32,
    },
    /// A buffer of a descriptor array but the first, where it has a physical address of its own.
    Element {
        set: u32,
        binding: u32,
        index: u64,
    },
    Location {
        class: StorageClass,
        location: u32,
        component: u32,
        index: u32,
        is_patch: bool,
    },
    BuiltIn {
        class: StorageClass,
        built_in: u32,
    },
    /// The variable of a storage class that has just one, such as the push constants.
    Class(StorageClass),
    Linked(String),
    /// The workgroup's variables, while the invocations that would read them do not run.
    Shared,
    /// What the pointer parameter with this position points to.
    Argument(usize),
}

impl Resource {
    /// Where in its region an argument points, so that a negative index stays within it.
    pub const ARGUMENT_OFFSET: u64 = 1 << 20;

    /// Whether it holds nothing until the module writes it.
    pub fn is_output(&self) -> bool {
        matches!(self, Self::Location { class, .. } | Self::BuiltIn { class, .. } | Self::Class(class)
            if *class == StorageClass::Output)
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Device => f.write_str("device memory"),
            Self::Binding { set, binding } => write!(f, "binding {set}:{binding}"),
            Self::Element { set, binding, index } => write!(f, "binding {set}:{binding}[{index}]"),
            Self::Location { class, location, component: 0, .. } => {
                write!(f, "{class:?} location {location}")
            }
            Self::Location { class, location, component, .. } => {
                write!(f, "{class:?} location {location} component {component}")
            }
            Self::BuiltIn { class, built_in } => match BuiltIn::from_u32(built_in) {
                Some(name) => write!(f, "{class:?} {name:?}"),
                None => write!(f, "{class:?} built-in {built_in}"),
            },
            Self::Shared => f.write_str("workgroup variables"),
            Self::Class(class) => write!(f, "{class:?}"),
            Self::Linked(ref name) => write!(f, "`{name}`"),
            Self::Argument(position) => write!(f, "the memory of argument {position}"),
        }
    }
}

/// Gives each resource a region. Modules that are compared share one of these.
pub(super) struct Resources {
    regions: FxHashMap<Resource, usize>,
    list: Vec<Resource>,
}

impl Resources {
    /// Region zero is [`Resource::Device`].
    pub fn new() -> Self {
        Resources { regions: FxHashMap::default(), list: vec![Resource::Device] }
    }

    pub fn address(&mut self, resource: Resource) -> Address {
        let region = *self.regions.entry(resource).or_insert_with_key(|resource| {
            self.list.push(resource.clone());
            self.list.len() - 1
        });
        if region < Address::REGION_LIMIT { Address::of(Region::External(region)) } else { Address::INVALID }
    }

    /// Where `resource` starts, if anything has named it.
    pub fn find(&self, resource: &Resource) -> Option<Address> {
        self.regions.get(resource).map(|&region| Address::of(Region::External(region)))
    }

    pub fn at(&self, address: Address) -> &Resource {
        match address.region() {
            Region::External(region) => self.list.get(region).unwrap_or(&Resource::Device),
            Region::Variable(_) => &Resource::Device,
        }
    }
}

/// Something that a module does to the world, besides writing memory.
pub(super) struct Effect<'a> {
    /// A hash of the opcode and the literal operands.
    pub kind: u64,
    pub inst: InstId,
    /// The local index of the invocation.
    pub invocation: u32,
    pub values: &'a [(Scalar, Cell)],
    /// Whether the interpreter itself carries it out, as it does a barrier.
    pub is_modelled: bool,
}

/// The world in which a program runs.
pub(super) trait Host {
    fn read(&mut self, address: Address, scalar: Scalar, inst: InstId) -> Result<Cell, Cause>;

    fn write(&mut self, address: Address, scalar: Scalar, cell: Cell, inst: InstId) -> Result<(), Cause>;

    /// The length of the runtime array at `address`.
    fn array_length(&mut self, address: Address, stride: u64) -> Result<u64, Cause>;

    /// The scalar at this position among the arguments of a root.
    fn argument(&mut self, position: u64, scalar: Scalar) -> Result<u64, Cause>;

    fn effect(&mut self, effect: Effect<'_>) -> Result<(), Cause>;

    /// A value that depends on `hash` alone, to stand for one that is not modelled.
    fn invent(&mut self, hash: u64, scalar: Scalar) -> Result<Cell, Cause>;
}
