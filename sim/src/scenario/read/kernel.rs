//! Reading `[kernel.NAME]`.

use super::distribution;
use crate::document::{Table, Value};
use crate::error::within;
use crate::scenario::check::MAX_GRID;
use crate::scenario::words::{GUESSES, TILE_SCHEDULES};
use crate::{BlockWork, Error, Guess, Kernel, Pipes, Profiled, Traits, Work};

pub(super) const KERNEL_KEYS: &[&str] = &[
    "grid",
    "block",
    "registers",
    "shared_memory",
    "carveout",
    "cluster",
    "changeable",
    "persistent",
    "cooperative",
    "symbol",
    "block_time",
    "fma_per_thread",
    "read_per_block",
    "time_alone",
    "block_work",
    "compute",
    "memory",
    "round_trips",
    "tiles",
    "tile_schedule",
    "pipes",
    "stalls",
    "gaps",
    "hits",
    "writes",
    "uneven",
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
    let grid = sides(table.require("grid", "132")?, "grid", GRID_SIDES)?;
    let block = sides(table.require("block", "256")?, "block", BLOCK_SIDES)?;
    let mut default = Kernel::new(name, 1, 1, work(table)?);
    let cluster = table.read("cluster", |it| sides(it, "cluster", GRID_SIDES))?;
    default.set_dimensions([grid, block, cluster.unwrap_or([1; 3])]);
    Ok(Kernel {
        registers: table
            .read("registers", Value::count)?
            .unwrap_or(default.registers),
        shared_memory: table
            .read("shared_memory", Value::bytes)?
            .unwrap_or(default.shared_memory),
        carveout: table.read("carveout", carveout)?,
        cooperative: table.read("cooperative", Value::flag)?.unwrap_or(false),
        symbol: table.read("symbol", |it| Ok(it.text()?.into_owned()))?,
        changeable: table
            .read("changeable", Value::flag)?
            .unwrap_or(default.changeable),
        persistent: table
            .read("persistent", Value::flag)?
            .unwrap_or(default.persistent),
        traits: traits(table)?,
        guess: table.read("inferred", guess)?.flatten().unwrap_or_default(),
        ..default
    })
}

/// A number, or up to three dimensions.
fn sides(value: Value<'_>, what: &str, most: [u64; 3]) -> Result<[u32; 3], Error> {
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
        within(&format!("the size of a {what}"), product, 1, most[0])?;
        Ok(std::array::from_fn(|at| {
            sides.get(at).map_or(1, |&it| it as u32)
        }))
    };
    check().map_err(|error| value.blame(error))
}

fn carveout(value: Value<'_>) -> Result<u32, Error> {
    (value.choice(&[("max-shared", 100), ("max-l1", 0)]))
        .or_else(|_| value.percent("a percentage, \"max-shared\" or \"max-l1\""))
}

fn traits(table: Table<'_>) -> Result<Traits, Error> {
    let number = |table: Table<'_>, key| Ok(table.read(key, Value::number)?.unwrap_or(0.0));
    let pipes = |value: Value<'_>| {
        let table = value.table()?.allow(Pipes::NAMES)?;
        let shares = Pipes::NAMES.iter().map(|key| number(table, key));
        Ok(Pipes::new(&shares.collect::<Result<Vec<_>, Error>>()?))
    };
    Ok(Traits {
        pipes: table.read("pipes", pipes)?.unwrap_or_default(),
        stalls: number(table, "stalls")?,
        gaps: number(table, "gaps")?,
        hits: number(table, "hits")?,
        writes: number(table, "writes")?,
        uneven: number(table, "uneven")?,
    })
}

fn guess(value: Value<'_>) -> Result<Option<Guess>, Error> {
    match value.flag() {
        Ok(inferred) => Ok(inferred.then(Guess::default)),
        Err(_) => value.choice(GUESSES).map(Some).map_err(|error| {
            error.help("write true, false, or what is a guess: \"pipes\", \"amounts\" or \"kind\"")
        }),
    }
}

fn work(table: Table<'_>) -> Result<Work, Error> {
    let Some((key, value)) = table.one_of(WORK_KEYS)? else {
        return Err(table.error("this kernel does not say what its blocks do").help(
            "add `block_time = \"200us\"`, or `fma_per_thread`, `read_per_block`, `time_alone` or `block_work`",
        ));
    };
    refuse_strays(table, key)?;
    let inferred = table.read("inferred", guess)?.flatten().is_some();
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
            tile_schedule: (table.read("tile_schedule", |it| it.choice(TILE_SCHEDULES))?)
                .unwrap_or_default(),
            inferred,
        }),
        _ => Work::PerBlock(block_work(value.table()?, inferred)?),
    })
}

/// Refuses keys that mean nothing beside this kind of work.
fn refuse_strays(table: Table<'_>, work: &str) -> Result<(), Error> {
    let of_profiled = ["round_trips", "tiles", "tile_schedule", "compute", "memory"];
    let of_both = [
        "pipes", "stalls", "gaps", "hits", "writes", "uneven", "inferred",
    ];
    let both = &["time_alone", "block_work"][..];
    let partners = of_profiled.map(|key| (key, &both[..1])).into_iter();
    for (key, partners) in partners.chain(of_both.map(|key| (key, both))) {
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
