//! What a variable pointer may point to (§2.16.1).
//!
//! A logical pointer is variable if it is chosen at run time. That, and where a pointer leads, flows
//! from operands to results, from arguments to parameters, from returns to calls, and through the
//! variables that hold pointers. Each fact only ever rises, so a worklist ends in linear time.

use rustc_hash::FxHashMap;
use spirv::{Capability, Op, StorageClass};

use super::checker::Checker;
use super::error::{Checked, at};
use super::type_facts::{Form, Holds, Marks};
use crate::ir::{Id, Inst, Type};

/// The variables that a pointer is known to lead into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Origin {
    #[default]
    Unknown,
    One(Id),
    Several,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Facts {
    is_variable: bool,
    /// Whether it may point to a column of a matrix, or into one.
    is_in_matrix: bool,
    origin: Origin,
}

impl Facts {
    fn join(self, other: Facts) -> Facts {
        let origin = match (self.origin, other.origin) {
            (Origin::Unknown, origin) | (origin, Origin::Unknown) => origin,
            (one, other) if one == other => one,
            _ => Origin::Several,
        };
        Facts {
            is_variable: self.is_variable | other.is_variable,
            is_in_matrix: self.is_in_matrix | other.is_in_matrix,
            origin,
        }
    }
}

/// Something that has facts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Node {
    Value(Id),
    /// The pointers that a variable holds, or that a function returns.
    Content(Id),
}

#[derive(Default)]
struct Flow {
    facts: FxHashMap<Node, Facts>,
    edges: FxHashMap<Node, Vec<Node>>,
}

impl Flow {
    fn add(&mut self, from: Node, to: Node) {
        self.edges.entry(from).or_default().push(to);
    }

    fn propagate(&mut self, is_parameter: impl Fn(Id) -> bool) {
        let mut pending: Vec<Node> = self.facts.keys().copied().collect();
        while let Some(from) = pending.pop() {
            let facts = self.facts[&from];
            for &to in self.edges.get(&from).into_iter().flatten() {
                // Each call of a function, and each store, may be about another buffer.
                let keeps_origin = matches!(to, Node::Value(id) if !is_parameter(id));
                let given = if keeps_origin { facts } else { Facts { origin: Origin::Unknown, ..facts } };
                let known = self.facts.entry(to).or_default();
                if std::mem::replace(known, known.join(given)) != *known {
                    pending.push(to);
                }
            }
        }
    }
}

impl Checker<'_> {
    pub(super) fn check_variable_pointers(&self) -> Checked {
        if !self.features.variable_pointers() || self.relaxes_pointers() {
            return Ok(());
        }
        let module = self.module;
        let parameters: FxHashMap<Id, _> =
            module.functions().iter().map(|each| (each.id, &each.params)).collect();
        let mut flow = Flow::default();
        for (_, variable) in self.global_variables() {
            flow.facts.insert(
                Node::Value(variable.id),
                Facts { origin: Origin::One(variable.id), ..Facts::default() },
            );
        }
        let code = || {
            module.functions().iter().filter(|function| function.is_editable()).flat_map(|function| {
                function.blocks.iter().flat_map(|block| &block.insts).map(|&handle| (function.id, handle))
            })
        };
        for (function, inst) in code().map(|(function, handle)| (function, module.inst(handle))) {
            match inst.op() {
                Op::FunctionCall => {
                    for (argument, &parameter) in
                        inst.ids().skip(1).zip(parameters.get(&inst.id(0)).copied().into_iter().flatten())
                    {
                        if self.is_logical_pointer(module.type_of(argument)) {
                            flow.add(Node::Value(argument), Node::Value(module.inst(parameter).result()));
                        }
                    }
                }
                Op::ReturnValue => flow.add(Node::Value(inst.id(0)), Node::Content(function)),
                Op::Store if self.is_logical_pointer(module.type_of(inst.id(1))) => {
                    flow.add(Node::Value(inst.id(1)), Node::Content(self.root(inst.id(0))));
                }
                _ => {}
            }
            if self.is_logical_pointer(inst.ty()) {
                self.add_result(&mut flow, inst);
            }
        }
        flow.propagate(|id| self.op_of(id) == Op::FunctionParameter);
        let facts = |id| flow.facts.get(&Node::Value(id)).copied().unwrap_or_default();
        code().try_for_each(|(_, handle)| {
            let inst = module.inst(handle);
            at(handle, || match inst.op() {
                Op::ArrayLength | Op::UntypedArrayLengthKHR => {
                    ensure!(
                        !inst.ids().any(|id| facts(id).is_variable),
                        "the pointer must not be a variable pointer"
                    );
                    Ok(())
                }
                Op::Load | Op::Store if facts(inst.id(0)).is_variable => {
                    let moved = if inst.op() == Op::Load { inst.ty() } else { module.type_of(inst.id(1)) };
                    self.check_variable_pointee(moved)
                }
                _ if self.is_logical_pointer(inst.ty()) => {
                    self.check_variable_pointer(inst, facts(inst.result()))
                }
                _ => Ok(()),
            })
        })
    }

    /// Enters an instruction that gives a logical pointer.
    fn add_result(&self, flow: &mut Flow, inst: Inst<'_>) {
        use Op::*;
        let result = Node::Value(inst.result());
        match inst.op() {
            FunctionCall => flow.add(Node::Content(inst.id(0)), result),
            Load => flow.add(Node::Content(self.root(inst.id(0))), result),
            _ => {
                let pointers = inst.ids().filter(|&id| self.is_logical_pointer(self.module.type_of(id)));
                pointers.for_each(|id| flow.add(Node::Value(id), result));
            }
        }
        let is_variable = matches!(
            inst.op(),
            Select | Phi | FunctionCall | Load | PtrAccessChain | UntypedPtrAccessChainKHR
        );
        let mut is_in_matrix = false;
        if let Some((mut ty, indices)) = self.chain_start(inst.into()) {
            for index in indices {
                is_in_matrix |= self.types[ty].form == Form::MATRIX;
                ty = self.member(ty, self.module.int_constant(index).unwrap_or(0) as u32).unwrap_or_default();
            }
        }
        flow.facts.insert(result, Facts { is_variable, is_in_matrix, origin: Origin::Unknown });
    }

    fn check_variable_pointer(&self, inst: Inst<'_>, facts: Facts) -> Checked {
        let Some((class, pointee)) = self.pointer_type(inst.ty()).filter(|_| facts.is_variable) else {
            return Ok(());
        };
        ensure!(!facts.is_in_matrix, "a variable pointer must not point into a matrix");
        ensure!(
            facts.origin != Origin::Several
                || class != StorageClass::StorageBuffer
                || self.features.has(Capability::VariablePointers),
            "without the capability VariablePointers, the pointers to choose from must be into one buffer"
        );
        let base_type = self.chain_start(inst.into()).map(|(ty, _)| ty).filter(|_| pointee.is_none());
        pointee.or(base_type).map_or(Ok(()), |ty| self.check_variable_pointee(ty))
    }

    fn check_variable_pointee(&self, ty: Id) -> Checked {
        ensure!(
            !self.types[ty].holds.contains(Holds::MATRIX),
            "a variable pointer must not point to a matrix, or to what holds one"
        );
        ensure!(
            !matches!(self.module.ty(ty), Type::Array { element, .. } | Type::RuntimeArray { element }
                if self.types[element].marks.intersects(Marks::ANY_BLOCK)),
            "a variable pointer must not point to an array of blocks"
        );
        Ok(())
    }
}
