//! A pair of axes, and drawing in their units. Nothing is drawn outside the frame.

use super::canvas::{Canvas, along};
use super::{Align, Area, Axis, Font, Marker, Point, Stroke};
use crate::palette::{Colour, GRID, INK, MUTED, PAPER};

const TICK: f64 = 4.0;
const WIDEST_TICK_LABEL: f64 = 260.0;
/// Most tick labels fit this, so that plots above each other line up.
const USUAL_TICK_LABEL: f64 = 46.0;
/// Room for half of the last tick's label.
const RIGHT_MARGIN: f64 = 22.0;
const MARKER_RADIUS: f64 = 3.0;

/// One plot of a figure.
pub(crate) struct Plot<'a> {
    canvas: &'a mut Canvas,
    frame: Area,
    x: Axis,
    y: Axis,
    taken: Vec<Area>,
    /// The dashed lines, which labels avoid where they can.
    dashes: Vec<Area>,
}

impl<'a> Plot<'a> {
    pub(super) fn new(
        canvas: &'a mut Canvas,
        area: Area,
        heading: &str,
        x: &Axis,
        y: &Axis,
    ) -> Self {
        let line_for = |text: &str| {
            if text.is_empty() {
                0.0
            } else {
                Font::BODY.line_height()
            }
        };
        let tick_labels = y.ticks.iter().map(|(_, label)| Font::SMALL.width(label));
        let label_width = tick_labels
            .fold(USUAL_TICK_LABEL, f64::max)
            .min(WIDEST_TICK_LABEL);
        let frame = Area {
            left: area.left + line_for(&y.title) + label_width + 2.0 * TICK,
            top: area.top + line_for(heading) + 8.0,
            right: area.right - RIGHT_MARGIN,
            bottom: area.bottom - line_for(&x.title) - 28.0,
        };
        let heading = Font::HEADING.fit(heading, frame.width());
        canvas.lines(&[heading], (frame.left, area.top + 2.0), Font::HEADING, INK);
        let (x, y, taken) = (x.clone(), y.clone(), Vec::new());
        let mut plot = Self {
            canvas,
            frame,
            x,
            y,
            taken,
            dashes: Vec::new(),
        };
        plot.draw_x_axis();
        plot.draw_y_axis(area.left);
        plot
    }

    /// The frame's width and height, in points.
    pub(crate) fn size(&self) -> (f64, f64) {
        (self.frame.width(), self.frame.height())
    }

    /// Fills the rectangle with these opposite corners.
    pub(crate) fn rect(&mut self, a: Point, b: Point, colour: Colour) {
        if let Some(area) = self.visible(a, b) {
            self.canvas.fill(area, colour);
        }
    }

    /// Fills the room between two lines that have the same `x`s, from left to right.
    pub(crate) fn band(&mut self, lower: &[Point], upper: &[Point], colour: Colour) {
        const SLICE: f64 = 0.5;
        for (lower, upper) in lower.windows(2).zip(upper.windows(2)) {
            let [lower, upper] = [lower, upper].map(|it| [self.place(it[0]), self.place(it[1])]);
            let slices = ((lower[1].0 - lower[0].0) / SLICE).ceil().clamp(1.0, 1e4);
            for slice in 0..=slices as u32 {
                let [(x, bottom), (_, top)] =
                    [lower, upper].map(|it| along(it[0], it[1], f64::from(slice) / slices));
                let [top, bottom] =
                    [top, bottom].map(|y| y.clamp(self.frame.top, self.frame.bottom));
                self.canvas
                    .fill(Area::between((x, top), (x + SLICE, bottom)), colour);
            }
        }
    }

    /// Fills a rectangle, and writes `text` in it if that fits.
    pub(crate) fn labelled_rect(&mut self, a: Point, b: Point, colour: Colour, text: &str) {
        let Some(area) = self.visible(a, b) else {
            return;
        };
        self.canvas.fill(area, colour);
        if Font::SMALL.width(text) + 6.0 <= area.width()
            && Font::SMALL.line_height() <= area.height()
        {
            let brightness =
                0.3 * f64::from(colour.0) + 0.59 * f64::from(colour.1) + 0.11 * f64::from(colour.2);
            let ink = if brightness < 130.0 { PAPER } else { INK };
            let centre = along((area.left, area.top), (area.right, area.bottom), 0.5);
            self.canvas
                .text(text, centre, Align::Centre, Font::SMALL, ink);
        }
    }

    /// Joins the points.
    pub(crate) fn line(&mut self, points: &[Point], colour: Colour, stroke: Stroke) {
        for pair in points.windows(2) {
            if let Some((from, to)) = self.clipped(self.place(pair[0]), self.place(pair[1])) {
                self.canvas.line(from, to, colour, stroke);
                if stroke == Stroke::Dashed {
                    self.dashes.push(Area::between(from, to));
                }
            }
        }
    }

    /// A line across the whole plot, at this `x`.
    pub(crate) fn vertical(&mut self, x: f64, colour: Colour, stroke: Stroke) {
        let (start, end) = self.y.range();
        self.line(&[(x, start), (x, end)], colour, stroke);
    }

    /// A line across the whole plot, at this `y`.
    pub(crate) fn horizontal(&mut self, y: f64, colour: Colour, stroke: Stroke) {
        let (start, end) = self.x.range();
        self.line(&[(start, y), (end, y)], colour, stroke);
    }

    pub(crate) fn marker(&mut self, at: Point, colour: Colour, marker: Marker) {
        if self.visible(at, at).is_some() {
            let (x, y) = self.place(at);
            self.canvas.marker((x, y), colour, marker);
            let [from, to] = [-MARKER_RADIUS, MARKER_RADIUS].map(|reach| (x + reach, y + reach));
            self.taken.push(Area::between(from, to));
        }
    }

    /// Writes `text` beside a point, where it stays in the frame and clear of markers and earlier
    /// labels, and covers the fewest dashed lines. With no such place, it is left out.
    pub(crate) fn label(&mut self, at: Point, text: &str, colour: Colour) {
        let text = Font::SMALL.fit(text, WIDEST_TICK_LABEL);
        let (width, height) = (Font::SMALL.width(&text), Font::SMALL.line_height());
        let ((x, y), frame) = (self.place(at), self.frame);
        let free = [-0.5, -1.2, 0.2]
            .into_iter()
            .flat_map(|rise| {
                [
                    (x + 10.0, y + rise * height),
                    (x - 10.0 - width, y + rise * height),
                ]
            })
            .map(|(left, top)| Area::between((left, top), (left + width, top + height)))
            .filter(|area| area.left >= frame.left && area.right <= frame.right)
            .filter(|area| area.top >= frame.top && area.bottom <= frame.bottom)
            .filter(|area| !self.taken.iter().any(|other| other.overlaps(*area)))
            .min_by_key(|area| self.dashes.iter().filter(|it| it.overlaps(*area)).count());
        if let Some(area) = free {
            self.canvas
                .lines(&[text], (area.left, area.top), Font::SMALL, colour);
            self.taken.push(area);
        }
    }

    /// Writes `text` after a bar, or else before it, or else on its start, and hides the lines there.
    pub(crate) fn label_bar(&mut self, (from, to): (f64, f64), y: f64, text: &str) {
        const GAP: f64 = 5.0;
        let ((from, y), (to, _)) = (self.place((from, y)), self.place((to, y)));
        let (width, half) = (
            Font::SMALL.width(text),
            Font::SMALL.line_height() / 2.0 - 1.5,
        );
        let fits = |left: &f64| *left >= self.frame.left && left + width <= self.frame.right;
        let beside = [to + GAP, from - GAP - width].into_iter().find(fits);
        let left = beside.unwrap_or(from.max(self.frame.left) + GAP);
        let ground = Area::between((left - 2.0, y - half), (left + width + 2.0, y + half));
        self.canvas.fill(ground, PAPER);
        self.canvas
            .text(text, (left, y), Align::Left, Font::SMALL, INK);
    }

    /// Says in the middle of the frame why there is nothing to see.
    pub(crate) fn notice(&mut self, text: &str) {
        let Area {
            left,
            top,
            right,
            bottom,
        } = self.frame;
        let text = Font::BODY.fit(text, self.frame.width());
        let centre = along((left, top), (right, bottom), 0.5);
        self.canvas
            .text(&text, centre, Align::Centre, Font::BODY, MUTED);
    }

    fn draw_x_axis(&mut self) {
        let Area {
            left,
            top,
            right,
            bottom,
        } = self.frame;
        let mut free_from = f64::MIN;
        for (value, label) in &self.x.ticks {
            let x = left + self.x.share(*value) * self.frame.width();
            if self.x.grid {
                self.canvas.line((x, top), (x, bottom), GRID, Stroke::Thin);
            }
            self.canvas
                .line((x, bottom + 1.0), (x, bottom + TICK), MUTED, Stroke::Thin);
            let half = Font::SMALL.width(label) / 2.0;
            if x - half >= free_from {
                self.canvas
                    .text(label, (x, bottom + 14.0), Align::Centre, Font::SMALL, INK);
                free_from = x + half + 8.0;
            }
        }
        self.canvas.line(
            (left, bottom + 1.0),
            (right, bottom + 1.0),
            MUTED,
            Stroke::Thin,
        );
        let title = Font::BODY.fit(&self.x.title, self.frame.width());
        let centre = ((left + right) / 2.0, bottom + 34.0);
        self.canvas
            .text(&title, centre, Align::Centre, Font::BODY, INK);
    }

    fn draw_y_axis(&mut self, edge: f64) {
        let Area {
            left,
            top,
            right,
            bottom,
        } = self.frame;
        let mut last_label = f64::MIN;
        for (value, label) in &self.y.ticks {
            let y = bottom - self.y.share(*value) * self.frame.height();
            if self.y.grid {
                self.canvas.line((left, y), (right, y), GRID, Stroke::Thin);
            }
            self.canvas
                .line((left - TICK, y), (left - 1.0, y), MUTED, Stroke::Thin);
            if (y - last_label).abs() >= Font::SMALL.line_height() * 0.75 {
                let label = Font::SMALL.fit(label, WIDEST_TICK_LABEL);
                self.canvas.text(
                    &label,
                    (left - 2.0 * TICK, y),
                    Align::Right,
                    Font::SMALL,
                    INK,
                );
                last_label = y;
            }
        }
        self.canvas
            .line((left - 1.0, top), (left - 1.0, bottom), MUTED, Stroke::Thin);
        let title = Font::BODY.fit(&self.y.title, self.frame.height() + 30.0);
        self.canvas
            .upright_text(&title, (edge + 7.0, (top + bottom) / 2.0), Font::BODY, INK);
    }

    fn place(&self, (x, y): Point) -> Point {
        (
            self.frame.left + self.x.share(x) * self.frame.width(),
            self.frame.bottom - self.y.share(y) * self.frame.height(),
        )
    }

    /// The part of a rectangle that lies in the frame.
    fn visible(&self, a: Point, b: Point) -> Option<Area> {
        if [a.0, a.1, b.0, b.1].iter().any(|value| value.is_nan()) {
            return None;
        }
        let whole = Area::between(self.place(a), self.place(b));
        let part = Area {
            left: whole.left.max(self.frame.left),
            top: whole.top.max(self.frame.top),
            right: whole.right.min(self.frame.right),
            bottom: whole.bottom.min(self.frame.bottom),
        };
        (part.width() > -1e-6 && part.height() > -1e-6).then_some(part)
    }

    /// The part of a line that lies in the frame, by Liang and Barsky's method.
    fn clipped(&self, from: Point, to: Point) -> Option<(Point, Point)> {
        let (mut enter, mut leave) = (0.0_f64, 1.0_f64);
        for (start, end, low, high) in [
            (from.0, to.0, self.frame.left, self.frame.right),
            (from.1, to.1, self.frame.top, self.frame.bottom),
        ] {
            if !(end - start).is_finite() {
                return None;
            }
            let (a, b) = (
                (low - 0.01 - start) / (end - start),
                (high + 0.01 - start) / (end - start),
            );
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
        }
        (enter <= leave).then(|| (along(from, to, enter), along(from, to, leave)))
    }
}
