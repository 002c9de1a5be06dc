//! The registry as a library user sees it, and float modes across functions.

use spirv_fold::Module;
use spirv_fold::fold::{Fold, Folder, Outcome, Pattern, Registry, Value};
use spirv_fold::spirv::Op;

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
        &function("b", "OpUDiv %u32 %spec %spec", &[]),
    ]
    .concat();
    assert_eq!(outcomes(&Registry::empty(), &text), [Outcome::Unchanged, Outcome::Unchanged]);

    let mut rules = Registry::standard().clone();
    rules.on(Op::UDiv, "as-direct3d").lanes(|a: u64, b: u64| a.checked_div(b).unwrap_or(u64::MAX));
    rules.on(Op::UDiv, "udiv-self").partial([Pattern::ANY, Pattern::SAME], |site, _| site.splat(1));
    assert_eq!(outcomes(&rules, &text), [constant("as-direct3d", 0xffff_ffff), constant("udiv-self", 1)]);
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
