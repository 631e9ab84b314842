//! What real programs do, each as a change to a scheduling scenario.

use smsched_sim::{
    Arrivals, Device, Direction, Distribution, Scenario, Step, Stream, StreamKind, SyncMode, Time,
    Transfer, Work,
};

use super::scheduling::Style;
use super::{Draws, HIGH, repeated};

pub(super) type Feature = fn(&mut Scenario, &mut Draws);

/// About three features, in an order in which they combine.
pub(super) fn choose(draws: &mut Draws, style: Style, device: &Device) -> Vec<Feature> {
    let hopper = device.gpu.compute_capability >= (9, 0);
    let all: [(Feature, bool); 12] = [
        (dependent_launch, hopper),
        (fork_and_join, true),
        (memset, true),
        (graph, true),
        (urgent_copies, true),
        (bulk_copies, true),
        (poisson, true),
        (other_wait, true),
        (carveout, device.sm.carveouts.len() > 1),
        (clusters, hopper && style != Style::Partition),
        (default_stream, style != Style::Partition),
        (other_distributions, true),
    ];
    loop {
        let chosen = all
            .iter()
            .filter(|(_, possible)| draws.chance(0.22) && *possible);
        let chosen: Vec<Feature> = chosen.map(|&(feature, _)| feature).collect();
        if !chosen.is_empty() {
            return chosen;
        }
    }
}

pub(super) fn control(scenario: &mut Scenario) -> &mut Vec<Step> {
    let last = scenario.tasks.len() - 1;
    &mut scenario.tasks[last].steps
}

/// The steps that the control task repeats.
pub(super) fn round(scenario: &mut Scenario) -> &mut Vec<Step> {
    let steps = control(scenario);
    if !matches!(steps[..], [Step::Repeat { .. }]) {
        return steps;
    }
    match &mut steps[0] {
        Step::Repeat { steps, .. } => steps,
        _ => unreachable!("it was just matched"),
    }
}

/// How many steps of a round come before its wait for the GPU.
pub(super) fn issued(round: &[Step]) -> usize {
    round
        .iter()
        .take_while(|step| !matches!(step, Step::Sync(_)))
        .count()
}

fn dependent_launch(scenario: &mut Scenario, draws: &mut Draws) {
    let round = round(scenario);
    let launches: Vec<Step> = round.drain(..issued(round)).collect();
    let kernels = launches.iter().filter_map(Step::launch);
    let chain = kernels.rev().map(|(kernel, _)| Step::DependentLaunch {
        kernel,
        stream: HIGH,
    });
    let chain = repeated(draws.pick(&[1, 2, 3]), chain.collect());
    round.splice(..0, launches.into_iter().take(1).chain(chain));
}

/// The last urgent kernel also runs on a second urgent stream, beside the round.
pub(super) fn fork_and_join(scenario: &mut Scenario, _: &mut Draws) {
    let mut side = Stream::new("side", scenario.streams[HIGH].priority);
    side.partition = scenario.streams[HIGH].partition;
    let (side, kernel) = (scenario.add_stream(side), scenario.kernels.len() - 1);
    scenario.events = vec!["fork".into(), "join".into()];
    let hand_over = |event, from, to| {
        [
            Step::Record {
                event,
                stream: from,
            },
            Step::Wait { event, stream: to },
        ]
    };
    let round = round(scenario);
    let end = issued(round);
    round.splice(end..end, hand_over(1, side, HIGH));
    let branch = Step::Launch {
        kernel,
        stream: side,
    };
    round.splice(..0, hand_over(0, HIGH, side).into_iter().chain([branch]));
}

fn memset(scenario: &mut Scenario, draws: &mut Draws) {
    let bytes = draws.kibibytes(&[4, 256, 4096]).into();
    round(scenario).insert(
        0,
        Step::Memset {
            bytes,
            stream: HIGH,
        },
    );
}

pub(super) fn graph(scenario: &mut Scenario, _: &mut Draws) {
    let waits = issued(round(scenario)) < round(scenario).len();
    let body = if waits {
        round(scenario)
    } else {
        control(scenario)
    };
    let steps = body.drain(..issued(body)).collect();
    body.insert(
        0,
        Step::Graph {
            stream: HIGH,
            steps,
        },
    );
}

fn transfer(draws: &mut Draws, direction: Direction, stream: usize) -> Step {
    let bytes = draws.kibibytes(&[4, 64, 1024, 4096]).into();
    let mut transfer = Transfer::new(bytes, direction, stream);
    let with_host = direction != Direction::OnDevice;
    transfer.pageable = draws.chance(0.25) && with_host;
    transfer.blocking = draws.chance(0.2) && with_host;
    Step::Copy(transfer)
}

fn urgent_copies(scenario: &mut Scenario, draws: &mut Draws) {
    let steps = control(scenario);
    let first = draws.pick(&[
        Direction::ToDevice,
        Direction::ToDevice,
        Direction::OnDevice,
    ]);
    steps.insert(0, transfer(draws, first, HIGH));
    if draws.chance(0.7) {
        steps.push(transfer(draws, Direction::ToHost, HIGH));
    }
}

fn bulk_copies(scenario: &mut Scenario, draws: &mut Draws) {
    let direction = draws.pick(&[Direction::ToDevice, Direction::ToHost]);
    scenario.tasks[0]
        .steps
        .insert(0, transfer(draws, direction, HIGH + 1));
}

fn poisson(scenario: &mut Scenario, _: &mut Draws) {
    let last = scenario.tasks.len() - 1;
    // The period is fitted afterwards.
    scenario.tasks[last].period = Some(Time::from_millis(1));
    scenario.tasks[last].arrivals = Arrivals::Poisson;
}

fn other_wait(scenario: &mut Scenario, draws: &mut Draws) {
    scenario.host.sync = draws.pick(&[SyncMode::Blocking, SyncMode::Blocking, SyncMode::Yield]);
}

fn carveout(scenario: &mut Scenario, draws: &mut Draws) {
    let kernel = draws.pick(&[0, scenario.kernels.len() - 1]);
    scenario.kernels[kernel].carveout = Some(draws.pick(&[0, 10, 25, 50, 100, 100]));
}

fn clusters(scenario: &mut Scenario, draws: &mut Draws) {
    let index = draws.pick(&[0, scenario.kernels.len() - 1]);
    let kernel = &mut scenario.kernels[index];
    kernel.cluster = draws.pick(&[2, 2, 4, 8]);
    kernel.grid = kernel.grid.next_multiple_of(kernel.cluster);
}

/// The first bulk stream is the legacy default stream, and the other bulk streams wait for it.
fn default_stream(scenario: &mut Scenario, _: &mut Draws) {
    let bulk = &mut scenario.streams[HIGH + 1..scenario.tasks.len()];
    bulk.iter_mut()
        .for_each(|stream| stream.kind = StreamKind::Blocking);
    bulk[0].kind = StreamKind::Default;
}

fn other_distributions(scenario: &mut Scenario, draws: &mut Draws) {
    for kernel in &mut scenario.kernels {
        let Work::BlockTime(time) = &mut kernel.work else {
            continue;
        };
        let mean = time.mean();
        let deviation = mean.scaled(draws.pick(&[0.05, 0.1, 0.25]));
        *time = match draws.pick(&[0, 1, 2]) {
            0 => Distribution::Normal { mean, deviation },
            1 => Distribution::LogNormal { mean, deviation },
            _ => Distribution::Sampled(
                [0.6, 0.8, 0.8, 1.0, 1.8]
                    .map(|share| mean.scaled(share))
                    .into(),
            ),
        };
    }
}
