//! What an engine waits for: making a variant of a shader, and then having a driver make a pipeline of it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use spirv_fold::{Level, Options, Prepared, Specialization, binary};
use spirv_fold_testing::repository;
use tempfile::TempDir;

use crate::measure::{race, succeed, table};
use crate::variants::{self, Shader};
use crate::{Bench, optimize, spirv_opt};

/// Where Debian's `mesa-vulkan-drivers` describes RADV.
const DRIVER: &str = "/usr/share/vulkan/icd.d/radeon_icd.x86_64.json";

static TIMER: LazyLock<PathBuf> = LazyLock::new(|| {
    assert!(Path::new(DRIVER).exists(), "{DRIVER} is missing: install mesa-vulkan-drivers");
    let timer = Path::new(env!("CARGO_TARGET_TMPDIR")).join("time_pipeline");
    let mut compiler = Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
    succeed(
        compiler.arg(repository("benches/compare/time_pipeline.c")).arg("-lvulkan").arg("-o").arg(&timer),
    );
    timer
});

/// The CPU seconds that RADV takes for a module with these values, unless it lacks a feature that is needed.
fn driver_time(folder: &Path, words: &[u32], setting: &str) -> Option<f64> {
    let path = folder.join("pipeline.spv");
    std::fs::write(&path, binary::bytes_from_words(words)).unwrap();
    let mut timer = Command::new(&*TIMER);
    timer.env("VK_DRIVER_FILES", DRIVER).env("RADV_FORCE_FAMILY", "navi21");
    timer.env("MESA_SHADER_CACHE_DISABLE", "true").arg(path).args(setting.split_whitespace());
    String::from_utf8(timer.output().unwrap().stdout).unwrap().trim().parse().ok()
}

fn row(bench: &Bench, name: &str, workload: &[Shader], level: Level) {
    // Our seconds, and the driver's for what it is given, for what spirv-opt leaves, and for what we leave.
    let (mut sums, mut count) = ([0.0; 4], 0);
    for shader in workload {
        let folder = TempDir::new().unwrap();
        let files = variants::with_defaults(shader, folder.path());
        let job = spirv_opt::Job::new(&files);
        job.run(&optimize::SPIRV_OPT.replace(" -O", if level == Level::Size { " -Os" } else { " -O" }));
        let prepared = Prepared::new(&shader.words, &Options::new().level(level)).unwrap();
        let driver = |words: &[u32], setting: &str| driver_time(folder.path(), words, setting);
        for (setting, file) in shader.settings.iter().zip(&files) {
            if driver(&shader.words, setting).is_none() {
                continue;
            }
            let values = [variants::values(setting, Specialization::set).freeze_rest(true)];
            let (theirs, ours) = (job.output(file).unwrap(), prepared.specialize(&values[0]).unwrap());
            let best = race(
                bench.repeats,
                [
                    &mut || variants::time(&prepared, &values),
                    &mut || driver(&shader.words, setting).unwrap(),
                    &mut || driver(&theirs, "").unwrap(),
                    &mut || driver(&ours, "").unwrap(),
                ],
            );
            sums.iter_mut().zip(best).for_each(|(sum, time)| *sum += time);
            count += 1;
        }
    }
    assert!(count != 0, "RADV compiles no variant of {name}");
    let [ours, given, after_theirs, after_ours] = sums.map(|sum| sum * 1e3 / f64::from(count));
    let ratio = (ours + after_ours) / after_theirs;
    println!(
        "| {name} | {count} | {given:.1} | {after_theirs:.1} | {after_ours:.1} | {ours:.2} | {ratio:.2} |"
    );
}

pub fn run(bench: &Bench) {
    table(&["Workload", "Variants", "As given", "After spirv-opt", "After us", "Our own time", "Ratio"]);
    row(bench, "material, `-O`", &variants::uber_shader("material", false), Level::Speed);
    row(bench, "effects, `-O`", &variants::uber_shader("effects", false), Level::Speed);
    row(bench, "llama, `-Os`", &variants::llama(), Level::Size);
}
