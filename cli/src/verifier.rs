//! Measuring changed scenarios against the unchanged one, for `tune` and `sweep`.

use smsched_sim::{Detail, Device, Run, Scenario};
use smsched_tune::{Outcome, Reference};

use crate::answer::add_new;
use crate::bench::Bench;
use crate::{Result, Watcher};

pub(crate) struct Verifier<'a> {
    bench: Bench<'a>,
    device: &'a Device,
    seed: u64,
    percentile: f64,
    /// The doubts of all runs so far, each once.
    pub(crate) warnings: Vec<String>,
}

impl<'a> Verifier<'a> {
    /// Opens the GPU, so that a machine without one fails before any long work.
    pub(crate) fn open(
        device: &'a Device,
        seed: u64,
        percentile: f64,
        watcher: &'a dyn Watcher,
    ) -> Result<Self> {
        Ok(Self {
            bench: Bench::opened(watcher)?,
            device,
            seed,
            percentile,
            warnings: Vec::new(),
        })
    }

    /// Measures the scenario whose throughput the others' is a share of.
    pub(crate) fn reference(&mut self, scenario: &Scenario) -> Result<(Reference, Outcome)> {
        let run = self.run(scenario)?;
        let reference = Reference::new(scenario, self.device, &run);
        let outcome = reference.outcome(scenario, &run, self.percentile);
        Ok((reference, outcome))
    }

    pub(crate) fn outcome(
        &mut self,
        reference: &Reference,
        scenario: &Scenario,
    ) -> Result<Outcome> {
        Ok(reference.outcome(scenario, &self.run(scenario)?, self.percentile))
    }

    fn run(&mut self, scenario: &Scenario) -> Result<Run> {
        let (run, warnings) =
            (self.bench).measure(scenario, self.device, self.seed, &Detail::JOBS)?;
        self.bench.watcher.proceed()?;
        add_new(&mut self.warnings, warnings);
        Ok(run)
    }
}
