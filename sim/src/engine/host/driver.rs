//! **Rule: a call into the driver costs more after a pause, and more beside other threads' calls.**
//!
//! A thread's caches go cold while it waits or works, and faster where other threads, of any
//! process, use the driver. Copies and graphs run code of their own, which other calls don't keep
//! warm, and a plain event's call keeps nothing warm but itself.
//! Calls that overlap also wait for its lock. A spinning thread sees work end within
//! microseconds; one that blocks must be woken by an interrupt. Each cost is drawn from a measured
//! distribution, whose tail holds the host's stalls. Recordings: `threads-*`, `sync-*`.
//!
//! Every thread is taken to have a core, and one stall to hit one thread.

use super::luck::{Cost, Luck};
use crate::engine::world::{Action, Op};
use crate::{AfterPause, HostCosts, OperationKind, Step, SyncMode, Time, walk};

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

/// The driver's code that a call runs. Each runs that of those before it, but a graph no transfer's.
#[derive(Clone, Copy, PartialEq)]
enum Code {
    Event,
    Launch,
    Transfer,
    Graph,
}

impl Code {
    fn of(op: &Op) -> Self {
        match op.kind {
            OperationKind::Copy(_) | OperationKind::Memset => Self::Transfer,
            OperationKind::Record(_) if op.is_small_command() => Self::Transfer,
            OperationKind::Record(_) | OperationKind::Wait(_) => Self::Event,
            OperationKind::Graph => Self::Graph,
            _ => Self::Launch,
        }
    }
}

/// When a thread last ran each [`Code`].
#[derive(Default)]
pub(super) struct LastCalls([Option<Time>; 4]);

impl LastCalls {
    pub(super) fn pause(&self, op: &Op, now: Time) -> Option<Time> {
        self.0[Code::of(op) as usize].map(|last| now - last)
    }

    pub(super) fn note(&mut self, op: &Op, returned: Time) {
        let code = Code::of(op);
        self.0[code as usize] = Some(returned);
        if code != Code::Event {
            self.0[..=Code::Launch as usize].fill(Some(returned));
        }
    }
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
    /// The host is shared where another thread of any process is in a job.
    pub(super) fn call(
        &mut self,
        op: &Op,
        now: Time,
        pause: Option<Time>,
        is_host_shared: bool,
        luck: &mut Luck,
    ) -> Call {
        let costs = self.costs;
        let [warm_launch, warm_beside_threads] = self.warm_launches;
        let shares_driver = self.busy_threads > 1 || pause.is_none();
        // Taking the lock from another core costs something even where it is free.
        let (launches, handover) = if shares_driver {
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
        let (pause, percent) = (pause.unwrap_or(Time::MAX), luck.percent(Cost::Call));
        let mut launch = launches.at(pause, percent);
        if is_host_shared && !shares_driver {
            // Another process's threads cool its caches as much, though they take no lock from it.
            let beside = |pause| costs.launch_beside_threads.at(pause, percent);
            launch =
                launch.max(launches.at(Time::ZERO, percent) + beside(pause) - beside(Time::ZERO));
        }
        // A small command costs no more beside other threads, unless their calls overlap.
        let warm_launch = warm_launch + handover * u64::from(op.is_small_command());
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

    /// The same for a thread that sleeps.
    ///
    /// **Rule: two cores must wake, and each takes longer the longer it has been idle:** the thread's
    /// own since the wait began, and the one that takes the interrupt since any thread's last. So short
    /// waits in a row are quick. Recordings: `h100-sleeping`, `h100-waking`.
    pub(super) fn interrupt(&mut self, now: Time, waited: Time, luck: &mut Luck) -> Time {
        let idle = now - std::mem::replace(&mut self.last_interrupt, now);
        let (costs, percent) = (&self.costs.blocking_wake_up, luck.percent(Cost::WakeUp));
        let [awake, asleep, calibrated_idle, ..] = AfterPause::PAUSES;
        let along = |time: Time, from: Time, to: Time| match time < to {
            true => (time - from).ratio(to - from),
            false => 1.0,
        };
        let own_asleep = along(waited, self.costs.asleep_after.min(asleep), asleep);
        let other_asleep = along(idle, asleep, calibrated_idle);
        let own_share = self.costs.asleep_share;
        let other_share = 1.0 - own_share;
        // In a row, the shortest waits are often over before the thread has left its core.
        let early = (1.0 - along(waited, Time::ZERO, awake)) * (1.0 - other_asleep) / 2.0;
        // The rows after the first were measured with both cores asleep.
        let [quick, slow] = [awake, waited.max(asleep)].map(|it| costs.at(it, percent));
        let rise = costs.at(asleep, percent).min(slow) - quick;
        let spared = rise.scaled(1.0 - own_share * own_asleep - other_share * other_asleep);
        // The later rows rise with the own core's sleep, and the other core's is in proportion.
        let deeper = costs.at(idle.max(calibrated_idle), 50.0) - costs.at(calibrated_idle, 50.0);
        let deeper = deeper.scaled(other_share / own_share.max(0.5));
        slow.max(quick) - spared - quick.scaled(early) + deeper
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
