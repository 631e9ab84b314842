//! The profiles that ship inside the library.

use std::cmp::Reverse;
use std::sync::OnceLock;

use crate::wording::{nearest, quoted};
use crate::{Device, Error, Source};

macro_rules! profiles {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../profiles/", $name, ".toml")))),*]
    };
}

const PROFILES: &[(&str, &str)] = profiles![
    "gtx-1080-ti",
    "jetson-tx2",
    "v100",
    "t4",
    "a100",
    "rtx-3090",
    "a10",
    "jetson-agx-orin",
    "jetson-orin-nx",
    "jetson-orin-nano",
    "rtx-4090",
    "l4",
    "l40s",
    "h100-sxm",
    "h100-pcie",
    "h200",
    "b200",
    "rtx-5090",
    "jetson-thor",
];

impl Device {
    /// The built-in profile with this name, or for the GPU that `nvidia-smi` calls so.
    /// Case, spaces and hyphens do not matter. A name such as `h100-sxm MIG 3g.40gb` gives one
    /// MIG instance of that GPU, and `l4 with 30 SMs` a GPU of its kind with so many.
    ///
    /// # Errors
    /// There is no such profile. The error names the nearest.
    pub fn built_in(name: &str) -> Result<Self, Error> {
        let is_apart = |letter: char| letter.is_whitespace() || "-_:".contains(letter);
        if let Some((gpu, instance)) = name.to_lowercase().rsplit_once("mig")
            && gpu.ends_with(is_apart)
        {
            let instance = Self::built_in(gpu)?.instance(instance.trim_matches(is_apart));
            return instance.map_err(|error| error.under("device"));
        }
        if let Some((gpu, size)) = name.to_lowercase().rsplit_once(" with ")
            && let Ok(sms @ 1..=1024) = size.trim().trim_end_matches("sms").trim().parse()
        {
            return Ok(Self::built_in(gpu)?.with_sms(sms));
        }
        let wanted = essence(name);
        if let Some(index) = PROFILES
            .iter()
            .position(|(name, _)| essence(name) == wanted)
        {
            return parsed(index);
        }
        for index in 0..PROFILES.len() {
            let device = parsed(index)?;
            if device.products.iter().any(|name| essence(name) == wanted) {
                return Ok(device);
            }
        }
        Err(unknown(name))
    }

    /// The profile for a GPU that reports these facts: the built-in one of its name if that has its
    /// size, else one of its architecture and size, else the nearest architecture's at its size.
    pub fn for_gpu(name: &str, compute_capability: (u32, u32), sms: u32) -> Self {
        let named = Self::built_in(name).ok();
        let all = named
            .into_iter()
            .chain((0..PROFILES.len()).flat_map(parsed));
        let distance = |device: &Self| {
            let own = device.gpu.compute_capability;
            (
                own > compute_capability,
                Reverse(own.min(compute_capability)),
                device.gpu.sms() != sms,
            )
        };
        (all.min_by_key(distance)
            .expect("there are built-in profiles"))
        .with_sms(sms.clamp(1, 1024))
    }

    fn with_sms(mut self, sms: u32) -> Self {
        if self.gpu.sms() == sms {
            return self;
        }
        let size = self.gpu.gpcs[0];
        let firsts = (0..sms).step_by(size as usize);
        self.gpu.gpcs = firsts.map(|first| size.min(sms - first)).collect();
        self.sources.insert("gpu.gpcs".into(), Source::Assumed);
        self.name = format!("{} with {sms} SMs", self.name);
        (self.products, self.validated) = (Vec::new(), false);
        self.unmeasured()
    }

    /// The names of the built-in profiles, the oldest GPU first.
    pub fn built_in_names() -> Vec<&'static str> {
        PROFILES.iter().map(|(name, _)| *name).collect()
    }
}

/// Each is parsed once, and by itself, since one may ask for another as its `base`.
fn parsed(index: usize) -> Result<Device, Error> {
    static PARSED: [OnceLock<Result<Device, Error>>; PROFILES.len()] =
        [const { OnceLock::new() }; PROFILES.len()];
    PARSED[index]
        .get_or_init(|| Device::parse(PROFILES[index].1))
        .clone()
}

/// The words of a GPU's name, in lower case, without its brands.
fn words(name: &str) -> Vec<String> {
    (name
        .split(|letter: char| !letter.is_alphanumeric())
        .map(str::to_lowercase))
    .filter(|word| !["", "nvidia", "geforce", "tesla"].contains(&word.as_str()))
    .collect()
}

fn essence(name: &str) -> String {
    words(name).concat()
}

fn unknown(name: &str) -> Error {
    let names = Device::built_in_names();
    let guess = nearest(&words(name).join("-"), &names);
    let guess = guess
        .map(|name| format!("the nearest is `{name}`. "))
        .unwrap_or_default();
    Error::new(format!("unknown device {}", quoted(name)))
        .help(format!(
            "{guess}Built in are {}. For another GPU, give the path of a profile, which `smsched calibrate` writes",
            names.join(", ")
        ))
        .under("device")
}
