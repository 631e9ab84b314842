//! Small profiler files, and ways to read them.

use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::{Value, json};
use smsched_sim::Device;
use smsched_traces::{Error, Import, Imported, Inspection, Selection, Trace, Workload};
use tempfile::NamedTempFile;

pub fn file(content: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(content.as_ref()).unwrap();
    file
}

pub fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn read(content: impl AsRef<[u8]>) -> Result<Trace, Error> {
    Trace::read(file(content).path(), &|_| {})
}

pub fn inspect(content: impl AsRef<[u8]>) -> Inspection {
    read(content)
        .unwrap()
        .inspect(&Selection::default())
        .unwrap()
}

pub fn h100() -> Device {
    Device::built_in("h100-sxm").unwrap()
}

pub fn finish(import: &Import<'_>) -> Imported {
    import.scenario(&h100(), "h100-sxm").unwrap()
}

pub fn import(content: impl AsRef<[u8]>) -> Imported {
    finish(&Import::new(Workload::new(
        &read(content).unwrap(),
        "trace",
    )))
}

#[track_caller]
pub fn assert_refused(content: impl AsRef<[u8]>, reason: &str) {
    let message = read(content).map(drop).unwrap_err().to_string();
    assert!(message.contains(reason), "no {reason:?} in: {message}");
}

#[track_caller]
pub fn assert_mentions(texts: &[impl ToString], part: &str) {
    let texts: Vec<_> = texts.iter().map(ToString::to_string).collect();
    assert!(
        texts.iter().any(|text| text.contains(part)),
        "no {part:?} in {texts:#?}"
    );
}

/// A PyTorch trace under construction. Times are a start and a duration, in microseconds.
#[derive(Default)]
pub struct Kineto {
    pub events: Vec<Value>,
    /// The number of the last call.
    pub correlation: u64,
}

impl Kineto {
    pub fn event(
        &mut self,
        category: &str,
        name: &str,
        (ts, dur): (u64, u64),
        mut args: Value,
    ) -> &mut Self {
        args["correlation"] = self.correlation.into();
        let event = json!({"ph": "X", "cat": category, "name": name, "pid": 0, "tid": 1, "ts": ts, "dur": dur, "args": args});
        self.events.push(event);
        self
    }

    pub fn call(&mut self, name: &str, time: (u64, u64)) -> &mut Self {
        self.correlation += 1;
        self.event("cuda_runtime", name, time, json!({}))
    }

    /// A kernel that the last call issued.
    pub fn kernel(&mut self, name: &str, stream: u64, grid: u32, time: (u64, u64)) -> &mut Self {
        let args = json!({"stream": stream, "grid": [grid, 1, 1], "block": [256, 1, 1], "registers per thread": 32, "shared memory": 0});
        self.event("kernel", name, time, args)
    }

    /// A launch call of 4 µs at `at`, and its kernel.
    pub fn launch(
        &mut self,
        at: u64,
        name: &str,
        stream: u64,
        grid: u32,
        time: (u64, u64),
    ) -> &mut Self {
        self.call("cudaLaunchKernel", (at, 4))
            .kernel(name, stream, grid, time)
    }

    /// The events come last first, since real files keep no order.
    pub fn text(&self) -> String {
        let gpu = json!({"id": 0, "name": "NVIDIA H100 80GB HBM3", "numSms": 132});
        let events: Vec<_> = self.events.iter().rev().collect();
        format!(
            "{:#}",
            json!({"deviceProperties": [gpu], "traceEvents": events})
        )
    }
}
