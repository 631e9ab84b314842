use serde_json::json;
use smsched_sim::{Part, Time};
use smsched_traces::{Selection, WaitCause};

use crate::support::{Kineto, assert_mentions, inspect, read};

fn longest_wait(trace: &Kineto) -> (WaitCause, Time, String) {
    let wait = inspect(trace.text()).waits.remove(0);
    (
        wait.cause,
        wait.length,
        format!("{} for {}", wait.operation, wait.explanation),
    )
}

fn overlapping() -> Kineto {
    let mut trace = Kineto::default();
    trace
        .launch(0, "a", 7, 8, (5, 100))
        .launch(50, "b", 8, 8, (55, 100))
        .launch(300, "a", 7, 8, (305, 100));
    trace
}

#[test]
fn utilization_and_concurrency_are_separate_figures() {
    let gpu = inspect(overlapping().text()).gpus.remove(0);
    assert_eq!(
        (gpu.utilization, gpu.concurrency, gpu.peak_concurrency),
        (0.625, 1.2, 2)
    );
}

#[test]
fn a_selection_narrows_the_figures_or_lists_what_there_is() {
    let (trace, mut selection) = (read(overlapping().text()).unwrap(), Selection::default());
    (selection.streams, selection.from) = (vec![7], Some(Time::from_micros(10)));
    assert_eq!(trace.inspect(&selection).unwrap().kernels, 1);
    selection.streams.push(9);
    assert_mentions(
        &[trace.inspect(&selection).unwrap_err()],
        "streams 7 (GPU 0), 8 (GPU 0)",
    );
}

#[test]
fn a_wait_beside_a_large_kernel_is_that_kernels() {
    let mut trace = Kineto::default();
    trace
        .launch(0, "bulk", 7, 9_000, (5, 900))
        .launch(96, "small", 8, 1, (400, 5));
    let expected = "small for kernel bulk on stream 7".to_owned();
    assert_eq!(
        longest_wait(&trace),
        (WaitCause::Kernel, Time::from_micros(300), expected)
    );
}

#[test]
fn a_start_behind_another_streams_start_on_an_empty_gpu_is_a_hardware_queues() {
    let mut trace = Kineto::default();
    trace
        .launch(0, "first", 7, 1, (5, 500))
        .launch(5, "second", 7, 1, (507, 500))
        .launch(10, "small", 15, 1, (508, 5));
    let (cause, _, text) = longest_wait(&trace);
    assert_eq!(
        (cause, &*text),
        (
            WaitCause::HardwareQueue,
            "small for a hardware queue, behind second on stream 7"
        )
    );
}

#[test]
fn a_stream_that_was_told_to_wait_waits_for_an_event() {
    let mut trace = Kineto::default();
    trace
        .launch(0, "first", 7, 1, (5, 500))
        .call("cudaStreamWaitEvent", (6, 1))
        .launch(10, "next", 8, 1, (507, 5));
    assert_eq!(longest_wait(&trace).0, WaitCause::Event);
    assert_mentions(&inspect(trace.text()).lacks, "enable_cuda_sync_events");
}

#[test]
fn a_copy_behind_a_copy_waits_for_the_copy_engine() {
    let mut trace = Kineto::default();
    trace.launch(0, "k", 9, 1, (5, 900));
    for (stream, call, start) in [(7, 10, 15), (8, 20, 316)] {
        let args = json!({"stream": stream, "bytes": 1 << 24});
        trace.call("cudaMemcpyAsync", (call, 4)).event(
            "gpu_memcpy",
            "Memcpy HtoD (Pinned -> Device)",
            (start, 300),
            args,
        );
    }
    assert_eq!(longest_wait(&trace).0, WaitCause::CopyEngine);
}

#[test]
fn an_idle_gpu_waits_for_the_host_and_an_allocation_is_named() {
    let mut trace = Kineto::default();
    trace
        .launch(0, "k", 7, 1, (5, 5))
        .call("cudaMalloc", (20, 700))
        .launch(730, "k", 7, 1, (735, 5));
    let (cause, _, text) = longest_wait(&trace);
    assert_eq!(
        (cause, &*text),
        (
            WaitCause::Host,
            "k for the host, which was allocating or freeing memory"
        )
    );
    assert_mentions(&inspect(trace.text()).warnings, "700 µs allocating");
}

#[test]
fn numbered_ranges_are_frames_and_their_kernels_hide_the_hosts_work() {
    let mut trace = Kineto::default();
    for (at, name) in [(0, "step 1"), (1000, "step #2"), (2000, "step, op_id = 3")] {
        trace.event("user_annotation", name, (at, 500), json!({}));
        trace.launch(at + 1, "a", 7, 1, (at + 10, 200));
    }
    let frames = read(trace.text())
        .unwrap()
        .inspect_frames("step", &Selection::default())
        .unwrap();
    assert_eq!(frames.jobs.len(), 3);
    assert!(
        frames
            .typical
            .parts
            .contains(&(Part::Running, Time::from_micros(200)))
    );
}

#[test]
fn a_space_may_stand_between_a_ranges_mark_and_its_number() {
    let mut trace = Kineto::default();
    trace.event("user_annotation", "step# 5", (0, 500), json!({}));
    trace.launch(1, "a", 7, 1, (10, 200));
    let trace = read(trace.text()).unwrap();
    let frames = trace.inspect_frames("step", &Selection::default());
    assert_eq!(frames.unwrap().jobs.len(), 1);
}

#[test]
fn a_number_that_tells_ranges_apart_is_part_of_their_name() {
    let mut trace = Kineto::default();
    let names = ["detect", "detect 2", "stage 1", "stage 2", "stage 1"];
    for (at, name) in (0..).step_by(1000).zip(names) {
        trace.event("user_annotation", name, (at, 500), json!({}));
        trace.launch(at + 1, "a", 7, 1, (at + 10, 200));
    }
    let trace = read(trace.text()).unwrap();
    let count = |name| {
        Some(
            trace
                .inspect_frames(name, &Selection::default())
                .ok()?
                .jobs
                .len(),
        )
    };
    assert_eq!(
        ["detect", "stage", "stage 1"].map(count),
        [Some(1), None, Some(2)]
    );
}

#[test]
fn a_graphs_copy_that_waits_for_a_whole_kernel_is_named() {
    let with_copy_at = |start| {
        let mut trace = Kineto::default();
        let bytes = json!({"stream": 8, "bytes": 4096});
        trace
            .launch(0, "bulk", 7, 9_000, (5, 900))
            .call("cudaGraphLaunch", (10, 4))
            .kernel("first", 8, 1, (20, 5))
            .kernel("second", 8, 1, (60, 5))
            .event(
                "gpu_memcpy",
                "Memcpy DtoD (Device -> Device)",
                (start, 2),
                bytes,
            );
        trace
    };
    let (cause, _, text) = longest_wait(&with_copy_at(880));
    assert!(
        cause == WaitCause::Kernel && text.contains("bulk"),
        "{text}"
    );
    assert_mentions(&inspect(with_copy_at(880).text()).warnings, "priority 0");
    assert_eq!(inspect(with_copy_at(125).text()).warnings, [""; 0]);
}

#[test]
fn a_kernel_whose_end_ended_the_wait_is_blamed_before_one_that_ran_on() {
    let mut trace = Kineto::default();
    trace.launch(0, "bulk", 9, 10_560, (10, 3000));
    trace.launch(5, "tiny", 10, 1, (12, 4000));
    trace.launch(500, "urgent", 7, 8, (3011, 20));
    assert_mentions(&[longest_wait(&trace).2], "bulk");
}
