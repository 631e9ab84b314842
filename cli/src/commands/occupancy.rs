//! `smsched occupancy`.

use std::fmt;
use std::path::PathBuf;

use serde::{Serialize, Serializer};
use smsched_sim::{Device, Occupancy};

use crate::files::{Existing, Folder};
use crate::json::{DeviceJson, Keyed, key};
use crate::table::{Table, percent, short_name};
use crate::{Answer, Result, profiles};

const CHART: &str = "occupancy.png";
const USUAL_REGISTERS: u32 = 32;

/// The options of [`occupancy`].
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct OccupancyOptions {
    /// A built-in profile's name, or a profile's path
    #[cfg_attr(feature = "cli", arg(long))]
    pub device: String,
    /// Threads in a block: `256`, or `16x16`
    #[cfg_attr(feature = "cli", arg(long, value_name = "THREADS",
        value_parser = crate::parse::block))]
    pub block: u32,
    /// Registers for each thread [default: 32]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub registers: Option<u32>,
    /// Shared memory for each block, without the driver's reserve: `49152`, or `48KiB`
    #[cfg_attr(feature = "cli", arg(long, value_name = "BYTES", default_value = "0",
        value_parser = crate::parse::shared_memory))]
    pub shared_memory: u32,
    /// Write a plot of occupancy over block sizes into this folder
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub out: Option<PathBuf>,
}

/// The answer of [`occupancy`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Occupied {
    /// The GPU's profile.
    pub device: Device,
    /// What one SM holds, and what limits it.
    pub occupancy: Occupancy,
    /// The blocks that all SMs hold at once.
    pub blocks_per_gpu: u64,
    block: u32,
    registers: u32,
    shared_memory: u32,
    written: Option<String>,
}

/// Says how many blocks of a shape an SM holds, and what limits them.
pub fn occupancy(options: &OccupancyOptions) -> Result<Occupied> {
    let device = profiles::load(&options.device)?;
    let (block, shared_memory) = (options.block, options.shared_memory);
    let registers = options.registers.unwrap_or(USUAL_REGISTERS);
    let occupancy = device.occupancy(block, registers, shared_memory);
    let mut answer = Occupied {
        blocks_per_gpu: u64::from(occupancy.blocks_per_sm) * u64::from(device.gpu.sms()),
        device,
        occupancy,
        block,
        registers,
        shared_memory,
        written: None,
    };
    if let Some(folder) = Folder::claimed(&options.out, Existing::Refuse, &[CHART])? {
        folder.write(CHART, answer.chart())?;
        answer.written = Some(folder.commit(|_| false)?);
    }
    Ok(answer)
}

impl Occupied {
    /// Occupancy over all block sizes, as a PNG.
    pub fn chart(&self) -> Vec<u8> {
        smsched_reports::occupancy_chart(
            &self.device,
            self.block,
            self.registers,
            self.shared_memory,
        )
    }

    fn limiters(&self) -> impl Iterator<Item = &'static str> {
        self.occupancy.limited_by().into_iter().map(|it| it.label())
    }
}

impl Answer for Occupied {
    fn written(&self) -> Option<&str> {
        self.written.as_deref()
    }
}

impl fmt::Display for Occupied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (device, occupancy) = (&self.device, &self.occupancy);
        write!(
            f,
            "Blocks of {} threads, with {} registers a thread and {} bytes of shared memory, on {}\n\n",
            self.block,
            self.registers,
            self.shared_memory,
            short_name(&device.name)
        )?;
        if let Some(reason) = &occupancy.refusal {
            return write!(f, "Blocks per SM: 0. The kernel cannot launch: {reason}.");
        }
        let mut limits = Table::new(&["resource", ">blocks that it allows"]);
        for (resource, blocks) in &occupancy.limits {
            limits.row([resource.label().to_owned(), blocks.to_string()]);
        }
        let lanes = self.block + occupancy.wasted_lanes;
        write!(
            f,
            "Blocks per SM: {}, limited by {}. The GPU's {} SMs hold {} at once.\n\
             Occupancy:     {} ({} of {} warps)\n\
             Wasted lanes:  {} of each block's {lanes} ({})\n\n{limits}",
            occupancy.blocks_per_sm,
            Vec::from_iter(self.limiters()).join(" and "),
            device.gpu.sms(),
            self.blocks_per_gpu,
            percent(occupancy.share),
            occupancy.warps_per_sm,
            device.sm.warps,
            occupancy.wasted_lanes,
            percent(f64::from(occupancy.wasted_lanes) / f64::from(lanes)),
        )
    }
}

impl Serialize for Occupied {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct OccupiedJson<'a> {
            blocks_per_sm: u32,
            blocks_per_gpu: u64,
            warps_per_block: u32,
            warps_per_sm: u32,
            occupancy: f64,
            wasted_lanes: u32,
            limited_by: Vec<String>,
            limits: Keyed<String, u32>,
            cannot_launch: Option<&'a str>,
            device: DeviceJson<'a>,
        }
        let occupancy = &self.occupancy;
        let limits = (occupancy.limits.iter()).map(|(it, blocks)| (key(it.label()), *blocks));
        OccupiedJson {
            blocks_per_sm: occupancy.blocks_per_sm,
            blocks_per_gpu: self.blocks_per_gpu,
            warps_per_block: occupancy.warps_per_block,
            warps_per_sm: occupancy.warps_per_sm,
            occupancy: occupancy.share,
            wasted_lanes: occupancy.wasted_lanes,
            limited_by: self.limiters().map(key).collect(),
            limits: Keyed(limits.collect()),
            cannot_launch: occupancy.refusal.as_deref(),
            device: DeviceJson::new(&self.device),
        }
        .serialize(serializer)
    }
}
