//! Any bytes are a log or are refused, and any log replays to a valid module.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use spirv_fold::Module;
use spirv_fold::fuzz::Log;
use spirv_fold::validate::{Options, validate};

/// `scripts/fuzz` seeds this target with logs of the same module.
static MODULE: LazyLock<Module> = LazyLock::new(|| {
    Module::from_text(include_str!("../../tests/cases/store_after_inner_loop.spvasm")).unwrap()
});

fuzz_target!(|bytes: &[u8]| {
    let Ok(log) = Log::from_bytes(bytes) else { return };
    let json = log.to_json();
    assert_eq!(Log::from_bytes(json.as_bytes()).expect("our log is readable").to_json(), json);
    let mut module = MODULE.clone();
    log.replay(&mut module);
    let module = Module::from_words(&module.to_words()).expect("the variant is readable");
    validate(&module, &Options::default()).unwrap_or_else(|error| panic!("{error}\n{}", module.to_text()));
});
