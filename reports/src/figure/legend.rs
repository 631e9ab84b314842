//! The legend, which has rows of its own above the plots, and so never hides data.

use super::canvas::Canvas;
use super::{Align, Area, Font, Marker, Point, Stroke};
use crate::palette::{Colour, INK};

const SYMBOL_WIDTH: f64 = 22.0;
const LABEL_START: f64 = SYMBOL_WIDTH + 6.0;
const WIDEST_LABEL: f64 = 410.0;
const GAP: f64 = 20.0;
const ROW_HEIGHT: f64 = 21.0;

/// One entry of a legend.
#[derive(Clone, Debug)]
pub(crate) struct Key {
    label: String,
    colour: Colour,
    symbol: Symbol,
}

#[derive(Clone, Copy, Debug)]
enum Symbol {
    Patch,
    Line(Stroke),
    Marker(Marker),
}

impl Key {
    pub(crate) fn patch(label: &str, colour: Colour) -> Self {
        Self::new(label, colour, Symbol::Patch)
    }

    pub(crate) fn line(label: &str, colour: Colour, stroke: Stroke) -> Self {
        Self::new(label, colour, Symbol::Line(stroke))
    }

    pub(crate) fn marker(label: &str, colour: Colour, marker: Marker) -> Self {
        Self::new(label, colour, Symbol::Marker(marker))
    }

    fn new(label: &str, colour: Colour, symbol: Symbol) -> Self {
        let label = Font::SMALL.fit(label, WIDEST_LABEL);
        Self {
            label,
            colour,
            symbol,
        }
    }

    fn draw(&self, canvas: &mut Canvas, (x, y): Point) {
        let end = x + SYMBOL_WIDTH;
        match self.symbol {
            Symbol::Patch => canvas.fill(Area::between((x, y - 6.0), (end, y + 6.0)), self.colour),
            Symbol::Line(stroke) => canvas.line((x, y), (end, y), self.colour, stroke),
            Symbol::Marker(marker) => canvas.marker(((x + end) / 2.0, y), self.colour, marker),
        }
        canvas.text(
            &self.label,
            (x + LABEL_START, y),
            Align::Left,
            Font::SMALL,
            INK,
        );
    }
}

/// Keys, each with the top left corner of its place.
pub(super) struct Legend<'a>(Vec<(&'a Key, Point)>);

impl<'a> Legend<'a> {
    pub(super) fn lay_out(keys: &'a [Key], width: f64) -> Self {
        let (mut x, mut y) = (0.0, 0.0);
        let place = |key: &'a Key| {
            let needed = LABEL_START + Font::SMALL.width(&key.label);
            if x + needed > width {
                (x, y) = (0.0, y + ROW_HEIGHT);
            }
            let corner = (x, y);
            x += needed + GAP;
            (key, corner)
        };
        Self(keys.iter().map(place).collect())
    }

    pub(super) fn height(&self) -> f64 {
        self.0.last().map_or(0.0, |(_, (_, top))| top + ROW_HEIGHT)
    }

    pub(super) fn draw(&self, canvas: &mut Canvas, corner: Point) {
        for (key, (x, y)) in &self.0 {
            key.draw(canvas, (corner.0 + x, corner.1 + y + ROW_HEIGHT / 2.0));
        }
    }
}
