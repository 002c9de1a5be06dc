//! `spirv-fold mutate`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use spirv_fold::fuzz::{Kind, Mutation};

use super::failure::{Failure, Result, name};
use super::input::Input;
use super::output;
use super::run::{Contents, parse_buffer};

const EXAMPLES: &str = "\
Examples:
  spirv-fold mutate in.spv -o variant.spv --seed 7 --steps 100 --log variant.json
  spirv-fold mutate in.spv -o variant.spvasm --only replace-linear-algebra";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The module, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// Where to write the variant
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// Where to write the transformations, for `replay` and `shrink`
    #[arg(long, value_name = "LOG")]
    log: Option<PathBuf>,

    #[command(flatten)]
    choices: Choices,

    /// Promise that a read-only buffer starts with these words, so that loads can replace constants
    ///
    /// Words are given as for `run --buffer`. The variant is then equivalent for such inputs alone.
    #[arg(long, value_name = "SET:BINDING=WORD,WORD...", value_parser = parse_buffer)]
    known: Vec<(u32, u32, Contents)>,
}

// The options that choose transformations.
#[derive(clap::Args)]
pub struct Choices {
    /// The same seed makes the same choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,

    /// How many transformations to apply
    #[arg(long, value_name = "N", default_value_t = 100)]
    pub steps: usize,

    /// Apply these kinds of transformation alone
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = kind_parser())]
    pub only: Vec<Kind>,
}

fn kind_parser() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(Kind::ALL.iter().map(|kind| kind.name())).try_map(|name| name.parse::<Kind>())
}

impl Choices {
    pub fn mutation(&self, seed: u64) -> Mutation {
        let mutation = Mutation::new(seed, self.steps);
        if self.only.is_empty() { mutation } else { mutation.only(self.only.iter().copied()) }
    }
}

pub fn run(args: &Args) -> Result {
    if let Some(log) = &args.log {
        output::keep_log_apart(log, &args.input, Some(&args.output))?;
    }
    let mut module = Input::read(&args.input)?.module()?;
    let mut mutation = args.choices.mutation(args.choices.seed);
    for (set, binding, contents) in &args.known {
        let words = contents.words()?;
        let assumption = Mutation::new(0, 0).assume_input(*set, *binding, words.clone());
        if assumption.apply(&mut module).transformations().is_empty() {
            let cause = format!("there is no read-only buffer at set {set}, binding {binding}");
            return Err(Failure::in_file(&args.input, cause));
        }
        mutation = mutation.assume_input(*set, *binding, words);
    }
    let log = mutation.apply(&mut module);
    let (applied, wanted) = (log.transformations().len() - args.known.len(), args.choices.steps);
    if applied < wanted {
        let input = name(&args.input);
        output::message(format_args!(
            "warning: {input}: found a place for only {applied} of {wanted} transformations"
        ));
    }
    if let Some(path) = &args.log {
        output::write(path, log.to_json().as_bytes())?;
    }
    output::write_module(&args.output, &module.to_words())?;
    Ok(ExitCode::SUCCESS)
}
