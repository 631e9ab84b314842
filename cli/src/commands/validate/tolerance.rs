//! The flags that replace the stated tolerances.

use smsched_validation::{Accuracy, Metric, Tolerance};

#[derive(clap::Args)]
pub(super) struct Tolerances {
    /// The error allowed for half the scenarios and for nine in ten, such as `5%/20%`; one figure sets both
    #[arg(long, value_name = "LIMITS", value_parser = parse)]
    tolerance: Option<Tolerance>,
    /// The same for p50 alone
    #[arg(long, value_name = "LIMITS", value_parser = parse)]
    p50_tolerance: Option<Tolerance>,
    /// The same for p99 alone
    #[arg(long, value_name = "LIMITS", value_parser = parse)]
    p99_tolerance: Option<Tolerance>,
    /// The same for the mean job of background tasks alone
    #[arg(long, value_name = "LIMITS", value_parser = parse)]
    background_tolerance: Option<Tolerance>,
}

impl Tolerances {
    pub(super) fn apply(&self, accuracy: &mut Accuracy) {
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

/// The percent sign is required, since `0.5` could be a share or a percentage.
fn parse(text: &str) -> Result<Tolerance, String> {
    let share = |part: &str| {
        let percent: f64 = part
            .trim()
            .strip_suffix('%')?
            .trim()
            .replace(',', ".")
            .parse()
            .ok()?;
        (percent.is_finite() && percent >= 0.0).then_some(percent / 100.0)
    };
    let (median, ninth_decile) = text.split_once('/').unwrap_or((text, text));
    match (share(median), share(ninth_decile)) {
        (Some(median), Some(ninth_decile)) if median <= ninth_decile => {
            Ok(Tolerance::new(median, ninth_decile))
        }
        (Some(_), Some(_)) => Err("the median's limit comes first, and must be the smaller".into()),
        _ => Err("write one or two percentages, such as `10%` or `5%/20%`".into()),
    }
}
