//! Everything that decides the inputs of a run, in a form that can be varied a little at a time.

use rustc_hash::FxHashMap;
use spirv::BuiltIn;

use super::inputs::Reading;
use super::values::{Dice, Lean, Palette, Style};
use super::variants::Variant;
use crate::interp::memory::{Address, Region};
use crate::interp::value::{Scalar, mix};
use crate::interp::workgroup::Workgroup;

#[derive(Clone)]
pub(super) struct Plan {
    pub variant: Variant,
    /// The inputs that have been chosen one by one. The others are drawn from `seed`.
    values: FxHashMap<u64, u64>,
    seed: u64,
    style: Style,
    /// The buffers that have a style of their own.
    regions: Vec<(Region, Style)>,
    /// The workgroup that runs, and how many come after it along each axis.
    workgroup: [u32; 3],
    later: [u32; 3],
    /// The invocations that run, modulo their number.
    invocations: [u32; 2],
}

/// Mostly the first, which the bounds checks let through.
fn workgroup(dice: &mut Dice) -> u32 {
    dice.pick(&[0, 0, 0, 0, 0, 1, 1, 2])
}

fn invocation(dice: &mut Dice) -> u32 {
    let any = dice.roll() as u32;
    dice.pick(&[0, 0, 1, any % 8, any % 32, any, any, u32::MAX])
}

impl Plan {
    pub fn new(style: Style, variant: Variant, dice: &mut Dice) -> Self {
        Plan {
            variant,
            values: FxHashMap::default(),
            seed: dice.roll(),
            style,
            regions: Vec::new(),
            workgroup: [(); 3].map(|()| workgroup(dice)),
            later: [(); 3].map(|()| dice.pick(&[0, 0, 1])),
            invocations: [dice.pick(&[0, 0, 0, 1, 2, 5]), invocation(dice)],
        }
    }

    /// A plan that is likely to take the same path as this one, with other values in what does not
    /// steer. `steering` is what this one gave to the branches.
    pub fn redrawn(&self, steering: impl Iterator<Item = Reading>, dice: &mut Dice) -> Self {
        let mut plan = Plan { seed: dice.roll(), style: Style::revealing(dice), ..self.clone() };
        let keeps_data = dice.one_in(2);
        for Reading { key, bits, is_data, .. } in steering {
            if is_data && plan.style_of(Address(key).region()).is_none() {
                plan.regions.push((Address(key).region(), self.style));
            }
            if keeps_data || !is_data {
                plan.values.insert(key, bits);
            } else {
                plan.values.remove(&key);
            }
        }
        plan
    }

    /// Gives the input behind `reading` this value, or one next to it.
    pub fn set_near(&mut self, reading: Reading, bits: u64, dice: &mut Dice) {
        self.values.insert(reading.key, bits.wrapping_add_signed(dice.pick(&[0, 0, 0, 1, -1])));
    }

    /// Changes the input that gave `reading`, or at times all of its buffer.
    pub fn vary(&mut self, reading: Reading, palette: &Palette, lean: Lean, dice: &mut Dice) {
        let region = Address(reading.key).region();
        if reading.is_data && dice.one_in(2) {
            self.values.retain(|&key, _| Address(key).region() != region);
            self.regions.retain(|&(other, _)| other != region);
            self.regions.push((region, Style::numbered(dice.roll() as u16 as usize)));
        } else {
            self.values.insert(reading.key, palette.vary(reading.bits, reading.scalar, lean, dice));
        }
    }

    /// Moves to a place in the dispatch where `built_in` is likely to have another value.
    pub fn vary_dispatch(&mut self, built_in: BuiltIn, dice: &mut Dice) {
        let axis = dice.pick(&[0, 1, 2]);
        match built_in {
            BuiltIn::NumWorkgroups | BuiltIn::GlobalSize => self.later[axis] = dice.pick(&[0, 1, 2, 7]),
            BuiltIn::WorkgroupId | BuiltIn::GlobalInvocationId if dice.one_in(4) => self.workgroup = [0; 3],
            BuiltIn::WorkgroupId => self.workgroup[axis] = dice.pick(&[0, 1, 1, 2, 3, 5, 11]),
            BuiltIn::GlobalInvocationId if dice.one_in(2) => self.workgroup[axis] = workgroup(dice),
            _ => self.invocations = [(); 2].map(|()| invocation(dice)),
        }
    }

    fn style_of(&self, region: Region) -> Option<Style> {
        self.regions.iter().find(|(other, _)| *other == region).map(|&(_, style)| style)
    }

    /// Random bits for the input at `key`.
    pub fn random(&self, key: u64) -> u64 {
        mix(self.seed, key)
    }

    /// The input at `key`.
    pub fn value(&self, palette: &Palette, key: u64, scalar: Scalar, is_data: bool) -> u64 {
        let style = self.style_of(Address(key).region()).unwrap_or(self.style);
        let chosen = self.values.get(&key).map(|bits| bits & scalar.mask());
        chosen.unwrap_or_else(|| palette.draw(style, self.random(key), scalar, is_data))
    }

    /// A workgroup of this size, and the invocations that run: `count` of them, or all of a small one.
    pub fn workgroup(&self, size: [u32; 3], count: usize) -> (Workgroup, Vec<u32>) {
        let id = self.workgroup;
        let workgroup = Workgroup {
            id,
            count: [0, 1, 2].map(|axis| id[axis] + 1 + self.later[axis]),
            size,
            subgroup_size: 32,
        };
        let mut indices: Vec<u32> = match workgroup.invocations() {
            all @ ..=4 => (0..all).collect(),
            all => self.invocations.iter().take(count).map(|index| index % all).collect(),
        };
        indices.sort_unstable();
        indices.dedup();
        (workgroup, indices)
    }
}
