//! The whole job, from words to words on one thread, with validation off on both sides.

use std::hint::black_box;

use spirv_fold::Options;

use crate::corpus::{File, megabytes, size};
use crate::measure::{cpu_seconds, race, table};
use crate::{Bench, spirv_opt};

pub fn run(bench: &Bench) {
    compare(bench, &Options::new().freeze_spec_constants(true), spirv_opt::FOLD_PIPELINE);
}

/// Prints our speed and size with `options`, beside spirv-opt's with `flags`. The sizes, and the
/// count of modules, leave out those that spirv-opt gives up on.
pub fn compare(bench: &Bench, options: &Options, flags: &str) {
    let fold = |file: &File| {
        spirv_fold::fold(&file.words, options)
            .unwrap_or_else(|error| panic!("{}: {error}", file.path.display()))
    };
    table(&["Corpus", "Modules", "Our MB/s", "spirv-opt's", "Ratio", "Size", "After us", "After spirv-opt"]);
    for corpus in &bench.corpora {
        let (mut ours, mut theirs, mut sizes) = (0.0, 0.0, Vec::new());
        for batch in corpus.batches() {
            let job = spirv_opt::Job::new(batch);
            let mut run_ours = || cpu_seconds(|| batch.iter().for_each(|file| drop(black_box(fold(file)))));
            let best = race(bench.repeats, [&mut run_ours, &mut || job.run(flags)]);
            (ours, theirs) = (ours + best[0], theirs + best[1]);
            sizes.extend(
                batch.iter().filter_map(|file| {
                    Some([size(&file.words), size(&fold(file)), size(&job.output(file)?)])
                }),
            );
        }
        let (name, input) = (&corpus.name, megabytes(&corpus.files));
        let [before, after_ours, after_theirs] =
            [0, 1, 2].map(|at| sizes.iter().map(|sizes| sizes[at]).sum::<usize>());
        println!(
            "| {name} | {} | {:.1} | {:.1} | {:.1} | {before} | {after_ours} | {after_theirs} |",
            sizes.len(),
            input / ours,
            input / theirs,
            theirs / ours,
        );
    }
}
