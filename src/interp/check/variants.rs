//! The values that specialization constants take in a check.
//!
//! The first variant has the caller's values and the defaults. The others change the constants that
//! are still specializable in both modules, which must then agree for any values.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

use super::values::Dice;
use crate::analysis::Decorations;
use crate::interp::decode::{self, Entry, Settings};
use crate::interp::math::float::{self, NEAREST};
use crate::ir::{FloatFormat, Id, Module, Type, literal_bits};
use crate::passes::{SpecError, Specialization};

/// One of the two modules.
pub(super) struct Side<'m> {
    pub module: &'m Module,
    pub decorations: Decorations,
    /// The constants that have a `SpecId`, with it.
    constants: Vec<(u32, Id)>,
}

impl<'m> Side<'m> {
    pub fn new(module: &'m Module) -> Self {
        let decorations = Decorations::new(module);
        let scalars = module.globals().iter().map(|&inst| module.inst(inst));
        let constants = scalars
            .filter(|inst| {
                matches!(inst.op(), Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse)
            })
            .filter_map(|inst| {
                Some((decorations.literal(module, inst.result(), Decoration::SpecId)?, inst.result()))
            })
            .collect();
        Side { module, decorations, constants }
    }

    /// Adds the constants that `values` has a `SpecId` for to `settings`.
    fn apply(&self, values: &BTreeMap<u32, u64>, settings: &mut Settings) {
        settings.extend(self.constants.iter().filter_map(|(spec_id, id)| Some((*id, *values.get(spec_id)?))));
    }
}

/// The values by `SpecId` that a run adds to the caller's.
pub(super) type Variant = Rc<BTreeMap<u32, u64>>;

/// The default of a constant that may vary.
#[derive(Clone, Copy)]
enum Free {
    Bool(bool),
    Int(u64),
    Float(FloatFormat),
}

pub(super) struct Variants {
    /// The caller's values, for each module.
    given: [Settings; 2],
    free: BTreeMap<u32, Free>,
}

impl Variants {
    /// A name counts as the first module has it, since the second may have lost it.
    pub fn new([first, second]: [&Side<'_>; 2], specialization: &Specialization) -> Result<Self, SpecError> {
        let own = decode::settings(first.module, &first.decorations, specialization)?;
        let mut other =
            decode::settings(second.module, &second.decorations, specialization).unwrap_or_default();
        let fixed: BTreeMap<_, _> =
            first.constants.iter().filter_map(|(spec_id, id)| Some((*spec_id, *own.get(id)?))).collect();
        second.apply(&fixed, &mut other);

        // A `SpecId` that several constants share may be frozen for some of them only.
        let count = |side: &Side<'_>| {
            let mut counts = FxHashMap::<u32, u32>::default();
            side.constants.iter().for_each(|(spec_id, _)| *counts.entry(*spec_id).or_default() += 1);
            counts
        };
        let counts = [count(first), count(second)];
        let is_free = |(spec_id, _): &&(u32, Id)| {
            !fixed.contains_key(spec_id) && counts[0].get(spec_id) == counts[1].get(spec_id)
        };
        let default = |&(spec_id, id): &(u32, Id)| {
            let def = first.module.def(id);
            let free = match first.module.ty(def.ty()) {
                Type::Bool => Free::Bool(def.op() == Op::SpecConstantTrue),
                Type::Float(format) => Free::Float(format),
                _ => Free::Int(literal_bits(def.operands())),
            };
            (spec_id, free)
        };
        let free = first.constants.iter().filter(is_free).map(default).collect();
        Ok(Variants { given: [own, other], free })
    }

    pub fn is_free(&self, spec_id: u32) -> bool {
        self.free.contains_key(&spec_id)
    }

    /// The variants that the search of `entry` starts from.
    ///
    /// Defaults are often placeholders that do not work together, such as a workgroup of one. Sizes
    /// must mostly divide one another, which equal ones do, and small ones keep the loops short.
    pub fn first(&self, first: &Side<'_>, entry: &Entry, dice: &mut Dice) -> Vec<Variant> {
        type Resize = fn(u64) -> u64;
        /// The width of the workgroup, and what becomes of the integers.
        const RECIPES: [(u64, Resize); 7] = [
            (32, |n| if n < 16 { n } else { 32 }),
            (32, |_| 32),
            (16, |n| n.min(16)),
            (32, |n| if n < 2 { n + 1 } else { n.min(32) }),
            (32, |n| if n < 16 { 8 } else { 32 }),
            (64, |n| if n < 2 { n + 2 } else { n }),
            (128, |n| n),
        ];
        let width = entry.size_constants(first.module, &first.decorations).map(|[x, ..]| x);
        let width_id = first.constants.iter().find(|(_, id)| Some(*id) == width).map(|&(spec_id, _)| spec_id);
        let mut variants = vec![Variant::default()];
        for (number, (width, resize)) in RECIPES.into_iter().enumerate() {
            let value = |(&spec_id, &free): (&u32, &Free)| match free {
                _ if Some(spec_id) == width_id => (spec_id, width),
                Free::Int(default) => (spec_id, resize(default)),
                Free::Bool(_) => (spec_id, (number == 0 || dice.one_in(2)).into()),
                Free::Float(_) => (spec_id, free.vary(None, dice)),
            };
            let variant = Rc::new(self.free.iter().map(value).collect());
            if !variants.contains(&variant) {
                variants.push(variant);
            }
        }
        variants
    }

    /// `variant` with another value for a `SpecId` that is free.
    pub fn vary(&self, variant: &Variant, spec_id: u32, dice: &mut Dice) -> Variant {
        let mut varied = BTreeMap::clone(variant);
        varied.insert(spec_id, self.free[&spec_id].vary(variant.get(&spec_id).copied(), dice));
        Rc::new(varied)
    }

    /// The settings of both modules in `variant`.
    pub fn settings(&self, sides: [&Side<'_>; 2], variant: &Variant) -> [Settings; 2] {
        let mut settings = self.given.clone();
        sides.iter().zip(&mut settings).for_each(|(side, settings)| side.apply(variant, settings));
        settings
    }
}

impl Free {
    /// A value to try in place of `bits`, or of the default.
    fn vary(self, bits: Option<u64>, dice: &mut Dice) -> u64 {
        match self {
            Free::Bool(default) => (!bits.map_or(default, |bits| bits != 0)).into(),
            Free::Float(format) => float::encode(format, dice.pick(&[0.0, 0.25, 1.0, -1.5]), NEAREST),
            Free::Int(default) => {
                // Arrays and workgroups of this length still cost little.
                let n = bits.unwrap_or(default).min(128);
                let small = dice.pick(&[0, 1, 1, 2, 3, 4, 8, 32]);
                dice.pick(&[2 * n, 2 * n, n / 2, n / 2, n + 1, small, small])
            }
        }
    }
}
