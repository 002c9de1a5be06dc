//! Gives each member of a struct, array or matrix variable a variable of its own.

use rustc_hash::FxHashMap;
use spirv::{Op, StorageClass};

use super::uses::{Variable, is_aggregate};
use super::{Edit, pointer_type};
use crate::analysis::chain_indices;
use crate::ir::{Id, Inst, InstId, Module};

/// The variables that take the place of one, by the index of their member.
struct Parts<'v> {
    whole: &'v Variable,
    variables: FxHashMap<u32, Id>,
}

impl Edit<'_, '_, '_> {
    /// Splits `variable` if it can and that helps, and says whether it did.
    pub(super) fn split(&mut self, variable: &Variable) -> bool {
        let Some(count) = self.plan(variable) else { return false };
        let mut parts = Parts { whole: variable, variables: FxHashMap::default() };
        // The chains that lead to a member and no further, which its variable stands for.
        let mut replaced = FxHashMap::default();
        for handle in variable.uses.iter().map(|each| each.inst) {
            let inst = self.work.module.inst(handle);
            let (pointer, id) = (inst.id(0), inst.result());
            match inst.op() {
                _ if pointer != variable.id => {
                    replaced.get(&pointer).inspect(|&&Id(part)| self.work.module.set_word(handle, 0, part));
                }
                Op::LifetimeStart | Op::LifetimeStop => {}
                Op::Load => self.load_members(&mut parts, handle, count),
                Op::Store => self.store_members(&mut parts, handle, count),
                _ => {
                    let (index, rest) = first_step(self.work.module, inst).expect("the plan has checked it");
                    let rest = rest.to_vec();
                    let part = self.part(&mut parts, index).0;
                    if rest.is_empty() {
                        replaced.insert(id, part);
                        self.work.cx.changes.set_alias(id, part);
                    } else {
                        self.rewrite(handle, Op::AccessChain, &[&[part.0], &*rest].concat());
                    }
                }
            }
        }
        true
    }

    /// The number of members, if `variable` is to be split.
    fn plan(&mut self, variable: &Variable) -> Option<u32> {
        let module = &*self.work.module;
        let count = module.member_count(variable.ty).filter(|_| is_aggregate(module, variable.ty))?;
        let count = u32::try_from(count).ok()?;
        let initializer = module.def(variable.id).ids().next();
        let (mut stores, mut whole_accesses) = (usize::from(initializer.is_some()), 0);
        let (mut has_chain, mut has_nested_access, mut is_given_whole) = (false, false, false);
        for inst in variable.uses.iter().map(|each| module.inst(each.inst)) {
            let is_direct = inst.id(0) == variable.id;
            match inst.op() {
                Op::LifetimeStart | Op::LifetimeStop => {}
                Op::Load | Op::Store => {
                    let value = if inst.op() == Op::Load { inst } else { module.def(inst.id(1)) };
                    let is_apart = matches!(value.op(), Op::CompositeConstruct | Op::Undef)
                        || module.is_constant(value.result());
                    stores += usize::from(inst.op() == Op::Store);
                    whole_accesses += u64::from(is_direct);
                    has_nested_access |= !is_direct && is_aggregate(module, value.ty());
                    is_given_whole |= is_direct && inst.op() == Op::Store && !is_apart;
                }
                _ if is_direct => {
                    has_chain |= first_step(module, inst).filter(|&(index, _)| index < count).map(|_| true)?
                }
                _ => {}
            }
        }
        let is_used_both_ways =
            (has_chain || variable.is_extracted_from) && (whole_accesses != 0 || has_nested_access);
        // Promotion does as well with one store, and better with what comes whole and goes whole.
        let is_better_whole =
            stores < 2 && !variable.is_indexed || is_given_whole && variable.is_needed_whole;
        let can_start = initializer.is_none_or(|initializer| module.is_constant(initializer));
        if !is_used_both_ways || is_better_whole || !can_start || variable.may_stray {
            return None;
        }
        *self.budget = self.budget.checked_sub(whole_accesses * u64::from(count))?;
        Some(count).filter(|&count| whole_accesses == 0 || count as usize <= Module::MAX_OPERANDS)
    }

    /// The variable of member `index`, and the member's type.
    fn part(&mut self, parts: &mut Parts<'_>, index: u32) -> (Id, Id) {
        let Variable { id, ty, .. } = *parts.whole;
        let ty = self.work.module.member_type(ty, index).expect("the index is in range");
        let part = *parts.variables.entry(index).or_insert_with(|| {
            let module = &mut *self.work.module;
            let pointer = pointer_type(module, StorageClass::Function, ty);
            let initializer = module.def(id).ids().next();
            let initializer = initializer.and_then(|whole| module.constant_member(whole, &[index]));
            let mut operands = vec![StorageClass::Function as u32];
            operands.extend(initializer.filter(|&member| module.is_constant(member)).map(Id::word));
            self.add_value(self.work.module.def_id(id), Op::Variable, pointer, &operands)
        });
        (part, ty)
    }

    fn load_members(&mut self, parts: &mut Parts<'_>, load: InstId, count: u32) {
        let mut members = Vec::new();
        for index in 0..count {
            let (part, ty) = self.part(parts, index);
            members.push(self.add_value(load, Op::Load, ty, &[part.0]).0);
        }
        self.rewrite(load, Op::CompositeConstruct, &members);
    }

    fn store_members(&mut self, parts: &mut Parts<'_>, store: InstId, count: u32) {
        let whole = self.work.module.inst(store).id(1);
        for index in 0..count {
            let (part, ty) = self.part(parts, index);
            let def = self.work.module.def(whole);
            let given = def.operands().get(index as usize).filter(|_| def.op() == Op::CompositeConstruct);
            let member = given.copied().map(Id).or_else(|| self.work.module.constant_member(whole, &[index]));
            let member =
                member.unwrap_or_else(|| self.add_value(store, Op::CompositeExtract, ty, &[whole.0, index]));
            let inst = self.work.module.create_statement(Op::Store, &[part.0, member.0]);
            self.insertions.entry(store).or_default().push(inst);
        }
        self.rewrite(store, Op::Nop, &[]);
    }
}

/// The constant index with which an access chain starts, and the indices after it.
fn first_step<'m>(module: &Module, chain: Inst<'m>) -> Option<(u32, &'m [u32])> {
    let (&first, rest) = chain_indices(module, chain)?.split_first()?;
    Some((module.int_value(Id(first))?.try_into().ok()?, rest))
}
