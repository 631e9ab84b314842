//! Pixels. Only this module meets plotters' generic drawing code, so that it is compiled once.

use plotters::prelude::{BitMapBackend, Color, DrawingBackend};

use super::{Align, Font};
use crate::palette::Colour;

/// Pixels to a point.
const SCALE: f64 = 2.0;
const DASH: f64 = 5.0;

pub(crate) type Point = (f64, f64);

/// A rectangle of the figure, in points from its top left corner.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Area {
    pub(crate) left: f64,
    pub(crate) top: f64,
    pub(crate) right: f64,
    pub(crate) bottom: f64,
}

impl Area {
    /// The rectangle with these opposite corners.
    pub(crate) fn between(a: Point, b: Point) -> Self {
        Self {
            left: a.0.min(b.0),
            top: a.1.min(b.1),
            right: a.0.max(b.0),
            bottom: a.1.max(b.1),
        }
    }

    pub(crate) fn width(self) -> f64 {
        self.right - self.left
    }

    pub(crate) fn height(self) -> f64 {
        self.bottom - self.top
    }

    /// Its top `height` points, and the rest.
    pub(crate) fn split_top(self, height: f64) -> (Self, Self) {
        let cut = self.top + height;
        (
            Self {
                bottom: cut,
                ..self
            },
            Self { top: cut, ..self },
        )
    }

    /// `count` equal parts, one above the other.
    pub(crate) fn rows(self, count: usize) -> Vec<Self> {
        let edge = |row: usize| self.top + self.height() * row as f64 / count as f64;
        let row = |row| Self::between((self.left, edge(row)), (self.right, edge(row + 1)));
        (0..count).map(row).collect()
    }

    /// `count` equal parts, side by side.
    pub(crate) fn columns(self, count: usize) -> Vec<Self> {
        let edge = |column: usize| self.left + self.width() * column as f64 / count as f64;
        let column = |at| Self::between((edge(at), self.top), (edge(at + 1), self.bottom));
        (0..count).map(column).collect()
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.left < other.right
            && other.left < self.right
            && self.top < other.bottom
            && other.top < self.bottom
    }
}

/// How a line is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stroke {
    Solid,
    Dashed,
    Thin,
}

/// The shape that marks a point, so that series differ by more than their colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Marker {
    Dot,
    Square,
    Triangle,
    Diamond,
    Cross,
    /// Large enough to go around any other.
    Ring,
}

/// A white bitmap. Drawing on one cannot fail, so the backend's results are dropped.
pub(super) struct Canvas {
    pixels: Vec<u8>,
    size: (u32, u32),
}

impl Canvas {
    pub(super) fn new(width: f64, height: f64) -> Self {
        let size = ((width * SCALE) as u32, (height * SCALE) as u32);
        let pixels = vec![u8::MAX; size.0 as usize * size.1 as usize * 3];
        Self { pixels, size }
    }

    /// Fills at least one pixel, so that nothing is too brief to be seen.
    pub(super) fn fill(&mut self, area: Area, colour: Colour) {
        let from = pixel((area.left, area.top));
        let to = pixel((area.right, area.bottom));
        let to = (to.0.max(from.0 + 1), to.1.max(from.1 + 1));
        let _ = self.backend().draw_rect(from, to, &colour, true);
    }

    pub(super) fn line(&mut self, from: Point, to: Point, colour: Colour, stroke: Stroke) {
        match stroke {
            Stroke::Solid => self.segment(from, to, colour, 2.0),
            Stroke::Thin => self.segment(from, to, colour, 1.0),
            Stroke::Dashed => {
                let length = (to.0 - from.0).hypot(to.1 - from.1);
                let at = |distance: f64| along(from, to, (distance / length).min(1.0));
                for dash in 0..(length / (2.0 * DASH)).ceil() as u32 {
                    let start = f64::from(dash) * 2.0 * DASH;
                    self.segment(at(start), at(start + DASH * 1.2), colour, 1.5);
                }
            }
        }
    }

    pub(super) fn marker(&mut self, (x, y): Point, colour: Colour, marker: Marker) {
        let around = |offsets: &[Point]| -> Vec<Point> {
            offsets.iter().map(|(dx, dy)| (x + dx, y + dy)).collect()
        };
        match marker {
            Marker::Dot => drop(self.backend().draw_circle(pixel((x, y)), 7, &colour, true)),
            Marker::Square => self.fill(
                Area::between((x - 3.5, y - 3.5), (x + 3.5, y + 3.5)),
                colour,
            ),
            Marker::Triangle => {
                self.polygon(&around(&[(0.0, -5.0), (4.5, 3.5), (-4.5, 3.5)]), colour)
            }
            Marker::Diamond => self.polygon(
                &around(&[(0.0, -5.0), (5.0, 0.0), (0.0, 5.0), (-5.0, 0.0)]),
                colour,
            ),
            Marker::Cross => {
                self.segment((x - 4.0, y - 4.0), (x + 4.0, y + 4.0), colour, 2.0);
                self.segment((x - 4.0, y + 4.0), (x + 4.0, y - 4.0), colour, 2.0);
            }
            Marker::Ring => {
                for radius in 15..18 {
                    let _ = self
                        .backend()
                        .draw_circle(pixel((x, y)), radius, &colour, false);
                }
            }
        }
    }

    pub(super) fn text(&mut self, text: &str, at: Point, align: Align, font: Font, colour: Colour) {
        let shift = match align {
            Align::Left => 0.0,
            Align::Centre => font.width(text) / 2.0,
            Align::Right => font.width(text),
        };
        let (left, middle) = pixel((at.0 - shift, at.1));
        self.ink(text, font, colour, &|x, y| (left + x, middle + y));
    }

    /// Text that reads upwards, centred on `at`.
    pub(super) fn upright_text(&mut self, text: &str, at: Point, font: Font, colour: Colour) {
        let (middle, bottom) = pixel((at.0, at.1 + font.width(text) / 2.0));
        self.ink(text, font, colour, &|x, y| (middle + y, bottom - x));
    }

    /// Lines of text, from their top left corner.
    pub(super) fn lines(&mut self, lines: &[String], corner: Point, font: Font, colour: Colour) {
        for (index, line) in lines.iter().enumerate() {
            let middle = corner.1 + (index as f64 + 0.5) * font.line_height();
            self.text(line, (corner.0, middle), Align::Left, font, colour);
        }
    }

    pub(super) fn png(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.size.0, self.size.1);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        encoder.set_filter(png::FilterType::Up);
        encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(&self.pixels))
            .expect("the pixels match the size, and memory takes any write");
        bytes
    }

    fn ink(
        &mut self,
        text: &str,
        font: Font,
        colour: Colour,
        place: &dyn Fn(i32, i32) -> (i32, i32),
    ) {
        let mut backend = self.backend();
        font.rasterize(text, SCALE, &mut |x, y, coverage| {
            let shade = colour.mix(coverage.into()).to_backend_color();
            let _ = backend.draw_pixel(place(x, y), shade);
        });
    }

    fn segment(&mut self, from: Point, to: Point, colour: Colour, width: f64) {
        let (dx, dy) = (to.0 - from.0, to.1 - from.1);
        let half = width / 2.0;
        if dx.abs() < 0.5 || dy.abs() < 0.5 {
            let line = Area::between(from, to);
            let corners = (
                (line.left - half, line.top - half),
                (line.right + half, line.bottom + half),
            );
            return self.fill(Area::between(corners.0, corners.1), colour);
        }
        // A filled polygon includes its outline, which adds a pixel to its width.
        let reach = (half - 0.5 / SCALE) / dx.hypot(dy);
        let side = |(x, y): Point, sign: f64| (x - sign * dy * reach, y + sign * dx * reach);
        self.polygon(
            &[
                side(from, 1.0),
                side(to, 1.0),
                side(to, -1.0),
                side(from, -1.0),
            ],
            colour,
        );
    }

    fn polygon(&mut self, corners: &[Point], colour: Colour) {
        let _ = self
            .backend()
            .fill_polygon(corners.iter().copied().map(pixel), &colour);
    }

    fn backend(&mut self) -> BitMapBackend<'_> {
        BitMapBackend::with_buffer(&mut self.pixels, self.size)
    }
}

/// The pixels in the top `depth` points of a PNG; none unless a canvas of this `width` could give it.
pub(super) fn top_of(png: &[u8], width: f64, depth: f64) -> Option<Vec<Colour>> {
    let mut reader = png::Decoder::new(png).read_info().ok()?;
    if reader.info().width != (width * SCALE) as u32
        || reader.output_color_type() != (png::ColorType::Rgb, png::BitDepth::Eight)
    {
        return None;
    }
    let mut pixels = Vec::new();
    for _ in 0..(depth * SCALE) as u32 {
        let row = reader.next_row().ok()??;
        pixels.extend(
            row.data()
                .as_chunks()
                .0
                .iter()
                .map(|&[r, g, b]| Colour(r, g, b)),
        );
    }
    Some(pixels)
}

/// The point that lies `share` of the way from one point to another.
pub(super) fn along(from: Point, to: Point, share: f64) -> Point {
    (
        from.0 + (to.0 - from.0) * share,
        from.1 + (to.1 - from.1) * share,
    )
}

fn pixel((x, y): Point) -> (i32, i32) {
    ((x * SCALE).round() as i32, (y * SCALE).round() as i32)
}
