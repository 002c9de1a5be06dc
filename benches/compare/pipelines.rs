//! What an engine waits for: optimizing a shader, and then having a driver make a pipeline of it.

use spirv_fold::spirv::{Capability, Op};
use spirv_fold::{Level, Module};

use crate::corpus::{Corpus, File};
use crate::measure::{cpu_seconds, race, table};
use crate::{Bench, lavapipe, optimize, spirv_opt};

/// A prime, so that the sample does not fall into step with the variants of one shader.
const EVERY: usize = 37;

/// More storage buffers than any of the shaders binds.
const BUFFERS: u32 = 32;

pub fn run(bench: &Bench) {
    // SAFETY: no other thread runs before the driver is loaded.
    unsafe { std::env::set_var("MESA_SHADER_CACHE_DISABLE", "true") };
    let mut files = Corpus::load("llama", EVERY).files;
    files.retain(needs_no_extension);
    let job = spirv_opt::Job::new(&files);
    let their_time = job.run(optimize::SPIRV_OPT);
    let mut rows = vec![
        ("As given", 0.0, files.iter().map(|file| file.words.clone()).collect()),
        (
            "`spirv-opt -O`",
            their_time,
            files.iter().map(|file| job.output(file).unwrap()).collect::<Vec<_>>(),
        ),
    ];
    for (name, level) in
        [("`spirv-fold`", Level::Fold), ("`spirv-fold -Os`", Level::Size), ("`spirv-fold -O`", Level::Speed)]
    {
        let (options, mut modules) = (optimize::options(level), Vec::new());
        let mut fold =
            || modules = files.iter().map(|file| spirv_fold::fold(&file.words, &options).unwrap()).collect();
        let [time] = race(bench.repeats, [&mut || cpu_seconds(&mut fold)]);
        rows.push((name, time, modules));
    }

    // The rows take turns on each shader, so that all meet the same noise.
    let mut driver_times = vec![0.0; rows.len()];
    for shader in 0..files.len() {
        for ((.., modules), total) in rows.iter().zip(&mut driver_times) {
            let mut create =
                || lavapipe::time_pipeline(&modules[shader], &[], BUFFERS).unwrap().as_secs_f64();
            *total += race(bench.repeats, [&mut create])[0];
        }
    }
    table(&[&format!("{} shaders", files.len()), "Optimizer, ms", "lavapipe, ms", "Together"]);
    for ((name, optimizer, _), driver) in rows.iter().zip(driver_times) {
        let [optimizer, driver] = [optimizer * 1e3, driver * 1e3];
        println!("| {name} | {optimizer:.0} | {driver:.0} | {:.0} |", optimizer + driver);
    }
}

/// Whether the shader asks only for what is in Vulkan's core, which is all that the device enables.
fn needs_no_extension(file: &File) -> bool {
    use Capability::*;
    let module = Module::from_words(&file.words).unwrap();
    let mut declared =
        module.instructions().map(|inst| module.inst(inst)).filter(|inst| inst.op() == Op::Capability);
    declared.all(|inst| {
        // The numbers below 100 are those of core SPIR-V.
        Capability::from_u32(inst.operands()[0]).is_some_and(|capability| {
            (capability as u32) < 100
                || matches!(
                    capability,
                    StorageBuffer8BitAccess
                        | StorageBuffer16BitAccess
                        | RoundingModeRTE
                        | DotProduct
                        | DotProductInput4x8BitPacked
                )
        })
    })
}
