//! What frameworks and their libraries do, each as a change to a scheduling scenario.

use smsched_sim::{
    Direction, Distribution, Kernel, Priority, Profiled, Scenario, Step, Stream, TileSchedule,
    Transfer, Work,
};

use super::features::{Feature, control, fork_and_join, graph, issued, round};
use super::{Draws, HIGH, repeated};

/// About two features, in an order in which they combine.
pub(super) fn choose(draws: &mut Draws) -> Vec<Feature> {
    let all: [Feature; 6] = [
        early_record,
        timed_rounds,
        node_priority,
        upload_in_pieces,
        shared_tiles,
        many_streams,
    ];
    loop {
        let chosen: Vec<Feature> = all.into_iter().filter(|_| draws.chance(0.3)).collect();
        if !chosen.is_empty() {
            return chosen;
        }
    }
}

/// A branch's end is recorded before the main stream's kernels are launched.
fn early_record(scenario: &mut Scenario, draws: &mut Draws) {
    fork_and_join(scenario, draws);
    let round = round(scenario);
    let record = round.remove(issued(round) - 2);
    round.insert(3, record);
    if draws.chance(0.5) {
        scenario.timed_events.extend([0, 1]);
    }
}

fn timed_rounds(scenario: &mut Scenario, _: &mut Draws) {
    let first = scenario.events.len();
    scenario.events.extend(["begun".into(), "ended".into()]);
    scenario.timed_events.extend([first, first + 1]);
    let (round, stream) = (round(scenario), HIGH);
    round.insert(
        issued(round),
        Step::Record {
            event: first + 1,
            stream,
        },
    );
    round.insert(
        0,
        Step::Record {
            event: first,
            stream,
        },
    );
}

/// The urgent work is captured from its own stream, and replayed on one of the lowest priority.
/// Some graphs begin with a copy, which has no priority of its own.
fn node_priority(scenario: &mut Scenario, draws: &mut Draws) {
    let mut replay = Stream::new("replay", Priority::Level(0));
    replay.partition = scenario.streams[HIGH].partition;
    let stream = scenario.add_stream(replay);
    graph(scenario, draws);
    let copy = Step::Copy(Transfer::new(64 << 10, Direction::OnDevice, HIGH));
    let copy = draws.chance(0.5).then_some(copy);
    for step in round(scenario) {
        match step {
            Step::Graph { steps, .. } => {
                let steps = copy.iter().cloned().chain(steps.drain(..)).collect();
                *step = Step::PriorityGraph { stream, steps };
            }
            Step::Sync(synced) => *synced = stream,
            _ => {}
        }
    }
}

fn upload_in_pieces(scenario: &mut Scenario, draws: &mut Draws) {
    let upload =
        |bytes: u32, stream| Step::Copy(Transfer::new(bytes.into(), Direction::ToDevice, stream));
    let pieces = repeated(draws.pick(&[4, 8, 16]), vec![upload(1 << 20, HIGH + 1)]);
    scenario.tasks[0].steps.splice(..0, pieces);
    control(scenario).insert(0, upload(draws.kibibytes(&[4, 64, 256]), HIGH));
}

/// The first bulk kernel is a matrix product whose blocks take tiles from a counter.
fn shared_tiles(scenario: &mut Scenario, draws: &mut Draws) {
    let kernel = &mut scenario.kernels[0];
    (kernel.grid, kernel.persistent) = (kernel.grid.min(draws.pick(&[64, 128])), true);
    let mut work = Profiled::new(draws.micros(&[50, 100, 200]), 0.3, 0.0);
    work.tiles = Some(kernel.grid * draws.pick(&[4, 10]));
    work.tile_schedule = TileSchedule::Dynamic;
    kernel.work = Work::Profiled(work);
}

/// The first bulk task also gives short chains to more streams than there are hardware queues.
fn many_streams(scenario: &mut Scenario, draws: &mut Draws) {
    let time = Distribution::Fixed(draws.micros(&[25, 50, 100]));
    let kernel = scenario.add_kernel(Kernel::new("small", 1, 128, Work::BlockTime(time)));
    for index in 0..scenario.host.connections + draws.pick(&[0, 4]) {
        let mut stream = Stream::new(format!("pool{index}"), Priority::Level(0));
        stream.partition = scenario.streams[HIGH + 1].partition;
        let stream = scenario.add_stream(stream);
        let chain = repeated(2, vec![Step::Launch { kernel, stream }]);
        scenario.tasks[0].steps.splice(..0, chain);
    }
}
