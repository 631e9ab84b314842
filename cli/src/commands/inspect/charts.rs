//! A trace's timeline, whole or around one frame.

use std::collections::BTreeSet;

use smsched_reports::{Doing, Stretch, Timeline, latency_chart, timeline_chart};
use smsched_sim::Time;
use smsched_traces::{Diagnosis, Inspection, Selection};

use super::frames::Judged;
use super::{Inspected, text};
use crate::trace_files::label;
use crate::{Error, Result};

pub(super) const NAMES: [&str; 4] = [
    "timeline.png",
    "latency.png",
    "frame-typical.png",
    "frame-worst.png",
];
/// How much of a frame's length is shown on either side of it.
const SURROUNDINGS: f64 = 0.1;

impl Inspected {
    /// The worst frame, or else the streams' work and the longest waits on a timeline, as a PNG.
    pub fn chart(&self) -> Result<Vec<u8>> {
        match &self.judged {
            Some(judged) => self.frame_chart(judged, judged.both()[1]),
            None => self.whole_chart(),
        }
    }

    /// Those of [`NAMES`] that there are.
    pub(super) fn charts(&self) -> Result<Vec<Vec<u8>>> {
        let mut charts = vec![self.whole_chart()?];
        if let Some(judged) = &self.judged {
            charts.push(latency_chart(&judged.scenario, 0, &[&judged.run]));
            for frame in judged.both() {
                charts.push(self.frame_chart(judged, frame)?);
            }
        }
        Ok(charts)
    }

    fn whole_chart(&self) -> Result<Vec<u8>> {
        let (path, _, selection) = &self.source;
        let inspection = &self.inspection;
        let mut timeline = self.timeline(inspection, selection, (Time::ZERO, Time::MAX))?;
        timeline.title = format!("Timeline of {}", label(path));
        timeline.subtitle = text::overview(inspection).join(" ");
        timeline
            .stretches
            .extend(inspection.waits.iter().zip(1..).map(|(wait, rank)| {
                let (start, end) = (wait.start.max(inspection.start), wait.start + wait.length);
                Stretch::new(wait.stream, start, end, Doing::Wait(rank))
            }));
        Ok(timeline_chart(&timeline))
    }

    fn frame_chart(&self, judged: &Judged, (which, frame): (&str, &Diagnosis)) -> Result<Vec<u8>> {
        let ((path, trace, selection), mut all) = (&self.source, Selection::default());
        all.gpu = selection.gpu;
        let inspection = trace.inspect(&all).map_err(|it| Error::in_file(path, it))?;
        let (start, latency) = judged.frames.jobs[frame.job];
        let (end, margin) = (start + latency, latency.scaled(SURROUNDINGS));
        let mut timeline = self.timeline(&inspection, &all, (start - margin, end + margin))?;
        timeline.title = format!(
            "The {which} frame of {}, which takes {latency}",
            label(path)
        );
        timeline.subtitle = judged.causes(frame).join(" ");
        let row = timeline.streams.len();
        timeline
            .stretches
            .push(Stretch::new(row, start, end, Doing::Frame));
        timeline.streams.push(judged.scenario.tasks[0].name.clone());
        Ok(timeline_chart(&timeline))
    }

    /// The work of a part of the trace, cut to a window.
    fn timeline(
        &self,
        inspection: &Inspection,
        selection: &Selection,
        (from, to): (Time, Time),
    ) -> Result<Timeline> {
        let (path, trace, _) = &self.source;
        let mut bars = trace
            .timeline(selection)
            .map_err(|it| Error::in_file(path, it))?;
        bars.retain(|it| it.end >= from && it.start <= to);
        let mut top = inspection.top_kernels.clone();
        top.retain(|kernel| bars.iter().any(|it| it.kernel == Some(&kernel.full_name)));
        let rows = Vec::from_iter(BTreeSet::from_iter(bars.iter().map(|it| it.stream)));
        let mut timeline = Timeline::default();
        timeline.stretches.extend(bars.iter().map(|bar| {
            let rank = |name| top.iter().position(|kernel| kernel.full_name == name);
            let doing = (bar.kernel).map_or(Doing::Transfer, |name| Doing::Kernel(rank(name)));
            Stretch::new(
                rows.partition_point(|&it| it < bar.stream),
                bar.start.max(from),
                bar.end.min(to),
                doing,
            )
        }));
        let name = |index| format!("stream {}", text::stream(inspection, index));
        timeline.streams = rows.into_iter().map(name).collect();
        timeline.kernels = top.into_iter().map(|kernel| kernel.name).collect();
        Ok(timeline)
    }
}
