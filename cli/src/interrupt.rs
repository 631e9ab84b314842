//! Ctrl-C and SIGTERM. Either ends the program at once and leaves no half-written file, unless a
//! command has asked to be told instead. A second one always ends it.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, process};

use crate::failure::{Failure, Result};
use crate::terminal;

static WATCHED: AtomicBool = AtomicBool::new(false);
static PRESSED: AtomicBool = AtomicBool::new(false);
static TERMINATED: AtomicBool = AtomicBool::new(false);
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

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

/// From now on, the first signal only sets this flag, so that the command can keep what it has.
pub(crate) fn watch() -> &'static AtomicBool {
    WATCHED.store(true, Ordering::SeqCst);
    &PRESSED
}

/// How a command ends that a signal has stopped.
pub(crate) fn failure() -> Failure {
    match TERMINATED.load(Ordering::SeqCst) {
        true => Failure::Terminated,
        false => Failure::Interrupted,
    }
}

/// Fails if a signal has come.
pub(crate) fn check() -> Result {
    if PRESSED.load(Ordering::SeqCst) {
        return Err(failure());
    }
    Ok(())
}

/// The temporary files to remove before a signal ends the program, which waits for this lock.
pub(crate) fn unfinished_files() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn leave() -> ! {
    let unfinished = unfinished_files();
    for path in unfinished.iter() {
        let _ = fs::remove_file(path);
    }
    terminal::note(format_args!("\n{}", failure()));
    process::exit(failure().exit_code().into())
}
