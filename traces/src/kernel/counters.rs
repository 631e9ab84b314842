//! Demands that Nsight Compute measured.

use std::collections::HashMap;

use super::{Demand, short_name};

/// Each kernel's compute and memory demand, as Nsight Compute measured it.
///
/// The two profilers spell C++ names differently, so a launch in a trace gets the mean over the
/// launches here with its short name and its number of blocks.
#[derive(Clone, Debug, Default)]
pub struct Counters(HashMap<(String, Option<u32>), (Demand, u32)>);

impl Counters {
    pub(crate) fn add(&mut self, name: &str, blocks: Option<u32>, demand: Demand) {
        let (sum, count) = self.0.entry((short_name(name), blocks)).or_default();
        sum.compute += demand.compute;
        sum.memory += demand.memory;
        *count += 1;
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn demand(&self, name: &str, blocks: u32) -> Option<Demand> {
        let name = short_name(name);
        // Old versions' files have no grid.
        let (sum, count) = [Some(blocks), None]
            .into_iter()
            .find_map(|blocks| self.0.get(&(name.clone(), blocks)))?;
        let count = f64::from(*count);
        Some(Demand {
            compute: sum.compute / count,
            memory: sum.memory / count,
        })
    }
}
