//! The flags that compilers pass, on whole modules.
//!
//! A file holds cases, each of which begins with `case:` in a comment. What comes before the first serves all.
//! The output must be valid for Vulkan. Other comments that a case can have:
//!
//! | Line | Meaning |
//! | --- | --- |
//! | `flags: …` | the list to run |
//! | `has: N text` | so many lines of the output hold the text, in which `$` is the end of the line |
//! | `order: word…` | the output has these words in this order |
//! | `warning: text`, `error: text` | each warning in turn, or the error |
//! | `same` | the interpreter finds that both sides compute the same |

use spirv_fold::interp::{CheckOptions, Verdict, check};
use spirv_fold::validate::{Options, TargetEnv, validate};
use spirv_fold::{Flags, Module, text};
use spirv_fold_testing::{external, repository};

struct Case<'t> {
    comment: &'t str,
    text: String,
}

impl Case<'_> {
    fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        self.text
            .lines()
            .filter_map(move |line| line.strip_prefix(self.comment)?.strip_prefix(key))
            .map(str::trim)
    }

    /// Runs the flags on `input`, and gives the output if there is to be one.
    fn judge(&self, input: &[u32]) -> Result<Option<Vec<u32>>, String> {
        let flags = Flags::parse(self.values("flags:").flat_map(str::split_whitespace)).unwrap();
        let (words, report) = match (flags.pipeline().fold(input), self.values("error:").next()) {
            (Ok(done), None) => done,
            (Err(error), Some(wanted)) if error.to_string().contains(wanted) => return Ok(None),
            (result, wanted) => return Err(format!("expected the error {wanted:?}, got {:?}", result.err())),
        };
        let (module, listing) = (Module::from_words(&words).unwrap(), text::disassemble(&words).unwrap());
        let fail = |what: String| format!("{what}\n{listing}");
        validate(&module, &Options::new(TargetEnv::Vulkan1_3)).map_err(|error| fail(error.to_string()))?;
        for (count, part) in self.values("has:").map(|claim| claim.split_once(' ').unwrap()) {
            let found = listing.lines().filter(|line| format!("{line}$").contains(part)).count();
            if found.to_string() != count {
                return Err(fail(format!("{found} lines have `{part}`, not {count}")));
            }
        }
        for order in self.values("order:") {
            let mut words = listing.split_whitespace();
            if !order.split(' ').all(|wanted| words.any(|word| word == wanted)) {
                return Err(fail(format!("the order is not {order}")));
            }
        }
        let warnings: Vec<String> = report.warnings().iter().map(ToString::to_string).collect();
        if warnings.len() != self.values("warning:").count()
            || warnings.iter().zip(self.values("warning:")).any(|(warning, wanted)| !warning.contains(wanted))
        {
            return Err(fail(format!("the warnings are {warnings:?}")));
        }
        if self.values("same").next().is_some() {
            let comparison =
                check(&Module::from_words(input).unwrap(), &module, &CheckOptions::new().runs(8)).unwrap();
            if comparison.verdict() != Verdict::Same {
                return Err(fail(comparison.to_string()));
            }
        }
        Ok(Some(words))
    }
}

/// Puts each case of a file to `run`, and fails with all that do.
fn each_case(file: &str, comment: &str, run: impl Fn(&Case<'_>) -> Result<(), String>) {
    let text = std::fs::read_to_string(repository("tests/optimizer/toolchain").join(file)).unwrap();
    let opening = format!("{comment}case: ");
    let (shared, cases) = text.split_once(&opening).unwrap();
    let failure = |own: &str| {
        let why = run(&Case { comment, text: format!("{shared}{opening}{own}") }).err()?;
        Some(format!("{file}: {}\n{why}", own.lines().next().unwrap()))
    };
    let failures: Vec<String> = cases.split(&opening).filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn assembly(file: &str) {
    each_case(file, "; ", |case| {
        // Writing it puts the declarations into their sections.
        let input = Module::from_text(&case.text).map_err(|error| error.to_string())?.to_words();
        case.judge(&input).map(drop)
    });
}

#[test]
fn passes() {
    assembly("passes.spvasm");
}

#[test]
fn legalization() {
    assembly("legalize.spvasm");
}

/// Each shader is compiled for the oldest Vulkan, and with debug information for one that lists all variables.
#[test]
#[ignore = "needs glslang and spirv-val"]
fn hlsl() {
    let folder = tempfile::tempdir().unwrap();
    let (source, binary) = (folder.path().join("in.hlsl"), folder.path().join("in.spv"));
    each_case("legalize.hlsl", "// ", |case| {
        std::fs::write(&source, &case.text).unwrap();
        for (env, debug) in [("vulkan1.0", "-g0"), ("vulkan1.2", "-gV")] {
            let mut glslang = external::tool("glslang");
            glslang.args([
                "-D",
                "-Od",
                "-e",
                "main",
                "--auto-map-bindings",
                "--target-env",
                env,
                debug,
                "-S",
            ]);
            glslang.arg(case.values("stage:").next().unwrap_or("frag")).arg(&source).arg("-o").arg(&binary);
            let compiled = glslang.output().unwrap();
            if !compiled.status.success() {
                return Err(String::from_utf8_lossy(&compiled.stdout).into());
            }
            if let Some(words) = case.judge(&external::read_words(&binary))? {
                external::spirv_val(&words, &["--target-env", env])?;
            }
        }
        Ok(())
    });
}
