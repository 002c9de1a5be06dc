//! The work whose machine instructions `.ci/cost` counts.
//!
//! The arguments are flags of the command. Each line of the input names a module, which is folded with its
//! constants frozen. If a tab and values such as `0=8` follow, it is prepared, and only the variant is counted.

use std::error::Error;
use std::hint::black_box;

use spirv_fold::{Flags, Prepared, SpecValue, binary};

/// Does `work` twice. Only the second time counts, when the rules are set up and memory is at hand.
fn warm<T, E>(work: impl Fn() -> Result<T, E>) -> Result<(), E> {
    work()?;
    counted(&|| drop(black_box(work())));
    Ok(())
}

#[inline(never)]
fn counted(work: &dyn Fn()) {
    black_box(work)();
    // Without this the call would be a jump, whose end callgrind does not see.
    black_box(());
}

fn main() -> Result<(), Box<dyn Error>> {
    let flags = Flags::parse(std::env::args().skip(1).chain(["--freeze-spec-const".into()]))?.folding();
    for line in std::io::stdin().lines() {
        let line = line?;
        let (path, setting) = line.split_once('\t').unwrap_or((&line, ""));
        let words = binary::words_from_bytes(&std::fs::read(path)?)?;
        if setting.is_empty() {
            let pipeline = flags.pipeline();
            warm(|| pipeline.fold(&words))?;
            continue;
        }
        let (pipeline, mut values) = flags.clone().for_variants();
        for (id, value) in setting.split_whitespace().filter_map(|pair| pair.split_once('=')) {
            values = values.set(id.parse::<u32>()?, SpecValue::bytes(&value.parse::<u32>()?.to_ne_bytes()));
        }
        let prepared = Prepared::with_pipeline(&words, pipeline)?;
        warm(|| prepared.specialize(&values))?;
    }
    Ok(())
}
