//! The peak resident memory of the whole process, as GNU `time` reports it.

use std::process::Command;

use crate::Bench;
use crate::corpus::megabytes;
use crate::measure::{COMMAND, succeed, table};

pub fn run(bench: &Bench) {
    table(&["Corpus", "Module MB", "Peak MB", "20 × module + 10 MB"]);
    for corpus in &bench.corpora {
        let largest = corpus.files.iter().max_by_key(|file| file.words.len()).unwrap();
        let mut command = Command::new("time");
        command.args([
            "--format=%M",
            "--output=/dev/stdout",
            COMMAND,
            "--freeze-spec-const",
            "-o",
            "/dev/null",
        ]);
        let kibibytes: f64 = succeed(command.arg(&largest.path)).trim().parse().unwrap();
        let (module, peak) = (megabytes([largest]), kibibytes * 1024.0 / 1e6);
        println!("| {} | {module:.2} | {peak:.1} | {:.1} |", corpus.name, 20.0 * module + 10.0);
    }
}
