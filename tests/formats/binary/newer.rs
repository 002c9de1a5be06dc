//! What is newer than rspirv's grammar is known, and what is newer still is carried along.

use spirv_fold::binary::words_from_bytes;
use spirv_fold::ir::{Facts, Id, Inst};
use spirv_fold::spirv::Op;
use spirv_fold::text::{assemble, disassemble_raw};
use spirv_fold::validate::validate;
use spirv_fold::{Level, Module, Options};

use spirv_fold_testing::{damage, external};

const NEWER: &str = include_str!("newer.spvasm");

fn read(text: &str) -> Module {
    Module::from_words(&assemble(text).unwrap()).unwrap()
}

fn insts(module: &Module) -> impl Iterator<Item = Inst<'_>> {
    module.instructions().map(|inst| module.inst(inst))
}

#[test]
#[ignore = "needs spirv-as"]
fn its_words_are_those_of_spirv_as() {
    let theirs = external::filter("spirv-as", &["--preserve-numeric-ids", "-o", "-"], NEWER.as_bytes());
    assert_eq!(assemble(NEWER).unwrap()[3..], words_from_bytes(&theirs.unwrap()).unwrap()[3..]);
}

#[test]
fn it_is_listed_by_name() {
    let words = assemble(NEWER).unwrap();
    let listing = disassemble_raw(&words).unwrap();
    assert!(!listing.contains('!'), "{listing}");
    assert_eq!(assemble(&listing).unwrap(), words);
}

#[test]
fn its_ids_are_those_that_the_text_names() {
    let module = read(NEWER);
    assert_eq!(insts(&module).count(), NEWER.lines().count() - 1);
    for (inst, line) in insts(&module).zip(NEWER.lines().skip(1)) {
        let named = line.split(' ').filter_map(|token| token.strip_prefix('%')?.parse().ok()).map(Id::new);
        let found = inst.result_id().into_iter().chain(inst.result_type()).chain(inst.ids());
        assert!(found.eq(named) && !inst.is_opaque(), "{line}");
    }
}

#[test]
fn an_opcode_that_op_lacks_has_its_number_and_its_facts() {
    let module = read(NEWER);
    let abort = module.inst(module.functions()[0].body().last().unwrap());
    assert_eq!((abort.op(), abort.opcode(), module.facts(abort)), (Op::Nop, 5121, Facts::TERMINATOR));
}

#[test]
fn a_conditional_entry_point_may_have_any_name_and_interface() {
    for (name, count) in [(4, 100), (200, 1), (200, 100)] {
        let (name, interface) = ("n".repeat(name), " %3".repeat(count));
        let module =
            read(&NEWER.replace("Kernel %2 \"main\" %3", &format!("Kernel %2 \"{name}\"{interface}")));
        let entry = insts(&module).find(|inst| inst.op() == Op::ConditionalEntryPointINTEL).unwrap();
        assert!(entry.ids().eq([1, 2].into_iter().chain(vec![3; count]).map(Id::new)));
    }
}

/// Each instruction in turn gets one more word. Where its last operand repeats, that is no surplus.
#[test]
fn a_surplus_operand_makes_its_instruction_opaque() {
    let mut opaque = 0;
    for text in [include_str!("../../../examples/scale.spvasm"), damage::UNUSUAL] {
        let sound = assemble(text).unwrap();
        let starts = std::iter::successors(Some(5), |&at| Some(at + (sound.get(at)? >> 16) as usize));
        for (nth, at) in starts.take_while(|&at| at < sound.len()).enumerate() {
            let (mut words, end) = (sound.clone(), at + (sound[at] >> 16) as usize);
            words[at] += 1 << 16;
            words.insert(end, 0x7f00_0000);
            let module = match Module::from_words(&words) {
                Ok(module) if insts(&module).nth(nth).unwrap().is_opaque() => module,
                Ok(_) => continue,
                Err(error) => {
                    let causes =
                        ["out of bounds", "an operand is missing", "the literal has", "no terminator"];
                    assert!(causes.iter().any(|cause| error.to_string().contains(cause)), "{error}");
                    assert_eq!(error.word_offset(), at, "{error}");
                    continue;
                }
            };
            opaque += 1;
            assert_eq!(module.to_words(), words);
            let options = Options::new().level(Level::Speed).freeze_spec_constants(true);
            let folded = spirv_fold::fold(&words, &options).unwrap();
            assert!(Module::from_words(&folded).is_ok(), "word {at}");
        }
    }
    assert!(opaque > 40, "{opaque}");
}

#[test]
fn an_operation_with_a_surplus_operand_is_not_folded() {
    let text = r#"OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main "main"
        %uint = OpTypeInt 32 0 %signature = OpTypeFunction %uint %one = OpConstant %uint 1
        %main = OpFunction %uint None %signature %entry = OpLabel
        %sum = OpIAdd %uint %one %one !9999 %back = OpISub %uint %sum %one OpReturnValue %back OpFunctionEnd"#;
    let folded = spirv_fold::fold(&assemble(text).unwrap(), &Options::new()).unwrap();
    let listing = disassemble_raw(&folded).unwrap();
    assert!(listing.contains("!9999") && listing.contains("OpISub"), "{listing}");
}

#[test]
fn validation_asks_for_the_capability_and_the_extension() {
    let text = r#"OpCapability Shader OpCapability PoisonFreezeKHR OpCapability AbortKHR
        OpExtension "SPV_KHR_poison_freeze" OpExtension "SPV_KHR_abort"
        OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid %uint = OpTypeInt 32 0 %signature = OpTypeFunction %void %poison = OpPoisonKHR %uint
        %main = OpFunction %void None %signature %entry = OpLabel
        %fixed = OpFreezeKHR %uint %poison OpAbortKHR %uint %fixed OpFunctionEnd"#;
    let verdict = |text: &str| validate(&read(text), &Default::default()).map_err(|error| error.to_string());
    assert_eq!(verdict(text), Ok(()));
    for (old, new, cause) in [
        ("OpCapability AbortKHR", "", "OpAbortKHR needs the capability AbortKHR"),
        ("OpExtension \"SPV_KHR_abort\"", "", "Capability AbortKHR needs SPV_KHR_abort"),
        ("%uint %poison", "%uint %poison !1", "words follow the last operand"),
    ] {
        let error = verdict(&text.replace(old, new)).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    let folded = spirv_fold::fold(&assemble(text).unwrap(), &Options::new().level(Level::Speed)).unwrap();
    let listing = disassemble_raw(&folded).unwrap();
    assert!(
        ["OpPoisonKHR", "OpFreezeKHR", "OpAbortKHR"].iter().all(|name| listing.contains(name)),
        "{listing}"
    );
}
