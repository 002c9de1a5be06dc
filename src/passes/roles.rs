//! What each specialization constant decides.
//!
//! The module is first folded with its calls inlined and its constants unset, so that values are SSA and unused
//! ones have gone. A value is then *static* if it follows from constants alone, as a loop's counter may. Each role
//! is a slice backwards through static values, from the operands that play it.

use std::fmt;

use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Decoration, ExecutionMode, Op};

use super::{Builtin, Error, Options, Pipeline, SpecConstant, specialization_constants};
use crate::analysis::{Decorations, Features, Outliner};
use crate::grammar::{Effect, Section};
use crate::ir::{Function, Id, IdMap, IdSet, Inst, Module};

/// Something that a specialization constant decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// Which way a branch or a switch goes.
    Branches,
    /// When a loop ends.
    Loops,
    /// The length of an array, or another size of a type.
    ArraySizes,
    /// The workgroup size.
    WorkgroupSize,
    /// An operand of what is computed at run time.
    Values,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Role::Branches => "branches",
            Role::Loops => "loops",
            Role::ArraySizes => "array sizes",
            Role::WorkgroupSize => "workgroup size",
            Role::Values => "values",
        })
    }
}

/// The [`specialization_constants`] of `module`, each with what it decides. One with no role has no effect.
///
/// A value that passes through memory, or into a call that is not inlined, counts as [`Role::Values`].
///
/// # Errors
///
/// As for [`Pipeline::run`].
pub fn constant_roles(module: &Module) -> Result<Vec<(SpecConstant, Vec<Role>)>, Error> {
    use Builtin::*;
    let constants = specialization_constants(module);
    if constants.is_empty() {
        return Ok(Vec::new());
    }
    let mut folded = module.clone();
    let passes = [StripDebug, SplitAggregates, Inline, RemoveDeadFunctions, RemoveDeadGlobals];
    passes.into_iter().fold(Pipeline::empty(&Options::new()), Pipeline::then).run(&mut folded)?;
    let mut survey = Survey { module: &folded, dynamic: dynamic_values(&folded), operands: Vec::new() };
    survey.visit_globals();
    let (mut outliner, is_shader) = (Outliner::new(&folded), Features::new(&folded).is_shader());
    folded.functions().iter().for_each(|function| survey.visit_function(function, &mut outliner, is_shader));
    let slices = [Role::Branches, Role::Loops, Role::ArraySizes, Role::WorkgroupSize, Role::Values]
        .map(|it| (it, survey.slice(it)));
    let roles = |id| slices.iter().filter(|(_, slice)| slice.contains(id)).map(|&(role, _)| role).collect();
    Ok(constants
        .into_iter()
        .map(|constant| (roles(constant.result), constant))
        .map(|(roles, it)| (it, roles))
        .collect())
}

/// The values that are not static, whatever the constants are.
fn dynamic_values(module: &Module) -> IdSet {
    let (mut pending, mut users) = (Vec::new(), FxHashMap::<Id, Vec<Inst<'_>>>::default());
    for inst in module.instructions().map(|it| module.inst(it)).filter(|it| it.ty() != Id::NONE) {
        let is_source = matches!(inst.op(), Op::Variable | Op::FunctionParameter | Op::FunctionCall);
        match inst.effect() == Effect::Pure && !is_source
            || inst.op().is_constant()
            || matches!(inst.op(), Op::Phi | Op::Undef)
        {
            true => inst.ids().for_each(|id| users.entry(id).or_default().push(inst)),
            false => pending.push(inst.result()),
        }
    }
    let mut dynamic = IdSet::default();
    while let Some(id) = pending.pop() {
        for user in users.get(&id).filter(|_| !dynamic.contains(id)).into_iter().flatten() {
            let is_dynamic = |at| user.id(at) == id || dynamic.contains(user.id(at));
            // One operand of these can settle the result.
            let follows = match user.op() {
                Op::LogicalAnd | Op::LogicalOr => is_dynamic(0) && is_dynamic(1),
                Op::Select => is_dynamic(0) || is_dynamic(1) && is_dynamic(2),
                _ => true,
            };
            pending.extend(follows.then_some(user.result()));
        }
        dynamic.insert(id);
    }
    dynamic
}

struct Survey<'m> {
    module: &'m Module,
    dynamic: IdSet,
    /// The ids that play a role themselves.
    operands: Vec<(Role, Id)>,
}

impl Survey<'_> {
    fn note(&mut self, role: Role, ids: impl IntoIterator<Item = Id>) {
        self.operands.extend(ids.into_iter().map(|id| (role, id)));
    }

    fn visit_globals(&mut self) {
        let (module, decorations) = (self.module, Decorations::new(self.module));
        for inst in module.insts_in(Section::Globals) {
            match decorations.literal(module, inst.result(), Decoration::BuiltIn) {
                Some(built_in) if built_in == BuiltIn::WorkgroupSize as u32 => {
                    self.note(Role::WorkgroupSize, [inst.result()])
                }
                _ if inst.is_type() => {
                    self.note(Role::ArraySizes, inst.ids().filter(|&id| !module.def(id).is_type()))
                }
                _ if !inst.op().is_constant() => self.note(Role::Values, inst.ids()),
                _ => {}
            }
        }
        for mode in module.execution_modes() {
            let is_size = mode.word(1) == ExecutionMode::LocalSizeId as u32;
            self.note(if is_size { Role::WorkgroupSize } else { Role::Values }, mode.ids().skip(1));
        }
        module.insts_in(Section::Annotations).for_each(|inst| self.note(Role::Values, inst.ids().skip(1)));
        self.note(Role::Values, module.pinned.iter());
    }

    fn visit_function(&mut self, function: &Function, outliner: &mut Outliner, is_shader: bool) {
        let (module, outline) = (self.module, outliner.outline(self.module, function, is_shader));
        let mut ends_loop = IdMap::<bool>::default();
        for index in outline.loops.indices() {
            let ranks = outline.ranks(index);
            for block in
                (ranks.start.index()..ranks.end.index()).map(|rank| outline.block(function, rank.into()))
            {
                ends_loop[block.label] |=
                    module.inst(block.terminator()).targets().any(|it| !ranks.contains(&outliner.rank(it)));
            }
        }
        // The comparison that ends a loop is not also a value.
        let mut tests = IdSet::default();
        for block in function.blocks() {
            let end = module.inst(block.terminator());
            if matches!(end.op(), Op::BranchConditional | Op::Switch) {
                self.note(if ends_loop[block.label] { Role::Loops } else { Role::Branches }, [end.id(0)]);
                if ends_loop[block.label]
                    && self.dynamic.contains(end.id(0))
                    && module.def(end.id(0)).effect() == Effect::Pure
                {
                    self.note(Role::Loops, module.def(end.id(0)).ids());
                    tests.insert(end.id(0));
                }
            }
        }
        for inst in function.body().map(|it| module.inst(it)) {
            let is_static = inst.ty() != Id::NONE && !self.dynamic.contains(inst.result());
            if !is_static
                && !matches!(inst.op(), Op::BranchConditional | Op::Switch)
                && !tests.contains(inst.result())
            {
                self.note(Role::Values, inst.ids());
            }
        }
    }

    /// The static values that the operands with `role` are computed from.
    fn slice(&self, role: Role) -> IdSet {
        let mut pending: Vec<Id> = self.operands.iter().filter(|it| it.0 == role).map(|it| it.1).collect();
        let mut slice = IdSet::default();
        while let Some(id) = pending.pop() {
            if !self.dynamic.contains(id) && !self.module.def(id).is_type() && slice.insert(id) {
                pending.extend(self.module.def(id).ids());
            }
        }
        slice
    }
}
