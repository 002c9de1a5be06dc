//! Types, constants and variables.

use spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::{Decoder, Entry, Result, Settings, fitting, require, single};
use crate::grammar::{self, Effect, Section};
use crate::interp::host::{Resource, Resources};
use crate::interp::math::Noise;
use crate::interp::memory::{Address, Region};
use crate::interp::program::{MEMORY_LIMIT, Variable};
use crate::interp::stop::Cause;
use crate::interp::value::{Cell, mix, mix_words};
use crate::interp::{machine, workgroup};
use crate::ir::{Function, Id, IdMap, IdSet, Inst, literal_bits};

/// The parts of an `OpVariable` or `OpUntypedVariableKHR`.
pub(super) struct Declaration {
    pub class: StorageClass,
    pub ty: Option<Id>,
    pub initializer: Option<Id>,
}

impl<'m> Decoder<'m> {
    pub(super) fn globals(&mut self, entry: &Entry, settings: &Settings, resources: &mut Resources) {
        for &handle in self.module.globals() {
            let inst = self.module.inst(handle);
            let Some(id) = inst.result_id() else { continue };
            let outcome = match inst.op() {
                _ if inst.is_opaque() => {
                    Err(Cause::Unsupported("it needs a value that is newer than our grammar"))
                }
                op if grammar::info(op).is_type => {
                    let mut types = std::mem::take(&mut self.types);
                    let outcome = types.declare(self.module, self.decorations, id, |id| self.constant(id));
                    self.types = types;
                    outcome
                }
                Op::Variable | Op::UntypedVariableKHR => self.global_variable(inst, entry, resources),
                Op::Undef | Op::ExtInst | Op::ExtInstWithForwardRefsKHR => Ok(()),
                _ => self.global_constant(inst, settings),
            };
            if let Err(cause) = outcome {
                self.registers[id] = Some(Err(cause));
            }
        }
        if entry.has_workgroups() && self.program.shared_size > 0 {
            self.list_watchable();
        }
    }

    /// Finds the plain workgroup variables that are not just stored to.
    fn list_watchable(&mut self) {
        let module = self.module;
        let is_plain = |inst: &Inst<'_>| {
            let is_block = |ty| self.decorations.get(module, ty, Decoration::Block).is_some();
            inst.op() == Op::Variable
                && inst.operands() == [StorageClass::Workgroup as u32]
                && !module.pointee(inst.ty()).is_some_and(is_block)
        };
        let variables: Vec<Id> =
            module.insts_in(Section::Globals).filter(is_plain).map(Inst::result).collect();
        let (mut bases, mut read) =
            (IdMap::<Id>::new(module.dense_bound()), IdSet::new(module.dense_bound()));
        variables.iter().for_each(|&id| bases[id] = id);
        for inst in module.functions().iter().flat_map(Function::body).map(|inst| module.inst(inst)) {
            match inst.op() {
                _ if inst.is_opaque() || inst.effect() == Effect::Describes => {}
                Op::AccessChain | Op::InBoundsAccessChain => bases[inst.result()] = bases[inst.id(0)],
                op => inst.ids().skip(usize::from(op == Op::Store)).for_each(|id| _ = read.insert(bases[id])),
            }
        }
        for id in variables.into_iter().filter(|&id| read.contains(id)) {
            if let Some(index) = self.variable_index(id) {
                let (variable, sizes) = (&mut self.program.variables[index], &mut self.program.watchable);
                variable.watchable = Some(sizes.len() as u64);
                sizes.push(variable.size);
            }
        }
    }

    /// The index of the variable `id`, if it is the module's own.
    pub(super) fn variable_index(&self, id: Id) -> Option<usize> {
        let slot = single(self.registers[id]?.ok()?).ok()?;
        match Address(self.program.registers[slot as usize].bits).region() {
            Region::Variable(index) if index < self.program.variables.len() => Some(index),
            _ => None,
        }
    }

    fn global_constant(&mut self, inst: Inst<'m>, settings: &Settings) -> Result {
        use Op::*;
        let (id, operands) = (inst.result(), inst.operands());
        let register = self.register(id)?;
        let default = match inst.op() {
            ConstantTrue | SpecConstantTrue => 1,
            ConstantFalse | SpecConstantFalse | ConstantNull => 0,
            Constant | SpecConstant => literal_bits(operands),
            ConstantComposite | SpecConstantComposite => {
                return self.evaluate(CompositeConstruct, inst, operands);
            }
            ConstantCompositeReplicateEXT | SpecConstantCompositeReplicateEXT => {
                return self.evaluate(CompositeConstructReplicateEXT, inst, operands);
            }
            SpecConstantOp => {
                return self.evaluate(fitting(Op::from_u32(operands[0]))?, inst, &operands[1..]);
            }
            ConstantSizeOfEXT => self.types.shape(inst.id(0))?.size,
            ConstantSampler => mix_words(0, operands),
            _ => return Err(Cause::Unsupported("it needs a kind of constant that is not modelled")),
        };
        let bits = settings.get(&id).copied().unwrap_or(default);
        self.program.registers[register.range()].fill(Cell::new(bits & register.scalar.mask()));
        Ok(())
    }

    /// Decodes a constant as the instruction `op`, and executes that at once.
    fn evaluate(&mut self, op: Op, inst: Inst<'m>, operands: &[u32]) -> Result {
        let result = self.register(inst.result())?;
        let decoded = self
            .pure(op, inst.result(), operands)
            .and_then(|done| Ok(done || self.memory(op, inst, operands)?));
        self.program.origins.clear();
        self.program.costs.clear();
        let steps = std::mem::take(&mut self.program.steps);
        if !decoded? {
            self.program.registers[result.range()].fill(Cell::undefined(result.scalar));
        }
        for step in &steps {
            match machine::evaluate(step, &mut self.program.registers, &mut Noise::default()) {
                // A constant is not executed, so it can only lack a value.
                Err(Cause::Undefined(_)) => {
                    self.program.registers[result.range()].fill(Cell::undefined(result.scalar))
                }
                other => drop(other?),
            }
        }
        Ok(())
    }

    pub(super) fn declaration(&self, inst: Inst<'_>) -> Result<Declaration> {
        let mut ids = inst.ids();
        let ty = if inst.op() == Op::Variable { self.module.pointee(inst.ty()) } else { ids.next() };
        Ok(Declaration { class: fitting(StorageClass::from_u32(inst.word(0)))?, ty, initializer: ids.next() })
    }

    fn global_variable(&mut self, inst: Inst<'m>, entry: &Entry, resources: &mut Resources) -> Result {
        let (id, declaration) = (inst.result(), self.declaration(inst)?);
        let built_in =
            self.decorations.literal(self.module, id, Decoration::BuiltIn).and_then(BuiltIn::from_u32);
        let built_in = built_in.filter(|&built_in| entry.has_workgroups() && workgroup::knows(built_in));
        match self.resource(id, &declaration).filter(|_| built_in.is_none()) {
            Some(resource) => self.point(id, resources.address(resource)),
            None => self.variable(id, &declaration, built_in).map(drop),
        }
    }

    /// The name by which the world knows a variable, unless it is the module's own.
    fn resource(&self, id: Id, declaration: &Declaration) -> Option<Resource> {
        use StorageClass::*;
        let class = declaration.class;
        // An interface block may leave the decorations to its members.
        let mut block = declaration.ty.unwrap_or(Id::NONE);
        while matches!(self.module.def(block).op(), Op::TypeArray | Op::TypeRuntimeArray) {
            block = self.module.def(block).id(0);
        }
        let find = |kind| {
            let of_member = || self.decorations.find(self.module, block, Some(0), kind);
            self.decorations.get(self.module, id, kind).or_else(of_member)
        };
        let literal = |kind| find(kind)?.first().copied();
        Some(if let Some(built_in) = literal(Decoration::BuiltIn) {
            Resource::BuiltIn { class, built_in }
        } else if let Some(binding) = literal(Decoration::Binding) {
            Resource::Binding { set: literal(Decoration::DescriptorSet).unwrap_or(0), binding }
        } else if matches!(
            class,
            Private | Function | Workgroup | RayPayloadKHR | CallableDataKHR | HitObjectAttributeNV
        ) {
            return None;
        } else if let (Some(location), Input | Output | UniformConstant) =
            (literal(Decoration::Location), class)
        {
            let [component, index] =
                [Decoration::Component, Decoration::Index].map(|kind| literal(kind).unwrap_or(0));
            Resource::Location {
                class,
                location,
                component,
                index,
                is_patch: find(Decoration::Patch).is_some(),
            }
        } else if class == UniformConstant && declaration.initializer.is_some() {
            return None;
        } else if let Some(linkage) = find(Decoration::LinkageAttributes) {
            Resource::Linked(grammar::decode_string(linkage))
        } else if class == CrossWorkgroup {
            return None;
        } else {
            Resource::Class(class)
        })
    }

    /// Makes the pointer `id` a constant.
    fn point(&mut self, id: Id, address: Address) -> Result {
        let slot = single(self.register(id)?)?;
        self.program.registers[slot as usize] = Cell::new(address.0);
        Ok(())
    }

    /// Sets memory aside for a variable, and gives its index.
    pub(super) fn variable(
        &mut self,
        id: Id,
        declaration: &Declaration,
        built_in: Option<BuiltIn>,
    ) -> Result<u32> {
        use StorageClass::*;
        let ty = fitting(declaration.ty)?;
        let size = self.types.shape(ty)?.size;
        let initializer = match declaration.initializer {
            Some(value) => Some((self.register(value)?, self.types.leaves(ty.into())?)),
            None => None,
        };
        require(initializer.as_ref().is_none_or(|(value, leaves)| value.cells as usize == leaves.len()))?;
        let built_in = built_in.map(|built_in| Ok((built_in, self.types.leaves(ty.into())?))).transpose()?;

        let is_shared = matches!(declaration.class, Workgroup | CrossWorkgroup | UniformConstant);
        // Workgroup blocks overlay one another (SPV_KHR_workgroup_memory_explicit_layout), and
        // then every variable of that class is one.
        let is_overlaid = declaration.class == Workgroup
            && self.decorations.get(self.module, ty, Decoration::Block).is_some();
        let program = &mut self.program;
        let used = if is_shared { &mut program.shared_size } else { &mut program.own_size };
        let (start, index) = (if is_overlaid { 0 } else { *used }, program.variables.len());
        if size > (MEMORY_LIMIT / 8 - start) as u64 || index == Address::REGION_LIMIT {
            return Err(Cause::OutOfMemory);
        }
        let size = size as usize;
        *used = (start + size).max(*used);
        let is_foreign = !matches!(declaration.class, Private | Function);
        program.variables.push(Variable {
            start,
            size,
            is_shared,
            is_foreign,
            watchable: None,
            initializer,
            built_in,
        });
        self.point(id, Address::of(Region::Variable(index)))?;
        Ok(index as u32)
    }

    /// A hash of what a value of type `ty` is made of, which does not depend on ids.
    pub(super) fn fingerprint(&self, ty: Id) -> u64 {
        self.types.shape(ty).map_or(0, |shape| mix(shape.cells.into(), shape.scalar.width().into()))
    }
}
