//! `tune --measured CSV --correct`: the real program's timings choose the chunk size too.

use serde_json::Value;

use crate::support::{Sandbox, assert_has};

const TUNE: &str = "tune --example overrun --duration 300ms --measured m.csv";

/// With 100 jobs of each size, which took so many microseconds.
fn timed(sizes: &[(u64, f64)]) -> Sandbox {
    let rows = |&(size, micros): &(u64, f64)| format!("{size},{}\n", micros * 1e3).repeat(100);
    let sandbox = Sandbox::new();
    let rows = String::from_iter(sizes.iter().map(rows));
    sandbox.write("m.csv", format!("chunk_size,latency_ns\n{rows}"));
    sandbox
}

/// Also where nothing meets the goal.
fn corrected(sizes: &[(u64, f64)], flags: &str) -> Value {
    let run = timed(sizes).run(&format!("{TUNE} --correct --json {flags}"));
    serde_json::from_slice(&run.get_output().stdout).unwrap()
}

#[test]
fn a_size_that_was_in_time_is_kept_with_its_own_figure() {
    let answer = corrected(&[(503, 1650.0)], "");
    assert_eq!(answer["options"][0]["chunk_size"], 503);
    assert_eq!(answer["options"][0]["latency_ns"], 1_650_000);
    assert_eq!(answer["untuned"]["background_throughput"], 1.0);
    assert!(answer["time_next"].is_null());
}

#[test]
fn a_size_that_was_late_takes_its_neighbours_with_it() {
    let answer = corrected(&[(503, 2200.0)], "");
    let size = answer["options"][0]["chunk_size"].as_u64().unwrap();
    assert!(!(450..=560).contains(&size), "{size}");

    let unheeded = timed(&[(503, 2200.0)]).json(&format!("{TUNE} --only chunks"));
    assert_eq!(unheeded["options"][0]["chunk_size"], 503);
    assert_has(&unheeded["warnings"].to_string(), "with `--correct`");
}

#[test]
fn a_program_that_is_always_late_is_timed_only_so_often() {
    let mut sizes = vec![(503, 2300.0)];
    while let Some(size) = corrected(&sizes, "")["time_next"].as_u64() {
        assert!(sizes.len() < 6 && sizes.iter().all(|it| it.0 != size));
        sizes.push((size, 2300.0));
    }
    assert_eq!(corrected(&sizes, "")["feasible"], false);
}

#[test]
fn no_size_is_asked_for_that_would_lose_too_much() {
    let answer = corrected(&[(503, 2300.0)], "--max-loss 1%");
    assert!(answer["time_next"].is_null(), "{answer}");
}

#[test]
fn timings_that_cannot_correct_the_model_are_refused_with_the_cause() {
    let error = |size, micros, flags| {
        timed(&[(size, micros)]).failure(&format!("{TUNE} --correct {flags}"), 2)
    };
    assert_has(&error(503, 1.6, ""), "in nanoseconds");
    assert_has(&error(99_999, 1600.0, ""), "no launch has 99999");
    assert_has(&error(503, 1600.0, "--only partition"), "no other remedy");
    assert_has(&error(503, 1600.0, "--bound"), "nothing of a bound");
}

#[test]
fn the_readmes_real_kernel_gets_a_sure_size_and_is_timed_first_with_a_larger_one() {
    let sandbox = Sandbox::with(&["traces/pytorch/fitting-2"]);
    let tune = "tune --urgent vit.json.gz --background digest.json.gz --ncu counters.csv.gz --period 3ms \
                --jitter 750us --duration 300ms --deadline 1.1ms --percentile 95 --only chunks";
    let answer = sandbox.json(tune);
    let size = answer["options"][0]["chunk_size"].as_u64().unwrap();
    let timings = sandbox.read("vit-digest.csv");
    let of_size = timings.lines().filter_map(|row| {
        let rest = row.strip_prefix(&format!("{size},"))?;
        rest.split(',').next()?.parse::<u64>().ok()
    });
    let slowest = of_size.max().unwrap();
    assert!(slowest < 1_100_000, "{size}: {slowest}");
    assert!(answer["time_next"].as_u64().unwrap() > size, "{answer}");

    let readme = include_str!("../../../README.md");
    assert_has(readme, &format!("It chooses launches of {size} blocks"));
    let answer = sandbox.json(&format!("{tune} --measured vit-digest.csv --correct"));
    let size = &answer["options"][0]["chunk_size"];
    assert_has(readme, &format!("which is then {size}."));
}
