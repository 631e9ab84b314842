//! A set of changes, which together make one option.

use std::collections::BTreeSet;

use smsched_sim::{Framework, Scenario};

use crate::problem::Problem;
use crate::remedy::Change;
use crate::wording::fresh;
use crate::{Remedy, steps};

/// How many kernels are tuned one by one, and named one by one.
const SEPARATE_KERNELS: usize = 3;

/// Changes that don't contradict each other, in the order in which they are applied.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Plan(Vec<Change>);

impl FromIterator<Change> for Plan {
    fn from_iter<I: IntoIterator<Item = Change>>(changes: I) -> Self {
        let mut changes = Vec::from_iter(changes);
        changes.sort();
        changes.dedup();
        Self(changes)
    }
}

impl Plan {
    /// Where to start a search with one remedy, the likeliest first; or why it cannot be used.
    pub(crate) fn seeds(remedy: Remedy, problem: &Problem) -> Result<Vec<Self>, String> {
        let seeds = remedy.seeds(problem)?.into_iter();
        Ok(seeds.map(Self::from_iter).collect())
    }

    /// Whether the two differ in no more than their numbers and their kernels.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let alternative = |plan: &Self| plan.0.iter().find_map(Change::alternative);
        self.remedies() == other.remedies() && alternative(self) == alternative(other)
    }

    pub(crate) fn is_enabler(&self, problem: &Problem) -> bool {
        self.0.iter().all(|change| change.is_enabler(problem))
    }

    /// What it asks of the deployment.
    pub(crate) fn asks(&self, problem: &Problem) -> Option<String> {
        self.0.iter().find_map(|change| change.edit().asks(problem))
    }

    pub(crate) fn changes(&self) -> &[Change] {
        &self.0
    }

    pub(crate) fn remedies(&self) -> Vec<Remedy> {
        let mut remedies: Vec<_> = self.0.iter().map(Change::remedy).collect();
        remedies.sort();
        remedies.dedup();
        remedies
    }

    /// This plan, and those of the other's changes that don't contradict it.
    pub(crate) fn with(&self, other: &Self) -> Self {
        let fits = |new: &&Change| !self.0.iter().any(|old| clash(old, new));
        (self.0.iter().chain(other.0.iter().filter(fits)))
            .copied()
            .collect()
    }

    pub(crate) fn apply(&self, problem: &Problem) -> Scenario {
        let mut scenario = problem.scenario.clone();
        for &kernel in &problem.urgent_kernels {
            if problem.is_bulk(kernel) && self.0.iter().any(|it| it.edit().kernel() == Some(kernel))
            {
                spare_urgent_launches(problem, &mut scenario, kernel);
            }
        }
        for change in &self.0 {
            change.edit().apply(problem, &mut scenario);
        }
        scenario
    }

    /// Plans whose numbers are `factor` times larger or smaller: for all of a remedy's kernels
    /// together, for each of the heaviest by itself, and with one's gain as another's loss.
    pub(crate) fn neighbours(&self, problem: &Problem, factor: f64) -> Vec<Self> {
        let nudged = |by: &dyn Fn(&Change) -> Option<f64>| -> Self {
            let moved = |it: &Change| by(it).and_then(|by| it.edit().nudged(problem, by));
            self.0.iter().map(|it| moved(it).unwrap_or(*it)).collect()
        };
        let mut plans = Vec::new();
        for remedy in self.remedies() {
            let heaviest = self.heaviest_first(problem, remedy);
            for factor in [factor, 1.0 / factor] {
                plans.push(nudged(&|it| (it.remedy() == remedy).then_some(factor)));
                let [first, _, ..] = heaviest[..] else {
                    continue;
                };
                for one in heaviest.iter().take(SEPARATE_KERNELS) {
                    plans.push(nudged(&|it| (it == one).then_some(factor)));
                }
                let against = |it: &Change| if *it == first { factor } else { 1.0 / factor };
                plans.push(nudged(&|it| (it.remedy() == remedy).then(|| against(it))));
            }
        }
        plans
    }

    /// The changes of one remedy, those to the heaviest bulk kernels first.
    pub(crate) fn heaviest_first(&self, problem: &Problem, remedy: Remedy) -> Vec<Change> {
        let mut changes = self.0.clone();
        changes.retain(|change| change.remedy() == remedy);
        changes.sort_by_cached_key(|change| {
            let is_changed = |kernel| change.edit().kernel() == Some(kernel);
            (problem.bulk.iter().position(|it| is_changed(it.kernel))).unwrap_or(usize::MAX)
        });
        changes
    }

    /// One line for a table.
    pub(crate) fn summary(&self, problem: &Problem) -> String {
        let summary = |change: &Change| change.edit().summary(problem);
        let more = |count| format!("{count} more kernels likewise");
        self.described(problem, summary, more).join("; ")
    }

    /// The CUDA calls and settings that make these changes.
    pub(crate) fn code(&self, problem: &Problem) -> String {
        let is_pytorch = problem.scenario.host.framework == Framework::PyTorch;
        let python = |change: &Change| is_pytorch.then(|| change.edit().python(problem)).flatten();
        let code = |change: &Change| {
            let (comment, code) = match python(change) {
                Some(code) => ("#", code),
                None => ("//", change.edit().code(problem)),
            };
            let copying = (change.edit().kernel()).and_then(|it| problem.copying(it, comment));
            copying.unwrap_or_default() + &code
        };
        let comment = if is_pytorch { "#" } else { "//" };
        let more =
            |count| format!("{comment} Likewise {count} more kernels: see the tuned scenario.");
        self.described(problem, code, more).join("\n\n")
    }

    pub(crate) fn assumes(&self, problem: &Problem) -> Vec<String> {
        let mut all = Vec::from_iter(self.0.iter().flat_map(|it| it.edit().assumes(problem)));
        if [Remedy::Priority, Remedy::Partition]
            .iter()
            .all(|it| self.remedies().contains(it))
        {
            all.push("A stream that the code creates twice is created once: in its green context, with its new priority.".into());
        }
        let mut told = BTreeSet::new();
        all.retain(|it| told.insert(it.clone()));
        all
    }

    fn described(
        &self,
        problem: &Problem,
        describe: impl Fn(&Change) -> String,
        more: impl Fn(usize) -> String,
    ) -> Vec<String> {
        let mut texts = Vec::new();
        for remedy in self.remedies() {
            let changes = self.heaviest_first(problem, remedy);
            if changes.len() <= SEPARATE_KERNELS + 1 {
                texts.extend(changes.iter().map(&describe));
            } else {
                texts.extend(changes[..SEPARATE_KERNELS].iter().map(&describe));
                texts.push(more(changes.len() - SEPARATE_KERNELS));
            }
        }
        texts
    }
}

/// A kernel gets one new grid at most, and one rule for its shared memory.
fn clash(a: &Change, b: &Change) -> bool {
    let subject = |change: &Change| match change.remedy() {
        Remedy::GridCap | Remedy::ShorterBlocks => Remedy::Chunks,
        Remedy::OccupancyCap => Remedy::Carveout,
        other => other,
    };
    // Micro-batches give every bulk kernel a new grid.
    let resizes = |it: &Change| subject(it) == Remedy::Chunks;
    let batches = |it: &Change| it.remedy() == Remedy::MicroBatches;
    (batches(a) && resizes(b))
        || (batches(b) && resizes(a))
        || subject(a) == subject(b) && a.edit().kernel() == b.edit().kernel()
}

/// Gives the urgent tasks a copy of a kernel that the bulk work launches too, to stay as it is.
fn spare_urgent_launches(problem: &Problem, scenario: &mut Scenario, kernel: usize) {
    let mut copy = scenario.kernels[kernel].clone();
    let names = scenario.kernels.iter().map(|it| &it.name);
    copy.name = fresh(&format!("{}_urgent", copy.name), names);
    let copy = scenario.add_kernel(copy);
    for task in problem.tasks_mut(scenario, true) {
        steps::swap_kernel(&mut task.steps, kernel, copy);
    }
}
