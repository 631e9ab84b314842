//! What copies and memsets cost.

use smsched_sim::Time;

use super::lab::{Lab, call, end, gap, latency, launches, measured, median, rounded};
use crate::error::Result;

fn copy(bytes: u64, direction: &str, pageable: bool) -> String {
    format!(
        r#"{{ copy = {bytes}, direction = "{direction}", stream = "high", pageable = {pageable} }}"#
    )
}

pub(super) fn rates(lab: &mut Lab) -> Result {
    const BYTES: u64 = 32 << 20;
    let mut rate = |direction, pageable| -> Result<f64> {
        Ok(rounded(
            BYTES as f64
                / latency(&lab.jobs(15, &copy(BYTES, direction, pageable), "")?).as_secs_f64(),
        ))
    };
    let pinned = (rate("to_device", false)?, rate("to_host", false)?);
    let pageable = (rate("to_device", true)?, rate("to_host", true)?);
    measured!(lab, copy.to_device = pinned.0);
    measured!(lab, copy.to_host = pinned.1);
    measured!(lab, copy.pageable_to_device = pageable.0);
    measured!(lab, copy.pageable_to_host = pageable.1);
    Ok(())
}

/// A copy has no clock of its own, so its costs come from the job and the kernels around it.
pub(super) fn gaps(lab: &mut Lab) -> Result {
    let (small, kernel) = (
        copy(64, "to_device", false),
        r#"{ launch = "short", stream = "high" }"#,
    );
    let mut after_call = |step: &str| -> Result<Time> {
        let run = lab.jobs(200, step, "")?;
        Ok(median(
            run.operations
                .iter()
                .zip(&run.jobs)
                .map(|(operation, job)| job.end - operation.returned),
        ))
    };
    let (with_copy, with_kernel) = (
        after_call(&small)?,
        after_call(r#"{ launch = "empty", stream = "high" }"#)?,
    );
    let (refill, overhead) = (
        lab.device.dispatch.refill_gap,
        lab.device.dispatch.block_overhead,
    );
    let own = with_copy + refill + overhead - with_kernel;
    measured!(lab, copy.latency = own);

    let each_side = |between: Time| Time::from_nanos((between + refill - own).nanos() / 2);
    let chain = |step: &str| format!("{{ repeat = 12, steps = [{kernel}, {step}] }}");
    measured!(
        lab,
        copy.gap = each_side(gap(&lab.jobs(30, &chain(&small), "")?))
    );
    let graph = format!(
        r#"{{ graph = [{}], stream = "high" }}"#,
        chain(r#"{ memset = 64, stream = "high" }"#)
    );
    measured!(
        lab,
        copy.graph_gap = each_side(gap(&lab.jobs(30, &graph, "")?))
    );
    Ok(())
}

pub(super) fn thresholds(lab: &mut Lab) -> Result {
    let staged = largest_for_which(|bytes| {
        let steps = format!(
            r#"{{ launch = "long", stream = "high", repeat = 8 }}, {}"#,
            copy(bytes, "to_device", true)
        );
        let run = lab.jobs(3, &steps, "")?;
        let copies = run
            .operations
            .iter()
            .filter(|operation| operation.kernel().is_none());
        Ok(median(copies.map(call)) < Time::from_millis(4))
    })?;
    measured!(lab, copy.staged_at_once = staged);
    if staged > 1 {
        let run = lab.jobs(30, &copy(staged / 2, "to_device", true), "")?;
        let staging = median(run.operations.iter().map(call)) - lab.device.host.copy_call;
        let rate = (staged / 2) as f64 / staging.max(Time::from_nanos(1)).as_secs_f64();
        measured!(lab, copy.staging = rounded(rate));
    }

    // A memset that needs no SM ends while the GPU is full, and the event after it is recorded early.
    let full = format!(
        "[kernel.full]\ngrid = {}\nblock = 256\nblock_time = \"2ms\"\n",
        lab.wave()
    );
    let on_engine = largest_for_which(|bytes| {
        let steps = format!(
            r#"{{ launch = "full", stream = "low" }}, {{ host = "100us" }}, {{ memset = {bytes}, stream = "high" }},
               {{ sync = "high" }}, {{ record = "e", stream = "high" }}"#
        );
        let run = lab.jobs(3, &steps, &full)?;
        let records = run.operations.iter().skip(2).step_by(3);
        Ok(median(
            launches(&run)
                .zip(records)
                .map(|(full, record)| end(full) - record.called),
        ) > Time::ZERO)
    })?;
    measured!(lab, copy.memset_on_engine = on_engine);
    Ok(())
}

/// Which copies need an engine, and what going to one and back costs.
pub(super) fn engines(lab: &mut Lab) -> Result {
    const STEP: u64 = 8 << 10;
    const BEYOND_A_POLL: u64 = 2 << 20;
    let (long, mut inline) = (copy(64 << 20, "to_device", false).replace("high", "low"), 0);
    while inline < 16 * STEP {
        let steps = format!(
            r#"{long}, {{ host = "100us" }}, {}, {{ launch = "empty", stream = "high" }}"#,
            copy(inline + STEP, "to_device", false)
        );
        let run = lab.jobs(3, &steps, "")?;
        if median(launches(&run).map(|it| end(it) - it.called)) > latency(&run).scaled(0.25) {
            break;
        }
        inline += STEP;
    }
    measured!(lab, copy.inline = inline);

    // The wait for the next poll depends on the copy's length, so this takes several.
    let mut extra = Vec::new();
    for bytes in (1..=8).map(|eighths| BEYOND_A_POLL * eighths / 8) {
        let steps = format!(
            r#"{{ launch = "long", stream = "high" }}, {{ repeat = 6, steps = [{}, {{ launch = "short", stream = "high" }}] }}"#,
            copy(bytes, "to_host", false)
        );
        let between = gap(&lab.jobs(3, &steps, "")?) + lab.device.dispatch.refill_gap;
        let costs = &lab.device.copy;
        let own = Time::from_secs_f64(bytes as f64 / costs.to_host) + costs.latency;
        extra.push((between - own).scaled(0.5) - costs.gap);
    }
    measured!(lab, copy.handover = median(extra));
    Ok(())
}

/// The largest power of two, up to 32 MiB, for which `holds`; zero if it holds for none.
fn largest_for_which(mut holds: impl FnMut(u64) -> Result<bool>) -> Result<u64> {
    let (mut low, mut high) = (0, 26);
    while high - low > 1 {
        let middle = (low + high) / 2;
        if holds(1 << middle)? {
            low = middle
        } else {
            high = middle
        }
    }
    Ok(if low == 0 { 0 } else { 1 << low })
}
