//! What the kinds of work cost that a kernel's `pipes`, `hits` and `writes` stand for.

use smsched_sim::Time;

use super::contention::{AFTER_BULK, block_time, kernel};
use super::lab::{LAUNCH, Lab, launches, measured, median, rounded, span};
use crate::error::Result;

const TRIPS: f64 = 256.0;
/// A scenario's kernel must miss now and then.
const HITS: f64 = 0.99;
/// A block that has an SM to itself, and what it can have in flight: eight loads a thread.
const WHOLE_SM: &str = "block = 1024\nregisters = 64";
const WHOLE_SM_BYTES: f64 = 1024.0 * 8.0 * 16.0;
const ONE_WARP: &str = "block = 32";
const ONE_WARP_BYTES: f64 = 32.0 * 16.0;

/// A kernel whose blocks move `bytes` in each round trip.
fn mover(name: &str, grid: u32, (shape, bytes): (&str, f64), hits: f64, writes: f64) -> String {
    let bytes = (bytes * TRIPS * (1.0 - hits)) as u64;
    format!(
        "[kernel.{name}]\ngrid = {grid}\n{shape}\nhits = {hits}\nwrites = {writes}\n\
         block_work = {{ bytes = {bytes}, round_trips = {TRIPS} }}\n"
    )
}

fn round_trip(lab: &mut Lab, before: &str, kernels: &str) -> Result<Time> {
    Ok(block_time(lab, before, kernels)?.scaled(1.0 / TRIPS))
}

pub(super) fn cache(lab: &mut Lab) -> Result {
    // Launches go round the cached range, so the first ones only fill it.
    let warps = mover("k", 8, (ONE_WARP, ONE_WARP_BYTES), HITS, 0.0);
    let misses = lab.device.memory.latency.scaled(1.0 - HITS);
    let hit = (round_trip(lab, "", &warps)? - misses).scaled(1.0 / HITS);
    measured!(lab, memory.cache_latency = Time::from_nanos(hit.nanos()));

    let trip = round_trip(
        lab,
        "",
        &mover("k", 1, (WHOLE_SM, WHOLE_SM_BYTES), HITS, 0.0),
    )?;
    let bytes = WHOLE_SM_BYTES / (trip.as_micros_f64() * lab.device.gpu.clock_mhz);
    measured!(
        lab,
        memory.sm_bytes_per_cycle = rounded(bytes.clamp(1.0, 4_096.0))
    );
    Ok(())
}

pub(super) fn queues(lab: &mut Lab) -> Result {
    let (sms, memory) = (lab.device.gpu.sms(), lab.device.memory.clone());
    let busy = sms - sms.div_ceil(16).min(sms - 1);
    let flood = mover("bulk", busy, (WHOLE_SM, WHOLE_SM_BYTES), 0.0, 0.0);
    let probe = mover(
        "k",
        (sms - busy).max(1),
        (ONE_WARP, ONE_WARP_BYTES),
        0.0,
        0.0,
    );
    let stretch = round_trip(lab, AFTER_BULK, &(probe + &flood))?.ratio(memory.latency);
    let backlog = stretch * f64::from(sms) / f64::from(busy);
    measured!(lab, memory.backlog = rounded(backlog.clamp(1.5, 100.0)));

    // As for reads alone: where the bytes in flight would just fill the pipe.
    let each = 256.0 * 16.0;
    let filling = memory.bandwidth * memory.efficiency * memory.latency.as_secs_f64() / each;
    let grid = (filling as u32).clamp(1, lab.wave());
    let stretch = round_trip(lab, "", &mover("k", grid, ("block = 256", each), 0.0, 0.5))?;
    let knee = 2_f64.ln() / stretch.ratio(memory.latency).max(1.001).ln();
    measured!(lab, memory.mixed_knee = rounded(knee.clamp(1.0, 16.0)));
    Ok(())
}

/// A grid that saturates one pipe takes as much longer than it should as the pipe is slower than thought.
pub(super) fn pipes(lab: &mut Lab) -> Result {
    const BLOCKS_PER_SM: u32 = 64;
    const COMPUTE: Time = Time::from_micros(20);
    let corrected = |lab: &mut Lab, pipe: &str, cycles: f64| -> Result<f64> {
        let work = format!("registers = 48\npipes.{pipe} = 1\nblock_work.compute = \"{COMPUTE}\"");
        let grid = BLOCKS_PER_SM * lab.device.gpu.sms();
        let run = lab.jobs(3, LAUNCH, &kernel("k", grid, &work))?;
        let slower = median(launches(&run).map(span)).ratio(COMPUTE * u64::from(BLOCKS_PER_SM));
        Ok(rounded((cycles * slower).clamp(1.0, 1_024.0)))
    };
    let before = lab.device.issue.clone();
    measured!(
        lab,
        issue.special_cycles = corrected(lab, "special", before.special_cycles)?
    );
    measured!(
        lab,
        issue.fp64_cycles = corrected(lab, "fp64", before.fp64_cycles)?
    );
    measured!(
        lab,
        issue.l1_cycles = corrected(lab, "l1", before.l1_cycles)?
    );
    if lab.device.gpu.compute_capability >= (9, 0) {
        measured!(
            lab,
            issue.tensor_cycles = corrected(lab, "tensor", before.tensor_cycles)?
        );
    }
    Ok(())
}
