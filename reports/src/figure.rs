//! What every chart is made of: a title, a legend, and plots below them.
//!
//! Sizes are in points, each of which becomes two pixels. Text is measured before it is drawn, and
//! is wrapped or shortened to fit.

mod axis;
mod canvas;
mod legend;
mod plot;
mod stand_in;
mod text;

pub(crate) use axis::Axis;
pub(crate) use canvas::{Area, Marker, Point, Stroke};
pub(crate) use legend::Key;
pub(crate) use plot::Plot;
pub(crate) use stand_in::drawable;
pub(crate) use text::{Align, Font};

use crate::palette::{INK, MUTED, PAPER};
use canvas::Canvas;
use legend::Legend;

const WIDTH: f64 = 960.0;
const MARGIN: f64 = 20.0;
const TEXT_WIDTH: f64 = WIDTH - 2.0 * MARGIN;
const PARAGRAPH_GAP: f64 = 6.0;
const SUBTITLE_LINES: usize = 4;

/// Whether `png` is one of this crate's charts, by its width, its white margin and its title's ink.
pub fn is_chart(png: &[u8]) -> bool {
    let title_end = MARGIN + Font::TITLE.line_height();
    canvas::top_of(png, WIDTH, MARGIN).is_some_and(|margin| margin.iter().all(|it| *it == PAPER))
        && canvas::top_of(png, WIDTH, title_end).is_some_and(|top| top.contains(&INK))
}

/// One picture.
pub(crate) struct Figure {
    canvas: Canvas,
    body: Area,
}

impl Figure {
    /// A figure with `height` points for its plots, below whatever its heading and legend need.
    pub(crate) fn new(title: &str, subtitle: &str, keys: &[Key], height: f64) -> Self {
        let subtitle = Font::BODY.wrap(subtitle, TEXT_WIDTH, SUBTITLE_LINES);
        let legend = Legend::lay_out(keys, TEXT_WIDTH);
        let subtitle_top = MARGIN + Font::TITLE.line_height();
        let legend_top = subtitle_top + subtitle.len() as f64 * Font::BODY.line_height() + 6.0;
        let top = legend_top + legend.height() + 6.0;

        let mut canvas = Canvas::new(WIDTH, top + height + MARGIN);
        let title = Font::TITLE.fit(title, TEXT_WIDTH);
        canvas.lines(&[title], (MARGIN, MARGIN), Font::TITLE, INK);
        canvas.lines(&subtitle, (MARGIN, subtitle_top), Font::BODY, MUTED);
        legend.draw(&mut canvas, (MARGIN, legend_top));
        let body = Area::between((MARGIN, top), (WIDTH - MARGIN, top + height));
        Self { canvas, body }
    }

    /// The room for plots, to use whole or to split.
    pub(crate) fn body(&self) -> Area {
        self.body
    }

    /// Draws axes and a grid in `area`, under `heading` unless that is empty.
    pub(crate) fn plot(&mut self, area: Area, heading: &str, x: &Axis, y: &Axis) -> Plot<'_> {
        Plot::new(&mut self.canvas, area, heading, x, y)
    }

    /// Writes paragraphs into `area`, as far as they fit.
    pub(crate) fn paragraphs(&mut self, area: Area, paragraphs: &[String]) {
        let mut top = area.top + PARAGRAPH_GAP;
        for paragraph in paragraphs {
            let room = ((area.bottom - top) / Font::BODY.line_height()) as usize;
            let lines = Font::BODY.wrap(paragraph, area.width(), room);
            self.canvas.lines(&lines, (area.left, top), Font::BODY, INK);
            top += lines.len() as f64 * Font::BODY.line_height() + PARAGRAPH_GAP;
        }
    }

    /// The height that [`Self::paragraphs`] needs across the whole figure.
    pub(crate) fn height_of(paragraphs: &[String]) -> f64 {
        let lines = |text: &String| Font::BODY.wrap(text, TEXT_WIDTH, usize::MAX).len();
        let height = |text| lines(text) as f64 * Font::BODY.line_height() + PARAGRAPH_GAP;
        paragraphs.iter().map(height).sum::<f64>() + 1.0
    }

    pub(crate) fn png(self) -> Vec<u8> {
        self.canvas.png()
    }
}
