//! The flags whose order matters, and the pipeline that they spell. They are spirv-opt's, and
//! docs/spirv-opt.md says how each differs.

use clap::{Arg, ArgAction, ArgMatches};
use spirv_fold::passes::Builtin::{self, *};
use spirv_fold::passes::{Changed, Context, Pass};
use spirv_fold::{Error, Level, Module, Options, Pipeline, SpecValue, Specialization};

use super::{output, spec};

/// spirv-opt's flags for passes, and those of ours that do their work. A flag with none belongs to
/// spirv-opt's `-O` or `-Os` and prepares for other passes, which here need no preparing.
const PASSES: &[(&str, &[Builtin])] = &[
    ("ccp", &[Propagate]),
    ("cfg-cleanup", &[Simplify]),
    ("combine-access-chains", &[Simplify]),
    ("compact-ids", &[CompactIds]),
    ("convert-local-access-chains", &[SplitAggregates]),
    ("copy-propagate-arrays", &[SplitAggregates]),
    ("eliminate-dead-branches", &[Simplify]),
    ("eliminate-dead-code-aggressive", &[RemoveDeadCode, RemoveDeadFunctions, RemoveDeadGlobals]),
    ("eliminate-dead-const", &[RemoveDeadConstants]),
    ("eliminate-dead-functions", &[RemoveDeadFunctions]),
    ("eliminate-dead-inserts", &[TrimLanes]),
    ("eliminate-dead-members", &[]),
    ("eliminate-dead-variables", &[RemoveDeadGlobals]),
    ("eliminate-insert-extract", &[Simplify]),
    ("eliminate-local-multi-store", &[Promote]),
    ("eliminate-local-single-block", &[Promote]),
    ("eliminate-local-single-store", &[Promote]),
    ("fold-spec-const-op-composite", &[FoldSpecConstants]),
    ("if-conversion", &[FlattenSelections]),
    ("inline-entry-points-exhaustive", &[Inline]),
    ("local-redundancy-elimination", &[Reuse]),
    ("loop-unroll", &[Unroll]),
    ("merge-blocks", &[MergeBlocks]),
    ("merge-return", &[]),
    ("private-to-local", &[LocalizePrivate]),
    ("reduce-load-size", &[]),
    ("redundancy-elimination", &[Reuse]),
    ("remove-unused-interface-variables", &[RemoveUnusedInterface]),
    ("scalar-replacement", &[SplitAggregates]),
    ("simplify-instructions", &[Simplify]),
    ("ssa-rewrite", &[Promote]),
    ("strip-debug", &[StripDebug]),
    ("strip-nonsemantic", &[StripNonSemantic]),
    ("strip-reflect", &[StripNonSemantic]),
    ("unify-const", &[FoldSpecConstants]),
    ("vector-dce", &[TrimLanes]),
    ("wrap-opkill", &[]),
];

/// Those that may have `=LIMIT` after them. Our passes choose their own limits.
const WITH_LIMIT: [&str; 2] = ["reduce-load-size", "scalar-replacement"];

const SET_DEFAULTS: &str = "set-spec-const-default-value";
const FREEZE: &str = "freeze-spec-const";
const SPEED: &str = "optimize";
/// The long form of `-Os`.
pub const SIZE: &str = "optimize-size";

/// The definitions of the flags. Each may be repeated, and records its places.
pub fn flags() -> Vec<Arg> {
    let option = |name| Arg::new(name).long(name).action(ArgAction::Append).help_heading("Pipeline");
    let flag = |name| option(name).num_args(0).default_missing_value("0");
    let mut flags = vec![
        flag(FREEZE).help("Freeze all other specialization constants at their defaults"),
        option(SET_DEFAULTS)
            .value_name("\"ID:VALUE ...\"")
            .value_parser(parse_defaults)
            .help("Change defaults, and leave the constants specializable"),
        flag(SPEED).short('O').help("Also inline, unroll, split aggregates and reuse values"),
        flag(SIZE).help("Or -Os: as -O, without growing the code"),
    ];
    flags.extend(PASSES.iter().map(|&(name, passes)| {
        let names: Vec<_> = passes.iter().map(|pass| pass.name()).collect();
        let help =
            if names.is_empty() { "Does nothing".into() } else { format!("Runs {}", names.join(", ")) };
        let flag = flag(name).help(help).hide_short_help(true);
        let flag =
            flag.help_heading("spirv-opt's passes, which run in order and replace the default pipeline");
        if WITH_LIMIT.contains(&name) {
            flag.num_args(0..=1)
                .require_equals(true)
                .value_name("LIMIT")
                .value_parser(clap::value_parser!(f64))
        } else {
            flag
        }
    }));
    flags
}

type Defaults = Vec<(u32, SpecValue)>;

fn parse_defaults(text: &str) -> Result<Defaults, String> {
    let parse = |pair: &str| {
        let parts = pair.split_once(':').filter(|(_, value)| !value.is_empty());
        let (id, value) = parts
            .and_then(|(id, value)| Some((spec::parse_id(id)?, value)))
            .ok_or_else(|| format!("`{pair}` is not ID:VALUE, as in \"1:100 2:0.5\""))?;
        if pair.split(':').any(could_be_octal) {
            return Err(format!(
                "spirv-opt reads a leading 0 as octal: write `{pair}` in decimal or with 0x"
            ));
        }
        Ok((id, SpecValue::text(value)))
    };
    text.split_whitespace().map(parse).collect()
}

/// Whether `number` means one integer in C and another in decimal.
fn could_be_octal(number: &str) -> bool {
    let digits = number.trim_start_matches(['-', '+']);
    digits.starts_with('0') && digits.parse::<u64>().is_ok_and(|decimal| decimal > 7)
}

#[derive(Clone)]
enum Step {
    SetDefaults(Defaults),
    Freeze,
    /// The standard pipeline.
    Level(Level),
    Passes(Vec<Builtin>),
}

impl Step {
    fn names_passes(&self) -> bool {
        matches!(self, Step::Passes(_))
    }

    fn level(&self) -> Option<Level> {
        if let &Step::Level(level) = self { Some(level) } else { None }
    }
}

/// What the flags ask for, in order.
#[derive(Clone)]
pub struct Steps(Vec<Step>);

impl Steps {
    pub fn new(matches: &ArgMatches) -> Self {
        let places = |name| matches.indices_of(name).into_iter().flatten();
        let defaults =
            matches.get_many::<Defaults>(SET_DEFAULTS).into_iter().flatten().cloned().map(Step::SetDefaults);
        let mut placed: Vec<_> = places(SET_DEFAULTS).zip(defaults).collect();
        let passes = PASSES.iter().map(|&(name, passes)| (name, Step::Passes(passes.into())));
        let others =
            [(FREEZE, Step::Freeze), (SPEED, Step::Level(Level::Speed)), (SIZE, Step::Level(Level::Size))];
        for (name, step) in passes.chain(others) {
            placed.extend(places(name).map(|place| (place, step.clone())));
        }
        placed.sort_by_key(|&(place, _)| place);
        let mut steps: Vec<Step> = placed.into_iter().map(|(_, step)| step).collect();
        if !steps.iter().any(|step| step.names_passes() || step.level().is_some()) {
            steps.push(Step::Level(Level::Fold));
        }
        // `-O --freeze-spec-const` means the same either way round, and folds more with the values known.
        for run in steps.chunk_by_mut(|a, b| !a.names_passes() && !b.names_passes()) {
            run.sort_by_key(|step| step.level().is_some());
        }
        Steps(steps)
    }

    /// Drops a pass that a flag has named, and says whether there was one.
    pub fn remove(&mut self, unwanted: Builtin) -> bool {
        let mut was_there = false;
        for step in &mut self.0 {
            if let Step::Passes(passes) = step {
                was_there |= passes.contains(&unwanted);
                passes.retain(|&pass| pass != unwanted);
            }
        }
        was_there
    }

    /// The new defaults that take effect, as values to run the input with.
    pub fn defaults(&self) -> Specialization {
        let unfrozen = self.0.iter().take_while(|step| !matches!(step, Step::Freeze));
        let pairs =
            unfrozen.flat_map(|step| if let Step::SetDefaults(pairs) = step { &pairs[..] } else { &[] });
        pairs.fold(Specialization::new(), |all, (id, value)| all.set(*id, value.clone()))
    }

    /// The pipeline, which starts with the values in `options`.
    pub fn pipeline(&self, options: &Options, prints_all: bool) -> Pipeline {
        let options =
            options.clone().level(self.0.iter().filter_map(Step::level).next_back().unwrap_or_default());
        let print = |pipeline: Pipeline, when: &str, pass: &str| {
            if prints_all { pipeline.then_custom(Print(format!("; IR {when} pass{pass}"))) } else { pipeline }
        };
        let before = |pipeline, pass: Builtin| print(pipeline, "before", &format!(" {}", pass.name()));
        let mut pipeline = before(Pipeline::empty(&options), Specialize).then(Specialize);

        for step in &self.0 {
            let passes = match step {
                Step::Level(_) => Builtin::standard(&options).filter(|&pass| pass != Specialize).collect(),
                Step::Passes(passes) => passes.clone(),
                Step::Freeze => {
                    pipeline =
                        before(pipeline, Specialize).then_specialize(Specialization::new().freeze_rest(true));
                    continue;
                }
                Step::SetDefaults(pairs) => {
                    let set = |all: Specialization, (id, value)| all.set_default(id, value);
                    let values = pairs.iter().cloned().fold(Specialization::new(), set);
                    pipeline = before(pipeline, Specialize).then_specialize(values);
                    continue;
                }
            };
            for pass in passes {
                pipeline = before(pipeline, pass).then(pass);
            }
        }
        print(pipeline, "after last", "")
    }
}

/// Shows the module under a title.
struct Print(String);

impl Pass for Print {
    fn name(&self) -> &str {
        "print"
    }

    fn run(&self, module: &mut Module, _: &mut Context<'_>) -> Result<Changed, Error> {
        output::message(format_args!("{}\n{}", self.0, module.to_text()));
        Ok(Changed::NOTHING)
    }
}
