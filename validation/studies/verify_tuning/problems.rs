//! Generated problems, the tuner's answers to them, and sweeps of the chunk size around some.

use std::collections::BTreeSet;

use rayon::prelude::*;
use smsched_sim::{Device, Options, Run, Scenario, Time, simulate};
use smsched_tune::{Advice, Outcome, Quantity, Reference, Remedy, Tuning, vary};
use smsched_validation::{Mix, generate};

use crate::{Case, Result, Role, tuned};

/// Problems are taken in order until this many have a recommendation, and after that those that
/// can be swept, until there are enough. Those without a recommendation are kept.
const RECOMMENDATIONS: [(Mix, usize); 3] = [
    (Mix::Scheduling, 20),
    (Mix::Programs, 3),
    (Mix::Contention, 3),
];
/// A generated scenario is a problem where the bulk work makes p99 this many times longer.
const LEAST_SLOWDOWN: f64 = 2.5;
/// The jobs of the runs that decide this.
const TRIAL_JOBS: u64 = 100;
/// Denser scenarios are passed over, because each would take minutes to tune.
const MOST_BLOCKS_A_SECOND: f64 = 50e6;
/// Where deadlines lie from p99 alone to p99 untuned, on a logarithmic scale, in turn.
const DEADLINE_PLACES: [f64; 3] = [0.35, 0.5, 0.65];

const SWEEPS: usize = 5;
const SWEEP_SIZES: usize = 30;
const SWEEP_DURATION: Time = Time::from_millis(500);

pub(crate) fn all(seed: u64, device: &Device) -> Result<Vec<(Case, Scenario)>> {
    let (mut cases, mut sweeps) = (Vec::new(), 0);
    for (mix, mut wanted) in RECOMMENDATIONS {
        for (name, scenario) in (0..).filter_map(|index| problem(seed, mix, index, device)) {
            // With one bulk kernel, one number covers all that chunks can do.
            let chunks = (sweeps < SWEEPS && scenario.tasks.len() == 2)
                .then(|| tuned(&scenario, device, &[Remedy::Chunks]))
                .transpose()?
                .filter(Tuning::feasible);
            if let Some(chunks) = chunks {
                cases.extend(sweep(&name, &scenario, device, chunks.best())?);
                sweeps += 1;
            } else if wanted == 0 {
                continue;
            }
            let tuning = tuned(&scenario, device, Remedy::ALL)?;
            let (best, untuned) = (tuning.best(), &tuning.untuned);
            eprintln!("{name}: {} ({})", best.summary, best.verdict.label());
            let role = if tuning.feasible() {
                Role::Recommended
            } else {
                Role::Closest
            };
            for (ending, role, advice) in [("", Role::Untuned, untuned), ("-tuned", role, best)] {
                cases.push((
                    advised(&name, ending, role, advice),
                    advice.scenario.clone(),
                ));
            }
            wanted = wanted.saturating_sub(tuning.feasible().into());
            if wanted == 0 && sweeps == SWEEPS {
                break;
            }
        }
    }
    Ok(cases)
}

/// A generated scenario with a deadline that it misses, if the bulk work slows it enough.
fn problem(seed: u64, mix: Mix, index: u64, device: &Device) -> Option<(String, Scenario)> {
    let mut scenario = generate(seed, index, mix, device)?;
    let (mut brief, period) = (scenario.clone(), scenario.tasks.last()?.period?);
    brief.duration = period;
    let probe = predict(&brief, device);
    let end = probe.jobs.iter().map(|job| job.end).max()?;
    if probe.blocks_run as f64 / end.as_secs_f64() > MOST_BLOCKS_A_SECOND {
        return None;
    }
    brief.duration = period * TRIAL_JOBS;
    let mut alone = brief.clone();
    alone.tasks.drain(..alone.tasks.len() - 1);
    let [alone, untuned] = [&alone, &brief].map(|it| {
        let summary = predict(it, device).summary(it, it.tasks.len() - 1);
        summary.latency.percentile(99.0)
    });
    let slowdown = untuned.ratio(alone);
    let place = DEADLINE_PLACES[index as usize % DEADLINE_PLACES.len()];
    let micros = alone.as_micros_f64() * slowdown.powf(place);
    scenario.tasks.last_mut()?.deadline = Some(Time::from_micros(micros as u64));
    (slowdown >= LEAST_SLOWDOWN).then(|| (format!("{}-{index:02}", mix.label()), scenario))
}

fn sweep(
    name: &str,
    scenario: &Scenario,
    device: &Device,
    chosen: &Advice,
) -> Result<Vec<(Case, Scenario)>> {
    let best = chosen.chunk_size.ok_or("the answer has no chunks")?;
    let reference = Reference::new(scenario, device, &predict(scenario, device));
    let point = |size: &u32| {
        let mut varied = vary(scenario, device, "chunks", Quantity::Number((*size).into()))?;
        varied.duration = SWEEP_DURATION;
        let ending = format!("-chunks-{size}");
        let case = if *size == best {
            advised(name, &ending, Role::ChosenSize, chosen)
        } else {
            let outcome = reference.outcome(&varied, &predict(&varied, device), 99.0);
            Case {
                remedy: "chunks".into(),
                ..case(name, &ending, Role::OtherSize, &outcome)
            }
        };
        Ok((case, varied))
    };
    let points = sizes(scenario, device, best)
        .par_iter()
        .map(point)
        .collect();
    std::result::Result::<_, smsched_tune::Error>::map_err(points, Into::into)
}

/// The chosen size, both sides of each kind of cliff, and equal ratios for the rest.
fn sizes(scenario: &Scenario, device: &Device, chosen: u32) -> BTreeSet<u32> {
    let (kernel, sms) = (&scenario.kernels[0], device.gpu.sms());
    let occupancy = device.occupancy(kernel.block, kernel.registers, kernel.shared_memory);
    let (wave, launches) = (occupancy.blocks_per_sm * sms, kernel.grid.div_ceil(chosen));
    // A launch needs one more wave; a slot is left for some urgent blocks, or on each SM.
    let mut edges = vec![wave, 2 * wave, 3 * wave];
    edges.extend([1, 8, 32, sms, 2 * sms].map(|room| wave.saturating_sub(room)));
    // The grid needs one launch less.
    edges.extend((launches.max(3) - 1..=launches + 1).map(|it| kernel.grid.div_ceil(it) - 1));
    let both_sides = edges.into_iter().flat_map(|edge| [edge, edge + 1]);

    let least = (wave / 4).min(chosen / 2).max(1);
    let ratio = f64::from(kernel.grid) / f64::from(least);
    // Multiples of the golden ratio spread evenly, however many are taken.
    let spread =
        (0..1000).map(|step| f64::from(least) * ratio.powf((f64::from(step) * 0.618).fract()));
    let mut sizes = BTreeSet::from([chosen]);
    for size in both_sides.chain(spread.map(|it| it as u32)) {
        if sizes.len() < SWEEP_SIZES && (least..kernel.grid).contains(&size) {
            sizes.insert(size);
        }
    }
    sizes
}

fn predict(scenario: &Scenario, device: &Device) -> Run {
    let prediction = simulate(scenario, device, &Options::default());
    prediction.expect("the scenario was checked").run
}

fn advised(problem: &str, ending: &str, role: Role, advice: &Advice) -> Case {
    Case {
        remedy: advice.name(),
        verdict: advice.verdict.label().into(),
        ..case(problem, ending, role, &advice.predicted)
    }
}

fn case(problem: &str, ending: &str, role: Role, outcome: &Outcome) -> Case {
    let control = outcome.tightest().expect("the control task has a deadline");
    Case {
        name: format!("{problem}{ending}"),
        problem: problem.into(),
        role,
        remedy: String::new(),
        verdict: String::new(),
        deadline_ns: control.deadline.unwrap_or_default().nanos(),
        predicted_p99_ns: control.p99.nanos(),
        predicted_throughput: (outcome.throughput * 1e4).round() / 1e4,
    }
}
