//! Variables that exist only so that a constant, or a copy of read-only memory, can be indexed.
//!
//! If every store puts the same thing in its place, then a load gives that thing or, before the store,
//! an undefined value, which may as well be that thing. So the order of the accesses does not matter.

use smallvec::SmallVec;
use spirv::{Op, StorageClass};

use super::uses::{Use, Variable, is_aggregate};
use super::{Edit, pointer_type};
use crate::analysis::Marks;
use crate::ir::{Id, InstId, Module, Type};
use crate::passes::memory::{Index, Place, class_of, without_arrays};

type Path = SmallVec<[u32; 4]>;

/// How many instructions are looked at to find where one stored value came from.
const TRACING_STEPS: usize = 1024;
/// How many of them may lie between the value and a load.
const DEEPEST: usize = 12;

/// A load, with the indices by which it reaches into its variable.
struct Read {
    at: Use,
    place: Place,
}

impl Edit<'_, '_, '_> {
    /// Has the loads of `variable` read its contents from where they came, and says whether it did.
    pub(super) fn replace_table(&mut self, variable: &Variable) -> bool {
        variable.is_indexed && self.try_replace_table(variable).unwrap_or(false)
    }

    fn try_replace_table(&mut self, variable: &Variable) -> Option<bool> {
        let (mut reads, mut stores, mut contents) = (Vec::new(), Vec::new(), Vec::new());
        for &at in &variable.uses {
            let inst = self.work.module.inst(at.inst);
            if matches!(inst.op(), Op::Load | Op::Store) {
                let place = Place::of(self.work.module, &mut self.work.cx.changes, inst.id(0));
                if place.base != variable.id {
                    return None;
                } else if inst.op() == Op::Load {
                    reads.push(Read { at, place });
                } else {
                    contents.push((place.known_path()?, inst.id(1)));
                    stores.push(at);
                }
            }
        }
        let initializer = self.work.module.def(variable.id).ids().next();
        contents.extend(initializer.map(|whole| (Path::new(), whole)));
        contents.sort_unstable();
        contents.dedup();
        if contents.iter().all(|&(_, value)| self.work.module.is_constant(value)) && !contents.is_empty() {
            let table = assemble(self.work.module, variable.ty, &contents, 0)?;
            Some(self.use_constant(variable, table, &reads))
        } else {
            let source = self.common_source(&contents)?;
            self.read_from(&source, variable, &stores, &reads)
        }
    }

    /// Makes `table` the initializer of `variable`, or has it give way to one that has it already.
    fn use_constant(&mut self, variable: &Variable, table: Id, reads: &[Read]) -> bool {
        let mut has_changed = false;
        // The start of a lifetime would make the contents undefined again.
        for each in &variable.uses {
            if matches!(
                self.work.module.inst(each.inst).op(),
                Op::Store | Op::LifetimeStart | Op::LifetimeStop
            ) {
                self.rewrite(each.inst, Op::Nop, &[]);
                has_changed = true;
            }
        }
        self.work.module.rewrite(
            self.work.module.def_id(variable.id),
            Op::Variable,
            &[StorageClass::Function as u32, table.0],
        );
        for read in reads {
            if let Some(member) =
                read.place.known_path().and_then(|path| self.work.module.constant_member(table, &path))
            {
                self.rewrite(read.at.inst, Op::CopyObject, &[member.0]);
                has_changed = true;
            }
        }
        if self.work.cx.env.decorations.marks(variable.id).is_empty() {
            let first = *self.tables.entry(table).or_insert(variable.id);
            let module = &mut *self.work.module;
            for each in variable.uses.iter().filter(|_| first != variable.id) {
                has_changed |= module.map_ids(each.inst, |id| if id == variable.id { first } else { id });
            }
        }
        has_changed
    }

    /// The read-only place of which each of `contents` is the member at its own path.
    fn common_source(&mut self, contents: &[(Path, Id)]) -> Option<Place> {
        let mut common = None;
        for (path, value) in contents {
            agree(&mut common, self.trace(*value, DEEPEST, &mut { TRACING_STEPS })?, path)?;
        }
        common
    }

    /// The read-only place whose members `value` has, perhaps in a type with another layout.
    fn trace(&mut self, value: Id, depth: usize, steps: &mut usize) -> Option<Place> {
        let depth = depth.checked_sub(1)?;
        *steps = steps.checked_sub(1)?;
        let handle = self.work.module.def_id(value);
        let def = self.work.module.inst(handle);
        match def.op() {
            Op::Load => {
                let place = Place::of(self.work.module, &mut self.work.cx.changes, def.id(0));
                let regions = self.memory.regions(self.work, place.base);
                (regions.is_empty() && self.memory.is_plain(self.work, def, regions)).then_some(place)
            }
            Op::CopyObject | Op::CopyLogical => self.trace(def.id(0), depth, steps),
            Op::CompositeExtract => {
                let mut place = self.trace(def.id(0), depth, steps)?;
                place
                    .path
                    .extend(self.work.module.inst(handle).operands()[1..].iter().copied().map(Index::Known));
                Some(place)
            }
            Op::CompositeConstruct if is_aggregate(self.work.module, def.ty()) => {
                let mut common = None;
                for index in 0..def.operands().len() {
                    let member = self.trace(self.work.module.inst(handle).id(index), depth, steps)?;
                    agree(&mut common, member, &[index as u32])?;
                }
                common
            }
            _ => None,
        }
    }

    /// Points each load of `variable` at the same member of `source`.
    fn read_from(
        &mut self,
        source: &Place,
        variable: &Variable,
        stores: &[Use],
        reads: &[Read],
    ) -> Option<bool> {
        let class = self.indexable_class(source).filter(|_| !variable.may_stray)?;
        if source.known_path().is_none() {
            self.check_indices_reach(variable, stores, reads)?;
        }
        let module = &*self.work.module;
        let root = module.pointee(module.type_of(source.base))?;
        let start = source.path.iter().try_fold(root, |ty, &index| step(module, ty, index))?;
        let is_like_source = |read: &Read| {
            let both = |(ours, theirs): (Id, Id), &index: &Index| {
                let is_as_long = module.member_count(ours)? == module.member_count(theirs)?;
                Some((step(module, ours, index)?, step(module, theirs, index)?)).filter(|_| is_as_long)
            };
            read.place
                .path
                .iter()
                .try_fold((variable.ty, start), both)
                .is_some_and(|(ours, theirs)| ours == theirs)
        };
        if !reads.iter().all(is_like_source) {
            return None;
        }
        reads.iter().for_each(|read| self.redirect(read.at.inst, class, source, &read.place.path));
        stores.iter().for_each(|store| self.rewrite(store.inst, Op::Nop, &[]));
        Some(true)
    }

    /// The storage class of `source`, if anything in it may be indexed by anything. Vulkan wants an index
    /// into push constants or descriptors to be uniform, or else to be decorated.
    fn indexable_class(&self, source: &Place) -> Option<StorageClass> {
        let module = &*self.work.module;
        let class = class_of(module, source.base).filter(|_| module.def(source.base).op() == Op::Variable)?;
        let descriptors = without_arrays(module, module.pointee(module.type_of(source.base))?).1;
        let may_vary = self.work.cx.env.decorations.all_marks().contains(Marks::NON_UNIFORM);
        let is_one_buffer = || {
            source
                .path
                .get(..descriptors)
                .is_some_and(|picks| !may_vary || picks.iter().all(|index| matches!(index, Index::Known(_))))
        };
        let is_buffer = matches!(class, StorageClass::Uniform | StorageClass::StorageBuffer);
        (class == StorageClass::Input || is_buffer && is_one_buffer()).then_some(class)
    }

    /// Checks that one store precedes every load, so that the indices of its source are there for them.
    fn check_indices_reach(&mut self, variable: &Variable, stores: &[Use], reads: &[Read]) -> Option<()> {
        let &[store] = stores else { return None };
        self.work.flow.update(self.work.module, self.work.function);
        let dominators = self.work.flow.update_dominators();
        let mut earlier = variable.uses.iter().take_while(|each| each.inst != store.inst);
        let is_first = earlier.all(|each| self.work.module.inst(each.inst).op() != Op::Load);
        (is_first && reads.iter().all(|read| dominators.dominates(store.block, read.at.block))).then_some(())
    }

    fn redirect(&mut self, load: InstId, class: StorageClass, source: &Place, path: &[Index]) {
        let module = &mut *self.work.module;
        let pointer = pointer_type(module, class, module.inst(load).ty());
        let int = module.intern(Op::TypeInt, Id::NONE, &[32, 0]);
        let mut operands = vec![source.base.0];
        operands.extend(source.path.iter().chain(path).map(|&index| match index {
            Index::Known(index) => module.intern(Op::Constant, int, &[index]).0,
            Index::Computed(id) => id.0,
        }));
        let chain = self.add_value(load, Op::AccessChain, pointer, &operands);
        self.rewrite(load, Op::Load, &[chain.0]);
    }
}

/// Checks that `member` lies at `path` in `whole`, which it settles if that is not known yet.
fn agree(whole: &mut Option<Place>, mut member: Place, path: &[u32]) -> Option<()> {
    let is_at_path = path.iter().rev().all(|&index| member.path.pop() == Some(Index::Known(index)));
    (is_at_path && *whole.get_or_insert_with(|| member.clone()) == member).then_some(())
}

/// The type that `index` selects in a `ty`, if an access chain may have that index there.
fn step(module: &Module, ty: Id, index: Index) -> Option<Id> {
    match index {
        Index::Known(index) => module.member_type(ty, index),
        Index::Computed(id) if module.is_constant(id) || matches!(module.ty(ty), Type::Struct(_)) => None,
        Index::Computed(_) => module.member_type(ty, 0),
    }
}

/// The constant of type `ty` that has each of the sorted `contents` at its path, less the first `depth`
/// indices, which they share. Members that none names are zero.
fn assemble(module: &mut Module, ty: Id, contents: &[(Path, Id)], depth: usize) -> Option<Id> {
    match contents {
        [] => {
            return Some(
                module.scalar_constant(ty, 0).unwrap_or_else(|| module.intern(Op::ConstantNull, ty, &[])),
            );
        }
        [(path, value), rest @ ..] if path.len() == depth => return rest.is_empty().then_some(*value),
        _ => {}
    }
    let most = (4 * contents.len()).min(Module::MAX_OPERANDS);
    let count = module.member_count(ty).filter(|&count| count <= most as u64)? as u32;
    let (mut members, mut rest) = (Vec::new(), contents);
    for index in 0..count {
        let (own, later) = rest.split_at(rest.partition_point(|(path, _)| path[depth] == index));
        members.push(assemble(module, module.member_type(ty, index)?, own, depth + 1)?.0);
        rest = later;
    }
    rest.is_empty().then(|| module.intern(Op::ConstantComposite, ty, &members))
}
