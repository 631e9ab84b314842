//! A progress bar on standard error, for terminals only.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

const STEPS: u64 = 1000;
/// Work that ends sooner than this shows no bar.
const QUIET_START: Duration = Duration::from_millis(300);

/// A bar that clears itself when it is dropped. Threads may share it.
pub(crate) struct Progress(ProgressBar);

impl Progress {
    /// A bar that says what is going on, such as "simulating".
    pub(crate) fn new(activity: &'static str) -> Self {
        let style = ProgressStyle::with_template("{msg} [{bar:30}] {percent}%, {eta} left")
            .expect("the template is valid")
            .progress_chars("=> ");
        // indicatif draws nothing where standard error is no terminal.
        Self(
            ProgressBar::new(STEPS)
                .with_style(style)
                .with_message(activity),
        )
    }

    /// A clock, for work that cannot say how far it is.
    pub(crate) fn unmeasured(activity: &'static str) -> Self {
        let style =
            ProgressStyle::with_template("{msg} ({elapsed})").expect("the template is valid");
        let bar = ProgressBar::no_length()
            .with_style(style)
            .with_message(activity);
        bar.enable_steady_tick(QUIET_START);
        Self(bar)
    }

    /// Shows the share done, from 0 to 1.
    pub(crate) fn set(&self, share: f64) {
        if self.0.elapsed() >= QUIET_START {
            self.0.set_position((share * STEPS as f64) as u64);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
