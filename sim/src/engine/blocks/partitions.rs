//! **Rule: each green context dispatches to its own SMs, independently of the others.**
//!
//! Recordings: `partition-*`. The sizes come from [`Device::grant`].
//!
//! A partition's SMs are neighbours here.
//!
//! **Rule: an MPS client that has reached its share holds up no other client.** Recordings:
//! `mps-share*`. The GPU gives it whichever SMs are free, and here it keeps to the same ones: those
//! that it finds free when the earlier clients are busy, and some of theirs.
//!
//! **Rule: a stream that may use every SM holds up those that may not, as one stream does another.**
//! Recordings: `confined-*`, `mps-share-priority*`, `mps-share-equal*`.

use std::ops::Range;

use super::cluster::Cluster;
use crate::device::SMS_PER_TPC;
use crate::wording::quoted;
use crate::{Device, Error, Scenario};

/// SMs that share one line of ready kernels: a partition, a client's share, or the whole GPU.
#[derive(Clone, Debug)]
pub(crate) struct Domain {
    pub(super) sms: Range<usize>,
    /// Its SMs, GPC by GPC.
    pub(super) gpcs: Vec<Range<usize>>,
    /// The same, TPC by TPC.
    tpcs: Vec<Range<usize>>,
    /// Each SM's [place among equals](super::placement), or none where the lowest number wins.
    pub(super) places: Vec<usize>,
    /// The domain of the streams that may use every SM, in whose line its kernels stand too.
    pub(super) behind: Option<usize>,
}

impl Domain {
    /// Those of these SMs that are its own.
    #[inline]
    pub(super) fn part_of(&self, sms: &Range<usize>) -> Range<usize> {
        sms.start.max(self.sms.start)..sms.end.min(self.sms.end)
    }

    /// The groups of SMs within which such a cluster lies, and that have any of these SMs.
    pub(super) fn homes(&self, cluster: Cluster, sms: &Range<usize>) -> &[Range<usize>] {
        let all = match cluster.size as usize == cluster.width {
            true => &self.tpcs,
            false => &self.gpcs,
        };
        let first = all.partition_point(|home| home.end <= sms.start);
        &all[first..all.partition_point(|home| home.start < sms.end)]
    }
}

/// The domains that a scenario's streams use.
pub(crate) struct Domains {
    pub(super) all: Vec<Domain>,
    /// Each stream's domain.
    pub(super) of_stream: Vec<usize>,
    /// Whether any SM is in two of them.
    pub(super) overlap: bool,
}

impl Domains {
    pub(super) fn of(scenario: &Scenario, device: &Device) -> Result<Self, Error> {
        let gpcs = consecutive(&device.gpu.gpcs);
        let mut ranges = consecutive(&device.grant(&scenario.partitions)?);
        let (processes, all) = (scenario.processes(), device.gpu.sms() as usize);
        let capped = (processes.all.iter().enumerate()).filter_map(|(process, client)| {
            Some((
                process,
                device.sms_of_share(client.sm_share.filter(|&it| it < 100.0)?),
            ))
        });
        let (capped, caps): (Vec<_>, Vec<_>) = capped.unzip();
        let (mut shares, mut taken) = (vec![None; processes.all.len()], 0);
        for ((process, &cap), free) in capped
            .into_iter()
            .zip(&caps)
            .zip(device.sms_found_free(&caps))
        {
            taken += free as usize;
            shares[process] = Some(ranges.len());
            let first = taken.saturating_sub(cap as usize);
            ranges.push(first..first + cap as usize);
        }
        let whole = ranges.len();
        let of_stream = Vec::from_iter(
            (scenario.streams.iter().zip(&processes.of_stream))
                .map(|(stream, &process)| stream.partition.or(shares[process]).unwrap_or(whole)),
        );
        if of_stream.contains(&whole) {
            ranges.push(0..all);
        }
        let overlap = ranges.windows(2).any(|pair| pair[1].start < pair[0].end);
        let has_whole = ranges.len() > whole;
        let minds_order =
            scenario.has_stated_times() && scenario.kernels.iter().any(|it| it.cluster > 1);
        let domain = |(index, sms): (usize, Range<usize>)| {
            let within = gpcs
                .iter()
                .map(|gpc| gpc.start.max(sms.start)..gpc.end.min(sms.end));
            let gpcs = Vec::from_iter(within.filter(|gpc| !gpc.is_empty()));
            Domain {
                tpcs: gpcs.iter().flat_map(tpcs).collect(),
                places: match minds_order {
                    true => places(&gpcs),
                    false => Vec::new(),
                },
                gpcs,
                behind: (has_whole && index != whole).then_some(whole),
                sms,
            }
        };
        Ok(Self {
            all: ranges.into_iter().enumerate().map(domain).collect(),
            overlap,
            of_stream,
        })
    }

    /// For each of the scenario's kernels, the most SMs that it may use.
    pub(super) fn widest_for_kernels(&self, scenario: &Scenario) -> Result<Vec<usize>, Error> {
        let mut widest = vec![0; scenario.kernels.len()];
        for written in scenario.steps() {
            let Some((index, lane)) = written.step.launch() else {
                continue;
            };
            let home = written.home(lane);
            let (kernel, domain) = (&scenario.kernels[index], &self.all[self.of_stream[home]]);
            let most = domain.gpcs.iter().map(Range::len).max().unwrap_or(0);
            if most < kernel.cluster as usize {
                let cause = format!(
                    "a cluster of {} blocks can never be placed: stream {} has at most {most} SMs in one GPC",
                    kernel.cluster,
                    quoted(&scenario.streams[home].name)
                );
                let error = Error::new(cause).help("use smaller clusters, or give it more SMs");
                return Err(error.under("cluster").under(&kernel.name).under("kernel"));
            }
            widest[index] = widest[index].max(domain.sms.len());
        }
        Ok(widest)
    }
}

/// One SM of each GPC's first TPC, then of each one's second, and so on; then their partners.
fn places(gpcs: &[Range<usize>]) -> Vec<usize> {
    let (size, end) = (SMS_PER_TPC as usize, gpcs.last().map_or(0, |it| it.end));
    let mut places = vec![0; end];
    for gpc in gpcs {
        for (index, sm) in gpc.clone().enumerate() {
            places[sm] = (index % size * end + index / size) * end + sm;
        }
    }
    places
}

fn tpcs(gpc: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let size = SMS_PER_TPC as usize;
    (gpc.clone().step_by(size)).map(move |first| first..gpc.end.min(first + size))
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
