//! A launch's last blocks, kept as one event for as long as nobody waits for their room.
//!
//! Such blocks have times of their own, but until another launch comes, only the last end matters.
//! So they take their room together, and give it back together. A launch that comes in between
//! unfolds them, by seating them again one by one, with the same draws.

use super::Dispatcher;
use crate::Time;
use crate::engine::blocks::cohort::Cohort;
use crate::engine::blocks::draws::Draws;
use crate::engine::blocks::placement::Span;
use crate::engine::blocks::sm::{Seats, Sm};

/// Unfolding wastes the folding. So each time adds this to a kernel's debt, each launch pays off
/// one, and a kernel that owes two unfoldings isn't folded. That changes no result.
const UNFOLDING_DEBT: u32 = 3;

pub(super) struct Folded {
    waves: Vec<Wave>,
    /// Ended waves, for their memory.
    spare: Vec<Wave>,
    debts: Vec<u32>,
}

impl Folded {
    pub(super) fn new(kernels: usize) -> Self {
        Self {
            waves: Vec::new(),
            spare: Vec::new(),
            debts: vec![0; kernels],
        }
    }

    fn take(&mut self, is_wanted: impl Fn(&Wave) -> bool) -> Option<Wave> {
        let index = self.waves.iter().position(is_wanted)?;
        Some(self.waves.swap_remove(index))
    }

    fn recycle(&mut self, mut wave: Wave) {
        wave.spans.clear();
        wave.together.clear();
        self.spare.push(wave);
    }
}

#[derive(Default)]
struct Wave {
    launch: usize,
    start: Time,
    first_end: Time,
    seeds: Draws,
    /// Each span, with the state of its SMs before it came.
    spans: Vec<(Span, Sm)>,
    together: Vec<Cohort>,
}

impl Dispatcher<'_> {
    /// Whether to fold the last blocks of a front launch, which it is about to place.
    pub(super) fn should_fold(&mut self, id: usize) -> bool {
        let launch = &self.launches[id];
        let may_fold = self.plan.is_calm
            && matches!(&self.lines[..], [line] if line.len() == 1)
            && !launch.kernel.is_fixed()
            && !launch.request.parked
            && launch.request.record.is_none();
        let debt = &mut self.folded.debts[launch.request.kernel];
        may_fold && std::mem::replace(debt, debt.saturating_sub(1)) < 2 * UNFOLDING_DEBT
    }

    /// Admits the placer's chosen blocks. Their event is a cohort of no SMs, at the last end.
    #[inline(never)]
    pub(super) fn fold(&mut self, id: usize, count: u32, start: Time) {
        let launch = &mut self.launches[id];
        let Some(mut entering) = launch.entering() else {
            return;
        };
        let mut wave = self.folded.spare.pop().unwrap_or_default();
        (wave.launch, wave.start, wave.seeds) = (id, start, launch.places);
        for &span in &self.placer.chosen {
            let state = self.sms.alike(span.first, span.sms as usize);
            wave.spans.push((span, *state));
            state.admit::<true>(&launch.kernel.shape, span.each, |seats| {
                wave.together
                    .push(Cohort::new(id, span.range(), seats, start));
            });
        }
        wave.first_end = entering.draw_ahead(count, start, &mut launch.places);
        launch.note_entered(&entering);
        self.folded.waves.push(wave);
        let event = Cohort::new(id, 0..0, Seats::default(), start);
        self.timed.push(entering.last_end, event);
    }

    /// Ends a launch's folded blocks, unless they have been unfolded.
    #[inline(never)]
    pub(super) fn end_folded(&mut self, id: usize) {
        if let Some(wave) = self.folded.take(|wave| wave.launch == id) {
            for cohort in &wave.together {
                self.release(cohort);
            }
            self.folded.recycle(wave);
        }
    }

    /// Unfolds the waves of which a block ends by `time`. Blocks that have ended by `now` leave.
    pub(super) fn unfold(&mut self, time: Time, now: Time) {
        while let Some(mut wave) = self.folded.take(|wave| wave.first_end <= time) {
            self.folded.debts[self.launches[wave.launch].request.kernel] += UNFOLDING_DEBT;
            self.timed.turn_to(now.picos());
            for &(span, mut state) in &wave.spans {
                let launch = &mut self.launches[wave.launch];
                let (shape, Some(holding)) = (&launch.kernel.shape, launch.holding) else {
                    continue;
                };
                self.seats.clear();
                state.admit::<false>(shape, span.each, |seats| self.seats.push(seats));
                for sm in span.range() {
                    for &seats in &self.seats {
                        let end = wave.start.picos() + holding.draw(&mut wave.seeds.next_place());
                        if end <= now.picos() {
                            launch.resident -= 1;
                            self.sms.alike(sm, 1).leave(shape, seats);
                        } else {
                            let block = Cohort::new(wave.launch, sm..sm + 1, seats, wave.start);
                            self.timed.push(end, block);
                        }
                    }
                }
            }
            self.folded.recycle(wave);
        }
    }
}
