//! Carries values to uses that their definitions no longer dominate.
//!
//! Such a value goes through a new variable, and promotion then finds the phis that it needs.

use spirv::{Capability, Decoration, Op, StorageClass};

use super::Context;
use crate::analysis::{BlockIndex, Cfg, Marks};
use crate::grammar::Section;
use crate::ir::{Function, Id, IdMap, InstId, Module, Type};

/// A use of a value outside the block that defines it.
#[derive(Clone, Copy)]
pub(super) struct Crossing {
    pub value: Id,
    pub home: BlockIndex,
    /// Where the value is needed. For a phi, that is the parent block.
    pub block: BlockIndex,
    user: InstId,
    operand: u32,
}

/// Every crossing of a function, by home.
#[derive(Default)]
pub(super) struct Crossings {
    pub all: Vec<Crossing>,
    homes: IdMap<Option<BlockIndex>>,
}

impl Crossings {
    pub fn rebuild(&mut self, module: &Module, function: &Function, cfg: &Cfg) {
        let insts = || {
            (0..)
                .zip(&function.blocks)
                .flat_map(|(index, block)| block.insts.iter().map(move |&inst| (index, inst)))
        };
        insts().for_each(|(index, inst)| self.homes[module.inst(inst).result()] = Some(index));
        self.all.clear();
        for (index, user) in insts() {
            let inst = module.inst(user);
            for at in inst.id_positions() {
                let Some(home) = self.homes[inst.id(at)] else { continue };
                let block = if inst.op() == Op::Phi { cfg.index(inst.id(at | 1)) } else { index };
                if block != home {
                    self.all.push(Crossing { value: inst.id(at), home, block, user, operand: at as u32 });
                }
            }
        }
        insts().for_each(|(_, inst)| self.homes[module.inst(inst).result()] = None);
        self.all.sort_by_key(|crossing| (crossing.home, crossing.value));
    }

    /// Those of the values that `home` defines.
    pub fn from(&self, home: BlockIndex) -> impl Iterator<Item = Crossing> + '_ {
        let start = self.all.partition_point(|crossing| crossing.home < home);
        self.all[start..].iter().copied().take_while(move |crossing| crossing.home == home)
    }
}

/// Whether a variable and a phi may hold a `ty` (§2.16.1).
pub(super) fn can_carry(module: &Module, cx: &Context<'_>, ty: Id) -> bool {
    match module.ty(ty) {
        Type::Pointer { class, .. } => {
            class == StorageClass::PhysicalStorageBuffer || module.declares(Capability::Addresses)
        }
        _ => cx.env.allows_constants_of(module, ty),
    }
}

/// Has each of `crossings`, which are grouped by value, load its value in its own block. A sampled
/// image, which may not leave its block at all, is made again there.
pub(super) fn carry(
    module: &mut Module,
    cx: &mut Context<'_>,
    function: &mut Function,
    crossings: &[Crossing],
) {
    let (mut variables, mut arrivals) = (Vec::new(), Vec::new());
    for uses in crossings.chunk_by(|a, b| a.value == b.value) {
        let Crossing { value, home, .. } = uses[0];
        let def = module.def(value);
        let ty = def.ty();
        let (op, operands) = if def.op() == Op::SampledImage {
            (Op::SampledImage, def.operands().to_vec())
        } else {
            let pointer = module.intern(Op::TypePointer, Id::NONE, &[StorageClass::Function as u32, ty.0]);
            let (inst, variable) =
                module.create_value(Op::Variable, pointer, &[StorageClass::Function as u32]);
            variables.push(inst);
            let home = &mut function.blocks[home as usize];
            home.insts
                .insert(home.body_end(module), module.create_statement(Op::Store, &[variable.0, value.0]));
            (Op::Load, vec![variable.0])
        };
        for crossing in uses {
            let (inst, id) = stand_in(module, cx, value, op, &operands);
            module.set_word(crossing.user, crossing.operand as usize, id.0);
            arrivals.push((crossing.block, inst));
        }
    }
    arrivals.sort_by_key(|&(block, _)| block);
    for group in arrivals.chunk_by(|a, b| a.0 == b.0) {
        let block = &mut function.blocks[group[0].0 as usize];
        let start = block.body_start(module);
        block.insts.splice(start..start, group.iter().map(|&(_, inst)| inst));
    }
    function.blocks[0].insts.splice(0..0, variables);
}

/// Makes an instruction that takes the place of `value`, and is `NonUniform` if that is.
pub(super) fn stand_in(
    module: &mut Module,
    cx: &mut Context<'_>,
    value: Id,
    op: Op,
    operands: &[u32],
) -> (InstId, Id) {
    let (inst, id) = module.create_value(op, module.type_of(value), operands);
    cx.changes.touch(id);
    if cx.env.decorations.marks(value).contains(Marks::NON_UNIFORM) {
        let decoration = module.create_statement(Op::Decorate, &[id.0, Decoration::NonUniform as u32]);
        module.section_mut(Section::Annotations).push(decoration);
        cx.env.decorations.add(module, decoration);
    }
    (inst, id)
}
