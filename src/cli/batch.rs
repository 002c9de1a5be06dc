//! Work on many files at once, on all cores.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::iter::{ParallelBridge, ParallelIterator};

use super::failure::{Failure, Result};
use super::output;

/// A worker gets as much stack as the main thread, so that a file fares the same in a folder.
const STACK_BYTES: usize = 8 << 20;

/// If the file at `path` is large, waits until no other thread works on a large one. Memory then
/// follows the largest file, and not the number of cores.
pub fn wait_for_memory(path: &Path) -> Option<MutexGuard<'static, ()>> {
    const LARGE_BYTES: u64 = 8 << 20;
    static TURN: Mutex<()> = Mutex::new(());
    let is_large = path.metadata().is_ok_and(|file| file.len() > LARGE_BYTES);
    is_large.then(|| TURN.lock().unwrap_or_else(PoisonError::into_inner))
}

// The `-j` option.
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
        mut report: impl FnMut(&T, R) + Send,
    ) -> Result<()> {
        if let [item] = items {
            report(item, work(item));
            return Ok(());
        }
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
