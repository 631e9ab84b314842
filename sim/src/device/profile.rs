//! Profile files: reading, writing and checking.

use super::constants::{CONSTANTS, Constant, OPTIONAL};
use super::formats::require;
use crate::document::{self, Table, VERSION, Value, is_word};
use crate::error::within;
use crate::{Device, Error, Quantiles, Source, Time};

const HEAD_KEYS: [&str; 5] = ["version", "name", "base", "products", "validated"];
const SOURCES: [Source; 3] = [Source::Measured, Source::Documented, Source::Assumed];
const MAX_SMS: u64 = 1_024;

impl Source {
    /// The word that marks it in a profile file.
    pub fn label(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::Documented => "documented",
            Self::Assumed => "assumed",
        }
    }
}

impl Device {
    /// Reads the text of a profile file.
    ///
    /// # Errors
    /// The text is not a profile, a constant is missing or out of range, or the format is newer.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let device = document::read(text, "profile", read)?;
        device.check()?;
        Ok(device)
    }

    /// The whole profile as a file, with each constant's meaning and source.
    pub fn to_toml(&self) -> String {
        let products = document::array(self.products.iter().map(|name| document::string(name)));
        let mut text = format!(
            "# A device profile for smsched. Each constant is marked measured, documented or assumed.\n\
             # A distribution is its times at the percentiles {:?}.\n\
             version = {VERSION}\nname = {}\nproducts = {products}\nvalidated = {}\n",
            Quantiles::PERCENTS,
            document::string(&self.name),
            self.validated
        );
        for section in sections() {
            text += &format!("\n[{}]\n", section[0].section);
            for constant in section {
                let Constant { name, about, .. } = constant;
                let source = self
                    .sources
                    .get(&constant.key())
                    .unwrap_or(&Source::Assumed);
                let (source, value) = (source.label(), (constant.write)(self));
                text += &format!("# {about}\n{name} = {{ {source} = {value} }}\n");
            }
        }
        text
    }

    /// The same constants for another GPU, of which those that were measured are only assumed.
    #[must_use]
    pub fn unmeasured(mut self) -> Self {
        let sources = self.sources.values_mut();
        (sources.filter(|it| **it == Source::Measured)).for_each(|it| *it = Source::Assumed);
        self
    }

    /// Refuses constants that are out of range or contradict each other. The fields are public,
    /// so a run checks them again.
    pub(crate) fn check(&self) -> Result<(), Error> {
        for constant in CONSTANTS {
            (constant.check)(self).map_err(|e| e.under(constant.name).under(constant.section))?;
        }
        within("the number of SMs", self.gpu.sms().into(), 1, MAX_SMS)
            .map_err(|error| error.under("gpcs").under("gpu"))?;
        require(self.sharing.turn >= Time::from_micros(10), || {
            "a turn must be at least 10 µs".into()
        })
        .map_err(|error| error.under("turn").under("sharing"))?;
        self.check_sm().map_err(|error| error.under("sm"))
    }

    fn check_sm(&self) -> Result<(), Error> {
        let sm = &self.sm;
        for (key, count) in [("warps", sm.warps), ("registers", sm.registers)] {
            require(count.is_multiple_of(sm.sub_partitions), || {
                format!(
                    "{count} {key} do not divide among {} sub-partitions",
                    sm.sub_partitions
                )
            })
            .map_err(|error| error.under(key))?;
        }
        require(sm.carveouts.is_sorted_by(|a, b| a < b), || {
            "carve-outs go from the smallest to the largest, each once".into()
        })
        .map_err(|error| error.under("carveouts"))?;
        let most = sm
            .largest_carveout()
            .saturating_sub(sm.shared_memory_reserve);
        within(
            "one block's bytes of shared memory",
            sm.shared_memory_per_block.into(),
            0,
            most.into(),
        )
        .map_err(|error| {
            let help = "with the driver's reserve, it must fit the largest carve-out";
            error.help(help).under("shared_memory_per_block")
        })
    }
}

fn sections() -> impl Iterator<Item = &'static [Constant]> {
    CONSTANTS.chunk_by(|a, b| a.section == b.section)
}

fn read(root: Table<'_>) -> Result<Device, Error> {
    let keys = HEAD_KEYS
        .into_iter()
        .chain(sections().map(|it| it[0].section));
    root.allow(&keys.collect::<Vec<_>>())?;
    let mut device = root.read("base", read_base)?.unwrap_or_else(Device::blank);
    let name = |value: Value<'_>| match value.text()?.trim() {
        "" => Err(value.error("a name cannot be empty")),
        name => Ok(name.to_owned()),
    };
    device.name = name(root.require("name", "\"my-gpu\"")?)?;
    device.products = root
        .read("products", |value| value.list(name))?
        .unwrap_or_default();
    device.validated = root.read("validated", Value::flag)?.unwrap_or(false);
    for section in sections() {
        for value in root
            .values()
            .filter(|it| is_word(it.key(), section[0].section))
        {
            read_section(&mut device, value.table()?, section)?;
        }
    }
    for constant in CONSTANTS {
        let key = constant.key();
        if device.sources.contains_key(&key) {
            continue;
        } else if !OPTIONAL.contains(&&*key) {
            return Err(Error::new(format!("`{key}` is missing")).help(
                "add it, or take what is missing from a built-in profile with `base = \"h100-sxm\"`",
            ));
        }
        (constant.copy)(&mut device, &Device::built_in("h100-sxm")?);
        device.sources.insert(key, Source::Assumed);
    }
    Ok(device)
}

fn read_base(value: Value<'_>) -> Result<Device, Error> {
    let base = Device::built_in(&value.text()?).map_err(|error| value.blame(error))?;
    Ok(base.unmeasured())
}

fn read_section(device: &mut Device, table: Table<'_>, section: &[Constant]) -> Result<(), Error> {
    table.allow(&section.iter().map(|it| it.name).collect::<Vec<_>>())?;
    for constant in section {
        if let Some(value) = table.get(constant.name)? {
            let (source, value) = unwrap_source(value)?;
            (constant.read)(device, value)?;
            device.sources.insert(constant.key(), source);
        }
    }
    Ok(())
}

/// The source and the value in `{ measured = VALUE }`. A plain value is assumed.
fn unwrap_source(value: Value<'_>) -> Result<(Source, Value<'_>), Error> {
    // A table with several keys is itself a value, as that of `gpu.partitions` is.
    let Some(table) = value.as_table().filter(|table| table.values().count() == 1) else {
        return Ok((Source::Assumed, value));
    };
    table.allow(&SOURCES.map(Source::label))?;
    for source in SOURCES {
        if let Some(inner) = table.get(source.label())? {
            return Ok((source, inner));
        }
    }
    Ok((Source::Assumed, value))
}
