//! What must hold of any module made from a generated one. Each function panics if it does not.

use spirv_fold::interp::{RunOptions, run};
use spirv_fold::validate::{Options, validate};
use spirv_fold::{Module, SpecValue, Specialization};

use crate::generate::{DESCRIPTORS, Program, SpecBytes, TABLES, TEXELS, scratch};

/// `specs`, as the library takes them.
pub fn specialization(specs: &[SpecBytes]) -> Specialization {
    specs.iter().fold(Specialization::new(), |all, (id, bytes)| all.set(*id, SpecValue::bytes(bytes)))
}

/// The buffer that `module` leaves in the interpreter, which must meet nothing undefined.
pub fn interpret(module: &Module, values: Specialization, input: &[u32]) -> Vec<u32> {
    // The second is there for its physical address.
    let mut options = RunOptions::new().buffer(0, 0, input).buffer(1, 0, scratch(0, 0));
    for (binding, element) in (0..DESCRIPTORS).flat_map(|element| [(TABLES, element), (TEXELS, element)]) {
        options = options.buffer_element(0, binding, element, scratch(binding, element));
    }
    let output = run(module, &options.specialization(values));
    let output = output.unwrap_or_else(|error| panic!("{error}\n{}", module.to_text()));
    let buffer = &output.buffers()[0];
    let undefined = buffer.undefined_words();
    assert!(undefined.is_empty(), "the words at {undefined:?} are undefined\n{}", module.to_text());
    buffer.words().to_vec()
}

/// `module` is valid for the environment of `program`.
pub fn assert_valid(program: &Program, module: &Module) {
    if let Err(error) = validate(module, &Options::new(program.env)) {
        panic!("invalid: {error}\n{}", module.to_text());
    }
}

/// `words` are valid, and compute what `program` does when both are given `specs`.
pub fn assert_equivalent(program: &Program, specs: &[SpecBytes], words: &[u32]) {
    let (original, module) =
        (Module::from_words(&program.words).unwrap(), Module::from_words(words).unwrap());
    assert_valid(program, &module);
    for input in &program.inputs {
        let [before, after] = [&original, &module].map(|it| interpret(it, specialization(specs), input));
        if let Some(at) = program.difference(&before, &after) {
            let (before, after) = (before[at], after[at]);
            panic!("word {at} is {after:08x}, not {before:08x}, on {input:08x?}\n{}", module.to_text());
        }
    }
}
