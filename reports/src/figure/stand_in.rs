//! Readable stand-ins for text that the embedded font cannot draw.

use any_ascii::any_ascii;
use smsched_sim::printable;

use super::text::has_glyph;

const LONGEST_SPELLING: usize = 20;

/// `text` with each stretch that cannot be drawn spelled in Latin letters. A code follows, since
/// different words may be spelled alike: `控制` becomes `KongZhi#` and four hexadecimal digits.
pub(crate) fn drawable(text: &str) -> String {
    let letters = Vec::from_iter(printable(text).chars());
    let stretches = letters.chunk_by(|a, b| can_draw(*a) == can_draw(*b));
    let shown = |letters: &[char]| {
        let stretch = String::from_iter(letters);
        if can_draw(letters[0]) {
            return stretch;
        }
        // An emoji is spelled `:rocket:`.
        let spelling = any_ascii(&stretch).replace("::", "-").replace(':', "-");
        let spelling = spelling.trim_matches('-');
        let code = crc32fast::hash(stretch.as_bytes()) as u16;
        format!("{spelling:.LONGEST_SPELLING$}#{code:04x}")
    };
    stretches.map(shown).collect()
}

fn can_draw(letter: char) -> bool {
    // The font has these, but letters are set from left to right, and are not joined.
    let runs_leftwards =
        matches!(letter, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}');
    letter.is_ascii() || (!runs_leftwards && has_glyph(letter))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_cannot_be_drawn_is_spelled_out() {
        assert_eq!(drawable("Régler “µ” Привет"), "Régler “µ” Привет");
        assert_eq!(drawable("a\nb"), r"a\nb");
        for (name, start) in [
            ("a 控制", "a KongZhi#"),
            ("🚀🚀", "rocket-rocket#"),
            ("שלום", "slvm#"),
        ] {
            let shown = drawable(name);
            assert!(shown.starts_with(start) && shown.is_ascii(), "{shown}");
        }
    }

    #[test]
    fn names_that_sound_or_start_alike_stay_apart() {
        let long = |last| format!("{}{last}", "控制".repeat(30));
        for (a, b) in [("他".into(), "她".into()), (long('一'), long('二'))] {
            assert_ne!(drawable(&a), drawable(&b));
        }
    }
}
