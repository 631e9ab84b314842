//! TOML as people type it, which scenarios and profiles share.

mod path;
mod syntax;
mod table;
mod value;
mod writing;

pub(crate) use path::{Key, locate};
pub(crate) use syntax::clean;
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
    syntax::check_size(text, format)?;
    let text = clean(text);
    let attempt = || {
        let root = syntax::parse(&text)?;
        let root = Table::root(root.get_ref());
        check_version(root, format)?;
        reader(root)
    };
    attempt().map_err(|error| error.in_text(&text))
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
