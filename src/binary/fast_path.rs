//! The reader's inner loop, for the instructions that have a [`Form`] and are sound.
//!
//! It reports nothing. At the first instruction that it cannot vouch for it stops, having changed nothing
//! for that one, and leaves it to [`super::read`]. So it needs little state, which stays in registers.

use spirv::Op;

use super::filing::Filer;
use super::forms::{Form, Role, WORDS};
use crate::grammar::{self, Context};
use crate::ir::{Id, InstId, Module, Record, Traits};

/// Takes instructions from `offset` of `words` on, and gives the offset of the first that it leaves.
/// Those whose references it cannot check yet go on the list `deferred`.
#[inline(never)]
pub(super) fn take(
    module: &mut Module,
    filer: &mut Filer,
    deferred: &mut Vec<InstId>,
    words: &[u32],
    mut offset: usize,
) -> usize {
    let defs = module.defs.prefix_mut(module.header.bound);
    let mut path = FastPath { records: &mut module.records, defs, filer, deferred, words };
    let Some(last) = words.len().checked_sub(WORDS) else { return offset };
    while offset <= last
        && let Some(window) = words[offset..].first_chunk()
        && path.take(window, offset).is_some()
    {
        offset += (window[0] >> 16) as usize;
    }
    offset
}

struct FastPath<'r> {
    records: &'r mut Vec<Record>,
    /// The definitions of the dense ids below the bound.
    defs: &'r mut [InstId],
    filer: &'r mut Filer,
    deferred: &'r mut Vec<InstId>,
    words: &'r [u32],
}

/// An instruction, and the words that follow it.
type Window = [u32; WORDS];

impl FastPath<'_> {
    #[inline(always)]
    fn take(&mut self, window: &Window, offset: usize) -> Option<()> {
        let Form { record, places, role } = Form::of(window[0])?;
        if !self.filer.accepts(*places) || self.records.len() == self.records.capacity() {
            return None;
        }
        let inst = InstId(self.records.len() as u32);
        let is_checked = match role {
            Role::Value => self.push::<3>(record, window, offset, true)?,
            Role::Number if self.is_narrow_number(window[1])? => {
                self.push::<3>(record, window, offset, true)?
            }
            Role::Number => return None,
            Role::Declaration => self.push::<2>(record, window, offset, true)?,
            Role::Statement => self.push::<1>(record, window, offset, true)?,
            Role::Irregular => {
                let info = grammar::info(record.op);
                let operands = &window[if info.has_type { 3 } else { 1 }..][..record.len.into()];
                let (ids, effect) = grammar::by_shortcut(info, operands, Context::default())?;
                let record = &Record { ids, effect, ..*record };
                match info.has_type {
                    true => self.push::<3>(record, window, offset, !info.names_code)?,
                    false => self.push::<1>(record, window, offset, !info.names_code)?,
                }
            }
            Role::Phi => self.push::<3>(record, window, offset, false)?,
            Role::Merge => self.push::<1>(record, window, offset, false)?,
            Role::Label => {
                self.push::<2>(record, window, offset, false)?;
                self.filer.open_block(inst, Id(window[1]));
                true
            }
            Role::Terminator => {
                self.push::<1>(record, window, offset, false)?;
                self.filer.close_block(inst.0 + 1);
                false
            }
        };
        if !is_checked {
            self.deferred.push(inst);
        }
        Some(())
    }

    /// Adds a record for an instruction with `LEAD` words before its operands. Says whether its
    /// references are checked by that, which they can be only if it `names_values` and no labels.
    #[inline(always)]
    fn push<const LEAD: usize>(
        &mut self,
        record: &Record,
        window: &Window,
        offset: usize,
        names_values: bool,
    ) -> Option<bool> {
        let inst = InstId(self.records.len() as u32);
        let ty = if LEAD == 3 { window[1] } else { 0 };
        let result = if LEAD > 1 { window[LEAD - 1] } else { 0 };
        if LEAD == 3 && !self.def(ty)?.traits.contains(Traits::TYPE) {
            return None;
        }
        let is_checked = names_values && self.sees_all::<LEAD>(record, window);
        if LEAD > 1 {
            *self.defs.get_mut(result as usize).filter(|def| **def == InstId::NONE && result != 0)? = inst;
        }
        self.records.push(*record);
        let record = self.records.last_mut()?;
        (record.ty, record.result, record.at) = (Id(ty), Id(result), (offset + LEAD) as u32);
        Some(is_checked)
    }

    /// Whether each id among the operands has a definition that is visible from here.
    #[inline(always)]
    fn sees_all<const LEAD: usize>(&self, record: &Record, window: &Window) -> bool {
        let mut ids = record.ids;
        while let Some(at) = ids.pop() {
            let def = self.defs.get(window[(LEAD + at) % WORDS] as usize);
            if !def.is_some_and(|&def| self.filer.is_visible(def)) {
                return false;
            }
        }
        true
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
