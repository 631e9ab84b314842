//! Text from bytes, in the encodings that editors and spreadsheets save.

/// The text of a file that is in UTF-8, UTF-16 or Latin-1, without its byte-order mark.
///
/// UTF-16 is known by its mark, or by the zero byte beside a first character that is ASCII. What
/// is not valid UTF-8 is taken as Latin-1, which agrees with Windows-1252 on `µ` and on accents.
pub fn decode_text(bytes: &[u8]) -> String {
    match bytes {
        [0xEF, 0xBB, 0xBF, rest @ ..] => String::from_utf8_lossy(rest).into_owned(),
        [0xFF, 0xFE, rest @ ..] | rest @ [1..=0x7F, 0, ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] | rest @ [0, 1..=0x7F, ..] => utf16(rest, u16::from_be_bytes),
        _ => match std::str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(_) => bytes.iter().copied().map(char::from).collect(),
        },
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit))
        .map(|letter| letter.unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect()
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
