//! Damaged files give a result or an error, never a panic.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use smsched_sim::Scenario;
use smsched_traces::{Counters, Import, Selection, Trace, Workload};

use crate::support::{Kineto, file, h100};
use crate::{csv, kineto, sqlite};

const SPLICES: [&str; 16] = [
    "",
    "0",
    "-",
    "-1",
    "99999999999999",
    "4294967295",
    "1e30",
    "1e-99",
    "\"",
    ",",
    "\n",
    "{",
    "]",
    "null",
    "é",
    "\\",
];
const CALLS: [&str; 9] = [
    "cudaLaunchKernel",
    "cudaGraphLaunch",
    "cudaMemcpy",
    "cudaEventRecord",
    "cudaStreamWaitEvent",
    "cudaEventSynchronize",
    "cudaStreamSynchronize",
    "cudaDeviceSynchronize",
    "cudaMalloc",
];

/// Takes a file as far as it goes, and says whether that was to a scenario.
fn exercise(content: &[u8]) -> bool {
    let file = file(content);
    let counters = Counters::read(file.path(), &|_| {});
    let Ok(trace) = Trace::read(file.path(), &|_| {}) else {
        return false;
    };
    trace.inspect(&Selection::default()).unwrap();
    let mut import = Import::new(Workload::new(&trace, "a"));
    import.background.push(Workload::new(&trace, "b"));
    import.counters.extend(counters);
    let imported = import.scenario(&h100(), "h100-sxm");
    imported
        .map(|imported| Scenario::parse(&imported.toml).unwrap())
        .is_ok()
}

fn config() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn text_with_anything_spliced_in_is_read_or_refused(
        sample in select(&[kineto::OLD, csv::NSYS, csv::NVPROF, csv::NCU_DETAILS][..]),
        edits in prop::collection::vec((any::<Index>(), 0..3_usize, select(&SPLICES[..])), 1..3),
    ) {
        let mut content = sample.as_bytes().to_vec();
        for (at, removed, splice) in edits {
            let at = at.index(content.len() - removed);
            content.splice(at..at + removed, splice.bytes());
        }
        exercise(&content);
    }

    #[test]
    fn a_database_with_any_bytes_changed_is_read_or_refused(edits in prop::collection::vec((any::<Index>(), 1..150_usize, any::<u8>()), 1..4)) {
        static EXPORT: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(sqlite::export);
        let mut content = EXPORT.clone();
        // A page's rows lie at its end.
        for (page, from_end, byte) in edits {
            let end = (page.index(content.len() / 4096) + 1) * 4096;
            content[end - from_end] = byte;
        }
        exercise(&content);
    }

    #[test]
    fn calls_and_work_in_any_order_give_a_scenario(
        events in prop::collection::vec((select(&CALLS[..]), 0..4_u8, 7..10_u64, 0..99_u64, 0..30_u64, 0..12_u64), 0..24),
    ) {
        let mut trace = Kineto::default();
        trace.launch(20, "k", 7, 4, (30, 5));
        for (call, kind, stream, start, length, record) in events {
            let args = json!({"stream": stream, "bytes": length, "wait_on_stream": 7 + record % 3, "wait_on_cuda_event_record_corr_id": record});
            match kind {
                0 => trace.call(call, (start, length)),
                1 => trace.kernel("k", stream, 4, (start, length)),
                2 => trace.event("gpu_memcpy", "Memcpy DtoH (Device -> Pageable)", (start, length), args),
                _ => trace.call(call, (start, length)).event("cuda_sync", "", (start, length), args),
            };
        }
        prop_assert!(exercise(trace.text().as_bytes()));
    }
}
