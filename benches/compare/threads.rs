//! Wall time from a folder to a new folder, start-up and files included. It needs two idle cores.

use std::process::Command;
use std::time::Instant;

use tempfile::TempDir;

use crate::measure::{COMMAND, race, succeed, table};
use crate::{Bench, corpus};

pub fn run(bench: &Bench) {
    table(&["Corpus", "Seconds on one", "On two", "Ratio"]);
    for corpus in bench.corpora.iter().filter(|corpus| corpus.files.len() > 1) {
        let input = corpus::copy(&corpus.files);
        let time = |jobs| {
            let output = TempDir::new().unwrap();
            let start = Instant::now();
            succeed(
                Command::new(COMMAND)
                    .arg(input.path())
                    .args([jobs, "--freeze-spec-const", "-o"])
                    .arg(output.path()),
            );
            start.elapsed().as_secs_f64()
        };
        let [one, two] = race(bench.repeats, [&mut || time("-j1"), &mut || time("-j2")]);
        println!("| {} | {one:.3} | {two:.3} | {:.2} |", corpus.name, one / two);
    }
}
