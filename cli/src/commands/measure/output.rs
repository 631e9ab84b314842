//! The files of `measure --out`.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use smsched_sim::{Device, Run, Scenario, decode_text};
use smsched_validation::{Layout, recording_files};

use crate::failure::{Failure, Result};
use crate::files::{Existing, Folder};
use crate::source::Loaded;

/// One scenario's place in the folder.
pub(super) struct Output {
    path: PathBuf,
    layout: Layout,
    /// What its files' names start with.
    prefix: String,
    existing: Existing,
}

impl Output {
    /// Fails before anything is measured, if a recording or another scenario would be replaced.
    pub(super) fn reserve(
        path: &Path,
        name: Option<&str>,
        loaded: &Loaded,
        existing: Existing,
    ) -> Result<Self> {
        Folder::create(path, existing)?;
        let output = Self {
            path: path.to_owned(),
            layout: name.map_or_else(Layout::folder, Layout::suite),
            prefix: name.map(|name| format!("{name}.")).unwrap_or_default(),
            existing,
        };
        let inputs = output
            .missing_inputs(loaded)
            .into_iter()
            .map(|(name, _)| path.join(name));
        for file in output.earlier_files().into_iter().chain(inputs) {
            existing.check(&file)?;
        }
        Ok(output)
    }

    /// Writes run `number`. The first run replaces all the runs of an earlier recording.
    pub(super) fn save(&self, loaded: &Loaded, run: &Run, number: u32) -> Result {
        let folder = Folder::create(&self.path, self.existing)?;
        let files = recording_files(&loaded.scenario, run, &self.layout.run(number));
        let mut stale = Vec::new();
        if number == 0 {
            stale = self.earlier_files();
            for (name, text) in self.missing_inputs(loaded) {
                folder.write(&name, text)?;
            }
        }
        for file in files {
            folder.write(&file.name, &file.bytes)?;
            stale.retain(|path| !path.ends_with(&file.name));
        }
        stale.iter().try_for_each(|path| {
            self.existing.check(path)?;
            fs::remove_file(path).map_err(|cause| Failure::output(path, cause))
        })
    }

    /// Writes a chart, which can always be drawn again.
    pub(super) fn save_chart(&self, name: &str, png: Vec<u8>) -> Result {
        Folder::create(&self.path, Existing::Replace)?
            .write(&format!("{}{name}.png", self.prefix), png)
    }

    fn earlier_files(&self) -> Vec<PathBuf> {
        let present = |run| {
            let paths = self
                .layout
                .run(run)
                .run_files()
                .into_iter()
                .map(|name| self.path.join(name));
            paths.filter(|path| path.is_file()).collect::<Vec<_>>()
        };
        let repeats = (1..).map(present).take_while(|files| !files.is_empty());
        present(0).into_iter().chain(repeats.flatten()).collect()
    }

    /// The names and texts of the files that say what was run, unless they are there already, as
    /// when a scenario is recorded into its own folder.
    fn missing_inputs(&self, loaded: &Loaded) -> Vec<(String, String)> {
        let name = self.layout.scenario_file();
        let there =
            fs::read(self.path.join(&name)).map(|bytes| Scenario::parse(&decode_text(&bytes)));
        if matches!(there, Ok(Ok(same)) if same == loaded.scenario) {
            return Vec::new();
        }
        let (mut scenario, mut files) = (loaded.scenario.clone(), Vec::new());
        if Device::built_in(&scenario.device).is_err() {
            // Not `.toml`, which would make it one of the folder's scenarios.
            let profile = format!("{}device.txt", self.prefix);
            scenario.device = format!("./{profile}");
            files.push((profile, loaded.device.to_toml()));
        }
        files.push((name, scenario.to_toml()));
        files
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.join(format!("{}*", self.prefix)).display().fmt(f)
    }
}
