//! How far contention can move the times that a run shows. The blocks that cause it tell how far.

use smsched_sim::Time;

use super::Subject;

/// At least as many round trips as calibration finds for a kernel's start on an H100.
const START_TRIPS: f64 = 5.0;

pub(super) struct Holdups {
    /// How long a kernel's start can wait for memory.
    pub(super) fetch: Time,
    /// How late a GPU's block can note its start or its end: it needs its code, and an issue slot
    /// among warps that never stall. Its other warps may have left by then.
    pub(super) noted_late: Time,
}

impl Holdups {
    pub(super) fn of(subject: &Subject) -> Self {
        let kernels = subject.scenario.kernels.iter();
        let works: Vec<_> = kernels
            .map(|kernel| kernel.block_work(subject.device))
            .collect();
        let (mut round_trip, mut computing) = (Time::ZERO, Time::ZERO);
        for op in &subject.run.operations {
            match op.kernel().and_then(|kernel| works[kernel]) {
                Some(work) if work.bytes > 0 => {
                    round_trip =
                        round_trip.max(op.mean_block.scaled(1.0 / work.round_trips.max(1.0)));
                }
                Some(_) => computing = computing.max(op.mean_block),
                None => {}
            }
        }
        let fetch = round_trip.scaled(subject.device.memory.start_trips.max(START_TRIPS));
        let on_gpu = subject.clock > Time::ZERO;
        Self {
            fetch,
            noted_late: if on_gpu {
                fetch * 2 + computing
            } else {
                Time::ZERO
            },
        }
    }
}
