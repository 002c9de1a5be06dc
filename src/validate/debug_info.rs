//! The operands and places of debug information (NonSemantic.Shader.DebugInfo.100 and
//! OpenCL.DebugInfo.100). The two sets share their numbers and nearly all operands, but where the
//! second has a literal the first has a constant.

use rspirv::grammar::OperandQuantifier;
use rustc_hash::FxHashMap;
use spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op};

use super::checker::Checker;
use super::error::{Checked, at};
use super::operation::Operation;
use super::pattern::{INT, UINT32};
use crate::analysis::BlockIndex;
use crate::grammar;
use crate::ir::{ExtSet, Id, Inst};

bitflags::bitflags! {
    /// What an id is, as far as debug information cares.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    struct Is: u32 {
        const NONE = 1;
        const SOURCE = 1 << 1;
        const UNIT = 1 << 2;
        const TYPE = 1 << 3;
        const BASIC = 1 << 4;
        const VECTOR = 1 << 5;
        const SIGNATURE = 1 << 6;
        const COMPOSITE = 1 << 7;
        const MEMBER = 1 << 8;
        const INHERITANCE = 1 << 9;
        const PARAMETER = 1 << 10;
        const GLOBAL = 1 << 11;
        const LOCAL = 1 << 12;
        const DECLARATION = 1 << 13;
        const FUNCTION = 1 << 14;
        const BLOCK = 1 << 15;
        const INLINED_AT = 1 << 16;
        const OPERATION = 1 << 17;
        const EXPRESSION = 1 << 18;

        const OP_STRING = 1 << 19;
        const OP_TYPE_VOID = 1 << 20;
        const OP_FUNCTION = 1 << 21;
        const OP_CONSTANT = 1 << 22;
        const ANY_CONSTANT = 1 << 23;
        const VARIABLE = 1 << 24;
        const INTEGER = 1 << 25;
        /// An `OpConstant` of a 32-bit unsigned type.
        const WORD = 1 << 26;
    }
}

/// What one operand must be.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Operand {
    /// Empty for anything at all.
    any_of: Is,
    what: &'static str,
}

macro_rules! operands {
    ($($name:ident = $($is:ident)|*, $what:literal;)*) => {
        $(const $name: Operand = Operand { any_of: Is::empty()$(.union(Is::$is))*, what: $what };)*
    };
}

operands! {
    ANY = , "";
    TEXT = OP_STRING, "an OpString";
    LITERAL = WORD, "a 32-bit unsigned OpConstant";
    CONSTANT = OP_CONSTANT, "an OpConstant";
    SIZE = OP_CONSTANT | NONE, "an OpConstant or DebugInfoNone";
    SOURCE = SOURCE, "a DebugSource";
    UNIT = UNIT, "a DebugCompilationUnit";
    SCOPE = UNIT | FUNCTION | BLOCK | COMPOSITE, "a lexical scope";
    TYPE = TYPE | NONE, "a debug type";
    GENERIC = TYPE | NONE | PARAMETER, "a debug type or a template parameter";
    RETURNED = TYPE | NONE | PARAMETER | OP_TYPE_VOID, "a debug type or OpTypeVoid";
    BASIC = BASIC, "a DebugTypeBasic";
    VECTOR = VECTOR, "a DebugTypeVector";
    SIGNATURE = SIGNATURE, "a DebugTypeFunction";
    COMPOSITE = COMPOSITE, "a DebugTypeComposite";
    MEMBER = MEMBER, "a DebugTypeMember";
    PART = MEMBER | FUNCTION | DECLARATION | INHERITANCE, "a member, a function or an inheritance";
    TEMPLATE = COMPOSITE | FUNCTION, "a DebugTypeComposite or a DebugFunction";
    PARAMETER = PARAMETER, "a template parameter";
    COUNT = ANY_CONSTANT | GLOBAL | LOCAL, "a constant or a debug variable";
    INDEX = INTEGER | GLOBAL | LOCAL, "an integer or a debug variable";
    DESCRIBED = VARIABLE | ANY_CONSTANT | EXPRESSION | NONE, "a variable, a constant, a DebugExpression or DebugInfoNone";
    STORAGE = VARIABLE, "a variable or a parameter";
    LOCAL = LOCAL, "a DebugLocalVariable";
    FUNCTION = FUNCTION, "a DebugFunction";
    DECLARATION = DECLARATION, "a DebugFunctionDeclaration";
    DEFINITION = OP_FUNCTION, "an OpFunction";
    CODE = OP_FUNCTION | NONE, "an OpFunction or DebugInfoNone";
    INLINED_AT = INLINED_AT, "a DebugInlinedAt";
    OPERATION = OPERATION, "a DebugOperation";
    EXPRESSION = EXPRESSION, "a DebugExpression";
}

/// The operands of `op`, and those that may follow any number of times.
fn operands(op: Debug, set: ExtSet) -> (&'static [Operand], &'static [Operand]) {
    use Debug::*;
    const L: Operand = LITERAL;
    let is_opencl = set == ExtSet::OpenClDebugInfo;
    match op {
        DebugCompilationUnit => (&[L, L, SOURCE, L], &[]),
        DebugSource => (&[TEXT, TEXT], &[]),
        DebugSourceContinued | DebugStoragePath => (&[TEXT], &[]),
        DebugBuildIdentifier => (&[TEXT, L], &[]),
        DebugEntryPoint => (&[FUNCTION, UNIT, TEXT, TEXT], &[]),
        DebugTypeBasic => (&[TEXT, CONSTANT, L, L, L], &[]),
        DebugTypePointer => (&[TYPE, L, L], &[]),
        DebugTypeQualifier => (&[TYPE, L], &[]),
        DebugTypeArray => (&[TYPE], &[COUNT]),
        DebugTypeVector => (&[BASIC, L], &[]),
        DebugTypeMatrix => (&[VECTOR, L], &[]),
        DebugTypedef => (&[TEXT, TYPE, SOURCE, L, L, SCOPE], &[]),
        DebugTypeFunction => (&[L, RETURNED], &[GENERIC]),
        DebugTypeEnum => (&[TEXT, TYPE, SOURCE, L, L, SCOPE, CONSTANT, L], &[CONSTANT, TEXT]),
        DebugTypeComposite => (&[TEXT, ANY, SOURCE, L, L, SCOPE, TEXT, SIZE, L], &[PART]),
        DebugTypeMember if is_opencl => {
            (&[TEXT, GENERIC, SOURCE, L, L, COMPOSITE, CONSTANT, CONSTANT, L, CONSTANT], &[])
        }
        DebugTypeMember => (&[TEXT, GENERIC, SOURCE, L, L, CONSTANT, CONSTANT, L, CONSTANT], &[]),
        DebugTypeInheritance if is_opencl => (&[COMPOSITE, COMPOSITE, CONSTANT, CONSTANT], &[]),
        DebugTypeInheritance => (&[COMPOSITE], &[]),
        DebugTypeTemplate => (&[TEMPLATE], &[PARAMETER]),
        DebugTypeTemplateParameter => (&[TEXT, TYPE, SIZE, SOURCE, L, L], &[]),
        DebugGlobalVariable => (&[TEXT, TYPE, SOURCE, L, L, SCOPE, TEXT, DESCRIBED, ANY, MEMBER], &[]),
        DebugFunction if is_opencl => {
            (&[TEXT, SIGNATURE, SOURCE, L, L, SCOPE, TEXT, L, L, CODE, DECLARATION], &[])
        }
        DebugFunction | DebugFunctionDeclaration => {
            (&[TEXT, SIGNATURE, SOURCE, L, L, SCOPE, TEXT, L, L, DECLARATION], &[])
        }
        DebugFunctionDefinition => (&[FUNCTION, DEFINITION], &[]),
        DebugLexicalBlock => (&[SOURCE, L, L, SCOPE, TEXT], &[]),
        DebugScope => (&[SCOPE, INLINED_AT], &[]),
        DebugInlinedAt => (&[L, SCOPE, INLINED_AT], &[]),
        DebugLocalVariable => (&[TEXT, GENERIC, SOURCE, L, L, SCOPE, L, L], &[]),
        DebugDeclare => (&[LOCAL, STORAGE, EXPRESSION], &[INDEX]),
        DebugValue => (&[LOCAL, ANY, EXPRESSION], &[INDEX]),
        DebugOperation => (&[], &[L]),
        DebugExpression => (&[], &[OPERATION]),
        DebugLine => (&[SOURCE, L, L, L, L], &[]),
        _ => (&[], &[]),
    }
}

fn kind(number: u32) -> Is {
    use Debug::*;
    match Debug::from_u32(number) {
        Some(DebugInfoNone) => Is::NONE,
        Some(DebugSource) => Is::SOURCE,
        Some(DebugCompilationUnit) => Is::UNIT,
        Some(DebugTypeBasic) => Is::TYPE | Is::BASIC,
        Some(DebugTypeVector) => Is::TYPE | Is::VECTOR,
        Some(DebugTypeFunction) => Is::TYPE | Is::SIGNATURE,
        Some(DebugTypeComposite) => Is::TYPE | Is::COMPOSITE,
        Some(DebugTypeMember) => Is::TYPE | Is::MEMBER,
        Some(DebugTypeInheritance) => Is::TYPE | Is::INHERITANCE,
        Some(
            DebugTypePointer | DebugTypeQualifier | DebugTypeArray | DebugTypedef | DebugTypeEnum
            | DebugTypePtrToMember | DebugTypeTemplate | DebugTypeMatrix,
        ) => Is::TYPE,
        Some(DebugTypeTemplateParameter | DebugTypeTemplateTemplateParameter) => Is::PARAMETER,
        Some(DebugGlobalVariable) => Is::GLOBAL,
        Some(DebugLocalVariable) => Is::LOCAL,
        Some(DebugFunctionDeclaration) => Is::DECLARATION,
        Some(DebugFunction) => Is::FUNCTION,
        Some(DebugLexicalBlock) => Is::BLOCK,
        Some(DebugInlinedAt) => Is::INLINED_AT,
        Some(DebugOperation) => Is::OPERATION,
        Some(DebugExpression) => Is::EXPRESSION,
        Some(_) => Is::empty(),
        // Later revisions add types.
        None => Is::TYPE,
    }
}

/// Whether instruction `number` describes code, and so belongs in a function.
pub(super) fn is_local(number: u32) -> bool {
    use Debug::*;
    matches!(
        Debug::from_u32(number),
        Some(
            DebugScope
                | DebugNoScope
                | DebugDeclare
                | DebugValue
                | DebugLine
                | DebugNoLine
                | DebugFunctionDefinition
        )
    )
}

/// Whether instruction `number` of OpenCL.DebugInfo.100 may name what follows it: its members, or its code.
pub(super) fn may_look_ahead(number: u32) -> bool {
    matches!(Debug::from_u32(number), Some(Debug::DebugTypeComposite | Debug::DebugFunction))
}

impl Checker<'_> {
    /// Checks that a definition, if `inst` is one, opens the function that it names.
    pub(super) fn check_debug_definition(&self, inst: Inst<'_>, function: Id, block: BlockIndex) -> Checked {
        ensure!(
            self.module.ext_inst(inst)
                != Some((ExtSet::ShaderDebugInfo, Debug::DebugFunctionDefinition as u32))
                || block == 0 && inst.id(3) == function,
            "the instruction must be in the entry block of the function that it names"
        );
        Ok(())
    }

    /// The value of an operand that is a literal in one set, and a constant in the other.
    fn debug_literal(&self, set: ExtSet, word: u32) -> u64 {
        if set == ExtSet::OpenClDebugInfo {
            word.into()
        } else {
            self.module.int_constant(Id(word)).unwrap_or(0)
        }
    }

    /// Whether the debug variable `id` can give the length of an array.
    fn is_debug_count(&self, set: ExtSet, id: Id) -> bool {
        const UNSIGNED: u64 = 6;
        let Some(&ty) = self.module.def(id).operands().get(3) else { return true };
        match *self.module.def(Id(ty)).operands() {
            [_, _, _, size, encoding, ..] if self.debug_kind(Id(ty), set).contains(Is::BASIC) => {
                matches!(self.module.int_constant(Id(size)), Some(32 | 64))
                    && self.debug_literal(set, encoding) == UNSIGNED
            }
            _ => true,
        }
    }

    fn debug_kind(&self, id: Id, set: ExtSet) -> Is {
        let def = self.module.def(id);
        let mut is = match def.op() {
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR if self.module.ext_set(def.id(0)) == set => {
                return kind(def.word(1));
            }
            Op::String => Is::OP_STRING,
            Op::TypeVoid => Is::OP_TYPE_VOID,
            Op::Function => return Is::OP_FUNCTION,
            Op::Variable | Op::UntypedVariableKHR | Op::FunctionParameter => Is::VARIABLE,
            Op::Constant if self.fits(def.ty(), UINT32) => Is::ANY_CONSTANT | Is::OP_CONSTANT | Is::WORD,
            Op::Constant => Is::ANY_CONSTANT | Is::OP_CONSTANT,
            op if op.is_constant() => Is::ANY_CONSTANT,
            _ => Is::empty(),
        };
        is.set(Is::INTEGER, self.fits(def.ty(), INT));
        is
    }

    /// Checks instruction `number` of one of the two sets. `it` has the operands after the number.
    pub(super) fn check_debug_info(&self, set: ExtSet, number: u32, it: Operation<'_>) -> Checked {
        let (Some(op), Some(info)) = (Debug::from_u32(number), set.instruction(number)) else {
            return Ok(());
        };
        let needed = info.operands.iter().filter(|each| each.quantifier == OperandQuantifier::One).count();
        ensure!(it.operands.len() >= needed, "{op:?} needs {needed} operands");
        let (first, rest) = operands(op, set);
        let has_literals = set == ExtSet::OpenClDebugInfo;
        for (at, (id, &wanted)) in it.ids_from(0).zip(first.iter().chain(rest.iter().cycle())).enumerate() {
            ensure!(
                wanted.any_of.is_empty()
                    || has_literals && wanted.any_of == Is::WORD
                    || self.debug_kind(id, set).intersects(wanted.any_of),
                "operand {} ({id}) of {op:?} must be {}",
                at + 1,
                wanted.what
            );
        }
        let literal = |at| self.debug_literal(set, it.word(at));
        match op {
            Debug::DebugTypeVector | Debug::DebugTypeMatrix => ensure!(
                (1..=4).contains(&literal(1)) || literal(1) > 4 && self.may_have_long_vectors(),
                "the count must be 1 to 4"
            ),
            Debug::DebugTypeArray => {
                for count in it.ids_from(1) {
                    if self.op_of(count).is_constant() {
                        self.expect(count, INT, "each count")?;
                    } else {
                        ensure!(
                            self.is_debug_count(set, count),
                            "the count {count} must be unsigned, of 32 or 64 bits"
                        );
                    }
                }
            }
            Debug::DebugLine => {
                let (start, end) = ((literal(1), literal(3)), (literal(2), literal(4)));
                ensure!(start.0 > 0, "lines are counted from 1");
                ensure!(start <= end, "the range must not end before it starts");
            }
            _ => {}
        }
        Ok(())
    }

    /// Checks that lines and columns lie within the text of their source, where that is given.
    pub(super) fn check_debug_positions(&self) -> Checked {
        let module = self.module;
        let is_checked = |set| matches!(set, ExtSet::ShaderDebugInfo | ExtSet::OpenClDebugInfo);
        if !module.imports.iter().any(|&(_, set)| is_checked(set)) {
            return Ok(());
        }
        let debug_op = |inst: Inst<'_>| {
            let (_, number) = module.ext_inst(inst).filter(|&(set, _)| is_checked(set))?;
            Debug::from_u32(number)
        };
        // The length of each line of each source.
        let (mut sources, mut latest) = (FxHashMap::<Id, Vec<u64>>::default(), Id::NONE);
        for inst in module.globals().iter().map(|&handle| module.inst(handle)) {
            let text = match (debug_op(inst), inst.operands()) {
                (Some(Debug::DebugSource), &[_, _, _, text]) => {
                    latest = inst.result();
                    text
                }
                (Some(Debug::DebugSourceContinued), &[_, _, text]) => text,
                _ => continue,
            };
            let lines = sources.entry(latest).or_default();
            let mut length = lines.pop().unwrap_or(0);
            for byte in grammar::string_bytes(module.def(Id(text)).operands()) {
                if byte == b'\n' {
                    lines.push(std::mem::take(&mut length));
                } else {
                    length += 1;
                }
            }
            lines.push(length);
        }
        module.instructions().try_for_each(|handle| {
            let inst = module.inst(handle);
            let Some(op) = debug_op(inst) else { return Ok(()) };
            let set = module.ext_set(inst.id(0));
            let (source, line, column) = match operands(op, set).0 {
                _ if op == Debug::DebugLine => (0, 2, 4),
                all => match all.windows(3).position(|three| three == [SOURCE, LITERAL, LITERAL]) {
                    Some(source) => (source, source + 1, source + 2),
                    None => return Ok(()),
                },
            };
            let operand = |at: usize| Id(inst.operands().get(at + 2).copied().unwrap_or(0));
            let Some(lines) = sources.get(&operand(source)) else { return Ok(()) };
            let [line, column] = [line, column].map(|at| self.debug_literal(set, operand(at).0));
            let Some(index) = line.checked_sub(1) else { return Ok(()) };
            at(handle, || match lines.get(index as usize) {
                Some(&length) if column <= length + 1 => Ok(()),
                Some(_) => fail!("line {line} of the source has no column {column}"),
                None => fail!("the source has no line {line}"),
            })
        })
    }
}
