//! Words to a module and back, on the modules that rspirv loads.

use std::hint::black_box;

use spirv_fold::Module;
use spirv_fold::rspirv::binary::Assemble;
use spirv_fold::rspirv::dr;

use crate::Bench;
use crate::corpus::{File, megabytes};
use crate::measure::{cpu_seconds, race, table};

pub fn run(bench: &Bench) {
    table(&["Corpus", "Modules that rspirv loads", "Our MB/s", "rspirv's", "Ratio"]);
    for corpus in &bench.corpora {
        let files: Vec<&File> =
            corpus.files.iter().filter(|file| dr::load_words(&file.words).is_ok()).collect();
        let time = |copy: fn(&[u32]) -> Vec<u32>| {
            cpu_seconds(|| files.iter().for_each(|file| drop(black_box(copy(&file.words)))))
        };
        let mut ours = || time(|words| Module::from_words(words).unwrap().to_words());
        let mut theirs = || time(|words| dr::load_words(words).unwrap().assemble());
        let [ours, theirs] = race(bench.repeats, [&mut ours, &mut theirs]);
        let input = megabytes(files.iter().copied());
        print!("| {} | {} of {} ", corpus.name, files.len(), corpus.files.len());
        if files.is_empty() {
            println!("| | | |");
        } else {
            println!("| {:.0} | {:.0} | {:.1} |", input / ours, input / theirs, theirs / ours);
        }
    }
}
