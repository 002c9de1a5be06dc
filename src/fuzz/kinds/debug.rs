//! Lines and debug information, which must neither change a result nor be left dangling.

use spirv::Op;

use super::Rewrite;
use crate::fuzz::context::{Context, Point};
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::fields::Descriptor;
use crate::fuzz::pick::Picker;
use crate::fuzz::values::Scalar;
use crate::grammar::{self, Section};
use crate::ir::{ExtSet, Id, Inst};

const FILE: &str = "variant";

fn encoded(text: &str) -> Vec<u32> {
    let mut words = Vec::new();
    grammar::encode_string(text.as_bytes(), &mut words);
    words
}

/// Finds or adds the instruction that gives `text` an id. It takes a fresh id either way.
fn named(edit: &mut Edit<'_>, section: Section, op: Op, text: &str) -> Option<Id> {
    let words = encoded(text);
    let existing = edit.module().insts_in(section).find(|inst| inst.op() == op && inst.operands() == words);
    match existing.map(Inst::result) {
        Some(id) => edit.fresh().map(|_| id),
        None => edit.add_definition(section, op, &words),
    }
}

fn string(edit: &mut Edit<'_>, text: &str) -> Option<Id> {
    named(edit, Section::Sources, Op::String, text)
}

record! {
    /// Adds an `OpLine`, or for line 0 an `OpNoLine`.
    AddLine { before: Descriptor, line: u32 }
}

impl Rewrite for AddLine {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        Some(Self { before: cx.describe(pick.point(|point| cx.is_gap(point))?), line: pick.below(8) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        edit.seek(edit.cx.gap(self.before)?);
        if self.line == 0 {
            return edit.statement(Op::NoLine, &[]);
        }
        let file = string(edit, FILE)?;
        edit.statement(Op::Line, &[file.0, self.line, 0])
    }
}

/// The instructions of NonSemantic.Shader.DebugInfo.100 that we write.
#[derive(Clone, Copy)]
enum Debug {
    CompilationUnit = 1,
    TypeBasic = 2,
    LocalVariable = 26,
    Declare = 28,
    Value = 29,
    Expression = 31,
    Source = 35,
}

/// Writes instructions of that set.
struct DebugWriter {
    set: Id,
    void: Id,
}

impl DebugWriter {
    fn new(edit: &mut Edit<'_>) -> Option<Self> {
        let extension = encoded("SPV_KHR_non_semantic_info");
        let has_extension =
            edit.module().insts_in(Section::Extensions).any(|inst| inst.operands() == extension);
        if !has_extension && !edit.cx.features.is_at_least(6) {
            edit.add_statement(Section::Extensions, Op::Extension, &extension);
        }
        let set = named(edit, Section::Imports, Op::ExtInstImport, "NonSemantic.Shader.DebugInfo.100")?;
        if edit.module().ext_set(set) != ExtSet::ShaderDebugInfo {
            edit.module_mut().imports.push((set, ExtSet::ShaderDebugInfo));
        }
        Some(DebugWriter { set, void: edit.void()? })
    }

    fn operands(&self, instruction: Debug, ids: &[Id]) -> Vec<u32> {
        [self.set.0, instruction as u32].into_iter().chain(ids.iter().map(|id| id.0)).collect()
    }

    /// Finds or adds a global instruction. It takes a fresh id either way.
    fn declare(&self, edit: &mut Edit<'_>, instruction: Debug, ids: &[Id]) -> Option<Id> {
        let words = self.operands(instruction, ids);
        let is_same = |inst: &Inst<'_>| inst.op() == Op::ExtInst && inst.operands() == words;
        let existing = edit.module().insts_in(Section::Globals).find(is_same).map(Inst::result);
        match existing {
            Some(id) => edit.fresh().map(|_| id),
            None => edit.global(Op::ExtInst, self.void, &words),
        }
    }
}

record! {
    /// Describes a scalar as the value of a source variable, or a variable that holds one as its home.
    AddDebugInfo { value: Id, before: Descriptor }
}

impl AddDebugInfo {
    /// The instruction that describes `value`, and the type of the source variable.
    fn description(cx: &Context<'_>, value: Inst<'_>) -> Option<(Debug, Scalar)> {
        let is_local = value.op() == Op::Variable && value.word(0) == spirv::StorageClass::Function as u32;
        let (instruction, ty) = if is_local {
            (Debug::Declare, cx.module.pointee(value.ty())?)
        } else {
            (Debug::Value, value.ty())
        };
        cx.shape(ty).filter(|&(_, lanes)| lanes == 1).map(|(scalar, _)| (instruction, scalar))
    }
}

impl Rewrite for AddDebugInfo {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        require(cx.features.is_shader())?;
        let def = pick.point(|point| Self::description(cx, cx.inst(point)).is_some())?;
        let at = (def.at + 1).max(cx.block(def).body_start(cx.module));
        Some(Self { value: cx.inst(def).result(), before: cx.describe(Point { at, ..def }) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        edit.seek(cx.gap(self.before).filter(|&point| cx.is_available(self.value, point))?);
        let (instruction, scalar) =
            Self::description(cx, cx.module.def(self.value)).filter(|_| cx.features.is_shader())?;
        let (type_name, encoding) = match scalar {
            Scalar::Bool => ("bool", 2),
            Scalar::Float { .. } => ("float", 3),
            Scalar::Int { signed: true, .. } => ("int", 4),
            Scalar::Int { signed: false, .. } => ("uint", 6),
        };
        let debug = DebugWriter::new(edit)?;
        let (file, type_name, name) = (string(edit, FILE)?, string(edit, type_name)?, string(edit, "local")?);
        let mut number = |number: u32| edit.scalar(Scalar::U32, number.into());
        let (zero, one, dwarf, size, encoding) =
            (number(0)?, number(1)?, number(4)?, number(scalar.width().max(8))?, number(encoding)?);
        let source = debug.declare(edit, Debug::Source, &[file])?;
        let unit = debug.declare(edit, Debug::CompilationUnit, &[one, dwarf, source, zero])?;
        let ty = debug.declare(edit, Debug::TypeBasic, &[type_name, size, encoding, zero])?;
        let local = debug.declare(edit, Debug::LocalVariable, &[name, ty, source, one, zero, unit, zero])?;
        let expression = debug.declare(edit, Debug::Expression, &[])?;
        edit.value(Op::ExtInst, debug.void, &debug.operands(instruction, &[local, self.value, expression]))
            .map(drop)
    }
}
