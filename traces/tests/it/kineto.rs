use std::cell::Cell;

use smsched_sim::Time;
use smsched_traces::Trace;

use crate::support::{Kineto, assert_refused, file, gzip, inspect};

pub const OLD: &str = r#"{"traceEvents": [
{"ph": "X", "cat": "Kernel", "name": "late", "pid": 0, "tid": "stream 7", "ts": 1623142623531625.003, "dur": 0,
 "args": {"correlation": 2, "registers per thread": 38, "shared memory": 64, "grid": [9, 1, 1], "block": [32, 1, 1]}},
{"ph": "X", "cat": "Kernel", "name": "early", "pid": 0, "tid": "stream 7", "ts": 1623142623531625.001, "dur": 0.001,
 "args": {"correlation": 1, "priority": -5, "registers per thread": 20, "shared memory": 0, "grid": [5, 2, 1], "block": [64, 1, 1]}},
{"ph": "X", "cat": "Memcpy", "name": "Memcpy HtoD (Pageable -> Device)", "pid": 0, "tid": "stream 7", "ts": 1623142623531630, "dur": 2, "args": {"bytes": 8}},
{"ph": "X", "cat": "Memset", "name": "Memset (Device)", "pid": 0, "tid": "stream 7", "ts": 1623142623531640, "dur": 1, "args": {"bytes": 8}}
]}"#;

#[test]
fn an_old_file_keeps_nanoseconds_that_a_float_would_lose() {
    let found = inspect(OLD);
    assert_eq!((found.kernels, found.copies, found.memsets), (2, 1, 1));
    assert_eq!(found.first_kernel.grid, [5, 2, 1]);
    assert_eq!(found.end, Time::from_nanos(15_999));
    assert_eq!(
        (found.streams[0].id, found.streams[0].priority),
        (7, Some(-5))
    );
}

#[test]
fn gzip_marks_and_flaws_in_other_events_change_nothing() {
    let flawed = OLD.replacen(
        '[',
        "[\n{\"cat\": \"python_function\", \"name\": \"C:\\users\\\"a\"b\"\n},",
        1,
    );
    let bare = OLD
        .trim_start_matches(r#"{"traceEvents": "#)
        .trim_end_matches('}');
    for variant in [
        gzip(OLD),
        format!("\u{feff}{OLD}").into(),
        flawed.into(),
        bare.into(),
    ] {
        assert_eq!(inspect(variant).end, inspect(OLD).end);
    }
}

#[test]
fn events_that_straddle_the_buffers_are_all_read_with_progress_to_the_end() {
    let mut trace = Kineto::default();
    for index in 0..2_500 {
        trace.launch(10 * index, "k{\"[", 7, 1, (10 * index + 5, 3));
    }
    let (text, done) = (trace.text(), Cell::new(0.0));
    assert!(text.len() > 1 << 20);
    let trace = Trace::read(file(text).path(), &|share| {
        assert!(done.replace(share) <= share)
    })
    .unwrap();
    assert_eq!(
        trace.inspect(&Default::default()).unwrap().kernel_time,
        Time::from_micros(7_500)
    );
    assert_eq!(done.get(), 1.0);
}

#[test]
fn an_unusable_file_gets_its_reason_and_a_command() {
    assert_refused(
        r#"{"deviceProperties": [{"id": 0, "name": "AMD Radeon", "computeMajor": 9}]}"#,
        "AMD",
    );
    assert_refused(r#"{"traceEvents": []}"#, "ProfilerActivity.CUDA");
    assert_refused(
        OLD.replace(r#""grid": [9, 1, 1], "#, ""),
        "line 3: a kernel lacks its grid",
    );
    assert_refused(OLD.replace("[9, 1, 1]", "[9, 1, 1,]"), "not valid JSON");
    assert_refused(&OLD[..400], "cut short");
    assert_refused(&gzip(OLD)[..100], "gzip data is damaged");
    assert_refused(
        "NVIDIA Tegra Profiler Report 2024",
        "nsys export --type sqlite",
    );
    assert_refused("NVR\0....", "ncu --import");
    assert_refused(" \n", "empty");
    assert_refused("[1/8] Generating", "smsched capture");
}

#[test]
fn a_file_past_a_limit_is_refused_by_that_limit() {
    assert_refused(
        format!("{{\"a\": {}", "[".repeat(200)),
        "nested deeper than the limit of 128",
    );
    assert_refused(
        format!("[{{\"name\": \"{}", "a".repeat(17 << 20)),
        "limit of 16 MiB",
    );
    let zeros = gzip(vec![0; 1 << 20]).repeat(100);
    assert_refused(
        [gzip("SQLite format 3\0"), zeros].concat(),
        "300 times its size",
    );
}
