//! One variant of a prepared module, with every constant at its default.

use std::hint::black_box;

use spirv_fold::{Options, Prepared, Specialization};

use crate::corpus::megabytes;
use crate::measure::{cpu_seconds, race, table};
use crate::{Bench, spirv_opt};

pub fn run(bench: &Bench) {
    let values = Specialization::new().freeze_rest(true);
    table(&["Corpus", "µs a variant", "Our MB/s", "spirv-opt's", "Ratio"]);
    for corpus in &bench.corpora {
        let (mut ours, mut theirs) = (0.0, 0.0);
        for batch in corpus.batches() {
            let job = spirv_opt::Job::new(batch);
            let prepared: Vec<_> =
                batch.iter().map(|file| Prepared::new(&file.words, &Options::new()).unwrap()).collect();
            let mut run_ours = || {
                cpu_seconds(|| {
                    prepared.iter().for_each(|module| drop(black_box(module.specialize(&values).unwrap())))
                })
            };
            let best = race(bench.repeats, [&mut run_ours, &mut || job.run(spirv_opt::FOLD_PIPELINE)]);
            (ours, theirs) = (ours + best[0], theirs + best[1]);
        }
        let (input, each) = (megabytes(&corpus.files), ours * 1e6 / corpus.files.len() as f64);
        println!(
            "| {} | {each:.0} | {:.1} | {:.1} | {:.1} |",
            corpus.name,
            input / ours,
            input / theirs,
            theirs / ours
        );
    }
}
