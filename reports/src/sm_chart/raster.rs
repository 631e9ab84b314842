//! Blocks summed into one cell for each SM and pixel, so that a million of them draw quickly.

use smsched_sim::{Device, Kernel, Scenario};

use super::groups::Groups;
use super::{Panel, Turns, View};
use crate::figure::Plot;

/// Keeps a wrong SM number in a recording from asking for a vast picture.
pub(super) const MOST_SMS: u32 = 1024;
/// A block at least this many columns long shows its end as a pale line.
const LONG_BLOCK: f64 = 12.0;
/// Cells differ in shade by steps of this much load.
const SHADE: f64 = 1.0 / 16.0;

#[derive(Clone, Copy, Default)]
struct Cell {
    rank: Option<usize>,
    load: f64,
}

impl Cell {
    fn look(&self) -> Option<(usize, f64)> {
        Some((self.rank?, (self.load.min(1.0) / SHADE).round() * SHADE))
    }
}

/// For each kernel, the share of an SM that one block takes, by the resource that limits it.
pub(super) fn block_shares(scenario: &Scenario, device: &Device) -> Vec<f64> {
    let share = |kernel: &Kernel| 1.0 / f64::from(kernel.blocks_per_sm(device).max(1));
    scenario.kernels.iter().map(share).collect()
}

pub(super) fn draw(
    plot: &mut Plot,
    panel: &Panel,
    view: &View,
    groups: &Groups,
    shares: &[f64],
    turns: &Turns,
) {
    let columns = (plot.size().0 * 2.0) as usize;
    let left = -view.before.as_secs_f64();
    let step = (view.before + view.after).as_secs_f64() / columns as f64;
    let mut cells = vec![Cell::default(); view.sms as usize * columns];
    for (block, launch) in panel.blocks(view) {
        let row = &mut cells[block.sm as usize * columns..][..columns];
        let share = launch.kernel().map_or(0.0, |kernel| shares[kernel]);
        for (start, end) in turns.running(block, launch) {
            let [start, end] = [start, end].map(|time| (panel.x(time) - left) / step);
            add_block(row, (start, end), groups.rank(launch), share);
        }
    }
    for (sm, row) in cells.chunks(columns).enumerate() {
        let mut column = 0;
        for alike in row.chunk_by(|a, b| a.look() == b.look()) {
            let [from, to] = [column, column + alike.len()].map(|at| left + at as f64 * step);
            if let Some((rank, load)) = alike[0].look() {
                plot.rect(
                    (from, sm as f64 - 0.5),
                    (to, sm as f64 + 0.5),
                    groups.colour(rank, load),
                );
            }
            column += alike.len();
        }
    }
}

/// Adds a block that reaches from `start` to `end`, in columns.
fn add_block(row: &mut [Cell], (start, end): (f64, f64), rank: usize, share: f64) {
    let counts_until = if end - start >= LONG_BLOCK {
        end.floor() - 1.0
    } else {
        end
    };
    let columns = row
        .iter_mut()
        .enumerate()
        .take(end as usize + 1)
        .skip(start as usize);
    for (column, cell) in columns {
        let covered = counts_until.min(column as f64 + 1.0) - start.max(column as f64);
        cell.load += share * covered.max(0.0);
        cell.rank = Some(cell.rank.map_or(rank, |other| other.min(rank)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_shorter_than_a_pixel_still_shows_above_its_neighbours() {
        let mut row = [Cell::default(); 4];
        add_block(&mut row, (-7.0, 2.5), 1, 0.5);
        add_block(&mut row, (1.2, 1.2), 0, 0.5);
        let looks = row.map(|cell| cell.look());
        assert_eq!(
            looks,
            [Some((1, 0.5)), Some((0, 0.5)), Some((1, 0.25)), None]
        );
    }
}
