//! One event of a Chrome trace. Values stay unparsed until they are needed, since versions differ
//! in which are numbers and which are strings.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;
use smsched_sim::spreadsheet::{self, DecimalMark, Number};

use crate::error::{CAPTURE_PYTORCH, Error, Result};
use crate::read::scaled;
use crate::trace::Span;

type Value<'a> = Option<&'a RawValue>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Event<'a> {
    #[serde(borrow)]
    pub(super) ph: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) cat: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) name: Cow<'a, str>,
    pub(super) pid: Value<'a>,
    pub(super) tid: Value<'a>,
    ts: Value<'a>,
    dur: Value<'a>,
    args: Value<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Arguments<'a> {
    #[serde(borrow)]
    #[serde(alias = "inDevice")]
    pub(super) device: Value<'a>,
    #[serde(alias = "inContext")]
    pub(super) context: Value<'a>,
    pub(super) stream: Value<'a>,
    pub(super) priority: Value<'a>,
    pub(super) correlation: Value<'a>,
    pub(super) bytes: Value<'a>,
    pub(super) grid: Option<[u32; 3]>,
    pub(super) block: Option<[u32; 3]>,
    pub(super) cluster: Option<[u32; 3]>,
    #[serde(rename = "registers per thread")]
    pub(super) registers: Value<'a>,
    #[serde(rename = "shared memory")]
    pub(super) shared_memory: Value<'a>,
    /// This and the next five are only in captures.
    pub(super) process: Value<'a>,
    pub(super) carveout: Value<'a>,
    pub(super) cooperative: Value<'a>,
    #[serde(rename = "stream flag")]
    pub(super) stream_flag: Value<'a>,
    #[serde(rename = "green context SMs")]
    pub(super) green_sms: Value<'a>,
    pub(super) wait_on_context: Value<'a>,
    pub(super) wait_on_stream: Value<'a>,
    pub(super) wait_on_cuda_event_record_corr_id: Value<'a>,
}

impl<'a> Event<'a> {
    pub(super) fn span(&self) -> Result<Span> {
        let nanos = |micros| scaled(number(micros)?, 1_000);
        match (nanos(self.ts), nanos(self.dur)) {
            (Some(start), Some(duration)) => Ok(Span { start, duration }),
            _ => Err(damaged(
                "an event's `ts` or `dur` is missing or out of range",
            )),
        }
    }

    pub(super) fn arguments(&self) -> Result<Arguments<'a>> {
        serde_json::from_str(self.args.map_or("{}", RawValue::get))
            .map_err(|error| damaged(&format!("an event's `args` cannot be read ({error})")))
    }
}

fn number(value: Value<'_>) -> Option<Number> {
    // In 2021, a GPU event's thread was `"stream 7"`.
    let text = value?.get().trim_matches('"').trim_start_matches("stream");
    spreadsheet::number(text, DecimalMark::Point)
}

pub(super) fn whole<T: TryFrom<i64>>(value: Value<'_>) -> Option<T> {
    number(value)?.whole()?.try_into().ok()
}

pub(super) fn damaged(problem: &str) -> Error {
    Error::unusable(problem, CAPTURE_PYTORCH)
}
