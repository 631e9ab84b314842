//! The files of `measure --out`.

use std::fmt;
use std::path::Path;

use smsched_sim::{Run, Scenario};
use smsched_validation::{Layout, recording_files};

use crate::files::run_files::{self, PROFILE, TaskChart};
use crate::files::{Existing, Folder};
use crate::{Loaded, Result};

/// One scenario's place in the folder.
pub(super) struct Output {
    folder: Folder,
    layout: Layout,
    /// What its files' names start with.
    prefix: String,
}

impl Output {
    /// Fails before anything is measured, if a recording or someone's file would be replaced.
    pub(super) fn reserve(
        path: &Path,
        name: Option<&str>,
        loaded: &Loaded,
        existing: Existing,
    ) -> Result<Self> {
        let output = Self {
            folder: Folder::create(path, existing)?,
            layout: name.map_or_else(Layout::folder, Layout::suite),
            prefix: name.map(|name| format!("{name}.")).unwrap_or_default(),
        };
        let mut names = run_files::recorded(&output.folder, &output.layout);
        names.extend(output.missing_inputs(loaded).into_iter().map(|it| it.0));
        let charts = [TaskChart::Latency, TaskChart::Sms].map(|it| it.files(&loaded.scenario));
        names.extend(charts.iter().flatten().map(|it| output.prefixed(it)));
        output.folder.claim(names)?;
        Ok(output)
    }

    /// Writes run `number`. The first replaces all the runs of an earlier recording, and its charts.
    pub(super) fn save(&self, loaded: &Loaded, run: &Run, number: u32) -> Result {
        for file in recording_files(&loaded.scenario, run, &self.layout.run(number)) {
            self.folder.write(&file.name, &file.bytes)?;
        }
        if number > 0 {
            return self.commit();
        }
        let mut earlier = run_files::recorded(&self.folder, &self.layout);
        for (name, text) in self.missing_inputs(loaded) {
            self.folder.write(&name, text)?;
        }
        if !loaded.has_own_profile() {
            earlier.push(self.prefixed(PROFILE));
        }
        let is_superseded = |name: &str| {
            earlier.iter().any(|it| it == name)
                || (name.strip_prefix(&self.prefix)).is_some_and(run_files::shows_a_run)
        };
        self.folder.commit(is_superseded).map(drop)
    }

    /// Prepares a chart, for [`Output::commit`].
    pub(super) fn write_chart(
        &self,
        chart: TaskChart,
        scenario: &Scenario,
        task: usize,
        png: Vec<u8>,
    ) -> Result {
        (self.folder).write(&self.prefixed(&chart.files(scenario)[task]), png)
    }

    pub(super) fn commit(&self) -> Result {
        self.folder.commit(|_| false).map(drop)
    }

    fn prefixed(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// The names and texts of the files that say what was run, unless they are there already.
    fn missing_inputs(&self, loaded: &Loaded) -> Vec<(String, String)> {
        let name = self.layout.scenario_file();
        if run_files::holds_scenario(&self.folder, &name, &loaded.scenario) {
            return Vec::new();
        }
        run_files::inputs(loaded, name, self.prefixed(PROFILE))
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.folder.path().join(self.prefixed("*")).display().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use smsched_reports::latency_chart;
    use smsched_sim::Origin;

    use super::*;
    use crate::Input;

    #[test]
    fn a_new_recording_replaces_the_runs_and_charts_of_its_own_name_only() {
        let place = tempfile::tempdir().unwrap();
        let record = |name, example, runs, existing| -> Result<Vec<String>> {
            let mut loaded = Input::example(example).load(&())?;
            if example == "overrun" {
                loaded.scenario.device = "mine.toml".into();
            }
            let output = Output::reserve(place.path(), Some(name), &loaded, existing)?;
            let run = Run::new(Origin::Unknown);
            (0..runs).try_for_each(|number| output.save(&loaded, &run, number))?;
            let png = latency_chart(&loaded.scenario, 1, &[&run]);
            output.write_chart(TaskChart::Latency, &loaded.scenario, 1, png)?;
            output.commit()?;
            Ok(output.folder.names(|_| true))
        };
        record("a", "overrun", 2, Existing::Refuse).unwrap();
        record("b", "overrun", 1, Existing::Refuse).unwrap();
        assert!(record("a", "memory-bandwidth", 1, Existing::Refuse).is_err());
        assert_eq!(
            record("a", "memory-bandwidth", 1, Existing::Replace).unwrap(),
            [
                "a.jobs.csv",
                "a.latency-query.png",
                "a.origin.txt",
                "a.toml",
                "b.device.txt",
                "b.jobs.csv",
                "b.latency-background1.png",
                "b.origin.txt",
                "b.toml"
            ]
        );
    }
}
