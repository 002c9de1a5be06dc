//! The optimizer under test. Ours runs as a tool like any other, so that its crashes and hangs are
//! findings too.

use std::time::Duration;

use spirv_fold::fuzz::{Fault, Judgement, Oracle};
use spirv_fold::{Module, Specialization, specialization_constants};

use crate::cli::failure::Result;
use crate::cli::input::Input;
use crate::cli::tool::Tool;

/// How our optimizer is called.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    AsItIs,
    WithValues,
    Prepared,
    /// With single passes before the level's, or in place of the default pipeline.
    InPasses,
}

const WAYS: [Way; 4] = [Way::AsItIs, Way::WithValues, Way::Prepared, Way::InPasses];

/// Each level as the main command names it, and as `prepared` does.
const LEVELS: [(Option<&str>, &str); 3] =
    [(None, "--level=fold"), (Some("-O"), "--level=speed"), (Some("-Os"), "--level=size")];

/// A flag for each pass that takes any valid module, and keeps all that `check` compares.
const PASSES: [&str; 25] = [
    "--canonicalize-ids",
    "--ccp",
    "--compact-ids",
    "--eliminate-dead-code-aggressive",
    "--eliminate-dead-const",
    "--eliminate-dead-members",
    "--fix-storage-class",
    "--flatten-decorations",
    "--fold-spec-const-op-composite",
    "--if-conversion",
    "--inline-entry-points-exhaustive",
    "--loop-invariant-code-motion",
    "--loop-unroll",
    "--merge-blocks",
    "--merge-return",
    "--private-to-local",
    "--reduce-load-size",
    "--redundancy-elimination",
    "--remove-dont-inline",
    "--remove-duplicates",
    "--scalar-replacement",
    "--simplify-instructions",
    "--ssa-rewrite",
    "--vector-dce",
    "--wrap-opkill",
];
const MOST_PASSES: usize = 6;

/// A command line, and the oracle for what it makes of the variants of one module.
#[derive(Clone)]
pub struct Optimizer {
    pub tool: Tool,
    /// How many of the tool's first arguments are passes, any of which can be left out.
    pub passes: usize,
    oracle: Oracle,
}

impl Optimizer {
    pub fn theirs(tool: &Tool, oracle: &Oracle) -> Self {
        Optimizer { tool: tool.clone(), passes: 0, oracle: oracle.clone() }
    }

    /// Our own, at the level and in the way that `turn` chooses. From `seed` come the passes, and the
    /// values of the boolean constants that `variant` has gained.
    pub fn ours(
        turn: u64,
        seed: u64,
        [original, variant]: [&Module; 2],
        oracle: &Oracle,
        fast_math: bool,
    ) -> Result<Self> {
        let turn = (turn % (LEVELS.len() * WAYS.len()) as u64) as usize;
        let ((level, prepared_level), way) = (LEVELS[turn % LEVELS.len()], WAYS[turn / LEVELS.len()]);
        let mut rng = fastrand::Rng::with_seed(seed);
        let passes = if way == Way::InPasses { rng.u32(1..=MOST_PASSES as u32) as usize } else { 0 };
        let mut flags: Vec<&str> =
            (0..passes).map(|_| PASSES[rng.u32(..PASSES.len() as u32) as usize]).collect();
        match way {
            Way::Prepared => flags.extend(["prepared", prepared_level]),
            _ => flags.extend(level),
        }
        flags.extend(fast_math.then_some("--fast-math"));
        let mut words: Vec<String> = flags.into_iter().map(String::from).collect();
        let mut values = Specialization::new();
        if matches!(way, Way::WithValues | Way::Prepared) {
            let switches = |module| {
                let all = specialization_constants(module).into_iter();
                all.filter(|constant| constant.ty == "bool").filter_map(|constant| constant.spec_id)
            };
            let own: Vec<u32> = switches(original).collect();
            for id in switches(variant).filter(|id| !own.contains(id)) {
                let value = rng.bool();
                words.push(format!("--spec={id}={value}"));
                values = values.set(id, value);
            }
        }
        words.extend(["{in}", "-o", "{out}"].map(String::from));
        Ok(Optimizer { tool: Tool::ourselves(words)?, passes, oracle: oracle.specialized(values) })
    }

    /// The same without its `nth` pass.
    pub fn without_pass(&self, nth: usize) -> Self {
        Optimizer { tool: self.tool.without(nth), passes: self.passes - 1, oracle: self.oracle.clone() }
    }

    pub fn judge(&self, variant: &Module, timeout: Duration) -> Result<Judgement> {
        let run = self.tool.run(variant, timeout)?;
        Ok(match run.status {
            None => Judgement::Failed(Fault::Hang, run.describe()),
            Some(status) if !status.success() => Judgement::Failed(Fault::Crash, run.describe()),
            Some(_) => match Input::read(&run.output()) {
                Ok(optimized) => self.oracle.judge(variant, optimized.words()),
                Err(failure) => Judgement::Failed(Fault::Invalid, failure.to_string()),
            },
        })
    }
}
