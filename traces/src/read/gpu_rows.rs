//! What the CSVs of Nsight Systems and nvprof share: a row for each GPU operation.

use smsched_sim::Direction;

use super::scaled;
use super::table::Table;
use crate::error::Result;
use crate::trace::{Builder, Gpu, Green, Launch, Span, StreamKey, What};

/// A format's headings, as [`super::table::Header`] spells them.
pub(super) struct Headings {
    pub(super) grid: [&'static str; 3],
    pub(super) block: [&'static str; 3],
    pub(super) registers: &'static str,
    pub(super) shared_memory: [&'static str; 2],
    pub(super) bytes: &'static str,
    pub(super) memory_kinds: [&'static str; 2],
    pub(super) context: &'static str,
    pub(super) stream: &'static str,
    /// The bytes in what the format calls a KB.
    pub(super) kilobyte: u64,
}

/// One row, with the units of its file.
pub(super) struct Row<'a, 'source> {
    pub(super) table: &'a Table<'source>,
    pub(super) headings: &'a Headings,
    /// One for each column.
    pub(super) units: &'a [String],
}

impl Row<'_, '_> {
    pub(super) fn add_to(&self, builder: &mut Builder, name: &str, process: u32) -> Result<()> {
        let tag = name.to_lowercase();
        let bytes = || self.size(self.headings.bytes);
        let what = match () {
            () if !tag.starts_with('[') => What::Kernel(self.launch(builder.name(name))?),
            () if tag.contains("unified") => {
                builder.unified_memory();
                return Ok(());
            }
            () if tag.contains("memset") => What::Memset { bytes: bytes()? },
            () if tag.contains("memcpy") => {
                let pageable =
                    |heading: &&str| self.table.named(heading).eq_ignore_ascii_case("pageable");
                let pageable = self.headings.memory_kinds.iter().any(pageable);
                What::Copy {
                    bytes: bytes()?,
                    direction: direction(&tag),
                    pageable,
                    peer: is_peer(&tag),
                }
            }
            () => return Ok(()),
        };
        let span = Span {
            start: self.time("start")?,
            duration: self.time("duration")?,
        };
        let stream = StreamKey {
            gpu: self.gpu(builder)?,
            process,
            context: self.count(self.headings.context)?.unwrap_or(0),
            id: self.count(self.headings.stream)?.unwrap_or(0),
        };
        if let Some(id @ 1..) = self.count("greenctx")? {
            builder.stream(stream).green = Some(Green { id, sms: 0 });
        }
        builder.activity(span, stream, None, what)
    }

    fn launch(&self, name: usize) -> Result<Launch> {
        let sides = |[x, y, z]: [&str; 3]| {
            Ok::<_, crate::Error>([self.needed(x)?, self.needed(y)?, self.needed(z)?])
        };
        let [fixed, dynamic] = self
            .headings
            .shared_memory
            .map(|heading| self.size(heading));
        Ok(Launch {
            name,
            grid: sides(self.headings.grid)?,
            block: sides(self.headings.block)?,
            registers: self.needed(self.headings.registers)?,
            shared_memory: fixed?
                .saturating_add(dynamic?)
                .try_into()
                .unwrap_or(u32::MAX),
            ..Launch::default()
        })
    }

    /// The ordinal in a cell like `Tesla T4 (0)`.
    fn gpu(&self, builder: &mut Builder) -> Result<u32> {
        let cell = self.table.named("device");
        let split = cell.rsplit_once('(').and_then(|(name, ordinal)| {
            Some((name.trim(), ordinal.trim_end_matches(')').parse().ok()?))
        });
        let (name, ordinal) = split.unwrap_or((&cell, 0));
        let name = Some(name.to_owned()).filter(|name| !name.is_empty());
        builder.gpu(
            ordinal,
            Gpu {
                name,
                ..Gpu::default()
            },
        )?;
        Ok(ordinal)
    }

    fn needed(&self, heading: &str) -> Result<u32> {
        self.count(heading)?
            .ok_or_else(|| self.table.damaged(&format!("a kernel has no `{heading}`")))
    }

    fn count<T: TryFrom<i64>>(&self, heading: &str) -> Result<Option<T>> {
        let column = self.table.header().column(heading);
        let number = column
            .map(|column| self.table.number(column))
            .transpose()?
            .flatten();
        if number.is_some_and(|number| number.whole().is_none()) {
            return Err(self.table.damaged(&format!(
                "`{heading}` is not a whole number; remove any separator of thousands"
            )));
        }
        self.quantity(heading, |_| Some(1))
    }

    fn time(&self, heading: &str) -> Result<i64> {
        let nanos = self.quantity(heading, |unit| {
            match unit.trim_end_matches("econds").trim_end_matches("ec") {
                "ns" => Some(1),
                "us" | "µs" | "μs" => Some(1_000),
                "ms" => Some(1_000_000),
                "s" => Some(1_000_000_000),
                _ => None,
            }
        })?;
        nanos.ok_or_else(|| self.table.damaged(&format!("`{heading}` is empty")))
    }

    fn size(&self, heading: &str) -> Result<u64> {
        let bytes = self.quantity(heading, |unit| {
            let base = if unit.contains('i') {
                1024
            } else {
                self.headings.kilobyte
            };
            let power = ["b", "kb", "mb", "gb"]
                .iter()
                .position(|known| *known == unit.replace('i', ""))?;
            Some(base.pow(power as u32))
        })?;
        Ok(bytes.unwrap_or(0))
    }

    /// The cell's number times the size of its column's unit; none where it is empty or absent.
    fn quantity<T: TryFrom<i64>>(
        &self,
        heading: &str,
        size_of: impl Fn(&str) -> Option<u64>,
    ) -> Result<Option<T>> {
        let Some(column) = self.table.header().column(heading) else {
            return Ok(None);
        };
        let Some(number) = self.table.number(column)? else {
            return Ok(None);
        };
        let unit = self.units.get(column).map_or("", String::as_str);
        let Some(size) = size_of(&unit.to_lowercase()) else {
            return Err(self.table.damaged(&format!(
                "`{heading}` has no known unit (it says `{unit:.20}`)"
            )));
        };
        match scaled(number, size).map(T::try_from) {
            Some(Ok(value)) => Ok(Some(value)),
            _ => Err(self.table.damaged(&format!("`{heading}` is out of range"))),
        }
    }
}

/// The direction in a copy's name, given in lower case. An array lies on the device.
pub(super) fn direction(name: &str) -> Direction {
    let says = |words: &[&str]| words.iter().any(|word| name.contains(word));
    match () {
        () if says(&["htod", "htoa", "host-to-device", "host-to-array"]) => Direction::ToDevice,
        () if says(&["toh", "to-host"]) => Direction::ToHost,
        () => Direction::OnDevice,
    }
}

/// Whether a copy's name, given in lower case, says that it is between two GPUs.
pub(super) fn is_peer(name: &str) -> bool {
    name.contains("ptop") || name.contains("peer")
}
