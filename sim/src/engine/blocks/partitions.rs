//! **Rule: each green context dispatches to its own SMs, independently of the others.**
//!
//! Recordings: `partition-*`. The sizes come from [`Device::grant`].
//!
//! A partition's SMs are neighbours here. A stream without a partition may use every SM, and is
//! taken to hold up no partition's kernels.

use std::ops::Range;

use crate::{Device, Error, Scenario};

/// SMs that share one line of ready kernels: a partition, or the whole GPU.
#[derive(Clone, Debug)]
pub(crate) struct Domain {
    pub(super) sms: Range<usize>,
    /// Its SMs, GPC by GPC.
    pub(super) gpcs: Vec<Range<usize>>,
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
        Ok(Self {
            all: ranges.into_iter().map(domain).collect(),
            overlap: uses_whole && of_stream.iter().any(|&domain| domain != whole),
            of_stream,
        })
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
