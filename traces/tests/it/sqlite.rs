use smsched_sim::Step;
use smsched_traces::{Import, Workload};

use crate::support::{assert_mentions, assert_refused, file, finish, gzip, import, inspect, read};

/// Two processes, whose stream and correlation numbers are the same. The first has two streams.
const EXPORT: &str = "
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value);
INSERT INTO StringIds VALUES (1, 'first(int)'), (2, 'second(int)'), (3, 'cudaLaunchKernel_v7000'), (4, 'cudaEventRecord_v3020'),
  (5, 'cudaStreamWaitEvent_v3020'), (6, 'TOKEN=private');
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, contextId, streamId, correlationId, globalPid, demangledName,
  registersPerThread, gridX, gridY, gridZ, blockX, blockY, blockZ, staticSharedMemory, dynamicSharedMemory, sharedMemoryExecuted, clusterX, clusterY, clusterZ);
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES
  (9000, 59000, 0, 1, 7, 1, 100 << 24, 1, 32, 8, 1, 1, 128, 1, 1, 16, 32, 32768, 2, 2, 1),
  (60000, 70000, 0, 1, 8, 4, 100 << 24, 2, 32, 8, 1, 1, 128, 1, 1, 0, 0, 32768, 0, 0, 0),
  (90000, 95000, 0, 1, 7, 1, 200 << 24, 2, 32, 8, 1, 1, 128, 1, 1, 0, 0, 32768, 0, 0, 0);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start, end, deviceId, contextId, streamId, globalPid, bytes, copyKind);
INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (96000, 97000, 0, 1, 7, 200 << 24, 64, 2), (1, 2, 0, 1, 7, 200 << 24, 4096, 11);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (0, 4000, 100 << 24, 1, 3), (100, 3900, 100 << 24, 1, 3), (4000, 5000, 100 << 24, 2, 4),
  (5000, 6000, 100 << 24, 3, 5), (6000, 9000, 100 << 24, 4, 3), (80000, 84000, 200 << 24, 1, 3);
CREATE TABLE CUPTI_ACTIVITY_KIND_CUDA_EVENT (deviceId, contextId, streamId, correlationId, globalPid, eventId);
INSERT INTO CUPTI_ACTIVITY_KIND_CUDA_EVENT VALUES (0, 1, 7, 2, 100 << 24, 9);
CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION (deviceId, contextId, streamId, correlationId, globalPid, eventId);
INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION VALUES (0, 1, 8, 3, 100 << 24, 9);
CREATE TABLE TARGET_INFO_CUDA_STREAM (streamId, processId, contextId, priority, flag);
INSERT INTO TARGET_INFO_CUDA_STREAM VALUES (7, 100, 1, 4294967291, 2), (7, 200, 1, 0, 3), (99, 100, 1, 0, 2);
CREATE TABLE TARGET_INFO_GPU (id, name, cuDevice);
INSERT INTO TARGET_INFO_GPU VALUES (0, 'Tesla T4', 1), (1, 'NVIDIA H200', 0);
";

fn database(statements: &str) -> Vec<u8> {
    let file = file("");
    rusqlite::Connection::open(file.path())
        .unwrap()
        .execute_batch(&format!("BEGIN; {statements}; COMMIT"))
        .unwrap();
    std::fs::read(file.path()).unwrap()
}

pub fn export() -> Vec<u8> {
    database(EXPORT)
}

#[test]
fn streams_are_joined_on_their_process_and_gpus_on_their_ordinal() {
    for content in [export(), gzip(export())] {
        let found = inspect(content);
        let streams: Vec<_> = found
            .streams
            .iter()
            .map(|stream| (stream.process, stream.id, stream.priority))
            .collect();
        assert_eq!(
            streams,
            [
                (Some(100), 7, Some(-5)),
                (Some(100), 8, None),
                (Some(200), 7, Some(0))
            ]
        );
        assert_eq!(
            (found.kernels, found.copies, found.max_shared_memory),
            (3, 1, 48)
        );
        assert_eq!(found.gpus[0].profile.as_deref(), Some("h200"));
        assert!(!format!("{found:?}").contains("private"));
    }
}

#[test]
fn an_import_keeps_clusters_event_waits_and_processes() {
    let trace = read(export()).unwrap();
    let mut import = Import::new(Workload::new(&trace, "trace"));
    import.background.push(Workload::new(&trace, "trace"));
    import.background[0].selection.process = Some(200);
    let scenario = finish(&import).scenario;
    assert_eq!(scenario.kernels[0].cluster, 4);
    assert_eq!(
        scenario.tasks[0].steps[1..3],
        [
            Step::Record {
                event: 0,
                stream: 0
            },
            Step::Wait {
                event: 0,
                stream: 1
            }
        ]
    );
    assert_ne!(scenario.tasks[0].process, scenario.tasks[1].process);
}

#[test]
fn a_green_context_is_named_where_its_size_is_unknown() {
    let green = "ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL ADD greenContextId DEFAULT 3";
    assert_mentions(
        &import(database(&format!("{EXPORT} {green}"))).warnings,
        "green context",
    );
}

#[test]
fn another_database_gets_its_reason_and_a_command() {
    assert_refused(
        database("CREATE TABLE StringTable (value)"),
        "nvprof --import-profile",
    );
    assert_refused(
        database("CREATE TABLE StringIds (id, value)"),
        "no GPU kernels",
    );
    let whole_graphs = "CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE AS SELECT 1";
    assert_refused(database(whole_graphs), "graphs were traced whole");
    let endless = "CREATE VIEW CUPTI_ACTIVITY_KIND_KERNEL AS WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x FROM n) SELECT x FROM n";
    assert_refused(database(endless), "not an export of Nsight Systems");
    assert_refused(&export()[..5_000], "damaged");
}

#[test]
fn a_column_whose_name_is_not_utf8_is_ignored() {
    let mut content = export();
    let name = content
        .windows(8)
        .position(|bytes| bytes == b"Executed")
        .unwrap();
    content[name] = 0xff;
    assert_eq!(inspect(content).kernels, 3);
}
