//! A set of changes, which together make one option.

use std::collections::BTreeSet;

use smsched_sim::Scenario;

use crate::problem::Problem;
use crate::remedy::{Change, cooperative_caps, own_streams};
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
    pub(crate) fn seeds(
        remedy: Remedy,
        problem: &Problem,
        allowed: &[Remedy],
    ) -> Result<Vec<Self>, String> {
        let seeds = remedy.seeds(problem)?.into_iter().map(Self::from_iter);
        if !problem.scenario.kernels.iter().any(|it| it.cooperative) {
            return Ok(seeds.collect());
        }
        let may_cap = allowed.contains(&Remedy::GridCap);
        let fitting = |seed: Self| {
            let caps = may_cap.then(|| cooperative_caps(problem, &seed.apply(problem)));
            let seed = seed.with(&caps.into_iter().flatten().collect());
            seed.apply(problem)
                .check(problem.device)
                .is_ok()
                .then_some(seed)
        };
        match Vec::from_iter(seeds.filter_map(fitting)) {
            none if none.is_empty() => {
                Err("a cooperative kernel's blocks would no longer all fit at once".into())
            }
            seeds => Ok(seeds),
        }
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
        self.described(problem, &self.remedies(), summary, more)
            .join("; ")
    }

    /// The CUDA calls and settings that make these changes, which give `tuned`.
    pub(crate) fn code(&self, problem: &Problem, tuned: &Scenario) -> String {
        let code = |change: &Change| {
            let (comment, code) = match self.python(problem, change) {
                Some(code) => ("#", code),
                None => ("//", change.edit().code(problem, tuned)),
            };
            let copying = (change.edit().kernel()).and_then(|it| problem.copying(it, comment));
            copying.unwrap_or_default() + &code
        };
        let comment = if problem.is_pytorch() { "#" } else { "//" };
        let more =
            |count| format!("{comment} Likewise {count} more kernels: see the tuned scenario.");
        // Streams are created in their process and context, and before a graph is captured in one.
        let (homes, others): (Vec<_>, Vec<_>) = (self.remedies().into_iter())
            .partition(|it| matches!(it, Remedy::Sharing | Remedy::Partition));
        let mut sections = self.described(problem, &homes, code, more);
        sections.extend(self.streams(problem, tuned));
        sections.extend(self.described(problem, &others, code, more));
        sections.retain(|it| !it.is_empty());
        sections.join("\n\n")
    }

    /// None outside PyTorch, and for a kernel that another change needs to be in CUDA C++.
    fn python(&self, problem: &Problem, change: &Change) -> Option<String> {
        let kernel = change.edit().kernel();
        let needs_cuda = |it: &Change| {
            kernel.is_some() && it.edit().kernel() == kernel && it.edit().python(problem).is_none()
        };
        (problem.is_pytorch() && !self.0.iter().any(needs_cuda))
            .then(|| change.edit().python(problem))?
    }

    /// Several changes can touch one stream, and it is created once.
    fn streams(&self, problem: &Problem, tuned: &Scenario) -> Option<String> {
        own_streams::created(problem, tuned, self.remedies().contains(&Remedy::Partition))
    }

    pub(crate) fn assumes(&self, problem: &Problem, tuned: &Scenario) -> Vec<String> {
        let mut all = Vec::from_iter(self.0.iter().flat_map(|it| it.edit().assumes(problem)));
        if problem.is_pytorch() {
            let of_kernels = self.0.iter().filter(|it| it.edit().kernel().is_some());
            all.extend(of_kernels.map(|it| match self.python(problem, it) {
                Some(_) => "Each chunked kernel is in Triton. For one in CUDA C++, pass `--framework cuda`.".into(),
                None => "Each kernel with C++ above is your own, in CUDA C++. For one in Triton there is only `chunks`.".into(),
            }));
        }
        if self.streams(problem, tuned).is_some() {
            all.extend(own_streams::assumptions(problem, tuned));
        }
        let mut told = BTreeSet::new();
        all.retain(|it| told.insert(it.clone()));
        all
    }

    fn described(
        &self,
        problem: &Problem,
        remedies: &[Remedy],
        describe: impl Fn(&Change) -> String,
        more: impl Fn(usize) -> String,
    ) -> Vec<String> {
        let mut texts = Vec::new();
        for &remedy in remedies {
            let changes = self.heaviest_first(problem, remedy);
            let of_kernels = changes.iter().all(|it| it.edit().kernel().is_some());
            if changes.len() <= SEPARATE_KERNELS + 1 || !of_kernels {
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
    // Micro-batches give every bulk kernel a new grid, and these print a launch with one written in.
    let resizes =
        |it: &Change| subject(it) == Remedy::Chunks || it.remedy() == Remedy::OccupancyCap;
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
