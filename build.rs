//! Restates rspirv's grammar as constants, for `src/grammar/base.rs`.
//!
//! rspirv's tables can be read only at run time. From constants, the compiler derives our own.

use std::fmt::{self, Write};
use std::path::Path;

use rspirv::dr::Operand;
use rspirv::grammar::{self, LogicalOperand};
use spirv::{Capability, Op};

/// Every enumerant is below this number.
const ENUMERANT_LIMIT: u32 = 1 << 16;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut out = String::new();
    instructions(&mut out)?;
    extended_instructions(&mut out)?;
    parameters(&mut out)?;
    implied_capabilities(&mut out)?;
    let folder = std::env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?;
    std::fs::write(Path::new(&folder).join("base.rs"), out)?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}

fn instructions(out: &mut String) -> fmt::Result {
    let mut entries: Vec<_> = grammar::INSTRUCTION_TABLE.iter().collect();
    writeln!(out, "pub(super) const INSTRUCTIONS: &[Instruction] = &[")?;
    for entry in &entries {
        let (op, name, extensions) = (entry.opcode, entry.opname, entry.extensions);
        let (capabilities, operands) = (capabilities(entry.capabilities), operands(entry.operands));
        writeln!(
            out,
            "Instruction {{ op: Op::{op:?}, opcode: {}, name: {name:?}, class: Class::{}, \
             capabilities: {capabilities}, extensions: &{extensions:?}, operands: {operands} }},",
            op as u16,
            class(op),
        )?;
    }
    writeln!(out, "];")?;
    entries.sort_by_key(|entry| entry.opname);
    let opcodes: Vec<_> = entries.iter().map(|entry| entry.opcode as u16).collect();
    writeln!(out, "pub(super) static OPCODES_BY_NAME: [u16; {}] = {opcodes:?};", opcodes.len())
}

/// The grammar does not class the vendors' types as such.
fn class(op: Op) -> &'static str {
    match op {
        Op::TypeTaskSequenceALTERA => "Type",
        _ if op.is_type() || (Op::TypeVmeImageINTEL..=Op::TypeAvcSicResultINTEL).contains(&op) => "Type",
        _ if op.is_constant() => "Constant",
        _ if op.is_annotation() => "Annotation",
        _ => "Other",
    }
}

/// The operands of each instruction of the sets that code is made of.
fn extended_instructions(out: &mut String) -> fmt::Result {
    for (name, table) in [
        ("GLSL", &grammar::GLSL_STD_450_INSTRUCTION_TABLE),
        ("OPENCL", &grammar::OPENCL_STD_100_INSTRUCTION_TABLE),
    ] {
        writeln!(out, "pub(super) const {name}: &[(usize, &[LogicalOperand])] = &[")?;
        for entry in table.iter() {
            writeln!(out, "({}, {}),", u32::from(entry.opcode), operands(entry.operands))?;
        }
        writeln!(out, "];")?;
    }
    Ok(())
}

/// A function from each value, or mask bit, of the kinds that have parameters to its parameters.
fn parameters(out: &mut String) -> fmt::Result {
    macro_rules! known {
        (masks: $($mask:ident)*; values: $($value:ident)*;) => {[
            $((stringify!($mask), (0..32).filter_map(|bit| {
                Some((1 << bit, Operand::$mask(spirv::$mask::from_bits(1 << bit)?)))
            }).collect::<Vec<(u32, Operand)>>()),)*
            $((stringify!($value), (0..ENUMERANT_LIMIT).filter_map(|value| {
                Some((value, Operand::$value(spirv::$value::from_u32(value)?)))
            }).collect()),)*
        ]};
    }
    let kinds = known! {
        masks: MemoryAccess LoopControl ImageOperands TensorAddressingOperands TensorOperands;
        values: Decoration ExecutionMode;
    };
    writeln!(out, "pub(super) const fn is_parametric(kind: Kind) -> bool {{ matches!(kind,")?;
    kinds.iter().try_for_each(|(kind, _)| write!(out, " | Kind::{kind}"))?;
    writeln!(out, ") }}")?;
    writeln!(out, "pub(super) const fn parameters(kind: Kind, value: u32)")?;
    writeln!(out, "-> Option<&'static [LogicalOperand]> {{ Some(match (kind, value) {{")?;
    for (kind, values) in kinds {
        for (value, operand) in values {
            writeln!(out, "(Kind::{kind}, {value}) => {},", operands(&operand.additional_operands()))?;
        }
    }
    writeln!(out, "_ => return None }}) }}")
}

fn implied_capabilities(out: &mut String) -> fmt::Result {
    writeln!(out, "pub(super) fn implied(capability: Capability) -> &'static [Capability] {{")?;
    writeln!(out, "match capability {{")?;
    for capability in (0..ENUMERANT_LIMIT).filter_map(Capability::from_u32) {
        let implied = Operand::Capability(capability).required_capabilities();
        if !implied.is_empty() {
            writeln!(out, "Capability::{capability:?} => {},", capabilities(&implied))?;
        }
    }
    writeln!(out, "_ => &[] }} }}")
}

fn capabilities(capabilities: &[Capability]) -> String {
    slice(capabilities.iter().map(|capability| format!("Capability::{capability:?}")))
}

fn operands(operands: &[LogicalOperand]) -> String {
    slice(operands.iter().map(|LogicalOperand { kind, quantifier }| {
        format!("LogicalOperand {{ kind: Kind::{kind:?}, quantifier: Quantifier::{quantifier:?} }}")
    }))
}

fn slice(items: impl Iterator<Item = String>) -> String {
    format!("&[{}]", items.collect::<Vec<_>>().join(", "))
}
