//! The values that specialization constants take in a check.
//!
//! Variant zero has the caller's values and the defaults. The others change the constants that are
//! still specializable in both modules, which must then agree for any values.

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

use crate::analysis::Decorations;
use crate::interp::decode::{self, Entry, Settings};
use crate::interp::math::float::{self, NEAREST};
use crate::interp::value::{mix, pick};
use crate::ir::{Id, Module, Type, literal_bits};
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
    fn apply(&self, values: &FxHashMap<u32, u64>, settings: &mut Settings) {
        settings.extend(self.constants.iter().filter_map(|(spec_id, id)| Some((*id, *values.get(spec_id)?))));
    }
}

pub(super) struct Variants {
    /// The caller's values, for each module.
    given: [Settings; 2],
    /// The first module's constants that may vary, with their `SpecId`s.
    free: Vec<(u32, Id)>,
    seed: u64,
}

impl Variants {
    const COUNT: usize = 8;

    /// A name counts as the first module has it, since the second may have lost it.
    pub fn new(
        [first, second]: [&Side<'_>; 2],
        specialization: &Specialization,
        seed: u64,
    ) -> Result<Self, SpecError> {
        let own = decode::settings(first.module, &first.decorations, specialization)?;
        let mut other =
            decode::settings(second.module, &second.decorations, specialization).unwrap_or_default();
        let fixed =
            first.constants.iter().filter_map(|(spec_id, id)| Some((*spec_id, *own.get(id)?))).collect();
        second.apply(&fixed, &mut other);

        // A `SpecId` that several constants share may be frozen for some of them only.
        let count = |side: &Side<'_>| {
            let mut counts = FxHashMap::<u32, u32>::default();
            side.constants.iter().for_each(|(spec_id, _)| *counts.entry(*spec_id).or_default() += 1);
            counts
        };
        let counts = [count(first), count(second)];
        let is_free = |(spec_id, id): &&(u32, Id)| {
            !own.contains_key(id) && counts.iter().all(|all| all.get(spec_id) == Some(&1))
        };
        let free = first.constants.iter().filter(is_free).copied().collect();
        Ok(Variants { given: [own, other], free, seed })
    }

    pub fn count(&self) -> usize {
        if self.free.is_empty() { 1 } else { Self::COUNT }
    }

    /// The values by `SpecId` that `variant` adds to the caller's.
    pub fn changes(&self, first: &Side<'_>, entry: &Entry, variant: usize) -> Vec<(u32, u64)> {
        let width = entry.size_constants(first.module, &first.decorations).map(|[x, ..]| x);
        let change = |&(spec_id, id): &(u32, Id)| {
            let random = mix(mix(self.seed, variant as u64), spec_id.into());
            let bits = match first.module.ty(first.module.type_of(id)) {
                // Its default is one as a rule, with which few shaders work.
                _ if Some(id) == width => pick(variant as u64, &[32, 64, 128]),
                Type::Bool => {
                    if variant == 1 {
                        1
                    } else {
                        random & 1
                    }
                }
                _ if variant == 1 => return None,
                // Smaller tiles in the same proportions keep the loops over them short.
                Type::Int { .. } if variant < 4 => match literal_bits(first.module.def(id).operands()) {
                    size @ 16.. if size.is_power_of_two() => size >> (variant - 1),
                    _ => return None,
                },
                _ if !(random >> 32).is_multiple_of(3) => return None,
                Type::Float(format) => float::encode(format, pick(random, &[0.0, 0.25, 1.0, -1.5]), NEAREST),
                _ => pick(random, &[0, 1, 1, 2, 2, 3, 4, 4, 8, 32]),
            };
            Some((spec_id, bits))
        };
        self.free.iter().filter(|_| variant > 0).filter_map(change).collect()
    }

    /// The settings of both modules with these changes.
    pub fn settings(&self, sides: [&Side<'_>; 2], changes: &[(u32, u64)]) -> [Settings; 2] {
        let (mut settings, changes) = (self.given.clone(), changes.iter().copied().collect());
        sides.iter().zip(&mut settings).for_each(|(side, settings)| side.apply(&changes, settings));
        settings
    }
}
