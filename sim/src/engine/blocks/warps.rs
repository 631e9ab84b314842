//! **Rule: warp slots and registers belong to an SM's sub-partitions.** A block's warps go evenly to
//! all of them, and those left over to the ones with the most room. Recordings: `limit-*`.
//!
//! A sub-partition's free registers count as one piece here; the hardware may fragment them.
//!
//! This runs for every block, so all four sub-partitions are worked on at once, as fields of a word.

use super::divisor::Divisor;
use crate::Device;

/// A sub-partition is 32 bits: its free warp slots, and from this bit on its free registers.
const REGISTERS: u32 = 9;
/// A bit above each of the two, which a subtraction clears where it takes more than there is.
const WARP_GUARD: u32 = 8;
const REGISTER_GUARD: u32 = 30;
const HALVES: u64 = 1 << 32 | 1;
const GUARDS: u64 = HALVES << WARP_GUARD | HALVES << REGISTER_GUARD;
const QUARTERS: u64 = HALVES << 16 | HALVES;

/// A number of warps for each sub-partition, in the low byte of its quarter of the word.
pub(super) type Counts = u64;

/// What one block takes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Needs {
    /// One warp, as a sub-partition counts it.
    warp: u64,
    /// The warps that go to every sub-partition, and those that are left over.
    even: u32,
    odd: u32,
    /// One for each sub-partition that the SM has.
    parts: Counts,
    /// The even warps as counts, and they and one warp as a word of [`Warps`].
    even_counts: Counts,
    even_word: u64,
    warp_word: u64,
    per_warp: Divisor,
    per_even: Divisor,
    per_block: Divisor,
}

impl Needs {
    /// For `warps` that each take so many units of `registers`.
    pub(super) fn new(warps: u32, registers: u32, sub_partitions: u32) -> Self {
        let (registers, even) = (registers.max(1), warps / sub_partitions);
        let warp = u64::from(registers) << REGISTERS | 1;
        let parts = QUARTERS >> (16 * (4 - sub_partitions));
        Self {
            warp,
            even,
            odd: warps % sub_partitions,
            parts,
            even_counts: parts * u64::from(even),
            even_word: warp * u64::from(even) * HALVES,
            warp_word: warp * HALVES,
            per_warp: Divisor::new(registers),
            per_even: Divisor::new(even),
            per_block: Divisor::new(warps),
        }
    }
}

/// What the sub-partitions have free: the first and third in one word, the others in the second.
/// One that the SM doesn't have stays empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Warps([u64; 2]);

impl Warps {
    pub(super) fn empty(device: &Device) -> Self {
        let limits = &device.sm;
        let registers = limits.registers / limits.sub_partitions / limits.register_unit;
        let part = (registers << REGISTERS) | (limits.warps / limits.sub_partitions);
        Self([(u64::from(part) * HALVES) | GUARDS; 2])
    }

    /// Whether one more block fits.
    #[inline]
    pub(super) fn fits(&self, needs: &Needs) -> bool {
        let (a, b) = (self.0[0] - needs.even_word, self.0[1] - needs.even_word);
        let holds_even = a & b & GUARDS == GUARDS;
        if needs.odd == 0 || !holds_even {
            return holds_even;
        }
        let holds_another = |word: u64| {
            let left = word.wrapping_sub(needs.warp_word);
            left >> WARP_GUARD & left >> REGISTER_GUARD & HALVES
        };
        let open = (holds_another(a) | holds_another(b) << 16) & needs.parts;
        sum(open) >= needs.odd
    }

    /// How many more blocks fit, up to `most`.
    #[inline]
    pub(super) fn room(&self, needs: &Needs, most: u32) -> u32 {
        if needs.odd == 0 {
            let [a, b] = self.0.map(|word| word & !GUARDS);
            let parts = [a as u32, b as u32, (a >> 32) as u32, (b >> 32) as u32];
            let slots = parts
                .iter()
                .fold(u8::MAX, |least, &part| least.min(part as u8));
            let registers = parts.into_iter().fold(u32::MAX, u32::min) >> REGISTERS;
            let warps = needs.per_warp.times_in(registers).min(slots.into());
            return needs.per_even.times_in(warps).min(most);
        }
        let rooms = self.rooms(needs);
        let by_even = match needs.even {
            0 => most,
            _ => (needs.per_even).times_in(rooms.into_iter().fold(u32::MAX, u32::min)),
        };
        let rooms = packed(rooms) & (needs.parts * 0xff);
        let mut blocks = (needs.per_block.times_in(sum(rooms))).min(by_even.min(most));
        // A sub-partition takes at most one of each block's left-over warps.
        let holds = |blocks: u32| {
            let left = rooms - needs.even_counts * u64::from(blocks);
            let surplus = (left | QUARTERS << 15) - QUARTERS * u64::from(blocks);
            let has_surplus = (surplus >> 15 & QUARTERS) * 0xff;
            sum(left - (surplus & has_surplus)) >= blocks * needs.odd
        };
        while !holds(blocks) {
            blocks -= 1;
        }
        blocks
    }

    /// Begins to seat blocks of one shape, one after another.
    #[inline]
    pub(super) fn spread(&self, needs: &Needs) -> Spread {
        /// Of sub-partitions with equal room, the first wins.
        const TIES: u64 = 1 << 32 | 2 << 16 | 3;
        match needs.odd {
            0 => Spread(0),
            _ => Spread((packed(self.rooms(needs)) & (needs.parts * 0xff)) << 2 | TIES),
        }
    }

    #[inline]
    pub(super) fn take(&mut self, needs: &Needs, counts: Counts) {
        self.0[0] -= (counts & (HALVES * 0xff)) * needs.warp;
        self.0[1] -= (counts >> 16 & (HALVES * 0xff)) * needs.warp;
    }

    #[inline]
    pub(super) fn give_back(&mut self, needs: &Needs, counts: Counts) {
        self.0[0] += (counts & (HALVES * 0xff)) * needs.warp;
        self.0[1] += (counts >> 16 & (HALVES * 0xff)) * needs.warp;
    }

    #[inline]
    pub(super) fn free_slots(&self, needs: &Needs) -> u32 {
        let [a, b] = self.0.map(|word| word & (HALVES * 0xff));
        sum((a | b << 16) & (needs.parts * 0xff))
    }

    /// Whether its registers hold fewer further warps of this shape than its slots do.
    pub(super) fn is_short_of_registers(&self, needs: &Needs) -> bool {
        let limits = &self.limits(needs)[..sum(needs.parts) as usize];
        limits.iter().map(|limit| limit.1).sum::<u32>() < self.free_slots(needs)
    }

    #[inline]
    fn limits(&self, needs: &Needs) -> [(u32, u32); 4] {
        let [a, b] = self.0.map(|word| word & !GUARDS);
        let limit = |part: u64| {
            let registers = needs.per_warp.times_in(part as u32 >> REGISTERS);
            (u32::from(part as u8), registers)
        };
        [limit(a), limit(b), limit(a >> 32), limit(b >> 32)]
    }

    #[inline]
    fn rooms(&self, needs: &Needs) -> [u32; 4] {
        let [a, b, c, d] = self.limits(needs);
        [a.0.min(a.1), b.0.min(b.1), c.0.min(c.1), d.0.min(d.1)]
    }
}

/// The sub-partitions' ranks by room, each in a quarter of the word.
pub(super) struct Spread(u64);

impl Spread {
    /// Where the warps of so many further blocks go, which must fit.
    #[inline]
    pub(super) fn next(&mut self, needs: &Needs, blocks: u32) -> Counts {
        let mut counts = needs.even_counts * u64::from(blocks);
        if needs.odd == 0 {
            return counts;
        }
        for _ in 0..blocks {
            let ranks = self.0;
            let beats = |by| ((ranks | QUARTERS << 15) - ranks.rotate_left(by)) >> 15 & QUARTERS;
            let beaten = beats(16) + beats(32) + beats(48);
            let chosen = (beaten + QUARTERS * u64::from(needs.odd)) >> 2 & QUARTERS;
            self.0 -= chosen << 2;
            counts += chosen;
        }
        counts
    }
}

#[inline]
fn packed([a, b, c, d]: [u32; 4]) -> Counts {
    u64::from(a | b << 16) | u64::from(c | d << 16) << 32
}

#[inline]
fn sum(counts: Counts) -> u32 {
    (counts.wrapping_mul(QUARTERS) >> 48) as u32
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The rule in plain words, on each sub-partition's free slots and registers.
    fn seat(free: &mut Vec<(u32, u32)>, warps: u32, registers: u32) -> Option<Counts> {
        let (mut left, parts) = (free.clone(), free.len());
        let mut order: Vec<usize> = (0..parts).collect();
        order.sort_by_key(|&part| std::cmp::Reverse(free[part].0.min(free[part].1 / registers)));
        let mut counts = 0;
        for &part in order.iter().cycle().take(warps as usize) {
            left[part].0 = left[part].0.checked_sub(1)?;
            left[part].1 = left[part].1.checked_sub(registers)?;
            counts += 1 << (16 * part);
        }
        *free = left;
        Some(counts)
    }

    proptest! {
        #![proptest_config(crate::engine::tests::seeded(500))]
        #[test]
        fn the_packed_arithmetic_follows_the_rule(
            parts in 1..=4u32,
            (slots, registers) in prop_oneof![Just((16, 64)), Just((32, 1 << 18)), (1..=32u32, 1..3_000u32)],
            shapes in prop::collection::vec((prop_oneof![1..8u32, 1..=32u32], prop_oneof![1..33u32, 1..9_216u32], 1..4u32), 1..12),
        ) {
            let mut device = Device::built_in("h100-sxm").unwrap();
            (device.sm.sub_partitions, device.sm.register_unit) = (parts, 1);
            (device.sm.warps, device.sm.registers) = (slots * parts, registers * parts);
            let (mut packed, mut plain) = (Warps::empty(&device), vec![(slots, registers); parts as usize]);
            let mut taken = Vec::new();
            for (warps, registers, wanted) in shapes {
                let (needs, mut trial) = (Needs::new(warps, registers, parts), plain.clone());
                let room = (0..64).map_while(|_| seat(&mut trial, warps, registers)).count() as u32;
                prop_assert_eq!((packed.room(&needs, 64), packed.fits(&needs)), (room, room > 0));
                let blocks = room.min(wanted);
                let counts = packed.spread(&needs).next(&needs, blocks);
                prop_assert_eq!(Some(counts), (0..blocks).map(|_| seat(&mut plain, warps, registers)).sum());
                packed.take(&needs, counts);
                taken.push((needs, counts));
            }
            taken.iter().for_each(|(needs, counts)| packed.give_back(needs, *counts));
            prop_assert_eq!(packed, Warps::empty(&device));
        }
    }
}
