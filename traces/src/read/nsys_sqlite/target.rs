//! The `TARGET_INFO` tables: GPUs, green contexts, and the priorities of streams.

use std::collections::{BTreeSet, HashMap};

use super::database::Database;
use crate::error::Result;
use crate::trace::{Builder, Gpu};

/// Describes the streams that the builder knows, and their GPUs. The file lists idle ones too.
pub(super) fn describe(database: &Database, builder: &mut Builder) -> Result<()> {
    describe_streams(database, builder)?;
    database.each("TARGET_INFO_CUDA_CONTEXT_INFO", |row| {
        let (process, id) = (row.get("processId"), row.get("contextId"));
        let own = builder
            .streams()
            .iter_mut()
            .filter(|it| Some(it.key.process) == process);
        for green in own
            .filter_map(|it| it.green.as_mut())
            .filter(|it| Some(it.id) == id)
        {
            green.sms = row.get("numMultiprocessors").unwrap_or(0);
        }
        Ok(())
    })?;
    describe_gpus(database, builder)
}

fn describe_streams(database: &Database, builder: &mut Builder) -> Result<()> {
    let streams = builder.streams();
    let keys = streams.iter().map(|stream| stream.key);
    let indexes: HashMap<_, _> = keys
        .map(|key| (Some(key.process), Some(key.context), Some(key.id)))
        .zip(0..)
        .collect();
    database.each("TARGET_INFO_CUDA_STREAM", |row| {
        let key = (
            row.get("processId"),
            row.get("contextId"),
            row.get("streamId"),
        );
        if let Some(stream) = indexes.get(&key).map(|&index: &usize| &mut streams[index]) {
            // Stored unsigned: 4294967291 is -5.
            stream.priority = row.get::<i64>("priority").map(|priority| priority as i32);
            stream.set_flag(row.get("flag"));
        }
        Ok(())
    })
}

/// `TARGET_INFO_GPU.id` is not the CUDA ordinal. Newer files map the two for each process.
fn describe_gpus(database: &Database, builder: &mut Builder) -> Result<()> {
    let used: BTreeSet<_> = builder
        .streams()
        .iter()
        .map(|stream| (stream.key.process, stream.key.gpu))
        .collect();
    let mut ordinals: HashMap<u32, u32> = HashMap::new();
    database.each("TARGET_INFO_CUDA_DEVICE", |row| {
        if let (Some(id), Some(process), Some(ordinal)) =
            (row.get("gpuId"), row.get("pid"), row.get("cudaId"))
            && used.contains(&(process, ordinal))
        {
            ordinals.insert(id, ordinal);
        }
        Ok(())
    })?;
    database.each("TARGET_INFO_GPU", |row| {
        let ordinal = match ordinals.is_empty() {
            true => row.get("cuDevice").or(row.get("id")),
            false => row.get("id").and_then(|id| ordinals.get(&id).copied()),
        };
        let compute_capability = row.get("computeMajor").zip(row.get("computeMinor"));
        let gpu = Gpu {
            name: row.text("name"),
            sms: row.get("smCount"),
            compute_capability,
        };
        ordinal.map_or(Ok(()), |ordinal| builder.gpu(ordinal, gpu))
    })
}
