//! A scenario that a command writes as its answer, with its profile if that is not built in.

use smsched_sim::{Comments, Scenario};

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

    /// An earlier answer in the folder may be replaced, unless it is the question.
    pub(crate) fn claim(&self, folder: &Folder, source: &Input, loaded: &Loaded) -> Result {
        let own = folder.path().join(self.name());
        if source.is_at(&own) {
            let advice =
                "the answer would replace this scenario; choose another folder for `--out`";
            return Err(Error::in_file(&own, advice));
        }
        folder.claim([&*self.name()])?;
        folder.claim(loaded.has_own_profile().then_some(&*self.profile()))
    }

    pub(crate) fn write(
        &self,
        folder: &Folder,
        loaded: &Loaded,
        mut scenario: Scenario,
        head: String,
    ) -> Result {
        if loaded.has_own_profile() {
            scenario.device = format!("./{}", self.profile());
            folder.write(&self.profile(), loaded.device.to_toml())?;
        }
        let mut comments = Comments::default();
        comments.head(head);
        folder.write(&self.name(), scenario.to_toml_with(&comments))
    }
}
