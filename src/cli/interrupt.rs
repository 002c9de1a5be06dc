//! Ctrl-C and `SIGTERM`, which end us at once unless there is something to clean up.
//!
//! A temporary file must be renamed or removed, and another program must be stopped, since the
//! terminal's signal does not reach its process group. So the signal is put off until that is done,
//! and then ends us as it would have.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use signal_hook::consts::{SIGINT, SIGTERM};

/// The signal that has come, or zero.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Whether the handler ends us itself. The first use installs the handler.
///
/// The handler notes the signal and then reads this; a [`Hold`] clears this and then looks for a
/// signal. So one of them always sees the other.
static IS_FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let is_fatal = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // A signal that cannot be caught ends us at once.
        signal_hook::flag::register_usize(signal, Arc::clone(&SIGNAL), signal as usize).ok();
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&is_fatal)).ok();
    }
    is_fatal
});

struct State {
    holds: usize,
    is_deferred: bool,
}

fn state() -> MutexGuard<'static, State> {
    static STATE: Mutex<State> = Mutex::new(State { holds: 0, is_deferred: false });
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Puts a signal off until it is dropped.
pub struct Hold(());

/// Takes a hold. If a signal has come and waits for other threads' holds, this waits with it.
pub fn hold() -> Hold {
    let mut state = state();
    state.holds += 1;
    IS_FATAL.store(false, SeqCst);
    let (hold, is_too_late) = (Hold(()), is_pending() && !state.is_deferred);
    drop(state);
    if is_too_late {
        drop(hold);
        loop {
            std::thread::park();
        }
    }
    hold
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut state = state();
        state.holds -= 1;
        if state.holds == 0 && !state.is_deferred {
            IS_FATAL.store(true, SeqCst);
            deliver();
        }
    }
}

/// From now on a signal is only noted, and the command must ask [`is_pending`].
pub fn defer() {
    state().is_deferred = true;
    IS_FATAL.store(false, SeqCst);
}

pub fn is_pending() -> bool {
    SIGNAL.load(SeqCst) != 0
}

/// Ends the process by the signal that was put off, if there is one.
pub fn deliver() {
    if is_pending() {
        signal_hook::low_level::emulate_default_handler(SIGNAL.load(SeqCst) as i32).ok();
    }
}
