//! What a kernel's name and shape say about it.

mod accesses;
mod cluster;
mod counters;
mod demand;
mod kind;
mod name;
mod pipes;
mod warps;

pub(crate) use cluster::{cluster_from_grid, cluster_in_name};
pub use counters::Counters;
pub(crate) use counters::{Metric, Sample};
pub(crate) use demand::{Seen, round_demands};
pub(crate) use kind::{Kind, is_from_library};
pub(crate) use name::{Names, numbered, short_name, symbol};
