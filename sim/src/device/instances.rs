//! MIG instances, as devices of their own.

use std::collections::BTreeMap;

use crate::wording::{quoted, suggestion};
use crate::{Device, Error};

/// By profile and instance: its SMs, and its eighths of the memory.
type Table = BTreeMap<String, BTreeMap<String, (u32, u32)>>;

impl Device {
    /// The part of this GPU that a MIG instance such as `3g.40gb` has. It is never validated.
    pub(super) fn instance(mut self, name: &str) -> Result<Self, Error> {
        let mut table: Table = toml::from_str(include_str!("../../mig.toml"))
            .expect("the tests of profiles read this table");
        let Some(instances) = table.remove(&self.name) else {
            let with_mig = Vec::from_iter(table.into_keys()).join(", ");
            let error = Error::new(format!("{} has no MIG instances", quoted(&self.name)));
            return Err(error.help(format!("these have: {with_mig}")));
        };
        let &(mut sms, eighths) = instances.get(name).ok_or_else(|| {
            let names = Vec::from_iter(instances.keys().map(String::as_str));
            let (gpu, instance) = (quoted(&self.name), quoted(name));
            Error::new(format!("{gpu} has no MIG instance {instance}"))
                .help(suggestion(name, &names))
        })?;
        self.gpu.gpcs.retain_mut(|gpc| {
            *gpc = sms.min(*gpc);
            sms -= *gpc;
            *gpc > 0
        });
        self.memory.bandwidth *= f64::from(eighths) / 8.0;
        self.name = format!("{} MIG {name}", self.name);
        (self.products, self.validated) = (Vec::new(), false);
        Ok(self.unmeasured())
    }
}
