//! The registry as a library user sees it, and float modes across functions.

use spirv_fold::fold::{Arg, Fold, Folder, KnownBits, Outcome, Pattern, Registry, Value};
use spirv_fold::half::{bf16, f16};
use spirv_fold::passes::Builtin;
use spirv_fold::spirv::{GlslStd450Op, Op};
use spirv_fold::{Module, Options, Pipeline, SpecValue, Specialization};

/// What the first instruction of each function folds to, within that function.
fn outcomes(registry: &Registry, text: &str) -> Vec<Outcome> {
    let module = Module::from_text(text).unwrap();
    let mut folder = Folder::new(registry, &module);
    let fold = |function: &spirv_fold::ir::Function| {
        folder.enter(function.id());
        folder.fold(function.body().next().unwrap())
    };
    module.functions().iter().map(fold).collect()
}

const TYPES: &str = "%void = OpTypeVoid\n%signature = OpTypeFunction %void\n%f32 = OpTypeFloat 32\n%u32 = OpTypeInt 32 0
    %one = OpConstant %f32 1\n%tiny = OpConstant %f32 0x1p-60\n%zero = OpConstant %u32 0\n%spec = OpSpecConstant %u32 1\n";

fn function(name: &str, first: &str, callees: &[&str]) -> String {
    let calls: String =
        callees.iter().map(|callee| format!("%{name}_{callee} = OpFunctionCall %void %{callee}\n")).collect();
    format!(
        "%{name} = OpFunction %void None %signature\n%{name}_entry = OpLabel\n%{name}_result = {first}\n{calls}OpReturn\nOpFunctionEnd\n"
    )
}

fn constant(rule: &'static str, bits: u64) -> Outcome {
    Outcome::Folded { rule, fold: Fold::Const(Value::Bits(bits)) }
}

#[test]
fn a_function_has_the_modes_of_all_its_callers() {
    let (inexact, exact) = ("OpFSub %f32 %one %tiny", "OpFAdd %f32 %one %one");
    let text = [
        "OpCapability Shader\nOpCapability Linkage\nOpCapability RoundingModeRTZ\nOpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %nearest \"a\"\nOpEntryPoint GLCompute %truncating \"b\"
        OpExecutionMode %truncating RoundingModeRTZ 32\nOpDecorate %exported LinkageAttributes \"e\" Export\n",
        TYPES,
        &function("nearest", inexact, &["shared"]),
        &function("truncating", inexact, &["own", "shared"]),
        &function("own", inexact, &[]),
        &function("shared", exact, &["deep"]),
        &function("deep", inexact, &[]),
        &function("exported", inexact, &[]),
    ];
    let outcomes = outcomes(Registry::standard(), &text.concat());
    let (one, below) = (constant("fsub-const", 0x3f80_0000), constant("fsub-const", 0x3f7f_ffff));
    assert_eq!(outcomes[..4], [one, below.clone(), below, constant("fadd-const", 0x4000_0000)]);
    for outcome in &outcomes[4..] {
        assert!(matches!(outcome, Outcome::Left(reason) if !reason.is_undefined()), "{outcome:?}");
    }
}

#[test]
fn users_can_add_rules() {
    let text = [
        "OpMemoryModel Logical GLSL450\n",
        TYPES,
        &function("a", "OpUDiv %u32 %zero %zero", &[]),
        &function("b", "OpShiftRightLogical %u32 %spec %spec", &[]),
    ]
    .concat();
    assert_eq!(outcomes(&Registry::empty(), &text), [Outcome::Unchanged, Outcome::Unchanged]);

    let mut rules = Registry::standard().clone();
    rules.on(Op::UDiv, "as-direct3d").lanes(|a: u64, b: u64| a.checked_div(b).unwrap_or(u64::MAX));
    rules
        .on(Op::ShiftRightLogical, "shift-self")
        .partial([Pattern::ANY, Pattern::SAME], |site, _| site.splat(0));
    assert_eq!(outcomes(&rules, &text), [constant("as-direct3d", 0xffff_ffff), constant("shift-self", 0)]);
}

/// What `rules` make of `%r`, in a function of the word `%x`, the vector `%xs` and the float `%a`.
fn answer(rules: &Registry, code: &str) -> Option<Fold> {
    let module = Module::from_text(&format!(
        "%glsl = OpExtInstImport \"GLSL.std.450\"\nOpMemoryModel Logical GLSL450\n{TYPES}
        %pair = OpTypeVector %u32 2\n%column = OpTypeVector %f32 2\n%matrix = OpTypeMatrix %column 2
        %two = OpConstant %u32 2\n%three = OpConstant %u32 3\n%eight = OpConstant %u32 8\n%masks = OpConstantComposite %pair %three %eight
        %ones = OpConstantComposite %column %one %one\n%m = OpConstantComposite %matrix %ones %ones
        %takes = OpTypeFunction %void %u32 %pair %f32\n%f = OpFunction %void None %takes
        %x = OpFunctionParameter %u32\n%xs = OpFunctionParameter %pair\n%a = OpFunctionParameter %f32
        %entry = OpLabel\n{code}\nOpReturn\nOpFunctionEnd"
    ))
    .unwrap();
    let body: Vec<_> = module.functions()[0].body().collect();
    match Folder::new(rules, &module).fold(body[body.len() - 2]) {
        Outcome::Folded { fold, .. } => Some(fold),
        _ => None,
    }
}

#[test]
fn a_users_rule_can_ask_for_known_bits() {
    let mut rules = Registry::empty();
    rules.on(Op::BitCount, "count-known").partial([KnownBits::SOURCES], |s, [x]| {
        let count = |lane| Some(s.known_bits(x, lane)?.value()?.count_ones().into());
        s.lanes(&(0..s.lane_count(x)?).map(count).collect::<Option<Vec<_>>>()?)
    });
    let set = "%set = OpBitwiseOr %pair %xs %masks";
    let counts =
        answer(&rules, &format!("{set}\n%k = OpBitwiseAnd %pair %set %masks\n%r = OpBitCount %pair %k"));
    assert_eq!(counts, Some(Fold::Const(Value::Composite(vec![Value::Bits(2), Value::Bits(1)]))));
    assert_eq!(answer(&rules, &format!("{set}\n%r = OpBitCount %pair %set")), None);
}

#[test]
fn a_users_rule_can_take_operands_apart_and_evaluate() {
    let mut rules = Registry::standard().clone();
    rules.on(Op::UDiv, "divide-greatest").partial([Pattern::ANY, Pattern::CONSTANT], |s, [least, k]| {
        let [_, bound] = s.arguments_of(least, GlslStd450Op::UMin)?;
        (s.evaluate(&[bound, k])? == Value::Bits(0)).then(|| s.splat(0))?
    });
    let code =
        |bound| format!("%least = OpExtInst %u32 %glsl UMin %x {bound}\n%r = OpUDiv %u32 %least %three");
    assert_eq!(answer(&rules, &code("%eight")), None);
    let mut halving = Registry::empty();
    halving.on(Op::FMul, "halve").partial([Pattern::ANY, Pattern::CONSTANT], |s, [x, k]| {
        Some(Fold::rewrite(Op::FMul, [x.into(), s.map_floats(k, |k| Some(k.scale(-1)))?]))
    });
    let Some(Fold::Rewrite(_, operands)) = answer(&halving, "%r = OpFMul %f32 %a %one") else { panic!() };
    assert!(matches!(operands[1], Arg::Const(_, Value::Bits(0x3f00_0000))), "{operands:?}");
    assert_eq!(answer(&rules, &code("%two")), Some(Fold::Const(Value::Bits(0))));
}

#[test]
fn a_users_evaluator_can_read_and_make_matrices() {
    let mut rules = Registry::empty();
    rules.on(Op::Transpose, "doubled").evaluate(1, |c| {
        c.matrix_result(c.columns(0)?.into_iter().map(|column| column.into_iter().map(|x| x + x)))
    });
    let twos = Value::Composite(vec![Value::Bits(0x4000_0000); 2]);
    assert_eq!(
        answer(&rules, "%r = OpTranspose %matrix %m"),
        Some(Fold::Const(Value::Composite(vec![twos; 2])))
    );
}

#[test]
fn a_specialization_constant_takes_a_half() {
    let text =
        "OpCapability Shader\nOpCapability Linkage\nOpCapability Float16\nOpMemoryModel Logical GLSL450
        OpDecorate %k SpecId 0\n%half = OpTypeFloat 16\n%k = OpSpecConstant %half 0";
    let module = Module::from_text(text).unwrap();
    let literal = |value: SpecValue| {
        let options = Options::new().specialization(Specialization::new().set_default(0, value));
        let mut module = module.clone();
        Pipeline::empty(&options).then(Builtin::Specialize).run(&mut module).unwrap();
        let constant = module.inst(*module.globals().last().unwrap());
        constant.operands().to_vec()
    };
    assert_eq!(literal(f16::from_bits(0x3c01).into()), [0x3c01]);
    assert_eq!(literal(f16::from_bits(1).into()), [1]);
    assert_eq!(literal(bf16::from_bits(0xbfc0).into()), [0xbe00]);
}

/// `SPIRV_FOLD_BLESS=1` rewrites the page.
#[test]
fn the_manual_lists_the_rules() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md");
    let page = std::fs::read_to_string(path).unwrap();
    let current =
        page[..page.find("## Constant operands").unwrap()].to_string() + &Registry::standard().catalogue();
    if std::env::var_os("SPIRV_FOLD_BLESS").is_some() {
        std::fs::write(path, current).unwrap();
    } else {
        assert!(page == current, "docs/rules.md is out of date: run this test with SPIRV_FOLD_BLESS=1");
    }
}
