//! proptest strategies for scenarios. They shrink the scenario itself, and not the random draws
//! behind it, so that each trial removes or plainly simplifies one thing.

mod simpler;
mod small;

use std::fmt;

use proptest::prelude::*;
use proptest::strategy::{NewTree, ValueTree};
use proptest::test_runner::{RngSeed, TestRunner};
use smsched_sim::{Device, Scenario};

pub(crate) use small::{separate_tasks, small_cases};

/// The same cases on every run, and no files written.
pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    let usual = ProptestConfig::default();
    let seed_given = std::env::var_os("PROPTEST_RNG_SEED").is_some();
    let cases_given = std::env::var_os("PROPTEST_CASES").is_some();
    ProptestConfig {
        cases: if cases_given { usual.cases } else { cases },
        rng_seed: if seed_given {
            usual.rng_seed
        } else {
            RngSeed::Fixed(1)
        },
        failure_persistence: None,
        max_shrink_iters: 10_000,
        ..usual
    }
}

/// A scenario that is valid on its device.
#[derive(Clone)]
pub(crate) struct Case {
    pub(crate) scenario: Scenario,
    pub(crate) device: Device,
}

impl Case {
    fn is_valid(&self) -> bool {
        self.scenario.check(&self.device).is_ok()
    }
}

/// As a scenario file, so that a failure can be pasted into one.
impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{}", self.scenario.to_toml())
    }
}

/// The cases of another strategy, with this module's shrinking in place of its own.
#[derive(Debug)]
pub(crate) struct Shrunk<S>(pub(crate) S);

impl<S: Strategy<Value = Case>> Strategy for Shrunk<S> {
    type Tree = Shrinking;
    type Value = Case;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let case = self.0.new_tree(runner)?.current();
        Ok(Shrinking {
            current: case.clone(),
            failing: case,
            untried: Vec::new(),
            tried: 0,
        })
    }
}

pub(crate) struct Shrinking {
    current: Case,
    /// The simplest case that is known to fail.
    failing: Case,
    /// Simpler than that, the next to try last.
    untried: Vec<Scenario>,
    /// How many changes have failed to keep the failure. They are tried last in the next round.
    tried: usize,
}

impl Shrinking {
    fn advance(&mut self) -> bool {
        while let Some(scenario) = self.untried.pop() {
            self.current.scenario = scenario;
            if self.current.is_valid() {
                return true;
            }
            self.tried += 1;
        }
        self.current = self.failing.clone();
        false
    }
}

impl ValueTree for Shrinking {
    type Value = Case;

    fn current(&self) -> Case {
        self.current.clone()
    }

    fn simplify(&mut self) -> bool {
        self.failing = self.current.clone();
        self.untried = simpler::scenarios(&self.failing.scenario);
        self.tried %= self.untried.len().max(1);
        self.untried.rotate_left(self.tried);
        self.untried.reverse();
        self.advance()
    }

    fn complicate(&mut self) -> bool {
        self.tried += 1;
        self.advance()
    }
}
