//! The number in front of a unit, kept exact.

use crate::Error;
use crate::wording::quoted;

/// A decimal number that is not negative: `digits` times ten to the `exponent`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Number {
    digits: u128,
    exponent: i32,
}

impl Number {
    /// Splits text into its number and its unit, in lower case. `wanted` is for the error.
    pub(crate) fn split(text: &str, wanted: &str) -> Result<(Self, String), Error> {
        let lower = text.trim().to_lowercase();
        let unsigned = lower
            .strip_prefix(['+', '-', '−'])
            .unwrap_or(&lower)
            .trim_start();
        let end = unsigned.find(|c| !matches!(c, '0'..='9' | '.' | ',' | '_'));
        let (mantissa, rest) = unsigned.split_at(end.unwrap_or(unsigned.len()));
        let (exponent, unit) = split_exponent(rest);
        let mantissa = without_commas(&mantissa.replace('_', ""), text)?;
        let number = Self::new(&mantissa, exponent)
            .filter(|_| !unit.contains(|c: char| c.is_ascii_digit()))
            .ok_or_else(|| Error::new(format!("expected {wanted}, found {}", quoted(text))))?;
        if lower.starts_with(['-', '−']) && !number.is_zero() {
            return Err(Error::new(format!("{} is negative", quoted(text)))
                .help("it must be at least zero"));
        }
        Ok((number, unit.split_whitespace().collect()))
    }

    fn new(mantissa: &str, exponent: i16) -> Option<Self> {
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = format!("{whole}{fraction}");
        if all.is_empty() || all.contains('.') {
            return None;
        }
        // Digits past the 24th change no 64-bit result, and would overflow the product with a unit.
        let significant = all.trim_start_matches('0');
        let kept = &significant[..significant.len().min(24)];
        let dropped = i16::try_from(significant.len() - kept.len()).ok()?;
        let decimals = i16::try_from(fraction.len()).ok()?;
        Some(Self {
            digits: kept.parse().unwrap_or(0),
            exponent: i32::from(exponent) + i32::from(dropped) - i32::from(decimals),
        })
    }

    pub(crate) fn is_zero(self) -> bool {
        self.digits == 0
    }

    /// The nearest whole number to this times `unit`, and whether it is exact. None on overflow.
    pub(crate) fn times(self, mut unit: u64) -> Option<(u64, bool)> {
        if self.is_zero() {
            return Some((0, true));
        }
        let mut exponent = self.exponent;
        while unit.is_multiple_of(10) {
            (unit, exponent) = (unit / 10, exponent + 1);
        }
        let product = self.digits.checked_mul(unit.into())?;
        let (whole, exact) = match 10_u128.checked_pow(exponent.unsigned_abs()) {
            power if exponent >= 0 => (product.checked_mul(power?)?, true),
            Some(power) => ((product + power / 2) / power, product.is_multiple_of(power)),
            None => (0, false),
        };
        Some((whole.try_into().ok()?, exact))
    }

    /// The nearest float to this times ten to the `power`.
    pub(crate) fn shifted(self, power: i32) -> f64 {
        // Through text, because multiplying would round twice.
        (format!("{}e{}", self.digits, self.exponent + power).parse()).unwrap_or(f64::INFINITY)
    }
}

/// Splits `e-3ms` into -3 and `ms`.
fn split_exponent(text: &str) -> (i16, &str) {
    let split = || {
        let rest = text.strip_prefix('e')?;
        let end = rest.find(|c| !matches!(c, '0'..='9' | '+' | '-'));
        let (exponent, unit) = rest.split_at(end.unwrap_or(rest.len()));
        Some((exponent.parse().ok()?, unit))
    };
    split().unwrap_or((0, text))
}

/// Turns a decimal comma into a point, and drops commas between thousands. `1,500` may be either.
fn without_commas(mantissa: &str, text: &str) -> Result<String, Error> {
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let groups: Vec<&str> = whole.split(',').collect();
    let thousands = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3)
        && !fraction.contains(',');
    match (
        mantissa.matches(',').count(),
        mantissa.contains('.'),
        thousands,
    ) {
        (0, ..) => Ok(mantissa.to_owned()),
        (1, false, false) => Ok(mantissa.replace(',', ".")),
        (2.., _, true) | (_, true, true) => Ok(mantissa.replace(',', "")),
        _ => Err(Error::new(format!(
            "the comma in {} is ambiguous: it may mark thousands or decimals",
            quoted(text)
        ))
        .help("write a point for decimals, and nothing between thousands")),
    }
}
