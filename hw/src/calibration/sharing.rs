//! What taking turns with another process costs.

use smsched_sim::{Detail, Operation, Run, Time};

use super::lab::{Lab, end, launches, measured, median, span, start};
use crate::error::Result;

/// A process that needs the GPU for a moment in each of its turns.
const PROBE: &str = r#"
[task.probe]
process = "probe"
steps = [{ launch = "short", stream = "high" }, { sync = "high" }, { host = "50us" }]
"#;
/// What a kernel that is suspended again and again takes of its own time.
const OWN_TIME: Time = Time::from_millis(60);

pub(super) fn turns(lab: &mut Lab) -> Result {
    switch(lab)?;
    let (per_sm, sm) = (lab.blocks_per_sm(), &lab.device.sm);
    let all_shared = sm.carveouts.last().copied().unwrap_or(1);
    let most_shared = all_shared / per_sm - sm.shared_memory_reserve;
    let shared = most_shared.min(sm.shared_memory_per_block) / 1024 * 1024;
    let of_all = f64::from(shared * per_sm) / f64::from(all_shared);
    let (period, tiny) = lost_in_a_round(lab, (1, 32, 0))?;
    let (_, full) = lost_in_a_round(lab, (lab.wave(), 256, 0))?;
    let (_, with_shared) = lost_in_a_round(lab, (lab.wave(), 256, shared))?;
    let costs = &lab.device.sharing;
    let each_way = |time: Time| Time::from_nanos(time.nanos() / 200 * 100);
    let suspend = each_way(tiny - costs.switch * 2);
    measured!(lab, sharing.suspend = suspend);
    let turn = Time::from_micros((period - tiny + suspend).nanos() / 1000);
    measured!(lab, sharing.turn = turn);
    measured!(lab, sharing.registers = each_way(full - tiny));
    let shared = each_way((with_shared - full).scaled(1.0 / of_all));
    measured!(lab, sharing.shared_memory = shared);
    Ok(())
}

/// Two processes hand the GPU back and forth, each with its next kernel ready.
fn switch(lab: &mut Lab) -> Result {
    let main = r#"[task.main]
        steps = [{ launch = "short", stream = "low" }, { sync = "low" }, { host = "20us" }]"#;
    let scenario = lab.scenario(Time::from_millis(50), &format!("{PROBE}{main}"))?;
    let run = lab.run(&scenario, Detail::OPERATIONS)?;
    let mut all = Vec::from_iter(launches(&run));
    all.sort_by_key(|it| start(it));
    let pairs = all.windows(2).filter(|pair| pair[0].task != pair[1].task);
    let gap = median(pairs.map(|pair| start(pair[1]) - end(pair[0])));
    measured!(lab, sharing.switch = gap - lab.device.dispatch.refill_gap);
    Ok(())
}

/// How long a round of turns takes beside a kernel of this shape, and what that kernel loses in
/// one. Both are without the probe's own kernel.
fn lost_in_a_round(lab: &mut Lab, (grid, block, shared): (u32, u32, u32)) -> Result<(Time, Time)> {
    let main = format!(
        "[kernel.k]\ngrid = {grid}\nblock = {block}\nshared_memory = {shared}\nblock_time = \"{}us\"\n\
         [task.main]\njobs = 1\nsteps = [{{ launch = \"k\", stream = \"low\" }}]",
        OWN_TIME.nanos() / 1000
    );
    let scenario = lab.scenario(OWN_TIME * 2, &format!("{PROBE}{main}"))?;
    Ok(rounds(&lab.run(&scenario, Detail::OPERATIONS)?).unwrap_or_default())
}

fn rounds(run: &Run) -> Option<(Time, Time)> {
    let main = launches(run).find(|it| it.task == 1)?;
    let within = |it: &&Operation| it.task == 0 && (start(main)..end(main)).contains(&start(it));
    let probes = Vec::from_iter(launches(run).filter(within));
    let probe = span(probes.first()?);
    let period = median(probes.windows(2).map(|it| start(it[1]) - start(it[0])));
    let lost = (span(main) - OWN_TIME).scaled(1.0 / probes.len() as f64);
    Some((period - probe, Time::from_nanos((lost - probe).nanos())))
}
