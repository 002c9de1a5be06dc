//! Types, constants and variables, which enter the draft when something first names them.
//!
//! That is also when a specialization constant gets its value, and when an operation on such constants is
//! folded. Equal constants and types become one node. That is not only for size: two cooperative matrix
//! types with equal operands are invalid (§2.8).

use smallvec::SmallVec;
use spirv::{Decoration, Op};

use super::Walk;
use crate::analysis::Marks;
use crate::fold::{Fold, Outcome};
use crate::grammar::{Effect, Section, newer};
use crate::ir::{Id, Inst, InstId};
use crate::passes::rebuild::Tasks;
use crate::passes::rebuild::draft::{Draft, Flags, Node};
use crate::passes::rebuild::remarks::Left;
use crate::passes::spec::Assignment;

type Operands = SmallVec<[u32; 8]>;

/// How deep importing recurses before it goes on with a stack of its own.
const SHALLOW: u32 = 8;

impl<'s> Walk<'s> {
    /// Imports what stays whatever becomes of the code.
    pub(super) fn import_roots(&mut self) {
        let (input, roots) = (self.input, &self.source.roots);
        // An instruction that we cannot read may define these. Their nodes only hold their numbers.
        for origin in input.pinned.iter().filter(|&id| input.definition(id).is_none()) {
            let node = Node { origin, flags: Flags::UNLISTED, ..Node::GLOBAL };
            self.values[origin] = self.draft.add(Op::Label, Id::NONE, &[], node);
        }
        for &(import, set) in &input.imports {
            let node = self.value(import);
            self.draft.module.imports.push((node, set));
        }
        let head = [Section::Capabilities, Section::Extensions, Section::Sources];
        let strays = input.strays.values().flatten();
        for &handle in head.iter().flat_map(|&it| input.section(it)).chain(&roots.statements).chain(strays) {
            let inst = input.inst(handle);
            if inst.op() == Op::String {
                self.value(inst.result());
            } else if inst.op() != Op::TypeForwardPointer {
                inst.ids().chain(inst.result_type()).for_each(|id| self.keep_global(id));
            }
        }
        for inst in input.insts_in(Section::EntryPoints) {
            let is_plain = inst.op() == Op::EntryPoint && !inst.is_opaque();
            inst.ids().take(if is_plain { 1 } else { usize::MAX }).for_each(|id| self.keep_global(id));
        }
        // Whether the operands of a mode stay is decided with the workgroup size.
        input.insts_in(Section::ExecutionModes).flat_map(Inst::ids).for_each(|id| _ = self.value(id));
        roots.ids.iter().for_each(|&id| self.keep_global(id));
        for &id in &roots.decoration_operands {
            if self.is_outside_functions(input.def_id(id)) {
                self.value(id);
            }
        }
        for &handle in &roots.spec_constants {
            let id = input.inst(handle).result();
            let is_frozen = self.assignment(handle).is_some_and(|it| it.freeze);
            if !is_frozen && self.source.decorations().get(input, id, Decoration::SpecId).is_some() {
                self.keep_global(id);
            }
        }
        self.keep_unused();
    }

    /// Imports what the plan does not remove, used or not.
    fn keep_unused(&mut self) {
        let input = self.input;
        if !self.does(Tasks::DEAD_GLOBALS) {
            let may_go = self.does(Tasks::DEAD_CONSTANTS);
            for inst in input.insts_in(Section::Globals).filter(|it| !(may_go && it.op().is_constant())) {
                inst.result_id().into_iter().for_each(|id| self.keep_global(id));
            }
        }
        if !self.does(Tasks::DEAD_FUNCTIONS) {
            input.functions().iter().for_each(|function| self.keep_global(function.id));
        }
    }

    fn keep_global(&mut self, id: Id) {
        if self.is_outside_functions(self.input.def_id(id)) || self.input.def(id).op() == Op::Function {
            let node = self.value(id);
            self.draft.roots.push(node);
            self.note_reference(node);
        }
    }

    #[inline]
    fn is_outside_functions(&self, handle: InstId) -> bool {
        handle <= self.source.globals.1 && handle != InstId::NONE
    }

    /// Makes the node for an id that has none yet.
    #[inline(never)]
    pub(super) fn import(&mut self, id: Id) -> Id {
        let handle = self.input.def_id(id);
        let inst = self.input.inst(handle);
        if !self.is_outside_functions(handle) && inst.op() != Op::Function {
            return self.import_local(inst);
        }
        self.import_shallow(inst, handle, SHALLOW).unwrap_or_else(|| self.import_with_operands(id))
    }

    /// Imports a global if all that it depends on comes before it, and is at most `depth` definitions away.
    #[inline]
    fn import_shallow(&mut self, inst: Inst<'s>, handle: InstId, depth: u32) -> Option<Id> {
        let is_ready = inst.op() == Op::Constant && self.values[inst.ty()] != Id::NONE;
        if !is_ready && !self.import_operands(inst, handle, depth) {
            return None;
        }
        Some(self.import_plain(inst, handle).unwrap_or_else(|| self.import_alone(handle, &mut Vec::new())))
    }

    /// Imports a type or a constant that is given by its words alone, as most globals are. Its operands have nodes.
    #[inline(always)]
    fn import_plain(&mut self, inst: Inst<'s>, handle: InstId) -> Option<Id> {
        use Op::*;
        let flags = match inst.op() {
            Constant => Flags::ALREADY_FOLDED,
            _ if inst.is_opaque() || !self.source.roots.statements.is_empty() => return None,
            ConstantComposite | ConstantTrue | ConstantFalse => Flags::ALREADY_FOLDED,
            TypeVoid | TypeBool | TypeInt | TypeFloat | TypeVector | TypeMatrix | TypePointer
            | TypeFunction => Flags::empty(),
            _ => return None,
        };
        let origin = Some(inst.result()).filter(|&it| self.source.marks(it).is_empty())?;
        let (ty, node) = (self.values[inst.ty()], Node { origin, flags, ..Node::GLOBAL });
        let made = self.draft.add_like(inst, ty, inst.operands(), node);
        if inst.op() != Constant {
            self.draft.module.map_ids(InstId(made.0), |id| self.values[id]);
        }
        let twin = self.draft.module.find_twin(InstId(made.0));
        let node = twin.map_or(made, |twin| self.choose_twin(handle, made, twin));
        self.values[origin] = node;
        Some(node)
    }

    #[inline(never)]
    fn import_operands(&mut self, inst: Inst<'s>, user: InstId, depth: u32) -> bool {
        let mut is_imported = |id: Id| {
            self.values[id] != Id::NONE
                || depth != 0
                    && self.precedes(id, user)
                    && self.import_shallow(self.input.def(id), self.input.def_id(id), depth - 1).is_some()
        };
        inst.ty().get().is_none_or(&mut is_imported) && inst.all_ids(is_imported)
    }

    /// Imports a global after what it names.
    fn import_with_operands(&mut self, id: Id) -> Id {
        let input = self.input;
        let mut stack: SmallVec<[Id; 16]> = smallvec::smallvec![id];
        let mut forward = Vec::new();
        while let Some(&top) = stack.last() {
            let (handle, height) = (input.def_id(top), stack.len());
            if self.values[top] == Id::NONE {
                let inst = input.inst(handle);
                let is_due = |&id: &Id| self.values[id] == Id::NONE && self.precedes(id, handle);
                stack.extend(inst.ids().chain(inst.result_type()).filter(is_due));
                if stack.len() > height {
                    stack[height..].reverse();
                    continue;
                }
                let first = forward.len();
                self.import_alone(handle, &mut forward);
                stack.pop();
                let later = forward[first..].iter().map(|&(_, _, id)| id);
                // They may name the globals that are still on the stack.
                stack.insert_many(0, later.filter(|&id| self.is_importable(id)));
            } else {
                stack.pop();
            }
        }
        for (node, at, named) in forward {
            let value = self.values[named].get().unwrap_or(Draft::CANDIDATE);
            self.draft.set_operand(node, at, value);
            if self.draft.inst(node).effect() != Effect::Describes {
                self.note_reference(value);
            }
        }
        self.values[id]
    }

    fn is_importable(&self, id: Id) -> bool {
        self.is_outside_functions(self.input.def_id(id)) || self.input.def(id).op() == Op::Function
    }

    /// Whether `id` is a global that is defined before `user`.
    #[inline]
    fn precedes(&self, id: Id, user: InstId) -> bool {
        let handle = self.input.def_id(id);
        handle < user && self.is_outside_functions(handle)
    }

    /// Imports a global whose earlier operands have nodes. It adds the others to `forward`, with the
    /// positions at which it names them.
    fn import_alone(&mut self, handle: InstId, forward: &mut Vec<(Id, usize, Id)>) -> Id {
        let inst = self.input.inst(handle);
        let (origin, ty) = (inst.result(), self.values[inst.ty()]);
        let mut node = Node { origin, ..Node::GLOBAL };
        let mut operands = self.input.small_operands(inst);
        // The reader lets nothing else name what comes later.
        let is_plain_type = inst.is_type() && self.source.roots.statements.is_empty();
        let may_look_ahead = inst.op() != Op::ConstantComposite && !is_plain_type;
        node.flags.set(Flags::ALREADY_FOLDED, self.input.is_constant(origin) || inst.op() == Op::Variable);
        for (at, words) in inst.id_positions().zip(std::iter::repeat(inst.operands())) {
            let id = Id(words[at]);
            operands[at] = self.values[id].0;
            if (may_look_ahead || operands[at] == 0) && !self.precedes(id, handle) {
                node.flags |= Flags::FORWARD;
                match self.values[id] {
                    Id::NONE => forward.push((self.draft.next_id(), at, id)),
                    value if inst.effect() != Effect::Describes => self.note_reference(value),
                    _ => {}
                }
            }
        }
        let value = match inst.op() {
            _ if inst.is_opaque() || node.flags.contains(Flags::FORWARD) => {
                self.draft.add_like(inst, ty, &operands, node)
            }
            Op::SpecConstantOp => self.import_operation(inst, ty, &operands, node),
            Op::TypeArray => self.import_array(inst, &mut operands, node),
            Op::Variable => {
                let variable = self.draft.add_like(inst, ty, &operands, node);
                self.follow_global(inst, variable);
                variable
            }
            _ => {
                let made = self.declare(handle, ty, &operands, node);
                self.share_global(handle, made)
            }
        };
        self.values[origin] = value;
        value
    }

    fn assignment(&self, handle: InstId) -> Option<&'s Assignment> {
        let assignments = self.plan.assignments;
        assignments.get(assignments.binary_search_by_key(&handle, |each| each.inst).ok()?)
    }

    /// Makes the node for a declaration, in the form that specialization gives it.
    #[inline]
    fn declare(&mut self, handle: InstId, ty: Id, operands: &[u32], mut node: Node) -> Id {
        let inst = self.input.inst(handle);
        let folds = self.plan.tasks.contains(Tasks::FOLD_GLOBALS);
        let draft = &self.draft;
        let is_known = |&part: &u32| draft.module.is_constant(Id(part)) || draft.op(Id(part)) == Op::Undef;
        let op = match inst.op() {
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                let Some(assignment) = self.assignment(handle) else {
                    return self.draft.add_like(inst, ty, operands, node);
                };
                let given = assignment.bits.and_then(|bits| self.draft.module.encode_scalar(ty, bits));
                let (op, literal) = given.unwrap_or((inst.op(), operands.into()));
                let (frozen, specializable) = match op {
                    Op::ConstantTrue | Op::SpecConstantTrue => (Op::ConstantTrue, Op::SpecConstantTrue),
                    Op::ConstantFalse | Op::SpecConstantFalse => (Op::ConstantFalse, Op::SpecConstantFalse),
                    _ => (Op::Constant, Op::SpecConstant),
                };
                node.flags.set(Flags::FROZEN, assignment.freeze);
                return self.draft.add(
                    if assignment.freeze { frozen } else { specializable },
                    ty,
                    &literal,
                    node,
                );
            }
            Op::Nop if inst.opcode() == newer::SPEC_CONSTANT_DATA_KHR => {
                return self.declare_data(handle, ty, node);
            }
            Op::SpecConstantComposite if folds && operands.iter().all(is_known) => Op::ConstantComposite,
            Op::SpecConstantCompositeReplicateEXT if folds && operands.iter().all(is_known) => {
                Op::ConstantCompositeReplicateEXT
            }
            Op::ConstantNull if folds && self.draft.allows_constants_of(ty) => {
                let Some((op, literal)) = self.draft.module.encode_scalar(ty, 0) else {
                    return self.draft.add_like(inst, ty, operands, node);
                };
                return self.draft.add(op, ty, &literal, node);
            }
            _ => return self.draft.add_like(inst, ty, operands, node),
        };
        self.remarks.changes += 1;
        self.draft.add(op, ty, operands, node)
    }

    #[cold]
    fn declare_data(&mut self, handle: InstId, ty: Id, mut node: Node) -> Id {
        let (inst, assignment) = (self.input.inst(handle), self.assignment(handle));
        let is_frozen = assignment.is_some_and(|it| it.freeze);
        node.flags.set(Flags::FROZEN, is_frozen);
        let data = assignment.and_then(|it| it.data.as_deref()).unwrap_or(inst.operands());
        let opcode = if is_frozen { newer::CONSTANT_DATA_KHR } else { inst.opcode() };
        self.draft.add_by_opcode(opcode, ty, data, node)
    }

    /// Gives the node that is equal to the new `node` and can stand for it, or else `node`.
    #[inline]
    fn share_global(&mut self, handle: InstId, node: Id) -> Id {
        // These may be declared twice, and are then distinct types.
        let is_distinct = matches!(
            self.draft.op(node),
            Op::TypeArray | Op::TypeRuntimeArray | Op::TypeStruct | Op::TypeNodePayloadArrayAMDX
        );
        if is_distinct || self.is_decorated(node) || self.source.is_continued(handle) {
            return node;
        }
        self.draft.module.find_twin(InstId(node.0)).map_or(node, |twin| self.choose_twin(handle, node, twin))
    }

    /// Which of two equal nodes stands for the declaration at `handle`, for which `node` has just been made.
    fn choose_twin(&mut self, handle: InstId, node: Id, twin: Id) -> Id {
        let (origin, other) = (self.draft[node].origin, self.draft[twin].origin);
        if other != Id::NONE
            && (!self.plan.tasks.contains(Tasks::FOLD_GLOBALS) || self.input.is_pinned(origin))
        {
            return node;
        }
        // Of equal declarations, the first stays.
        if other == Id::NONE || handle < self.input.def_id(other) && !self.input.is_pinned(other) {
            self.draft[twin] = self.draft[node];
        }
        twin
    }

    /// Whether a new global has a decoration, which belongs to it alone.
    #[inline]
    fn is_decorated(&self, node: Id) -> bool {
        let Node { origin, flags, .. } = self.draft[node];
        let mut decorations = self.source.decorations().of(self.input, origin);
        !(self.source.marks(origin) - Marks::FEEDS_INVARIANT).is_empty()
            && (!flags.contains(Flags::FROZEN) || decorations.any(|it| it.kind != Some(Decoration::SpecId)))
    }

    /// An array's length may be computed to be less than one, but not declared so.
    fn import_array(&mut self, inst: Inst<'s>, operands: &mut [u32], node: Node) -> Id {
        let length = self.input.def(inst.id(1));
        let is_new = !self.input.is_constant(length.result());
        let value = self.draft.module.int_value(Id(operands[1])).filter(|_| is_new);
        if value.is_some_and(|value| value < 1) && length.op() == Op::SpecConstantOp {
            let mut words = Operands::from_slice(length.operands());
            length.id_positions().for_each(|at| words[at] = self.values[length.id(at)].0);
            let origin = length.result();
            let operation =
                self.draft.add_like(length, self.values[length.ty()], &words, Node { origin, ..node });
            self.remarks.leave(operation, Left::BadSize);
            operands[1] = operation.0;
        }
        let array = self.draft.add_like(inst, Id::NONE, operands, node);
        self.remarks.specialized_arrays.extend(value.map(|length| (array, length)));
        array
    }

    fn import_operation(&mut self, inst: Inst<'s>, ty: Id, operands: &[u32], node: Node) -> Id {
        let marks = self.source.marks(node.origin) - Marks::FEEDS_INVARIANT;
        let folded = match self.plan.tasks.contains(Tasks::FOLD_GLOBALS) {
            true => self.evaluate_operation(inst, ty, operands),
            false => Err(None),
        };
        let (rule, value) = match folded {
            Ok(folded) => folded,
            Err(why) => {
                let operation = self.draft.add_like(inst, ty, operands, node);
                why.into_iter().for_each(|why| self.remarks.leave(operation, why));
                return operation;
            }
        };
        self.remarks.changes += 1;
        if self.plan.options.explain {
            let shown = self.draft.add_like(inst, ty, operands, node);
            self.remarks.explain(&self.draft, shown, rule, self.draft.show(value));
        }
        // The constant that is decorated `WorkgroupSize`, for one, must be a declaration of its own.
        let must_stay = marks.contains(Marks::DECORATED) && !marks.contains(Marks::NO_WRAP);
        if !must_stay && !self.input.is_pinned(node.origin) {
            return value;
        }
        let (op, words) = (self.draft.op(value), Operands::from_slice(self.draft.inst(value).operands()));
        match self.draft.module.is_constant(value) || op == Op::SpecConstantComposite {
            true => self.draft.add(op, ty, &words, Node { flags: Flags::REWRITTEN, ..node }),
            false => self.draft.add_like(inst, ty, operands, node),
        }
    }

    /// The rule that folds an `OpSpecConstantOp` and what it comes to, or else perhaps a reason.
    fn evaluate_operation(
        &mut self,
        inst: Inst<'s>,
        ty: Id,
        operands: &[u32],
    ) -> Result<(&'static str, Id), Option<Left>> {
        let (origin, op) = (inst.result(), Op::from_u32(operands[0]).ok_or(None)?);
        let marks = self.source.marks(origin) - Marks::FEEDS_INVARIANT;
        let like = if marks.is_empty() { Id::NONE } else { Draft::CANDIDATE };
        if like != Id::NONE {
            self.draft.decorate_candidate(self.source, origin, marks, false);
        }
        self.draft.env.enter(None);
        let outcome =
            self.plan.registry.fold(&self.draft.module, &self.draft.env, op, ty, like, &operands[1..]);
        self.draft.env.enter(self.activations.first().map(|outermost| outermost.function.id));
        let (rule, value) = match outcome {
            Outcome::Folded { rule, fold: Fold::Same(value) } => (rule, value),
            Outcome::Folded { rule, fold: Fold::Const(value) } if self.draft.allows_constants_of(ty) => {
                (rule, self.draft.constant(ty, &value).ok_or(None)?)
            }
            Outcome::Folded { fold: Fold::Const(_), .. } => return Err(Some(Left::StorageOnly)),
            Outcome::Left(reason) => return Err(Some(Left::Declined(reason))),
            _ => return Err(None),
        };
        // Without the caller's doing, a valid module must not become an error.
        let is_bad_size = !self.plan.is_specialized
            && self.draft.module.int_value(value).is_some_and(|size| size < 1)
            && self.source.is_workgroup_dimension(origin);
        if is_bad_size { Err(Some(Left::BadSize)) } else { Ok((rule, value)) }
    }
}
