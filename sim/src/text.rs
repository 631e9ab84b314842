//! Text from bytes, in the encodings that editors and spreadsheets save.

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// The text of a file that is in UTF-8, UTF-16 or Windows-1252, without its byte-order mark.
///
/// A mark decides. Without one, UTF-16 has a zero byte beside a first character that is ASCII.
pub fn decode_text(bytes: &[u8]) -> String {
    let unmarked = match bytes {
        [1..=0x7F, 0, ..] => UTF_16LE,
        [0, 1..=0x7F, ..] => UTF_16BE,
        _ if str::from_utf8(bytes).is_ok() => UTF_8,
        _ => WINDOWS_1252,
    };
    unmarked.decode(bytes).0.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "time = \"5 µs\"\n";
        for marked in [text.to_owned(), format!("\u{feff}{text}")] {
            let wide = |unit: fn(u16) -> [u8; 2]| -> Vec<u8> {
                marked.encode_utf16().flat_map(unit).collect()
            };
            assert_eq!(decode_text(marked.as_bytes()), text);
            assert_eq!(decode_text(&wide(u16::to_le_bytes)), text);
            assert_eq!(decode_text(&wide(u16::to_be_bytes)), text);
        }
        assert_eq!(decode_text(b"time = \"5 \xB5s\"\n"), text);
    }
}
