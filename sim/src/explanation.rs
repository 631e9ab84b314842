//! A cause of delay, in words that a newcomer to CUDA understands.

use crate::wording::quoted;
use crate::{Cause, Part, Resource, Scenario};

impl Cause {
    /// One sentence that says what the job waited for, how often, and why.
    pub fn describe(&self, scenario: &Scenario) -> String {
        let stream = scenario
            .streams
            .get(self.obstacle.stream)
            .map_or("", |stream| &stream.name);
        let other = match self
            .obstacle
            .kernel
            .and_then(|kernel| scenario.kernels.get(kernel))
        {
            Some(kernel) => format!(
                "kernel {} of stream {}",
                quoted(&kernel.name),
                quoted(stream)
            ),
            None => format!("work in stream {}", quoted(stream)),
        };
        let time = self.time;
        let each = time.scaled(1.0 / self.count.max(1) as f64);
        let times = |unit: &str| match self.count {
            1 => time.to_string(),
            count => format!("once per {unit} ({count} times {each}, {time} in all)"),
        };
        match (self.part, self.resource) {
            (_, Some(Resource::CopyEngine)) => format!(
                "It waits {} for the copy engine, behind copies in stream {}: the engine takes no notice of priority, and stays with a stream while its next copy is ready.",
                times("copy"),
                quoted(stream)
            ),
            (_, Some(Resource::Scheduler)) => format!(
                "It waits {} for the GPU to notice that a kernel has ended: the blocks of {other} end faster than they can be placed, which leaves the block scheduler no pause. Larger blocks would.",
                times("kernel")
            ),
            (_, Some(Resource::DefaultStream)) => format!(
                "It waits {} for {other}: a blocking stream and the legacy default stream wait for each other, whatever their priority. A stream with cudaStreamNonBlocking does not.",
                times("operation")
            ),
            (_, Some(Resource::DefaultStreamLock)) => format!(
                "It waits {} for another thread's call for {other}: a call for the legacy default stream shares the driver's lock with no other, and a pageable copy holds that lock until it is done.",
                times("call")
            ),
            (_, Some(Resource::Device)) => format!(
                "It waits {} for {other} in a device-wide wait: cudaDeviceSynchronize waits for every thread's work, and cudaStreamSynchronize would not.",
                times("wait")
            ),
            (_, Some(Resource::Event)) => format!(
                "It waits {} for an event that is recorded after {other}, whatever the priority of the two.",
                times("event")
            ),
            (Part::OtherProcess, _) => format!(
                "It waits {} for another process's turn, with {other}: under time slicing priority and spare SMs count for nothing, and a process gives up its turn whenever it has no further kernel queued.",
                times("turn")
            ),
            (Part::HardwareQueue, _) => format!(
                "It waits {} behind {other}: the two streams share a hardware queue, which takes no notice of priority.",
                times("operation")
            ),
            (Part::WaitingForRoom, Some(resource)) => {
                format!(
                    "It waits {} for {other} to make room: {}.",
                    times("kernel"),
                    shortage(resource)
                )
            }
            (Part::Contention, Some(Resource::IssueSlots)) => format!(
                "It runs {time} longer beside {other}: blocks on one SM compete for its issue slots, and priority gives no protection."
            ),
            (Part::Contention, _) => format!(
                "It runs {time} longer beside {other}: they compete for memory bandwidth, which all SMs share, so reserving SMs won't cure it."
            ),
            _ => format!(
                "It waits {} behind {other}, which is served first: it came earlier and is no less urgent, or the job has to follow it.",
                times("operation")
            ),
        }
    }
}

fn shortage(resource: Resource) -> &'static str {
    match resource {
        Resource::Registers => {
            "no SM has enough registers free, and a running block is never stopped"
        }
        Resource::SharedMemory => {
            "no SM has enough shared memory free, and a running block is never stopped"
        }
        Resource::BlockSlots => {
            "every SM has all its block slots taken, and a running block is never stopped"
        }
        Resource::Carveout => {
            "the SMs' shared-memory carve-out is too small for it, and changes only when an SM is empty; a common cudaFuncAttributePreferredSharedMemoryCarveout (`carveout`) lets the kernels share an SM"
        }
        Resource::KernelSlots => "the GPU holds no more resident kernels",
        _ => "no SM has enough warps free, and a running block is never stopped",
    }
}
