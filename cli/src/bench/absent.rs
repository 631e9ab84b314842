//! The bench of a build without the feature `gpu`, which refuses all work.

use smsched_sim::{Detail, Device, Run, Scenario};

use crate::{Calibrated, Error, Result, Watcher};

pub(crate) struct Bench<'a> {
    pub(crate) as_process: Option<usize>,
    pub(crate) watcher: &'a dyn Watcher,
}

impl<'a> Bench<'a> {
    pub(crate) fn new(watcher: &'a dyn Watcher) -> Self {
        Self {
            as_process: None,
            watcher,
        }
    }

    pub(crate) fn opened(_: &'a dyn Watcher) -> Result<Self> {
        refuse()
    }

    pub(crate) fn measure(
        &mut self,
        _: &Scenario,
        _: &Device,
        _: u64,
        _: &Detail,
    ) -> Result<(Run, Vec<String>)> {
        refuse()
    }

    pub(crate) fn calibrate(&mut self) -> Result<Calibrated> {
        refuse()
    }
}

fn refuse<T>() -> Result<T> {
    let message = "this build of smsched cannot use a GPU; turn on its feature `gpu`";
    Err(Error::NoGpu(message.into()))
}
