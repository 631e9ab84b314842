//! What a workload did in its trace that its task will not do.

use std::collections::BTreeSet;

use smsched_sim::{Device, StreamKind, Time};

use super::part::Part;
use crate::inspect::list_stalls;
use crate::kernel::Kind;
use crate::trace::Frame;

/// Kernels that ran beside others' for more than this share of their time did not run alone.
const SHARED_TIME: f64 = 0.1;

impl Part<'_> {
    /// Whether a frame waits for an event of another stream's, while other work runs.
    fn waits_for_others(&self, frame: &Frame<'_>) -> bool {
        let (calls, range) = (&self.trace.calls, frame.range);
        calls.iter().any(|call| {
            let recorded_in = call.record.and_then(|it| calls[it].stream);
            (call.process, call.thread) == (range.process, range.thread)
                && (range.start..range.end).contains(&call.start)
                && recorded_in.is_some_and(|it| !self.streams.contains_key(&it))
                && self.company.between(call.start, call.end) > Time::ZERO
        })
    }

    /// What its task will not capture.
    pub(super) fn doubts(&self, device: &Device) -> Vec<String> {
        let (trace, key) = (self.trace, self.key);
        let mut doubts = list_stalls(trace, &self.activities);
        let mut doubt = |holds: bool, text: &str| doubts.extend(holds.then(|| text.to_owned()));
        doubt(
            self.left_others_out,
            &format!(
                "it has several GPUs or processes, and only GPU {} of process {} was taken; `smsched inspect` lists the others",
                key.gpu, key.process
            ),
        );
        let gpu = trace.gpu(key.gpu);
        doubt(
            gpu.name.is_some()
                && gpu.profile().is_none_or(|traced| {
                    traced.gpu.compute_capability != device.gpu.compute_capability
                        || traced.gpu.sms() != device.gpu.sms()
                }),
            &format!(
                "its kernels were timed on {:.80}, and their times are not rescaled for {}",
                gpu.name.as_deref().unwrap_or_default(),
                device.name
            ),
        );
        let built_in = gpu
            .name
            .as_deref()
            .and_then(|name| Device::built_in(name).ok());
        doubt(
            gpu.profile().is_some_and(|it| it == *device)
                && gpu.name.is_some()
                && built_in.is_none_or(|it| it != *device),
            &format!(
                "no built-in profile has the name and the {} SMs of its GPU, {:.80}, so `{}` stands in; on that GPU, `smsched calibrate` measures one",
                device.gpu.sms(),
                gpu.name.as_deref().unwrap_or_default(),
                device.name
            ),
        );
        if let Some(frames) = &self.frames {
            let (all, alike) = (frames.all.len(), frames.alike.len());
            let others = match frames.slow_others() {
                Some(time) if frames.has_tail => {
                    format!("the others, which take {time}, count only as time on the host")
                }
                Some(time) => format!("the others are left out, though they take {time}"),
                None => "the others are left out".into(),
            };
            doubt(
                self.workload.job.is_none(),
                &format!(
                    "it has {} iterations, each a `ProfilerStep`, and one stands for them all; `--job` takes other ranges, and `--from` and `--to` choose",
                    all + frames.warm_up.len()
                ),
            );
            // The trace's start and end may each cut one short.
            doubt(
                all - alike > 2,
                &format!("only {alike} of its {all} jobs launch the same kernels, and {others}"),
            );
            let (count, longest) = (frames.warm_up.len(), frames.warm_up.iter().copied().max());
            doubt(
                count > 0,
                &format!(
                    "its first jobs, {count} of them, take up to {}, and are left out as a warm-up",
                    longest.unwrap_or_default()
                ),
            );
            if let Some(time) = frames.lone_slow(&self.company) {
                doubt(
                    true,
                    &format!(
                        "one of its jobs takes {time}, and is left out as a stall; a longer trace would show whether such jobs recur"
                    ),
                );
            }
            doubt(
                self.waits_for_others(&frames.chosen),
                "its jobs wait for an event of other work, and the scenario lacks that wait, so it may be far too quick; add the `record` and the `wait`",
            );
            doubt(
                frames.is_irregular() && frames.rhythm().is_some(),
                "its jobs keep to no period, so they get their mean rate and a whole period of jitter; for jobs that come at random or in bursts, `arrivals = \"poisson\"` is nearer",
            );
            doubt(
                frames.excess.is_some(),
                "its jobs vary with nothing beside them, so each gets a quick one's steps, and a last `host` step draws the rest",
            );
        }
        let names: BTreeSet<_> = self
            .activities
            .iter()
            .filter_map(|activity| Some(activity.launch()?.name))
            .collect();
        doubt(
            names
                .iter()
                .any(|&name| Kind::of(&trace.names[name]) == Kind::Communication),
            "a communication kernel's time includes waiting for its peers, and is taken as it was in this trace",
        );
        let has = |kind| {
            self.streams
                .keys()
                .any(|&stream| trace.streams[stream].kind == Some(kind))
        };
        doubt(
            !self.is_as_traced && has(StreamKind::Default) && has(StreamKind::Blocking),
            "it uses the legacy default stream beside blocking streams, but the scenario's streams are non-blocking; set their kinds to bring the implicit waits back",
        );
        let (shared, own) = (self.activities.iter().filter(|it| it.launch().is_some()))
            .map(|it| (self.company.between(it.start, it.end), it.duration()))
            .fold((Time::ZERO, Time::from_nanos(1)), |sum, it| {
                (sum.0 + it.0, sum.1 + it.1)
            });
        let shared = shared.ratio(own);
        doubt(
            !self.is_as_traced && shared > SHARED_TIME,
            &format!(
                "its kernels ran beside other streams' for {:.0}% of their time, so their times alone are overstated; mark the frames and give `--job` and `--background-job`, or trace each workload alone",
                shared * 100.0
            ),
        );
        doubts
    }
}
