//! `dependent-launch`: each kernel of an urgent chain takes its slots while the one before it
//! runs, so that the bulk work cannot take them in the gap.

use std::collections::BTreeSet;

use smsched_sim::{Scenario, Step};

use super::{Change, Changes, Edit};
use crate::problem::Problem;
use crate::wording::quoted;
use crate::{Adjustment, code};

const FIRST_CAPABILITY: (u32, u32) = (9, 0);
const NAMED_KERNELS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Overlap;

pub(super) fn seeds(problem: &Problem) -> Result<Vec<Changes>, String> {
    let device = problem.device;
    if device.gpu.compute_capability < FIRST_CAPABILITY {
        let (major, minor) = device.gpu.compute_capability;
        return Err(format!(
            "it needs compute capability 9.0, and {} has {major}.{minor}",
            quoted(&device.name)
        ));
    }
    let links = link(problem, &mut problem.scenario.clone());
    if !links.kernels.is_empty() {
        Ok(vec![vec![Change::DependentLaunch(Overlap)]])
    } else if links.met_unchangeable {
        Err("the urgent chain's kernels are marked `changeable = false`".into())
    } else {
        Err("no urgent kernel is queued right behind another".into())
    }
}

#[derive(Default)]
struct Links {
    /// The kernels on either side of a link that was made.
    kernels: BTreeSet<usize>,
    met_unchangeable: bool,
}

fn link(problem: &Problem, scenario: &mut Scenario) -> Links {
    let (mut links, kernels) = (Links::default(), scenario.kernels.clone());
    for task in problem.tasks_mut(scenario, true) {
        links.add(&mut task.steps, Vec::new(), &|it| {
            kernels[it].changeable && !kernels[it].cooperative
        });
    }
    links
}

impl Links {
    /// `before` holds the launches that may come right before these steps.
    fn add(
        &mut self,
        steps: &mut [Step],
        mut before: Vec<(usize, usize)>,
        changeable: &dyn Fn(usize) -> bool,
    ) {
        for step in steps {
            let after = Vec::from_iter(last_launch(step));
            match step {
                &mut Step::Launch { kernel, stream } => {
                    before.retain(|(_, other)| *other == stream);
                    let chain = before.iter().map(|(it, _)| *it).chain([kernel]);
                    if !before.is_empty() && chain.clone().all(changeable) {
                        self.kernels.extend(chain);
                        *step = Step::DependentLaunch { kernel, stream };
                    } else {
                        self.met_unchangeable |= !before.is_empty();
                    }
                }
                Step::Repeat { count, steps } => {
                    // A first round that cannot be linked must not keep the others from it.
                    let later_rounds_link = *count > 1 && after.iter().any(|it| changeable(it.0));
                    if later_rounds_link && before.iter().any(|it| !changeable(it.0)) {
                        let rest = Step::Repeat {
                            count: std::mem::replace(count, 1) - 1,
                            steps: steps.clone(),
                        };
                        steps.push(rest);
                    }
                    before.extend(after.iter().filter(|_| *count > 1));
                    self.add(steps, before, changeable);
                }
                Step::Graph { steps, .. } | Step::PriorityGraph { steps, .. } => {
                    self.add(steps, Vec::new(), changeable)
                }
                _ => {}
            }
            before = after;
        }
    }
}

fn last_launch(step: &Step) -> Option<(usize, usize)> {
    match step {
        Step::Repeat { steps, .. } => last_launch(steps.last()?),
        _ => step.launch(),
    }
}

impl Edit for Overlap {
    fn apply(&self, problem: &Problem, scenario: &mut Scenario) {
        link(problem, scenario);
    }

    fn adjustment(&self, problem: &Problem) -> Adjustment {
        let linked = link(problem, &mut problem.scenario.clone()).kernels;
        let kernels = Vec::from_iter(linked.iter().map(|it| problem.kernel(*it).name.clone()));
        Adjustment::DependentLaunch { kernels }
    }

    fn summary(&self, _: &Problem) -> String {
        "dependent launch along the urgent chain".into()
    }

    fn code(&self, problem: &Problem, tuned: &Scenario) -> String {
        let kernels = link(problem, &mut problem.scenario.clone()).kernels;
        let each = kernels.iter().take(NAMED_KERNELS).map(|&kernel| {
            // What changes in a kernel that the bulk work launches too is for the bulk work's copy.
            let (untuned, is_shared) = (problem.scenario, problem.is_bulk(kernel));
            let mut launch =
                code::Launch::new(untuned, if is_shared { untuned } else { tuned }, kernel);
            launch.is_dependent = true;
            let name = match launch.is_regridded {
                true => problem.changed_symbol(kernel),
                false => problem.symbol(kernel),
            };
            let meaning = problem
                .meaning(kernel, "//")
                .filter(|_| !launch.is_regridded);
            let top = format!(
                "\n{}// At the top of {name}, before it reads or writes any memory:\n\
                 cudaTriggerProgrammaticLaunchCompletion();\ncudaGridDependencySynchronize();",
                meaning.unwrap_or_default()
            );
            let which = (problem.has_other_shapes(kernel))
                .then(|| format!(" with {}", problem.shape(kernel)));
            [
                top,
                launch.unless_regridded(&name, &which.unwrap_or_default()),
            ]
        });
        let more = (kernels.len() > NAMED_KERNELS)
            .then(|| "\n// Likewise the others of the chain.".into());
        // Several kernels can be one function.
        let mut printed = BTreeSet::new();
        let sections = each
            .flatten()
            .chain(more)
            .filter(|it| printed.insert(it.clone()));
        String::from_iter(sections).trim_start().into()
    }

    fn assumes(&self, problem: &Problem) -> Vec<String> {
        let own = "The chain's kernels are in CUDA C++, and compiled with -arch=sm_90 or later.";
        problem.with_recapture(&[own], |_, urgent| urgent)
    }
}
