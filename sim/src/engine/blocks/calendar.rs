//! The running blocks, in the order of their ends.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

const BUCKETS: usize = 1 << 17;
const WORDS: usize = BUCKETS / 64;
/// An entry that would stand further back than this in its bucket goes to the heap.
const LONGEST_WALK: u32 = 12;
const NO_SLOT: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    time: u64,
    order: u64,
    slot: u32,
}

#[derive(Clone, Copy)]
struct Slot<T> {
    time: u64,
    order: u64,
    /// The next in its bucket.
    next: u32,
    /// For the first in a bucket, the last.
    last: u32,
    entry: T,
}

/// A priority queue by time, and among equal times by the order of insertion.
///
/// It is a timing wheel, whose buckets are sorted lists, so that a push and a pop take constant
/// time. What lies beyond one turn of the wheel, or would crowd a bucket, goes to a heap instead.
pub(super) struct Calendar<T> {
    slots: Vec<Slot<T>>,
    free: Vec<u32>,
    inserted: u64,
    /// A bucket is two to this power wide.
    shift: u32,
    /// The wheel holds the buckets from this one on, counted from time zero.
    origin: u64,
    /// The first slot of each bucket that `in_use` marks.
    firsts: Box<[u32; BUCKETS]>,
    in_use: Box<[u64; WORDS]>,
    words_in_use: [u64; WORDS / 64],
    /// The earliest times on the wheel and in the heap.
    wheel_time: u64,
    heap_time: u64,
    wheel_slot: u32,
    heap: BinaryHeap<Reverse<Key>>,
}

fn zeroed<T: Clone + Default, const N: usize>() -> Box<[T; N]> {
    // Zeroed pages cost nothing until they are used; `Box::new` would write them all.
    let Ok(array) = vec![T::default(); N].try_into() else {
        unreachable!("the vector has the array's length")
    };
    array
}

impl<T: Copy> Calendar<T> {
    /// A calendar that is fastest for entries up to `reach` ahead.
    pub(super) fn new(reach: u64) -> Self {
        Self {
            slots: Vec::new(),
            free: Vec::new(),
            inserted: 0,
            shift: (reach / BUCKETS as u64).max(1).next_power_of_two().ilog2(),
            origin: 0,
            firsts: zeroed(),
            in_use: zeroed(),
            words_in_use: [0; WORDS / 64],
            wheel_time: u64::MAX,
            heap_time: u64::MAX,
            wheel_slot: 0,
            heap: BinaryHeap::new(),
        }
    }

    /// The earliest time; `u64::MAX` when there is none.
    #[inline]
    pub(super) fn next_time(&self) -> u64 {
        self.wheel_time.min(self.heap_time)
    }

    /// Says that entries will lie after `now`, and that none is due before it.
    #[inline]
    pub(super) fn turn_to(&mut self, now: u64) {
        self.origin = self.origin.max(now.min(self.next_time()) >> self.shift);
    }

    #[inline(always)]
    pub(super) fn push(&mut self, time: u64, entry: T) {
        let slot = self.free.pop().unwrap_or_else(|| self.add_slot(entry));
        self.slots[slot as usize].entry = entry;
        self.enter(slot, time);
    }

    /// Takes out the earliest entry, which must exist. Its slot is then either entered again or freed.
    #[inline(always)]
    pub(super) fn take(&mut self) -> u32 {
        self.origin = self.origin.max(self.next_time() >> self.shift);
        if self.wheel_time < self.heap_time || self.wheel_wins_tie() {
            self.unlink_first()
        } else {
            self.pop_from_heap()
        }
    }

    #[inline(always)]
    pub(super) fn entry(&mut self, slot: u32) -> &mut T {
        &mut self.slots[slot as usize].entry
    }

    #[inline(always)]
    pub(super) fn free(&mut self, slot: u32) {
        self.free.push(slot);
    }

    #[inline(always)]
    pub(super) fn enter(&mut self, slot: u32, time: u64) {
        self.inserted += 1;
        let own = &mut self.slots[slot as usize];
        (own.time, own.order, own.next, own.last) = (time, self.inserted, NO_SLOT, slot);
        let bucket = time >> self.shift;
        if bucket.wrapping_sub(self.origin) >= BUCKETS as u64
            || !self.link(bucket as usize % BUCKETS, slot, time)
        {
            self.push_on_heap(slot, time);
        } else if time < self.wheel_time {
            (self.wheel_time, self.wheel_slot) = (time, slot);
        }
    }

    #[cold]
    fn add_slot(&mut self, entry: T) -> u32 {
        self.slots.push(Slot {
            time: 0,
            order: 0,
            next: NO_SLOT,
            last: NO_SLOT,
            entry,
        });
        self.slots.len() as u32 - 1
    }

    #[inline(never)]
    fn wheel_wins_tie(&self) -> bool {
        let is_later = |Reverse(first): &Reverse<Key>| {
            first.order > self.slots[self.wheel_slot as usize].order
        };
        self.wheel_time == self.heap_time && self.heap.peek().is_none_or(is_later)
    }

    #[inline(never)]
    fn push_on_heap(&mut self, slot: u32, time: u64) {
        let order = self.inserted;
        self.heap.push(Reverse(Key { time, order, slot }));
        self.heap_time = self.heap_time.min(time);
    }

    #[inline(never)]
    fn pop_from_heap(&mut self) -> u32 {
        let first = self.heap.pop();
        self.heap_time = self.heap.peek().map_or(u64::MAX, |next| next.0.time);
        first.map_or(NO_SLOT, |first| first.0.slot)
    }

    /// Puts an entry into its bucket, unless that is crowded.
    #[inline(always)]
    fn link(&mut self, bucket: usize, slot: u32, time: u64) -> bool {
        let (word, bit) = (bucket / 64, 1 << (bucket % 64));
        if self.in_use[word] & bit == 0 {
            self.in_use[word] |= bit;
            self.words_in_use[word / 64] |= 1 << (word % 64);
            self.firsts[bucket] = slot;
            return true;
        }
        let first = self.firsts[bucket] as usize;
        let last = self.slots[first].last;
        let mut before = first;
        if self.slots[last as usize].time <= time {
            (before, self.slots[first].last) = (last as usize, slot);
        } else if time < self.slots[first].time {
            let own = &mut self.slots[slot as usize];
            (own.next, own.last) = (first as u32, last);
            self.firsts[bucket] = slot;
            return true;
        } else {
            let mut walked = 0;
            while let next = self.slots[before].next as usize
                && self.slots[next].time <= time
            {
                (before, walked) = (next, walked + 1);
                if walked == LONGEST_WALK {
                    return false;
                }
            }
        }
        self.slots[slot as usize].next = std::mem::replace(&mut self.slots[before].next, slot);
        true
    }

    #[inline(always)]
    fn unlink_first(&mut self) -> u32 {
        let first = self.wheel_slot;
        let bucket = (self.wheel_time >> self.shift) as usize % BUCKETS;
        let mut next = self.slots[first as usize].next;
        if next == NO_SLOT {
            let word = bucket / 64;
            self.in_use[word] &= !(1 << (bucket % 64));
            self.words_in_use[word / 64] &= !(u64::from(self.in_use[word] == 0) << (word % 64));
            let Some(bucket) = self.bucket_after(bucket) else {
                self.wheel_time = u64::MAX;
                return first;
            };
            next = self.firsts[bucket];
        } else {
            self.firsts[bucket] = next;
            self.slots[next as usize].last = self.slots[first as usize].last;
        }
        (self.wheel_time, self.wheel_slot) = (self.slots[next as usize].time, next);
        first
    }

    /// The next bucket in use, round the wheel.
    #[inline(always)]
    fn bucket_after(&self, bucket: usize) -> Option<usize> {
        let (word, groups) = (bucket / 64, self.words_in_use.len());
        let later = self.in_use[word] >> (bucket % 64);
        if later != 0 {
            return Some(bucket + later.trailing_zeros() as usize);
        }
        let mut mask = !1 << (word % 64);
        for group in (word / 64..=word / 64 + groups).map(|group| group % groups) {
            let words = self.words_in_use[group] & std::mem::replace(&mut mask, u64::MAX);
            if words != 0 {
                let word = group * 64 + words.trailing_zeros() as usize;
                return Some(word * 64 + self.in_use[word].trailing_zeros() as usize);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    /// Ties, crowded buckets, the far side of the wheel, and beyond it.
    fn delay() -> impl Strategy<Value = u64> {
        let turn = 64 * BUCKETS as u64;
        prop_oneof![3 => 0..20u64, 1 => 0..9_000u64, 1 => 0..2 * turn, 1 => turn - 200..turn + 200]
    }

    proptest! {
        #![proptest_config(crate::engine::tests::seeded(128))]
        #[test]
        fn it_gives_entries_by_time_and_then_by_insertion(
            actions in prop::collection::vec((0..8, delay()), 0..400),
            pops in 2..6,
        ) {
            let (mut calendar, mut twin) = (Calendar::new(64 * BUCKETS as u64), BTreeSet::new());
            let mut now: u64 = 0;
            for (order, (action, delay)) in actions.into_iter().enumerate() {
                if action < pops && let Some((time, entry)) = twin.pop_first() {
                    let slot = calendar.take(); prop_assert_eq!(*calendar.entry(slot), entry); calendar.free(slot);
                    now = time;
                } else {
                    let time = if action == 7 { now.saturating_sub(delay % 100) } else { now + delay };
                    calendar.turn_to(now);
                    calendar.push(time, order);
                    twin.insert((time, order));
                }
                prop_assert_eq!(calendar.next_time(), twin.first().map_or(u64::MAX, |first| first.0));
            }
        }
    }
}
