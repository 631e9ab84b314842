//! **Rule: a cluster goes whole to one GPC, each of its blocks to another SM,** where those have the most room.
//!
//! Where an SM can hold several of its kernel's blocks, it takes whole pairs of SMs (TPCs), so both must
//! have room. The last block of an odd cluster goes where a pair is uneven. Recordings: `cluster-*`, `pairs-*`.

use crate::device::SMS_PER_TPC;

/// How a kernel's clusters lie in a GPC, whose SMs have some `rooms` for its blocks.
#[derive(Clone, Copy)]
pub(super) struct Cluster {
    pub(super) size: u32,
    /// It takes SMs in groups of so many neighbours.
    pub(super) width: usize,
}

impl Cluster {
    pub(super) fn new(size: u32, occupancy: u32) -> Self {
        let width = if occupancy > 1 { SMS_PER_TPC } else { 1 } as usize;
        Self { size, width }
    }

    /// The least room in the groups that it would take, and all the room there; none where it doesn't fit.
    pub(super) fn offer(self, rooms: &[u32]) -> Option<(u32, u32)> {
        let open = rooms.iter().filter(|&&room| room > 0).count();
        let level = (open >= self.size as usize).then(|| self.level(rooms))??;
        Some((level, rooms.iter().sum()))
    }

    /// Takes one place on each of its SMs. The GPC must have made an offer.
    pub(super) fn take(self, rooms: &mut [u32]) {
        let least = self.level(rooms).expect("the GPC has made an offer");
        let mut at_least = self.groups() - self.above(rooms, least);
        let mut last = None;
        for (first, group) in (0..).step_by(self.width).zip(rooms.chunks_mut(self.width)) {
            let room = self.room_of(group);
            if room > least || (room == least && at_least > 0) {
                at_least -= usize::from(room == least);
                group.iter_mut().for_each(|room| *room -= 1);
                continue;
            }
            for (sm, &own) in (first..).zip(&*group) {
                last = last.max(Some((own - room, own, std::cmp::Reverse(sm))));
            }
        }
        if let Some((.., sm)) = last.filter(|_| self.size as usize > self.groups() * self.width) {
            rooms[sm.0] -= 1;
        }
    }

    fn groups(self) -> usize {
        self.size as usize / self.width
    }

    /// An SM without a partner is no group.
    pub(super) fn room_of(self, group: &[u32]) -> u32 {
        let least = group.iter().copied().min();
        least.filter(|_| group.len() == self.width).unwrap_or(0)
    }

    /// The most room that enough groups all have.
    fn level(self, rooms: &[u32]) -> Option<u32> {
        let most = rooms.iter().copied().max()?;
        (1..=most).rfind(|level| self.above(rooms, level - 1) >= self.groups())
    }

    fn above(self, rooms: &[u32], level: u32) -> usize {
        let groups = rooms.chunks(self.width);
        groups.filter(|it| self.room_of(it) > level).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_blocks_that_fill_an_sm_take_halves_of_pairs() {
        let rooms = [1, 0, 0, 1, 1, 1];
        assert!(Cluster::new(4, 1).offer(&rooms).is_some());
        assert!(Cluster::new(4, 2).offer(&rooms).is_none());
    }

    #[test]
    fn the_last_block_of_an_odd_cluster_goes_to_an_uneven_pair() {
        let mut rooms = [2, 2, 2, 2, 0, 1];
        Cluster::new(3, 2).take(&mut rooms);
        assert_eq!(rooms, [1, 1, 2, 2, 0, 0]);
    }
}
