//! The shaders of tests/cases, whose headers say what they compute.

use spirv_fold::interp::{CheckOptions, RunOptions, Verdict, check, run};
use spirv_fold::passes::{SpecValue, Specialization};
use spirv_fold::{Module, Options, fold};

struct Case {
    name: String,
    text: String,
}

impl Case {
    fn all() -> Vec<Case> {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap();
        let paths =
            folder.map(|entry| entry.unwrap().path()).filter(|path| path.extension().unwrap() == "spvasm");
        let read = |path: std::path::PathBuf| Case {
            name: path.display().to_string(),
            text: std::fs::read_to_string(path).unwrap(),
        };
        let cases: Vec<Case> = paths.map(read).collect();
        assert!(!cases.is_empty());
        cases
    }

    fn header(&self, key: &str) -> impl Iterator<Item = &str> {
        let prefix = format!("; {key}:");
        self.text.lines().filter_map(move |line| line.strip_prefix(&prefix)).flat_map(str::split_whitespace)
    }

    fn specialization(&self) -> Specialization {
        let pairs = self.header("spec").map(|pair| pair.split_once('=').unwrap());
        pairs.fold(Specialization::new(), |all, (key, value)| {
            all.set(key.parse::<u32>().unwrap(), SpecValue::text(value))
        })
    }
}

#[test]
fn run_gives_the_out_words() {
    for case in Case::all() {
        let input: Vec<u32> = case.header("in").map(|word| u32::from_str_radix(word, 16).unwrap()).collect();
        let options = RunOptions::new().buffer(0, 0, input).specialization(case.specialization());
        let output = run(&Module::from_text(&case.text).unwrap(), &options);
        let output = output.unwrap_or_else(|error| panic!("{}: {error}", case.name));
        let buffer = &output.buffers()[0];
        assert_eq!(buffer.words().len(), case.header("out").count(), "{}", case.name);
        for (at, expected) in case.header("out").enumerate().filter(|(_, expected)| *expected != "?") {
            let word = buffer.words()[at];
            let actual = if expected == "nan" && f32::from_bits(word).is_nan() {
                "nan".into()
            } else {
                format!("{word:08x}")
            };
            assert_eq!(actual, expected, "{}: word {at}", case.name);
            assert!(!buffer.undefined_words().contains(&at), "{}: word {at} is undefined", case.name);
        }
    }
}

#[test]
fn check_finds_each_the_same_as_its_folded_self() {
    for case in Case::all() {
        let original = Module::from_text(&case.text).unwrap();
        let folded =
            fold(&original.to_words(), &Options::new().specialization(case.specialization())).unwrap();
        let options = CheckOptions::new().specialization(case.specialization());
        let comparison = check(&original, &Module::from_words(&folded).unwrap(), &options).unwrap();
        assert_eq!(comparison.verdict(), Verdict::Same, "{}: {comparison}", case.name);
    }
}
