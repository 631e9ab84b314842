//! When a block stood suspended for another process's turn, as far as the other blocks show that.

use smsched_sim::{Block, Device, Operation, Scenario, Time};

/// A block's or a turn's start and end, and its process.
type Stretch = (Time, Time, usize);

#[derive(Default)]
pub(super) struct Turns {
    of_task: Vec<usize>,
    /// By start: when a process surely held the GPU, with the switches before and after.
    held: Vec<Stretch>,
}

impl Turns {
    pub(super) fn new<'a>(
        scenario: &Scenario,
        device: &Device,
        blocks: impl Iterator<Item = (&'a Block, &'a Operation)>,
    ) -> Self {
        if !scenario.is_time_sliced() {
            return Self::default();
        }
        let of_task = scenario.processes().of_task;
        let blocks = blocks.map(|(it, launch)| (it.start, it.end, of_task[launch.task]));
        let held = held(blocks.collect(), device.sharing.turn, device.sharing.switch);
        Self { of_task, held }
    }

    /// The parts of a block in which no other process is known to have held the GPU.
    pub(super) fn running(
        &self,
        block: &Block,
        launch: &Operation,
    ) -> impl Iterator<Item = (Time, Time)> {
        let first = self.held.partition_point(|it| it.1 <= block.start);
        let within = self.held[first..].iter().take_while(|it| it.0 < block.end);
        let others = within.filter(|it| it.2 != self.of_task[launch.task]);
        let pauses = others.map(|it| (it.0, it.1.min(block.end)));
        // Each part ends where a pause begins, and the last where the block ends.
        (pauses.chain([(block.end, block.end)])).scan(block.start, |next, (from, to)| {
            let start = std::mem::replace(next, to);
            Some((start, from.max(start)))
        })
    }
}

/// A block ran throughout if it is shorter than a turn, and no other process's began or ended meanwhile.
fn held(mut blocks: Vec<Stretch>, turn: Time, switch: Time) -> Vec<Stretch> {
    let ends = |&(start, end, process): &Stretch| [(start, process), (end, process)];
    let mut changes = Vec::from_iter(blocks.iter().flat_map(ends));
    changes.sort_unstable();
    changes.dedup_by_key(|it| it.1);
    let changes_until = |time| changes.partition_point(|it| it.0 <= time);
    blocks.retain(|&(start, end, _)| {
        end - start < turn && changes_until(start) == changes_until(end)
    });
    blocks.sort_unstable();
    let mut held: Vec<Stretch> = Vec::new();
    for (start, end, process) in blocks {
        let (from, to) = (start - switch, end + switch);
        match held.last_mut() {
            Some(last) if last.2 == process && from <= last.1 => last.1 = last.1.max(to),
            _ => held.push((from, to, process)),
        }
    }
    held
}

#[cfg(test)]
mod tests {
    use smsched_sim::OperationKind;

    use super::*;

    #[test]
    fn a_long_block_stops_for_each_turn_of_another_process_and_runs_between_them() {
        let us = Time::from_micros;
        let blocks = [(0, 9000, 0), (2000, 2040, 1), (4500, 4540, 1)];
        let stretches = blocks.map(|(start, end, process)| (us(start), us(end), process));
        let turns = Turns {
            of_task: vec![0, 1],
            held: held(stretches.into(), us(2000), us(100)),
        };
        let running = |(start, end, task): Stretch| {
            let launch = Operation::new(OperationKind::Kernel(0), task, 0, 0, start);
            Vec::from_iter(turns.running(&Block::new(0, 0, 0, start, end), &launch))
        };
        let parts = [(0, 1900), (2140, 4400), (4640, 9000)];
        assert_eq!(running(stretches[0]), parts.map(|it| (us(it.0), us(it.1))));
        assert_eq!(running(stretches[1]), [(us(2000), us(2040))]);
    }
}
