//! Ctrl-C and `SIGTERM`, once we run other programs.
//!
//! Those have a process group of their own, which the terminal's signal does not reach. So the signal
//! is put off until they are stopped and their files are gone, and then ends us as it would have.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use signal_hook::consts::{SIGINT, SIGTERM};

/// The signal that has come, or zero.
static SIGNAL: OnceLock<Arc<AtomicUsize>> = OnceLock::new();

/// From now on, a signal is only noted.
pub fn defer() {
    SIGNAL.get_or_init(|| {
        let noted = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            // A signal that cannot be caught ends us at once, as it did before.
            signal_hook::flag::register_usize(signal, Arc::clone(&noted), signal as usize).ok();
        }
        noted
    });
}

fn pending() -> Option<i32> {
    SIGNAL.get().map(|noted| noted.load(Ordering::Relaxed) as i32).filter(|&signal| signal != 0)
}

pub fn is_pending() -> bool {
    pending().is_some()
}

/// Ends the process by the signal that was put off, if there is one.
pub fn deliver() {
    if let Some(signal) = pending() {
        signal_hook::low_level::emulate_default_handler(signal).ok();
    }
}
