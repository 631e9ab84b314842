//! CSV text as spreadsheets save it: delimiters, numbers in any locale, and names that stay text.
//!
//! The readers of recordings and of profiler files share this. It is not part of the public API.

use std::borrow::Cow;

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// What may stand between groups of three digits, whatever the decimal mark.
const GROUP_SPACES: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// The delimiter of CSV text: the one that stands before the most words in one of its first lines.
///
/// That line is the header. Counting words keeps decimal commas and title rows from misleading.
pub fn delimiter(text: &str) -> u8 {
    let lines = || {
        let all = text.split(['\n', '\r']);
        all.filter(|line| line.contains(char::is_alphabetic))
            .take(100)
    };
    let most_words = |&delimiter: &u8| lines().map(|line| words_after(line, delimiter)).max();
    // Of equals, `max_by_key` takes the last, which is then the comma.
    let best = DELIMITERS.into_iter().rev().max_by_key(most_words);
    best.unwrap_or(b',')
}

/// The line of the row that a CSV reader began to read at this byte.
///
/// The reader's own count leaves out the blank lines and the LF before a row.
pub fn line_of(text: &[u8], from: usize) -> usize {
    let is_break = |byte: &&u8| matches!(byte, b'\r' | b'\n');
    let start = from + text[from..].iter().take_while(is_break).count();
    let count = |end: u8| text[..start].iter().filter(|&&byte| byte == end).count();
    1 + count(b'\n').max(count(b'\r'))
}

/// How many cells of a line follow `delimiter` and start with a letter.
fn words_after(line: &str, delimiter: u8) -> usize {
    let (mut quoted, mut at_start, mut words) = (false, false, 0);
    for character in line.chars() {
        match character {
            '"' => quoted = !quoted,
            _ if character == char::from(delimiter) && !quoted => at_start = true,
            ' ' => {}
            _ => words += usize::from(std::mem::take(&mut at_start) && character.is_alphabetic()),
        }
    }
    words
}

/// What stands between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl DecimalMark {
    /// The mark that a cell proves, by being a number with only one of them. `1,234` proves none.
    pub fn shown_by(cell: &str) -> Option<Self> {
        match (number(cell, Self::Point), number(cell, Self::Comma)) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        }
    }

    /// The mark of a file with this delimiter in which no cell proves one.
    pub fn usual_with(delimiter: u8) -> Self {
        match delimiter {
            b';' => Self::Comma,
            _ => Self::Point,
        }
    }
}

/// A number as a cell shows it: `digits` times ten to the power of `exponent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    /// All its digits, with its sign.
    pub digits: i128,
    /// The power of ten of its last digit.
    pub exponent: i32,
}

impl Number {
    /// Its value.
    pub fn value(self) -> f64 {
        match self.exponent {
            ..0 => self.digits as f64 / 10_f64.powi(-self.exponent),
            _ => self.digits as f64 * 10_f64.powi(self.exponent),
        }
    }

    /// True where the cell leaves out digits before the decimal mark, as `1.23E+09` does.
    pub fn is_rounded(self) -> bool {
        self.exponent > 0 && self.digits != 0
    }

    /// Its exact value, where it has no fraction and fits.
    pub fn whole(self) -> Option<i64> {
        let scale = 10_i128.checked_pow(self.exponent.unsigned_abs())?;
        let value = match self.exponent {
            ..0 => (self.digits % scale == 0).then(|| self.digits / scale)?,
            _ => self.digits.checked_mul(scale)?,
        };
        value.try_into().ok()
    }
}

/// Reads a number that may have spaces around it, separators between its thousands and an exponent.
pub fn number(cell: &str, mark: DecimalMark) -> Option<Number> {
    let (point, group) = match mark {
        DecimalMark::Point => ('.', ','),
        DecimalMark::Comma => (',', '.'),
    };
    let cell = cell.trim().trim_start_matches('\'');
    let (sign, unsigned) = match cell.strip_prefix(['-', '−']) {
        Some(rest) => (-1, rest),
        None => (1, cell.strip_prefix('+').unwrap_or(cell)),
    };
    let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<i8>().ok()?),
        None => (unsigned, 0),
    };
    let (whole, fraction) = mantissa.split_once(point).unwrap_or((mantissa, ""));
    let separates = |character: char| character == group || GROUP_SPACES.contains(&character);
    let grouped_wrongly = whole.contains(separates) && !well_grouped(whole.split(separates));
    if grouped_wrongly || (whole.is_empty() && fraction.is_empty()) {
        return None;
    }
    let mut digits = 0_i128;
    for digit in whole
        .split(separates)
        .chain([fraction])
        .flat_map(str::chars)
    {
        digits = digits
            .checked_mul(10)?
            .checked_add(digit.to_digit(10)?.into())?;
    }
    Some(Number {
        digits: sign * digits,
        exponent: i32::from(exponent) - i32::from(u8::try_from(fraction.len()).ok()?),
    })
}

/// Whether these are groups of thousands, or the lakhs and crores of `12,34,567`.
fn well_grouped<'a>(mut groups: impl DoubleEndedIterator<Item = &'a str>) -> bool {
    let leads = |group: &str| (1..=3).contains(&group.len()) && !group.starts_with('0');
    groups.next().is_some_and(leads)
        && groups.next_back().is_some_and(|group| group.len() == 3)
        && groups.all(|group| (2..=3).contains(&group.len()))
}

/// A user's text with an apostrophe before it where a spreadsheet would run it as a formula.
pub fn defused(text: &str) -> Cow<'_, str> {
    match text.starts_with(['=', '+', '-', '@', '\'']) || text.starts_with(char::is_whitespace) {
        true => format!("'{text}").into(),
        false => text.into(),
    }
}

/// A user's text as a whole CSV cell: [`defused`], and quoted where any delimiter would split it.
pub fn text_cell(text: &str) -> String {
    let text = defused(text);
    let splits = |byte: u8| DELIMITERS.contains(&byte) || b"\"\r\n".contains(&byte);
    match text.bytes().any(splits) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text.into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::DecimalMark::{Comma, Point};
    use super::*;

    #[test]
    fn the_header_decides_the_delimiter() {
        assert_eq!(delimiter("a,b\n1,2\n"), b',');
        assert_eq!(delimiter("Run 3, Monday\n\na;b;c\n1,5;2,5;3,5\n"), b';');
        assert_eq!(delimiter("\"a\"\t\"b, c, d\"\n"), b'\t');
        assert_eq!(delimiter(""), b',');
    }

    #[test]
    fn numbers_are_read_in_every_locale() {
        for (cell, mark) in [
            (" 1234567 ", Point),
            ("1,234,567.00", Point),
            ("1.234.567,0", Comma),
            ("1\u{202f}234\u{202f}567", Comma),
            ("1'234'567", Point),
            ("12,34,567", Point),
            ("1,234567E+06", Comma),
        ] {
            let read = number(cell, mark).unwrap();
            assert_eq!(read.whole(), Some(1_234_567), "{cell}");
            assert!(!read.is_rounded(), "{cell}");
        }
        assert_eq!(number("−0,25", Comma).unwrap().value(), -0.25);
    }

    #[test]
    fn what_is_no_number_is_refused() {
        for cell in ["", "-", ".", "1,23", "0,123", "1..2", "1e", "1e999", "5us"] {
            assert_eq!(number(cell, Point), None, "{cell}");
        }
    }

    #[test]
    fn lost_digits_are_noticed() {
        assert!(number("1.23E+09", Point).unwrap().is_rounded());
        assert_eq!(number("1.5", Point).unwrap().whole(), None);
    }

    #[test]
    fn only_an_unambiguous_cell_proves_a_decimal_mark() {
        assert_eq!(DecimalMark::shown_by("1,234"), None);
        assert_eq!(DecimalMark::shown_by("1,23"), Some(Comma));
        assert_eq!(DecimalMark::shown_by("1,234,567"), Some(Point));
    }

    #[test]
    fn names_never_become_formulas() {
        assert_eq!(text_cell("bulk"), "bulk");
        assert_eq!(text_cell("=1+1"), "'=1+1");
        assert_eq!(text_cell("a;=\"b\""), "\"a;=\"\"b\"\"\"");
    }
}
