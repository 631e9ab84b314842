//! **Rule: ready kernels stand in line by priority, then by arrival, and only the front one places blocks.**
//!
//! While the front kernel's next block fits nowhere, nothing behind it starts, and the SMs drain.
//! A running block is never stopped. Recordings: `priority-*`, `equal-order`, `urgent-chain`.

use std::ops::Range;

use super::launch::Wait;
use super::launches::Launches;
use super::partitions::Domain;
use crate::{Obstacle, Resource, Time};

/// The launches of one domain that have blocks left to place, the front one first.
#[derive(Default)]
pub(super) struct Line {
    waiting: Vec<usize>,
}

impl Line {
    #[inline]
    pub(super) fn front(&self) -> Option<usize> {
        self.waiting.first().copied()
    }

    /// The front launch, unless one that goes before it waits in the line that this one stands `behind`.
    #[inline]
    pub(super) fn placing(&self, behind: Option<&Self>, launches: &Launches) -> Option<usize> {
        self.front()
            .filter(|&id| Self::ahead_of(id, behind, launches).is_none())
    }

    #[inline]
    fn ahead_of(id: usize, behind: Option<&Self>, launches: &Launches) -> Option<usize> {
        (behind?.front()).filter(|&it| launches[it].rank() <= launches[id].rank())
    }

    /// **Rule: the GPCs that are too small for the front launch's clusters go to the next launch.**
    /// Gives that launch, unless it has clusters too, and their SMs. Recording: `programs-3015-31`.
    #[inline]
    pub(super) fn passing(
        &self,
        domain: &Domain,
        launches: &Launches,
    ) -> Option<(usize, Range<usize>)> {
        let &[front, next] = self.waiting.first_chunk()?;
        let size = launches[front].kernel.cluster as usize;
        let too_small = domain.gpcs.iter().rev().take_while(|gpc| gpc.len() < size);
        let sms = too_small.last()?.start..domain.sms.end;
        (launches[next].kernel.cluster == 1 && domain.behind.is_none()).then_some((next, sms))
    }

    /// Puts a launch in its place, and says whether that is the front.
    pub(super) fn join(&mut self, id: usize, launches: &mut Launches, now: Time) -> bool {
        let priority = launches[id].request.priority;
        let place = self
            .waiting
            .partition_point(|&other| launches[other].request.priority <= priority);
        if let Some(front) = self.front().filter(|_| place == 0) {
            self.close_waits(front, launches, now);
        }
        self.waiting.insert(place, id);
        if let Some(&behind) = self.waiting.get(place.max(1)) {
            launches[behind].begin_wait(Wait::Behind, now);
        }
        place == 0
    }

    /// Names the cause for each front launch that stands behind one of another line.
    #[inline]
    pub(super) fn note_held(lines: &[Self], domains: &[Domain], launches: &mut Launches) {
        for (line, domain) in lines.iter().zip(domains) {
            if let Some(id) = line.front()
                && let Some(ahead) =
                    Self::ahead_of(id, domain.behind.map(|it| &lines[it]), launches)
            {
                launches[id].blocked_by = Some((launches[ahead].obstacle(), Resource::Warps));
            }
        }
    }

    /// The front launch, of any line, whose blocks leave the scheduler no pause.
    pub(super) fn flood(lines: &[Self], launches: &Launches) -> Option<Obstacle> {
        let mut fronts = lines
            .iter()
            .filter_map(|line| Some(&launches[line.front()?]));
        let flood =
            fronts.find(|it| it.floods && !it.request.parked && 2 * it.resident > it.capacity);
        flood.map(|launch| launch.obstacle())
    }

    /// Accounts for the time that the others have stood behind a launch that leaves the front. One
    /// that fits in a single wave stood there only for want of room, so what took that is the cause.
    fn close_waits(&self, front: usize, launches: &mut Launches, now: Time) {
        let launch = &launches[front];
        let root = launch
            .blocked_by
            .filter(|_| launch.kernel.grid <= launch.capacity);
        let obstacle = root.map_or(launch.obstacle(), |(obstacle, _)| obstacle);
        for &id in self.waiting.iter().filter(|&&id| id != front) {
            launches[id].stood_behind(obstacle, now);
        }
    }

    /// Removes a launch whose last block has been placed: the front one, or one that has passed it.
    pub(super) fn leave(&mut self, placed: usize, launches: &mut Launches, now: Time) {
        if let Some(front) = self.front().filter(|&it| it != placed) {
            self.close_waits(front, launches, now);
            self.waiting.remove(1);
            return launches[placed].begin_wait(Wait::None, now);
        }
        self.waiting.remove(0);
        launches[placed].begin_wait(Wait::None, now);
        self.close_waits(placed, launches, now);
        if let Some(next) = self.front() {
            launches[next].begin_wait(Wait::Room, now);
        }
    }
}
