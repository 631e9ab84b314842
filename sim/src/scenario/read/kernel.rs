//! Reading `[kernel.NAME]`.

use super::distribution;
use crate::document::{Table, Value};
use crate::error::within;
use crate::scenario::check::MAX_GRID;
use crate::{BlockWork, Error, Kernel, Profiled, Work};

pub(super) const KERNEL_KEYS: &[&str] = &[
    "grid",
    "block",
    "registers",
    "shared_memory",
    "carveout",
    "cluster",
    "changeable",
    "persistent",
    "block_time",
    "fma_per_thread",
    "read_per_block",
    "time_alone",
    "block_work",
    "compute",
    "memory",
    "round_trips",
    "tiles",
    "inferred",
];
pub(super) const BLOCK_WORK_KEYS: &[&str] = &["fixed", "compute", "bytes", "round_trips"];
const WORK_KEYS: &[&str] = &[
    "block_time",
    "fma_per_thread",
    "read_per_block",
    "time_alone",
    "block_work",
];

/// CUDA's limits on x, y and z. That on x also holds for their product.
const GRID_SIDES: [u64; 3] = [MAX_GRID, 65_535, 65_535];
const BLOCK_SIDES: [u64; 3] = [1_024, 1_024, 64];

pub(super) fn read(name: &str, table: Table<'_>) -> Result<Kernel, Error> {
    table.allow(KERNEL_KEYS)?;
    let grid = volume(table.require("grid", "132")?, "grid", GRID_SIDES)?;
    let block = volume(table.require("block", "256")?, "block", BLOCK_SIDES)?;
    let default = Kernel::new(name, grid, block, work(table)?);
    let cluster = table.read("cluster", |it| volume(it, "cluster", GRID_SIDES))?;
    Ok(Kernel {
        registers: table
            .read("registers", Value::count)?
            .unwrap_or(default.registers),
        shared_memory: table
            .read("shared_memory", Value::bytes)?
            .unwrap_or(default.shared_memory),
        carveout: table.read("carveout", carveout)?,
        cluster: cluster.unwrap_or(default.cluster),
        changeable: table
            .read("changeable", Value::flag)?
            .unwrap_or(default.changeable),
        persistent: table
            .read("persistent", Value::flag)?
            .unwrap_or(default.persistent),
        ..default
    })
}

/// A number, or the product of up to three dimensions.
fn volume(value: Value<'_>, what: &str, most: [u64; 3]) -> Result<u32, Error> {
    let sides = match value.is_list() {
        true => value.list(Value::count::<u64>)?,
        false => vec![value.count()?],
    };
    let check = || {
        within(
            &format!("the number of a {what}'s dimensions"),
            sides.len() as u64,
            1,
            3,
        )?;
        if sides.len() > 1 {
            for ((&side, most), axis) in sides.iter().zip(most).zip(["x", "y", "z"]) {
                within(&format!("a {what}'s {axis}"), side, 1, most)?;
            }
        }
        let product = sides.iter().product();
        within(&format!("the size of a {what}"), product, 1, most[0]).map(|()| product as u32)
    };
    check().map_err(|error| value.blame(error))
}

fn carveout(value: Value<'_>) -> Result<u32, Error> {
    (value.choice(&[("max-shared", 100), ("max-l1", 0)]))
        .or_else(|_| value.percent("a percentage, \"max-shared\" or \"max-l1\""))
}

fn work(table: Table<'_>) -> Result<Work, Error> {
    let Some((key, value)) = table.one_of(WORK_KEYS)? else {
        return Err(table.error("this kernel does not say what its blocks do").help(
            "add `block_time = \"200us\"`, or `fma_per_thread`, `read_per_block`, `time_alone` or `block_work`",
        ));
    };
    refuse_strays(table, key)?;
    let inferred = table.read("inferred", Value::flag)?.unwrap_or(false);
    Ok(match key {
        "block_time" => Work::BlockTime(distribution(value)?),
        "fma_per_thread" => Work::FmaPerThread(value.count()?),
        "read_per_block" => Work::ReadPerBlock(value.bytes()?),
        "time_alone" => Work::Profiled(Profiled {
            time_alone: value.time()?,
            compute: table.read("compute", Value::number)?.unwrap_or(0.0),
            memory: table.read("memory", Value::number)?.unwrap_or(0.0),
            round_trips: table.read("round_trips", Value::number)?,
            tiles: table.read("tiles", Value::count)?,
            inferred,
        }),
        _ => Work::PerBlock(block_work(value.table()?, inferred)?),
    })
}

/// Refuses keys that mean nothing beside this kind of work.
fn refuse_strays(table: Table<'_>, work: &str) -> Result<(), Error> {
    let partners: [(&str, &[&str]); 5] = [
        ("round_trips", &["time_alone"]),
        ("tiles", &["time_alone"]),
        ("compute", &["time_alone"]),
        ("memory", &["time_alone"]),
        ("inferred", &["time_alone", "block_work"]),
    ];
    for (key, partners) in partners {
        if let Some(value) = table.get(key)?.filter(|_| !partners.contains(&work)) {
            return Err(value
                .key_error(format!("`{key}` means nothing beside `{work}`"))
                .help(format!("it goes with `{}`", partners.join("` or `"))));
        }
    }
    Ok(())
}

fn block_work(table: Table<'_>, inferred: bool) -> Result<BlockWork, Error> {
    table.allow(BLOCK_WORK_KEYS)?;
    Ok(BlockWork {
        fixed: table.read("fixed", Value::time)?.unwrap_or_default(),
        compute: table.read("compute", Value::time)?.unwrap_or_default(),
        bytes: table.read("bytes", Value::bytes)?.unwrap_or_default(),
        round_trips: table
            .read("round_trips", Value::number)?
            .unwrap_or_default(),
        inferred,
    })
}
