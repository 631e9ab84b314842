//! Puts the parts together as a scenario.

use std::collections::HashMap;

use smsched_sim::{Client, Device, Framework, Priority, Scenario, Sharing, Step, Task, Time};

use super::comments::Comments;
use super::fit::Choices;
use super::kernels::{Kernels, Use};
use super::part::Part;
use super::{Import, power, rhythm, steps, streams};
use crate::error::{Error, Result};
use crate::kernel::{numbered, round_demands};

/// The default period is this many times the urgent work's length in its trace, or more.
const PERIODS_PER_LENGTH: u64 = 10;
const SHORTEST_PERIOD: Time = Time::from_millis(10);
const DEFAULT_JOBS: u64 = 200;
/// A few slow frames would be drawn too seldom in those, so they get more while that is quick.
const JOBS_FOR_A_TAIL: u64 = 5_000;
const OPERATIONS_FOR_A_TAIL: u64 = 200_000;
/// The default duration stays below these: with a background, which takes about as long to
/// simulate as to run, and the longest that a scenario may have. It still holds a few jobs.
const LONGEST_WITH_BACKGROUND: Time = Time::from_millis(5_000);
const LONGEST: Time = Time::from_millis(3_600_000);
const FEWEST_JOBS: u64 = 3;
/// A background job ends with a wait of some microseconds, which is negligible after this long.
/// A longer one would lengthen each of the tuner's runs, which needs a few for a throughput.
const BACKGROUND_JOB: Time = Time::from_millis(25);

pub(super) struct Built {
    pub(super) scenario: Scenario,
    pub(super) comments: Comments,
    pub(super) warnings: Vec<String>,
    /// By their place in the urgent part.
    pub(super) urgent_kernels: HashMap<usize, Use>,
}

impl Import<'_> {
    /// `duration` replaces the one that was given or follows from the period.
    pub(super) fn build(
        &self,
        parts: &[Part<'_>],
        choices: &Choices,
        device: &Device,
        duration: Option<Time>,
    ) -> Result<Built> {
        let rhythm = parts[0].rhythm();
        let period = self.period.or(rhythm.map(|it| it.0));
        let jitter = self
            .jitter
            .or(self.period.map(|_| Time::ZERO))
            .or(rhythm.map(|it| it.1));
        let period = period.unwrap_or_else(|| default_period(parts[0].length()));
        let duration = duration
            .or(self.duration)
            .unwrap_or_else(|| self.default_duration(period, &parts[0]));
        let mut scenario = Scenario::new(&device.name, duration);
        if parts.iter().any(Part::is_pytorch) {
            scenario.host.framework = Framework::PyTorch;
        }
        let urgent = if choices.is_level {
            Priority::Level(0)
        } else {
            Priority::High
        };
        for (index, part) in parts.iter().enumerate() {
            let default = if index == 0 {
                urgent
            } else {
                Priority::Level(0)
            };
            streams::add(part, &task_name(index), default, &mut scenario);
        }
        let mut warnings = Vec::from_iter(streams::partition(parts, device, &mut scenario));
        let mut comments = Comments::new(self, rhythm.is_some());
        let mut kernels = Kernels::add(
            parts,
            choices,
            &self.counters,
            device,
            &mut scenario,
            &mut comments,
        );
        warnings.extend(kernels.warnings(&self.counters));
        let mut first_stream = 0;
        for ((index, part), process) in parts.iter().enumerate().zip(self.processes(parts)) {
            let name = task_name(index);
            let program = steps::of(
                part,
                &kernels.uses[index],
                device,
                (&name, first_stream),
                &mut scenario.events,
            );
            first_stream += part.streams.len();
            let loops = index > 0 && part.rhythm().is_none();
            let throttled =
                loops.then(|| power::throttle(part, &kernels.uses[index], &mut scenario));
            let doubts = program.doubts.into_iter().chain(throttled.flatten());
            warnings.extend(doubts.map(|it| format!("{}: {it}", part.workload.label)));
            let mut task = Task::new(name, program.steps);
            task.process = process;
            match part.rhythm() {
                _ if index == 0 => {
                    (task.period, task.deadline) = (Some(period), self.deadline);
                    task.jitter = jitter.unwrap_or(period.scaled(0.25));
                }
                Some((period, jitter)) => (task.period, task.jitter) = (Some(period), jitter),
                None if part.frees_copy_engine() => {}
                None => task.steps = looped(task.steps, part.length(), duration),
            }
            task.offset = rhythm::offset(part, parts)
                .filter(|_| self.period.is_none())
                .unwrap_or_default();
            comments.task(&task, part);
            scenario.add_task(task);
        }
        self.share(&mut scenario)?;
        if let Err(error) = scenario.check(device) {
            return Err(Error::unusable(
                format!(
                    "the imported scenario cannot run on {}: {error}",
                    device.name
                ),
                "check `--device` and the times that were given, or import a shorter window",
            ));
        }
        for kernel in &mut scenario.kernels {
            kernel.lean(choices.lean, device);
            round_demands(kernel);
        }
        Ok(Built {
            scenario,
            comments,
            warnings,
            urgent_kernels: kernels.uses.swap_remove(0),
        })
    }

    fn default_duration(&self, period: Time, urgent: &Part<'_>) -> Time {
        let most = if self.background.is_empty() {
            LONGEST
        } else {
            LONGEST_WITH_BACKGROUND
        };
        let has_tail = urgent.frames.as_ref().is_some_and(|it| it.has_tail);
        let affordable = OPERATIONS_FOR_A_TAIL / urgent.activities.len() as u64;
        let jobs = (affordable * u64::from(has_tail)).clamp(DEFAULT_JOBS, JOBS_FOR_A_TAIL);
        (period * jobs)
            .min(most)
            .max(period * FEWEST_JOBS)
            .min(LONGEST)
    }

    fn share(&self, scenario: &mut Scenario) -> Result<()> {
        scenario.host.sharing = self.sharing.unwrap_or_default();
        let Some(share) = self.background_share else {
            return Ok(());
        };
        if self.sharing != Some(Sharing::Mps) || self.background.is_empty() {
            let reason = "`--background-share` holds only for background work under MPS";
            return Err(Error::unusable(
                reason,
                "give `--sharing mps` and a background",
            ));
        }
        for task in &scenario.tasks[1..] {
            let mut client = Client::new(&task.name);
            client.sm_share = Some((share * 1e6).round() / 1e4);
            scenario.clients.push(client);
        }
        Ok(())
    }

    /// Each part's process, where they have several.
    fn processes(&self, parts: &[Part<'_>]) -> Vec<Option<String>> {
        let process = |(index, part): (usize, &Part<'_>)| {
            let sibling = parts
                .iter()
                .position(|other| other.shares_trace(part))
                .unwrap_or(index);
            match parts[sibling].key.process == part.key.process {
                _ if self.sharing.is_some() => task_name(index),
                true if self.separate_processes => format!("trace-{}", sibling + 1),
                true => "main".to_owned(),
                false => format!("pid-{}", part.key.process),
            }
        };
        let names: Vec<_> = parts.iter().enumerate().map(process).collect();
        let several = names.iter().any(|name| *name != names[0]);
        names
            .into_iter()
            .map(|name| several.then_some(name))
            .collect()
    }
}

fn task_name(index: usize) -> String {
    match index {
        0 => "urgent".into(),
        _ => numbered("background", index - 1),
    }
}

fn default_period(length: Time) -> Time {
    let step = SHORTEST_PERIOD.picos();
    SHORTEST_PERIOD
        * (length * PERIODS_PER_LENGTH)
            .picos()
            .div_ceil(step)
            .clamp(1, LONGEST.picos() / step)
}

/// The steps, repeated within one job so often that its closing wait is no pause to speak of.
fn looped(steps: Vec<Step>, length: Time, duration: Time) -> Vec<Step> {
    let job = BACKGROUND_JOB.min(duration);
    match job.ratio(length.max(Time::from_micros(5))).ceil() as u64 {
        0 | 1 => steps,
        count => vec![Step::Repeat { count, steps }],
    }
}
