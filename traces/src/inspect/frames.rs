//! Each frame's latency, and where the time of a typical and of the worst frame went.

use std::collections::{BTreeSet, HashMap};

use smsched_sim::{Job, Origin, Part, Run, Time};

use super::path::{Delay, Path};
use crate::error::Result;
use crate::trace::{Company, Frame, Launch, Selection, Trace};

/// A trace's frames.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Frames {
    /// When each began and how long it took, to the end of its range and of its work.
    pub jobs: Vec<(Time, Time)>,
    /// The frame with the median latency.
    pub typical: Diagnosis,
    /// The one with the longest.
    pub worst: Diagnosis,
    gpu: Option<String>,
}

/// One frame's latency, along the chain of operations that it waited for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Its index among the frames.
    pub job: usize,
    /// Each of [`Part::ALL`], and its time. They sum to the latency.
    pub parts: Vec<(Part, Time)>,
    /// What other work cost it, the longest first. These divide the parts, and don't add to them.
    pub delays: Vec<Delay>,
    /// How many kernels it launched.
    pub kernels: usize,
}

impl Frames {
    /// The frames as the jobs of the task with this index, to set beside a prediction.
    pub fn as_run(&self, task: usize) -> Run {
        let origin = |name| Origin::Gpu {
            name,
            driver: String::new(),
            date: String::new(),
        };
        let mut run = Run::new(self.gpu.clone().map_or(Origin::Unknown, origin));
        let job = |&(start, latency)| Job::new(task, start, start, start + latency);
        run.jobs.extend(self.jobs.iter().map(job));
        run
    }
}

impl Trace {
    /// The NVTX or PyTorch ranges of this name, each with the GPU work that was launched inside it.
    /// `ProfilerStep` stands for `ProfilerStep#5` too.
    ///
    /// # Errors
    /// Where no such range launches work in the selected part.
    pub fn inspect_frames(&self, name: &str, selection: &Selection) -> Result<Frames> {
        let frames = self.frames(name, selection)?;
        let mut order = Vec::from_iter(0..frames.len());
        order.sort_by_cached_key(|&job| frames[job].latency());
        let gpu = self.key(frames[0].work[0]).gpu;
        let streams =
            BTreeSet::from_iter(frames.iter().flat_map(|it| &it.work).map(|it| it.stream));
        let company = Company::of(self, gpu, |it| streams.contains(&it));
        let quickest = quickest(&frames);
        let diagnose = |job: usize| {
            let (parts, delays) = Path::through(self, &frames[job], &company, &quickest);
            let kernels = frames[job].kernels().count();
            Diagnosis {
                job,
                parts,
                delays,
                kernels,
            }
        };
        Ok(Frames {
            jobs: Vec::from_iter(frames.iter().map(|it| (it.range.start, it.latency()))),
            typical: diagnose(order[(order.len() - 1) / 2]),
            worst: diagnose(order[order.len() - 1]),
            gpu: self.gpu(gpu).name,
        })
    }
}

/// The shortest time of each kernel in any frame, by its shape and its turn among those of that shape.
fn quickest(frames: &[Frame<'_>]) -> HashMap<(Launch, usize), Time> {
    let mut quickest = HashMap::new();
    for (key, activity) in frames.iter().flat_map(Frame::kernels) {
        let least = quickest.entry(key).or_insert(Time::MAX);
        *least = activity.duration().min(*least);
    }
    quickest
}
