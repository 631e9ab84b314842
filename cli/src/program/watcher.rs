//! Following a command's work: a progress bar on standard error, for terminals only, and signals.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use crate::{Activity, Notice, Result, Watcher};
use indicatif::{ProgressBar, ProgressStyle};

use super::{interrupt, terminal};

const STEPS: u64 = 1000;
/// Work that ends sooner than this shows no bar.
const QUIET_START: Duration = Duration::from_millis(300);

/// What starts this program again.
pub(super) static PROGRAM: OnceLock<Option<PathBuf>> = OnceLock::new();

pub(crate) struct TerminalWatcher {
    /// Whether standard output is kept for the one object of `--json`.
    json: bool,
    bar: Mutex<Option<ProgressBar>>,
}

impl TerminalWatcher {
    pub(crate) fn new(json: bool) -> Self {
        let bar = Mutex::default();
        Self { json, bar }
    }

    fn bar(&self) -> MutexGuard<'_, Option<ProgressBar>> {
        self.bar.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watcher for TerminalWatcher {
    fn begin(&self, activity: Activity) {
        if activity.on_gpu {
            interrupt::watch();
        }
        let template = match activity.has_share {
            true => "{msg} [{bar:30}] {percent}%, {eta} left",
            false => "{msg} ({elapsed})",
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        // indicatif draws nothing where standard error is no terminal.
        let bar = ProgressBar::new(STEPS)
            .with_style(style.progress_chars("=> "))
            .with_message(activity.label);
        if !activity.has_share {
            bar.enable_steady_tick(QUIET_START);
        }
        *self.bar() = Some(bar);
    }

    fn advance(&self, share: f64) {
        if let Some(bar) = self.bar().as_ref().filter(|it| it.elapsed() >= QUIET_START) {
            bar.set_position((share * STEPS as f64) as u64);
        }
    }

    fn end(&self) {
        self.bar().take().inspect(ProgressBar::finish_and_clear);
    }

    fn proceed(&self) -> Result {
        interrupt::check()
    }

    fn tell(&self, notice: Notice<'_>) -> Result {
        match notice {
            Notice::Imported(warnings) => terminal::warn(warnings),
            Notice::NotMeasured(name, error) => {
                terminal::note(format_args!("{name} was not measured.\n{}", error.headed()));
            }
            Notice::Measured(measured) if !self.json => terminal::show(measured, false)?,
            Notice::Saved(sentence) if !self.json => terminal::note(sentence),
            _ => {}
        }
        Ok(())
    }

    fn program(&self) -> Option<PathBuf> {
        PROGRAM.get().cloned().flatten()
    }
}
