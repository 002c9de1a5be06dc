//! What serves no purpose, and keeps a module from being valid.
//!
//! A front end checks little of what it emits, and counts on the optimizer to remove all that has no effect. We keep
//! unused variables of the interface, and loops that may never end, but not at the price of an invalid module.

use super::interface::{retire, unused_variables};
use super::{TIDY, check};
use crate::analysis::Features;
use crate::edit::Editor;
use crate::ir::{Id, Module, TargetEnv};
use crate::passes::edits::edit;
use crate::passes::rebuild::Tasks;
use crate::passes::{Changed, Context, Error, Report};
use crate::validate::{self, validate};

/// Removes those that are in the way, and warns if the module is then still not one for Vulkan.
pub(super) fn remove(module: &mut Module, context: &mut Context<'_>) -> Result<Changed, Error> {
    let mut complaints = verdicts(module);
    let mut changed = drop_variables(module, context, &mut complaints)?;
    if complaints.iter().any(Option::is_some) {
        changed += drop_idle_loops(module, context, &mut complaints)?;
    }
    if let [None, Some(rule), _] = complaints
        && Features::new(module).is_shader()
    {
        context.warn(format!("the result is not valid for Vulkan: {rule}"));
    }
    Ok(changed)
}

/// HLSL takes it for granted that every loop ends. So may we, if one that does nothing holds invalid code.
fn drop_idle_loops(
    module: &mut Module,
    context: &mut Context<'_>,
    complaints: &mut Verdicts,
) -> Result<Changed, Error> {
    let (mut trial, mut report) = (module.clone(), Report::default());
    let mut quiet = Context { plan: context.plan, report: &mut report };
    let mut changed = quiet.rebuild(&mut trial, TIDY | Tasks::ENDLESS_LOOPS)?;
    if !changed.any() {
        return Ok(Changed::NOTHING);
    }
    let mut remaining = verdicts(&trial);
    changed += drop_variables(&mut trial, &mut quiet, &mut remaining)?;
    if remaining.iter().flatten().count() >= complaints.iter().flatten().count()
        || check::first_offence(&trial).is_some()
    {
        return Ok(Changed::NOTHING);
    }
    context.warn("the loops without an effect are removed, though they may not end: one holds invalid code");
    context.report.warnings.append(&mut report.warnings);
    (*module, *complaints) = (trial, remaining);
    Ok(changed)
}

/// Removes the unused variables that may not be declared as they are. The rest of the interface stays.
///
/// The validator is the judge: a set of variables may stay if it says the same with them as without any.
fn drop_variables(
    module: &mut Module,
    context: &mut Context<'_>,
    complaints: &mut Verdicts,
) -> Result<Changed, Error> {
    if complaints.iter().all(Option::is_none) {
        return Ok(Changed::NOTHING);
    }
    let unused = unused_variables(&mut Editor::new(module));
    if unused.is_empty() {
        return Ok(Changed::NOTHING);
    }
    let mut quiet = Context { plan: context.plan, report: &mut Report::default() };
    let mut without = |variables: &[Id]| {
        let mut trial = module.clone();
        let _ =
            edit(&mut trial, |editor| variables.iter().try_for_each(|&variable| retire(editor, variable)))?;
        quiet.rebuild(&mut trial, Tasks::DEAD_GLOBALS).map(|_| trial)
    };
    let mut best = without(&unused)?;
    let (goal, mut dropped) = (verdicts(&best), unused.clone());
    if goal == *complaints {
        return Ok(Changed::NOTHING);
    }
    let mut groups = vec![&unused[..]];
    while let Some(group) = groups.pop() {
        let rest: Vec<Id> = dropped.iter().copied().filter(|variable| !group.contains(variable)).collect();
        let trial = without(&rest)?;
        if verdicts(&trial) == goal {
            (best, dropped) = (trial, rest);
        } else if group.len() > 1 {
            let (first, second) = group.split_at(group.len() / 2);
            groups.extend([second, first]);
        }
    }
    for &variable in &dropped {
        let name =
            module.name(variable).filter(|name| !name.is_empty()).unwrap_or_else(|| variable.to_string());
        context.warn(format!(
            "the variable {name} is removed: it is unused, and Vulkan does not allow it as it is"
        ));
    }
    (*module, *complaints) = (best, goal);
    Ok(Changed::count(dropped.len()))
}

/// The first rule that is broken: of SPIR-V's own, on the most lenient Vulkan device, and on the strictest.
type Verdicts = [Option<String>; 3];

fn verdicts(module: &Module) -> Verdicts {
    use TargetEnv::*;
    let oldest = [Vulkan1_0, Vulkan1_1, Vulkan1_2].into_iter().find(|env| env.version() >= module.version());
    let lenient = validate::Options {
        scalar_block_layout: true,
        allow_offset_texture_operand: true,
        allow_vulkan_32_bit_bitwise: true,
        ..validate::Options::new(Vulkan1_3)
    };
    [validate::Options::default(), lenient, validate::Options::new(oldest.unwrap_or(Vulkan1_3))]
        .map(|options| validate(module, &options).err().map(|error| error.rule().into()))
}
