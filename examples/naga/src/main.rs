//! Freezes modules so that naga, which cannot read `OpSpecConstantOp`, can read them.
//!
//! It takes binary files, and counts how many naga reads before and after. It fails if freezing
//! loses one, or leaves one that fails over specialization.

use std::collections::BTreeMap;
use std::process::ExitCode;

use naga::front::spv;
use spirv_fold::{Options, binary};

fn read_with_naga(words: &[u32]) -> Result<naga::Module, String> {
    let read = || spv::Frontend::new(words.iter().copied(), &spv::Options::default()).parse();
    std::panic::catch_unwind(read).map_err(|_| "a panic in naga")?.map_err(|error| format!("{error:?}"))
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let freeze = Options::new().freeze_spec_constants(true);
    let (mut modules, mut before, mut after, mut faults) = (0, 0, 0, 0);
    let mut causes = BTreeMap::<String, usize>::new();
    for path in std::env::args_os().skip(1) {
        let words = binary::words_from_bytes(&std::fs::read(&path)?)?;
        let was_read = read_with_naga(&words).is_ok();
        modules += 1;
        before += usize::from(was_read);
        match read_with_naga(&spirv_fold::fold(&words, &freeze)?) {
            Ok(_) => after += 1,
            Err(cause) if was_read || cause.contains("Spec") => {
                eprintln!("{}: {cause}", path.display());
                faults += 1;
            }
            Err(cause) => *causes.entry(cause.replace(char::is_numeric, "")).or_default() += 1,
        }
    }
    println!("naga reads {before} of {modules} modules as they are, and {after} once frozen");
    causes.iter().for_each(|(cause, count)| println!("{count:6} {cause}"));
    Ok(if faults == 0 && modules != 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
