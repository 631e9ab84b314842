//! Which tasks are urgent, and which are the bulk work in their way.

use crate::{Device, Kernel, Scenario, Task, Time, walk};

impl Task {
    /// Whether it loops with no pause and no deadline, so that only its pace matters and not its
    /// latency. Such a task is bulk work in every scenario.
    pub fn is_background(&self) -> bool {
        self.period.is_none() && self.deadline.is_none() && self.after.is_empty()
    }
}

impl Scenario {
    /// For each task, whether it is urgent. The others are bulk work, which should make room.
    ///
    /// A task with a deadline is urgent, unless one of its kernels fills half the GPU and another
    /// task's deadline is shorter. With no deadline anywhere, the periodic tasks are. A pipeline's
    /// deadline is that of all its stages.
    pub fn urgent_tasks(&self, device: &Device) -> Vec<bool> {
        let shortest = self.tasks.iter().filter_map(|task| task.deadline).min();
        let fills_half = |kernel: &Kernel| {
            let occupancy = device.occupancy(kernel.block, kernel.registers, kernel.shared_memory);
            kernel.grid > device.gpu.sms() * occupancy.blocks_per_sm / 2
        };
        let is_heavy = |task: &Task| {
            walk::written(&task.steps)
                .filter_map(|it| self.kernels.get(it.step.launch()?.0))
                .any(fills_half)
        };
        let is_urgent = |(task, deadline): (&Task, Option<Time>)| match (deadline, shortest) {
            (_, None) => !task.is_background(),
            (None, _) => false,
            (own, _) => own == shortest || !is_heavy(task),
        };
        self.tasks
            .iter()
            .zip(self.deadlines())
            .map(is_urgent)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of a task with a small kernel, and one whose kernel fills the GPU.
    fn urgent(small: &str, large: &str) -> Vec<bool> {
        let scenario = Scenario::parse(&format!(
            "device = 'h100-sxm'\nduration = '1s'\nstream.s = {{}}\n\
             kernel.small = {{ grid = 8, block = 256, block_time = '1ms' }}\n\
             kernel.large = {{ grid = 8000, block = 256, block_time = '1ms' }}\n\
             [task.a]\nsteps = [{{ launch = 'small', stream = 's' }}]\n{small}\n\
             [task.b]\nsteps = [{{ launch = 'large', stream = 's', repeat = 2 }}]\n{large}\n"
        ));
        (scenario.unwrap()).urgent_tasks(&Device::built_in("h100-sxm").unwrap())
    }

    #[test]
    fn a_period_makes_a_task_urgent_only_where_none_has_a_deadline() {
        assert_eq!(urgent("period = '5ms'", ""), [true, false]);
        assert_eq!(urgent("period = '5ms'", "deadline = '9ms'"), [false, true]);
    }

    #[test]
    fn a_task_that_fills_the_gpu_is_urgent_only_with_the_shortest_deadline() {
        assert_eq!(
            urgent("deadline = '2ms'", "deadline = '9ms'"),
            [true, false]
        );
        assert_eq!(urgent("deadline = '9ms'", "deadline = '2ms'"), [true, true]);
    }
}
