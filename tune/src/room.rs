//! Grids that leave the urgent kernels room, with all bulk streams running at once.

use smsched_sim::Kernel;

use crate::problem::{Bulk, Problem};
use crate::work;

/// Parts of a wave to try. The small ones are for urgent work that is wide or short of bandwidth.
const WAVE_SHARES: [f64; 6] = [1.0, 0.875, 0.75, 0.5, 0.25, 0.125];

/// Ways to size each of `kernels`: a grid for each, in their order. The likeliest comes first.
pub(crate) fn grids(problem: &Problem, kernels: &[Bulk]) -> Vec<Vec<u32>> {
    let less = |room: &dyn Fn(&Bulk) -> u32| -> Vec<f64> {
        let left = |bulk: &Bulk| bulk.capacity().saturating_sub(room(bulk)).into();
        kernels.iter().map(left).collect()
    };
    let needed = |bulk: &Bulk, blocks| slots_for_urgent(problem, bulk, blocks);
    let mut totals = vec![
        less(&|bulk| needed(bulk, u32::MAX)),
        less(&|bulk| needed(bulk, u32::MAX).saturating_mul(2)),
        less(&|bulk| needed(bulk, 1)),
        less(&|bulk| bulk.sms),
    ];
    for share in WAVE_SHARES {
        let part = |bulk: &Bulk| f64::from(bulk.capacity()) * share;
        totals.push(kernels.iter().map(part).collect());
    }

    // Streams get equal parts, or the parts that they had, where those differ.
    let equal = 1.0 / f64::from(problem.bulk_lanes);
    let uneven = kernels.iter().any(|it| (it.share - equal).abs() > 0.02);
    let mut grids = Vec::new();
    for total in totals.iter().filter(|it| it.iter().any(|it| *it >= 1.0)) {
        let split = |share: &dyn Fn(&Bulk) -> f64| {
            let part = |(bulk, blocks): (&Bulk, &f64)| match blocks * share(bulk) {
                0.0 => u32::MAX,
                part => whole_clusters(problem.kernel(bulk.kernel), part as u32),
            };
            kernels.iter().zip(total).map(part).collect()
        };
        if uneven {
            grids.push(split(&|bulk| bulk.share));
        }
        grids.push(split(&|_| equal));
    }
    grids
}

/// The largest grid of whole clusters within `blocks`, and at least one cluster.
pub(crate) fn whole_clusters(kernel: &Kernel, blocks: u32) -> u32 {
    (blocks / kernel.cluster).max(1) * kernel.cluster
}

/// The slots that `bulk` must leave for up to `blocks` blocks of any urgent kernel to start at once.
fn slots_for_urgent(problem: &Problem, bulk: &Bulk, blocks: u32) -> u32 {
    let slots = |&kernel: &usize| {
        let kernel = problem.kernel(kernel);
        let per_sm = work::blocks_per_sm(kernel, problem.device);
        let blocks = kernel.grid.min(blocks);
        match bulk.per_sm.div_ceil(per_sm) {
            1 => blocks.div_ceil(per_sm / bulk.per_sm),
            // Blocks spread evenly, so no SM has a second slot free until all have one.
            each => ((each - 1) * bulk.sms + blocks.min(bulk.sms)).max(blocks.saturating_mul(each)),
        }
    };
    problem.urgent_kernels.iter().map(slots).max().unwrap_or(1)
}
