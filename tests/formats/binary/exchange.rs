//! Conversion from and to rspirv's module loses nothing.

use proptest::prelude::*;
use spirv_fold::rspirv::binary::Assemble;
use spirv_fold::rspirv::dr;
use spirv_fold::{Module, spirv};

use spirv_fold_testing::damage;
use spirv_fold_testing::external;

/// Checks that rspirv's own assembler, and the way back, both give the module's words.
fn convert(module: &Module) -> dr::Module {
    let theirs = dr::Module::try_from(module).unwrap();
    assert!(theirs.assemble() == module.to_words());
    assert!(Module::try_from(&theirs).unwrap().to_words() == module.to_words());
    theirs
}

#[test]
fn the_value_is_the_one_that_rspirv_loads() {
    let module = Module::from_text(include_str!("../../../examples/scale.spvasm")).unwrap();
    let (ours, mut loaded) = (convert(&module), dr::load_words(module.to_words()).unwrap());
    // The loader names itself as the generator.
    loaded.header.as_mut().unwrap().generator = 0;
    assert_eq!(format!("{ours:#?}"), format!("{loaded:#?}"));
}

#[test]
fn a_module_that_the_loader_refuses_converts() {
    let module = Module::from_text(damage::UNUSUAL).unwrap();
    assert!(dr::load_words(module.to_words()).is_err());
    let wide = dr::Operand::LiteralBit64(-5_000_000_000_i64 as u64);
    assert!(convert(&module).types_global_values.iter().any(|inst| inst.operands == [wide.clone()]));
}

#[test]
fn a_built_module_needs_no_header() {
    let mut builder = dr::Builder::new();
    builder.memory_model(spirv::AddressingModel::Logical, spirv::MemoryModel::GLSL450);
    builder.type_bool();
    let built = dr::Module { header: None, ..builder.module() };
    assert_eq!(Module::try_from(&built).unwrap().to_words()[1..4], [0x0001_0600, 0, 2]);
}

#[test]
fn an_unknown_opcode_is_an_error() {
    let module = Module::from_text("OpMemoryModel Logical GLSL450 OpUnknown(60000, 1)").unwrap();
    let error = dr::Module::try_from(&module).unwrap_err();
    assert_eq!(error.to_string(), "rspirv cannot hold opcode 60000, which is newer than its grammar");
}

proptest! {
    #![proptest_config(damage::seeded(5000))]

    #[test]
    fn whatever_converts_keeps_its_words(words in damage::damaged_words()) {
        if let Ok(module) = Module::from_words(&words) && let Ok(theirs) = dr::Module::try_from(&module) {
            prop_assert_eq!(theirs.assemble(), module.to_words());
        }
    }
}

#[test]
#[ignore = "needs the corpora"]
fn real_modules_convert() {
    for path in external::corpora().into_iter().flat_map(|name| external::sample(name, 5)) {
        convert(&Module::from_words(&external::read_words(&path)).unwrap());
    }
}
