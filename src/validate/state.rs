//! What a module may contain, as one value to ask.

use spirv::Op;

use super::checker::Checker;
use super::operation::Operation;
use super::{Features, Options, ValidationError};
use crate::ir::{Id, Module};

/// A module in its environment: its [`Features`], and questions about its types.
#[derive(Clone)]
pub struct State<'m> {
    module: &'m Module,
    features: Features,
}

impl<'m> State<'m> {
    /// The state of `module`, which need not be valid.
    pub fn new(module: &'m Module, options: &Options) -> Self {
        State { module, features: Features::with_options(module, options) }
    }

    /// Checks the whole module.
    ///
    /// # Errors
    ///
    /// As for [`validate`](super::validate).
    pub fn validate(&self) -> Result<(), ValidationError> {
        Checker::new(self.module, &self.features).run().map_err(|fault| {
            match self.unknown_capabilities().next() {
                Some(number) => {
                    fault.remark(format_args!("but capability {number} is not known, and may allow it"))
                }
                None => fault,
            }
            .report(self.module)
        })
    }

    /// The numbers of the declared capabilities that are newer than our grammar. If there are any,
    /// [`validate`](Self::validate) passes over the opcodes and enumerants that it does not know,
    /// and over what depends on them.
    pub fn unknown_capabilities(&self) -> impl Iterator<Item = u32> {
        super::unknown::capabilities(self.module)
    }

    /// For each of [those](Self::unknown_capabilities), a sentence that tells a user so.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let warning = |number| format!("capability {number} is not known, so what it brings is not checked");
        self.unknown_capabilities().map(warning)
    }

    /// Checks an instruction before it is added to the module, which must be valid: that its opcode
    /// is enabled and its operands have the right types. `operands` are the words after the result.
    ///
    /// It takes time linear in the module's declarations. The rules that depend on the instruction's
    /// place, such as dominance, are not checked; nor are types, variables, phis and decorations.
    ///
    /// # Errors
    ///
    /// The rule that the instruction would break.
    pub fn check_instruction(
        &self,
        op: Op,
        result_type: Option<Id>,
        operands: &[u32],
    ) -> Result<(), ValidationError> {
        let operation = Operation { op, ty: result_type.unwrap_or(Id::NONE), operands };
        Checker::new(self.module, &self.features)
            .check_prospective(operation)
            .map_err(|fault| fault.report(self.module))
    }

    /// What the capabilities, extensions, version and environment allow.
    pub fn features(&self) -> &Features {
        &self.features
    }

    /// Whether `ty` or a type inside it meets `predicate`. What a pointer points to, and the
    /// parameters of a function type, count only with `follow_pointers`.
    pub fn contains_type(&self, ty: Id, follow_pointers: bool, predicate: impl FnMut(Id) -> bool) -> bool {
        self.module.contains_type(ty, follow_pointers, predicate)
    }

    /// Whether `ty` is or holds a runtime array. Pointers are not followed.
    pub fn contains_runtime_array(&self, ty: Id) -> bool {
        self.contains_type(ty, false, |part| self.module.def(part).op() == Op::TypeRuntimeArray)
    }

    /// Whether `ty` is or holds an integer of `width` bits. Pointers are not followed.
    pub fn contains_int(&self, ty: Id, width: u32) -> bool {
        self.contains_scalar(ty, Op::TypeInt, width)
    }

    /// Whether `ty` is or holds a float of `width` bits. Pointers are not followed.
    pub fn contains_float(&self, ty: Id, width: u32) -> bool {
        self.contains_scalar(ty, Op::TypeFloat, width)
    }

    fn contains_scalar(&self, ty: Id, op: Op, width: u32) -> bool {
        self.contains_type(ty, false, |part| {
            let def = self.module.def(part);
            def.op() == op && def.word(0) == width
        })
    }

    /// Whether `ty` is or holds a scalar of [limited use](Features::is_limited_use). Pointers are
    /// not followed.
    pub fn contains_limited_use_type(&self, ty: Id) -> bool {
        self.features.contains_limited_use_type(self.module, ty)
    }

    /// The value of an integer constant that is not specializable, extended to 64 bits as the
    /// signedness of its type says.
    pub fn int_constant(&self, id: Id) -> Option<u64> {
        self.module.int_value(id).map(|value| value as u64)
    }
}
