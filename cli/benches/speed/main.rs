//! How fast smsched is: `cargo bench --bench speed`.
//!
//! Criterion times one case of each kind of work, and then a table holds whole suites to their
//! targets. A filter picks from both: `-- contention`, or `-- targets` for the table alone.
//!
//! | Variable | Default | Meaning |
//! |---|---|---|
//! | `PYTHON` | `python3` | A Python with SimPy. Without one, that baseline is left out |
//! | `SMSCHED_PAIRS` | `traces/pytorch` | A folder of traces, and a `latency.csv` that pairs them |

mod baselines;
mod cases;
mod growth;
mod pairs;
mod targets;
mod trace_file;

use std::env;
use std::hint::black_box;
use std::time::Duration;

use criterion::{BenchmarkGroup, Criterion, SamplingMode, Throughput, measurement::WallTime};
use smsched_traces::Trace;

use baselines::{HEAP_BLOCKS, SimPy};
use cases::Case;

type Group<'a> = BenchmarkGroup<'a, WallTime>;

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let given = |flag: &str| arguments.iter().any(|argument| argument == flag);
    if growth::serve(&arguments) {
        return;
    }
    // `cargo test --all-targets` starts this too, without the flag, and must stay quick.
    if !given("--bench") {
        return;
    }
    let filter = arguments.iter().find(|word| !word.starts_with('-'));
    let filter = filter.map_or("", String::as_str);
    if !filter.starts_with("targets") {
        single_cases();
    }
    if !given("--list") {
        targets::print(filter);
    }
}

fn single_cases() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(3))
        .configure_from_args();
    baselines(&mut group(&mut criterion, "baseline"));
    simulation(&mut group(&mut criterion, "simulate"));
    traces(&mut group(&mut criterion, "trace"));
    let overrun = Case::overrun();
    group(&mut criterion, "tune")
        .bench_function("overrun", |bencher| bencher.iter(|| overrun.tune()));
    criterion.final_summary();
}

fn group<'a>(criterion: &'a mut Criterion, name: &str) -> Group<'a> {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    group
}

fn baselines(group: &mut Group<'_>) {
    group.throughput(Throughput::Elements(HEAP_BLOCKS));
    group.bench_function("heap", |bencher| bencher.iter(baselines::bare_heap));
    if let Ok(simpy) = SimPy::run() {
        group.throughput(Throughput::Elements(simpy.blocks));
        group.bench_function("simpy", |bencher| {
            bencher.iter_custom(|runs| (0..runs).map(|_| SimPy::run().unwrap().time).sum());
        });
    }
}

fn simulation(group: &mut Group<'_>) {
    let cases = [
        ("simple", Case::simple()),
        ("fixed-time", Case::overrun()),
        ("random-time", Case::recorded("scheduling-03")),
        ("contention", Case::recorded("contention-00")),
        ("pytorch-pair", Case::resnet_beside_elementwise()),
    ];
    for (name, case) in cases {
        group.throughput(Throughput::Elements(case.simulate().blocks_run));
        group.bench_function(name, |bencher| bencher.iter(|| case.simulate()));
    }
}

fn traces(group: &mut Group<'_>) {
    let file = trace_file::with_launches(20_000);
    group.throughput(Throughput::Bytes(file.path().metadata().unwrap().len()));
    group.bench_function("read", |bencher| {
        bencher.iter(|| Trace::read(black_box(file.path()), &|_| ()).unwrap());
    });
}
