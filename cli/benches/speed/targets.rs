//! The speed targets, each as a ratio to something measured in the same run, in a Markdown table.

use std::hint::black_box;
use std::time::{Duration, Instant};

use crate::baselines::{self, HEAP_BLOCKS, SimPy};
use crate::cases::Case;
use crate::growth::{self, Cost};

/// Work that is quicker than this is repeated, and its median time taken.
const STEADY: Duration = Duration::from_millis(300);

const SECTIONS: &[(&str, fn())] = &[
    ("targets/scheduling", scheduling),
    ("targets/simpy", simpy),
    ("targets/contention", contention),
    ("targets/pytorch-pairs", pairs),
    ("targets/tune", tuning),
    ("targets/growth", growth),
];

/// Measures and prints the sections whose name contains `filter`.
pub fn print(filter: &str) {
    let chosen = SECTIONS.iter().filter(|(name, _)| name.contains(filter));
    for (index, (_, measure)) in chosen.enumerate() {
        if index == 0 {
            println!("| Work | Measured | Ratio | Target | Met |\n|---|---|---|---|---|");
        }
        measure();
    }
}

#[derive(Clone, Copy)]
enum Target {
    AtLeast(f64),
    AtMost(f64),
}

/// `what` says what the ratio is of.
fn row(work: &str, measured: &str, ratio: f64, what: &str, target: Target) {
    let (target, met) = match target {
        Target::AtLeast(least) => (format!("at least {least}"), ratio >= least),
        Target::AtMost(most) => (format!("at most {most}"), ratio <= most),
    };
    let met = if met { "yes" } else { "NO" };
    println!("| {work} | {measured} | {ratio:.2} × {what} | {target} | {met} |");
}

fn scheduling() {
    // A machine's speed drifts, so the heap is timed again between any two scenarios.
    let heap_rate = || HEAP_BLOCKS as f64 / timed(baselines::bare_heap).0;
    let mut before = heap_rate();
    let mut beside_heap = |case: &Case| {
        let (speed, after) = (Speed::of(case), heap_rate());
        (speed, std::mem::replace(&mut before, after).midpoint(after))
    };
    let suite = Case::suite("scheduling", 40);
    let runs: Vec<_> = suite.iter().map(&mut beside_heap).collect();
    let overrun = beside_heap(&Case::overrun());

    let print = |work: &str, runs: &[(Speed, f64)], least| {
        let sum = |part: fn(&Speed, f64) -> f64| -> f64 {
            runs.iter().map(|(run, heap)| part(run, *heap)).sum()
        };
        let seconds = sum(|run, _| run.seconds);
        let rate = sum(|run, _| run.blocks as f64) / seconds;
        let heap = sum(|run, heap| heap * run.seconds) / seconds;
        let measured = format!("{:.1} M blocks/s; the heap {:.1} M", rate / 1e6, heap / 1e6);
        row(
            work,
            &measured,
            rate / heap,
            "the heap's rate",
            Target::AtLeast(least),
        );
    };
    print("The 40 `scheduling` scenarios", &runs, 1.0);
    let fixed = runs
        .iter()
        .zip(&suite)
        .filter(|(_, case)| case.has_fixed_times());
    let fixed: Vec<_> = fixed.map(|(run, _)| *run).collect();
    print(
        &format!("The {} of them with fixed block times", fixed.len()),
        &fixed,
        10.0,
    );
    print("`overrun`", &[overrun], 10.0);
}

fn simpy() {
    let work = "One simple scenario, in SimPy too";
    let simpy = match SimPy::run() {
        Ok(simpy) => simpy.blocks as f64 / simpy.time.as_secs_f64(),
        Err(cause) => return println!("| {work} | not measured: {cause} | | | |"),
    };
    let rate = Speed::of(&Case::simple()).rate();
    let measured = format!("{:.1} M blocks/s; SimPy {:.3} M", rate / 1e6, simpy / 1e6);
    row(
        work,
        &measured,
        rate / simpy,
        "SimPy's rate",
        Target::AtLeast(100.0),
    );
}

fn contention() {
    slowest("`contention` scenarios", &Case::suite("contention", 16));
}

fn pairs() {
    slowest("imported PyTorch pairs", &Case::pairs());
}

fn slowest(kind: &str, cases: &[Case]) {
    let slowdown = |case: &Case| Speed::of(case).seconds / case.scenario.duration.as_secs_f64();
    let mut ratios: Vec<_> = cases
        .iter()
        .map(|case| (slowdown(case), &case.name))
        .collect();
    ratios.sort_by(|a, b| a.0.total_cmp(&b.0));
    let ((median, _), (worst, name)) = (ratios[ratios.len() / 2], ratios[ratios.len() - 1]);
    let work = format!("The slowest of {} {kind}", cases.len());
    let measured = format!("{name}; the median is {median:.2} ×");
    row(
        &work,
        &measured,
        worst,
        "the time simulated",
        Target::AtMost(3.0),
    );
}

fn tuning() {
    let (overrun, mut pair) = (Case::overrun(), Case::resnet_beside_elementwise());
    pair.scenario.tasks[0].deadline = Some(smsched_sim::Time::from_millis(1));
    // The pair's target is 15 core-seconds, for a duration of 0.9 s.
    for (case, target) in [(overrun, 5.0), (pair, 8.3)] {
        let (seconds, tuning) = timed(|| case.tune());
        assert!(tuning.feasible());
        row(
            &format!("`tune` on {}, with all remedies, on two cores", case.name),
            &format!("{seconds:.2} s"),
            seconds / case.scenario.duration.as_secs_f64(),
            "its duration",
            Target::AtMost(target),
        );
    }
}

fn growth() {
    let cases: [fn() -> Case; 2] = [Case::overrun, || Case::recorded("scheduling-03")];
    for case in cases {
        let work = format!("10 × the duration of `{}`", case().name);
        let costs = growth::compare([1, 10].map(|factor| growth::duration(case(), factor)));
        time_row(&work, &costs, 11.0);
        if let Some((measured, [_, long])) = memory(&costs) {
            row(
                &work,
                &measured,
                long / 100.0,
                "100 MB",
                Target::AtMost(1.0),
            );
        }
    }
    let jobs = [
        (
            "kernels, from 1,000",
            [1_000, 10_000].map(|kernels| growth::launches(kernels, 4, 20)),
        ),
        (
            "streams and their kernels, from 400, in one job",
            [400, 4_000].map(|both| growth::launches(both, both, 1)),
        ),
        (
            "streams and their kernels, from 400, in 20 jobs",
            [400, 4_000].map(|both| growth::launches(both, both, 20)),
        ),
        (
            "streams, from 400, with steps that concern them all",
            [400, 4_000].map(growth::device_wide_steps),
        ),
        (
            "tasks and their streams, from 100",
            [100, 1_000].map(growth::tasks),
        ),
        (
            "trace, from 20,000 launches",
            [20_000, 200_000].map(growth::trace),
        ),
    ];
    for (what, jobs) in jobs {
        let costs = growth::compare(jobs);
        let work = format!("10 × the {what}");
        time_row(&work, &costs, 10.0);
        if let Some((measured, [small, large])) = memory(&costs) {
            row(
                &work,
                &measured,
                large / small,
                "the memory",
                Target::AtMost(10.0),
            );
        }
    }
}

fn time_row(work: &str, [small, large]: &[Cost; 2], most: f64) {
    let measured = format!("{:.1?} to {:.1?}", small.time, large.time);
    let ratio = large.time.div_duration_f64(small.time);
    row(work, &measured, ratio, "the time", Target::AtMost(most));
}

fn memory([small, large]: &[Cost; 2]) -> Option<(String, [f64; 2])> {
    let (small, large) = (small.megabytes?, large.megabytes?);
    Some((format!("{small:.1} MB to {large:.1} MB"), [small, large]))
}

#[derive(Clone, Copy)]
struct Speed {
    blocks: u64,
    seconds: f64,
}

impl Speed {
    fn of(case: &Case) -> Self {
        let (seconds, blocks) = timed(|| case.simulate().blocks_run);
        Self { blocks, seconds }
    }

    fn rate(&self) -> f64 {
        self.blocks as f64 / self.seconds
    }
}

/// The seconds that `work` takes, and what it gives.
fn timed<T>(work: impl Fn() -> T) -> (f64, T) {
    let (first, mut times) = (Instant::now(), Vec::new());
    loop {
        let start = Instant::now();
        let result = black_box(work());
        times.push(start.elapsed());
        if first.elapsed() >= STEADY {
            times.sort();
            return (times[(times.len() - 1) / 2].as_secs_f64(), result);
        }
    }
}
