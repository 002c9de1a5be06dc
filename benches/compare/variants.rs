//! Variants as engines make them: one prepared module, and many sets of values that switch most of it off.

use std::hint::black_box;
use std::path::{Path, PathBuf};

use spirv_fold::passes::{Builtin, SpecValue};
use spirv_fold::{Level, Options, Pipeline, Prepared, Specialization, binary, text};
use spirv_fold_testing::{PRELUDE, repository};
use tempfile::TempDir;

use crate::corpus::{File, size};
use crate::measure::{cpu_seconds, race, succeed, table};
use crate::{Bench, external, optimize, spirv_opt};

/// How often each variant is made in one turn, since one alone is too quick to time.
const ROUNDS: usize = 20;

/// A module, and the settings for its variants, each of the form `0=8 1=2`.
pub struct Shader {
    pub words: Vec<u32>,
    pub settings: Vec<String>,
}

fn shaders() -> PathBuf {
    repository("benches/compare/shaders")
}

pub fn uber_shader(name: &str, is_optimized: bool) -> Vec<Shader> {
    let (folder, source) = (TempDir::new().unwrap(), shaders().join(name));
    let module = folder.path().join("module.spv");
    let mut compiler = external::tool("glslangValidator");
    succeed(
        compiler.args(["--target-env", "vulkan1.2", "-o"]).arg(&module).arg(source.with_extension("comp")),
    );
    if is_optimized {
        succeed(external::tool("spirv-opt").arg("-O").arg(&module).arg("-o").arg(&module));
    }
    let settings = std::fs::read_to_string(source.with_extension("values")).unwrap();
    vec![Shader {
        words: external::read_words(&module),
        settings: settings.lines().map(Into::into).collect(),
    }]
}

/// The shaders that llama.cpp specializes for some tensor operations, with its values.
pub fn llama() -> Vec<Shader> {
    let rows = std::fs::read_to_string(shaders().join("llama.values")).unwrap();
    let shader = |(name, values): (&str, &str)| Shader {
        words: external::read_words(&external::path("corpora/llama").join(name)),
        settings: vec![values.into()],
    };
    rows.lines().filter_map(|row| row.split_once(' ')).map(shader).collect()
}

pub fn values(setting: &str, add: fn(Specialization, u32, SpecValue) -> Specialization) -> Specialization {
    let pairs = setting.split_whitespace().filter_map(|pair| pair.split_once('='));
    let bytes = |value: &str| SpecValue::bytes(&value.parse::<u32>().unwrap().to_ne_bytes());
    pairs.fold(Specialization::new(), |all, (id, value)| add(all, id.parse().unwrap(), bytes(value)))
}

/// For spirv-opt, a file for each setting, which has the values as its defaults.
pub fn with_defaults(shader: &Shader, folder: &Path) -> Vec<File> {
    let file = |(nth, setting): (usize, &String)| {
        let options = Options::new().specialization(values(setting, Specialization::set_default));
        let (words, _) = Pipeline::empty(&options).then(Builtin::Specialize).fold(&shader.words).unwrap();
        let path = folder.join(format!("{nth}.spv"));
        std::fs::write(&path, binary::bytes_from_words(&words)).unwrap();
        File { path, words }
    };
    shader.settings.iter().enumerate().map(file).collect()
}

/// The seconds that it takes to make each of `variants` once.
pub fn time(prepared: &Prepared, variants: &[Specialization]) -> f64 {
    let all = (0..ROUNDS).flat_map(|_| variants);
    cpu_seconds(|| all.for_each(|values| drop(black_box(prepared.specialize(values).unwrap()))))
        / ROUNDS as f64
}

fn row(bench: &Bench, name: &str, workload: &[Shader], level: Level) {
    let flags = if level == Level::Fold { spirv_opt::FOLD_PIPELINE } else { optimize::SPIRV_OPT };
    let (mut times, mut sizes, mut count) = ([0.0; 2], [0; 2], 0);
    for shader in workload {
        let folder = TempDir::new().unwrap();
        let files = with_defaults(shader, folder.path());
        let (job, prepared) = (
            spirv_opt::Job::new(&files),
            Prepared::new(&shader.words, &Options::new().level(level)).unwrap(),
        );
        let variants: Vec<_> =
            shader.settings.iter().map(|it| values(it, Specialization::set).freeze_rest(true)).collect();
        let best = race(bench.repeats, [&mut || time(&prepared, &variants), &mut || job.run(flags)]);
        times = [times[0] + best[0], times[1] + best[1]];
        sizes[0] += variants.iter().map(|values| size(&prepared.specialize(values).unwrap())).sum::<usize>();
        sizes[1] += files.iter().map(|file| size(&job.output(file).unwrap())).sum::<usize>();
        count += variants.len();
    }
    let level = if level == Level::Fold { "default" } else { "`-O`" };
    let (each, ratio) = (times[0] * 1e6 / count as f64, times[1] / times[0]);
    println!("| {name}, {level} | {each:.0} | {ratio:.0} | {} | {} |", sizes[0] / count, sizes[1] / count);
}

/// A module whose one constant picks among this many cases of a switch.
fn switch(cases: u32) -> Prepared {
    let labels: String = (0..cases).map(|n| format!(" {n} %case{n}")).collect();
    let case =
        |n| format!("%case{n} = OpLabel\n%y{n} = OpIMul %uint %x %k{n}\nOpStore %out %y{n}\nOpBranch %end\n");
    let constants: String =
        (0..cases).map(|n| format!("%k{n} = OpConstant %uint {}\n", 11 + 2 * n)).collect();
    let module = format!(
        "; Version: 1.3\n{}%mode = OpSpecConstant %uint 0\n{constants}%main = OpFunction %void None %main_type
        %entry = OpLabel\n%out = OpAccessChain %word_ptr %buffer %u0 %u0\n%x = OpLoad %uint %out
        OpSelectionMerge %end None\nOpSwitch %mode %end{labels}\n{}%end = OpLabel\nOpReturn\nOpFunctionEnd",
        PRELUDE.replacen("OpDecorate", "OpDecorate %mode SpecId 0\nOpDecorate", 1),
        (0..cases).map(case).collect::<String>()
    );
    Prepared::new(&text::assemble(&module).unwrap(), &Options::new()).unwrap()
}

pub fn run(bench: &Bench) {
    table(&["Workload", "µs a variant", "Times spirv-opt's speed", "Size", "After spirv-opt"]);
    row(bench, "llama", &llama(), Level::Fold);
    row(bench, "material, optimized beforehand", &uber_shader("material", true), Level::Fold);
    row(bench, "material", &uber_shader("material", false), Level::Speed);
    row(bench, "effects", &uber_shader("effects", false), Level::Speed);

    let variants: Vec<_> = (0..100).map(|mode| Specialization::new().set(0, mode)).collect();
    let [few, many] = [switch(100), switch(1000)];
    let [few, many] = race(bench.repeats, [&mut || time(&few, &variants), &mut || time(&many, &variants)]);
    println!("\nA variant of a switch of 1,000 cases takes {:.1} times as long as one of 100.", many / few);
}
