//! Measures spirv-fold beside spirv-opt and rspirv, on the corpora that `scripts/prepare` installs.
//!
//! A section is a file with a `run` function, and a line in [`SECTIONS`]. Each prints a Markdown table.

use spirv_fold_testing::external;
use spirv_fold_testing::shapes;
use spirv_fold_testing::spirv_val;

mod corpus;
mod fold;
mod measure;
mod memory;
mod optimize;
mod pipelines;
mod prepared;
mod read_write;
mod scaling;
mod spirv_opt;
mod threads;
mod validate;
mod variants;

use clap::Parser;
use clap::builder::PossibleValuesParser;

use corpus::Corpus;

/// The name, the title and the body of a section.
type Section = (&'static str, &'static str, fn(&Bench));

const SECTIONS: &[Section] = &[
    ("fold", "Freezing and folding, beside spirv-opt's fold pipeline", fold::run),
    ("prepared", "A variant of a prepared module, beside spirv-opt's fold pipeline", prepared::run),
    ("variants", "Variants with an engine's values, beside spirv-opt", variants::run),
    ("scaling", "Ten times the input", scaling::run),
    ("optimize", "Freezing and -O, beside spirv-opt -O", optimize::beside_spirv_opt),
    ("levels", "-Os and -O, beside our default pipeline", optimize::beside_default),
    ("pipelines", "Making a variant and then its pipeline on RADV, with the cache off", pipelines::run),
    ("read-write", "Reading and writing, beside rspirv", read_write::run),
    ("validate", "Reading and validating, beside spirv-val", validate::run),
    ("memory", "Peak memory of the command, on the largest module", memory::run),
    ("threads", "The command on a folder, two threads beside one", threads::run),
];

#[derive(Parser)]
#[command(bin_name = "cargo bench --")]
struct Args {
    /// The sections to run [default: all]
    #[arg(value_parser = PossibleValuesParser::new(SECTIONS.iter().map(|section| section.0)))]
    sections: Vec<String>,

    /// Take only this corpus
    #[arg(long, value_name = "NAME")]
    corpus: Vec<String>,

    /// Take every Nth module of each corpus, by name
    #[arg(long, value_name = "N", default_value = "1")]
    every: std::num::NonZeroUsize,

    /// Keep the best of N times
    #[arg(long, value_name = "N", default_value = "3")]
    repeats: std::num::NonZeroUsize,

    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// What every section works with.
struct Bench {
    corpora: Vec<Corpus>,
    repeats: usize,
}

fn main() {
    let args = Args::parse();
    let names = if args.corpus.is_empty() {
        external::corpora()
    } else {
        args.corpus.iter().map(String::as_str).collect()
    };
    let corpora = names.into_iter().map(|name| Corpus::load(name, args.every.get())).collect();
    let bench = Bench { corpora, repeats: args.repeats.get() };
    for (name, title, run) in SECTIONS {
        if args.sections.is_empty() || args.sections.iter().any(|wanted| wanted == name) {
            println!("\n### {title}\n");
            run(&bench);
        }
    }
}
