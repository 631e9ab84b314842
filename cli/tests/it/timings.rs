//! `tune --measured CSV --correct`: the real program's timings choose the chunk size too.

use serde_json::Value;

use crate::support::{Sandbox, assert_has, example_with};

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
fn a_choice_that_is_no_longer_asked_for_is_said_to_be_untimed() {
    let answer = corrected(&[1, 2, 3, 4, 5, 6].map(|it| (it * 1056, 4000.0)), "");
    let size = &answer["options"][0]["chunk_size"];
    assert!(answer["time_next"].is_null() && answer["feasible"] == true);
    assert_has(
        &answer["notes"].to_string(),
        &format!("not timed with {size} blocks"),
    );
}

#[test]
fn a_gross_error_widens_the_range_of_every_percentile() {
    let answer = corrected(&[(503, 5000.0)], "");
    let ranges = &answer["untuned"]["tasks"]["control"]["range_ns"];
    let width = |key| ranges[key][1].as_f64().unwrap() / ranges[key][0].as_f64().unwrap();
    assert!(
        width("p99") > 2.0 && width("p50") > 0.9 * width("p99"),
        "{ranges}"
    );
}

#[test]
fn the_timings_say_whether_jobs_are_dropped() {
    let is_chosen = |period: &str, micros| {
        let keys = format!("period = '{period}'\nlate = 'drop'");
        let edits = [("period = \"6ms\"", &*keys), ("\"500us\"", "'50us'")];
        let sandbox = timed(&[(503, micros)]);
        sandbox.write("s.toml", example_with("overrun", &edits));
        let run = sandbox.run("tune s.toml --duration 300ms --measured m.csv --correct --json");
        let answer: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
        answer["feasible"] == true && answer["options"][0]["chunk_size"] == 503
    };
    // The model's jobs take about 1.5 ms, and the deadline is 2 ms.
    assert!(is_chosen("1.4ms", 1200.0));
    assert!(!is_chosen("1.75ms", 1800.0));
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
fn the_readmes_real_kernel_gets_a_size_that_is_in_time_and_a_sure_one_is_not_timed_first() {
    let sandbox = Sandbox::with(&["traces/pytorch/fitting-2"]);
    let tune = "tune --urgent vit.json.gz --background digest.json.gz --ncu counters.csv.gz --period 3ms \
                --jitter 750us --duration 300ms --deadline 1.1ms --percentile 95 --only chunks";
    let timings = sandbox.read("vit-digest.csv");
    let [(size, _), (_, is_sure)] = ["", "--seed 2"].map(|seed| {
        let answer = sandbox.json(&format!("{tune} {seed}"));
        let size = answer["options"][0]["chunk_size"].as_u64().unwrap();
        let of_size = timings.lines().filter_map(|row| {
            let rest = row.strip_prefix(&format!("{size},"))?;
            rest.split(',').next()?.parse::<u64>().ok()
        });
        let slowest = of_size.max().unwrap();
        assert!(slowest < 1_100_000, "{size}: {slowest}");
        let is_sure = answer["options"][0]["verdict"] == "meets";
        let next = answer["time_next"].as_u64().unwrap();
        assert!(next >= size + u64::from(is_sure), "{answer}");
        (size, is_sure)
    });
    assert!(is_sure);

    let readme = include_str!("../../../README.md");
    assert_has(readme, &format!("It chooses launches of {size} blocks"));
    let answer = sandbox.json(&format!("{tune} --measured vit-digest.csv --correct"));
    let size = &answer["options"][0]["chunk_size"];
    assert_has(readme, &format!("which is then {size}."));
}
