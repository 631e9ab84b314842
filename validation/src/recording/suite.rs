//! Finds the recordings in folders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use smsched_sim::{Device, Scenario};

use super::folder::{Folder, PACKED};
use super::{Layout, Recording, layout, read};
use crate::{Error, Expected, expected};

/// The recordings of one folder, which are judged together.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Suite {
    /// The folder's path, or a built-in suite's name.
    pub name: String,
    /// Its recordings, by name.
    pub recordings: Vec<StoredRecording>,
}

impl Suite {
    /// The suites that come with this crate, recorded on real GPUs.
    pub fn built_in() -> Result<Vec<Self>, Error> {
        let mut found = Found::default();
        for folder in Folder::built_in() {
            found.add(folder?, None)?;
        }
        Ok(found.into_suites())
    }

    /// What its folder's `expected.txt` says; nothing where there is none.
    pub fn expected(&self) -> Result<Expected, Error> {
        let folder = self.recordings.first().map(|stored| &stored.folder);
        match folder
            .map(|it| it.read(expected::FILE))
            .transpose()?
            .flatten()
        {
            Some((path, text)) => {
                toml::from_str(&text).map_err(|error| Error::in_file(&path, error.to_string()))
            }
            None => Ok(Expected::default()),
        }
    }

    /// Whether it has every recording of its folder.
    pub fn is_whole(&self) -> bool {
        let in_folder = |stored: &StoredRecording| recordings_in(Arc::clone(&stored.folder), None);
        let all = self
            .recordings
            .first()
            .and_then(|stored| in_folder(stored).ok());
        all.is_none_or(|all| all.len() <= self.recordings.len())
    }

    /// The recordings at `paths`. Each is a folder or a zip file, which is searched with all below
    /// it, or any one file of a recording. A path with no recording is an error.
    pub fn find(paths: &[PathBuf]) -> Result<Vec<Self>, Error> {
        let mut found = Found::default();
        for path in paths {
            let is_zip = path
                .extension()
                .is_some_and(|it| it.eq_ignore_ascii_case("zip"));
            let count = match path.metadata() {
                Ok(metadata) if metadata.is_dir() => found.search(path)?,
                Ok(_) if is_zip => found.unpack(path)?,
                Ok(_) => found.pick(path)?,
                Err(_) if is_packed(path) => found.pick(path)?,
                Err(error) => return Err(Error::in_file(path, format!("cannot open it: {error}"))),
            };
            if count == 0 {
                return Err(Error::in_file(
                    path,
                    "there is no recording here. One is NAME.toml beside NAME.jobs.csv, or \
                     scenario.toml beside jobs.csv: `smsched measure --out` writes them",
                ));
            }
        }
        Ok(found.into_suites())
    }
}

/// A recording that has been found, and not yet read.
#[derive(Clone, Debug)]
pub struct StoredRecording {
    folder: Arc<Folder>,
    /// Never empty.
    runs: Vec<Layout>,
}

impl StoredRecording {
    /// The stem of its files, or else the name of its folder.
    pub fn name(&self) -> String {
        let of_folder = || {
            let path = std::path::absolute(&self.folder.path).ok()?;
            Some(path.file_name()?.to_string_lossy().into_owned())
        };
        let stem = self.runs[0].name().map(str::to_owned);
        stem.or_else(of_folder).unwrap_or_else(|| "scenario".into())
    }

    /// The path of its scenario, to which the path of a device profile is relative.
    pub fn scenario_path(&self) -> PathBuf {
        self.folder.path.join(self.runs[0].scenario_file())
    }

    /// The device that its scenario names: built in, or a profile in its own folder.
    pub fn device(&self, scenario: &Scenario) -> Result<Device, Error> {
        let (path, device) = match self.folder.read(scenario.device.trim_start_matches("./"))? {
            Some((path, text)) => (path, Device::parse(&text)),
            None => (self.scenario_path(), Device::built_in(&scenario.device)),
        };
        device.map_err(|error| Error::in_file(&path, error.to_string()))
    }

    /// Reads its scenario and all its runs.
    pub fn read(&self) -> Result<Recording, Error> {
        let file = self.folder.read(&self.runs[0].scenario_file())?;
        let (path, text) =
            file.ok_or_else(|| Error::in_file(&self.scenario_path(), "it is missing"))?;
        let scenario =
            Scenario::parse(&text).map_err(|error| Error::in_scenario(&path, &text, &error))?;
        let runs = (self.runs.iter())
            .map(|layout| read::run(&self.folder, layout, &scenario))
            .collect::<Result<_, _>>()?;
        Ok(Recording::new(self.name(), scenario, runs))
    }
}

/// Recordings by suite and then by their scenario's path, so that one named twice counts once.
#[derive(Default)]
struct Found(BTreeMap<PathBuf, BTreeMap<PathBuf, StoredRecording>>);

impl Found {
    /// Adds the recordings in `folder`, or only the one that the file `only` belongs to, and counts them.
    fn add(&mut self, folder: Folder, only: Option<&str>) -> Result<usize, Error> {
        let recordings = recordings_in(folder, only)?;
        let count = recordings.len();
        for recording in recordings {
            // A scenario with a folder of its own is judged with those in the folders beside it.
            let suite = match recording.runs[0].is_folder() {
                true => folder_of(&recording.folder.path),
                false => &recording.folder.path,
            };
            let suite = self.0.entry(suite.to_owned()).or_default();
            suite.insert(recording.scenario_path(), recording);
        }
        Ok(count)
    }

    fn search(&mut self, path: &Path) -> Result<usize, Error> {
        let (mut count, mut pending) = (0, vec![path.to_owned()]);
        while let Some(path) = pending.pop() {
            let (folder, below) = Folder::open(&path)?;
            count += self.add(folder, None)?;
            pending.extend(below);
        }
        Ok(count)
    }

    fn unpack(&mut self, archive: &Path) -> Result<usize, Error> {
        let mut folders = Folder::in_archive(archive)?;
        // What is expected of a packed suite, and its profile, may lie beside it.
        if archive.ends_with(PACKED)
            && let Some(top) = folders.iter_mut().find(|it| it.path == archive)
        {
            *top = Folder::open(folder_of(archive))?.0;
        }
        folders.into_iter().map(|it| self.add(it, None)).sum()
    }

    fn pick(&mut self, file: &Path) -> Result<usize, Error> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        self.add(Folder::open(folder_of(file))?.0, Some(&name))
    }

    fn into_suites(self) -> Vec<Suite> {
        let suite = |(path, recordings): (PathBuf, BTreeMap<_, _>)| Suite {
            name: path.display().to_string(),
            recordings: recordings.into_values().collect(),
        };
        self.0.into_iter().map(suite).collect()
    }
}

fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|it| !it.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

/// Whether a file that is not on disk is in its folder's archive.
fn is_packed(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    Folder::open(folder_of(file)).is_ok_and(|(folder, _)| folder.files.contains_key(&*name))
}

/// Every recording in `folder`, or only the one that the file `only` belongs to.
fn recordings_in(
    folder: impl Into<Arc<Folder>>,
    only: Option<&str>,
) -> Result<Vec<StoredRecording>, Error> {
    let folder = folder.into();
    let mut runs: BTreeMap<String, BTreeSet<Layout>> = BTreeMap::new();
    let wanted = only.map(|file| scenario_of(&folder, file));
    for file in folder.files.keys() {
        let Some(layout) = layout_of(&folder, file, layout::JOBS) else {
            continue;
        };
        let scenario = layout.scenario_file();
        if (wanted.as_ref()).is_some_and(|wanted| !wanted.eq_ignore_ascii_case(&scenario)) {
            continue;
        }
        let Some(scenario) = folder.find(&scenario) else {
            let problem =
                format!("its scenario is missing. Put it beside this file, as {scenario}");
            return Err(Error::in_file(&folder.path.join(file), problem));
        };
        runs.entry(scenario.clone()).or_default().insert(layout);
    }
    let origins = (folder.files.keys()).filter_map(|it| layout_of(&folder, it, layout::ORIGIN));
    for layout in origins.filter(|_| only.is_none()) {
        if let Some(scenario) = folder.find(&layout.scenario_file())
            && !runs.get(scenario).is_some_and(|it| it.contains(&layout))
        {
            let jobs = folder.path.join(&layout.run_files()[0]);
            return Err(Error::in_file(
                &jobs,
                "it is missing, though the rest of its run is here",
            ));
        }
    }
    let stored = |runs: BTreeSet<Layout>| StoredRecording {
        folder: Arc::clone(&folder),
        runs: runs.into_iter().collect(),
    };
    Ok(runs.into_values().map(stored).collect())
}

/// The layout in which `file` is that part of a run. `a.repeat.jobs.csv` could be the first run
/// of `a.repeat`, so the scenarios that exist decide.
fn layout_of(folder: &Folder, file: &str, part: &str) -> Option<Layout> {
    let layouts = Layout::of_file(file, part);
    let exists = |layout: &&Layout| folder.find(&layout.scenario_file()).is_some();
    layouts.iter().find(exists).or(layouts.last()).cloned()
}

/// The name of the scenario that `file` belongs to, or is.
fn scenario_of(folder: &Folder, file: &str) -> String {
    let layout = (layout::PARTS.iter()).find_map(|part| layout_of(folder, file, part));
    layout.map_or_else(|| file.to_owned(), |layout| layout.scenario_file())
}
