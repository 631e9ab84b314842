//! **Rule: warp slots and registers belong to an SM's sub-partitions, which take warps strictly in turn.**
//!
//! So a block waits while the next sub-partition is full, though the others have room. That happens only
//! with *lopsided* blocks, whose warps are no multiple of the sub-partitions. Any other block moves the
//! turn on by one. A sub-partition's registers do not fragment. Recordings: `limit-*`, `in-turn-*`.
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
    warps: u32,
    parts: u32,
    /// The warps that go to every sub-partition, and those that are left over.
    even: u32,
    odd: u32,
    /// One for each sub-partition that the SM has.
    each_part: Counts,
    /// The even warps as a word of [`Warps`].
    even_word: u64,
    per_warp: Divisor,
    per_block: Divisor,
    per_parts: Divisor,
}

impl Needs {
    /// For `warps` that each take so many units of `registers`.
    pub(super) fn new(warps: u32, registers: u32, sub_partitions: u32) -> Self {
        let (registers, even) = (registers.max(1), warps / sub_partitions);
        let warp = u64::from(registers) << REGISTERS | 1;
        Self {
            warp,
            warps,
            parts: sub_partitions,
            even,
            odd: warps % sub_partitions,
            each_part: QUARTERS >> (16 * (4 - sub_partitions)),
            even_word: warp * u64::from(even) * HALVES,
            per_warp: Divisor::new(registers),
            per_block: Divisor::new(warps),
            per_parts: Divisor::new(sub_partitions),
        }
    }

    /// Whether it loads some sub-partitions more than others.
    #[inline]
    pub(super) fn is_lopsided(&self) -> bool {
        self.odd > 0
    }

    /// The whole rounds of the sub-partitions that so many warps make, and the rest.
    #[inline]
    fn rounds(&self, warps: u32) -> (u32, u32) {
        let rounds = self.per_parts.times_in(warps);
        (rounds, warps - rounds * self.parts)
    }

    /// One for each of so many sub-partitions, from the `first` on and round the end.
    #[inline]
    fn run(&self, first: u32, length: u32) -> Counts {
        /// It moves each of four bits to its quarter of the word.
        const TO_QUARTERS: u64 = 1 << 45 | 1 << 30 | 1 << 15 | 1;
        let bits = ((1 << length) - 1) << first;
        let bits: u64 = (bits | bits >> self.parts) & 0xf;
        (bits * TO_QUARTERS) & self.each_part
    }
}

/// The sub-partition that takes the next warp.
///
/// Without lopsided blocks all are alike, so it is then the first, and such SMs compare as equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Turn {
    next: u8,
    lopsided_blocks: u8,
}

impl Turn {
    /// Where the warps of so many further blocks go, which must fit.
    #[inline]
    pub(super) fn deal(&mut self, needs: &Needs, blocks: u32) -> Counts {
        if !needs.is_lopsided() {
            if self.lopsided_blocks > 0 {
                self.pass(needs, blocks);
            }
            return needs.each_part * u64::from(needs.even * blocks);
        }
        let (first, warps) = (u32::from(self.next), needs.warps * blocks);
        let (rounds, rest) = needs.rounds(warps);
        self.pass(needs, rest);
        self.lopsided_blocks += blocks as u8;
        needs.each_part * u64::from(rounds) + needs.run(first, rest)
    }

    #[inline]
    fn pass(&mut self, needs: &Needs, parts: u32) {
        self.next = needs.rounds(u32::from(self.next) + parts).1 as u8;
    }

    #[inline]
    pub(super) fn note_left(&mut self, needs: &Needs, blocks: u32) {
        if needs.is_lopsided() {
            self.lopsided_blocks -= blocks as u8;
            self.next *= u8::from(self.lopsided_blocks > 0);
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
    pub(super) fn fits(&self, needs: &Needs, turn: Turn) -> bool {
        let mut left = Self(self.0.map(|word| word - needs.even_word));
        let holds = |left: Self| left.0[0] & left.0[1] & GUARDS == GUARDS;
        if needs.is_lopsided() && holds(left) {
            left.take(needs, needs.run(turn.next.into(), needs.odd));
        }
        holds(left)
    }

    /// How many more blocks fit, up to `most`.
    #[inline]
    pub(super) fn room(&self, needs: &Needs, turn: Turn, most: u32) -> u32 {
        let warps = if needs.is_lopsided() {
            let (rooms, next) = (self.rooms(needs), u32::from(turn.next));
            // The warps that are dealt before a sub-partition would overflow.
            let before_overflow = |part: u32| {
                let ahead = part.wrapping_sub(next);
                rooms[part as usize % 4] * needs.parts + ahead.min(ahead.wrapping_add(needs.parts))
            };
            (0..needs.parts)
                .map(before_overflow)
                .fold(u32::MAX, u32::min)
        } else {
            let [a, b] = self.0.map(|word| word & !GUARDS);
            let parts = [a as u32, b as u32, (a >> 32) as u32, (b >> 32) as u32];
            let slots = parts
                .iter()
                .fold(u8::MAX, |least, &part| least.min(part as u8));
            let registers = parts.into_iter().fold(u32::MAX, u32::min) >> REGISTERS;
            needs.per_warp.times_in(registers).min(slots.into()) * needs.parts
        };
        needs.per_block.times_in(warps).min(most)
    }

    /// Whether the sub-partitions together have the room of a block, whichever has the turn.
    #[inline]
    pub(super) fn hold_in_all(&self, needs: &Needs) -> bool {
        self.rooms(needs)[..needs.parts as usize]
            .iter()
            .sum::<u32>()
            >= needs.warps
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
        sum((a | b << 16) & (needs.each_part * 0xff))
    }

    /// Whether its registers hold fewer further warps of this shape than its slots do.
    pub(super) fn is_short_of_registers(&self, needs: &Needs) -> bool {
        let limits = &self.limits(needs)[..needs.parts as usize];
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

#[inline]
fn sum(counts: Counts) -> u32 {
    (counts.wrapping_mul(QUARTERS) >> 48) as u32
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The rule in plain words, on each sub-partition's free slots and registers, and the next one's number.
    fn seat(
        (free, next): &mut (Vec<(u32, u32)>, Option<usize>),
        warps: u32,
        registers: u32,
    ) -> Option<Counts> {
        let (mut left, parts) = (free.clone(), free.len());
        let mut counts = 0;
        for part in (0..parts)
            .cycle()
            .skip(next.unwrap_or(0))
            .take(warps as usize)
        {
            left[part].0 = left[part].0.checked_sub(1)?;
            left[part].1 = left[part].1.checked_sub(registers)?;
            counts += 1 << (16 * part);
        }
        *free = left;
        *next = match warps as usize % parts {
            0 => next.map(|it| (it + 1) % parts),
            odd => Some((next.unwrap_or(0) + odd) % parts),
        };
        Some(counts)
    }

    #[test]
    fn a_block_waits_for_the_sub_partitions_whose_turn_it_is() {
        let mut warps = Warps::empty(&Device::built_in("h100-sxm").unwrap());
        let (needs, mut turn) = (Needs::new(2, 16, 4), Turn::default());
        let seats = Vec::from_iter((0..8).map(|_| turn.deal(&needs, 1)));
        warps.take(&needs, seats.iter().sum());
        let rooms = [1, 3, 0].map(|ended| {
            warps.give_back(&needs, seats[ended]);
            warps.room(&needs, turn, 8)
        });
        assert_eq!(rooms, [0, 0, 2]);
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
            let (mut packed, mut plain) = (Warps::empty(&device), (vec![(slots, registers); parts as usize], None));
            let (mut taken, mut turn) = (Vec::new(), Turn::default());
            for (warps, registers, wanted) in shapes {
                let (needs, mut trial) = (Needs::new(warps, registers, parts), plain.clone());
                let room = (0..64).map_while(|_| seat(&mut trial, warps, registers)).count() as u32;
                prop_assert_eq!((packed.room(&needs, turn, 64), packed.fits(&needs, turn)), (room, room > 0));
                let blocks = room.min(wanted);
                let counts = turn.deal(&needs, blocks);
                prop_assert_eq!(Some(counts), (0..blocks).map(|_| seat(&mut plain, warps, registers)).sum());
                packed.take(&needs, counts);
                taken.push((needs, counts, blocks));
            }
            for (needs, counts, blocks) in taken {
                packed.give_back(&needs, counts);
                turn.note_left(&needs, blocks);
            }
            prop_assert_eq!((packed, turn), (Warps::empty(&device), Turn::default()));
        }
    }
}
