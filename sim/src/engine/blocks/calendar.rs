//! The running blocks, in the order of their ends.

use std::collections::BTreeMap;

/// A bucket is two to this power of picoseconds wide, so a turn of the wheel is about 4 ms.
const WIDTH_BITS: u32 = 21;
const WORDS: usize = 32;
const BUCKETS: usize = 64 * WORDS;
/// A bucket's memory is used again, up to this many entries.
const KEPT_CAPACITY: usize = 256;

/// Entries with their times, in the order of insertion.
pub(super) type Bucket<T> = Vec<(u64, T)>;

/// A priority queue by time, and among equal times by the order of insertion.
///
/// It is a timing wheel of unsorted buckets, with a tree for what lies beyond one turn. A bucket is
/// sorted when it is opened, after the caller has had the entries whose order doesn't matter.
pub(super) struct Calendar<T> {
    /// The wheel holds the buckets from this one on, counted from time zero.
    origin: u64,
    /// The first bucket that has entries and is not open.
    next_bucket: u64,
    wheel: Box<[Bucket<T>; BUCKETS]>,
    in_use: [u64; WORDS],
    words_in_use: u32,
    spare: Vec<Bucket<T>>,
    far: BTreeMap<u64, Bucket<T>>,
    /// The bucket before `origin`, and the keys of what is left of it, the earliest last.
    open: Bucket<T>,
    keys: Vec<u64>,
    bins: Vec<u32>,
}

/// It sorts by the time within the bucket, and then by the index.
#[inline]
fn key(time: u64, index: usize) -> u64 {
    (time % (1 << WIDTH_BITS)) << 32 | index as u64
}

impl<T: Copy> Calendar<T> {
    pub(super) fn new() -> Self {
        Self {
            origin: 0,
            next_bucket: u64::MAX,
            wheel: Box::new([const { Vec::new() }; BUCKETS]),
            in_use: [0; WORDS],
            words_in_use: 0,
            spare: Vec::new(),
            far: BTreeMap::new(),
            open: Vec::new(),
            keys: Vec::new(),
            bins: Vec::new(),
        }
    }

    /// Whether the earliest entry is known, and can be taken.
    #[inline]
    pub(super) fn is_open(&self) -> bool {
        !self.keys.is_empty()
    }

    /// The earliest time if it is open, and else one that no entry is before. None is `u64::MAX`.
    #[inline]
    pub(super) fn next_time(&self) -> u64 {
        match self.keys.last() {
            Some(key) => (self.origin - 1) << WIDTH_BITS | key >> 32,
            None if self.next_bucket == u64::MAX => u64::MAX,
            None => self.next_bucket << WIDTH_BITS,
        }
    }

    /// Says that entries will lie after `now`, so that the wheel reaches them after a long pause.
    #[inline]
    pub(super) fn turn_to(&mut self, now: u64) {
        if !self.is_open() {
            self.origin = self.origin.max(self.next_bucket.min(now >> WIDTH_BITS));
        }
    }

    /// `time` must not lie before the open bucket.
    #[inline]
    pub(super) fn push(&mut self, time: u64, entry: T) {
        let number = time >> WIDTH_BITS;
        let bucket = &mut self.wheel[number as usize % BUCKETS];
        if number.wrapping_sub(self.origin) < BUCKETS as u64 && bucket.len() < bucket.capacity() {
            bucket.push((time, entry));
        } else {
            self.bucket_for(time).push((time, entry));
        }
    }

    /// The bucket to which an entry must now be added, where that is not at hand.
    #[inline(never)]
    fn bucket_for(&mut self, time: u64) -> &mut Bucket<T> {
        let number = time >> WIDTH_BITS;
        if number < self.origin {
            // The rounding of a clock can give a time just before the bucket.
            let key = key(time.max((self.origin - 1) << WIDTH_BITS), self.open.len());
            let place = self.keys.partition_point(|&other| other > key);
            self.keys.insert(place, key);
            return &mut self.open;
        }
        self.next_bucket = self.next_bucket.min(number);
        if number - self.origin >= BUCKETS as u64 {
            return self.far.entry(number).or_default();
        }
        let at = number as usize % BUCKETS;
        let bucket = &mut self.wheel[at];
        if bucket.is_empty() {
            *bucket = self.spare.pop().unwrap_or_default();
            self.in_use[at / 64] |= 1 << (at % 64);
            self.words_in_use |= 1 << (at / 64);
        }
        bucket
    }

    /// The earliest entry and its time, if it is open and no other has the same time.
    #[inline]
    pub(super) fn lone(&self) -> Option<&(u64, T)> {
        match self.keys[..] {
            [.., second, first] if (first ^ second) >> 32 == 0 => None,
            [.., first] => self.open.get(first as u32 as usize),
            [] => None,
        }
    }

    /// The open entries of the earliest time.
    pub(super) fn earliest(&self) -> impl Iterator<Item = &T> {
        let first = self.keys.last().map(|key| key >> 32);
        let keys = self.keys.iter().rev();
        keys.take_while(move |&key| Some(key >> 32) == first)
            .map(|&key| &self.open[key as u32 as usize].1)
    }

    /// Takes the earliest entry, if it is open.
    #[inline]
    pub(super) fn pop(&mut self) -> Option<T> {
        Some(self.open.get(self.keys.pop()? as u32 as usize)?.1)
    }

    /// Offers each entry up to `until` to `take`, in no order, and keeps those that it refuses.
    pub(super) fn offer_until(&mut self, until: u64, mut take: impl FnMut(u64, &T) -> bool) {
        let mut take = |time, entry: &T| time <= until && take(time, entry);
        self.keys.retain(|&key| {
            let (time, entry) = &self.open[key as u32 as usize];
            !take(*time, entry)
        });
        for number in self.next_bucket..=until >> WIDTH_BITS {
            offer(&mut self.wheel[number as usize % BUCKETS], &mut take);
            if let Some(bucket) = self.far.get_mut(&number) {
                offer(bucket, &mut take);
            }
        }
    }

    /// Takes out the next bucket, while none is open. [`Calendar::open`] must follow.
    #[inline]
    pub(super) fn take_bucket(&mut self) -> Bucket<T> {
        let (number, at) = (self.next_bucket, self.next_bucket as usize % BUCKETS);
        self.origin = number + 1;
        self.open.clear();
        let mut bucket = std::mem::take(&mut self.wheel[at]);
        self.in_use[at / 64] &= !(1 << (at % 64));
        self.words_in_use &= !(u32::from(self.in_use[at / 64] == 0) << (at / 64));
        self.next_bucket = self.distance_from(at).saturating_add(number);
        if !self.far.is_empty() {
            self.add_far(number, &mut bucket);
        }
        bucket
    }

    #[inline(never)]
    fn add_far(&mut self, number: u64, bucket: &mut Bucket<T>) {
        if let Some(earlier) = self.far.remove(&number) {
            bucket.splice(..0, earlier);
        }
        let next = self.far.keys().next();
        self.next_bucket = next.map_or(self.next_bucket, |&it| it.min(self.next_bucket));
    }

    /// Opens what is left of the bucket that was taken out.
    #[inline]
    pub(super) fn open(&mut self, mut bucket: Bucket<T>) {
        if !self.open.is_empty() {
            bucket.append(&mut self.open);
        }
        sort(&bucket, &mut self.keys, &mut self.bins);
        let mut used = std::mem::replace(&mut self.open, bucket);
        if self.spare.len() < BUCKETS {
            used.shrink_to(KEPT_CAPACITY);
            self.spare.push(used);
        }
    }

    /// How far round the wheel the next bucket in use is; `u64::MAX` where there is none.
    #[inline]
    fn distance_from(&self, at: usize) -> u64 {
        let later = self.in_use[at / 64] >> (at % 64);
        if later != 0 {
            return later.trailing_zeros().into();
        }
        if self.words_in_use == 0 {
            return u64::MAX;
        }
        let after = at / 64 + 1;
        let skipped = self
            .words_in_use
            .rotate_right(after as u32)
            .trailing_zeros();
        let word = after + skipped as usize;
        (word * 64 + self.in_use[word % WORDS].trailing_zeros() as usize - at) as u64
    }
}

/// Gives a bucket's keys, the earliest last. Times mostly spread evenly over a bucket, so dealing
/// them into as many bins as there are entries leaves little to sort.
#[inline]
fn sort<T>(bucket: &Bucket<T>, keys: &mut Vec<u64>, bins: &mut Vec<u32>) {
    const FEW: usize = 8;
    const CROWDED: u32 = 32;
    let all = bucket.iter().enumerate().rev();
    let all = all.map(|(index, entry)| key(entry.0, index));
    let count = bucket.len();
    keys.clear();
    keys.resize(count, 0);
    let keys = &mut keys[..count];
    if count <= FEW {
        keys.iter_mut()
            .zip(all)
            .for_each(|(place, key)| *place = key);
    } else {
        let bin = |key: u64| (((key >> 32) * count as u64) >> WIDTH_BITS) as usize;
        bins.clear();
        bins.resize(count, 0);
        let bins = &mut bins[..count];
        all.clone().for_each(|key| bins[bin(key)] += 1);
        let (mut before, mut sizes) = (0, 0);
        for size in bins.iter_mut().rev() {
            sizes |= *size;
            before += std::mem::replace(size, before);
        }
        for key in all {
            let place = &mut bins[bin(key)];
            keys[*place as usize] = key;
            *place += 1;
        }
        if sizes >= CROWDED {
            return keys.sort_unstable_by(|a, b| b.cmp(a));
        }
    }
    for mut place in 1..count {
        let key = keys[place];
        while place > 0 && keys[place - 1] < key {
            keys[place] = keys[place - 1];
            place -= 1;
        }
        keys[place] = key;
    }
}

/// Offers each of a bucket's entries to `take`, and keeps those that it refuses.
#[inline]
pub(super) fn offer<T: Copy>(bucket: &mut Bucket<T>, mut take: impl FnMut(u64, &T) -> bool) {
    // `Vec::retain` is not inlined, which costs more than the work on an entry.
    let (entries, mut kept) = (&mut bucket[..], 0);
    for index in 0..entries.len() {
        if !take(entries[index].0, &entries[index].1) {
            entries[kept] = entries[index];
            kept += 1;
        }
    }
    bucket.truncate(kept);
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    /// Ties, crowded buckets, the far side of the wheel, and beyond it.
    fn delay() -> impl Strategy<Value = u64> {
        let (width, turn) = (1 << WIDTH_BITS, (BUCKETS as u64) << WIDTH_BITS);
        let far_ties = (0..3u64).prop_map(move |step| turn + step * width - width);
        prop_oneof![3 => 0..4u64, 2 => 0..9 * width, 1 => 0..2 * turn, 1 => far_ties]
    }

    proptest! {
        #![proptest_config(crate::engine::tests::seeded(128))]
        #[test]
        fn it_gives_entries_by_time_and_then_by_insertion(
            actions in prop::collection::vec((0..8, delay()), 0..400),
            pops in 2..6,
        ) {
            let (mut calendar, mut twin) = (Calendar::new(), BTreeSet::<(u64, usize)>::new());
            let (mut now, mut last) = (0, 0);
            for (order, (action, delay)) in actions.into_iter().enumerate() {
                if action < pops && let Some(&(time, entry)) = twin.first() {
                    if !calendar.is_open() {
                        let bucket = calendar.take_bucket();
                        calendar.open(bucket);
                    }
                    let together: Vec<_> = twin.iter().filter(|it| it.0 == time).map(|it| &it.1).collect();
                    prop_assert_eq!(calendar.lone().is_some(), together.len() == 1);
                    prop_assert_eq!(calendar.earliest().collect::<Vec<_>>(), together);
                    prop_assert_eq!((calendar.next_time(), calendar.pop()), (time, Some(entry)));
                    twin.pop_first();
                    now = time;
                } else {
                    last = if action == 7 { now.max(last) } else { now + delay };
                    calendar.turn_to(now);
                    calendar.push(last, order);
                    twin.insert((last, order));
                }
                prop_assert!(calendar.next_time() <= twin.first().map_or(u64::MAX, |first| first.0));
                prop_assert_eq!(calendar.next_time() == u64::MAX, twin.is_empty());
            }
        }
    }
}
