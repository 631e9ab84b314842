//! Ctrl-C. It ends the program at once and leaves no half-written file, unless a command has
//! asked to be told instead. A second Ctrl-C always ends it.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, process};

use crate::failure::{Failure, Result};
use crate::terminal;

static WATCHED: AtomicBool = AtomicBool::new(false);
static PRESSED: AtomicBool = AtomicBool::new(false);
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub(crate) fn install() {
    // Where no handler can be set, the system's own still ends the program.
    let _ = ctrlc::set_handler(|| {
        if PRESSED.swap(true, Ordering::SeqCst) || !WATCHED.load(Ordering::SeqCst) {
            leave();
        }
    });
}

/// From now on, the first Ctrl-C only sets this flag, so that the command can keep what it has.
pub(crate) fn watch() -> &'static AtomicBool {
    WATCHED.store(true, Ordering::SeqCst);
    &PRESSED
}

/// Fails if Ctrl-C was pressed.
pub(crate) fn check() -> Result {
    if PRESSED.load(Ordering::SeqCst) {
        return Err(Failure::Interrupted);
    }
    Ok(())
}

/// The temporary files to remove before Ctrl-C ends the program, which waits for this lock.
pub(crate) fn unfinished_files() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn leave() -> ! {
    let unfinished = unfinished_files();
    for path in unfinished.iter() {
        let _ = fs::remove_file(path);
    }
    terminal::note(format_args!("\n{}", Failure::Interrupted));
    process::exit(Failure::Interrupted.exit_code().into())
}
