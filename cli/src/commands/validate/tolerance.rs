//! The options that replace the stated tolerances.

use smsched_validation::{Accuracy, Check, Metric, Tolerance};

/// What replaces the stated tolerances.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct Tolerances {
    /// The error allowed for half the scenarios and for nine in ten, such as `5%/20%`; one figure sets both
    #[cfg_attr(feature = "cli", arg(long, value_name = "LIMITS",
        value_parser = crate::parse::tolerance))]
    pub tolerance: Option<Tolerance>,
    /// The same for p50 alone
    #[cfg_attr(feature = "cli", arg(long, value_name = "LIMITS",
        value_parser = crate::parse::tolerance))]
    pub p50_tolerance: Option<Tolerance>,
    /// The same for p99 alone
    #[cfg_attr(feature = "cli", arg(long, value_name = "LIMITS",
        value_parser = crate::parse::tolerance))]
    pub p99_tolerance: Option<Tolerance>,
    /// The same for the mean job of background tasks alone
    #[cfg_attr(feature = "cli", arg(long, value_name = "LIMITS",
        value_parser = crate::parse::tolerance))]
    pub background_tolerance: Option<Tolerance>,
}

impl Tolerances {
    /// The rate of jobs has no option of its own, so a wider general one counts for it.
    pub(super) fn widen_interval(&self, checks: &mut [Check]) {
        let intervals = checks.iter_mut().filter(|it| it.aspect == "interval");
        for (check, tolerance) in intervals.zip(self.tolerance) {
            check.tolerance = check.tolerance.max(tolerance.ninth_decile);
        }
    }

    pub(super) fn apply(&self, accuracies: &mut [Accuracy]) {
        for accuracy in accuracies {
            let own = match accuracy.metric {
                Metric::P50 => self.p50_tolerance,
                Metric::P99 => self.p99_tolerance,
                Metric::Background => self.background_tolerance,
                _ => None,
            };
            if let Some(tolerance) = own.or(self.tolerance) {
                (accuracy.tolerance, accuracy.known_miss) = (tolerance, None);
            }
        }
    }
}
