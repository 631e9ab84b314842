//! What a recording of one rule or one constant shows, as a time that any run has.

use serde::Deserialize;
use smsched_sim::{Arrivals, Latencies, Operation, Run, Scenario, Time};

/// With fewer releases, jitter and a single dropped job move their mean interval too far.
const RELEASES_FOR_INTERVAL: usize = 20;
/// With so many random releases, chance moves two runs' intervals apart by 4.5%.
const RANDOM_RELEASES_FOR_INTERVAL: usize = 1_000;

/// All but the last two are of the scenario's last task, and all but the last three are medians over its jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Aspect {
    Latency,
    /// From a job's release to its begin.
    Lateness,
    /// From the first kernel's start to the last one's end.
    Span,
    /// From the first kernel's call returning to its start.
    Start,
    /// From the last kernel's end to the job's.
    WakeUp,
    /// From the first call to the last one's return.
    Issue,
    /// The next five are of the operations that are like a job's last: the call, a block, and the
    /// times after the kernel before: from end to start, from start to start, and from end to end.
    Call,
    Block,
    Gap,
    Stride,
    Pace,
    /// The thread's CPU time for a job.
    Cpu,
    /// The start or end, of any task's kernel, that is furthest off. See [`furthest_apart`].
    Timeline,
    /// The mean time between the jobs that ran, of the periodic task where it is furthest off.
    Interval,
}

impl Aspect {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Latency => "latency",
            Self::Lateness => "lateness",
            Self::Span => "span",
            Self::Start => "start",
            Self::WakeUp => "wake_up",
            Self::Call => "call",
            Self::Block => "block",
            Self::Gap => "gap",
            Self::Stride => "stride",
            Self::Pace => "pace",
            Self::Issue => "issue",
            Self::Cpu => "cpu",
            Self::Timeline => "timeline",
            Self::Interval => "interval",
        }
    }

    /// The model's value and the GPU's; none where the runs do not show it.
    pub(crate) fn of(self, scenario: &Scenario, model: &Run, gpu: &[Run]) -> Option<[Time; 2]> {
        if self == Self::Timeline {
            return furthest_apart(model, gpu.first()?);
        } else if self == Self::Interval {
            return intervals(scenario, model, gpu);
        }
        let task = scenario.tasks.len().checked_sub(1)?;
        let median = |runs: &[Run]| {
            let sample: Latencies = runs.iter().flat_map(|run| self.sample(run, task)).collect();
            (!sample.sorted().is_empty()).then(|| sample.percentile(50.0))
        };
        Some([median(std::slice::from_ref(model))?, median(gpu)?])
    }

    fn sample(self, run: &Run, task: usize) -> Vec<Time> {
        let jobs = Vec::from_iter(run.jobs.iter().filter(|job| job.task == task));
        let ran = jobs.iter().filter(|job| !job.dropped);
        let own = Vec::from_iter(run.operations.iter().filter(|op| op.task == task));
        let by_job = own.chunk_by(|a, b| a.job == b.job);
        match self {
            Self::Latency => ran.map(|job| job.latency()).collect(),
            Self::Lateness => ran.map(|job| job.begin - job.release).collect(),
            Self::Cpu => Vec::from_iter(
                run.cpu_time
                    .get(task)
                    .map(|time| time.scaled(1.0 / ran.count().max(1) as f64)),
            ),
            _ => by_job
                .filter_map(|ops| self.in_job(ops, jobs.get(ops[0].job as usize)?.end))
                .flatten()
                .collect(),
        }
    }

    fn in_job(self, operations: &[&Operation], job_end: Time) -> Option<Vec<Time>> {
        if self == Self::Issue {
            return Some(vec![operations.last()?.returned - operations[0].called]);
        } else if self == Self::Call {
            let calls = || operations.iter().filter(|op| op.graph.is_none());
            let last = calls().next_back()?.kind;
            let alike = calls().filter(|op| op.kind == last);
            return Some(alike.map(|op| op.returned - op.called).collect());
        }
        let kernels = operations.iter().filter(|op| op.kernel().is_some());
        let kernels = Vec::from_iter(kernels.filter_map(|op| Some((op, op.span?))));
        let (last, ends) = (
            kernels.last()?.0.kind,
            kernels.iter().map(|(_, span)| span.1),
        );
        let (start, end) = (kernels.iter().map(|(_, span)| span.0).min()?, ends.max()?);
        let pairs = kernels.windows(2).filter(|pair| pair[1].0.kind == last);
        Some(match self {
            Self::Start => vec![kernels[0].1.0 - kernels[0].0.returned],
            Self::WakeUp => vec![job_end - end],
            Self::Block => (kernels.iter().filter(|(op, _)| op.kind == last))
                .map(|(op, _)| op.mean_block)
                .collect(),
            Self::Gap => pairs.map(|pair| pair[1].1.0 - pair[0].1.1).collect(),
            Self::Stride => pairs.map(|pair| pair[1].1.0 - pair[0].1.0).collect(),
            Self::Pace => pairs.map(|pair| pair[1].1.1 - pair[0].1.1).collect(),
            _ => vec![end - start],
        })
    }
}

fn intervals(scenario: &Scenario, model: &Run, gpu: &[Run]) -> Option<[Time; 2]> {
    let interval = |runs: &[Run], task: usize| {
        let enough = match scenario.tasks[task].arrivals {
            Arrivals::Periodic => RELEASES_FOR_INTERVAL,
            _ => RANDOM_RELEASES_FOR_INTERVAL,
        };
        let (mut covered, mut ran) = (Time::ZERO, 0);
        for run in runs {
            let jobs = || run.jobs.iter().filter(|job| job.task == task);
            let (count, releases) = (jobs().count(), || jobs().map(|job| job.release));
            if count >= enough {
                let span = releases().max()? - releases().min()?;
                covered += span.scaled(count as f64 / (count - 1) as f64);
                ran += jobs().filter(|job| !job.dropped).count();
            }
        }
        (covered > Time::ZERO).then(|| covered.scaled(1.0 / ran.max(1) as f64))
    };
    let off = |[model, gpu]: &[Time; 2]| model.ratio(*gpu).ln().abs();
    (scenario.tasks.iter().enumerate())
        .filter(|(_, task)| task.period.is_some())
        .filter_map(|(task, _)| {
            let modelled = interval(std::slice::from_ref(model), task)?;
            Some([modelled, interval(gpu, task)?])
        })
        .max_by(|a, b| off(a).total_cmp(&off(b)))
}

/// The GPU's whole timeline, from the first start to the last end, and that plus the largest
/// difference in any start or end. So the error is that difference as a share of the whole.
fn furthest_apart(model: &Run, gpu: &Run) -> Option<[Time; 2]> {
    let timeline = |run: &Run| {
        let kernels = run.operations.iter().filter(|op| op.kernel().is_some());
        let times = kernels
            .filter_map(|op| op.span)
            .flat_map(|(start, end)| [start, end]);
        let first = times.clone().min()?;
        Some(Vec::from_iter(times.map(|time| time - first)))
    };
    let (model, gpu) = (timeline(model)?, timeline(gpu)?);
    let apart = model
        .iter()
        .zip(&gpu)
        .map(|(&a, &b)| a.max(b) - a.min(b))
        .max()?;
    let whole = *gpu.iter().max()?;
    (model.len() == gpu.len()).then_some([whole + apart, whole])
}
