//! Random choices, all made before a transformation is tried.

use spirv::Op;

use super::context::{Context, Point};
use super::fields::{Bits, Descriptor, Opcode, Operand};
use super::values::Use;
use crate::ir::{Id, Inst};

/// Draws the fields of a record. It only aims at a record that applies: the record decides.
pub(super) struct Picker<'a> {
    pub cx: &'a Context<'a>,
    pub rng: &'a mut fastrand::Rng,
    /// A place to look around first.
    pub focus: Option<Point>,
}

impl Picker<'_> {
    pub fn flip(&mut self) -> bool {
        self.rng.bool()
    }

    /// A number below `limit`, or zero. It is the same on hosts of any word size.
    pub fn below(&mut self, limit: usize) -> u32 {
        self.rng.u32(..limit.max(1) as u32)
    }

    pub fn one_of<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let items: Vec<T> = items.into_iter().collect();
        let index = self.below(items.len());
        items.into_iter().nth(index as usize)
    }

    pub fn opcode(&mut self, ops: &[Op]) -> Option<Opcode> {
        self.one_of(ops).copied().map(Opcode)
    }

    /// An integer, most often a small one or one at the edge of some width.
    pub fn bits(&mut self) -> Bits {
        let small = self.rng.u64(..9);
        Bits(match self.below(6) {
            0 | 1 => small,
            2 => small.wrapping_neg(),
            3 => (1u64 << [7, 8, 15, 16, 31, 32, 63][self.below(7) as usize]).wrapping_sub(small % 2),
            4 => self.rng.u64(..256),
            _ => self.rng.u64(..),
        })
    }

    /// What `accept` makes of a random instruction that it does not refuse.
    pub fn find<T>(&mut self, mut accept: impl FnMut(&mut Self, Point) -> Option<T>) -> Option<T> {
        const PROBES: usize = 32;
        /// How many instructions to either side of the focus are near it.
        const NEAR: usize = 24;
        let code = self.cx.code();
        let at = self.focus.and_then(|focus| code.binary_search(&focus).ok());
        let range = at.map_or(0..code.len(), |at| at.saturating_sub(NEAR)..code.len().min(at + NEAR));
        // Probes are fair to common instructions, and the scan after them finds a rare one.
        let probes: Vec<u32> = (0..PROBES).map(|_| range.start as u32 + self.below(range.len())).collect();
        let (before, after) = code.split_at(probes[0] as usize);
        let probed = probes.iter().filter_map(|&index| code.get(index as usize));
        probed.chain(after).chain(before).find_map(|&point| accept(self, point))
    }

    pub fn point(&mut self, accept: impl Fn(Point) -> bool) -> Option<Point> {
        self.find(|_, point| accept(point).then_some(point))
    }

    pub fn instruction(&mut self, accept: impl Fn(Inst<'_>) -> bool) -> Option<Descriptor> {
        let cx = self.cx;
        self.point(|point| accept(cx.inst(point))).map(|point| cx.describe(point))
    }

    /// A place where a block can be cut, and that `accept` takes.
    pub fn cut(&mut self, accept: impl Fn(Point) -> bool) -> Option<Descriptor> {
        let cx = self.cx;
        self.point(|point| accept(point) && cx.can_cut(point)).map(|point| cx.describe(point))
    }

    /// A replaceable use of a value that `accept` takes.
    pub fn operand(&mut self, accept: impl Fn(Id, Point) -> bool) -> Option<(Operand, Use)> {
        let cx = self.cx;
        self.find(|pick, point| {
            let inst = cx.inst(point);
            let accepted = inst.id_positions().filter(|&index| accept(inst.id(index), point));
            let used = pick.one_of(accepted.filter_map(|index| cx.use_of_id(point, index)))?;
            Some((Operand { of: cx.describe(point), index: used.index as u32 }, used))
        })
    }

    /// A value that is available at `point`, and that `accept` takes.
    pub fn value(&mut self, point: Point, accept: impl Fn(Inst<'_>) -> bool) -> Option<Id> {
        let (cx, function) = (self.cx, self.cx.function(point));
        let handles = cx.module.globals().iter().chain(&function.params).copied().chain(function.body());
        let accepted = handles.map(|inst| cx.module.inst(inst)).filter(|&inst| accept(inst));
        self.one_of(accepted.map(Inst::result).filter(|&value| cx.is_available(value, point)))
    }
}
