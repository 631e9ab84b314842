//! How blocks slow each other.

use std::collections::BTreeMap;

use smsched_sim::{Detail, Time};

use super::lab::{CHAIN, HIGH, LAUNCH, Lab, gap, graph, launches, measured, median, rounded, span};
use crate::error::Result;

/// What a block of 256 threads reads in one round trip.
const BYTES_IN_FLIGHT: f64 = 256.0 * 16.0;
const ROUND_TRIPS: f64 = 64.0;
const AFTER_BULK: &str = r#"{ launch = "bulk", stream = "low" }, { host = "300us" }, "#;

pub(super) fn kernel(name: &str, grid: u32, work: &str) -> String {
    format!("[kernel.{name}]\ngrid = {grid}\nblock = 256\n{work}\n")
}

fn reader(grid: u32) -> String {
    kernel(
        "k",
        grid,
        &format!("read_per_block = {}", BYTES_IN_FLIGHT * ROUND_TRIPS),
    )
}

/// The mean block of kernel `k`, launched a little after `before`.
pub(super) fn block_time(lab: &mut Lab, before: &str, kernels: &str) -> Result<Time> {
    let run = lab.jobs(9, &format!("{before}{LAUNCH}"), kernels)?;
    let times = launches(&run)
        .filter(|launch| launch.stream == HIGH)
        .map(|launch| launch.mean_block);
    Ok(median(times) - lab.device.dispatch.block_overhead)
}

pub(super) fn memory(lab: &mut Lab) -> Result {
    let latency = block_time(lab, "", &reader(8))?.scaled(1.0 / ROUND_TRIPS);
    measured!(lab, memory.latency = Time::from_nanos(latency.nanos()));

    let grid = 12 * lab.wave();
    let run = lab.jobs_with(Detail::BLOCKS, 5, LAUNCH, &reader(grid))?;
    // The first and the last blocks run on a GPU that is not full.
    let steady = run
        .blocks
        .iter()
        .filter(|block| (grid / 4..grid * 3 / 4).contains(&block.index));
    // SMs differ in their part of the queues, which is no part of a block's own luck.
    let mut times_on = BTreeMap::<_, Vec<f64>>::new();
    for block in steady {
        let time = (block.end - block.start).as_secs_f64();
        times_on.entry(block.sm).or_default().push(time);
    }
    let squares: Vec<f64> = (times_on.values())
        .flat_map(|times| {
            let mean = times.iter().sum::<f64>() / times.len() as f64;
            times.iter().map(move |time| (time / mean - 1.0).powi(2))
        })
        .collect();
    let variance = squares.iter().sum::<f64>() / squares.len() as f64;
    // The model draws evenly within the spread, which gives a variance of a third of its square.
    // A block's many round trips average out.
    measured!(
        lab,
        memory.spread = rounded((3.0 * variance * ROUND_TRIPS).sqrt().min(0.9))
    );
    let span = median(launches(&run).map(span));
    let rate = f64::from(grid) * BYTES_IN_FLIGHT * ROUND_TRIPS / span.as_secs_f64();

    // Where the bytes in flight would just fill the pipe, a round trip takes 2^(1/knee) times as long.
    let filling = (rate * latency.as_secs_f64() / BYTES_IN_FLIGHT) as u32;
    let stretch =
        block_time(lab, "", &reader(filling.clamp(1, lab.wave())))?.ratio(latency) / ROUND_TRIPS;
    let knee = (2_f64.ln() / stretch.max(1.001).ln()).clamp(1.0, 16.0);
    measured!(lab, memory.knee = rounded(knee));
    // Even a full GPU is a little short of the limit, by that same curve.
    let load = f64::from(lab.wave()) / f64::from(filling.max(1));
    let limit = rate * (1.0 + load.max(1.0).powf(-knee)).powf(1.0 / knee);
    measured!(
        lab,
        memory.efficiency = rounded((limit / lab.device.memory.bandwidth).clamp(0.01, 1.0))
    );
    Ok(())
}

/// The gaps of a chain, beside readers that load memory but leave room on every SM.
pub(super) fn starts(lab: &mut Lab) -> Result {
    // With 40 registers, their blocks leave room for one more warp.
    let work = format!(
        "registers = 40\nread_per_block = {}",
        BYTES_IN_FLIGHT * ROUND_TRIPS
    );
    let bulk = kernel("bulk", 24 * lab.wave(), &work);
    let warp = format!(
        "[kernel.k]\ngrid = 8\nblock = 32\nread_per_block = {}\n",
        BYTES_IN_FLIGHT / 8.0 * ROUND_TRIPS
    );
    let longer = (block_time(lab, AFTER_BULK, &(warp.clone() + &bulk))?
        - block_time(lab, "", &warp)?)
    .scaled(1.0 / ROUND_TRIPS);
    let (stream_gap, graph_gap) = (
        lab.device.dispatch.stream_gap,
        lab.device.dispatch.graph_gap,
    );
    let mut trips = |steps: &str, idle: Time| -> Result<f64> {
        let loaded = gap(&lab.jobs(9, &format!("{AFTER_BULK}{steps}"), &bulk)?);
        Ok(rounded(
            (loaded - idle)
                .ratio(longer.max(Time::from_nanos(100)))
                .min(100.0),
        ))
    };
    let in_stream = trips(CHAIN, stream_gap)?;
    let in_graph = trips(&graph(CHAIN), graph_gap)?;
    measured!(lab, memory.start_trips = in_stream);
    measured!(lab, memory.graph_start_trips = in_graph);
    Ok(())
}

pub(super) fn issue_slots(lab: &mut Lab) -> Result {
    const FMAS: f64 = 16_384.0;
    let (sms, work) = (lab.device.gpu.sms(), format!("fma_per_thread = {FMAS}"));
    let alone = block_time(lab, "", &kernel("k", sms, &work))?;
    let peak =
        FMAS * 256.0 / f64::from(lab.device.sm.fp32_lanes) / (lab.device.gpu.clock_mhz * 1e6);
    measured!(
        lab,
        issue.fma_efficiency = rounded((peak / alone.as_secs_f64()).clamp(0.01, 1.0))
    );

    let starved = block_time(
        lab,
        AFTER_BULK,
        &(reader(sms / 8 + 1) + &kernel("bulk", 30 * lab.wave(), &work)),
    )?;
    // A block notes its start at its first turn, so the wait for that is no part of its time.
    let lost = starved.scaled(1.0 / ROUND_TRIPS) - lab.device.memory.latency;
    let warp_run = alone.scaled(f64::from(lab.device.sm.sub_partitions) / 8.0);
    measured!(
        lab,
        issue.turns_per_round_trip = rounded(lost.ratio(warp_run).min(100.0))
    );
    Ok(())
}
