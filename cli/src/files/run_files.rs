//! The files that `predict` and `measure` write about one scenario.

use smsched_sim::Scenario;
use smsched_validation::Layout;

use super::{Folder, Text, safe_names};
use crate::Loaded;

pub(crate) const TRACE: &str = "trace.json";
/// The profile that a recording's scenario names. `.toml` would make it one of the folder's scenarios.
pub(crate) const PROFILE: &str = "device.txt";

/// The first line of the scenario and the profile that a prediction is written with.
pub(crate) const PREDICTED: &str = "# The input of the prediction in this folder.\n";

/// A chart of one task.
#[derive(Clone, Copy)]
pub(crate) enum TaskChart {
    Latency,
    Breakdown,
    Kernels,
    Sms,
}

impl TaskChart {
    pub(crate) const ALL: [Self; 4] = [Self::Latency, Self::Breakdown, Self::Kernels, Self::Sms];

    /// Its file's name for each task of `scenario`.
    pub(crate) fn files(self, scenario: &Scenario) -> Vec<String> {
        let names = safe_names(scenario.tasks.iter().map(|task| task.name.as_str()));
        let file = |name| format!("{}{name}.png", self.prefix());
        names.iter().map(file).collect()
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Latency => "latency-",
            Self::Breakdown => "breakdown-",
            Self::Kernels => "kernels-",
            Self::Sms => "sms-",
        }
    }
}

/// Whether a chart or the trace of some scenario would have this name.
pub(crate) fn shows_a_run(name: &str) -> bool {
    let task = |chart: TaskChart| name.strip_prefix(chart.prefix())?.strip_suffix(".png");
    // With a dot, it belongs to one scenario of a suite.
    name == TRACE || (TaskChart::ALL.into_iter().filter_map(task)).any(|it| !it.contains('.'))
}

/// The files of every run of the recording with this layout that are in `folder`.
pub(crate) fn recorded(folder: &Folder, layout: &Layout) -> Vec<String> {
    let present = |run| {
        let mut names = layout.run(run).run_files();
        names.retain(|name| folder.path().join(name).is_file());
        names
    };
    let repeats = (1..).map(present).take_while(|names| !names.is_empty());
    present(0).into_iter().chain(repeats.flatten()).collect()
}

/// Whether the file `name` in `folder` holds `scenario`, as when one is run into its own folder.
pub(crate) fn holds_scenario(folder: &Folder, name: &str, scenario: &Scenario) -> bool {
    let path = folder.path().join(name);
    let text = path.is_file().then(|| Text::read(&path, "scenario"));
    matches!(text, Some(Ok(it)) if Scenario::parse(&it.text).is_ok_and(|it| it == *scenario))
}

/// The names and texts of the files that say what was run. A built-in profile needs none.
pub(crate) fn inputs(loaded: &Loaded, name: String, profile: String) -> Vec<(String, String)> {
    let (mut scenario, mut files) = (loaded.scenario.clone(), Vec::new());
    if loaded.has_own_profile() {
        scenario.device = format!("./{profile}");
        files.push((profile, loaded.device.to_toml()));
    }
    files.push((name, scenario.to_toml()));
    files
}
