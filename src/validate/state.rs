//! What a module may contain, as one value to ask.

use spirv::Op;

use super::{Features, Options};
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
