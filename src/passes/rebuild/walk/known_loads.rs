//! Loads from buffers of which the caller knows some bytes.
//!
//! A load becomes a constant if its indices are constants by now, and all its scalars are known. If only some
//! are, it stays, and the same question is asked of each part that is taken out of it.

use smallvec::SmallVec;
use spirv::Op;

use super::Walk;
use super::emit::Candidate;
use super::memory::{AccessPath, Index};
use crate::analysis::has_plain_operands;
use crate::fold::Value;
use crate::ir::Id;
use crate::passes::rebuild::Tasks;
use crate::passes::spec::{Block, Buffer, Field, scalar_size};

/// The most values that one constant is made of. The members of a larger one are still known.
const LARGEST: usize = 1024;
/// How many copies and extractions may lie between a load and a part of it.
const LONGEST_TRACE: usize = 16;

/// A part of a block: its variable's indices, starting with that of the descriptor if there are several.
struct Part {
    block: Block,
    path: SmallVec<[u32; 8]>,
    /// The type in the draft that the variable points to.
    whole: Id,
}

impl<'s> Walk<'s> {
    /// The constant that a plain `load` gives, if the caller knows it.
    #[inline(never)]
    pub(super) fn known_load(&mut self, load: &Candidate<'s>) -> Option<Id> {
        let pointer = load.id(0);
        let part = self.part_at(pointer).filter(|_| self.draft.allows_constants_of(load.ty))?;
        let constant = self.constant_at(&part, load.ty)?;
        if self.does(Tasks::UNROLL) {
            let given = self.input.def(self.draft[pointer].origin).ids().skip(1);
            self.meter.known_indices += given.filter(|&id| !self.input.def(id).op().is_constant()).count();
        }
        // Its access chain is dead.
        self.meter.size = self.meter.size.saturating_sub(1);
        Some(self.note_known(load, &part, constant))
    }

    /// The constant that `candidate` gives, if it takes a known part out of a load. Or it widens one of which
    /// the module may have no constant, as its type is for storage only.
    #[inline(never)]
    pub(super) fn known_part(&mut self, candidate: &Candidate<'s>, like: Id) -> Option<Id> {
        let Candidate { op, ty, .. } = *candidate;
        let converts = matches!(op, Op::UConvert | Op::SConvert | Op::FConvert);
        if !(converts || op == Op::CompositeExtract) || !self.draft.allows_constants_of(ty) {
            return None;
        }
        let mut part = self.part_loaded_as(candidate.id(0))?;
        part.path.extend_from_slice(&candidate.operands[1..]);
        let constant = if converts {
            let narrow = self.constant_at(&part, self.draft.type_of(candidate.id(0)))?;
            self.draft.evaluate(self.plan.registry, op, ty, like, &[narrow.0])?
        } else {
            self.constant_at(&part, ty)?
        };
        Some(self.note_known(candidate, &part, constant))
    }

    fn note_known(&mut self, candidate: &Candidate<'s>, part: &Part, constant: Id) -> Id {
        if self.plan.options.explain {
            let place = self.source.name_of_part(part.block.variable, part.path.iter().copied().map(Some));
            self.note_known_cause(candidate.origin, place.as_deref().unwrap_or("a known value"), constant);
        }
        self.note_fold(candidate, "known-value", constant);
        constant
    }

    fn part_at(&self, pointer: Id) -> Option<Part> {
        let AccessPath { base, path } = AccessPath::of(&self.draft.module, pointer);
        let block = self.source.blocks().of_variable(self.draft[base].origin)?;
        let known = |index| if let Index::Known(index) = index { Some(index) } else { None };
        let whole = self.draft.module.pointee(self.draft.type_of(base))?;
        Some(Part { block, whole, path: path.into_iter().map(known).collect::<Option<_>>()? })
    }

    fn part_loaded_as(&self, mut value: Id) -> Option<Part> {
        let mut within = SmallVec::<[u32; 8]>::new();
        for _ in 0..LONGEST_TRACE {
            let inst = self.draft.inst(value);
            match inst.op() {
                Op::Load if has_plain_operands(inst) => {
                    let mut part = self.part_at(inst.id(0))?;
                    part.path.extend(within);
                    return Some(part);
                }
                Op::CompositeExtract => within.insert_from_slice(0, &inst.operands()[1..]),
                Op::CopyObject | Op::CopyLogical => {}
                _ => return None,
            }
            value = inst.id(0);
        }
        None
    }

    /// `part` as a constant of type `ty`, which may have another layout.
    fn constant_at(&mut self, Part { block, path, whole }: &Part, ty: Id) -> Option<Id> {
        let (buffer, outermost, path) = match block.array {
            Some(_) => {
                let (&element, path) = path.split_first()?;
                (block.buffer.element(element), self.draft.module.member_type(*whole, 0)?, path)
            }
            None => (block.buffer, *whole, &path[..]),
        };
        let field =
            path.iter().try_fold(Field::whole(outermost), |field, &index| self.field_in(field, index))?;
        let mut words = Vec::new();
        let value = self.value_in(buffer, field, &mut words, &mut { LARGEST })?;
        self.plan.reads?.borrow_mut().words.extend(words.into_iter().map(|word| (buffer, word)));
        self.draft.constant(ty, &value)
    }

    fn field_in(&self, field: Field, index: u32) -> Option<Field> {
        self.source.blocks().member(&self.draft.module, field, self.draft[field.ty].origin, index)
    }

    /// What `field` holds. It adds the offsets of the words that it reads to `words`.
    fn value_in(
        &self,
        buffer: Buffer,
        field: Field,
        words: &mut Vec<u32>,
        left: &mut usize,
    ) -> Option<Value> {
        *left = left.checked_sub(1)?;
        if let Some(size) = scalar_size(&self.draft.module, field.ty) {
            let bits = self.plan.known?.read(buffer, field.offset, size)?;
            words.extend((field.offset as u32 & !3..field.offset as u32 + size).step_by(4));
            return Some(Value::Bits(bits));
        }
        let count = u32::try_from(self.draft.module.member_count(field.ty)?).ok()?;
        let member = |index| self.value_in(buffer, self.field_in(field, index)?, words, left);
        (0..count).map(member).collect::<Option<_>>().map(Value::Composite)
    }
}
