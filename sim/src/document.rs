//! TOML as people type it, which scenarios and profiles share.

mod path;
mod table;
mod value;
mod writing;

use std::borrow::Cow;
use std::ops::Range;

use toml::de::{DeTable, DeValue};

pub(crate) use path::{Key, locate};
pub(crate) use table::Table;
pub(crate) use value::Value;
pub(crate) use writing::{array, bytes, key, string, time};

use crate::Error;

/// The largest scenario or profile that is read, in bytes.
pub const MAX_FILE_BYTES: usize = 32 << 20;

/// The newest version of both formats.
pub(crate) const VERSION: u64 = 1;

/// Parses `text`, and hands its top table to `reader`. `format` is "scenario" or "profile".
pub(crate) fn read<T>(
    text: &str,
    format: &str,
    reader: impl FnOnce(Table<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    if text.len() > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(Error::new(format!(
            "the {format} is too large: the limit is {limit} MiB"
        )));
    }
    let text = clean(text);
    let attempt = || {
        let root = DeTable::parse(&text).map_err(|error| syntax_error(&text, &error))?;
        let root = Table::root(root.get_ref());
        check_version(root, format)?;
        reader(root)
    };
    attempt().map_err(|error| error.in_text(&text))
}

/// The text without what editors and web pages add and TOML forbids. Spans count in this text.
pub(crate) fn clean(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text.trim_start_matches('\u{feff}'));
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    if text.contains(is_unusual_space) {
        text = text.replace(is_unusual_space, " ").into();
    }
    text
}

fn is_unusual_space(letter: char) -> bool {
    (letter.is_whitespace() && !letter.is_ascii()) || matches!(letter, '\u{200b}' | '\u{feff}')
}

/// Whether `written` is the format's word `word`, whatever its case, padding and hyphens.
pub(crate) fn is_word(written: &str, word: &str) -> bool {
    let fold = |byte: u8| match byte {
        b'-' | b' ' => b'_',
        _ => byte.to_ascii_lowercase(),
    };
    written.trim().bytes().map(fold).eq(word.bytes().map(fold))
}

/// Comes before all else, since a newer file's new keys would only puzzle its reader.
fn check_version(root: Table<'_>, format: &str) -> Result<(), Error> {
    let Some(value) = root.get("version")? else {
        return Ok(());
    };
    match value.count::<u64>()? {
        0 => Err(value.error("versions start at 1")),
        1..=VERSION => Ok(()),
        newer => Err(value
            .error(format!(
                "this {format} has format version {newer}, and this smsched reads up to version {VERSION}"
            ))
            .help("install a newer smsched")),
    }
}

fn syntax_error(text: &str, error: &toml::de::Error) -> Error {
    let plain = Error::new(format!("this is not valid TOML: {}", error.message()));
    let Some(span) = error.span() else {
        return plain;
    };
    match syntax_help(text, &span) {
        Some(help) => plain.help(help).at(span),
        None => plain.at(span),
    }
}

fn syntax_help(text: &str, span: &Range<usize>) -> Option<&'static str> {
    let start = text.get(..span.start)?.rfind('\n').map_or(0, |end| end + 1);
    let line = text[start..].lines().next()?;
    let value = line.split_once('=').map_or("", |(_, value)| value.trim());
    let starts_with_digit = value.starts_with(|c: char| c.is_ascii_digit());
    if line.contains(['“', '”', '„', '‘', '’']) {
        Some("this line has curly quotes, as word processors write them: use straight ones (\")")
    } else if line.contains(['−', '–']) {
        Some("this line has a typeset dash: use a plain minus sign (-)")
    } else if starts_with_digit && value.contains(char::is_alphabetic) {
        Some("a number with a unit goes in quotes, as in \"200us\"")
    } else if starts_with_digit && value.contains([',', ' ']) {
        Some("write a number with a point for decimals, and nothing between thousands")
    } else if value.starts_with('"') && value.contains('\\') {
        Some("a path with backslashes goes in single quotes, as in 'C:\\gpus\\mine.toml'")
    } else {
        None
    }
}

/// What kind of value this is, for errors.
fn kind(value: &DeValue<'_>) -> &'static str {
    match value {
        DeValue::String(_) => "text",
        DeValue::Integer(_) | DeValue::Float(_) => "a number",
        DeValue::Boolean(_) => "true or false",
        DeValue::Datetime(_) => "a date",
        DeValue::Array(_) => "a list",
        DeValue::Table(_) => "a table",
    }
}
