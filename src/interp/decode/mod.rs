//! Decodes a module into a [`Program`], one root's functions at a time.
//!
//! Nothing here trusts the module's types. An instruction that does not fit becomes a step that
//! fails, so that it matters only if it runs.

mod control;
mod globals;
mod memory;
mod modes;
mod opaque;
mod pure;
mod roots;
mod subgroup;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

pub(super) use self::modes::Modes;
pub(super) use self::roots::{Entry, entries};
use super::host::Resources;
use super::program::{MEMORY_LIMIT, Move, Program, Step};
use super::stop::Cause;
use super::types::{Place, Types};
use super::value::{Cell, Register, Scalar, Slot};
use crate::analysis::Decorations;
use crate::grammar::Effect;
use crate::ir::{Function, Id, IdMap, Inst, InstId, Module};
use crate::passes::{SpecError, Specialization};

type Result<T = ()> = std::result::Result<T, Cause>;

/// The bits of the specialization constants that do not take their defaults.
pub(super) type Settings = FxHashMap<Id, u64>;

/// What `specialization` means for `module`.
pub(super) fn settings(
    module: &Module,
    decorations: &Decorations,
    specialization: &Specialization,
) -> std::result::Result<Settings, SpecError> {
    let assignments = specialization.resolve(module, decorations)?.assignments;
    Ok(assignments.iter().filter_map(|each| Some((module.inst(each.inst).result(), each.bits?))).collect())
}

/// What decoding a function found out about it.
#[derive(Default)]
struct Summary {
    callees: Vec<Id>,
    /// The variables outside functions that it names.
    globals: Vec<Id>,
    blocks: Vec<u32>,
    selects: Vec<InstId>,
    has_barrier: bool,
    is_convergent: bool,
}

pub(super) struct Decoder<'m> {
    pub program: Program,
    module: &'m Module,
    decorations: &'m Decorations,
    modes: Modes,
    types: Types,
    /// The register of each value, or why it cannot have one.
    registers: IdMap<Option<Result<Register>>>,
    /// The index of each label's block.
    blocks: IdMap<Option<u32>>,
    /// For a pointer into a matrix with an explicit layout, that layout.
    places: FxHashMap<Id, Place>,
    functions: FxHashMap<Id, &'m Function>,
    summaries: FxHashMap<Id, Summary>,
    /// That of the function being decoded.
    summary: Summary,
    /// The instruction being decoded.
    origin: InstId,
    /// For each function that is called, the cell that says whether it is running.
    busy: FxHashMap<Id, Slot>,
    /// The inserts whose only use is a later insert in their block, which can take over their register.
    spent: FxHashSet<Id>,
    has_descriptor_arrays: bool,
}

impl<'m> Decoder<'m> {
    /// Evaluates the types, constants and variables under the float modes of `entry`.
    pub fn new(
        module: &'m Module,
        decorations: &'m Decorations,
        entry: &Entry,
        settings: &Settings,
        resources: &mut Resources,
    ) -> Self {
        let mut decoder = Decoder {
            program: Program::default(),
            module,
            decorations,
            modes: Modes::of(module, entry),
            types: Types::new(module),
            registers: IdMap::new(module.dense_bound()),
            blocks: IdMap::new(module.dense_bound()),
            places: FxHashMap::default(),
            functions: module.functions().iter().map(|function| (function.id(), function)).collect(),
            summaries: FxHashMap::default(),
            summary: Summary::default(),
            origin: InstId::NONE,
            busy: FxHashMap::default(),
            spent: FxHashSet::default(),
            has_descriptor_arrays: subgroup::has_descriptor_arrays(module),
        };
        decoder.globals(entry, settings, resources);
        decoder
    }

    /// Decodes any instruction of a block but its terminator.
    fn instruction(&mut self, inst: Inst<'m>) -> Result {
        use Op::*;
        match inst.op() {
            _ if inst.is_opaque() => Err(Cause::Unsupported("it is newer than our grammar")),
            _ if inst.is_unnamed() => Err(Cause::Unsupported("the interpreter does not have it")),
            _ if inst.effect() == Effect::Describes => Ok(()),
            Nop | Phi | Undef | SelectionMerge | LoopMerge | LifetimeStart | LifetimeStop
            | LoopControlINTEL => Ok(()),
            FunctionCall => self.call(inst),
            ExtInst | ExtInstWithForwardRefsKHR => self.extended(inst),
            op => {
                self.uniform_descriptors(inst)?;
                let decoded = self.pure(op, inst.result(), inst.operands())?
                    || self.memory(op, inst, inst.operands())?
                    || self.collective(inst)?;
                if decoded { Ok(()) } else { self.unmodelled(inst) }
            }
        }
    }

    fn emit(&mut self, step: Step) {
        self.program.costs.push(step.cost());
        self.program.steps.push(step);
        self.program.origins.push(self.origin);
    }

    fn copy(&mut self, to: Register, from: Register) -> Result {
        require(to.cells == from.cells)?;
        self.emit(Step::Copy(Move { to: to.slot, from }));
        Ok(())
    }

    /// A fresh register whose cells are undefined.
    fn allocate(&mut self, cells: u32, scalar: Scalar) -> Result<Register> {
        let registers = &mut self.program.registers;
        let slot = registers.len();
        if cells as usize > MEMORY_LIMIT / 8 / size_of::<Cell>() - slot {
            return Err(Cause::OutOfMemory);
        }
        registers.resize(slot + cells as usize, Cell::undefined(scalar));
        Ok(Register { slot: slot as Slot, cells, scalar })
    }

    /// A fresh register for a value of type `ty`.
    fn temporary(&mut self, ty: Id) -> Result<Register> {
        let shape = self.types.shape(ty)?;
        let register = self.allocate(shape.cells, shape.scalar)?;
        if register.cells > 1 && self.module.lanes(ty).1 == 1 {
            let leaves = self.types.leaves(ty.into())?;
            let cells = &mut self.program.registers[register.range()];
            cells.iter_mut().zip(&*leaves).for_each(|(cell, leaf)| *cell = Cell::undefined(leaf.scalar));
        }
        Ok(register)
    }

    /// A fresh register that holds `bits`.
    fn literal(&mut self, scalar: Scalar, bits: u64) -> Result<Register> {
        let register = self.allocate(1, scalar)?;
        self.program.registers[register.slot as usize] = Cell::new(bits & scalar.mask());
        Ok(register)
    }

    /// The register of the value `id`, which it gets when it is first named.
    fn register(&mut self, id: Id) -> Result<Register> {
        let register = self.registers[id].unwrap_or_else(|| self.temporary(self.module.type_of(id)));
        self.registers[id] = Some(register);
        if matches!(self.module.def(id).op(), Op::Variable | Op::UntypedVariableKHR | Op::SpecConstantOp) {
            self.summary.globals.push(id);
        }
        register
    }

    /// The register of operand `at`.
    fn operand(&mut self, operands: &[u32], at: usize) -> Result<Register> {
        self.register(id_at(operands, at)?)
    }

    /// The slot of operand `at`, which must be a scalar.
    fn slot(&mut self, operands: &[u32], at: usize) -> Result<Slot> {
        single(self.operand(operands, at)?)
    }

    /// The value of the scalar constant `id`, as it is specialized.
    fn constant(&self, id: Id) -> Option<u64> {
        let register = self.registers[id]?.ok().filter(|_| self.module.def(id).op().is_constant())?;
        let cell = self.program.registers[single(register).ok()? as usize];
        (!cell.undefined).then_some(cell.bits)
    }
}

fn require(condition: bool) -> Result {
    if condition { Ok(()) } else { Err(Cause::ILL_TYPED) }
}

fn fitting<T>(value: Option<T>) -> Result<T> {
    value.ok_or(Cause::ILL_TYPED)
}

fn single(register: Register) -> Result<Slot> {
    require(register.cells == 1).map(|()| register.slot)
}

fn id_at(operands: &[u32], at: usize) -> Result<Id> {
    fitting(operands.get(at).copied().map(Id))
}
