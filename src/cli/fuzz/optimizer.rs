//! The optimizer under test. Ours runs as a tool like any other, so that its crashes and hangs are
//! findings too.

use std::time::Duration;

use spirv_fold::fuzz::{Fault, Judgement, Oracle};
use spirv_fold::{Module, Specialization, specialization_constants};

use crate::cli::failure::Result;
use crate::cli::input::Input;
use crate::cli::tool::Tool;

/// A command line, and the oracle for what it makes of the variants of one module.
pub struct Optimizer {
    pub tool: Tool,
    oracle: Oracle,
}

impl Optimizer {
    pub fn theirs(tool: &Tool, oracle: &Oracle) -> Self {
        Optimizer { tool: tool.clone(), oracle: oracle.clone() }
    }

    /// Our own, in the way that `turn` chooses: at each level, and as it is, with `--spec` or through
    /// `Prepared`. The bits of `seed` are the values of the constants that `variant` has gained.
    pub fn ours(
        turn: u64,
        seed: u64,
        [original, variant]: [&Module; 2],
        oracle: &Oracle,
        fast_math: bool,
    ) -> Result<Self> {
        let (level, way) = ((turn % 3) as usize, turn / 3 % 3);
        let mut words: Vec<String> = match way {
            2 => vec!["prepared".into(), format!("--level={}", ["fold", "speed", "size"][level])],
            _ => [None, Some("-O"), Some("-Os")][level].into_iter().map(String::from).collect(),
        };
        words.extend(fast_math.then(|| "--fast-math".into()));
        let mut values = Specialization::new();
        if way != 0 {
            let spec_ids =
                |module| specialization_constants(module).into_iter().filter_map(|constant| constant.spec_id);
            let own: Vec<u32> = spec_ids(original).collect();
            let mut bits = fastrand::Rng::with_seed(seed);
            for id in spec_ids(variant).filter(|id| !own.contains(id)) {
                let value = bits.bool();
                words.push(format!("--spec={id}={value}"));
                values = values.set(id, value);
            }
        }
        words.extend(["{in}", "-o", "{out}"].map(String::from));
        Ok(Optimizer { tool: Tool::ourselves(words)?, oracle: oracle.specialized(values) })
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
