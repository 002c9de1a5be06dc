//! Names and decorations. Each written node gets those of its origin, so a copy has them too.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{Decoration, Op};

use super::write::Writer;
use crate::analysis::Marks;
use crate::grammar::Section;
use crate::ir::{Id, Inst, InstId, ShortInst};
use crate::passes::rebuild::draft::Flags;

/// The nodes that do not have all the decorations of their origins.
const CHANGED: Flags = Flags::REWRITTEN.union(Flags::FROZEN);

/// One number is quicker to compare than a pair.
fn in_source_order(&(handle, node): &(InstId, Id)) -> u64 {
    u64::from(handle.0) << 32 | u64::from(node.0)
}

impl Writer<'_> {
    pub(super) fn write_names(&mut self) {
        let (source, draft) = (self.source, self.draft);
        // Which of several equal constants has given its name to all depends on what was switched off.
        let keeps_name =
            |&&it: &&Id| !(self.is_canonical && draft.module.is_constant(it) && self.is_plain(it));
        let mut stated = Vec::with_capacity(source.module.section(Section::Names).len());
        for &node in self.ids.annotated.iter().filter(keeps_name) {
            source.names.of(draft[node].origin).for_each(|name| stated.push((name, node)));
        }
        self.add_unknown(Section::Names, &mut stated);
        self.sort(&mut stated);
        stated.into_iter().for_each(|(name, node)| self.restate(source.module.inst(name), node));
    }

    pub(super) fn write_decorations(&mut self) {
        let (source, draft) = (self.source, self.draft);
        let module = &*source.module;
        let (mut stated, mut relaxed) =
            (Vec::with_capacity(module.section(Section::Annotations).len()), Vec::new());
        // The nodes that take the place of each id in the lists of groups.
        let mut members = FxHashMap::<Id, SmallVec<[Id; 1]>>::default();
        for &node in &self.ids.annotated {
            let (origin, flags) = (draft[node].origin, draft[node].flags);
            let marks = source.marks(origin);
            relaxed
                .extend((flags.contains(Flags::RELAXED) && !marks.contains(Marks::RELAXED)).then_some(node));
            if marks.is_empty() || flags.contains(Flags::SHIELD) {
                continue;
            }
            let is_member = source.has_groups && !flags.intersects(CHANGED);
            if is_member {
                members.entry(origin).or_default().push(node);
            }
            for each in source.decorations().of(module, origin) {
                let is_gone = flags.contains(Flags::REWRITTEN) && each.binds_operation()
                    || flags.contains(Flags::FROZEN) && each.kind == Some(Decoration::SpecId);
                let is_by_group = is_member && module.inst(each.inst).id(0) != origin;
                stated.extend((!is_gone && !is_by_group).then_some((each.inst, node)));
            }
        }
        self.add_unknown(Section::Annotations, &mut stated);
        self.sort(&mut stated);
        for (handle, node) in stated {
            match module.inst(handle) {
                inst if inst.op() == Op::GroupDecorate => self.write_group(inst, 1, &members),
                inst if inst.op() == Op::GroupMemberDecorate => self.write_group(inst, 2, &members),
                inst => self.restate(inst, node),
            }
        }
        for node in relaxed {
            let operands = [self.ids.of(node), Decoration::RelaxedPrecision as u32];
            self.write(Op::Decorate, &operands);
        }
    }

    /// Puts annotations in the order of the source, or else in that of their targets.
    fn sort(&self, stated: &mut [(InstId, Id)]) {
        match self.is_canonical {
            true => stated.sort_unstable_by_key(|&(handle, node)| (self.ids.so_far(node), handle)),
            false => stated.sort_unstable_by_key(in_source_order),
        }
    }

    /// Adds the instructions of a section that belong to no node: those of groups, and unknown ones.
    fn add_unknown(&self, section: Section, stated: &mut Vec<(InstId, Id)>) {
        let module = &*self.source.module;
        let is_unowned = |inst: Inst<'_>| match inst.op() {
            Op::Nop | Op::DecorationGroup => true,
            _ => module
                .definition(inst.id(0))
                .is_none_or(|target| module.inst(target).op() == Op::DecorationGroup),
        };
        if self.source.has_groups || !module.opaque.is_empty() {
            stated.extend(
                module
                    .section(section)
                    .iter()
                    .filter(|&&it| is_unowned(module.inst(it)))
                    .map(|&it| (it, Id::NONE)),
            );
        }
    }

    /// Writes a name or a decoration for `target`, or with [`Id::NONE`] for what it has in the source.
    #[inline]
    fn restate(&mut self, inst: Inst<'_>, target: Id) {
        if target == Id::NONE {
            return self.copy(inst);
        }
        let start = self.words.len() + 1;
        match ShortInst::of(inst) {
            Some(short) => short.append_to(&mut self.words),
            None => self.words.extend_from_slice(inst.words()),
        }
        self.words[start] = self.ids.of(target);
        if !self.source.decorations().all_marks().contains(Marks::NAMES_IDS) {
            return;
        }
        for at in inst.id_positions().skip(1) {
            self.words[start + at] = self.id_for(inst.id(at));
        }
    }

    /// Writes the targets of a group, each of which is `width` words.
    fn write_group(&mut self, inst: Inst<'_>, width: usize, members: &FxHashMap<Id, SmallVec<[Id; 1]>>) {
        let mut targets = Vec::new();
        for target in inst.operands()[1..].chunks(width) {
            for &node in members.get(&Id(target[0])).into_iter().flatten() {
                targets.push(self.ids.of(node));
                targets.extend(&target[1..]);
            }
        }
        for part in targets.chunks(1 << 15) {
            self.write(inst.op(), &[&[inst.word(0)], part].concat());
        }
    }
}
