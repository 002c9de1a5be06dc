//! `-O` and `-Os`: beside `spirv-opt -O`, and beside our own default pipeline.

use std::hint::black_box;

use spirv_fold::{Level, Options};

use crate::corpus::{Corpus, File, size};
use crate::measure::{cpu_seconds, race, table};
use crate::{Bench, external, fold};

pub const SPIRV_OPT: &str = "--freeze-spec-const --fold-spec-const-op-composite -O";

pub fn options(level: Level) -> Options {
    Options::new().freeze_spec_constants(true).level(level)
}

/// spirv-opt needs minutes for a tenth of llama, so it gets no more than that, and one turn.
pub fn beside_spirv_opt(bench: &Bench) {
    let thin = |corpus: &Corpus| {
        let every = external::corpus(&corpus.name).len().div_ceil(corpus.files.len());
        Corpus::load(&corpus.name, if corpus.name == "llama" { every.max(10) } else { every })
    };
    let corpora = bench.corpora.iter().filter(|corpus| corpus.name != "clc").map(thin).collect();
    fold::compare(&Bench { corpora, repeats: 1 }, &options(Level::Speed), SPIRV_OPT);
}

pub fn beside_default(bench: &Bench) {
    let levels = [Level::Fold, Level::Size, Level::Speed].map(options);
    let fold = |file: &File, level: usize| spirv_fold::fold(&file.words, &levels[level]).unwrap();
    table(&["Corpus", "Size by default", "-Os", "-O", "Time of -Os", "Time of -O", "Worst module"]);
    for corpus in &bench.corpora {
        let (mut sizes, mut times, mut worst) = ([0; 3], [0.0; 3], 0.0_f64);
        for file in &corpus.files {
            let [mut a, mut b, mut c] =
                [0, 1, 2].map(|level| move || cpu_seconds(|| drop(black_box(fold(file, level)))));
            let best = race(bench.repeats, [&mut a, &mut b, &mut c]);
            for level in 0..3 {
                sizes[level] += size(&fold(file, level));
                times[level] += best[level];
            }
            worst = worst.max(best[2] / best[0]);
        }
        let ([folded, small, fast], name) = (sizes, &corpus.name);
        let [for_size, for_speed] = [1, 2].map(|level| times[level] / times[0]);
        println!("| {name} | {folded} | {small} | {fast} | {for_size:.1}x | {for_speed:.1}x | {worst:.1}x |");
    }
}
