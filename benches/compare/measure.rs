//! Times that can be compared on a busy machine, and the tables that show them.

use std::process::Command;

use cpu_time::ThreadTime;

/// The CPU seconds that `work` takes on this thread.
pub fn cpu_seconds(work: impl FnOnce()) -> f64 {
    let start = ThreadTime::now();
    work();
    start.elapsed().as_secs_f64()
}

/// The best time that each contestant reports. They take turns, so that both meet the same noise.
pub fn race<const N: usize>(repeats: usize, mut contestants: [&mut dyn FnMut() -> f64; N]) -> [f64; N] {
    let mut best = [f64::INFINITY; N];
    for _ in 0..repeats {
        for (best, contestant) in best.iter_mut().zip(&mut contestants) {
            *best = best.min(contestant());
        }
    }
    best
}

/// The path of the `spirv-fold` command.
pub const COMMAND: &str = env!("CARGO_BIN_EXE_spirv-fold");

/// Runs `command`, which must succeed, and gives its standard output.
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Starts a table whose first column is text, and the others numbers.
pub fn table(titles: &[&str]) {
    println!("| {} |\n| --- |{}", titles.join(" | "), " ---: |".repeat(titles.len() - 1));
}
