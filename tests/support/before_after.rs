//! Tests as text: files of small modules, each followed by what it must become.
//!
//! ```text
//! ; case: what it shows
//! ; passes: promote simplify     (the standard pipeline without this line)
//! %five = OpIAdd %uint %u2 %u3
//! OpStore %out %five
//! OpReturn
//! ; after
//! OpStore %out %u5
//! OpReturn
//! ```
//!
//! A case is SPIR-V 1.3, and has what `prelude.spvasm` declares. Its code starts in the first block
//! of `%main`, where `%x` is an unknown integer, `%c` an unknown condition and `%out` a place to
//! store to; `OpVariable`s go to the top, and `OpFunctionEnd` is added at the end. Lines before a
//! `; code` line are declarations, in any order of sections, which serve both sides.
//!
//! Functions are compared up to the names of ids. `; unchanged` stands for an equal second side.
//! Other lines that a case can have: `; spec: 0=7 n=true`, `; freeze`, `; fast-math`,
//! `; gone: Op…`, `; kept: Op…`, `; shows: text`, `; warning: text` and `; error: text`.
//!
//! The interpreter must find that both sides compute the same. A case on which it cannot tell says why, in a
//! line `; no verdict: reason`.

use std::collections::HashMap;

use spirv_fold::passes::Builtin;
use spirv_fold::{Module, Options, Pipeline, SpecValue, Specialization, interp, text};

use crate::{PRELUDE, repository};

const OPENING: &str =
    "%out = OpAccessChain %word_ptr %buffer %u0 %u0\n%x = OpLoad %uint %out\n%c = OpULessThan %bool %x %u7\n";

/// Runs every case of a file under `tests/`. `named` are the passes that cases may ask for.
pub fn run_file(path: &str, options: &Options, named: &[Builtin]) {
    let text = std::fs::read_to_string(repository("tests").join(path)).unwrap();
    let cases: Vec<Case> = text.split("; case: ").skip(1).map(Case).collect();
    assert!(!cases.is_empty(), "{path} has no cases");
    let run =
        |case: &Case| case.run(options, named).err().map(|why| format!("{path}: {}\n{why}\n", case.title()));
    let failures: Vec<String> = cases.iter().filter_map(run).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

struct Case<'t>(&'t str);

impl Case<'_> {
    fn title(&self) -> &str {
        self.0.lines().next().unwrap()
    }

    /// What follows `; key` on each line that has it.
    fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        self.0.lines().filter_map(move |line| line.strip_prefix("; ")?.strip_prefix(key)).map(str::trim)
    }

    fn words(&self, key: &str) -> impl Iterator<Item = &str> {
        self.values(key).flat_map(str::split_whitespace)
    }

    fn has(&self, flag: &str) -> bool {
        self.values(flag).any(str::is_empty)
    }

    /// The module before, and the one that is expected after.
    fn sides(&self) -> Result<(Module, Option<Module>), String> {
        let text = &self.0[self.title().len()..];
        let (declarations, code) = text.split_once("\n; code\n").unwrap_or(("", text));
        let (before, after) = match code.split_once("\n; after\n") {
            Some((before, after)) => (before, Some(after)),
            None => (code, self.has("unchanged").then_some(code)),
        };
        Ok((assemble(declarations, before)?, after.map(|after| assemble(declarations, after)).transpose()?))
    }

    fn specialization(&self) -> Specialization {
        let settings = self.words("spec:").map(|setting| setting.split_once('=').unwrap());
        settings.fold(Specialization::new().freeze_rest(self.has("freeze")), |values, (key, value)| match key
            .parse::<u32>(
        ) {
            Ok(id) => values.set(id, SpecValue::text(value)),
            Err(_) => values.set(key, SpecValue::text(value)),
        })
    }

    fn pipeline(&self, options: &Options, named: &[Builtin]) -> Pipeline {
        let options = options.clone().validate_after_each_pass(Default::default());
        let options = options.specialization(self.specialization()).fast_math(self.has("fast-math"));
        let find = |name| *named.iter().find(|pass| pass.name() == name).expect("a known pass");
        match self.words("passes:").next() {
            Some(_) => self.words("passes:").map(find).fold(Pipeline::empty(&options), Pipeline::then),
            None => Pipeline::new(&options),
        }
    }

    fn run(&self, options: &Options, named: &[Builtin]) -> Result<(), String> {
        let (before, expected) = self.sides()?;
        let mut module = before.clone();
        let report = match (self.pipeline(options, named).run(&mut module), self.values("error:").next()) {
            (Ok(report), None) => report,
            (Err(error), Some(wanted)) if error.to_string().contains(wanted) => return Ok(()),
            (result, wanted) => {
                return Err(format!("expected the error {wanted:?}, but got {:?}", result.err()));
            }
        };
        let words = module.to_words();
        let listing = text::disassemble(&words).unwrap();
        let require =
            |holds: bool, what: &str| if holds { Ok(()) } else { Err(format!("{what}:\n{listing}")) };

        let claims = ["gone:", "kept:", "shows:", "warning:"].iter().flat_map(|key| self.values(key)).count();
        require(expected.is_some() || claims != 0, "the case claims nothing")?;
        if let Some((got, wanted)) =
            expected.map(|expected| (code(&module), code(&expected))).filter(|(a, b)| a != b)
        {
            return Err(format!("expected:\n{wanted}\ngot:\n{got}"));
        }
        let has = |op| listing.split_whitespace().any(|word| word == op);
        self.words("gone:").try_for_each(|op| require(!has(op), &format!("{op} is still there")))?;
        self.words("kept:").try_for_each(|op| require(has(op), &format!("{op} is gone")))?;
        self.values("shows:")
            .try_for_each(|text| require(listing.contains(text), &format!("`{text}` is missing")))?;
        let warnings: Vec<String> = report.warnings().iter().map(ToString::to_string).collect();
        let is_warned = warnings.len() == self.values("warning:").count()
            && warnings.iter().zip(self.values("warning:")).all(|(warning, wanted)| warning.contains(wanted));
        require(is_warned, &format!("the warnings are {warnings:?}"))?;

        let exactness = interp::CheckOptions::new()
            .specialization(self.specialization())
            .fast_math(self.has("fast-math"));
        let comparison =
            interp::check(&before, &module, &exactness.runs(4)).map_err(|error| error.to_string())?;
        let wanted = match self.values("no verdict:").next() {
            Some(_) => interp::Verdict::Unknown,
            None => interp::Verdict::Same,
        };
        require(comparison.verdict() == wanted, &format!("the verdict is not {wanted:?}: {comparison}"))?;
        if self.words("passes:").next().is_none() && !self.has("fast-math") {
            require(
                spirv_fold::fold(&words, &Options::new()).unwrap() == words,
                "a second run changes the result",
            )?;
        }
        Ok(())
    }
}

fn assemble(declarations: &str, code: &str) -> Result<Module, String> {
    let (main, rest) = code.split_at(code.find("OpFunctionEnd").unwrap_or(code.len()));
    let (variables, body): (Vec<&str>, Vec<&str>) =
        main.lines().partition(|line| line.contains("= OpVariable"));
    let inputs =
        declarations.lines().filter(|line| line.contains("= OpVariable") && line.ends_with(" Input"));
    let interface: String = inputs.map(|line| format!(" {}", line.split(' ').next().unwrap())).collect();
    let prelude = PRELUDE.replace("\"main\"", &format!("\"main\"{interface}"));
    let text = format!(
        "; Version: 1.3\n{prelude}{declarations}\n%main = OpFunction %void None %main_type\n%entry = OpLabel\n{}\n{OPENING}{}\n{rest}\nOpFunctionEnd\n",
        variables.join("\n"),
        body.join("\n"),
    );
    // Writing it puts the declarations into their sections.
    let module = Module::from_text(&text).map_err(|error| error.to_string())?;
    Module::from_words(&module.to_words()).map_err(|error| error.to_string())
}

/// The functions of `module`, with types and constants spelled out, other ids numbered as they are
/// met, and the opening left out.
fn code(module: &Module) -> String {
    let listing = text::disassemble_raw(&module.to_words()).unwrap();
    let lines: Vec<Vec<&str>> = listing.lines().map(|line| line.split_whitespace().collect()).collect();
    let start = lines.iter().position(|line| line.contains(&"OpFunction")).unwrap();
    let mut names = HashMap::<&str, String>::new();
    let mut count = 0;
    let mut code = String::new();
    for (at, line) in lines.iter().enumerate() {
        let spell = |words: &[&str], names: &HashMap<&str, String>| {
            words
                .iter()
                .map(|&word| names.get(word).map_or(word, String::as_str))
                .collect::<Vec<_>>()
                .join(" ")
        };
        let is_opening = |text: &str| {
            text.contains("AccessChain")
                && text.matches("Constant (OpTypeInt 32 0) 0)").count() == 2
                && text.contains("StorageBuffer")
                || text.starts_with("OpLoad") && text.ends_with(" %out")
                || text.starts_with("OpULessThan") && text.ends_with("%x (OpConstant (OpTypeInt 32 0) 7)")
        };
        if let [id, "=", definition @ ..] = &line[..] {
            let text = spell(definition, &names);
            let name = match definition[0] {
                _ if at < start => Some(format!("({text})")),
                "OpAccessChain" if is_opening(&text) => Some("%out".into()),
                "OpLoad" if is_opening(&text) => Some("%x".into()),
                "OpULessThan" if is_opening(&text) => Some("%c".into()),
                _ => None,
            };
            if let Some(name) = name.filter(|name| at < start || !names.values().any(|other| other == name)) {
                names.insert(id, name);
                continue;
            }
        }
        if at >= start {
            for &id in line.iter().filter(|word| word.starts_with('%')) {
                names.entry(id).or_insert_with(|| {
                    count += 1;
                    format!("%{count}")
                });
            }
            code += &(spell(line, &names) + "\n");
        }
    }
    code.replace("(OpTypeInt 32 0)", "uint")
}
