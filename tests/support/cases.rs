//! The modules in `tests/cases`, with what their headers say. The README there explains each line.

use std::path::Path;

use spirv_fold::ir::TargetEnv;
use spirv_fold::{SpecValue, Specialization};

/// One file.
pub struct Case {
    /// The file's name, without its extension.
    pub name: String,
    /// The module.
    pub words: Vec<u32>,
    /// The environment that it must be valid for.
    pub env: TargetEnv,
    /// Each `SpecId` to set, and its value as text.
    pub specs: Vec<(u32, String)>,
    /// The buffer before the run.
    pub input: Vec<u32>,
    out: Vec<String>,
    gone: Vec<String>,
    kept: Vec<String>,
}

/// Every case, by name.
pub fn all() -> Vec<Case> {
    let folder = crate::repository("tests/cases");
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "spvasm"));
    assert!(!paths.is_empty());
    paths.sort();
    paths.iter().map(|path| Case::read(path)).collect()
}

fn hex(word: &str) -> u32 {
    u32::from_str_radix(word, 16).unwrap()
}

impl Case {
    fn read(path: &Path) -> Case {
        let text = std::fs::read_to_string(path).unwrap();
        let field = |key: &str| -> Vec<String> {
            let line = text.lines().find_map(|line| line.strip_prefix(&format!("; {key}:")));
            line.unwrap_or_default().split_whitespace().map(String::from).collect()
        };
        let spec = |pair: &String| {
            let (id, value) = pair.split_once('=').unwrap();
            (id.parse().unwrap(), value.to_owned())
        };
        let mut input: Vec<_> = field("in").iter().map(|word| hex(word)).collect();
        input.resize(input.len().max(field("out").len()), 0);
        Case {
            name: path.file_stem().unwrap().to_string_lossy().into(),
            words: spirv_fold::text::assemble(&text).unwrap(),
            env: field("env")[0].parse().unwrap(),
            specs: field("spec").iter().map(spec).collect(),
            input,
            out: field("out"),
            gone: field("gone"),
            kept: field("kept"),
        }
    }

    /// The values of the `spec` line.
    pub fn specialization(&self) -> Specialization {
        self.specs.iter().fold(Specialization::new(), |all, (id, value)| all.set(*id, SpecValue::text(value)))
    }

    /// Whether the `out` line allows anything at this word.
    pub fn is_open(&self, at: usize) -> bool {
        self.out[at] == "?"
    }

    /// Panics unless `buffer` is what the `out` line says.
    #[track_caller]
    pub fn assert_output(&self, buffer: &[u32]) {
        let fits = |(expected, &word): (&String, &u32)| match expected.as_str() {
            "?" => true,
            "nan" => f32::from_bits(word).is_nan(),
            expected => hex(expected) == word,
        };
        let all_fit = buffer.len() == self.out.len() && self.out.iter().zip(buffer).all(fits);
        assert!(all_fit, "{}: the buffer is {buffer:08x?}, not {:?}", self.name, self.out);
    }

    /// Panics unless `folded` has none of the `gone` opcodes, and each of the `kept`.
    #[track_caller]
    pub fn assert_opcodes(&self, folded: &[u32]) {
        let listing = spirv_fold::text::disassemble(folded).unwrap();
        let has = |opcode: &String| listing.split_whitespace().any(|token| token == opcode);
        let wrong: Vec<_> =
            self.gone.iter().filter(|op| has(op)).chain(self.kept.iter().filter(|op| !has(op))).collect();
        assert!(
            wrong.is_empty(),
            "{}: {wrong:?} should be gone and are not, or the reverse\n{listing}",
            self.name
        );
    }
}
