//! Any text is assembled or refused, and what is assembled survives a listing.

#![no_main]

use libfuzzer_sys::fuzz_target;
use spirv_fold::text::{self, Assembly};

fuzz_target!(|bytes: &[u8]| {
    let Ok(source) = text::decode(bytes) else { return };
    let Ok(assembly) = Assembly::new(&source) else { return };
    drop(assembly.to_module());
    if let Ok(listing) = text::disassemble(assembly.words()) {
        assert_eq!(text::assemble(&listing).expect("our listing assembles"), assembly.words(), "{listing}");
    }
});
