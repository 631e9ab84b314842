//! The model's error over many recordings, and how much of it is tolerated.

use std::collections::BTreeSet;

use crate::{Class, Comparison, Metric, Standing};

/// Fewer scenarios than this have no ninth decile, and their median is mostly chance.
const MANY: usize = 10;

/// The sizes of some relative errors, whatever their signs.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Spread {
    /// Half are within this.
    pub median: f64,
    /// Nine in ten are within this.
    pub ninth_decile: f64,
    /// All are within this.
    pub largest: f64,
}

impl Spread {
    /// The spread of `errors`, interpolated; none where there are none.
    pub fn of(errors: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut sizes: Vec<f64> = errors.into_iter().map(f64::abs).collect();
        sizes.sort_by(f64::total_cmp);
        let last = sizes.len().checked_sub(1)?;
        let at = |share: f64| {
            let rank = share * last as f64;
            let (below, above) = (sizes[rank as usize], sizes[rank.ceil() as usize]);
            below + (above - below) * rank.fract()
        };
        Some(Self {
            median: at(0.5),
            ninth_decile: at(0.9),
            largest: sizes[last],
        })
    }
}

/// The relative error that is accepted over a suite.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tolerance {
    /// Half the scenarios must be within this.
    pub median: f64,
    /// Nine in ten must be within this.
    pub ninth_decile: f64,
}

impl Tolerance {
    /// A tolerance with these limits, as shares: 0.03 is 3%.
    pub fn new(median: f64, ninth_decile: f64) -> Self {
        Self {
            median,
            ninth_decile,
        }
    }

    /// The tolerance that the model is held to.
    pub fn stated(class: Class, metric: Metric) -> Self {
        match (class, metric) {
            (Class::FixedTime, Metric::P50) => Self::new(0.03, 0.15),
            (Class::FixedTime, Metric::P99) => Self::new(0.03, 0.20),
            (Class::FixedTime, Metric::Background) => Self::new(0.02, 0.10),
            (Class::Contending, Metric::Background) => Self::new(0.05, 0.15),
            (Class::Contending, _) => Self::new(0.15, 0.40),
            (Class::SingleJob, _) => Self::new(0.05, 0.25),
        }
    }
}

/// The model's error in one metric, over the scenarios of one class.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Accuracy {
    /// The scenarios' class.
    pub class: Class,
    /// What is compared.
    pub metric: Metric,
    /// How many scenarios have this metric.
    pub scenarios: usize,
    /// The model's error against the recordings.
    pub model: Spread,
    /// The error of each second run against the first: how well the GPU predicts itself.
    pub repeat: Option<Spread>,
    /// The scenario for which the model is furthest too low, and its error there.
    pub worst_under_prediction: Option<(String, f64)>,
    /// What is accepted: at first, [`Tolerance::stated`].
    pub tolerance: Tolerance,
    /// The median and the ninth decile that the suite lists as an expected failure.
    pub known_miss: Option<(f64, f64)>,
}

impl Accuracy {
    /// The accuracy in each class and metric that `comparisons` have.
    pub fn over(comparisons: &[Comparison]) -> Vec<Self> {
        let classes: BTreeSet<Class> = comparisons.iter().map(|one| one.class).collect();
        let pairs = classes
            .iter()
            .flat_map(|&class| Metric::ALL.iter().map(move |&metric| (class, metric)));
        pairs
            .filter_map(|(class, metric)| Self::of(comparisons, class, metric))
            .collect()
    }

    fn of(comparisons: &[Comparison], class: Class, metric: Metric) -> Option<Self> {
        let alike = || comparisons.iter().filter(|one| one.class == class);
        let errors = || alike().filter_map(|one| Some(one.worst(metric)?.error()));
        let figures = alike().flat_map(|one| one.figures.iter().map(move |figure| (one, figure)));
        let lowest = figures
            .filter(|(_, figure)| figure.metric == metric && figure.error() < 0.0)
            .min_by(|a, b| a.1.error().total_cmp(&b.1.error()));
        Some(Self {
            class,
            metric,
            scenarios: errors().count(),
            model: Spread::of(errors())?,
            repeat: Spread::of(alike().filter_map(|one| one.repeat_error(metric))),
            worst_under_prediction: lowest.map(|(one, figure)| (one.name.clone(), figure.error())),
            tolerance: Tolerance::stated(class, metric),
            known_miss: None,
        })
    }

    /// Its metric and class, for people.
    pub fn label(&self) -> String {
        format!("{}, {}", self.metric.label(), self.class.label())
    }

    /// Whether the model is within the tolerance.
    ///
    /// Fewer than ten scenarios are too few for its two limits. Each is then held to the second.
    pub fn holds(&self) -> bool {
        let (found, limit) = (self.model, self.tolerance);
        match self.scenarios {
            MANY.. => found.median <= limit.median && found.ninth_decile <= limit.ninth_decile,
            _ => found.largest <= limit.ninth_decile,
        }
    }

    /// How the model stands to the tolerance, and to what is known.
    pub fn standing(&self) -> Standing {
        match (self.holds(), self.known_miss) {
            (true, None) => Standing::Holds,
            (true, Some(_)) => Standing::Better,
            (false, None) => Standing::Fails,
            (false, Some((median, ninth_decile))) => Standing::against(self.model.median, median)
                .max(Standing::against(self.model.ninth_decile, ninth_decile)),
        }
    }

    /// What [`Accuracy::holds`] asks of this many scenarios, for people.
    pub fn requirement(&self) -> String {
        let limits = [self.tolerance.median, self.tolerance.ninth_decile];
        let [median, upper] = limits.map(|share| (share * 1e4).round() / 100.0);
        match self.scenarios {
            MANY.. => format!("median {median}%, 9 in 10 {upper}%"),
            1 => format!("{upper}%"),
            _ => format!("each {upper}%"),
        }
    }
}
