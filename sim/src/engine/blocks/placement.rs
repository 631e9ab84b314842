//! **Rule: a block goes to the SM that could hold the most further blocks of its kernel.**
//!
//! When a wave ends, some SMs have a [lead](super::leads). Recordings: `place-*`.
//!
//! **Rule: among equals, blocks go round the GPCs, one to each pair of SMs first.** So a small grid can
//! leave a cluster no room. Recordings: `programs-4000-267`, `programs-4503-92`. Without clusters, or
//! with contending blocks, ties go to the lowest SM number here, which keeps SMs that are alike together.

use std::cmp::Reverse;
use std::ops::Range;

use super::cluster::Cluster;
use super::leads::{Leads, MOST_BLOCKS, MOST_LEAD};
use super::shape::Shape;
use super::sms::Sms;

/// An SM's room and its lead together are below this.
const MOST_LEVELS: usize = (MOST_BLOCKS + MOST_LEAD) as usize + 1;

/// A number of blocks for each of some neighbouring SMs, which are all in the same state.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub(super) first: usize,
    pub(super) sms: u32,
    pub(super) each: u32,
}

impl Span {
    pub(super) fn range(&self) -> Range<usize> {
        self.first..self.first + self.sms as usize
    }
}

/// Decides where blocks go, many at a time. It keeps its buffers between calls.
#[derive(Default)]
pub(super) struct Placer {
    /// Runs of SMs with the same room, and their lead.
    rooms: Vec<(Span, u32)>,
    pub(super) chosen: Vec<Span>,
}

impl Placer {
    /// Chooses SMs within `range` for up to `wanted` blocks, and says for how many.
    #[inline]
    pub(super) fn blocks(
        &mut self,
        sms: &mut Sms,
        range: Range<usize>,
        shape: &Shape,
        wanted: u32,
        (leads, places): (impl FnOnce() -> Leads, &[usize]),
    ) -> u32 {
        let room = self.survey(sms, range, shape);
        if room > wanted {
            self.keep(wanted, leads(), places);
        }
        room.min(wanted)
    }

    /// Chooses all the room that there is, and gives its sum.
    #[inline]
    fn survey(&mut self, sms: &mut Sms, range: Range<usize>, shape: &Shape) -> u32 {
        self.chosen.clear();
        let mut total = 0;
        sms.visit(range, |run, state| {
            let (sms, each) = (run.len() as u32, state.room(shape));
            if each > 0 {
                self.chosen.push(Span {
                    first: run.start,
                    sms,
                    each,
                });
                total += each * sms;
            }
        });
        total
    }

    /// Keeps `count` of the chosen places, as placing blocks one by one would: every SM's room and
    /// lead is cut down to one level, and the first SMs at that level take one block more.
    fn keep(&mut self, count: u32, leads: Leads, places: &[usize]) {
        self.rooms.clear();
        // How many more SMs offer a place at each level than at the next higher one.
        let (mut steps, mut level) = ([0_i32; MOST_LEVELS], 0);
        for room in self.chosen.drain(..) {
            let mut first = room.first;
            while first < room.range().end {
                let (lead, band_end) = leads.of(first);
                let alike_until = if places.is_empty() {
                    band_end
                } else {
                    first + 1
                };
                let sms = (room.range().end.min(alike_until) - first) as u32;
                self.rooms.push((Span { first, sms, ..room }, lead));
                steps[(room.each + lead) as usize] += sms as i32;
                steps[lead as usize] -= sms as i32;
                level = level.max(room.each + lead);
                first += sms as usize;
            }
        }
        let (mut extra, mut offered) = (count, steps[level as usize]);
        while let Some(left) = extra.checked_sub(offered as u32) {
            (level, extra) = (level - 1, left);
            offered += steps[level as usize];
        }
        let above = |(room, lead): &(Span, u32), level: u32| {
            (room.each + lead).saturating_sub(level).min(room.each)
        };
        if !places.is_empty() {
            self.rooms.sort_unstable_by_key(|it| places[it.0.first]);
        }
        for room in &self.rooms {
            let (each, Span { first, sms, .. }) = (above(room, level), room.0);
            let more = if above(room, level - 1) > each {
                extra.min(sms)
            } else {
                0
            };
            extra -= more;
            if more > 0 {
                self.chosen.push(Span {
                    first,
                    sms: more,
                    each: each + 1,
                });
            }
            if each > 0 && more < sms {
                self.chosen.push(Span {
                    first: first + more as usize,
                    sms: sms - more,
                    each,
                });
            }
        }
        if !places.is_empty() {
            self.chosen.sort_unstable_by_key(|it| it.first);
        }
    }

    /// Like [`Placer::blocks`], for clusters within some neighbouring GPCs, or TPCs.
    pub(super) fn clusters(
        &mut self,
        sms: &mut Sms,
        gpcs: &[Range<usize>],
        shape: &Shape,
        cluster: Cluster,
        wanted: u32,
    ) -> u32 {
        let domain = gpcs[0].start..gpcs[gpcs.len() - 1].end;
        if self.survey(sms, domain.clone(), shape) < cluster.size {
            self.chosen.clear();
            return 0;
        }
        let mut rooms = vec![0; domain.end];
        for span in self.chosen.drain(..) {
            rooms[span.range()].fill(span.each);
        }
        let before = rooms.clone();
        let mut offers: Vec<_> = gpcs
            .iter()
            .map(|gpc| cluster.offer(&rooms[gpc.clone()]))
            .collect();
        let mut count = 0;
        while count < wanted
            && let Some((Some(_), Reverse(best))) = offers.iter().zip((0..).map(Reverse)).max()
        {
            let rooms = &mut rooms[gpcs[best].clone()];
            cluster.take(rooms);
            offers[best] = cluster.offer(rooms);
            count += cluster.size;
        }
        for sm in domain {
            let each = before[sm] - rooms[sm];
            match self.chosen.last_mut() {
                Some(last)
                    if last.range().end == sm
                        && last.each == each
                        && sms.are_one_run(last.first, sm) =>
                {
                    last.sms += 1
                }
                _ if each > 0 => self.chosen.push(Span {
                    first: sm,
                    sms: 1,
                    each,
                }),
                _ => {}
            }
        }
        count
    }
}
