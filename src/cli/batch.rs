//! Many files at once: finding the modules below a folder, and working on them on all cores.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rayon::iter::{ParallelBridge, ParallelIterator};
use spirv_fold::binary;

use super::failure::{Failure, InFile, Result, is_standard};
use super::output;

/// A worker gets as much stack as the main thread, so that a file fares the same in a folder.
const STACK_BYTES: usize = 8 << 20;

/// The modules below `folder`, sorted by path: the files named `.spv` or `.spvasm`, and any other
/// that starts as a binary does. Links are followed, and the folder `except` is left out.
///
/// A folder that cannot be listed is given as if it were a module, so that reading it fails in its
/// turn without stopping the rest.
pub fn find_modules(folder: &Path, except: Option<&Path>) -> Result<Vec<PathBuf>> {
    let mut modules = Vec::new();
    let except = except.and_then(|path| path.canonicalize().ok());
    // Each folder goes with the real paths of those that led to it, which shows a cycle of links.
    let mut pending = vec![(folder.to_path_buf(), vec![folder.canonicalize().in_file(folder)?])];
    while let Some((next, trail)) = pending.pop() {
        let Ok(entries) = fs::read_dir(&next).and_then(Iterator::collect::<std::io::Result<Vec<_>>>) else {
            modules.push(next);
            continue;
        };
        for entry in entries {
            let path = entry.path();
            // The listing tells a plain file, which saves a call for each before any thread can start.
            let is_plain = entry.file_type().is_ok_and(|kind| kind.is_file());
            if !is_plain && path.is_dir() {
                let real = path.canonicalize().in_file(&path)?;
                if !trail.contains(&real) && except.as_ref() != Some(&real) {
                    pending.push((path, [&trail[..], &[real]].concat()));
                }
            } else if (is_plain || !is_special(&path)) && is_module(&path) {
                modules.push(path);
            }
        }
    }
    if modules.is_empty() {
        return Err(Failure::in_file(folder, "there is no SPIR-V module below this folder"));
    }
    modules.sort();
    Ok(modules)
}

/// The files among `inputs`, and the modules below the folders among them.
pub fn find_all(inputs: &[PathBuf], except: Option<&Path>) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for input in inputs {
        paths.extend(if is_folder(input) { find_modules(input, except)? } else { vec![input.clone()] });
    }
    Ok(paths)
}

pub fn is_folder(path: &Path) -> bool {
    !is_standard(path) && path.is_dir()
}

/// Whether `path` leads to a pipe or a device, on which reading could wait for ever.
fn is_special(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.is_file())
}

fn is_module(path: &Path) -> bool {
    let starts_as_binary = || {
        let mut magic = [0; 4];
        File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && binary::is_binary(&magic)
    };
    // macOS leaves a file's attributes in `._NAME` on other systems' disks and in archives.
    let holds_attributes = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"));
    let is_named = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("spv"))
        || output::names_assembly(path);
    is_named && !holds_attributes || starts_as_binary()
}

/// The `-j` option.
#[derive(clap::Args)]
pub struct Jobs {
    /// Work on N files at a time [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Jobs {
    /// The threads that were asked for, but no more than `most`.
    pub fn pool(&self, most: usize) -> Result<rayon::ThreadPool> {
        let threads = self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(threads.min(most).max(1)).stack_size(STACK_BYTES);
        pool.build().map_err(|error| Failure::new(format!("cannot start threads: {error}")))
    }

    /// Does `work` for each item in parallel, with a progress bar if standard error is a terminal.
    ///
    /// `report` gets the results one at a time and in the order of `items`, so that what it prints
    /// is the same at any thread count. `work` should print nothing.
    pub fn run<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> R + Sync,
        report: impl FnMut(&T, R) + Send,
    ) -> Result<()> {
        let pool = self.pool(items.len())?;
        let bar = output::progress_bar(items.len());
        // How many are reported, and the results that wait for an earlier one.
        let state = Mutex::new((0, BTreeMap::new(), report));
        pool.install(|| {
            items.iter().enumerate().par_bridge().for_each(|(index, item)| {
                let result = work(item);
                let (reported, waiting, report) = &mut *state.lock().unwrap_or_else(PoisonError::into_inner);
                waiting.insert(index, result);
                while let Some(result) = waiting.remove(reported) {
                    report(&items[*reported], result);
                    *reported += 1;
                }
                bar.inc(1);
            });
        });
        Ok(())
    }
}
