//! Lists the uses of the function variables whose every use is understood.

use spirv::{Capability, Op};

use crate::analysis::{BlockIndex, Marks, chain_indices};
use crate::ir::{Id, IdMap, Inst, InstId, Module, Type};
use crate::passes::memory::{has_member, has_plain_operands};
use crate::passes::settle::Work;

/// A load, a store, a copy or an access chain.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub inst: InstId,
    pub block: BlockIndex,
}

#[derive(Default)]
pub(super) struct Variable {
    pub id: Id,
    /// What it holds.
    pub ty: Id,
    /// In layout order. Unless it is a composite, only its copies are listed.
    pub uses: Vec<Use>,
    /// Whether some index into it is not a constant.
    pub is_indexed: bool,
    /// Whether an index may lead from one member into another, as that of a physical pointer can.
    pub may_stray: bool,
    /// Whether a load of all of it is taken apart, and whether one is used in some other way.
    pub is_extracted_from: bool,
    pub is_needed_whole: bool,
    is_composite: bool,
    escapes: bool,
}

/// What an id has to do with the variable at some position.
#[derive(Clone, Copy, Default)]
enum Link {
    #[default]
    None,
    PointsInto(u32),
    Holds(u32),
}

#[derive(Default)]
pub(super) struct Survey {
    links: IdMap<Link>,
    linked: Vec<Id>,
    variables: Vec<Variable>,
    has_addresses: bool,
}

impl Survey {
    /// The variables of a function that are composites or are copied.
    pub fn of(&mut self, work: &Work<'_, '_>) -> Vec<Variable> {
        let module = &*work.module;
        self.find_variables(work);
        let has_copies = || work.function.body().any(|inst| module.inst(inst).op() == Op::CopyMemory);
        if self.variables.iter().any(|variable| variable.is_composite)
            || !self.variables.is_empty() && has_copies()
        {
            self.has_addresses = module.declares(Capability::Addresses);
            let mut phis = Vec::new();
            for (block, body) in (0..).zip(&work.function.blocks) {
                for &handle in &body.insts {
                    let inst = module.inst(handle);
                    if inst.op() == Op::Phi {
                        phis.push(Use { inst: handle, block });
                    } else if inst.ids().any(|id| !matches!(self.links[id], Link::None)) {
                        self.visit(work, Use { inst: handle, block });
                    }
                }
            }
            // A phi may name a pointer that is defined after it.
            phis.into_iter().for_each(|phi| self.visit(work, phi));
        }
        self.linked.drain(..).for_each(|id| self.links[id] = Link::None);
        self.variables.drain(..).filter(|variable| !variable.escapes && !variable.uses.is_empty()).collect()
    }

    fn find_variables(&mut self, work: &Work<'_, '_>) {
        let (module, entry) = (&*work.module, &work.function.blocks[0]);
        for inst in entry.insts[..entry.body_start(module)].iter().map(|&inst| module.inst(inst)) {
            let id = inst.result();
            if let Some(ty) = module.pointee(inst.ty()).filter(|_| inst.op() == Op::Variable)
                && !module.is_pinned(id)
                && !work.facts.volatility.covers(module, id)
                && work.cx.env.allows_constants_of(module, ty)
            {
                let is_composite = (is_aggregate(module, ty) || module.lanes(ty).1 > 1)
                    && !work.cx.env.decorations.marks(id).contains(Marks::BINDING);
                self.link(id, Link::PointsInto(self.variables.len() as u32));
                self.variables.push(Variable { id, ty, is_composite, ..Variable::default() });
            }
        }
    }

    fn link(&mut self, id: Id, link: Link) {
        self.links[id] = link;
        self.linked.push(id);
    }

    fn visit(&mut self, work: &Work<'_, '_>, user: Use) {
        let inst = work.module.inst(user.inst);
        for at in inst.id_positions() {
            match self.links[inst.id(at)] {
                Link::None => {}
                Link::PointsInto(index) => {
                    let is_understood =
                        !work.module.is_pinned(inst.result()) && self.take_in(work, user, at, index);
                    self.variables[index as usize].escapes |= !is_understood;
                }
                Link::Holds(index) => {
                    let variable = &mut self.variables[index as usize];
                    variable.is_extracted_from |= inst.op() == Op::CompositeExtract;
                    variable.is_needed_whole |= inst.op() != Op::CompositeExtract;
                }
            }
        }
    }

    /// Records that operand `at` points into a variable, and says whether that use is understood.
    fn take_in(&mut self, work: &Work<'_, '_>, user: Use, at: usize, index: u32) -> bool {
        let (module, inst) = (&*work.module, work.module.inst(user.inst));
        let variable = &mut self.variables[index as usize];
        if variable.is_composite || inst.op() == Op::CopyMemory {
            variable.uses.push(user);
        }
        let moves =
            |value: Id| has_plain_operands(inst) && module.pointee(module.type_of(inst.id(0))) == Some(value);
        match (inst.op(), at) {
            (Op::Load, _) => {
                if inst.id(0) == variable.id {
                    self.link(inst.result(), Link::Holds(index));
                }
                moves(inst.ty())
            }
            (Op::Store, 0) => moves(module.type_of(inst.id(1))),
            (Op::CopyMemory, _) => module.pointee(module.type_of(inst.id(1))).is_some_and(moves),
            (Op::LifetimeStart | Op::LifetimeStop, _) => true,
            (_, 0) if is_chain(module, inst) => {
                variable.is_indexed |= inst.ids().skip(1).any(|index| module.int_constant(index).is_none());
                variable.may_stray |= self.has_addresses && member_reached(module, inst).is_none();
                self.link(inst.result(), Link::PointsInto(index));
                true
            }
            _ => false,
        }
    }
}

fn is_chain(module: &Module, inst: Inst<'_>) -> bool {
    chain_indices(module, inst).is_some() && !inst.is_opaque()
}

/// The type that `chain` leads to, if its indices are constants within range.
fn member_reached(module: &Module, chain: Inst<'_>) -> Option<Id> {
    let whole = module.pointee(module.type_of(chain.id(0)))?;
    chain_indices(module, chain)?.iter().try_fold(whole, |ty, &index| {
        let index = module.int_constant(Id(index)).filter(|&index| has_member(module, ty, index))?;
        module.member_type(ty, index.try_into().ok()?)
    })
}

pub(super) fn is_aggregate(module: &Module, ty: Id) -> bool {
    matches!(module.ty(ty), Type::Struct(_) | Type::Array { .. } | Type::Matrix { .. })
}
