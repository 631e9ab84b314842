//! What `import` keeps of many frames: their slow ones, their rate, and their phase.

use serde_json::json;
use smsched_sim::{Options, Time, simulate};
use smsched_traces::{Import, Imported, Workload};

use crate::support::{Kineto, assert_mentions, finish, h100, read};

/// Adds a range whose kernels, of these names and times, run one after another in `stream`.
fn range(trace: &mut Kineto, name: &str, at: u64, stream: u64, kernels: &[(&str, u64)]) {
    let mut end = at + 8;
    for (&(kernel, time), place) in kernels.iter().zip(0..) {
        trace.launch(at + 1 + 5 * place, kernel, stream, 8, (end, time));
        end += time;
    }
    trace.event("user_annotation", name, (at, end + 5 - at), json!({}));
}

fn import_frames(count: u64, add: impl Fn(&mut Kineto, u64), has_bulk: bool) -> Imported {
    let mut trace = Kineto::default();
    (0..count).for_each(|frame| add(&mut trace, frame));
    let trace = read(trace.text()).unwrap();
    let workload = |job: &str| {
        let mut workload = Workload::new(&trace, "trace");
        workload.job = Some(job.into());
        workload
    };
    let mut import = Import::new(workload("frame"));
    import.background.extend(has_bulk.then(|| workload("bulk")));
    finish(&import)
}

/// p50 and p99, in microseconds.
fn latencies(imported: &Imported) -> [f64; 2] {
    let mut scenario = imported.scenario.clone();
    scenario.duration = Time::from_millis(10_000);
    let run = simulate(&scenario, &h100(), &Options::default())
        .unwrap()
        .run;
    [50.0, 99.0].map(|it| (run.summary(&scenario, 0).latency.percentile(it)).as_micros_f64())
}

#[test]
fn a_few_slow_frames_set_the_tail_but_a_warm_up_does_not() {
    let with_slow = |is_slow: fn(u64) -> bool, slow: &[(&str, u64)]| {
        let add = |trace: &mut Kineto, frame| {
            let kernels = if is_slow(frame) { slow } else { &[("a", 200)] };
            range(trace, "frame", frame * 5000, 7, kernels);
        };
        import_frames(200, add, false)
    };
    for slow in [&[("a", 1700)][..], &[("a", 200), ("b", 1500)]] {
        let [p50, p99] = latencies(&with_slow(|it| it % 40 == 3, slow));
        assert!(
            p50 < 250.0 && (1650.0..1800.0).contains(&p99),
            "{p50} {p99}"
        );
        assert!(latencies(&with_slow(|it| it < 3, slow))[1] < 280.0);
        let warnings = with_slow(|it| it == 50, slow).warnings;
        assert_mentions(&warnings, "one of its jobs takes 1.71 ms");
    }
}

#[test]
fn frames_in_bursts_keep_their_mean_rate() {
    let add = |trace: &mut Kineto, frame: u64| {
        let at = frame / 2 * 10_000 + frame % 2 * 700;
        range(trace, "frame", at, 7, &[("a", 600)]);
    };
    let imported = import_frames(121, add, false);
    assert_eq!(
        imported.scenario.tasks[0].period,
        Some(Time::from_millis(5))
    );
    assert_mentions(&imported.warnings, "keep to no period");
}

#[test]
fn frames_keep_their_phase_to_a_periodic_background_and_a_lost_wait_is_named() {
    let add = |trace: &mut Kineto, frame: u64| {
        let at = frame * 5000;
        range(trace, "bulk", at, 9, &[("big", 3000)]);
        let record = trace.call("cudaEventRecord", (at + 20, 1)).correlation;
        let wait = json!({"cuda_sync_kind": "Stream Wait Event", "stream": 7, "wait_on_stream": 9, "wait_on_cuda_event_record_corr_id": record});
        trace.call("cudaStreamWaitEvent", (at + 1001, 1));
        trace.event("cuda_sync", "Stream Wait Event", (at + 1001, 1), wait);
        trace.launch(at + 1003, "a", 7, 8, (at + 3010, 200));
        trace.event("user_annotation", "frame", (at + 1000, 2215), json!({}));
    };
    let imported = import_frames(20, add, true);
    let offsets = Vec::from_iter(imported.scenario.tasks.iter().map(|it| it.offset));
    assert_eq!(offsets, [Time::from_millis(1), Time::ZERO]);
    assert_mentions(&imported.warnings, "wait for an event of other work");
}

#[test]
fn skipped_frames_and_one_off_the_beat_leave_the_period_as_it_is() {
    let add = |trace: &mut Kineto, frame: u64| {
        let at = (frame + frame / 4) * 5000 + if frame == 0 { 800 } else { 0 };
        range(trace, "frame", at, 7, &[("a", 4000)]);
    };
    let task = &import_frames(100, add, false).scenario.tasks[0];
    assert_eq!(
        (task.period, task.jitter),
        (Some(Time::from_millis(5)), Time::ZERO)
    );
}

#[test]
fn of_two_phases_the_slower_is_kept_and_fitted_though_the_periods_are_multiples() {
    let add = |trace: &mut Kineto, frame: u64| {
        let at = frame * 10_000;
        for at in [at, at + 5000] {
            trace.launch(at + 1, "big", 9, 10_560, (at + 8, 3000));
            trace.event("user_annotation", "bulk", (at, 3013), json!({}));
        }
        let (release, start) = if frame < 20 {
            (4000, 4008)
        } else {
            (500, 3010)
        };
        trace.launch(at + release + 1, "a", 7, 8, (at + start, 200));
        let time = start - release + 205;
        trace.event("user_annotation", "frame", (at + release, time), json!({}));
    };
    let imported = import_frames(60, add, true);
    assert_eq!(imported.scenario.tasks[0].offset, Time::from_micros(500));
    assert!(imported.fit.unwrap().error() < 0.15, "{:?}", imported.fit);
}

#[test]
fn a_background_that_only_loads_data_is_imported_and_holds_the_copy_engine() {
    let copy = |trace: &mut Kineto, at: u64, stream: u64, bytes: u64, time: (u64, u64)| {
        let args = json!({"stream": stream, "bytes": bytes});
        let name = "Memcpy HtoD (Pinned -> Device)";
        (trace.call("cudaMemcpyAsync", (at, 4))).event("gpu_memcpy", name, time, args);
    };
    let add = |trace: &mut Kineto, load: u64| {
        let at = load * 1030;
        copy(trace, at + 1, 8, 48_000_000, (at + 10, 1000));
        trace.event("user_annotation", "bulk", (at, 1025), json!({}));
        if load % 5 == 1 {
            let late = load * 7 % 900;
            let first = trace.events.len();
            copy(trace, at + late + 20, 7, 480_000, (at + 1012, 10));
            trace.launch(at + late + 30, "a", 7, 8, (at + 1025, 20));
            trace.event(
                "user_annotation",
                "frame",
                (at + late + 19, 1030 - late),
                json!({}),
            );
            trace.events[first..]
                .iter_mut()
                .for_each(|it| it["tid"] = 2.into());
        }
    };
    let [_, p99] = latencies(&import_frames(200, add, true));
    assert!((900.0..1200.0).contains(&p99), "{p99}");
}
