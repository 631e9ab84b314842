//! Partitions keep to disjoint SMs, and to as many as they were granted.

use std::collections::BTreeMap;

use super::Subject;

pub(super) fn check(subject: &Subject) -> Result<(), String> {
    let (scenario, run) = (subject.scenario, subject.run);
    let name = |partition: usize| &scenario.partitions[partition].name;
    let mut owners = BTreeMap::new();
    for block in &run.blocks {
        let stream = subject.stream_of(&run.operations[block.operation]);
        if let Some(partition) = scenario.streams[stream].partition
            && let Some(other) = owners.insert(block.sm, partition)
            && other != partition
        {
            let (sm, first, second) = (block.sm, name(other), name(partition));
            return Err(format!(
                "SM {sm} ran blocks of both `{first}` and `{second}`"
            ));
        }
    }
    if owners.is_empty() {
        return Ok(());
    }
    let granted = subject.device.grant(&scenario.partitions);
    for (partition, sms) in granted
        .map_err(|error| error.to_string())?
        .into_iter()
        .enumerate()
    {
        let used = owners.values().filter(|&&owner| owner == partition).count();
        if used > sms as usize {
            return Err(format!(
                "`{}` used {used} SMs, and is granted {sms}",
                name(partition)
            ));
        }
    }
    Ok(())
}
