//! The running blocks, in the order of their ends.

/// A priority queue by time, and among equal times by the order of insertion.
///
/// It is a tournament tree: putting an entry back with a later time, which is most of what the
/// engine does, costs one walk to the root with no branch that depends on the data.
pub(super) struct Calendar<T> {
    /// Node `n` holds the lesser of nodes `2n` and `2n + 1`; the second half are the slots.
    /// A key is the time, then the order of insertion, then the slot.
    tree: Vec<u128>,
    entries: Vec<T>,
    free: Vec<u32>,
    inserted: u64,
}

const EMPTY: u128 = u128::MAX;
const SLOT_BITS: u32 = 18;

impl<T: Copy> Calendar<T> {
    pub(super) fn new() -> Self {
        Self {
            tree: vec![EMPTY; 2],
            entries: Vec::new(),
            free: Vec::new(),
            inserted: 0,
        }
    }

    /// The earliest time; `u64::MAX` when there is none.
    #[inline]
    pub(super) fn next_time(&self) -> u64 {
        (self.tree[1] >> 64) as u64
    }

    #[inline]
    fn next_slot(&self) -> usize {
        self.tree[1] as usize & ((1 << SLOT_BITS) - 1)
    }

    /// The earliest entry, which must exist.
    #[inline]
    pub(super) fn next(&mut self) -> &mut T {
        let slot = self.next_slot();
        &mut self.entries[slot]
    }

    #[inline]
    pub(super) fn push(&mut self, time: u64, entry: T) {
        let slot = match self.free.pop() {
            Some(slot) => {
                self.entries[slot as usize] = entry;
                slot as usize
            }
            None => self.add_slot(entry),
        };
        self.schedule(slot, time);
    }

    /// Removes the earliest entry.
    #[inline]
    pub(super) fn pop(&mut self) {
        let slot = self.next_slot();
        self.free.push(slot as u32);
        self.set(slot, EMPTY);
    }

    /// Moves the earliest entry to `time`, as popping it and pushing it again would.
    #[inline]
    pub(super) fn postpone(&mut self, time: u64) {
        self.schedule(self.next_slot(), time);
    }

    #[inline]
    fn schedule(&mut self, slot: usize, time: u64) {
        self.inserted += 1;
        self.set(
            slot,
            u128::from(time) << 64 | u128::from(self.inserted << SLOT_BITS | slot as u64),
        );
    }

    #[inline]
    fn set(&mut self, slot: usize, mut key: u128) {
        let mut node = self.tree.len() / 2 + slot;
        while node > 1 {
            self.tree[node] = key;
            let sibling = self.tree[node ^ 1];
            key = std::hint::select_unpredictable(sibling < key, sibling, key);
            node /= 2;
        }
        self.tree[1] = key;
    }

    fn add_slot(&mut self, entry: T) -> usize {
        let slots = self.tree.len() / 2;
        if self.entries.len() == slots {
            let mut tree = vec![EMPTY; 4 * slots];
            tree[2 * slots..3 * slots].copy_from_slice(&self.tree[slots..]);
            for node in (1..2 * slots).rev() {
                tree[node] = tree[2 * node].min(tree[2 * node + 1]);
            }
            self.tree = tree;
        }
        self.entries.push(entry);
        self.entries.len() - 1
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::engine::tests::seeded(64))]
        #[test]
        fn it_gives_entries_by_time_and_then_by_insertion(actions in prop::collection::vec((0..4, 0..20u64), 0..300)) {
            let (mut calendar, mut twin) = (Calendar::new(), BTreeSet::new());
            for (order, (action, time)) in actions.into_iter().enumerate() {
                match action {
                    0 if twin.pop_first().is_some() => calendar.pop(),
                    1 if let Some((_, _, entry)) = twin.pop_first() => {
                        calendar.postpone(time);
                        twin.insert((time, order, entry));
                    }
                    _ => {
                        calendar.push(time, order);
                        twin.insert((time, order, order));
                    }
                }
                match twin.first() {
                    Some(&(time, _, entry)) => prop_assert_eq!((calendar.next_time(), *calendar.next()), (time, entry)),
                    None => prop_assert_eq!(calendar.next_time(), u64::MAX),
                }
            }
        }
    }
}
