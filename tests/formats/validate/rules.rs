//! Each file in `rules/` is a valid module with ways to break it. Its first line is a comment with
//! the environment. A line `;! TEXT => RULE` says that with TEXT in place of the instruction above,
//! the error must contain RULE. In TEXT, ` / ` separates instructions.
//! A further `=> FLAG` says that the module is then valid with that flag.

use spirv_fold::text::assemble;

use super::verdict;
use spirv_fold_testing::spirv_val::Reference;

struct Case {
    name: String,
    flags: String,
    words: Vec<u32>,
    /// A part of the error, or `None` for a valid module.
    rule: Option<String>,
}

fn cases() -> Vec<Case> {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/validate/rules");
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut cases = Vec::new();
    for path in paths {
        let text = std::fs::read_to_string(&path).unwrap();
        let (flags, text) = text.split_once('\n').unwrap();
        let lines: Vec<&str> = text.lines().collect();
        let mut add = |line: usize, text: &str, rule: Option<&str>, flag: &str| {
            let name = format!("{}:{line}", path.file_name().unwrap().display());
            let words = assemble(text).unwrap_or_else(|error| panic!("{name}: {error}"));
            cases.push(Case {
                name,
                flags: format!("{}{flag}", &flags[2..]),
                words,
                rule: rule.map(|rule| rule.trim().into()),
            });
        };
        add(1, text, None, "");
        for (at, line) in lines.iter().enumerate() {
            let Some((replacement, rule)) = line.strip_prefix(";!").and_then(|line| line.split_once("=>"))
            else {
                continue;
            };
            let (mut broken, replacement) = (lines.clone(), replacement.replace(" / ", "\n"));
            broken[lines[..at].iter().rposition(|line| !line.starts_with(';')).unwrap()] = &replacement;
            let (rule, flag) = rule.split_once("=>").map_or((rule, None), |(rule, flag)| (rule, Some(flag)));
            add(at + 2, &broken.join("\n"), Some(rule), "");
            flag.into_iter().for_each(|flag| add(at + 2, &broken.join("\n"), None, flag));
        }
    }
    cases
}

/// The valid modules.
pub fn modules() -> Vec<Vec<u32>> {
    cases().into_iter().filter(|case| case.name.ends_with(":1")).map(|case| case.words).collect()
}

#[test]
fn each_broken_rule_is_named() {
    let wrong = cases().into_iter().filter_map(|case| match (verdict(&case.words, &case.flags), case.rule) {
        (Ok(()), None) => None,
        (Err(error), Some(rule)) if error.contains(&rule) => None,
        (given, _) => Some(format!("{}: {given:?}\n", case.name)),
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
#[ignore = "needs libSPIRV-Tools"]
fn spirv_val_agrees() {
    let mut reference = Reference::start();
    let wrong = cases().into_iter().filter_map(|case| {
        let given = reference.verdict(&case.words, &case.flags).unwrap();
        (given.is_ok() != case.rule.is_none()).then(|| format!("{}: {given:?}\n", case.name))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}
