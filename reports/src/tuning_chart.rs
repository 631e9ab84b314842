//! Latency against throughput, for everything that the tuner tried.

use smsched_sim::Time;
use smsched_tune::{Advice, Outcome, Remedy, Tuning};

use crate::caption;
use crate::figure::{Axis, Figure, Key, Marker, Point, Stroke};
use crate::palette::{self, BLUE, Colour, DEADLINE, GREEN, GREY, INK, PURPLE, SKY};

/// Orange stands for the GPU, and vermilion for the deadline.
const COLOURS: [Colour; 4] = [BLUE, GREEN, PURPLE, SKY];
const MARKERS: [Marker; 3] = [Marker::Dot, Marker::Triangle, Marker::Square];
/// The throughput axis shows at least this much loss.
const LEAST_LOSS_SHOWN: f64 = 0.1;

/// A PNG of each option's latency against the bulk throughput that it keeps, with the search's
/// other attempts in pale, the deadline, the choice, and whatever was measured.
pub fn tuning_chart(tuning: &Tuning) -> Vec<u8> {
    let scale = Scale::of(tuning);
    let options = &tuning.options[..tuning.options.len().min(COLOURS.len() * MARKERS.len())];
    let all = || options.iter().chain([&tuning.untuned]);
    let outcomes = || all().flat_map(|it| [&it.predicted].into_iter().chain(&it.measured));
    let points: Vec<Point> = outcomes().map(|it| scale.place(it)).collect();
    let deadline = scale.height(1.0);
    let safe = (tuning.settings.margin).map(|margin| scale.height(1.0 / (1.0 + margin)));
    let bars = Vec::from_iter(all().filter_map(|it| scale.bar(&it.predicted)));
    let (least, most) = bounds(points.iter().map(|it| it.0).chain([1.0 - LEAST_LOSS_SHOWN]));
    let (low, high) = bounds(
        points
            .iter()
            .chain(bars.iter().flatten())
            .map(|it| it.1)
            .chain([deadline])
            .chain(safe),
    );
    let spare = (most - least) * 0.12;
    let x = Axis::percent(
        "Bulk throughput, of the untuned",
        least - spare,
        most + spare,
    );
    let y = scale.axis(tuning, low * 0.8, high * 1.25);

    let mut figure = Figure::new(
        "Latency against throughput, by remedy",
        &subtitle(tuning),
        &keys(tuning, options),
        440.0,
    );
    let mut plot = figure.plot(figure.body(), "", &x, &y);
    for attempt in &tuning.attempts {
        if let Some(index) = options
            .iter()
            .position(|it| it.remedies == attempt.remedies)
        {
            let (colour, marker) = style(index);
            plot.marker(
                scale.place(&attempt.outcome),
                palette::tint(colour, 0.22),
                marker,
            );
        }
    }
    plot.horizontal(deadline, DEADLINE, Stroke::Solid);
    if let Some(safe) = safe {
        plot.horizontal(safe, DEADLINE, Stroke::Dashed);
    }
    bars.iter()
        .for_each(|bar| plot.line(bar, GREY, Stroke::Solid));
    let styles = (0..options.len()).map(style).chain([(INK, Marker::Cross)]);
    for (advice, (colour, marker)) in all().zip(styles) {
        let predicted = scale.place(&advice.predicted);
        if let Some(measured) = advice.measured.as_ref().map(|it| scale.place(it)) {
            plot.line(&[predicted, measured], palette::GPU, Stroke::Thin);
            plot.marker(measured, palette::GPU, Marker::Diamond);
        }
        plot.marker(predicted, colour, marker);
    }
    plot.marker(scale.place(&tuning.best().predicted), INK, Marker::Ring);
    figure.png()
}

fn style(index: usize) -> (Colour, Marker) {
    (
        COLOURS[index % COLOURS.len()],
        MARKERS[index % MARKERS.len()],
    )
}

fn keys(tuning: &Tuning, options: &[Advice]) -> Vec<Key> {
    let key = |(index, advice): (usize, &Advice)| {
        let (colour, marker) = style(index);
        let is_way_to_share = advice.remedies == [Remedy::Sharing];
        let name = if is_way_to_share {
            &advice.summary
        } else {
            &advice.name()
        };
        Key::marker(name, colour, marker)
    };
    let mut keys: Vec<Key> = options.iter().enumerate().map(key).collect();
    keys.push(Key::marker("Untuned", INK, Marker::Cross));
    let choice = if tuning.feasible() {
        "Chosen"
    } else {
        "Closest"
    };
    keys.push(Key::marker(choice, INK, Marker::Ring));
    if tuning.untuned.measured.is_some() {
        keys.push(Key::marker(
            "Measured on the GPU",
            palette::GPU,
            Marker::Diamond,
        ));
    }
    keys.push(Key::line("Deadline", DEADLINE, Stroke::Solid));
    if let Some(margin) = tuning.settings.margin {
        let label = format!("With a margin of {:.0}%", margin * 100.0);
        keys.push(Key::line(&label, DEADLINE, Stroke::Dashed));
    }
    keys.push(Key::line("Range: 9 times in 10", GREY, Stroke::Solid));
    keys
}

fn subtitle(tuning: &Tuning) -> String {
    let best = tuning.best();
    let answer = match (tuning.feasible(), best.remedies.is_empty()) {
        (true, true) => format!("Chosen: no change ({}).", best.verdict.label()),
        (true, false) => format!("Chosen: {}.", best.summary),
        (false, _) => "Nothing meets the goal.".into(),
    };
    let drops = |it: &Advice| (it.predicted.tightest()).is_some_and(|it| it.drops_too_many);
    let drops = (tuning.options.iter().chain([&tuning.untuned]).any(drops)).then_some(
        " One that drops too many jobs stands above the deadline, whatever its latency.",
    );
    format!(
        "{answer} Lower right is better. Pale marks are short runs of each remedy's other settings.{}",
        drops.unwrap_or_default()
    )
}

pub(crate) fn bounds(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
    values.fold((f64::MAX, f64::MIN), widen)
}

/// Latencies are times where all tasks have one deadline, and otherwise shares of each one's own.
struct Scale(Option<Time>);

impl Scale {
    fn of(tuning: &Tuning) -> Self {
        let deadlines = || (tuning.untuned.predicted.tasks.iter()).filter_map(|it| it.deadline);
        Self(
            deadlines()
                .min()
                .filter(|it| Some(*it) == deadlines().max()),
        )
    }

    fn height(&self, strain: f64) -> f64 {
        strain * self.0.map_or(1.0, Time::as_secs_f64)
    }

    fn place(&self, outcome: &Outcome) -> Point {
        (outcome.throughput, self.height(outcome.strain()))
    }

    /// The ends of its tightest task's range.
    fn bar(&self, outcome: &Outcome) -> Option<[Point; 2]> {
        let ((x, y), range) = (self.place(outcome), outcome.tightest()?.range?);
        Some([range.low, range.high].map(|end| (x, y * end.ratio(range.estimate))))
    }

    fn axis(&self, tuning: &Tuning, low: f64, high: f64) -> Axis {
        let figure = caption::judged(&tuning.settings);
        match self.0 {
            Some(_) => {
                let [low, high] = [low, high].map(Time::from_secs_f64);
                Axis::log_time(&format!("{figure} latency"), low, high)
            }
            None => Axis::log(
                &format!("{figure} latency over deadline, tightest task"),
                low,
                high,
            ),
        }
    }
}
