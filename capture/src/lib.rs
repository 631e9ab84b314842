//! Traces an unchanged CUDA program and its children, with no root and no CUDA to build.
//!
//! The driver loads the library that `CUDA_INJECTION64_PATH` names into each process. Ours saves
//! CUPTI's records, and [`Saved::write`] makes one Chrome trace of them.
//!
//! This crate serves `smsched capture`, and is no interface of its own.
#![doc(hidden)]

mod events;
mod facts;
mod protocol;
mod record;
mod search;

use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{env, fs};

pub use search::find_cupti;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::facts::Facts;
use crate::record::Records;

/// The version of the files that are written.
const VERSION: u32 = 1;
const INJECTED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/injected.so"));
const LIBRARY: &str = "libsmsched-capture.so";

/// A folder that traced processes write to. It is removed when this is dropped.
pub struct Capture(TempDir);

/// What the processes have saved so far.
#[derive(Default)]
pub struct Saved {
    processes: Vec<(PathBuf, Facts)>,
}

impl Capture {
    /// Has `command` traced with the library `cupti`, during `window` from now.
    pub fn of(command: &mut Command, cupti: &Path, window: Range<Duration>) -> io::Result<Self> {
        if cfg!(not(all(target_os = "linux", target_env = "gnu"))) {
            return Err(io::Error::other("capturing needs Linux with glibc"));
        }
        let folder = TempDir::with_prefix_in("smsched-", std::path::absolute(env::temp_dir())?)?;
        let library = folder.path().join(LIBRARY);
        fs::write(&library, INJECTED)?;
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        let moment = |after| now.saturating_add(after).as_nanos().to_string();
        command
            .env("CUDA_INJECTION64_PATH", &library)
            .env("NVTX_INJECTION64_PATH", &library)
            .env(protocol::FOLDER, folder.path())
            .env(protocol::CUPTI, std::path::absolute(cupti)?)
            .env(protocol::FROM, moment(window.start))
            .env(protocol::UNTIL, moment(window.end));
        Ok(Self(folder))
    }

    /// Reads through what has been saved.
    pub fn saved(&self) -> io::Result<Saved> {
        let mut processes = Vec::new();
        for entry in fs::read_dir(&self.0)? {
            let path = entry?.path();
            if let Some(id) = path.file_name().and_then(|it| it.to_str()?.parse().ok()) {
                let facts = Facts::of(id, Records::open(&path)?)?;
                processes.push((path, facts));
            }
        }
        processes.sort_by_key(|(_, facts)| facts.process);
        Ok(Saved { processes })
    }
}

impl Saved {
    fn facts(&self) -> impl Iterator<Item = &Facts> {
        self.processes.iter().map(|(_, facts)| facts)
    }

    /// How many processes started CUDA.
    pub fn processes(&self) -> usize {
        self.processes.len()
    }

    /// How many kernels ran to their end.
    pub fn kernels(&self) -> usize {
        self.facts().map(|it| it.kernels).sum()
    }

    /// What kept any process from being traced whole.
    pub fn problems(&self) -> Vec<String> {
        let of = |it: &Facts| {
            Vec::from_iter(
                it.problems
                    .iter()
                    .map(|problem| format!("process {}: {problem}", it.process)),
            )
        };
        self.facts().flat_map(of).collect()
    }

    /// Writes the trace, in the dialect of PyTorch's profiler.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let head = json!([{ "version": VERSION }]);
        let devices = Value::from_iter(self.facts().flat_map(|it| it.devices.clone()));
        write!(
            out,
            "{{\"smschedCapture\":{head},\n\"deviceProperties\":{devices},\n\"traceEvents\":["
        )?;
        let origin = self.facts().filter_map(|it| it.first_time).min();
        let mut separator = "";
        for (path, facts) in &self.processes {
            for record in Records::open(path)?.take(facts.records) {
                if let Some(event) = events::of(&record?, facts, origin.unwrap_or(0)) {
                    write!(out, "{}\n{event}", std::mem::replace(&mut separator, ","))?;
                }
            }
        }
        writeln!(out, "]}}")
    }
}
