//! Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.

pub(crate) use plotters::style::RGBColor as Colour;

pub(crate) const BLUE: Colour = Colour(0, 114, 178);
pub(crate) const ORANGE: Colour = Colour(230, 159, 0);
pub(crate) const GREEN: Colour = Colour(0, 158, 115);
pub(crate) const PURPLE: Colour = Colour(204, 121, 167);
pub(crate) const SKY: Colour = Colour(86, 180, 233);
pub(crate) const VERMILION: Colour = Colour(213, 94, 0);
pub(crate) const YELLOW: Colour = Colour(240, 228, 66);

/// Text and axes.
pub(crate) const INK: Colour = Colour(34, 34, 34);
/// Secondary text.
pub(crate) const MUTED: Colour = Colour(102, 102, 102);
/// Whatever has no colour of its own.
pub(crate) const GREY: Colour = Colour(176, 176, 176);
pub(crate) const GRID: Colour = Colour(230, 230, 230);
pub(crate) const PAPER: Colour = Colour(255, 255, 255);

pub(crate) const MODEL: Colour = BLUE;
/// The same, thinned to a fifth.
pub(crate) const RANGE: Colour = Colour(204, 227, 240);
pub(crate) const GPU: Colour = ORANGE;
pub(crate) const DEADLINE: Colour = VERMILION;

pub(crate) const SERIES: [Colour; 7] = [BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, YELLOW];

/// The colour of the series with this index. Past the palette's end it is grey, since a colour
/// that stood for two things would mislead.
pub(crate) fn series(index: usize) -> Colour {
    SERIES.get(index).copied().unwrap_or(GREY)
}

/// `colour` thinned with white: 1 leaves it as it is, and 0 gives white.
pub(crate) fn tint(colour: Colour, strength: f64) -> Colour {
    let thin = |channel: u8| (255.0 - f64::from(255 - channel) * strength).round() as u8;
    Colour(thin(colour.0), thin(colour.1), thin(colour.2))
}
