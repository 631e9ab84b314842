//! Streams, events, partitions, copies and graphs.

use std::collections::BTreeSet;

use smsched_sim::OperationKind;

use crate::support::{assert_within, measure, one_job, spans};

/// From the end of the first kernel to the start of the last.
fn gap(definitions: &str, steps: &str) -> f64 {
    let spans = spans(&one_job(definitions, steps));
    spans[spans.len() - 1].0 - spans[0].1
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_follows_one_in_another_stream_only_when_told_to() {
    let between = |steps: &str| {
        gap(
            "",
            &format!(
                r#"{{ launch = "long", stream = "a" }}, {steps} {{ launch = "short", stream = "b" }}"#
            ),
        )
    };
    assert_within("no wait", between(""), -2001.0..-500.0);
    for wait in [
        r#"{ record = "done", stream = "a" }, { wait = "done", stream = "b" },"#,
        r#"{ record = "done", stream = "a" }, { sync_event = "done" },"#,
        r#"{ sync_device = true },"#,
        r#"{ copy = "4KiB", direction = "to_host", stream = "a", blocking = true },"#,
        r#"{ copy = "4KiB", direction = "to_host", stream = "a", pageable = true },"#,
    ] {
        assert_within(wait, between(wait), 0.0..1000.0);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_default_stream_waits_for_blocking_streams_only() {
    let streams = "stream.legacy = { kind = \"default\" }\nstream.plain = { kind = \"blocking\" }";
    let after = |stream| {
        gap(
            streams,
            &format!(
                r#"{{ launch = "long", stream = "{stream}" }}, {{ launch = "short", stream = "legacy" }}"#
            ),
        )
    };
    assert_within("after a blocking stream", after("plain"), 0.0..50.0);
    assert_within("after a non-blocking stream", after("a"), -2001.0..-500.0);
}

#[test]
#[ignore = "needs a GPU"]
fn partitions_keep_their_kernels_and_graphs_on_sms_of_their_own() {
    let definitions = r#"
        partition = { small = { sms = 8 }, rest = { sms = "rest" }, large = { sms = 20 } }
        stream.small = { partition = "small" }
        stream.large = { partition = "large" }
        stream.rest = { partition = "rest" }
        kernel.k = { grid = 1000, block = 1024, block_time = "5us" }"#;
    let steps = r#"{ launch = "k", stream = "small" }, { launch = "k", stream = "large" },
        { launch = "k", stream = "rest" }, { record = "done", stream = "rest" },
        { wait = "done", stream = "small" }, { stream = "small", graph = [{ launch = "k", stream = "a" }] }"#;
    let run = one_job(definitions, steps);
    let sms = |blocks: &[smsched_sim::Block]| blocks.iter().map(|block| block.sm).collect();
    let sms: Vec<BTreeSet<u32>> = run.blocks.chunks(1000).map(sms).collect();
    assert_eq!((sms[0].len(), sms[1].len()), (8, 24));
    assert!(sms[0].is_disjoint(&sms[1]) && sms[2].is_disjoint(&(&sms[0] | &sms[1])));
    assert_eq!(sms[3], sms[0]);
}

#[test]
#[ignore = "needs a GPU"]
fn copies_and_memsets_hold_up_their_stream_for_as_long_as_their_bytes_take() {
    let short = r#"{ launch = "short", stream = "a" }"#;
    for (step, micros) in [
        (r#"copy = "32MiB", direction = "to_device""#, 400.0..3000.0),
        (r#"copy = "32MiB", direction = "to_host""#, 400.0..3000.0),
        (
            r#"copy = "32MiB", direction = "to_device", pageable = true"#,
            400.0..20_000.0,
        ),
        (r#"copy = "256MiB", direction = "on_device""#, 80.0..600.0),
        (r#"memset = "256MiB""#, 40.0..400.0),
    ] {
        let steps = format!(r#"{short}, {{ {step}, stream = "a" }}, {short}"#);
        assert_within(step, gap("", &steps), micros);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_graphs_branches_overlap_and_join_where_they_wait() {
    let run = measure(
        r#"task.main = { jobs = 2, steps = [{ repeat = 2, steps = [{ stream = "a", graph = [
            { launch = "long", stream = "a" }, { record = "done", stream = "a" },
            { launch = "short", stream = "b" }, { memset = "1KiB", stream = "b" },
            { copy = "1KiB", direction = "to_host", stream = "b" }, { wait = "done", stream = "b" },
            { launch = "short", stream = "b", repeat = 2 },
        ] }] }] }"#,
    );
    assert_eq!((run.operations.len(), run.blocks_run), (36, 64));
    assert_eq!(run.operations[9].kind, OperationKind::Graph);
    assert_eq!(
        (run.operations[10].graph, run.operations[35].job),
        (Some(9), 1)
    );
    let spans = spans(&run);
    for replay in spans.chunks(4) {
        assert_within("overlap", replay[0].1 - replay[1].1, 1000.0..2010.0);
        assert_within("join", replay[2].0 - replay[0].1, 0.0..30.0);
        assert_within("gap in a branch", replay[3].0 - replay[2].1, 0.0..5.0);
    }
    assert!(
        spans
            .iter()
            .step_by(4)
            .is_sorted_by(|one, next| one.1 < next.0)
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_has_the_priority_of_the_stream_that_it_goes_to() {
    let definitions = r#"stream.high = { priority = "high" }
        kernel.bulk = { grid = 20000, block = 256, block_time = "200us" }"#;
    let steps = r#"{ launch = "bulk", stream = "a" }, { host = "100us" },
        { stream = "high", graph = [{ launch = "short", stream = "b" }] }"#;
    assert!(gap(definitions, steps) < -2000.0);
}
