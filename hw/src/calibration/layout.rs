//! Which SMs can hold one cluster, and so how large each GPC is.

use std::collections::BTreeMap;

use smsched_sim::{Block, Detail, Time};

use super::lab::{Lab, measured};
use crate::error::Result;

pub(super) fn clusters(lab: &mut Lab) -> Result {
    if lab.device.gpu.compute_capability < (9, 0) {
        return Ok(());
    }
    let sms = lab.device.gpu.sms();
    let mut gpc_of: Vec<u32> = (0..sms).collect();
    let mut most_on_an_sm = 0;
    for size in [2, 4, 8] {
        let kernel = format!(
            "[kernel.k]\ngrid = {}\nblock = 32\ncluster = {size}\nblock_time = {{ uniform = [\"20us\", \"60us\"] }}\n",
            sms * 64
        );
        let run = lab.jobs_with(
            Detail::BLOCKS,
            1,
            r#"{ launch = "k", stream = "high" }"#,
            &kernel,
        )?;
        for cluster in run.blocks.chunks(size) {
            let merged: Vec<u32> = cluster
                .iter()
                .filter_map(|block| gpc_of.get(block.sm as usize).copied())
                .collect();
            gpc_of
                .iter_mut()
                .filter(|gpc| merged.contains(gpc))
                .for_each(|gpc| *gpc = merged[0]);
        }
        most_on_an_sm = most_on_an_sm.max(first_wave(&run.blocks).into_values().max().unwrap_or(1));
    }
    let mut sizes: Vec<u32> = counts(gpc_of).into_values().collect();
    sizes.sort_unstable_by(|a, b| b.cmp(a));
    measured!(lab, gpu.gpcs = sizes);
    measured!(lab, sm.cluster_blocks = most_on_an_sm);
    Ok(())
}

/// The blocks on each SM before any has ended.
fn first_wave(blocks: &[Block]) -> BTreeMap<u32, u32> {
    let first_end = blocks
        .iter()
        .map(|block| block.end)
        .min()
        .unwrap_or(Time::ZERO);
    counts(
        blocks
            .iter()
            .filter(|block| block.start < first_end)
            .map(|block| block.sm),
    )
}

fn counts(items: impl IntoIterator<Item = u32>) -> BTreeMap<u32, u32> {
    let mut counts = BTreeMap::new();
    items
        .into_iter()
        .for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}
