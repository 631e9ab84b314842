//! The small file that gives a run's format version and origin.

use serde::{Deserialize, Serialize};
use smsched_sim::{Origin, Run};

/// The version of the recording format.
const VERSION: i64 = 1;

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct OriginFile {
    version: i64,
    cut_short: bool,
    blocks_run: Option<u64>,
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

    pub(super) fn to_text(&self) -> String {
        let body = toml::to_string(self).expect("these fields are all plain TOML values");
        format!("# Where the smsched recording beside this file came from (TOML).\n{body}")
    }
}
