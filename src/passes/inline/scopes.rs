//! Debug information across an inlined call.
//!
//! A scope and a line end with their block, so the block after the call states them again. Each
//! scope of the callee gains a `DebugInlinedAt` that names the call.

use rustc_hash::FxHashMap;
use spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op};

use crate::grammar::Effect;
use crate::ir::{Id, InstId, Module};
use crate::passes::copy;
use crate::passes::debug_info::{self, Lines};

/// The operands of `DebugScope`, and the last of `DebugInlinedAt`.
const SCOPE: usize = 2;
const INLINED_AT: usize = 3;
const OUTER_CALL: usize = 4;

/// The scope and line in force, for a walk over one block.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    scope: Option<InstId>,
    lines: Lines,
}

impl Position {
    /// Takes in the next instruction.
    #[inline]
    pub fn pass(&mut self, module: &Module, handle: InstId) {
        let inst = module.inst(handle);
        if inst.effect() == Effect::Describes {
            self.lines.pass(module, handle);
            match debug_info::kind(module, inst) {
                Some(Debug::DebugScope) if inst.operands().len() > SCOPE => self.scope = Some(handle),
                Some(Debug::DebugNoScope) => self.scope = None,
                _ => {}
            }
        }
    }

    /// The instructions that put it in force in a new block.
    pub fn restate(self, module: &mut Module) -> Vec<InstId> {
        let copy = |inst| {
            let result = module.inst(inst).result_id().map_or(Id::NONE, |_| module.fresh_id());
            module.duplicate(inst, result)
        };
        self.scope.into_iter().chain(self.lines.in_force()).map(copy).collect()
    }
}

/// Moves the debug instructions of one copy of a body to the place of its call.
pub(super) struct Relocation {
    call: Position,
    /// For each `DebugInlinedAt` of the body, or for none, the one that leads on to the call.
    chains: FxHashMap<Id, Id>,
}

impl Relocation {
    /// The calls beyond this many are left out of a chain that the body already has.
    const LONGEST_CHAIN: usize = 64;

    pub fn new(call: Position) -> Self {
        Relocation { call, chains: FxHashMap::default() }
    }

    /// Adapts a debug instruction, and says whether it stays.
    pub fn apply(&mut self, module: &mut Module, handle: InstId) -> bool {
        let inst = module.inst(handle);
        if let Some(subject) = debug_info::declared_variable(module, inst).map(|id| module.def(id)) {
            // An argument can stand where only a variable or a parameter may.
            if matches!(subject.op(), Op::Variable | Op::UntypedVariableKHR | Op::FunctionParameter) {
                return true;
            }
            let is_value = module.pointee(subject.ty()).is_none();
            module.set_word(handle, 1, Debug::DebugValue as u32);
            return is_value;
        }
        match (debug_info::kind(module, inst), self.call.scope) {
            (Some(Debug::DebugFunctionDefinition), _) => return false,
            (Some(Debug::DebugScope), Some(caller)) if inst.operands().len() > SCOPE => {
                let (lead, chain) =
                    (inst.operands()[..=SCOPE].to_vec(), inst.operands().get(INLINED_AT).copied());
                let chain = self.extend(module, caller, chain.map_or(Id::NONE, Id));
                module.rewrite(handle, Op::ExtInst, &[&lead[..], &[chain.0]].concat());
            }
            _ => {}
        }
        true
    }

    /// A chain like `chain`, with the call at its end.
    fn extend(&mut self, module: &mut Module, caller: InstId, chain: Id) -> Id {
        let is_link = |&id: &Id| {
            debug_info::kind(module, module.def(id)) == Some(Debug::DebugInlinedAt)
                && module.def(id).operands().len() >= OUTER_CALL
        };
        let links = std::iter::successors(Some(chain), |&id| {
            module.def(id).operands().get(OUTER_CALL).copied().map(Id)
        });
        let links: Vec<Id> = links.take_while(is_link).take(Self::LONGEST_CHAIN).collect();
        let mut outer =
            *self.chains.entry(Id::NONE).or_insert_with(|| describe_call(module, caller, self.call.lines));
        for &link in links.iter().rev() {
            outer = *self.chains.entry(link).or_insert_with(|| {
                let operands = [&module.def(link).operands()[..OUTER_CALL], &[outer.0]].concat();
                add_global(module, module.type_of(link), &operands)
            });
        }
        outer
    }
}

/// The `DebugInlinedAt` of a call that the `DebugScope` `caller` and `lines` cover.
fn describe_call(module: &mut Module, caller: InstId, lines: Lines) -> Id {
    let (ty, set) = (module.inst(caller).ty(), module.inst(caller).id(0));
    let line = lines.location(module).map_or(0, |location| location.line);
    let line = if module.ext_set(set).is_non_semantic() { copy::uint(module, line).0 } else { line };
    let place = module.inst(caller).operands()[SCOPE..].iter().copied().take(2);
    let operands: Vec<u32> = [set.0, Debug::DebugInlinedAt as u32, line].into_iter().chain(place).collect();
    add_global(module, ty, &operands)
}

fn add_global(module: &mut Module, ty: Id, operands: &[u32]) -> Id {
    let (inst, id) = module.create_value(Op::ExtInst, ty, operands);
    module.push_global(inst);
    id
}
