//! Runs the files in `cases/`, where each instruction is followed by what it must fold to.
//!
//! ```text
//! %sum = OpIAdd %u32 %x u32(3)    ; stays
//! OpIAdd %u32 %sum u32(4)         ; => OpIAdd %x u32(7)
//! OpUDiv %u32 u32(1) u32(0)       ; undefined
//! ```
//!
//! The text is assembly with three conveniences: an unused result needs no name; `u32(3)` and
//! `f32x2(1,undef)` declare constants; and the order of declarations is free. `left` marks an
//! instruction that stays for a reason other than being undefined. A line `; module` starts a new
//! module, and may go on with `kernel`, `fast-math`, `regroup`, `storage-only` or `ill-typed`. A new
//! instruction inside an answer stands in square brackets.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use spirv_fold::fold::{Arg, Fold, Folder, Outcome, Registry, Value};
use spirv_fold::ir::{Id, Type};
use spirv_fold::spirv::Op;
use spirv_fold::{Module, Options, validate};

const PRELUDE: &str = include_str!("cases/prelude.spvasm");
const SHADER: &str =
    "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"
    OpExecutionMode %main LocalSize 1 1 1\n%std = OpExtInstImport \"GLSL.std.450\"\n";
const KERNEL: &str = "OpCapability Kernel\nOpCapability Addresses\nOpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %main \"main\"\n%std = OpExtInstImport \"OpenCL.std\"\n";
const NARROW: &str = "OpCapability Int8\nOpCapability Int16\nOpCapability Float16\n";

/// One module's text, taken apart.
#[derive(Default)]
struct Source {
    declarations: String,
    code: String,
    /// The id of each constant written in the short form.
    constants: HashMap<String, String>,
    names: Vec<String>,
    /// Each line that makes a claim, its result, and the claim's words.
    claims: Vec<(String, String, Vec<String>)>,
}

impl Source {
    /// `word`, or the id of the constant that it spells.
    fn operand(&mut self, word: &str) -> String {
        let Some((ty, lanes)) = word.strip_suffix(')').and_then(|word| word.split_once('(')) else {
            return word.into();
        };
        if let Some(id) = self.constants.get(word) {
            return id.clone();
        }
        let definition = match (ty.split_once('x'), lanes) {
            (_, "undef") => format!("OpUndef %{ty}"),
            (_, "null") => format!("OpConstantNull %{ty}"),
            (Some((scalar, _)), _) => {
                lanes.split(',').fold(format!("OpConstantComposite %{ty}"), |text, lane| {
                    text + " " + &self.operand(&format!("{scalar}({lane})"))
                })
            }
            (_, "true") => "OpConstantTrue %bool".into(),
            (_, "false") => "OpConstantFalse %bool".into(),
            (_, "inf" | "-inf" | "nan") => {
                let exponent = [("f16", 16), ("f32", 128), ("f64", 1024), ("bf16", 128), ("e5m2", 16)];
                let exponent = exponent.iter().find(|each| each.0 == ty).unwrap().1;
                format!(
                    "OpConstant %{ty} {}p+{exponent}",
                    lanes.replace("inf", "0x1").replace("nan", "0x1.8")
                )
            }
            _ => format!("OpConstant %{ty} {lanes}"),
        };
        let id = format!("%k{}", self.constants.len());
        self.constants.insert(word.into(), id.clone());
        self.names.push(id.clone());
        writeln!(self.declarations, "{id} = {definition}").unwrap();
        id
    }

    fn add(&mut self, line: &str) {
        let (text, comment) = line.split_once(';').unwrap_or((line, ""));
        let mut words: Vec<String> = text.split_whitespace().map(|word| self.operand(word)).collect();
        if words.is_empty() {
            return;
        }
        if !comment.is_empty() {
            if words[1] != "=" {
                words.splice(0..0, [format!("%r{}", self.claims.len()), "=".into()]);
            }
            let claim = comment.split_whitespace().map(|word| self.operand(word)).collect();
            self.claims.push((line.into(), words[0].clone(), claim));
        }
        let is_named = words.get(1).is_some_and(|word| word == "=");
        if is_named {
            self.names.push(words[0].clone());
        }
        let op = &words[if is_named { 2 } else { 0 }];
        let heads = [
            "OpType",
            "OpConstant",
            "OpSpec",
            "OpDecorate",
            "OpCapa",
            "OpExtension",
            "OpExec",
            "OpEntry",
            "OpVariable",
        ];
        let is_declaration = heads.iter().any(|head| op.starts_with(head));
        *(if is_declaration { &mut self.declarations } else { &mut self.code }) += &(words.join(" ") + "\n");
    }
}

/// A constant with everything spelled out, so that equal values read the same.
fn show(module: &Module, id: Id) -> String {
    let def = module.inst(module.definition(id).unwrap());
    match def.op() {
        Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantNull | Op::Undef => {
            format!("{:?}:{:x?}", def.result_type().unwrap(), Value::of(module, id).unwrap())
        }
        Op::ConstantComposite => {
            format!(
                "{:?}:{:?}",
                def.result_type().unwrap(),
                def.ids().map(|id| show(module, id)).collect::<Vec<_>>()
            )
        }
        _ => id.to_string(),
    }
}

fn show_value(module: &mut Module, ty: Id, value: &Value) -> String {
    let id = value.intern(module, ty).unwrap();
    show(module, id)
}

/// `outcome` in the words of a claim.
fn show_outcome(module: &mut Module, ty: Id, outcome: &Outcome) -> Vec<String> {
    let mut words = vec!["=>".to_string()];
    match outcome {
        Outcome::Unchanged => words[0] = "stays".into(),
        Outcome::Left(reason) => words[0] = if reason.is_undefined() { "undefined" } else { "left" }.into(),
        Outcome::Folded { fold: Fold::Const(value), .. } => words.push(show_value(module, ty, value)),
        Outcome::Folded { fold: Fold::Same(id), .. } => words.push(show(module, *id)),
        Outcome::Folded { fold: Fold::Rewrite(op, arguments), .. } => {
            words.push(format!("Op{op:?}"));
            words.extend(arguments.iter().map(|argument| match argument {
                Arg::Id(id) => show(module, *id),
                Arg::Literal(word) => word.to_string(),
                Arg::Const(ty, value) => show_value(module, *ty, value),
                Arg::Inner(op, [a, b]) => format!("[ Op{op:?} {} {} ]", show(module, *a), show(module, *b)),
                other => panic!("{other:?} is new"),
            }));
        }
        Outcome::Folded { fold: Fold::ConstAndStore { result, pointer, stored }, .. } => {
            let pointer_type = module.inst(module.definition(*pointer).unwrap()).result_type().unwrap();
            let Type::Pointer { pointee: Some(pointee), .. } = module.ty(pointer_type) else {
                panic!("not a pointer")
            };
            words.extend([
                show_value(module, ty, result),
                "storing".into(),
                show_value(module, pointee, stored),
            ]);
        }
        other => panic!("{other:?} is new"),
    }
    words
}

/// Checks one module, and gives the names of the rules that applied.
fn check(text: &str, failures: &mut Vec<String>) -> Vec<&'static str> {
    let (flags, text) = text.split_once('\n').unwrap();
    let has = |flag| flags.split([' ', ':']).any(|word| word == flag);
    // A kernel has no signed types, and a type for storage only cannot be a parameter.
    let is_wanted = |line: &&str| {
        !(has("kernel") && line.contains("%i") || has("storage-only") && line.contains("Parameter %f16"))
    };
    let mut source = Source::default();
    let (types, parameters) = PRELUDE.split_once("; parameters\n").unwrap();
    let parameters: Vec<&str> = parameters.lines().filter(is_wanted).collect();
    let signature: String =
        parameters.iter().map(|line| format!(" {}", line.rsplit(' ').next().unwrap())).collect();
    types.lines().filter(is_wanted).for_each(|line| source.add(line));
    source.add(&format!("%signature = OpTypeFunction %void{signature}"));
    source.add("%f = OpFunction %void None %signature");
    parameters.into_iter().chain(["%entry = OpLabel"]).chain(text.lines()).for_each(|line| source.add(line));

    let (variables, declarations): (Vec<&str>, Vec<&str>) =
        source.declarations.lines().partition(|line| line.contains("OpVariable"));
    let names: String = source.names.iter().map(|id| format!("OpName {id} \"{id}\"\n")).collect();
    let model = if text.contains("VulkanMemoryModel") { "Vulkan" } else { "GLSL450" };
    let text = format!(
        "{}{}%void = OpTypeVoid\n%main_type =  OpTypeFunction %void\n{names}{}\n{}OpReturn\nOpFunctionEnd
        %main = OpFunction %void None %main_type\n%start = OpLabel\nOpReturn\nOpFunctionEnd",
        if has("kernel") { KERNEL.into() } else { SHADER.replace("GLSL450", model) },
        if has("storage-only") { "" } else { NARROW },
        declarations.join("\n"),
        source.code.replace("%entry = OpLabel", &format!("%entry = OpLabel\n{}", variables.join("\n"))),
    );
    let words =
        Module::from_text(&text).unwrap_or_else(|error| panic!("{flags}: {error}\n{text}")).to_words();
    let module = Module::from_words(&words).unwrap();
    let folded = spirv_fold::fold(&words, &Options::new().fast_math(has("fast-math")));
    if !has("ill-typed") {
        for module in [&module, &Module::from_words(&folded.unwrap()).unwrap()] {
            failures.extend(
                validate::validate(module, &Default::default())
                    .err()
                    .map(|error| format!("{flags}: {error}")),
            );
        }
    }

    let results = module.instructions().filter_map(|inst| module.inst(inst).result_id());
    let ids: HashMap<String, Id> = results.filter_map(|id| Some((module.name(id)?, id))).collect();
    let folder =
        Folder::new(Registry::standard(), &module).fast_math(has("fast-math")).regroup(has("regroup"));
    let (mut scratch, mut applied) = (module.clone(), Vec::new());
    for (line, result, claim) in &source.claims {
        let inst = module.definition(ids[result]).unwrap();
        let outcome = folder.fold(inst);
        let got = show_outcome(&mut scratch, module.inst(inst).result_type().unwrap(), &outcome);
        let spell = |word: &String| match ids.get(word) {
            Some(&id) => show(&module, id),
            None if word == "%std" => {
                module.instructions().find_map(|inst| module.inst(inst).result_id()).unwrap().to_string()
            }
            None => word.clone(),
        };
        let wanted: Vec<String> = claim.iter().map(spell).collect();
        // Scalar zero has two spellings.
        let plain = |words: &[String]| words.join(" ").replace("Null", "Bits(0)");
        if plain(&got) != plain(&wanted) {
            failures.push(format!(
                "{line}\n  wanted {}\n  got    {} from {outcome:?}",
                plain(&wanted),
                plain(&got)
            ));
        }
        if let Outcome::Folded { rule, .. } = outcome {
            applied.push(rule);
        }
    }
    applied
}

/// Every case holds, and every partial rule has one. Evaluators have references besides.
#[test]
fn instructions_fold_as_their_comments_say() {
    let (mut failures, mut applied) = (Vec::new(), BTreeSet::new());
    for file in
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/optimizer/rules/cases")).unwrap()
    {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        text.split("; module").skip(1).for_each(|module| applied.extend(check(module, &mut failures)));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));

    let tested = [super::integers::rules(), super::floats::rules(), super::elementary::rules()].concat();
    let untested = Registry::standard().rules().iter().filter(|rule| {
        let has_reference =
            rule.is_evaluator() && rule.opcodes().iter().any(|opcode| tested.contains(opcode));
        !applied.contains(rule.name()) && !has_reference && rule.name() != "never"
    });
    assert_eq!(
        untested.map(|rule| rule.name()).collect::<BTreeSet<_>>(),
        BTreeSet::new(),
        "these rules have no test"
    );
}
