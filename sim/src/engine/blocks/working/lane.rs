//! Neighbouring SMs that have the same blocks at work.

use std::ops::Range;
use std::rc::Rc;

use super::Ended;
use crate::Time;
use crate::contention::{Demand, Droop, Load, Memory};
use crate::engine::blocks::cohort::Cohort;
use crate::engine::blocks::pacing::{Fingerprint, Pacer, Pacing};
use crate::engine::blocks::sm::Seats;

/// Blocks with fewer picoseconds left than this end together.
const AN_INSTANT: f64 = 2.0;

/// What SMs put on the whole GPU: the bytes in the memory's queues, the writes among them, the
/// clock's [droop](Droop::counted), and the bytes in the L2 cache's queues. They are whole numbers, so
/// that leaving undoes entering.
pub(super) type Burden = [i64; 5];
pub(super) const IN_CACHE: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    pub(super) demand: &'a Demand,
    pub(super) start: Time,
    seats: Seats,
    pub(super) launch: u32,
    pub(super) in_a_row: u32,
    /// By how much neighbours have lengthened its waits for memory so far.
    memory_delay: f32,
}

impl<'a> Block<'a> {
    pub(super) fn new(cohort: &Cohort, demand: &'a Demand) -> Self {
        Self {
            demand,
            start: cohort.start,
            seats: cohort.seats,
            launch: cohort.launch,
            in_a_row: 1,
            memory_delay: 0.0,
        }
    }

    #[inline]
    fn ended(&self, sms: Range<usize>) -> Ended {
        Ended {
            cohort: Cohort::new(self.launch as usize, sms, self.seats, self.start),
            in_a_row: self.in_a_row,
            memory_delay: self.memory_delay.into(),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Lane<'a> {
    /// Zero where no lane begins.
    pub(super) sms: usize,
    /// Oldest first, and the share of its demand that each has still to do.
    pub(super) blocks: Vec<Block<'a>>,
    pub(super) left: Vec<f64>,
    /// When `left` was right, by the lane's own clock.
    pub(super) since: f64,
    pub(super) pacing: Rc<Pacing>,
    /// That of `pacing`, but zero until a new lane has one of its own.
    pub(super) starving: Time,
    pub(super) is_changed: bool,
    /// The blocks for which the fields below were set, and whether `pacing` is for them too.
    weighed: Fingerprint,
    is_paced: bool,
    load: Load,
    /// That of each of its SMs.
    admitted: Burden,
}

impl<'a> Lane<'a> {
    #[inline]
    pub(super) fn push(&mut self, block: Block<'a>, amount: f64) {
        self.blocks.push(block);
        self.left.push(amount);
    }

    /// Keeps this many SMs, and gives the others to `rest`.
    pub(super) fn split_into(&mut self, sms: usize, rest: &mut Self) {
        let (mut blocks, mut left) = (
            std::mem::take(&mut rest.blocks),
            std::mem::take(&mut rest.left),
        );
        blocks.clone_from(&self.blocks);
        left.clone_from(&self.left);
        *rest = Self {
            sms: std::mem::replace(&mut self.sms, sms) - sms,
            blocks,
            left,
            pacing: self.pacing.clone(),
            ..*self
        };
    }

    #[inline]
    pub(super) fn work_until(&mut self, time: f64) {
        let passed = time - self.since;
        let blocks = self.left.iter_mut().zip(&mut self.blocks);
        for ((left, block), pace) in blocks.zip(&self.pacing.blocks) {
            let done = passed * pace.rate;
            *left -= done;
            block.memory_delay += (done * pace.memory_delay) as f32;
        }
    }

    #[inline]
    fn time_to_next_end(&self) -> f64 {
        let times = self.left.iter().zip(&self.pacing.blocks);
        let times = times.map(|(left, pace)| left * pace.time);
        times.fold(
            f64::MAX,
            |least, time| if time < least { time } else { least },
        )
    }

    #[inline]
    pub(super) fn next_end(&self) -> f64 {
        self.since + self.time_to_next_end()
    }

    /// Takes out its next block to end, and any that end with it.
    #[inline]
    pub(super) fn take_ended(&mut self, first: usize, ended: &mut Vec<Ended>) {
        let due = self.time_to_next_end().max(0.0) + AN_INSTANT;
        self.take_within(first, due, |_| true, ended);
    }

    /// Takes out those of the wanted blocks that end within this time.
    #[inline]
    pub(super) fn take_within(
        &mut self,
        first: usize,
        due: f64,
        is_wanted: impl Fn(&Block) -> bool,
        ended: &mut Vec<Ended>,
    ) {
        let mut kept = 0;
        for pace in &self.pacing.blocks {
            if self.left[kept] * pace.time > due || !is_wanted(&self.blocks[kept]) {
                kept += 1;
                continue;
            }
            self.left.remove(kept);
            ended.push(self.blocks.remove(kept).ended(first..first + self.sms));
        }
    }

    /// Has the blocks of `launch` that end `within` this time give way at once to those that
    /// `follow` starts, which also do the work that they had left.
    #[inline]
    pub(super) fn renew(
        &mut self,
        first: usize,
        (launch, within): (u32, f64),
        mut follow: impl FnMut(Ended) -> (Time, f64),
    ) {
        let mut kept = 0;
        for pace in self.pacing.blocks.iter().take(self.blocks.len()) {
            if self.blocks[kept].launch != launch || self.left[kept] * pace.time > within {
                kept += 1;
                continue;
            }
            let (block, left) = (self.blocks.remove(kept), self.left.remove(kept));
            let mut ended = block.ended(first..first + self.sms);
            let (start, amount) = follow(ended);
            ended.cohort.start = start;
            self.blocks.push(Block::new(&ended.cohort, block.demand));
            self.left.push(left + amount);
        }
    }

    /// That of all its SMs.
    #[inline]
    pub(super) fn admitted(&self) -> Burden {
        self.admitted.map(|bytes| bytes * self.sms as i64)
    }

    /// Counts its load anew, unless it has only exchanged blocks that are alike.
    #[inline]
    pub(super) fn weigh(&mut self, first: usize, memory: &Memory) {
        let fingerprint = Fingerprint::of(self.blocks.iter().map(|block| block.demand));
        if std::mem::replace(&mut self.weighed, fingerprint) == fingerprint {
            return;
        }
        (self.is_paced, self.load) = (false, Load::default());
        let mut droop = Droop::default();
        for block in &self.blocks {
            self.load.add(&block.demand.load, 1.0);
            if block.demand.droop > droop {
                droop = block.demand.droop;
            }
        }
        let share = Memory::admitted(&self.load, memory.window(first..first + self.sms.max(1)));
        let (bytes, written) = (self.load.bytes * share, self.load.written * share);
        let [parts, lasting] = droop.counted();
        let in_cache = memory.cache.admitted(&self.load);
        self.admitted = [
            bytes as i64,
            written as i64,
            parts,
            lasting,
            in_cache as i64,
        ];
    }

    /// Sets its paces for a round trip of `miss`, unless those that it has still hold.
    #[inline]
    pub(super) fn pace(&mut self, first: usize, miss: f64, pacer: &mut Pacer, memory: &Memory) {
        if !std::mem::replace(&mut self.is_paced, true) || !pacer.holds(&self.pacing, miss) {
            let demands = self.blocks.iter().map(|block| block.demand);
            let window = memory.window(first..first + self.sms);
            self.pacing = pacer.pacing(demands, self.weighed, (&self.load, window));
        }
        self.starving = self.pacing.starving;
    }
}
