//! Values as TOML that reads back the same.

use super::syntax::is_unusual_space;
use crate::Time;
use crate::units::{write_bytes, write_time};

/// The text as a string on one line. What reading would tidy away is escaped, so that it stays.
pub(crate) fn string(text: &str) -> String {
    let mut written = String::from('"');
    for letter in text.chars() {
        match letter {
            '"' | '\\' => written.extend(['\\', letter]),
            _ if letter.is_control() || is_unusual_space(letter) => {
                written += &format!("\\u{:04X}", u32::from(letter));
            }
            _ => written.push(letter),
        }
    }
    written + "\""
}

/// The name as a key, quoted only where it must be.
pub(crate) fn key(name: &str) -> String {
    let bare = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');
    match !name.is_empty() && name.chars().all(bare) {
        true => name.to_owned(),
        false => string(name),
    }
}

pub(crate) fn time(time: Time) -> String {
    string(&write_time(time))
}

pub(crate) fn bytes(bytes: u64) -> String {
    string(&write_bytes(bytes))
}

pub(crate) fn array(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}
