//! Debug information, in the forms of NonSemantic.Shader.DebugInfo.100 that glslang's `-gV` writes.

use spirv_fold::spirv::Op;

use super::builder::{Builder, FILE, Id};
use super::types::U32;

const COMPILATION_UNIT: u32 = 1;
const TYPE_BASIC: u32 = 2;
const TYPE_FUNCTION: u32 = 8;
const FUNCTION: u32 = 20;
const SCOPE: u32 = 23;
const LOCAL_VARIABLE: u32 = 26;
const DECLARE: u32 = 28;
const VALUE: u32 = 29;
const EXPRESSION: u32 = 31;
const SOURCE: u32 = 35;
const FUNCTION_DEFINITION: u32 = 101;
const LINE: u32 = 103;

/// What all of a module's debug instructions refer to. Everything is named after the file, and is a word.
#[derive(Clone, Copy)]
pub struct DebugInfo {
    pub set: Id,
    source: Id,
    unit: Id,
    word: Id,
    signature: Id,
    expression: Id,
}

impl Builder<'_> {
    fn describe(&mut self, set: Id, instruction: u32, operands: &[Id]) -> Id {
        let void = self.declare_type(Op::TypeVoid, &[]);
        self.global(Op::ExtInst, void, &[&[set, instruction], operands].concat())
    }

    /// Adds a debug instruction to the current block.
    fn remark(&mut self, set: Id, instruction: u32, operands: &[Id]) {
        let void = self.declare_type(Op::TypeVoid, &[]);
        self.emit_typed(Op::ExtInst, void, &[&[set, instruction], operands].concat());
    }

    pub fn start_debug_info(&mut self) {
        let (set, void) = (self.fresh(), self.declare_type(Op::TypeVoid, &[]));
        let [zero, one, two, four, unsigned, width] = [0, 1, 2, 4, 6, 32].map(|bits| self.splat(U32, bits));
        let source = self.describe(set, SOURCE, &[FILE]);
        self.debug = Some(DebugInfo {
            set,
            source,
            unit: self.describe(set, COMPILATION_UNIT, &[one, four, source, two]),
            word: self.describe(set, TYPE_BASIC, &[FILE, width, unsigned, zero]),
            signature: self.describe(set, TYPE_FUNCTION, &[zero, void]),
            expression: self.describe(set, EXPRESSION, &[]),
        });
    }

    /// A line number that later statements do not repeat.
    fn line(&mut self) -> Id {
        self.splat(U32, self.steps.len() as u64 + 1)
    }

    /// Describes the function that begins, and gives its scope.
    pub fn describe_function(&mut self) -> Option<Id> {
        let DebugInfo { set, source, unit, signature, .. } = self.debug?;
        let (line, zero) = (self.line(), self.splat(U32, 0));
        Some(self.describe(set, FUNCTION, &[FILE, signature, source, line, zero, unit, FILE, zero, line]))
    }

    /// Ties the function to its description, unless that is done. It must be in the entry block.
    pub fn define_described(&mut self) {
        if let (Some(debug), Some(scope), Some(id)) =
            (self.debug, self.function.debug_scope, self.function.undescribed.take())
        {
            self.remark(debug.set, FUNCTION_DEFINITION, &[scope, id]);
        }
    }

    /// Says where in the source the next statement is.
    pub fn locate(&mut self) {
        let (Some(debug), Some(scope)) = (self.debug, self.function.debug_scope) else { return };
        let (line, zero) = (self.line(), self.splat(U32, 0));
        self.remark(debug.set, SCOPE, &[scope]);
        self.remark(debug.set, LINE, &[debug.source, line, line, zero, zero]);
    }

    /// Gives a Function variable, or a value, a name in the source.
    pub fn describe_local(&mut self, id: Id, is_variable: bool) {
        let (Some(debug), Some(scope)) = (self.debug, self.function.debug_scope) else { return };
        let (line, zero) = (self.line(), self.splat(U32, 0));
        let local = self.describe(
            debug.set,
            LOCAL_VARIABLE,
            &[FILE, debug.word, debug.source, line, zero, scope, zero],
        );
        self.remark(debug.set, if is_variable { DECLARE } else { VALUE }, &[local, id, debug.expression]);
    }
}
