//! **Rule: each green context dispatches to its own SMs, independently of the others.**
//!
//! Recordings: `partition-*`. The sizes come from [`Device::grant`].
//!
//! A partition's SMs are neighbours here. A stream without a partition may use every SM, and is
//! taken to hold up no partition's kernels.

use std::ops::Range;

use crate::walk::{self, Written};
use crate::{Device, Error, Scenario, Step};

/// SMs that share one line of ready kernels: a partition, or the whole GPU.
#[derive(Clone, Debug)]
pub(crate) struct Domain {
    pub(super) sms: Range<usize>,
    /// Its SMs, GPC by GPC.
    pub(super) gpcs: Vec<Range<usize>>,
}

impl Domain {
    /// The GPCs that have any of these SMs.
    pub(super) fn gpcs_with(&self, sms: &Range<usize>) -> &[Range<usize>] {
        let first = self.gpcs.partition_point(|gpc| gpc.end <= sms.start);
        &self.gpcs[first..self.gpcs.partition_point(|gpc| gpc.start < sms.end)]
    }
}

/// The domains that a scenario's streams use.
pub(crate) struct Domains {
    pub(super) all: Vec<Domain>,
    /// Each stream's domain.
    pub(super) of_stream: Vec<usize>,
    /// Whether some streams use the whole GPU while others use partitions.
    pub(super) overlap: bool,
}

impl Domains {
    pub(super) fn of(scenario: &Scenario, device: &Device) -> Result<Self, Error> {
        let gpcs = consecutive(&device.gpu.gpcs);
        let mut ranges = consecutive(&device.grant(&scenario.partitions)?);
        let whole = ranges.len();
        let of_stream: Vec<usize> = scenario
            .streams
            .iter()
            .map(|stream| stream.partition.unwrap_or(whole))
            .collect();
        let uses_whole = of_stream.contains(&whole);
        if uses_whole {
            ranges.push(0..device.gpu.sms() as usize);
        }
        let domain = |sms: Range<usize>| {
            let within = gpcs
                .iter()
                .map(|gpc| gpc.start.max(sms.start)..gpc.end.min(sms.end));
            Domain {
                gpcs: within.filter(|gpc| !gpc.is_empty()).collect(),
                sms,
            }
        };
        let overlap = uses_whole && of_stream.iter().any(|&domain| domain != whole);
        Ok(Self {
            all: ranges.into_iter().map(domain).collect(),
            overlap,
            of_stream,
        })
    }

    /// For each of the scenario's kernels, and then for any other, the most SMs that it may use.
    pub(super) fn widest_for_kernels(
        &self,
        scenario: &Scenario,
        device: &Device,
    ) -> impl Iterator<Item = usize> + use<> {
        let mut widest = vec![0; scenario.kernels.len()];
        for task in &scenario.tasks {
            for Written { step, .. } in walk::written(&task.steps) {
                if let Step::Launch { kernel, stream } | Step::DependentLaunch { kernel, stream } =
                    *step
                {
                    widest[kernel] = self.all[self.of_stream[stream]]
                        .sms
                        .len()
                        .max(widest[kernel]);
                }
            }
        }
        widest
            .into_iter()
            .chain(std::iter::repeat(device.gpu.sms() as usize))
    }
}

fn consecutive(sizes: &[u32]) -> Vec<Range<usize>> {
    let mut end = 0;
    sizes
        .iter()
        .map(|&size| {
            end += size as usize;
            end - size as usize..end
        })
        .collect()
}
