//! Entry points and exported functions.

use std::fmt;

use rustc_hash::FxHashSet;
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, LinkageType, Op, StorageClass};

use super::{Decoder, Result, Summary, fitting, single};
use crate::analysis::Decorations;
use crate::grammar::{self, Section};
use crate::interp::host::{Resource, Resources};
use crate::interp::program::{Root, Step};
use crate::interp::stop::{Cause, Stop};
use crate::interp::value::{Cell, Scalar};
use crate::ir::{Id, Inst, Module};

/// A function that the world can call.
#[derive(Clone, Debug)]
pub(in crate::interp) struct Entry {
    pub name: String,
    /// `None` for an exported function.
    pub model: Option<ExecutionModel>,
    pub function: Id,
}

/// The entry points, and then the exported functions.
pub(in crate::interp) fn entries(module: &Module, decorations: &Decorations) -> Vec<Entry> {
    let points =
        module.insts_in(Section::EntryPoints).filter(|inst| inst.op() == Op::EntryPoint && !inst.is_opaque());
    let points = points.map(|inst| Entry {
        name: inst.string(2),
        model: ExecutionModel::from_u32(inst.word(0)),
        function: inst.id(1),
    });
    let exports =
        module.functions().iter().filter(|function| !function.blocks().is_empty()).filter_map(|function| {
            let linkage = decorations.get(module, function.id(), Decoration::LinkageAttributes)?;
            let entry = Entry { name: grammar::decode_string(linkage), model: None, function: function.id() };
            (linkage.last() == Some(&(LinkageType::Export as u32))).then_some(entry)
        });
    points.chain(exports).collect()
}

impl Entry {
    pub fn has_workgroups(&self) -> bool {
        use ExecutionModel::*;
        matches!(self.model, Some(GLCompute | Kernel | TaskNV | MeshNV | TaskEXT | MeshEXT))
    }

    /// The constants that give its workgroup size. A vector that does not list them stands for each.
    pub fn size_constants(&self, module: &Module, decorations: &Decorations) -> Option<[Id; 3]> {
        let built_in = module.insts_in(Section::Globals).find(|inst| {
            inst.op().is_constant()
                && decorations.literal(module, inst.result(), Decoration::BuiltIn)
                    == Some(BuiltIn::WorkgroupSize as u32)
        });
        let of_built_in = built_in.map(|inst| match (inst.op(), inst.operands()) {
            (Op::ConstantComposite | Op::SpecConstantComposite, &[x, y, z]) => [x, y, z].map(Id),
            _ => [inst.result(); 3],
        });
        of_built_in.or_else(|| {
            self.modes(module).find_map(|mode| match mode {
                (ExecutionMode::LocalSizeId, &[x, y, z]) => Some([x, y, z].map(Id)),
                _ => None,
            })
        })
    }

    /// Its execution modes, with their parameters.
    pub(super) fn modes<'m>(&self, module: &'m Module) -> impl Iterator<Item = (ExecutionMode, &'m [u32])> {
        module.insts_in(Section::ExecutionModes).filter_map(|inst| match *inst.operands() {
            [function, mode, ref parameters @ ..]
                if Id(function) == self.function && self.model.is_some() =>
            {
                Some((ExecutionMode::from_u32(mode)?, parameters))
            }
            _ => None,
        })
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.model {
            Some(model) => write!(f, "{model:?} entry point `{}`", self.name),
            None => write!(f, "function `{}`", self.name),
        }
    }
}

impl Decoder<'_> {
    /// Decodes what `entry` needs and has not been decoded yet.
    pub fn root(&mut self, entry: &Entry, resources: &mut Resources) -> std::result::Result<Root, Stop> {
        let inst = self.module.def_id(entry.function);
        self.try_root(entry, resources).map_err(|cause| Stop { cause, inst })
    }

    fn try_root(&mut self, entry: &Entry, resources: &mut Resources) -> Result<Root> {
        let function = *fitting(self.functions.get(&entry.function))?;
        let Summary { blocks, selects, has_barrier, is_convergent, globals, .. } =
            self.call_tree(entry.function);
        self.origin = self.module.def_id(entry.function);
        let mut root = Root {
            block: self.program.blocks.len() as u32,
            parameters: Vec::new(),
            variables: Vec::new(),
            blocks,
            selects,
            workgroup_size: entry.has_workgroups().then(|| self.workgroup_size(entry)).transpose()?,
            has_barrier,
            is_convergent,
            stage_variables: Vec::new(),
        };
        self.program.blocks.push(self.program.steps.len() as u32);
        self.initialize(globals, &mut root)?;

        let mut arguments = Vec::new();
        for (position, &parameter) in function.parameters().iter().enumerate() {
            let ty = self.module.inst(parameter).ty();
            let argument = self.temporary(ty)?;
            if argument.scalar == Scalar::Pointer && argument.cells == 1 {
                let address = resources.address(Resource::Argument(position)).plus(Resource::ARGUMENT_OFFSET);
                self.program.registers[argument.slot as usize] = Cell::new(address.0);
            } else {
                let leaves = self.types.leaves(ty.into())?;
                root.parameters.extend((argument.slot..).zip(leaves.iter().map(|leaf| leaf.scalar)));
            }
            arguments.push(argument);
        }
        let ty = self.module.type_of(entry.function);
        let result = self.temporary(ty)?;
        self.invoke(entry.function, &arguments, result)?;
        if result.cells > 0 {
            self.report(Op::ReturnValue, result, ty)?;
        }
        self.emit(Step::Exit);
        Ok(root)
    }

    /// Decodes `function` and all that it calls, and sums them up.
    fn call_tree(&mut self, function: Id) -> Summary {
        let mut all = Summary::default();
        let (mut pending, mut seen) = (vec![function], FxHashSet::from_iter([function]));
        while let Some(id) = pending.pop() {
            if !self.summaries.contains_key(&id) {
                let summary = self.function(self.functions[&id]);
                self.summaries.insert(id, summary);
            }
            let summary = &self.summaries[&id];
            pending.extend(summary.callees.iter().filter(|&&callee| seen.insert(callee)));
            all.blocks.extend(&summary.blocks);
            all.selects.extend(&summary.selects);
            all.globals.extend(&summary.globals);
            all.has_barrier |= summary.has_barrier;
            all.is_convergent |= summary.is_convergent;
        }
        all
    }

    /// Lists the module's own variables among `globals`, and stores the initializers of the rest.
    fn initialize(&mut self, mut globals: Vec<Id>, root: &mut Root) -> Result {
        // An output's initializer shows whether or not anything names it. So does that of a workgroup block,
        // through the blocks that overlay it.
        let shows = |inst: &Inst<'_>| match root.workgroup_size {
            _ if inst.op() != Op::Variable => false,
            None => inst.word(0) == StorageClass::Output as u32,
            Some(_) => matches!(*inst.operands(), [class, _] if class == StorageClass::Workgroup as u32),
        };
        globals.extend(self.module.insts_in(Section::Globals).filter(shows).map(Inst::result));
        let mut seen = FxHashSet::default();
        while let Some(id) = globals.pop() {
            let inst = self.module.def(id);
            let Some(Ok(pointer)) = self.registers[id].filter(|_| seen.insert(id)) else { continue };
            // A constant or an initializer may point to another variable.
            globals.extend(inst.ids());
            if !matches!(inst.op(), Op::Variable | Op::UntypedVariableKHR) {
                continue;
            }
            let declaration = self.declaration(inst)?;
            if root.workgroup_size.is_none()
                && matches!(declaration.class, StorageClass::Input | StorageClass::Output)
                && self.variable_index(id).is_none()
            {
                root.stage_variables.push(single(pointer)?);
            }
            match (self.variable_index(id), declaration.initializer) {
                _ if declaration.class == StorageClass::Function => {}
                (Some(index), _) => root.variables.push(index as u32),
                (_, Some(value)) => {
                    let from = self.register(value)?;
                    self.store(single(pointer)?, self.module.type_of(value).into(), from)?;
                }
                _ => {}
            }
        }
        root.variables.sort_by_key(|&index| self.program.variables[index as usize].initializer.is_some());
        Ok(())
    }

    fn workgroup_size(&self, entry: &Entry) -> Result<[u32; 3]> {
        let literals = entry.modes(self.module).find_map(|mode| match mode {
            (ExecutionMode::LocalSize, &[x, y, z]) => Some([x, y, z]),
            _ => None,
        });
        let size = match entry.size_constants(self.module, self.decorations) {
            Some([vector, ..]) if self.module.lanes(self.module.type_of(vector)).1 == 3 => {
                let cells = &self.program.registers[fitting(self.registers[vector])??.range()];
                [0, 1, 2].map(|axis| cells.get(axis).filter(|cell| !cell.undefined).map(|cell| cell.bits))
            }
            Some(ids) => ids.map(|id| self.constant(id)),
            None => literals.unwrap_or([1; 3]).map(|length| Some(length.into())),
        };
        match size.map(|length| length.and_then(|length| u32::try_from(length).ok())) {
            [Some(x @ 1..), Some(y @ 1..), Some(z @ 1..)]
                if x.checked_mul(y).and_then(|n| n.checked_mul(z)).is_some() =>
            {
                Ok([x, y, z])
            }
            _ => Err(Cause::Unsupported("its workgroup size is not valid")),
        }
    }
}
