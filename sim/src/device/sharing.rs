//! What sharing the GPU between processes takes, and what it allows.

use crate::{Device, Time};

/// The SMs of a texture processing cluster, which MPS gives out whole.
pub(crate) const SMS_PER_TPC: u32 = 2;
/// A warp restores this much shared memory in a round trip: 16 bytes a thread.
const BYTES_PER_TRIP: f64 = 512.0;

/// What sharing the GPU between processes takes, and what it allows.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SharingCosts {
    /// How long a process keeps the GPU while another waits, its blocks' restoring included.
    pub turn: Time,
    /// From one process's last work to the next one's first, where neither has blocks to move.
    pub switch: Time,
    /// What suspending running blocks adds to that, however few. Restoring them takes as long.
    pub suspend: Time,
    /// What that takes besides for all the registers of every SM.
    pub registers: Time,
    /// The same for all their shared memory.
    pub shared_memory: Time,
    /// Whether the driver offers MPS.
    pub mps: bool,
}

/// What a process's blocks hold of the GPU.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Held {
    pub registers: f64,
    pub shared_memory: f64,
    /// The most bytes of shared memory that one warp has to itself.
    pub shared_per_warp: f64,
}

impl Device {
    /// Whether processes can be MPS clients, with priorities and shares of the SMs.
    pub fn has_mps(&self) -> bool {
        self.sharing.mps && self.gpu.compute_capability >= (7, 0)
    }

    /// **Rule: a share caps a client's SMs, rounded down to whole pairs.** Recordings: `mps-share-*`.
    ///
    /// The SMs that an MPS client may use with a share of so many percent.
    pub fn sms_of_share(&self, percent: f64) -> u32 {
        let sms = self.gpu.sms();
        let pairs = (f64::from(sms / SMS_PER_TPC) * percent / 100.0 + 1e-9) as u32;
        let fewest = self.partitions.map_or(SMS_PER_TPC, |it| it.smallest);
        (pairs * SMS_PER_TPC).max(fewest).min(sms)
    }

    /// **Rule: a share caps a client in each GPC too.** It spreads evenly over all GPCs but one, and
    /// may have one pair more than that in any. So what the first client leaves free lies mostly in
    /// the last GPC, where the next cannot use it all. Recordings: `mps-shares-*`.
    ///
    /// For clients with these SMs that all have work, how many each finds free as it comes.
    pub(crate) fn sms_found_free(&self, clients: &[u32]) -> Vec<u32> {
        // The hardware lends single pairs of its last GPC out as GPCs of their own.
        let largest = self.gpu.gpcs.iter().copied().max().unwrap_or(0);
        let (mut free, small): (Vec<u32>, Vec<u32>) =
            (self.gpu.gpcs.iter()).partition(|&&sms| 2 * sms > largest);
        free.extend(small.into_iter().reduce(|a, b| a + b));
        let even = |sms: u32| sms.div_ceil(SMS_PER_TPC * (free.len() as u32 - 1).max(1));
        let evens = Vec::from_iter(clients.iter().map(|&sms| even(sms)));
        let take = |(&sms, even): (&u32, u32)| {
            let mut left = sms;
            for most in [even, 1] {
                for gpc in &mut free {
                    let taken = left.min(*gpc).min(most * SMS_PER_TPC);
                    (*gpc, left) = (*gpc - taken, left - taken);
                }
            }
            sms - left
        };
        clients.iter().zip(evens).map(take).collect()
    }

    /// **Rule: a switch takes longer the more the blocks hold.** Their own warps read their shared
    /// memory back, so few warps with much of it take long. Recordings: `switch-*`.
    ///
    /// What suspending these blocks takes, and what restoring them does.
    pub(crate) fn time_to_move(&self, held: &Held) -> [Time; 2] {
        if held.registers == 0.0 {
            return [Time::ZERO; 2];
        }
        let (costs, sms) = (&self.sharing, f64::from(self.gpu.sms()));
        let of_all = |amount: f64, each: u32| amount / f64::from(each.max(1)) / sms;
        let registers = (costs.registers).scaled(of_all(held.registers, self.sm.registers));
        let shared =
            (costs.shared_memory).scaled(of_all(held.shared_memory, self.sm.largest_carveout()));
        let in_trips = (self.memory.latency).scaled(held.shared_per_warp / BYTES_PER_TRIP);
        [shared, shared.max(in_trips)].map(|shared| costs.suspend + registers + shared)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_get_the_sms_that_an_h100_gave_them() {
        let h100 = Device::built_in("h100-sxm").unwrap();
        let shares = [5.0, 10.0, 25.0, 50.0, 75.0, 90.0, 100.0];
        assert_eq!(
            shares.map(|it| h100.sms_of_share(it)),
            [8, 12, 32, 66, 98, 118, 132]
        );
        let beside_98 = [12, 26, 32, 38, 52, 66, 98].map(|sms| h100.sms_found_free(&[98, sms])[1]);
        // The GPU gave the second of them one pair more.
        assert_eq!(beside_98, [12, 26 - 2, 26, 26, 28, 30, 34]);
    }
}
