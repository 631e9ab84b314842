//! The scenarios that are one change simpler than a given one, the boldest changes first.

use smsched_sim::{
    Arrivals, Distribution, Host, Kernel, LateJobs, Scenario, Step, StreamKind, Time, Work,
};
use smsched_validation::{Mix, generate};

pub(super) fn scenarios(scenario: &Scenario) -> Vec<Scenario> {
    let mut all = Vec::new();
    let mut add = |change: &dyn Fn(&mut Scenario)| {
        let mut changed = scenario.clone();
        change(&mut changed);
        drop_unused_kernels(&mut changed);
        drop_unused_clients(&mut changed);
        all.extend((changed != *scenario).then_some(changed));
    };
    for task in 0..scenario.tasks.len() {
        add(&|s| _ = s.tasks.remove(task));
    }
    for (task, steps) in scenario.tasks.iter().map(|task| &task.steps).enumerate() {
        for steps in step_lists(steps) {
            add(&|s| s.tasks[task].steps.clone_from(&steps));
        }
        add(&|s| s.tasks[task].arrivals = Arrivals::Periodic);
        add(&|s| s.tasks[task].late = LateJobs::Queue);
        add(&|s| s.tasks[task].offset = Time::ZERO);
        add(&|s| s.tasks[task].jobs = s.tasks[task].jobs.map(|jobs| jobs.div_ceil(2)));
    }
    add(&|s| s.host = Host::default());
    add(&|s| {
        s.partitions.clear();
        s.streams
            .iter_mut()
            .for_each(|stream| stream.partition = None);
    });
    add(&|s| {
        s.streams
            .iter_mut()
            .for_each(|stream| stream.kind = StreamKind::NonBlocking)
    });
    for index in 0..scenario.kernels.len() {
        for change in KERNEL_CHANGES {
            add(&|s| change(&mut s.kernels[index]));
        }
    }
    all
}

const KERNEL_CHANGES: [fn(&mut Kernel); 8] = [
    |kernel| kernel.cluster = 1,
    |kernel| kernel.carveout = None,
    |kernel| kernel.shared_memory = 0,
    |kernel| kernel.registers = 32,
    |kernel| {
        kernel.work = Work::BlockTime(Distribution::Fixed(match &kernel.work {
            Work::BlockTime(time) => time.mean(),
            _ => Time::from_micros(20),
        }));
    },
    |kernel| kernel.grid = kernel.cluster,
    |kernel| kernel.grid = kernel.grid.div_ceil(2).next_multiple_of(kernel.cluster),
    |kernel| kernel.block = kernel.block.min(128),
];

fn step_lists(steps: &[Step]) -> Vec<Vec<Step>> {
    let replaced = |at: usize, with: Vec<Step>| [&steps[..at], &with, &steps[at + 1..]].concat();
    let each = steps.iter().enumerate();
    each.flat_map(|(at, step)| {
        stand_ins(step)
            .into_iter()
            .map(move |with| replaced(at, with))
    })
    .collect()
}

/// What can take a step's place: nothing, or something simpler.
fn stand_ins(step: &Step) -> Vec<Vec<Step>> {
    let mut all = vec![Vec::new()];
    match step.clone() {
        Step::Repeat { count, steps } => {
            let repeat = |count, steps| vec![Step::Repeat { count, steps }];
            all.push(steps.clone());
            all.extend((count > 3).then(|| repeat(count / 2, steps.clone())));
            all.extend(
                step_lists(&steps)
                    .into_iter()
                    .map(|steps| repeat(count, steps)),
            );
        }
        Step::Graph { stream, steps } => {
            all.push(steps.clone());
            all.extend(
                step_lists(&steps)
                    .into_iter()
                    .map(|steps| vec![Step::Graph { stream, steps }]),
            );
        }
        Step::PriorityGraph { stream, steps } => {
            let simpler = step_lists(&steps).into_iter();
            all.push(vec![Step::Graph { stream, steps }]);
            all.extend(simpler.map(|steps| vec![Step::PriorityGraph { stream, steps }]));
        }
        Step::DependentLaunch { kernel, stream } => all.push(vec![Step::Launch { kernel, stream }]),
        _ => {}
    }
    all
}

fn drop_unused_clients(Scenario { clients, tasks, .. }: &mut Scenario) {
    clients.retain(|it| (tasks.iter()).any(|task| task.process.as_ref() == Some(&it.name)));
}

fn drop_unused_kernels(scenario: &mut Scenario) {
    let mut launched: Vec<&mut usize> = Vec::new();
    for task in &mut scenario.tasks {
        collect_kernels(&mut task.steps, &mut launched);
    }
    let used = Vec::from_iter(
        (0..scenario.kernels.len())
            .filter(|index| launched.iter().any(|kernel| **kernel == *index)),
    );
    scenario.kernels = used
        .iter()
        .map(|&index| scenario.kernels[index].clone())
        .collect();
    for kernel in launched {
        *kernel = used.partition_point(|index| index < kernel);
    }
}

fn collect_kernels<'a>(steps: &'a mut [Step], found: &mut Vec<&'a mut usize>) {
    for step in steps {
        match step {
            Step::Launch { kernel, .. } | Step::DependentLaunch { kernel, .. } => {
                found.push(kernel)
            }
            Step::Repeat { steps, .. }
            | Step::Graph { steps, .. }
            | Step::PriorityGraph { steps, .. } => collect_kernels(steps, found),
            _ => {}
        }
    }
}

/// Separate processes are measured from a file.
#[test]
fn a_client_goes_with_its_last_task() {
    let generated = |index| generate(4401, index, Mix::Processes, &crate::sample::h100());
    let scenario = generated(9).unwrap();
    assert_eq!(scenario.clients.len(), 3);
    for simpler in scenarios(&scenario).iter().take(scenario.tasks.len()) {
        Scenario::parse(&simpler.to_toml()).unwrap();
    }
}
