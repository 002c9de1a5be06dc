//! Whole modules, each of which shows one rule. The first comment of a file in `modules/` states it.
//!
//! | Header line | Meaning |
//! | --- | --- |
//! | `env:`, `compile:` | the environment, and for GLSL further arguments to glslang |
//! | `flags:` | the arguments to the command, which also compares the results before and after |
//! | `status:`, `says:` | the exit status if it is not 0, and a pattern that the message must hold |
//! | `gone:`, `kept:` | opcodes that the output holds nowhere, or somewhere |
//! | `lines:` | `<=N`, `>=N` or `==N`, and a pattern: how many lines of the output's text match |
//! | `again: same` | a second run changes nothing |

use std::path::Path;

use regex_lite::Regex;
use spirv_fold::{Module, validate};
use spirv_fold_testing::{external, repository};

use crate::sandbox::Sandbox;

struct Case(String);

impl Case {
    fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        let headers = self.0.lines().filter_map(|line| line.strip_prefix("; ").or(line.strip_prefix("// ")));
        headers.filter_map(move |line| line.strip_prefix(key)?.strip_prefix(": "))
    }

    fn value(&self, key: &str) -> &str {
        self.values(key).next().unwrap_or_default()
    }

    fn check(&self, input: &[u8]) -> Result<(), String> {
        let (sandbox, flags) = (Sandbox::default(), format!("{} - -o -", self.value("flags")));
        let status = self.value("status").parse().unwrap_or(0);
        let run = sandbox.pipe(&format!("--verify {flags}"), input, status);
        let message = String::from_utf8_lossy(&run.stderr);
        if status != 0 {
            return Regex::new(self.value("says"))
                .unwrap()
                .is_match(&message)
                .then_some(())
                .ok_or(message.into());
        }
        let options = validate::Options::new(self.value("env").parse().unwrap());
        let [before, after] = [input, &run.stdout].map(|bytes| Module::from_bytes(bytes).unwrap());
        if validate::validate(&before, &options).is_ok() {
            validate::validate(&after, &options).map_err(|error| error.to_string())?;
        }
        let listing = String::from_utf8(sandbox.pipe("dis -", &run.stdout, 0).stdout).unwrap();
        let opcodes =
            |key, count| self.value(key).split_whitespace().map(move |op| format!(r"{count} \b{op}\b"));
        for demand in
            opcodes("gone", "==0").chain(opcodes("kept", ">=1")).chain(self.values("lines").map(Into::into))
        {
            let (bound, pattern) = demand.split_once(' ').unwrap();
            let pattern = Regex::new(pattern).unwrap();
            let count = listing.lines().filter(|line| pattern.is_match(line)).count();
            let number: usize = bound[2..].parse().unwrap();
            let holds = match &bound[..2] {
                "<=" => count <= number,
                ">=" => count >= number,
                _ => count == number,
            };
            if !holds {
                return Err(format!("{count} lines where `{demand}` is wanted:\n{listing}"));
            }
        }
        let is_stable =
            self.value("again") != "same" || sandbox.pipe(&flags, &run.stdout, 0).stdout == run.stdout;
        is_stable.then_some(()).ok_or("a second run changes the result".into())
    }
}

/// Checks the cases that `build` makes a module of.
fn check_all(build: impl Fn(&Path, &Case) -> Option<Vec<u8>>) {
    let (mut count, mut failures) = (0, Vec::new());
    for path in
        std::fs::read_dir(repository("tests/tools/cli/modules")).unwrap().map(|entry| entry.unwrap().path())
    {
        let case = Case(std::fs::read_to_string(&path).unwrap());
        let Some(input) = build(&path, &case) else { continue };
        count += 1;
        failures.extend(case.check(&input).err().map(|why| format!("{}: {why}", path.display())));
    }
    assert!(count != 0 && failures.is_empty(), "{}", failures.join("\n"));
}

fn is_assembly(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "spvasm")
}

#[test]
fn in_assembly() {
    check_all(|path, case| {
        let version = case.value("env").parse::<validate::TargetEnv>().unwrap().version();
        is_assembly(path).then(|| crate::sandbox::binary(&format!("; Version: {version}\n{}", case.0)))
    });
}

#[test]
#[ignore = "needs glslangValidator"]
fn in_glsl() {
    check_all(|path, case| {
        let mut compiler = external::tool("glslangValidator");
        compiler.args(["-V", "--quiet", "-o", "/dev/stdout", "--target-env", case.value("env")]);
        let compiled = (!is_assembly(path)).then(|| {
            external::pipe(compiler.args(case.value("compile").split_whitespace()).arg(path), b"")
        })?;
        assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stdout));
        Some(compiled.stdout)
    });
}
