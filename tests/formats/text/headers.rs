//! Agreement with the grammar that Khronos publishes. The assembler, the disassembler and the reader
//! share their tables, so an instruction that assembles to the right words has the right layout.

use std::collections::BTreeMap;

use serde_json::Value;
use spirv_fold::text::{assemble, disassemble_raw};

use spirv_fold_testing::external;

/// What the samples name: the id 1, a type of 32 bits.
const HEAD: &str = "%1 = OpTypeInt 32 0\n";

/// These have lost their result since the release of the headers that `scripts/prepare` installs.
/// `newer.spvasm` has them.
const REVISED: [&str; 3] =
    ["OpReadPipeBlockingALTERA", "OpWritePipeBlockingALTERA", "OpCompositeConstructContinuedINTEL"];

fn grammar(name: &str) -> Value {
    let path = external::path(&format!("headers/include/spirv/unified1/{name}.grammar.json"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn list<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// The name of an instruction or an enumerant, and its aliases.
fn names<'a>(value: &'a Value, key: &str) -> Vec<&'a str> {
    [&value[key]].into_iter().chain(list(value, "aliases")).map(text).collect()
}

/// Operands, as text and as words.
#[derive(Default)]
struct Sample {
    text: String,
    words: Vec<u32>,
}

impl Sample {
    fn push(&mut self, text: &str, words: &[u32]) {
        self.text += &format!(" {text}");
        self.words.extend(words);
    }
}

struct Kinds<'g>(BTreeMap<&'g str, &'g Value>);

/// An enumerant to put in a sample: its kind, its entry and how to spell it.
type Choice<'g> = (&'g str, &'g Value, &'g str);

impl<'g> Kinds<'g> {
    fn of(grammar: &'g Value) -> Self {
        Kinds(list(grammar, "operand_kinds").iter().map(|kind| (text(&kind["kind"]), kind)).collect())
    }

    /// Adds `operands` to `sample`. A full one has each that is optional, and twice each that repeats.
    fn operands(&self, sample: &mut Sample, operands: &[Value], is_full: bool, choice: Option<Choice<'_>>) {
        for operand in operands {
            let count = match operand["quantifier"].as_str() {
                Some("?") => usize::from(is_full),
                Some("*") => 2 * usize::from(is_full),
                _ => 1,
            };
            (0..count).for_each(|_| self.operand(sample, text(&operand["kind"]), choice));
        }
    }

    fn operand(&self, sample: &mut Sample, kind: &str, choice: Option<Choice<'_>>) {
        match kind {
            "IdResult" => sample.words.push(2),
            "LiteralString" => sample.push("\"a\"", &[0x61]),
            "LiteralFloat" => sample.push("2", &[0x4000_0000]),
            "LiteralInteger" | "LiteralContextDependentNumber" => sample.push("7", &[7]),
            "LiteralSpecConstantOpInteger" => sample.push("Not %1", &[200, 1]),
            _ if kind.starts_with("Id") => sample.push("%1", &[1]),
            _ if kind.starts_with("Pair") => {
                list(self.0[kind], "bases").iter().for_each(|half| self.operand(sample, text(half), None))
            }
            _ => {
                let first = &self.0[kind]["enumerants"][0];
                let (_, enumerant, name) = choice.filter(|choice| choice.0 == kind).unwrap_or((
                    kind,
                    first,
                    text(&first["enumerant"]),
                ));
                let value = match &enumerant["value"] {
                    Value::String(hex) => u32::from_str_radix(&hex[2..], 16).unwrap(),
                    number => number.as_u64().unwrap() as u32,
                };
                sample.push(name, &[value]);
                self.operands(sample, list(enumerant, "parameters"), true, choice);
            }
        }
    }

    /// Whether a sample of `instruction` assembles to its words, and is listed without raw words.
    fn check(
        &self,
        instruction: &Value,
        name: &str,
        is_full: bool,
        choice: Option<Choice<'_>>,
    ) -> Option<String> {
        let (operands, mut sample) = (list(instruction, "operands"), Sample::default());
        self.operands(&mut sample, operands, is_full, choice);
        let result = if has(instruction, "IdResult") { "%2 = " } else { "" };
        let line = format!("{result}{name}{}", sample.text);
        let first = (1 + sample.words.len() as u32) << 16 | instruction["opcode"].as_u64().unwrap() as u32;
        let Ok(words) = assemble(&format!("{HEAD}{line}")) else { return Some(format!("refused: {line}")) };
        let listing = disassemble_raw(&words).unwrap();
        let is_spelt = !listing.contains('!') && assemble(&listing).as_ref() == Ok(&words);
        (words[9..] != [&[first], &sample.words[..]].concat() || !is_spelt).then_some(line)
    }
}

fn has(instruction: &Value, kind: &str) -> bool {
    list(instruction, "operands").iter().any(|operand| operand["kind"] == kind)
}

#[test]
#[ignore = "needs the SPIR-V headers"]
fn every_instruction_is_known() {
    let core = grammar("spirv.core");
    let (kinds, mut faults) = (Kinds::of(&core), Vec::new());
    assert!(list(&core, "instructions").len() > 800);
    for instruction in list(&core, "instructions") {
        if !has(instruction, "LiteralExtInstInteger") && !REVISED.contains(&text(&instruction["opname"])) {
            for name in names(instruction, "opname") {
                faults.extend([false, true].map(|is_full| kinds.check(instruction, name, is_full, None)));
            }
        }
    }
    assert_eq!(faults.into_iter().flatten().collect::<Vec<_>>(), [""; 0]);
}

#[test]
#[ignore = "needs the SPIR-V headers"]
fn every_enumerant_is_known() {
    let core = grammar("spirv.core");
    let (kinds, mut faults) = (Kinds::of(&core), Vec::new());
    for (&kind, entry) in &kinds.0 {
        let Some(user) = list(&core, "instructions").iter().find(|user| has(user, kind)) else {
            // The kind is a parameter of a decoration or a mode, or only the value of a constant.
            for (op, owner) in [("OpDecorate", "Decoration"), ("OpExecutionMode", "ExecutionMode")] {
                let takes_it = |taker: &&Value| list(taker, "parameters").iter().any(|it| it["kind"] == kind);
                let Some(taker) = list(kinds.0[owner], "enumerants").iter().find(takes_it) else { continue };
                for enumerant in list(entry, "enumerants") {
                    for name in names(enumerant, "enumerant") {
                        let mut sample = Sample::default();
                        kinds.operands(
                            &mut sample,
                            list(taker, "parameters"),
                            true,
                            Some((kind, enumerant, name)),
                        );
                        let line = format!("{op} %1 {}{}", text(&taker["enumerant"]), sample.text);
                        let is_right = assemble(&line).is_ok_and(|words| words[8..] == sample.words);
                        faults.push((!is_right).then_some(line));
                    }
                }
            }
            continue;
        };
        for enumerant in list(entry, "enumerants") {
            for name in names(enumerant, "enumerant") {
                faults.push(kinds.check(user, text(&user["opname"]), true, Some((kind, enumerant, name))));
            }
        }
    }
    assert!(faults.len() > 1000);
    assert_eq!(faults.into_iter().flatten().collect::<Vec<_>>(), [""; 0]);
}

#[test]
#[ignore = "needs the SPIR-V headers"]
fn every_extended_instruction_of_shaders_and_kernels_is_known() {
    for (file, import) in [
        ("glsl.std.450", "GLSL.std.450"),
        ("opencl.std.100", "OpenCL.std"),
        ("nonsemantic.shader.debuginfo", "NonSemantic.Shader.DebugInfo.101"),
    ] {
        let (core, set) = (grammar("spirv.core"), grammar(&format!("extinst.{file}")));
        for instruction in list(&set, "instructions") {
            let mut sample = Sample::default();
            sample.push(text(&instruction["opname"]), &[instruction["opcode"].as_u64().unwrap() as u32]);
            Kinds::of(&core).operands(&mut sample, list(instruction, "operands"), true, None);
            let line =
                format!("%3 = OpExtInstImport \"{import}\" {HEAD} %2 = OpExtInst %1 %3{}", sample.text);
            let words = assemble(&line).unwrap();
            assert!(words.ends_with(&sample.words), "{line}");
            assert!(disassemble_raw(&words).unwrap().contains(&sample.text), "{line}");
        }
    }
}
