//! The reader's inner loop, for the instructions that have a [`Form`] and are sound.
//!
//! It reports nothing. At the first instruction that it cannot vouch for it stops, having changed nothing
//! for that one, and leaves it to [`super::read`]. So it needs little state, which stays in registers.

use spirv::{LoopControl, Op};

use super::filing::{Filer, Scope};
use super::forms::{Form, Role, WORDS};
use super::references::{Deferred, Need};
use crate::grammar::{self, Context, IdMask, Shape};
use crate::ir::{Id, InstId, Module, Record, Traits};

/// The frequent loop controls, which have no parameters.
const PLAIN_LOOP_CONTROLS: u32 = LoopControl::UNROLL.union(LoopControl::DONT_UNROLL).bits();

/// Takes instructions from `offset` of `words` on, and gives the offset of the first that it leaves.
/// The checks that it cannot make yet go on the list `deferred`.
#[inline(never)]
pub(super) fn take(
    module: &mut Module,
    filer: &mut Filer,
    deferred: &mut Vec<Deferred>,
    words: &[u32],
    offset: usize,
) -> usize {
    let (defs, scope) = (module.defs.prefix_mut(module.header.bound), filer.scope());
    let mut path = FastPath { records: &mut module.records, defs, scope, filer, deferred, words };
    let mut rest = &words[offset..];
    while let Some(window) = rest.first_chunk()
        && path.take(Next { window, offset: words.len() - rest.len() }).is_some()
    {
        rest = &rest[(window[0] >> 16) as usize % WORDS..];
    }
    words.len() - rest.len()
}

struct FastPath<'r> {
    records: &'r mut Vec<Record>,
    /// The definitions of the dense ids below the bound.
    defs: &'r mut [InstId],
    scope: Scope,
    filer: &'r mut Filer,
    deferred: &'r mut Vec<Deferred>,
    words: &'r [u32],
}

/// The instruction to be taken.
#[derive(Clone, Copy)]
struct Next<'r> {
    /// Its words, and those that follow it.
    window: &'r [u32; WORDS],
    offset: usize,
}

impl FastPath<'_> {
    #[inline(always)]
    fn take(&mut self, next @ Next { window, .. }: Next<'_>) -> Option<()> {
        let Form { record, places, role } = Form::of(window[0])?;
        if !self.filer.accepts(*places) || self.records.len() == self.records.capacity() {
            return None;
        }
        let inst = InstId(self.records.len() as u32);
        match role {
            Role::Unary => self.push::<3>(record, next, IdMask::first(1))?,
            Role::Binary => self.push::<3>(record, next, IdMask::first(2))?,
            Role::Value => self.push::<3>(record, next, record.ids)?,
            Role::Number if self.is_narrow_number(window[1])? => {
                self.push::<3>(record, next, IdMask::EMPTY)?
            }
            Role::Number => return None,
            Role::Declaration => self.push::<2>(record, next, record.ids)?,
            Role::Store => self.push::<1>(record, next, IdMask::first(2))?,
            Role::Statement => self.push::<1>(record, next, record.ids)?,
            Role::Irregular => {
                let info = grammar::info(record.op);
                let operands = &window[if info.has_type { 3 } else { 1 }..][..record.len.into()];
                let (ids, effect) = grammar::by_shortcut(info, operands, Context::default())?;
                let record = &Record { ids, effect, ..*record };
                match info.has_type {
                    true => self.push::<3>(record, next, ids)?,
                    false => self.push::<1>(record, next, ids)?,
                }
            }
            Role::Annotation => {
                let len = usize::from(record.len);
                let is_plain =
                    |shape: Option<&Shape>| shape.and_then(|shape| shape.ids(len)) == Some(record.ids);
                let has_only_its_target = match record.op {
                    Op::Decorate => is_plain(Shape::of_decoration(window[2])),
                    Op::MemberDecorate => is_plain(Shape::of_member_decoration(window[3])),
                    _ => window[len % WORDS] >> 24 == 0,
                };
                has_only_its_target.then_some(())?;
                self.push::<1>(record, next, IdMask::EMPTY)?;
                self.defer(inst, Need::Definition, window[1]);
            }
            Role::Phi => {
                self.push::<3>(record, next, IdMask::EMPTY)?;
                for (need, word) in [(Need::Value, 3), (Need::Label, 4), (Need::Value, 5), (Need::Label, 6)] {
                    self.defer(inst, need, window[word]);
                }
            }
            Role::SelectionMerge => {
                self.push::<1>(record, next, IdMask::EMPTY)?;
                self.defer(inst, Need::Label, window[1]);
            }
            Role::LoopMerge if window[3] & !PLAIN_LOOP_CONTROLS == 0 => {
                self.push::<1>(record, next, IdMask::EMPTY)?;
                self.defer(inst, Need::Label, window[1]);
                self.defer(inst, Need::Label, window[2]);
            }
            Role::LoopMerge => return None,
            Role::Label => {
                self.push::<2>(record, next, IdMask::EMPTY)?;
                self.filer.open_block(inst, Id(window[1]));
            }
            Role::Branch => {
                self.push::<1>(record, next, IdMask::EMPTY)?;
                self.defer(inst, Need::Label, window[1]);
                self.filer.close_block(inst.0 + 1);
            }
            Role::BranchConditional if self.def(window[1])?.op != Op::Label => {
                self.push::<1>(record, next, IdMask::first(1))?;
                self.defer(inst, Need::Label, window[2]);
                self.defer(inst, Need::Label, window[3]);
                self.filer.close_block(inst.0 + 1);
            }
            Role::BranchConditional => return None,
            Role::Exit => {
                self.push::<1>(record, next, record.ids)?;
                self.filer.close_block(inst.0 + 1);
            }
        }
        Some(())
    }

    /// Adds a record for an instruction with `LEAD` words before its operands, if its type is a type, its
    /// result is new, and the `values` among its operands are in scope.
    #[inline(always)]
    fn push<const LEAD: usize>(&mut self, record: &Record, next: Next<'_>, mut values: IdMask) -> Option<()> {
        let Next { window, offset } = next;
        let ty = if LEAD == 3 { window[1] } else { 0 };
        let result = if LEAD > 1 { window[LEAD - 1] } else { 0 };
        if LEAD == 3 && !self.def(ty)?.traits.contains(Traits::TYPE) {
            return None;
        }
        while let Some(at) = values.pop() {
            self.defs.get(window[(LEAD + at) % WORDS] as usize).filter(|&&def| self.scope.contains(def))?;
        }
        if LEAD > 1 {
            let def =
                self.defs.get_mut(result as usize).filter(|def| **def == InstId::NONE && result != 0)?;
            *def = InstId(self.records.len() as u32);
        }
        self.records.push(Record { ty: Id(ty), result: Id(result), at: (offset + LEAD) as u32, ..*record });
        Some(())
    }

    #[inline(always)]
    fn defer(&mut self, inst: InstId, need: Need, id: u32) {
        self.deferred.push(Deferred { inst, need, id: Id(id) });
    }

    /// Whether the literals of the type `ty` take one word.
    #[inline(always)]
    fn is_narrow_number(&self, ty: u32) -> Option<bool> {
        let def = self.def(ty)?;
        Some(
            matches!(def.op, Op::TypeInt | Op::TypeFloat)
                && matches!(self.words.get(def.at as usize)?, 1..=32),
        )
    }

    #[inline(always)]
    fn def(&self, id: u32) -> Option<&Record> {
        self.records.get(self.defs.get(id as usize)?.index())
    }
}
