//! A scenario that a command writes as its answer, with its profile if that is not built in.

use std::path::Path;

use smsched_sim::{Comments, Device, Scenario};

use super::Folder;
use crate::{Error, Input, Loaded, Result};

/// The files' stem.
pub(crate) struct ScenarioFile(pub(crate) &'static str);

impl ScenarioFile {
    fn name(&self) -> String {
        format!("{}.toml", self.0)
    }

    /// Not `.toml`, which would make it one of the folder's scenarios.
    pub(crate) fn profile(&self) -> String {
        format!("{}.device.txt", self.0)
    }

    /// An earlier answer in the folder at `path` may be replaced, unless it is the question.
    pub(crate) fn claim(
        &self,
        folder: &Folder,
        path: Option<&Path>,
        source: &Input,
        loaded: &Loaded,
    ) -> Result {
        if let Some(own) = path
            .map(|it| it.join(self.name()))
            .filter(|it| source.is_at(it))
        {
            let advice =
                "the answer would replace this scenario; choose another folder for `--out`";
            return Err(Error::in_file(&own, advice));
        }
        folder.claim([&*self.name()])?;
        folder.claim(has_own_profile(loaded).then_some(&*self.profile()))
    }

    pub(crate) fn write(
        &self,
        folder: &Folder,
        loaded: &Loaded,
        mut scenario: Scenario,
        head: String,
    ) -> Result {
        if has_own_profile(loaded) {
            scenario.device = format!("./{}", self.profile());
            folder.write(&self.profile(), loaded.device.to_toml())?;
        }
        let mut comments = Comments::default();
        comments.head(head);
        folder.write(&self.name(), scenario.to_toml_with(&comments))
    }
}

fn has_own_profile(loaded: &Loaded) -> bool {
    Device::built_in(&loaded.scenario.device).is_err()
}
