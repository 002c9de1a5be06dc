//! What is read is written back with the same words.

use spirv_fold::Module;
use spirv_fold::text::assemble;

use spirv_fold_testing::damage;
use spirv_fold_testing::external;

#[test]
fn our_modules_in_either_byte_order() {
    for words in damage::modules() {
        let big_endian: Vec<u8> = words.iter().flat_map(|word| word.to_be_bytes()).collect();
        assert_eq!(Module::from_words(&words).unwrap().to_words(), words);
        assert_eq!(Module::from_bytes(&big_endian).unwrap().to_words(), words);
    }
}

#[test]
fn opcodes_and_enumerants_newer_than_the_grammar() {
    let words = assemble(
        r#"OpCapability !60000
           %set = OpExtInstImport "Vendor.future"
           OpMemoryModel Logical GLSL450
           OpDecorate %uint !60000 %one 77777777
           %uint = OpTypeInt 32 0
           OpUnknown(60001, 3) %novel %uint
           %pointer = OpTypePointer !60000 %novel
           %one = OpConstant %uint 1
           %signature = OpTypeFunction %uint
           %main = OpFunction %uint None %signature
           %entry = OpLabel
           OpUnknown(60002, 4) %uint %made %one
           %mixed = OpExtInst %uint %set !3 %made 123456
           OpStore %made %mixed !0x40000000 %one
           OpUnknown(60003, 2) %exit
           %exit = OpLabel
           OpReturnValue %made
           OpFunctionEnd"#,
    )
    .unwrap();
    let module = Module::from_words(&words).unwrap();
    assert_eq!(module.to_words(), words);
    assert_eq!(assemble(&module.to_text()).unwrap(), words);
}

#[test]
#[ignore = "needs the corpora"]
fn every_real_module() {
    for path in external::corpora().into_iter().flat_map(external::corpus) {
        let bytes = std::fs::read(&path).unwrap();
        let written = Module::from_bytes(&bytes).map(|module| module.to_bytes() == bytes);
        assert_eq!(written, Ok(true), "{}", path.display());
    }
}
