//! The small file that gives a run's format version and origin.

use serde::{Deserialize, Serialize};
use smsched_sim::{Origin, Run, Time};

/// The version of the recording format.
const VERSION: i64 = 1;

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct OriginFile {
    version: i64,
    cut_short: bool,
    pub(super) blocks_run: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cpu_time_ns: Vec<u64>,
    gpu: Option<Gpu>,
    model: Option<Model>,
    pub(super) rows: Rows,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Gpu {
    name: String,
    driver: String,
    date: String,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Model {
    profile: String,
    validated: bool,
    seed: u64,
}

/// How many rows each CSV file was written with, to notice one that is cut off or left over.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rows {
    pub(super) jobs: Option<usize>,
    pub(super) launches: Option<usize>,
    pub(super) operations: Option<usize>,
    pub(super) blocks: Option<usize>,
}

impl OriginFile {
    pub(super) fn of(run: &Run) -> Self {
        let launches = run.operations.iter().filter_map(|op| op.kernel()).count();
        let mut file = Self {
            version: VERSION,
            cut_short: run.cut_short,
            blocks_run: Some(run.blocks_run),
            cpu_time_ns: run.cpu_time.iter().map(|time| time.nanos()).collect(),
            rows: Rows {
                jobs: Some(run.jobs.len()),
                launches: Some(launches),
                operations: Some(run.operations.len() - launches),
                blocks: Some(run.blocks.len()),
            },
            ..Self::default()
        };
        match run.origin.clone() {
            Origin::Gpu { name, driver, date } => file.gpu = Some(Gpu { name, driver, date }),
            Origin::Model {
                device: profile,
                validated,
                seed,
            } => {
                file.model = Some(Model {
                    profile,
                    validated,
                    seed,
                });
            }
            _ => {}
        }
        file
    }

    /// Reads the file. The version comes first, since a newer one may have other keys.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: i64,
        }
        let unreadable = |error: toml::de::Error| {
            let error = error.to_string();
            format!(
                "{}\nRestore this file, or delete it to read the CSV files alone",
                error.trim_end()
            )
        };
        match toml::from_str::<Versioned>(text)
            .map_err(unreadable)?
            .version
        {
            VERSION => toml::from_str(text).map_err(unreadable),
            other => Err(format!(
                "the recording has format version {other}, and this smsched reads version \
                 {VERSION}. Install a newer smsched"
            )),
        }
    }

    /// A run with this origin and nothing in it yet.
    pub(super) fn empty_run(&self) -> Run {
        let mut run = Run::new(match (&self.gpu, &self.model) {
            (Some(gpu), _) => Origin::Gpu {
                name: gpu.name.clone(),
                driver: gpu.driver.clone(),
                date: gpu.date.clone(),
            },
            (None, Some(model)) => Origin::Model {
                device: model.profile.clone(),
                validated: model.validated,
                seed: model.seed,
            },
            (None, None) => Origin::Unknown,
        });
        run.cut_short = self.cut_short;
        run.cpu_time = Vec::from_iter(self.cpu_time_ns.iter().copied().map(Time::from_nanos));
        run
    }

    pub(super) fn to_text(&self) -> String {
        let body = toml::to_string(self).expect("these fields are all plain TOML values");
        format!("# Where the smsched recording beside this file came from (TOML).\n{body}")
    }
}
