//! What the kinds of work cost that a kernel's `pipes`, `hits` and `writes` stand for.

use smsched_sim::Time;

use super::contention::{block_time, kernel};
use super::lab::{LAUNCH, Lab, launches, measured, median, rounded, span};
use crate::error::{Error, Result};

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

fn round_trip(lab: &mut Lab, kernels: &str) -> Result<Time> {
    Ok(block_time(lab, "", kernels)?.scaled(1.0 / TRIPS))
}

/// What the stand-in's loop for hits and writes adds to a round trip. Stalls select that loop too.
fn loop_time(lab: &mut Lab) -> Result<Time> {
    let misses = mover("k", 8, (ONE_WARP, ONE_WARP_BYTES), 0.0, 0.0) + "stalls = 1\n";
    Ok(round_trip(lab, &misses)? - lab.device.memory.latency)
}

pub(super) fn cache(lab: &mut Lab) -> Result {
    let warps = mover("k", 8, (ONE_WARP, ONE_WARP_BYTES), HITS, 0.0);
    let others = lab.device.memory.latency.scaled(1.0 - HITS) + loop_time(lab)?;
    let hit = (round_trip(lab, &warps)? - others).scaled(1.0 / HITS);
    measured!(
        lab,
        memory.cache_latency = Time::from_nanos(hit.nanos().max(1))
    );

    let drawn = |lab: &mut Lab, grid: u32| -> Result<f64> {
        let sms = mover("k", grid, (WHOLE_SM, WHOLE_SM_BYTES), HITS, 0.0);
        let cycles = round_trip(lab, &sms)?.as_micros_f64() * lab.device.gpu.clock_mhz;
        Ok(rounded((WHOLE_SM_BYTES / cycles).clamp(1.0, 4_096.0)))
    };
    measured!(lab, memory.sm_bytes_per_cycle = drawn(lab, 1)?);
    let waves = 4 * lab.device.gpu.sms();
    measured!(lab, memory.cache_bytes_per_cycle = drawn(lab, waves)?);
    Ok(())
}

/// Half of the flood for memory is writes, as in most real kernels that fill its queues.
pub(super) fn backlogs(lab: &mut Lab) -> Result {
    let (memory, in_loop) = (lab.device.memory.clone(), loop_time(lab)?);
    let backlog = |stretch: f64, share: f64| rounded((stretch / share).clamp(1.5, 100.0));
    if let Some((trip, share)) = beside_flood(lab, (0.0, 0.5), 0.0)? {
        let stretch = trip.ratio(memory.latency);
        measured!(lab, memory.backlog = backlog(stretch, share));
    }
    // The model delays hits and misses alike, where an H100 delays hits over twice as long.
    if let Some((trip, share)) = beside_flood(lab, (HITS, 0.0), 0.5)? {
        let idle = (memory.latency + memory.cache_latency).scaled(0.5) + in_loop;
        let stretch = 1.0 + (trip - idle).ratio(memory.cache_latency);
        measured!(lab, memory.cache_backlog = backlog(stretch, share));
    }
    Ok(())
}

/// A probe's round trip, and the share of the SMs that flood. The probe needs SMs that share
/// nothing with those, so a GPU without green contexts has none.
fn beside_flood(
    lab: &mut Lab,
    (hits, writes): (f64, f64),
    probe_hits: f64,
) -> Result<Option<(Time, f64)>> {
    const STEPS: &str = r#"{ launch = "bulk", stream = "flooded" }, { host = "300us" }, { launch = "k", stream = "apart" }"#;
    const STREAMS: &str = r#"
        [partition.few]
        sms = 2
        [partition.rest]
        sms = "rest"
        [stream.flooded]
        partition = "rest"
        [stream.apart]
        partition = "few"
    "#;
    let sms = lab.device.gpu.sms();
    let flood = mover("bulk", 4 * sms, (WHOLE_SM, WHOLE_SM_BYTES), hits, writes);
    let probe = mover("k", 2, (ONE_WARP, ONE_WARP_BYTES), probe_hits, 0.0);
    let sections = flood + &probe + STREAMS;
    let partitions = lab
        .scenario(
            Time::from_millis(1),
            &format!("[task.main]\nsteps = [{STEPS}]\n{sections}"),
        )?
        .partitions;
    let Ok(&[_, flooded]) = lab.device.grant(&partitions).as_deref() else {
        return Ok(None);
    };
    let run = match lab.jobs(9, STEPS, &sections) {
        Err(Error::Unsupported(_)) => return Ok(None),
        run => run?,
    };
    let probes = launches(&run)
        .skip(1)
        .step_by(2)
        .map(|launch| launch.mean_block);
    let share = f64::from(flooded) / f64::from(sms);
    Ok(Some((median(probes).scaled(1.0 / TRIPS), share)))
}

/// As for reads alone: where the bytes in flight would just fill the pipe.
pub(super) fn mixed_knee(lab: &mut Lab) -> Result {
    const EACH: f64 = 256.0 * 16.0;
    let (memory, in_loop) = (lab.device.memory.clone(), loop_time(lab)?);
    // Nothing is in flight during the loop's own time, and a trip is about half as long again.
    let pipe = memory.latency + in_loop.scaled(1.0 / 1.5);
    let filling = memory.bandwidth * memory.efficiency * pipe.as_secs_f64() / EACH;
    let grid = (filling as u32).clamp(1, lab.wave());
    let trip = round_trip(lab, &mover("k", grid, ("block = 256", EACH), 0.0, 0.5))?;
    let knee = 2_f64.ln() / (trip - in_loop).ratio(memory.latency).max(1.001).ln();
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
