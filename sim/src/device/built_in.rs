//! The profiles that ship inside the library.

use std::sync::OnceLock;

use crate::wording::{nearest, quoted};
use crate::{Device, Error};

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
    "jetson-agx-orin",
    "rtx-4090",
    "h100-sxm",
    "h200",
    "b200",
    "rtx-5090",
];

impl Device {
    /// The built-in profile with this name, or for the GPU that `nvidia-smi` calls so.
    /// Case, spaces and hyphens do not matter. A name such as `h100-sxm MIG 3g.40gb` gives one
    /// MIG instance of that GPU.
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
