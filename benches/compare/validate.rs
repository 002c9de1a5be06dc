//! Words to a verdict, on the modules that spirv-val accepts.

use spirv_fold::Module;
use spirv_fold::validate::{Options, validate};

use crate::Bench;
use crate::corpus::{File, megabytes};
use crate::measure::{cpu_seconds, race, table};
use crate::spirv_val::Reference;

pub fn run(bench: &Bench) {
    table(&["Corpus", "Environment", "Valid modules", "Our MB/s", "spirv-val's", "Ratio"]);
    let mut reference = Reference::start();
    for corpus in &bench.corpora {
        let env = if corpus.name == "clc" { "opencl2.2" } else { "vulkan1.3" };
        let options = Options::new(env.parse().unwrap());
        let (mut count, mut input, mut ours, mut theirs) = (0, 0.0, 0.0, 0.0);
        for batch in corpus.batches() {
            let files: Vec<&File> =
                batch.iter().filter(|file| reference.verdict(&file.words, env) == Some(Ok(()))).collect();
            let check = |file: &&File| validate(&Module::from_words(&file.words).unwrap(), &options).unwrap();
            let mut time_ours = || cpu_seconds(|| files.iter().for_each(check));
            let mut time_theirs =
                || files.iter().map(|file| reference.ask(&file.words, env).unwrap().0.as_secs_f64()).sum();
            let [our_time, their_time] = race(bench.repeats, [&mut time_ours, &mut time_theirs]);
            (ours, theirs) = (ours + our_time, theirs + their_time);
            (count, input) = (count + files.len(), input + megabytes(files));
        }
        print!("| {} | {env} | {count} of {} ", corpus.name, corpus.files.len());
        println!("| {:.0} | {:.1} | {:.1} |", input / ours, input / theirs, theirs / ours);
    }
}
