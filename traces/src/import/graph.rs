//! The edges of a graph, which no trace records, as its nodes' times imply them.

use std::collections::{BTreeSet, HashMap};

use crate::trace::Activity;

/// For each node, the node on another branch that it follows: the one that ended last before it
/// started, unless its own branch ended later still. The nodes are in order of start.
pub(super) fn edges(nodes: &[&Activity]) -> Vec<Option<usize>> {
    let mut ends = BTreeSet::new();
    let mut branch_ends = HashMap::new();
    let edge = |(index, node): (usize, &&Activity)| {
        let own_end = branch_ends.insert(node.stream, node.end);
        let latest = ends.range(..=(node.start, usize::MAX)).next_back().copied();
        ends.insert((node.end, index));
        let (end, source) = latest?;
        (nodes[source].stream != node.stream && own_end < Some(end)).then_some(source)
    };
    nodes.iter().enumerate().map(edge).collect()
}
