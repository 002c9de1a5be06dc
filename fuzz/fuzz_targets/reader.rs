//! Any bytes are read or refused, and what is read or listed comes back as the same words.

#![no_main]

use libfuzzer_sys::fuzz_target;
use spirv_fold::{Module, binary, text};

fuzz_target!(|bytes: &[u8]| {
    let Ok(words) = binary::words_from_bytes(bytes) else { return };
    match Module::from_bytes(bytes) {
        Ok(module) => {
            let written = module.to_words();
            assert_eq!(Module::from_words(&written).expect("our output is readable").to_words(), written);
        }
        Err(error) => assert!(error.word_offset() <= words.len(), "{error}"),
    }
    if let Ok(listing) = text::disassemble(&words) {
        assert_eq!(text::assemble(&listing).expect("our listing assembles"), words, "{listing}");
    }
});
