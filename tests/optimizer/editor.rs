//! The public editor, as a pass outside the crate uses it.

#[path = "../../examples/clamp_indices.rs"]
#[expect(dead_code, reason = "the example has a `main`")]
mod clamp_indices;

use spirv_fold::edit::{EditError, Editor, Point};
use spirv_fold::fold::{Pattern, Registry, Value};
use spirv_fold::ir::Id;
use spirv_fold::spirv::{Decoration, Op};
use spirv_fold::{Module, Options, Pipeline, Prepared, Specialization, interp, text, validate};
use spirv_fold_testing::PRELUDE;

/// A module in which `%100` to `%109` keep their numbers. `body` goes on after `%100` is loaded from `%101`.
fn module(declarations: &str, variables: &str, body: &str) -> Module {
    let text = format!(
        "; Version: 1.3\n{PRELUDE}{declarations}\n%main = OpFunction %void None %main_type\n%109 = OpLabel\n{variables}
        %101 = OpAccessChain %word_ptr %buffer %u0 %u0\n%100 = OpLoad %uint %101\n{body}\nOpReturn\nOpFunctionEnd"
    );
    Module::from_text(&text).unwrap()
}

fn diamond() -> Module {
    let body = "%102 = OpULessThan %bool %100 %u7
        OpSelectionMerge %104 None\nOpBranchConditional %102 %103 %104
        %103 = OpLabel\n%105 = OpNot %uint %100\nOpBranch %104
        %104 = OpLabel\n%106 = OpPhi %uint %100 %109 %105 %103\nOpStore %101 %106";
    module("", "", body)
}

fn assert_same(before: &Module, after: &Module) {
    let after = Module::from_words(&after.to_words()).unwrap();
    validate::validate(&after, &Default::default()).unwrap();
    let comparison = interp::check(before, &after, &interp::CheckOptions::new()).unwrap();
    assert_eq!(comparison.verdict(), interp::Verdict::Same, "{comparison}");
}

#[test]
fn answers_follow_the_edits() {
    let [entry, arm, join, x, not] = [109, 103, 104, 100, 105].map(Id::new);
    let mut module = diamond();
    let mut editor = Editor::new(&mut module);
    assert_eq!(
        (editor.predecessors(join), editor.immediate_dominator(join)),
        (vec![entry, arm], Some(entry))
    );
    assert_eq!((editor.uses(x).len(), editor.enclosing_header(arm)), (3, Some(entry)));

    let (old, ty) = (editor.module().definition(not).unwrap(), editor.type_of(x).unwrap());
    let tail = editor.split_block(Point::After(old)).unwrap();
    assert_eq!((editor.predecessors(join), editor.successors(arm)), (vec![entry, tail], vec![tail]));
    assert!(editor.dominates(arm, tail) && !editor.dominates(arm, join));

    let ones = editor.constant(ty, &Value::Bits(u32::MAX.into())).unwrap();
    let xor =
        editor.insert_value(Point::StartOf(tail), Op::BitwiseXor, ty, &[x.word(), ones.word()]).unwrap();
    editor.decorate(not, Decoration::RelaxedPrecision, &[]).unwrap();
    assert_eq!(editor.decorations(not)[0].kind, Some(Decoration::RelaxedPrecision));
    assert_eq!((editor.uses(x).len(), editor.remove(old)), (4, Err(EditError::StillUsed(not))));
    editor.replace_uses(not, xor).unwrap();
    editor.remove(old).unwrap();
    assert_eq!((editor.uses(x).len(), editor.decorations(not).len(), editor.block_of(old)), (3, 0, None));
    assert_same(&diamond(), &module);
}

#[test]
fn an_edit_that_could_not_be_read_back_is_refused() {
    let mut module = diamond();
    let mut editor = Editor::new(&mut module);
    let (start, ty) = (Point::StartOf(Id::new(104)), editor.type_of(Id::new(100)).unwrap());
    assert!(matches!(editor.insert_value(start, Op::IAdd, ty, &[100]), Err(EditError::Operands(_))));
    assert_eq!(editor.insert_value(start, Op::Not, ty, &[5000]), Err(EditError::Undefined(Id::new(5000))));
    assert!(matches!(editor.insert_statement(start, Op::Return, &[]), Err(EditError::Misplaced(_))));
    assert!(matches!(editor.remove(editor.find(Op::Return)[0]), Err(EditError::Misplaced(_))));
    assert!(!editor.changed().any());
    assert_eq!(module.to_words(), diamond().to_words());
}

#[test]
fn the_example_clamps_a_computed_index() {
    let table = |index: &str| {
        let body =
            format!("{index}\n%p = OpAccessChain %local_uint %v %i\n%y = OpLoad %uint %p\nOpStore %101 %y");
        module(
            "%t = OpConstantComposite %list %u4 %u5 %u6 %u7",
            "%v = OpVariable %local_list Function %t",
            &body,
        )
    };
    let mut clamped = table("%i = OpNot %uint %100");
    clamp_indices::pipeline().run(&mut clamped).unwrap();
    assert_same(&table("%n = OpNot %uint %100\n%i = OpExtInst %uint %glsl UMin %n %u3"), &clamped);
    assert!(clamped.to_text().contains("UMin"));
}

#[test]
fn a_prepared_module_takes_rules_and_gives_warnings() {
    let body =
        "%y = OpIMul %uint %100 %k\n%z = OpUDiv %uint %u7 %d\n%s = OpIAdd %uint %y %z\nOpStore %101 %s";
    let constants = "%k = OpSpecConstant %uint 1\n%d = OpSpecConstant %uint 1";
    let text = module(constants, "", body).to_text();
    let ids: Vec<&str> = text
        .lines()
        .filter(|it| it.contains("OpSpecConstant"))
        .filter_map(|it| it.split_whitespace().next())
        .collect();
    let words = text::assemble(&text.replacen(
        "OpDecorate",
        &format!("OpDecorate {} SpecId 0\nOpDecorate", ids[1]),
        1,
    ))
    .unwrap();
    let options = Options::new().explain(true);
    let zero = Specialization::new().set(0, 0).freeze_rest(true);

    let (variant, report) = Prepared::new(&words, &options).unwrap().specialize_with_report(&zero).unwrap();
    assert!(!text::disassemble(&variant).unwrap().contains("OpIMul"));
    assert!(matches!(report.warnings(), [warning] if warning.message.contains("OpUDiv")));

    let mut rules = Registry::standard().clone();
    let product = report.explanations().iter().find(|each| each.operation == "OpIMul").unwrap();
    assert!(rules.disable(product.rule.as_deref().unwrap()) && !rules.disable("no-such-rule"));
    let prepared = Prepared::with_pipeline(&words, Pipeline::new(&options).with_registry(rules)).unwrap();
    let (_, report) = prepared.specialize_with_report(&zero).unwrap();
    assert!(report.explanations().iter().all(|each| each.rule != product.rule));
}

#[test]
#[should_panic(expected = "would never be asked")]
fn a_rule_for_a_load_is_refused() {
    Registry::empty().on(Op::Load, "load").partial([Pattern::ANY], |_, _| None);
}
