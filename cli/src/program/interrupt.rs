//! Ctrl-C and SIGTERM. Either ends the program at once and leaves no half-written file, unless a
//! command has asked to be told instead. A second one always ends it.

use std::process;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

use super::terminal;

static WATCHED: AtomicBool = AtomicBool::new(false);
static PRESSED: AtomicBool = AtomicBool::new(false);
static TERMINATED: AtomicBool = AtomicBool::new(false);

// Where no handler can be set, the system's own still ends the program.
pub(crate) fn install() {
    let _ = ctrlc::set_handler(stop);
    // ctrlc can take SIGTERM only together with SIGHUP, which would undo `nohup`.
    #[cfg(unix)]
    if let Ok(mut signals) = signal_hook::iterator::Signals::new([signal_hook::consts::SIGTERM]) {
        std::thread::spawn(move || {
            for _ in signals.forever() {
                TERMINATED.store(true, Ordering::SeqCst);
                stop();
            }
        });
    }
}

fn stop() {
    if PRESSED.swap(true, Ordering::SeqCst) || !WATCHED.load(Ordering::SeqCst) {
        leave();
    }
}

/// From now on, the first signal only fails [`check`], so that the command can keep what it has.
pub(crate) fn watch() {
    WATCHED.store(true, Ordering::SeqCst);
}

/// How a command ends that a signal has stopped.
fn failure() -> Error {
    match TERMINATED.load(Ordering::SeqCst) {
        true => Error::Terminated,
        false => Error::Interrupted,
    }
}

/// Fails if a signal has come that does not end the program by itself.
pub(crate) fn check() -> Result {
    if WATCHED.load(Ordering::SeqCst) && PRESSED.load(Ordering::SeqCst) {
        return Err(failure());
    }
    Ok(())
}

fn leave() -> ! {
    let _no_more_files = crate::discard_unfinished_files();
    terminal::note(format_args!("\n{}", failure()));
    process::exit(failure().exit_code().into())
}
