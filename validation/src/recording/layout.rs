//! What a recording's files are called.

pub(super) const JOBS: &str = "jobs.csv";
pub(super) const LAUNCHES: &str = "launches.csv";
pub(super) const OPERATIONS: &str = "operations.csv";
pub(super) const BLOCKS: &str = "blocks.csv";
/// It holds TOML, under another ending so that `*.toml` matches a suite's scenarios only.
pub(super) const ORIGIN: &str = "origin.txt";
pub(super) const PARTS: [&str; 5] = [JOBS, LAUNCHES, OPERATIONS, BLOCKS, ORIGIN];

/// How the files of one run are named within their folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Layout {
    name: Option<String>,
    run: u32,
}

impl Layout {
    /// A scenario with a folder of its own: `scenario.toml`, `jobs.csv` and so on.
    pub fn folder() -> Self {
        Self { name: None, run: 0 }
    }

    /// One scenario among several: `NAME.toml`, `NAME.jobs.csv` and so on.
    ///
    /// `name` is the stem of a file's name. Characters that a file system would act on become `_`.
    pub fn suite(name: &str) -> Self {
        let unsafe_in_names = |c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c);
        let name = name.replace(unsafe_in_names, "_");
        let unhidden = name.strip_prefix('.').map(|rest| format!("_{rest}"));
        Self {
            name: Some(unhidden.unwrap_or(name)),
            run: 0,
        }
    }

    /// The same for a later run, counted from 0: `repeat.jobs.csv`, then `repeat2.jobs.csv`.
    #[must_use]
    pub fn run(&self, run: u32) -> Self {
        Self {
            name: self.name.clone(),
            run,
        }
    }

    /// The name of the scenario's file, which all its runs share.
    pub fn scenario_file(&self) -> String {
        format!("{}.toml", self.name.as_deref().unwrap_or("scenario"))
    }

    /// The name of every file that this run can have, its jobs first.
    pub fn run_files(&self) -> Vec<String> {
        PARTS.map(|part| self.file(part)).into()
    }

    /// The layouts that could have given a file this name, the one with the longest name first.
    pub(super) fn of_file(file: &str, part: &str) -> Vec<Self> {
        let file = without_ending(file, ".gz").unwrap_or(file);
        let Some(prefix) = without_ending(file, part) else {
            return Vec::new();
        };
        let named = |name: Option<&str>, run| Self {
            name: name.map(str::to_owned),
            run,
        };
        let Some(stem) = prefix.strip_suffix('.') else {
            return Vec::from_iter(prefix.is_empty().then(Self::folder));
        };
        let (name, last) = match stem.rsplit_once('.') {
            Some((name, last)) => (Some(name), last),
            None => (None, stem),
        };
        let repeat = match last.to_ascii_lowercase().strip_prefix("repeat") {
            Some("") => Some(1),
            Some(number) => number.parse().ok().filter(|&run| run > 1),
            None => None,
        };
        let repeat = repeat.map(|run| named(name, run));
        [named(Some(stem), 0)].into_iter().chain(repeat).collect()
    }

    pub(super) fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub(super) fn is_folder(&self) -> bool {
        self.name.is_none()
    }

    pub(super) fn file(&self, part: &str) -> String {
        let name = self.name.as_ref().map(|name| format!("{name}."));
        let name = name.unwrap_or_default();
        match self.run {
            0 => format!("{name}{part}"),
            1 => format!("{name}repeat.{part}"),
            run => format!("{name}repeat{run}.{part}"),
        }
    }
}

fn without_ending<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    let (start, end) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
    end.eq_ignore_ascii_case(ending).then_some(start)
}
