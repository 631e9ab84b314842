//! Measuring, fitting and outlining text in the embedded font.
//!
//! This uses ab_glyph itself, because plotters drops each glyph's left bearing and so spaces
//! letters unevenly.

use std::sync::LazyLock;

use ab_glyph::{Font as _, FontRef, Glyph, ScaleFont, point};

use super::drawable;

static REGULAR: LazyLock<FontRef> = LazyLock::new(|| load(dejavu::sans::regular()));
static BOLD: LazyLock<FontRef> = LazyLock::new(|| load(dejavu::sans::bold()));

fn load(bytes: &'static [u8]) -> FontRef<'static> {
    FontRef::try_from_slice(bytes).expect("the embedded font is valid")
}

pub(super) fn has_glyph(letter: char) -> bool {
    [&REGULAR, &BOLD]
        .iter()
        .all(|face| face.glyph_id(letter).0 != 0)
}

/// Which part of a text lies at the point given. Vertically it is always the middle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Align {
    Left,
    Centre,
    Right,
}

/// A size and a weight.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Font {
    size: f64,
    bold: bool,
}

impl Font {
    pub(crate) const TITLE: Self = Self::new(21.0, true);
    pub(crate) const HEADING: Self = Self::new(15.0, true);
    pub(crate) const BODY: Self = Self::new(15.0, false);
    pub(crate) const SMALL: Self = Self::new(13.5, false);

    const fn new(size: f64, bold: bool) -> Self {
        Self { size, bold }
    }

    pub(crate) fn line_height(self) -> f64 {
        self.size * 1.3
    }

    pub(crate) fn width(self, text: &str) -> f64 {
        self.glyphs(&drawable(text), 1.0)
            .last()
            .map_or(0.0, |(_, end)| end)
    }

    /// `text`, cut short with an ellipsis if it is wider than `width`.
    pub(crate) fn fit(self, text: &str, width: f64) -> String {
        let text = &drawable(text);
        if self.glyphs(text, 1.0).all(|(_, end)| end <= width) {
            return text.to_owned();
        }
        let kept = self.fitting(text, width - self.width("…"));
        format!("{}…", &text[..kept])
    }

    /// `text` in at most `most` lines no wider than `width`, broken at spaces where it has them.
    pub(crate) fn wrap(self, text: &str, width: f64, most: usize) -> Vec<String> {
        let mut lines = Vec::new();
        let text = drawable(text.trim());
        let mut rest = text.as_str();
        while !rest.is_empty() && lines.len() < most {
            let fits = self.fitting(rest, width);
            if fits == rest.len() || fits == 0 || lines.len() + 1 == most {
                lines.push(self.fit(rest, width));
                break;
            }
            let (line, after) = rest.split_at(rest[..fits].rfind(' ').unwrap_or(fits));
            lines.push(line.to_owned());
            rest = after.trim_start();
        }
        lines
    }

    /// Calls `ink` with each pixel's place and coverage, from the left end of the text's middle.
    pub(super) fn rasterize(self, text: &str, scale: f64, ink: &mut dyn FnMut(i32, i32, f32)) {
        for (glyph, _) in self.glyphs(&drawable(text), scale) {
            if let Some(outline) = self.face().outline_glyph(glyph) {
                let corner = outline.px_bounds().min;
                let (left, top) = (corner.x as i32, corner.y as i32);
                outline.draw(|x, y, coverage| ink(left + x as i32, top + y as i32, coverage));
            }
        }
    }

    /// The length in bytes of the longest start of `text` that fits `width`.
    fn fitting(self, text: &str, width: f64) -> usize {
        let ends = self.glyphs(text, 1.0).map(|(_, end)| end);
        let first_out = text.char_indices().zip(ends).find(|(_, end)| *end > width);
        first_out.map_or(text.len(), |((index, _), _)| index)
    }

    /// Each character's glyph, and where it ends.
    fn glyphs(self, text: &str, scale: f64) -> impl Iterator<Item = (Glyph, f64)> {
        let size = (self.size * scale) as f32;
        let face = self.face().as_scaled(size);
        // Half the height of a capital letter, so that the middle of one lies at zero.
        let baseline = (size * 0.31).round();
        text.chars().scan(0.0, move |pen, c| {
            let mut glyph = face.scaled_glyph(c);
            glyph.position = point(*pen, baseline);
            *pen += face.h_advance(glyph.id);
            Some((glyph, f64::from(*pen)))
        })
    }

    fn face(self) -> &'static FontRef<'static> {
        if self.bold { &BOLD } else { &REGULAR }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapped_text_never_passes_its_width_or_its_lines() {
        let text = format!("a few short words {} end", "µ".repeat(500));
        let lines = Font::BODY.wrap(&text, 200.0, 3);
        assert_eq!(lines.len(), 3);
        assert_eq!(lines[0], "a few short words");
        assert!(lines[2].ends_with('…'));
        assert!(lines.iter().all(|line| Font::BODY.width(line) <= 200.0));
    }
}
