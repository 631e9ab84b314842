//! PyTorch profiler traces of any size.

use std::io::{BufWriter, Write};

use serde_json::json;
use tempfile::NamedTempFile;

/// A trace of so many launches on four streams, each with its operator, its call and its kernel.
pub fn with_launches(launches: u64) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    let mut out = BufWriter::new(file.as_file());
    let mut before = r#"{"schemaVersion": 1, "traceEvents": ["#;
    for launch in 1..=launches {
        let (start, stream) = (launch as f64 * 20.125, 7 + launch % 4);
        let name = format!(
            "void at::native::vectorized_elementwise_kernel<4, Op{}>(int)",
            launch % 50
        );
        let events = [
            json!({"ph": "X", "cat": "cpu_op", "name": "aten::add", "pid": 1, "tid": 1,
                "ts": start, "dur": 12.5, "args": {"External id": launch}}),
            json!({"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 1, "tid": 1,
                "ts": start + 4.0, "dur": 5.25, "args": {"External id": launch, "correlation": launch}}),
            json!({"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": stream,
                "ts": start + 12.0, "dur": 30.5, "args": {"External id": launch, "correlation": launch,
                    "device": 0, "context": 1, "stream": stream, "registers per thread": 32,
                    "shared memory": 0, "grid": [512, 1, 1], "block": [128, 1, 1]}}),
        ];
        for event in events {
            write!(out, "{before}\n{event}").unwrap();
            before = ",";
        }
    }
    writeln!(out, "]}}").unwrap();
    out.flush().unwrap();
    drop(out);
    file
}
