//! The instructions with which a stand-in keeps each of an SM's pipes as busy as a kernel says.

use smsched_kernels::Mix;
use smsched_sim::{Device, Traits};

/// The cycles for which a pass keeps the busiest pipe busy, as nearly as whole instructions can.
const PASS_CYCLES: f64 = 64.0;
/// The issue slots of a pass's loop, and of each kind of instruction with its address.
const LOOP_SLOTS: f64 = 3.0;
const SLOTS: [f64; 5] = [1.0, 1.0, 1.0, 1.0, 3.0];
/// An instruction's result takes about this many times as long as it keeps its pipe busy.
const DEPTH: f64 = 4.0;
/// A warp must get to see the clock outside a gap.
const MOST_GAPS: f64 = 0.95;

pub(super) struct Pass {
    pub(super) mix: Mix,
    /// How many of them a warp runs.
    pub(super) count: f64,
}

impl Pass {
    /// For a warp that keeps its busiest pipe busy for `cycles`, and spends `spent` issue slots elsewhere.
    pub(super) fn of(traits: &Traits, cycles: f64, spent: f64, device: &Device) -> Self {
        let (costs, mut pipes) = (&device.issue, traits.pipes);
        let gaps = traits.gaps.min(MOST_GAPS);
        let cycles = cycles * (1.0 - gaps);
        // The PTX for older GPUs has no tensor instructions, and the model has one pipe for both.
        if device.gpu.compute_capability < (9, 0) {
            pipes.fp64 += std::mem::take(&mut pipes.tensor);
        }
        let each = [
            1.0,
            costs.special_cycles,
            costs.fp64_cycles,
            costs.tensor_cycles,
            costs.l1_cycles,
        ];
        let mut wanted: Vec<f64> = (pipes.shares().zip(each))
            .map(|(share, each)| share * cycles / each)
            .collect();
        let fewest = (wanted.iter().zip(Mix::MOST)).map(|(wanted, most)| wanted / f64::from(most));
        let mut count = fewest.fold(cycles / PASS_CYCLES, f64::max).max(1e-9);
        // The busiest of the other pipes gets whole instructions, so that its time is exact.
        let others = wanted.iter().zip(each).skip(1);
        let busiest = others.max_by(|a, b| (a.0 * a.1).total_cmp(&(b.0 * b.1)));
        if let Some((wanted, _)) = busiest.filter(|it| *it.0 >= count) {
            count = wanted / (wanted / count).floor();
        }
        let taken: f64 = wanted
            .iter()
            .zip(SLOTS)
            .skip(1)
            .map(|(count, slots)| count * slots)
            .sum();
        wanted[0] = (wanted[0] - spent - taken - count * LOOP_SLOTS).max(0.0);
        let mut mix = Mix::default();
        mix.counts = std::array::from_fn(|pipe| {
            ((wanted[pipe] / count).round() as u32).min(Mix::MOST[pipe])
        });
        mix.chains = ((DEPTH / (1.0 + traits.stalls)).round() as u32).max(1);
        mix.gap_cycles = (gaps * f64::from(Mix::GAP_PERIOD)) as u32;
        Self { mix, count }
    }
}

#[cfg(test)]
mod tests {
    use smsched_sim::Pipes;

    use super::*;

    #[test]
    fn each_pipe_gets_its_share_and_other_instructions_count_as_issue_slots() {
        let mut device = Device::built_in("h100-sxm").unwrap();
        device.issue.special_cycles = 8.0;
        let mut traits = Traits::default();
        (traits.pipes, traits.stalls) = (Pipes::new(&[0.5, 1.0]), 1.0);
        let Pass { mix, count } = Pass::of(&traits, 6_400.0, 100.0, &device);
        // Of a pass's 32 slots, 8 go to special functions, 3 to its loop, and 1 is spent elsewhere.
        assert_eq!(
            (count, mix.counts, mix.chains),
            (100.0, [20, 8, 0, 0, 0], 2)
        );
        traits.gaps = 0.25;
        let Pass { mix, count } = Pass::of(&traits, 6_400.0, 100.0, &device);
        assert_eq!((count, mix.gap_cycles), (75.0, Mix::GAP_PERIOD / 4));
    }
}
