//! What a kernel asks of the SMs and of memory: from counters where there are any, and else from
//! what is typical of its kind and its size.

mod uneven;

use smsched_sim::{Device, Guess, Kernel, Pipes, Profiled, Time, Traits, Work};

use super::Kind;
use super::accesses::Accesses;
use super::counters::{Metric, Sample};
use super::pipes::Busy;
use super::warps::WarpStates;
use crate::priors::PRIORS;

/// A kernel's launch on an idle GPU.
pub(crate) struct Seen<'a> {
    /// Its shape.
    pub(crate) kernel: &'a Kernel,
    pub(crate) kind: Kind,
    /// As the profiler gives it, and from its first block's start to its last one's end.
    pub(crate) duration: Time,
    pub(crate) time_alone: Time,
    pub(crate) device: &'a Device,
}

/// Shares of the whole GPU's peak during the kernel's time alone.
struct Demand {
    compute: f64,
    memory: f64,
    traits: Traits,
    guess: Option<Guess>,
    accesses: Option<Accesses>,
    states: Option<WarpStates>,
}

/// To the digits that are worth writing.
pub(crate) fn round_demands(kernel: &mut Kernel) {
    let (Work::Profiled(work), traits) = (&mut kernel.work, &mut kernel.traits) else {
        return;
    };
    let rounded = |share: f64| (share * 1000.0).round() / 1000.0;
    work.round_trips = work.round_trips.map(|it| (it * 10.0).round() / 10.0);
    traits.pipes = Pipes::new(&Vec::from_iter(traits.pipes.shares().map(rounded)));
    let shares = [
        &mut work.compute,
        &mut work.memory,
        &mut traits.stalls,
        &mut traits.gaps,
        &mut traits.hits,
        &mut traits.writes,
        &mut traits.uneven,
    ];
    shares.into_iter().for_each(|it| *it = rounded(*it));
}

impl Seen<'_> {
    /// The kernel with its work.
    pub(crate) fn with_demands(&self, counters: Option<&Sample>) -> Kernel {
        // A name may be silent, as Triton's are, where the counters or the shape tell the kind. That
        // holds for its demands only: the guesses at tiles and clusters follow the habits of libraries.
        let kind = match counters.and_then(|it| it.get(Metric::Tensor)) {
            None => self.kind.or_by_shape(self.kernel),
            Some(share) if share > PRIORS.pipes.notable => Kind::TensorMatrix,
            Some(_) => self.kind,
        };
        if self.kind == Kind::Unknown && kind != Kind::Unknown {
            return Self { kind, ..*self }.with_demands(counters);
        }
        let typical = self.typical();
        let mut demand = counters
            .and_then(|it| self.measured(it, &typical))
            .unwrap_or(typical);
        let round_trips = self.count_waits(&mut demand);
        let [compute, memory] = [demand.compute, demand.memory].map(|it| it.min(1.0));
        let mut profiled = Profiled::new(self.time_alone, compute, memory);
        profiled.round_trips = Some(round_trips);
        profiled.inferred = demand.guess.is_some();
        let mut kernel = self.kernel.clone();
        (kernel.work, kernel.traits) = (Work::Profiled(profiled), demand.traits);
        kernel.guess = demand.guess.unwrap_or_default();
        round_demands(&mut kernel);
        kernel
    }

    /// A kernel that fills the GPU for long reaches the shares of its kind. A small grid reaches
    /// less, its first microsecond goes to starting, and a short kernel's input is in the L2 cache.
    fn typical(&self) -> Demand {
        let (typical, size) = (&PRIORS.kind[&self.kind], &PRIORS.size);
        let (sms, blocks) = (
            f64::from(self.device.gpu.sms()),
            f64::from(self.kernel.grid),
        );
        let sms_used = (blocks / sms).min(1.0);
        let warps = blocks * f64::from(self.kernel.block.div_ceil(32));
        let schedulers = sms * f64::from(self.device.sm.sub_partitions);
        let slots_used = (warps / (schedulers * size.warps_to_fill_scheduler)).min(sms_used);
        let threads = blocks * f64::from(self.kernel.block);
        let bus_used = match self.kind.loads_tiles_ahead() {
            true => (sms_used / size.tile_sms_to_fill_bus).min(1.0),
            false => (threads / (sms * size.threads_to_fill_bus)).min(sms_used),
        };
        let micros = self.duration.as_micros_f64();
        let working = micros / (micros + size.start_up_us);
        let mut traits = Traits::default();
        (traits.pipes, traits.stalls) = (typical.pipes(), typical.stalls);
        (traits.hits, traits.writes) = (typical.hits, typical.writes);
        let long = (micros / size.cached_us).min(1.0);
        let short = typical.short.as_ref().unwrap_or(&PRIORS.short);
        let steady =
            (micros / size.short_us).min(1.0) * if self.waves() >= 1.0 { 1.0 } else { long };
        let blend = |short: f64, long: f64| short + (long - short) * steady;
        traits.hits = blend(short.hits, traits.hits);
        traits.writes = blend(0.0, traits.writes);
        // The longer a kernel, the less likely that there is data enough for memory to bind it.
        let at_peak = self.device.memory.bandwidth * self.duration.as_secs_f64();
        let memory =
            (typical.most_bytes).map_or(typical.memory, |it| typical.memory.min(it / at_peak));
        traits.uneven = self.drift(memory);
        Demand {
            compute: blend(short.compute, typical.compute) * slots_used * working,
            memory: blend(short.memory, memory) * bus_used * working,
            traits,
            guess: Some(if self.kind == Kind::Unknown {
                Guess::Kind
            } else {
                Guess::Amounts
            }),
            accesses: None,
            states: None,
        }
    }

    /// What the counters don't tell stays as it is in `typical`.
    fn measured(&self, sample: &Sample, typical: &Demand) -> Option<Demand> {
        let get = |metric| sample.get(metric);
        let (sm, dram) = (get(Metric::Sm)?, get(Metric::Dram)?);
        let active = get(Metric::ActiveCycles).zip(get(Metric::ElapsedCycles));
        let active = active.map(|(active, elapsed)| (active / elapsed.max(1.0)).min(1.0));
        let mut traits = typical.traits;

        let is_open =
            self.kind == Kind::Unknown && get(Metric::Issue).is_none() && sm > PRIORS.pipes.notable;
        let busy = Busy {
            sample,
            sm,
            active: active.unwrap_or(1.0),
            is_unknown_arithmetic: is_open && sm > dram && !self.has_few_waves(),
        };
        let (compute, pipes) = busy.pipes(traits.pipes);
        traits.pipes = pipes;

        let own = get(Metric::Duration).map_or(0.0, |it| PRIORS.size.own_l2_us / it);
        let l2 = (get(Metric::L2).unwrap_or(dram) - own).max(dram).max(1e-6);
        let shares = [l2, dram, get(Metric::Issue).unwrap_or(sm)];
        let accesses =
            Accesses::counted(self.kernel, self.kind, self.duration, shares, self.device);
        let memory = dram + (l2 - dram) * (dram / l2) * accesses.saturating;
        let sum = |a, b| Some(get(a)? + get(b)?).filter(|&sum| sum > 0.0);
        let to_memory = sum(Metric::BytesRead, Metric::BytesWritten);
        traits.hits = match (to_memory, sum(Metric::BytesLoaded, Metric::BytesStored)) {
            (Some(to_memory), Some(to_sms)) => 1.0 - to_memory / to_sms * memory / dram.max(1e-6),
            _ if get(Metric::L2).is_none() => traits.hits,
            _ => 1.0 - memory / (memory + PRIORS.waits.hits_per_l2 * (l2 - memory)),
        }
        .clamp(0.0, 0.99);
        let memory = memory + accesses.scattered * (dram - memory);
        if get(Metric::L2).is_some() {
            traits.hits = accesses.hits(traits.hits, [l2, memory], self.device);
        }
        if let Some((written, all)) = get(Metric::BytesWritten).zip(to_memory) {
            traits.writes = written / all;
        }
        traits.uneven = active
            .map_or(0.0, |active| self.unevenness(active, memory))
            .max(self.drift(memory));

        let uses_slow_pipe = traits.pipes.fp64 + traits.pipes.tensor > PRIORS.pipes.notable;
        if uses_slow_pipe && compute > memory && !self.has_few_waves() {
            // The SMs that idle at its end leave no gaps.
            let while_active = compute / active.unwrap_or(1.0).max(compute);
            traits.gaps = (PRIORS.pipes.full - while_active).max(0.0);
            if is_open {
                traits.gaps *= PRIORS.pipes.guessed_gaps;
            }
        }

        let states = WarpStates::counted(sample).filter(|_| self.has_telling_warps());
        traits.stalls = states.map_or(traits.stalls, |it| it.stalls(compute));

        // A short kernel does the same work in the trace as in its longer time under the counters.
        let micros = self.duration.as_micros_f64();
        let counted = get(Metric::Duration).map(|it| it.min(micros + PRIORS.size.cold_us));
        let denser = counted.map_or(1.0, |it| (it / self.time_alone.as_micros_f64()).max(1.0));
        Some(Demand {
            compute: compute * denser,
            memory: memory * denser,
            traits,
            guess: is_open.then_some(Guess::Pipes),
            accesses: Some(accesses),
            states,
        })
    }

    fn waves(&self) -> f64 {
        let slots = self.kernel.blocks_per_sm(self.device) * self.device.gpu.sms();
        f64::from(self.kernel.grid) / f64::from(slots.max(1))
    }

    fn blocks_for_each_sm(&self) -> f64 {
        f64::from(self.kernel.grid) / f64::from(self.device.gpu.sms())
    }

    fn has_few_waves(&self) -> bool {
        self.waves() < PRIORS.size.many_waves
    }

    /// A short block's warps mostly wait for the caches that the profiler has emptied, and those of a
    /// matrix kernel for work that goes on without them.
    fn has_telling_warps(&self) -> bool {
        let block = self.duration.as_micros_f64() / self.waves();
        !self.has_few_waves()
            && block >= PRIORS.warps.shortest_block_us
            && !self.kind.loads_tiles_ahead()
    }

    /// The most waits for memory that a block can have: its first and last, and those for its data.
    /// The former are mostly hits.
    fn count_waits(&self, demand: &mut Demand) -> f64 {
        let (waits, kernel) = (&PRIORS.waits, self.kernel);
        let block = self.time_alone.as_micros_f64() / self.waves().ceil();
        let first = (block / waits.first_every_us).clamp(1.0, waits.first_most);
        let moved = demand.memory * self.device.memory.bandwidth * self.time_alone.as_secs_f64();
        let bytes = moved / f64::from(kernel.grid) / (1.0 - demand.traits.hits);
        let at_once = match self.kind.loads_tiles_ahead() {
            true => f64::from(kernel.shared_memory) * waits.tile_share,
            false => 0.0,
        };
        // Near the peak, a kernel's time no longer tells how much it has in flight.
        let [from, to] = waits.saturated;
        let saturation = ((demand.memory - from) / (to - from)).clamp(0.0, 1.0);
        let [mut least, saturating] = waits.bytes_per_thread;
        if demand.guess == Some(Guess::Kind) && !self.has_few_waves() {
            least = waits.unknown_bytes;
        }
        let per_thread = least * (saturating / least).powf(saturation);
        let scattered = demand.accesses.map_or(0.0, |it| it.scattered);
        let per_thread = per_thread * (waits.scattered_bytes / per_thread).powf(scattered);
        let for_data = bytes / at_once.max(f64::from(kernel.block) * per_thread);
        let by_threads = demand.accesses.filter(|_| !self.kind.loads_tiles_ahead());
        let word_by_word = bytes / (f64::from(kernel.block) * least);
        let for_data = by_threads.map_or(for_data, |it| {
            let fewest = it.fewest_waits.min(word_by_word) * (1.0 - scattered);
            for_data.max(fewest).min(it.most_waits)
        });
        let for_data = demand.states.map_or(for_data, |it| {
            let warps = f64::from(kernel.grid) * f64::from(kernel.block.div_ceil(32));
            let is_saturated = demand.memory >= PRIORS.warps.saturated || scattered > 0.0;
            let shares = [demand.memory, demand.traits.hits];
            it.round_trips((block, warps), shares, is_saturated, for_data, self.device)
        });
        let first = if self.has_few_waves() {
            // An SM's later blocks find the code and the arguments there.
            1.0 + (first - 1.0) / self.blocks_for_each_sm().max(1.0).powf(waits.first_sharing)
        } else {
            first * (1.0 - saturation.max(scattered))
        };
        let hits = &mut demand.traits.hits;
        if self.has_few_waves() {
            *hits += (waits.first_hits - *hits).max(0.0) * first / (first + for_data).max(1.0);
        }
        (first + for_data).max(1.0)
    }

    /// The tiles of a matrix kernel with one block on every SM.
    ///
    /// They seldom share out evenly, so some SMs come free a tile's time early, and that is where
    /// urgent work runs. The matrices are taken to be square, so that the number of rounds grows with
    /// the time's two-thirds power. A power of two of tiles leaves a few SMs idle for each round, and a
    /// multiple of the SMs none: this takes the middle.
    pub(crate) fn tiles(&self) -> Option<u32> {
        let (sms, grid) = (self.device.gpu.sms(), self.kernel.grid);
        let clustered = self.kernel.cluster > 1 && self.kernel.persistent;
        let tiled = (self.kind.is_tensor_product() || self.kind == Kind::Attention)
            && self.kernel.blocks_per_sm(self.device) == 1
            && (grid == sms || (clustered && grid < sms));
        let rounds = self.duration.as_micros_f64() / PRIORS.tiles.one_round_us;
        let rounds = rounds.powf(2.0 / 3.0).round() as u32;
        // A library would choose other tiles rather than leave half of a round idle.
        let idle = (rounds.saturating_mul(sms - (1 << sms.ilog2())) / 2).min(grid / 2);
        (tiled && rounds > 1).then(|| rounds.saturating_mul(grid) - idle)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_counters(
        kernel: &Kernel,
        kind: Kind,
        micros: u64,
        counters: &[(Metric, f64)],
    ) -> Kernel {
        let mut sample = Sample::default();
        for &(metric, value) in counters {
            sample.set(metric, value);
        }
        let seen = Seen {
            kernel,
            kind,
            duration: Time::from_micros(micros),
            time_alone: Time::from_micros(micros),
            device: &Device::built_in("h100-sxm").unwrap(),
        };
        seen.with_demands(Some(&sample))
    }

    /// A kernel of 2 ms with two blocks on each SM, whose SMs idle for 2% of that.
    fn counted(kind: Kind, grid: u32, tensor: f64) -> Kernel {
        let mut kernel = Kernel::new("k", grid, 256, Work::FmaPerThread(0));
        kernel.shared_memory = 96 << 10;
        let counters = [
            (Metric::Sm, 0.8),
            (Metric::Dram, 0.4),
            (Metric::Issue, 0.3),
            (Metric::Tensor, tensor),
            (Metric::ActiveCycles, 98.0),
            (Metric::ElapsedCycles, 100.0),
        ];
        with_counters(&kernel, kind, 2000, &counters)
    }

    /// A kernel of 500 µs with many small blocks, and these shares of the SMs', memory's and the L2's peak.
    fn waits_and_hits(grid: u32, [sm, dram, l2]: [f64; 3]) -> (f64, f64) {
        let kernel = Kernel::new("k", grid, 128, Work::FmaPerThread(0));
        let counters = [(Metric::Sm, sm), (Metric::Dram, dram), (Metric::L2, l2)];
        let kernel = with_counters(&kernel, Kind::Unknown, 500, &counters);
        let Work::Profiled(profiled) = kernel.work else {
            panic!("{kernel:?}");
        };
        (profiled.round_trips.unwrap(), kernel.traits.hits)
    }

    #[test]
    fn a_saturated_l2_cache_means_few_long_waits_for_hits() {
        let [(scattered, hits), (plain, _)] =
            [0.98, 0.4].map(|l2| waits_and_hits(131_072, [0.23, 0.16, l2]));
        // 98% of the cache's 8.73 TB/s, beside 16% of memory's 3.35.
        assert!(scattered < 2.0 && hits == 0.941, "{scattered} {hits}");
        assert!(plain > 10.0, "{plain}");
    }

    #[test]
    fn in_a_matrix_kernel_it_means_as_many_hits_as_keep_it_that_busy() {
        let kernel = Kernel::new("k", 4096, 256, Work::FmaPerThread(0));
        let counters = [(Metric::Sm, 0.7), (Metric::Dram, 0.28), (Metric::L2, 0.88)];
        let kernel = with_counters(&kernel, Kind::TensorMatrix, 2000, &counters);
        let Work::Profiled(profiled) = kernel.work else {
            panic!("{kernel:?}");
        };
        let (device, hits) = (Device::built_in("h100-sxm").unwrap(), kernel.traits.hits);
        let from_cache = profiled.memory * device.memory.bandwidth * hits / (1.0 - hits);
        let share = from_cache / device.cache_bandwidth();
        assert!(
            profiled.memory < 0.29 && (share - 0.88).abs() < 0.02,
            "{kernel:?}"
        );
    }

    #[test]
    fn a_kernel_of_few_instructions_has_few_waits() {
        let [terse, wordy] = [0.01, 0.3].map(|sm| waits_and_hits(8192, [sm, 0.65, 0.7]).0);
        assert!(terse < 15.0 && wordy > 100.0, "{terse} {wordy}");
    }

    #[test]
    fn near_the_peak_of_memory_a_kernel_of_many_instructions_has_many_waits() {
        let [terse, wordy] = [0.1, 0.5].map(|sm| waits_and_hits(8192, [sm, 0.86, 0.82]).0);
        assert!(wordy > 3.0 * terse, "{terse} {wordy}");
    }

    #[test]
    fn only_a_large_grid_of_tensor_work_short_of_the_peak_leaves_gaps() {
        let gaps = |grid, tensor| counted(Kind::Unknown, grid, tensor).traits.gaps;
        assert!((0.05..0.08).contains(&gaps(4224, 0.8)));
        assert_eq!([gaps(4224, 0.9), gaps(4224, 0.0), gaps(264, 0.8)], [0.0; 3]);
    }

    #[test]
    fn the_longer_an_unknown_kernel_the_less_it_is_taken_for_bound_by_memory() {
        let device = &Device::built_in("h100-sxm").unwrap();
        let memory = |kind, micros| {
            let duration = Time::from_micros(micros);
            let kernel = &Kernel::new("k", 8192, 256, Work::FmaPerThread(0));
            Seen {
                kernel,
                kind,
                duration,
                time_alone: duration,
                device,
            }
            .typical()
            .memory
        };
        assert!(memory(Kind::Unknown, 300) > 0.8 && memory(Kind::Unknown, 10_000) < 0.15);
        assert!(memory(Kind::Streaming, 10_000) > 0.8);
    }

    #[test]
    fn busy_tensor_cores_tell_the_kind_where_the_name_does_not() {
        let both = |tensor| [Kind::Unknown, Kind::TensorMatrix].map(|it| counted(it, 4224, tensor));
        let ([busy, named], [idle, misnamed]) = (both(0.8), both(0.0));
        assert_eq!(busy, named);
        assert_ne!(idle, misnamed);
    }

    #[test]
    fn a_tiled_shape_tells_the_kind_where_the_counters_do_not() {
        let tensor = |registers, counters: &[_]| {
            let mut kernel = Kernel::new("k", 4224, 256, Work::FmaPerThread(0));
            (kernel.shared_memory, kernel.registers) = (96 << 10, registers);
            let kernel = with_counters(&kernel, Kind::Unknown, 2000, counters);
            kernel.traits.pipes.tensor
        };
        let in_full = [
            (Metric::Sm, 0.9),
            (Metric::Dram, 0.1),
            (Metric::Issue, 0.9),
            (Metric::Tensor, 0.0),
        ];
        assert_eq!([tensor(128, &[]), tensor(128, &in_full[..2])], [1.0; 2]);
        assert_eq!([tensor(32, &[]), tensor(128, &in_full)], [0.0; 2]);
    }

    #[test]
    fn unknown_arithmetic_short_of_the_peak_leaves_issue_slots_but_not_at_its_heaviest() {
        let [mut short, full] = [0.8, 0.95].map(|sm| {
            let kernel = Kernel::new("k", 16384, 256, Work::FmaPerThread(0));
            let counters = [(Metric::Sm, sm), (Metric::Dram, 0.01)];
            with_counters(&kernel, Kind::Unknown, 2000, &counters)
        });
        assert!(short.traits.pipes.issue < 0.9 && short.traits.gaps > 0.0);
        short.lean(1.0, &Device::built_in("h100-sxm").unwrap());
        for kernel in [short, full] {
            assert_eq!((kernel.traits.pipes.issue, kernel.traits.gaps), (1.0, 0.0));
        }
    }

    #[test]
    fn a_long_single_wave_is_as_staggered_as_its_sms_are_idle() {
        let kernel = Kernel::new("k", 264, 256, Work::FmaPerThread(0));
        let stagger = |active| {
            let counters = [
                (Metric::Sm, 0.5),
                (Metric::Dram, 0.4),
                (Metric::ActiveCycles, active),
                (Metric::ElapsedCycles, 100.0),
            ];
            with_counters(&kernel, Kind::Unknown, 600, &counters)
                .traits
                .uneven
        };
        // With two blocks, an SM idles for a third of their spread, and any launch for 3 µs.
        assert_eq!([stagger(95.5), stagger(100.0)], [0.06, 0.022]);
    }

    #[test]
    fn sms_that_get_one_block_fewer_are_no_sign_of_uneven_blocks() {
        let [shared_out, left_over] =
            [32 * 132, 31 * 132 + 4].map(|grid| counted(Kind::Unknown, grid, 0.0).traits.uneven);
        assert!(shared_out > 0.3, "{shared_out}");
        assert!(left_over < 0.05, "{left_over}");
    }
}
