//! The `--percentile` flag.

/// `99.9`, `99,9`, `p99.9`, `99.9%` or `max`.
pub(crate) fn parse(text: &str) -> Result<f64, String> {
    let text = text
        .trim()
        .to_lowercase()
        .replace("max", "100")
        .replace(',', ".");
    match text
        .trim_start_matches('p')
        .trim_end_matches('%')
        .trim()
        .parse::<f64>()
    {
        Ok(percentile) if percentile > 1.0 && percentile <= 100.0 => Ok(percentile),
        _ => Err(
            "expected a percentage above 1 and up to 100, such as `99.9` (not 0.999), or `max`"
                .into(),
        ),
    }
}

/// `p99.9` or `max`, for a column's heading.
pub(crate) fn heading(percentile: f64) -> String {
    if percentile < 100.0 {
        format!("p{percentile}")
    } else {
        "max".into()
    }
}
