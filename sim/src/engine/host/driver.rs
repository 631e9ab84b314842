//! **Rule: a call into the driver costs more after a pause, and more beside other threads' calls.**
//!
//! A thread's caches go cold while it waits or works, and faster where other threads use the
//! driver. Copies and graphs run code of their own, which other calls don't keep warm.
//! Calls that overlap also wait for its lock. A spinning thread sees work end within
//! microseconds; one that blocks must be woken by an interrupt. Each cost is drawn from a measured
//! distribution, whose tail holds the host's stalls. Recordings: `threads-*`, `sync-*`.
//!
//! Every thread is taken to have a core, and one stall to hit one thread.

use super::luck::{Cost, Luck};
use crate::engine::world::{Action, Op};
use crate::{HostCosts, Step, SyncMode, Time, walk};

pub(super) struct Driver<'a> {
    costs: &'a HostCosts,
    /// The median launch call without a pause: alone, and beside other threads.
    warm_launches: [Time; 2],
    /// How many threads are in a job.
    pub(super) busy_threads: u32,
    /// When an interrupt last woke a thread.
    last_interrupt: Time,
    /// When the calls that may still be under way return.
    returns: Vec<Time>,
}

/// What a call takes, and how much of that is the lock.
pub(super) struct Call {
    pub(super) time: Time,
    pub(super) lock: Time,
}

impl<'a> Driver<'a> {
    pub(super) fn new(costs: &'a HostCosts) -> Self {
        Self {
            costs,
            warm_launches: [&costs.launch, &costs.launch_beside_threads]
                .map(|it| it.at(Time::ZERO, 50.0)),
            busy_threads: 0,
            last_interrupt: Time::ZERO,
            returns: Vec::new(),
        }
    }

    /// A call that begins `now`, from a thread whose last one returned `pause` ago. Its first
    /// finds everything cold, and the driver last used by the thread that set the work up.
    pub(super) fn call(
        &mut self,
        op: &Op,
        now: Time,
        pause: Option<Time>,
        luck: &mut Luck,
    ) -> Call {
        let costs = self.costs;
        let [warm_launch, warm_beside_threads] = self.warm_launches;
        // Taking the lock from another core costs something even where it is free.
        let (launches, handover) = if self.busy_threads > 1 || pause.is_none() {
            (
                &costs.launch_beside_threads,
                warm_beside_threads - warm_launch,
            )
        } else {
            (&costs.launch, Time::ZERO)
        };
        let warm = match op.action {
            Action::Kernel { .. } => warm_launch,
            _ if op.is_small_command() => costs.copy_call,
            Action::Mark => costs.event_call,
            Action::Graph { steps, .. } => costs.graph_call + costs.graph_node * nodes(steps),
            _ => warm_launch,
        };
        // A plain event's call runs little code, and so has little to go cold. The others have as much
        // as a launch.
        let launch = launches.at(pause.unwrap_or(Time::MAX), luck.percent(Cost::Call));
        let scaled = launch.scaled(warm.ratio(warm_launch).min(1.0));
        let own = match op.action {
            Action::Mark if !op.is_small_command() => scaled,
            _ => scaled.max(launch + warm - warm_launch),
        };
        self.returns.retain(|&time| time > now);
        let lock = costs.lock_wait_beside(self.returns.len());
        self.returns.push(now + own + lock);
        Call {
            time: own + lock,
            lock: if lock > Time::ZERO {
                lock + handover.min(own)
            } else {
                lock
            },
        }
    }

    /// From the end of work to the return of a thread that has waited `waited` for it.
    pub(super) fn wake_up(&self, mode: SyncMode, waited: Time, luck: &mut Luck) -> Time {
        let costs = match mode {
            SyncMode::Blocking => &self.costs.blocking_wake_up,
            SyncMode::Yield => &self.costs.yield_wake_up,
            SyncMode::Spin if self.busy_threads > 1 => &self.costs.spin_wake_up_beside_threads,
            SyncMode::Spin => &self.costs.spin_wake_up,
        };
        costs.at(waited, luck.percent(Cost::WakeUp))
    }

    /// The same for a thread that sleeps. Each interrupt stirs all that do, and keeps their cores awake.
    pub(super) fn interrupt(&mut self, now: Time, waited: Time, luck: &mut Luck) -> Time {
        let idle = now - std::mem::replace(&mut self.last_interrupt, now);
        self.wake_up(SyncMode::Blocking, waited.min(idle), luck)
    }

    /// How late a thread is at the end of a spin on the clock.
    pub(super) fn lateness(&self, luck: &mut Luck) -> Time {
        self.costs.lateness.at(luck.percent(Cost::Lateness))
    }
}

fn nodes(steps: &[Step]) -> u64 {
    walk::written(steps)
        .filter(|it| !matches!(it.step, Step::Record { .. } | Step::Wait { .. }))
        .fold(0, |sum, it| sum.saturating_add(it.times))
}
