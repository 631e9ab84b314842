//! What the GPU's front end and block scheduler cost.

use smsched_sim::Time;

use super::lab::{CHAIN, LAUNCH, Lab, end, gap, graph, launches, measured, median, span, start};
use crate::error::Result;

pub(super) fn blocks(lab: &mut Lab) -> Result {
    const WAVES: u32 = 20;
    const EMPTY_WAVES: u32 = 100;
    const EMPTY_BLOCKS: u32 = 200_000;
    let waves = format!(
        "[kernel.k]\ngrid = {}\nblock = 256\nblock_time = \"20us\"\n",
        WAVES * lab.wave()
    );
    let run = lab.jobs(20, LAUNCH, &waves)?;
    let block = median(launches(&run).map(|launch| launch.mean_block));
    let gaps = median(launches(&run).map(span)) - block * WAVES.into();
    measured!(lab, dispatch.block_overhead = block - Time::from_micros(20));
    measured!(
        lab,
        dispatch.refill_gap = Time::from_nanos(gaps.nanos() / u64::from(WAVES - 1))
    );

    let run = lab.jobs(
        20,
        LAUNCH,
        &format!("[kernel.k]\ngrid = {EMPTY_BLOCKS}\nblock = 32\nblock_time = \"0us\"\n"),
    )?;
    let each = median(launches(&run).map(span)).picos()
        / u64::from(
            EMPTY_BLOCKS - lab.device.occupancy(32, 32, 0).blocks_per_sm * lab.device.gpu.sms(),
        );
    measured!(lab, dispatch.block_interval = Time::from_picos(each));

    let (per_sm, costs) = (
        lab.device.occupancy(1024, 32, 0).blocks_per_sm,
        lab.device.dispatch.clone(),
    );
    let grid = EMPTY_WAVES * per_sm * lab.device.gpu.sms();
    let run = lab.jobs(
        20,
        LAUNCH,
        &format!("[kernel.k]\ngrid = {grid}\nblock = 1024\nblock_time = \"0us\"\n"),
    )?;
    let wave =
        (median(launches(&run).map(span)) + costs.refill_gap).scaled(1.0 / f64::from(EMPTY_WAVES));
    let each = (wave - costs.refill_gap - costs.block_overhead).picos() / u64::from(32 * per_sm);
    measured!(
        lab,
        dispatch.warp_interval = Time::from_picos(each / 10 * 10)
    );
    Ok(())
}

pub(super) fn gaps(lab: &mut Lab) -> Result {
    let one = r#"{ launch = "short", stream = "high" }"#;
    let mut delay = |steps: &str| -> Result<Time> {
        Ok(median(
            launches(&lab.jobs(300, steps, "")?).map(|launch| start(launch) - launch.returned),
        ))
    };
    let (launch_delay, graph_delay) = (delay(one)?, delay(&graph(one))?);
    measured!(lab, dispatch.launch_delay = launch_delay);
    measured!(lab, dispatch.graph_delay = graph_delay);

    let stream_gap = gap(&lab.jobs(30, CHAIN, "")?);
    measured!(lab, dispatch.stream_gap = stream_gap);
    measured!(
        lab,
        dispatch.graph_gap = gap(&lab.jobs(30, &graph(CHAIN), "")?)
    );
    let mut with_records = |timing: bool| -> Result<Time> {
        let record = format!(r#"{{ record = "e", stream = "high", timing = {timing} }}"#);
        Ok(gap(&lab.jobs(
            30,
            &format!("{{ repeat = 12, steps = [{one}, {record}] }}"),
            "",
        )?))
    };
    let (plain, timed) = (with_records(false)?, with_records(true)?);
    measured!(lab, dispatch.event_gap = plain - stream_gap);
    measured!(lab, dispatch.timing_gap = timed - plain);
    Ok(())
}

/// A chain waits behind a long kernel, so that the host's calls play no part in its pace.
pub(super) fn dependent_launch(lab: &mut Lab) -> Result {
    if lab.device.gpu.compute_capability < (9, 0) {
        return Ok(());
    }
    let steps = r#"{ launch = "long", stream = "high" }, { launch = "short", stream = "high" },
        { launch = "short", stream = "high", dependent = true, repeat = 6 }"#;
    let run = lab.jobs(20, steps, "")?;
    let pairs = || run.operations.chunks(8).flat_map(|job| job[1..].windows(2));
    let (refill, overhead) = (
        lab.device.dispatch.refill_gap,
        lab.device.dispatch.block_overhead,
    );
    measured!(
        lab,
        dispatch.trigger_gap =
            median(pairs().map(|pair| start(&pair[1]) - start(&pair[0]))) - refill
    );
    let pace = median(pairs().map(|pair| end(&pair[1]) - end(&pair[0])));
    measured!(
        lab,
        dispatch.dependent_gap = pace - Time::from_micros(20) - overhead
    );
    Ok(())
}

pub(super) fn queues(lab: &mut Lab) -> Result {
    let blocker = "[kernel.blocker]\ngrid = 1\nblock = 32\nblock_time = \"40ms\"\n";
    let flood = r#"{ launch = "blocker", stream = "high" }, { launch = "empty", stream = "high", repeat = 3000 }"#;
    let run = lab.jobs(1, flood, blocker)?;
    let unblocked = run
        .operations
        .iter()
        .filter(|launch| launch.returned < end(&run.operations[0]));
    measured!(lab, gpu.queue_depth = unblocked.count().max(1) as u32);

    // The two common streams and six more have a queue each.
    if lab.connections < 8 {
        return Ok(());
    }
    let mut gap_beside = |waiting: u32| -> Result<Time> {
        let streams: String = (0..waiting).map(|n| format!("[stream.s{n}]\n")).collect();
        let steps: String = (0..waiting)
            .map(|n| format!(r#"{{ launch = "long", stream = "s{n}", repeat = 2 }}, "#))
            .collect();
        Ok(gap(&lab.jobs(15, &(steps + CHAIN), &streams)?))
    };
    let (few, many) = (gap_beside(3)?, gap_beside(6)?);
    let turn = Time::from_nanos((many - few).nanos() / 3);
    measured!(lab, dispatch.queue_turn = turn);
    measured!(
        lab,
        dispatch.queue_switch = few - turn * 3 - lab.device.dispatch.stream_gap
    );
    Ok(())
}
