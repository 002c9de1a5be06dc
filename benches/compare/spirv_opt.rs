//! spirv-opt as a library, so that starting it and reading files do not count against it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

use crate::corpus::{self, File};
use crate::{external, measure};

/// The passes that do the job of our default pipeline. `--eliminate-dead-const` is not among them,
/// as it deletes the `WorkgroupSize` constant, which changes results.
pub const FOLD_PIPELINE: &str = "--freeze-spec-const --fold-spec-const-op-composite \
    --eliminate-local-single-block --eliminate-local-single-store --ssa-rewrite --ccp --simplify-instructions \
    --eliminate-dead-branches --merge-blocks --simplify-instructions --eliminate-dead-code-aggressive --unify-const";

static TIMER: LazyLock<PathBuf> = LazyLock::new(|| {
    let timer = Path::new(env!("CARGO_TARGET_TMPDIR")).join("time_spirv_opt");
    let libraries = external::path("tools/lib");
    let mut compiler = Command::new(std::env::var_os("CXX").unwrap_or("c++".into()));
    compiler.args([
        "-std=c++17",
        "-O1",
        concat!(env!("CARGO_MANIFEST_DIR"), "/benches/compare/time_spirv_opt.cpp"),
    ]);
    compiler.arg("-I").arg(external::path("tools/include")).arg("-L").arg(&libraries);
    compiler.arg(format!("-Wl,-rpath,{}", libraries.display())).args(["-lSPIRV-Tools-opt", "-lSPIRV-Tools"]);
    measure::succeed(compiler.arg("-o").arg(&timer));
    timer
});

/// Some files, ready for spirv-opt to run on.
pub struct Job {
    input: TempDir,
    output: TempDir,
}

impl Job {
    pub fn new(files: &[File]) -> Self {
        Job { input: corpus::copy(files), output: TempDir::new().unwrap() }
    }

    /// Optimizes each file, and gives the CPU seconds that it took.
    pub fn run(&self, flags: &str) -> f64 {
        let seconds =
            measure::succeed(Command::new(&*TIMER).arg(flags).args([self.input.path(), self.output.path()]));
        seconds.trim().parse().unwrap()
    }

    /// What became of `file`, unless spirv-opt gave up on it.
    pub fn output(&self, file: &File) -> Option<Vec<u32>> {
        Some(file.path_in(self.output.path()))
            .filter(|path| path.exists())
            .map(|path| external::read_words(&path))
    }
}
