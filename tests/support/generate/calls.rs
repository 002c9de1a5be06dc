//! Functions and calls. Only a finished function can be called, so none recurses.

use spirv_fold::spirv::{FunctionControl, Op, StorageClass};

use super::builder::{Builder, Code, Id, Value};
use super::control::{Edges, Exits, Scope};
use super::memory::Pointer;
use super::types::Type;

/// The most instructions that one call site may execute, over all its repeats.
const MAX_CALL_COST: u32 = 20_000;

/// The function under construction.
#[derive(Default)]
pub struct Function {
    result: Option<Type>,
    pub variables: Code,
    pub code: Code,
    /// The block that is open, if any is.
    pub block: Option<Id>,
    pub scope: Scope,
    pub edges: Edges,
    pub exits: Exits,
    /// At most how often one call runs the current block, and how many instructions in all.
    pub repeats: u32,
    pub cost: u32,
    /// Its description, in a module with debug information.
    pub debug_scope: Option<Id>,
    /// Its id, until that is tied to the description.
    pub undescribed: Option<Id>,
}

#[derive(Clone)]
struct Parameter {
    ty: Type,
    is_pointer: bool,
    /// A constant that most callers pass.
    usual: Option<Id>,
}

#[derive(Clone)]
pub struct Callee {
    id: Id,
    result: Option<Type>,
    parameters: Vec<Parameter>,
    cost: u32,
}

impl Builder<'_> {
    pub fn define_main(&mut self) -> Id {
        self.define(None, Vec::new(), FunctionControl::NONE).id
    }

    fn result_type(&mut self, result: Option<&Type>) -> Id {
        match result {
            Some(ty) => self.type_id(ty),
            None => self.declare_type(Op::TypeVoid, &[]),
        }
    }

    fn define(
        &mut self,
        result: Option<Type>,
        parameters: Vec<Parameter>,
        control: FunctionControl,
    ) -> Callee {
        let [id, entry] = [(); 2].map(|()| self.fresh());
        let exits = Exits { nesting: self.function.exits.nesting, ..Exits::default() };
        let function =
            Function { result: result.clone(), block: Some(entry), exits, repeats: 1, ..Function::default() };
        let caller = std::mem::replace(&mut self.function, function);

        let (mut signature, mut head) = (vec![self.result_type(result.as_ref())], Code::default());
        for Parameter { ty, is_pointer, .. } in parameters.iter().cloned() {
            let (id, class) = (self.fresh(), StorageClass::Function);
            let type_id = if is_pointer { self.pointer_type(class, &ty) } else { self.type_id(&ty) };
            signature.push(type_id);
            head.push(Op::FunctionParameter, &[type_id, id]);
            let scope = &mut self.function.scope;
            if is_pointer {
                scope.pointers.push(Pointer { id, pointee: ty, class, is_whole: true, is_writable: true });
            } else {
                scope.values.push(Value { id, ty });
            }
        }
        head.push(Op::Label, &[entry]);
        (self.function.debug_scope, self.function.undescribed) = (self.describe_function(), Some(id));
        // glslang initializes globals before it does this, perhaps with calls.
        if self.debug.is_none() || !self.steps.len().is_multiple_of(2) {
            self.define_described();
        }
        self.body(exits);
        self.finish();

        let function = std::mem::replace(&mut self.function, caller);
        let ty = self.declare_type(Op::TypeFunction, &signature);
        self.functions.push(Op::Function, &[signature[0], id, control.bits(), ty]);
        self.functions.0.extend([head.0, function.variables.0, function.code.0].concat());
        self.functions.push(Op::FunctionEnd, &[]);
        Callee { id, result, parameters, cost: function.cost }
    }

    /// Returns, if a block is open. The end of `main` first shows what its variables hold.
    pub fn finish(&mut self) {
        if self.function.block.is_none() {
            return;
        }
        if self.function.exits.nesting == 0 {
            let variables: Vec<_> = self.pointers().filter(|pointer| pointer.is_whole).collect();
            variables.into_iter().for_each(|variable| self.observe_pointee(variable));
        }
        match self.function.result.clone() {
            Some(ty) => {
                let value = self.operand(ty);
                self.terminate(Op::ReturnValue, &[value], &[]);
            }
            None => self.terminate(Op::Return, &[], &[]),
        }
    }

    fn new_callee(&mut self) -> Callee {
        let result = (!self.choose.one_in(4)).then(|| self.choose.any_type());
        let parameters = (0..self.choose.below(4)).map(|_| {
            let ty =
                result.clone().filter(|_| self.choose.one_in(2)).unwrap_or_else(|| self.choose.any_type());
            let usual = self.choose.one_in(2).then(|| self.constant(&ty));
            Parameter { ty, is_pointer: self.choose.one_in(3), usual }
        });
        let parameters = parameters.collect();
        let control = self.choose.weighted(&[(7, FunctionControl::NONE), (1, FunctionControl::DONT_INLINE)]);
        let callee = self.define(result, parameters, control);
        self.callees.push(callee.clone());
        callee
    }

    pub fn call(&mut self) {
        let known = self.choose.recent(self.callees.clone()).filter(|_| !self.choose.one_in(3));
        let callee = known.unwrap_or_else(|| self.new_callee());
        let cost = callee.cost.saturating_mul(self.function.repeats);
        if cost > MAX_CALL_COST {
            return;
        }
        self.function.cost += cost;
        let mut operands = vec![callee.id];
        for parameter in &callee.parameters {
            let usual = parameter.usual.filter(|_| !self.choose.one_in(5));
            operands.push(match usual {
                _ if parameter.is_pointer => self.pointer_argument(&parameter.ty, &operands),
                Some(constant) => constant,
                None => self.operand(&parameter.ty),
            });
        }
        let ty = self.result_type(callee.result.as_ref());
        let id = self.emit_typed(Op::FunctionCall, ty, &operands);
        if let Some(ty) = callee.result {
            self.function.scope.values.push(Value { id, ty: ty.clone() });
            if !self.choose.one_in(3) {
                self.observe(Value { id, ty });
            }
        }
    }

    /// A variable that is not among the `others`, since parameters may not alias (SPIR-V 2.18.2).
    fn pointer_argument(&mut self, ty: &Type, others: &[Id]) -> Id {
        let class = StorageClass::Function;
        let fits =
            |it: &Pointer| it.is_whole && it.class == class && it.pointee == *ty && !others.contains(&it.id);
        let variables = self.pointers().filter(fits).collect();
        self.choose.recent(variables).unwrap_or_else(|| self.declare_variable(class, ty)).id
    }
}
