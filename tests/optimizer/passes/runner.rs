//! The runner, prepared modules, and what passes do around things that they cannot read.

use spirv_fold::ir::Id;
use spirv_fold::passes::{Builtin, Changed, Context, MapEntry, Pass};
use spirv_fold::spirv::Op;
use spirv_fold::{Error, Module, Options, Pipeline, Prepared, Specialization, text, validate};

const PRELUDE: &str = include_str!("../../support/prelude.spvasm");

/// A module whose `%main` has `%out`, and then `code`.
fn module(declarations: &str, code: &str) -> Module {
    let text = format!(
        "; Version: 1.3\n{PRELUDE}{declarations}\n%main = OpFunction %void None %main_type\n%entry = OpLabel\n\
         %out = OpAccessChain %word_ptr %buffer %u0 %u0\n{code}\nOpFunctionEnd"
    );
    Module::from_words(&Module::from_text(&text).unwrap().to_words()).unwrap()
}

/// A shader that stores `if flag { count + 1 } else { 0 }`.
fn knobs() -> Vec<u32> {
    module(
        "OpName %count \"count\"\nOpDecorate %count SpecId 0\nOpDecorate %flag SpecId 1\n\
         %count = OpSpecConstant %uint 10\n%flag = OpSpecConstantTrue %bool",
        "%more = OpIAdd %uint %count %u1\n%a = OpSelect %uint %flag %more %u0\nOpStore %out %a\nOpReturn",
    )
    .to_words()
}

fn stored(words: &[u32]) -> String {
    let listing = text::disassemble(words).unwrap();
    listing.lines().find(|line| line.contains("OpStore")).unwrap().rsplit(' ').next().unwrap().into()
}

#[test]
fn a_prepared_module_gives_each_variant() {
    fn shareable<T: Send + Sync>(value: T) -> T {
        value
    }
    let prepared = shareable(Prepared::new(&knobs(), &Options::new()).unwrap());
    let variant = |values: Specialization| stored(&prepared.specialize(&values).unwrap());
    assert_eq!(variant(Specialization::new().set("count", 41).set(1, true)), "%uint_42");
    assert_eq!(variant(Specialization::new().set(1, false)), "%uint_0");
    assert_eq!(variant(Specialization::new().freeze_rest(true)), "%uint_11");
}

#[test]
fn vulkan_values_are_read_by_their_entries() {
    let prepared = Prepared::new(&knobs(), &Options::new()).unwrap();
    let entry = |constant_id, offset, size| MapEntry { constant_id, offset, size };
    let data = [0x100u32.to_ne_bytes(), 6u32.to_ne_bytes()].concat();
    // A boolean is true for any bits, and an unknown id is ignored.
    let values =
        Specialization::from_vulkan(&[entry(1, 0, 4), entry(0, 4, 4), entry(9, 0, 1)], &data).unwrap();
    assert_eq!(stored(&prepared.specialize(&values).unwrap()), "%uint_7");

    let outside = Specialization::from_vulkan(&[entry(0, 6, 4)], &data).unwrap_err();
    assert!(outside.to_string().contains("outside the 8 bytes"), "{outside}");
    let short = Specialization::from_vulkan(&[entry(0, 0, 2)], &data).unwrap();
    assert!(prepared.specialize(&short).unwrap_err().to_string().contains("2 bytes"));
}

#[test]
fn a_new_default_leaves_the_constant_specializable() {
    let options = Options::new().specialization(Specialization::new().set_default(0, 20));
    let words = spirv_fold::fold(&knobs(), &options).unwrap();
    let constants = spirv_fold::specialization_constants(&Module::from_words(&words).unwrap());
    assert_eq!((constants[0].spec_id, constants[0].default.as_str()), (Some(0), "20"));
}

#[test]
fn an_unknown_opcode_pins_what_it_may_name() {
    let mut module = module("", "%sum = OpIAdd %uint %u2 %u3\n!0x0002fff0 %sum\nOpStore %out %sum\nOpReturn");
    let report = Pipeline::new(&Options::new()).run(&mut module).unwrap();
    assert!(report.warnings()[0].to_string().contains("unknown opcode 65520"));
    let body: Vec<_> = module.functions()[0].body().map(|inst| module.inst(inst)).collect();
    let at = body.iter().position(|inst| inst.is_opaque()).unwrap();
    assert_eq!(body[at - 1].result_id(), Some(Id::new(body[at].operands()[0])));
    assert_eq!(stored(&module.to_words()), "%uint_5");
}

/// Makes each store write its own address, which has the wrong type.
struct Vandal;

impl Pass for Vandal {
    fn name(&self) -> &str {
        "vandal"
    }

    fn run(&self, module: &mut Module, _: &mut Context<'_>) -> Result<Changed, Error> {
        let store = module.functions()[0].body().find(|&inst| module.inst(inst).op() == Op::Store).unwrap();
        let pointer = Id::new(module.inst(store).operands()[0]);
        Ok(module.map_ids(store, |_| pointer).into())
    }
}

#[test]
fn validation_names_the_pass_that_broke_the_module() {
    let options = Options::new().validate_after_each_pass(validate::Options::default());
    let pipeline = Pipeline::empty(&options).then(Builtin::Simplify).then_custom(Vandal).then(Builtin::Fold);
    let error = pipeline.run(&mut Module::from_words(&knobs()).unwrap()).unwrap_err();
    assert!(matches!(&error, Error::Invalid { pass: Some(pass), .. } if pass == "vandal"), "{error}");
}

#[test]
fn explanations_give_the_rule_and_the_reason() {
    let mut module =
        module("", "%a = OpIAdd %uint %u2 %u3\n%b = OpUDiv %uint %a %u0\nOpStore %out %b\nOpReturn");
    let report = Pipeline::new(&Options::new().explain(true)).run(&mut module).unwrap();
    let [folded, left] = report.explanations() else { panic!("{report:?}") };
    assert_eq!(
        (folded.operation.as_str(), &folded.operands[..], folded.outcome.as_str()),
        ("OpIAdd", &["2".into(), "3".into()][..], "5")
    );
    assert!(folded.rule.is_some() && left.rule.is_none() && left.outcome.contains("zero"), "{left}");
}

#[test]
fn fresh_ids_at_the_limit_are_compacted() {
    let mut module = module("", "%4194302 = OpIMul %uint %u7 %u7\nOpStore %out %4194302\nOpReturn");
    Pipeline::new(&Options::new()).run(&mut module).unwrap();
    let words = module.to_words();
    assert!(words[3] <= 4_194_303);
    assert_eq!(stored(&words), "%uint_49");
}

const DEBUG_INFO: &str = r#"
OpExtension "SPV_KHR_non_semantic_info"
%debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
%name = OpString "v"
%u32 = OpConstant %uint 32
%source = OpExtInst %void %debug DebugSource %name
%unit = OpExtInst %void %debug DebugCompilationUnit %u1 %u4 %source %u2
%type = OpExtInst %void %debug DebugTypeBasic %name %u32 %u6 %u0
%local = OpExtInst %void %debug DebugLocalVariable %name %type %source %u1 %u1 %unit %u4
%plain = OpExtInst %void %debug DebugExpression
%g = OpVariable %private_uint Private
%global = OpExtInst %void %debug DebugGlobalVariable %name %type %source %u1 %u1 %unit %name %g %u0
"#;

#[test]
fn debug_information_follows_values_and_never_dangles() {
    let text = format!(
        "; Version: 1.3\n{PRELUDE}{DEBUG_INFO}%main = OpFunction %void None %main_type\n%entry = OpLabel\n\
         %v = OpVariable %local_uint Function\n%declare = OpExtInst %void %debug DebugDeclare %local %v %plain\n\
         %out = OpAccessChain %word_ptr %buffer %u0 %u0\n%x = OpLoad %uint %out\n\
         OpStore %v %x\nOpStore %v %u5\n%a = OpLoad %uint %v\nOpStore %out %a\nOpReturn\nOpFunctionEnd"
    );
    let words = Module::from_text(&text).unwrap().to_words();
    let options = Options::new().validate_after_each_pass(validate::Options::default());
    let listing = text::disassemble(&spirv_fold::fold(&words, &options).unwrap()).unwrap();
    let lines = |word| {
        listing
            .lines()
            .filter(move |line| line.contains(word))
            .map(|line| line.split_whitespace().collect::<Vec<_>>())
    };
    let none = lines("DebugInfoNone").next().unwrap()[0];
    let values: Vec<&str> = lines("DebugValue").map(|words| words[7]).collect();
    assert_eq!(values, [none, "%uint_5"]);
    assert!(lines("DebugGlobalVariable").next().unwrap().contains(&none));
    assert_eq!(lines("DebugDeclare").count(), 0);
}
