//! Processes that take turns never run at once, and an MPS client keeps to its share.

use std::collections::BTreeSet;

use super::{Subject, instant};

/// No start or end is closer to one of another process than half of a switch.
pub(super) fn check_turns(subject: &Subject) -> Result<(), String> {
    if !subject.is_time_sliced {
        return Ok(());
    }
    let operations = &subject.run.operations;
    let kernels = operations.iter().filter(|op| op.kernel().is_some());
    let blocks = subject.run.blocks.iter();
    let spans = (kernels.filter_map(|op| Some((op.span?, op))))
        .chain(blocks.map(|it| ((it.start, it.end), &operations[it.operation])));
    let mut times = Vec::from_iter(spans.flat_map(|((start, end), op)| [(start, op), (end, op)]));
    times.sort_unstable_by_key(|it| it.0);
    let least = subject.device.sharing.switch.scaled(0.5);
    for pair in times.windows(2) {
        let [(before, first), (after, second)] = [pair[0], pair[1]];
        if subject.process_of(first) != subject.process_of(second) && after - before < least {
            return Err(format!(
                "{} runs at {}, only {} after another process's {}",
                subject.describe(second),
                instant(after),
                after - before,
                subject.describe(first)
            ));
        }
    }
    Ok(())
}

pub(super) fn check_shares(subject: &Subject) -> Result<(), String> {
    let run = subject.run;
    let mut used = vec![BTreeSet::new(); subject.processes.all.len()];
    for block in &run.blocks {
        used[subject.process_of(&run.operations[block.operation])].insert(block.sm);
    }
    for (client, used) in subject.processes.all.iter().zip(used) {
        if let Some(share) = client.sm_share
            && let (used, most) = (used.len(), subject.device.sms_of_share(share))
            && used > most as usize
        {
            let name = smsched_sim::printable(&client.name);
            return Err(format!("`{name}` used {used} SMs, and its share is {most}"));
        }
    }
    Ok(())
}
