//! Occupancy over block sizes.

use smsched_sim::{Device, Occupancy, Resource};

use crate::caption;
use crate::figure::{Axis, Figure, Key, Marker, Point, Stroke};
use crate::palette::{self, Colour, INK, VERMILION};

const WARP: u32 = 32;
const LARGEST_BLOCK: u32 = 1024;
const LIMITS: [Resource; 4] = [
    Resource::Warps,
    Resource::Registers,
    Resource::SharedMemory,
    Resource::BlockSlots,
];

/// A PNG of the occupancy of every block size at these `registers` a thread and bytes of
/// `shared_memory` a block, coloured by what limits it, with `block` marked.
pub fn occupancy_chart(device: &Device, block: u32, registers: u32, shared_memory: u32) -> Vec<u8> {
    let at = |threads| device.occupancy(threads, registers, shared_memory);
    let bars: Vec<(u32, Occupancy)> = (1..=LARGEST_BLOCK / WARP)
        .map(|warps| (warps * WARP, at(warps * WARP)))
        .collect();
    let chosen = at(block);

    let shown = |index: &usize| {
        bars.iter()
            .any(|(_, bar)| bar.blocks_per_sm > 0 && limit(bar) == *index)
    };
    let key = |index: usize| {
        Key::patch(
            &format!("Limited by {}", LIMITS[index].label()),
            colour(index),
        )
    };
    let mut keys: Vec<Key> = (0..LIMITS.len()).filter(shown).map(key).collect();
    keys.push(Key::line("Lanes that have a thread", INK, Stroke::Thin));
    let label = format!(
        "{block} threads: {} per SM, {:.0}%",
        chosen.blocks_per_sm,
        chosen.share * 100.0
    );
    keys.push(Key::marker(&label, VERMILION, Marker::Diamond));

    let title = format!(
        "Occupancy over block sizes on {}",
        caption::short(&device.name)
    );
    let subtitle = format!(
        "With {registers} registers a thread and {shared_memory} bytes of shared memory a block. \
         The number in a bar is the blocks per SM."
    );
    let mut figure = Figure::new(&title, &subtitle, &keys, 400.0);
    let ticks = (0..=LARGEST_BLOCK)
        .step_by(128)
        .map(|threads| (f64::from(threads), threads.to_string()));
    let x = Axis::labelled(
        "Threads in a block",
        0.0,
        f64::from(LARGEST_BLOCK),
        ticks.collect(),
    );
    let y = Axis::percent("Share of the SM's warp slots", 0.0, 1.04);
    let mut plot = figure.plot(figure.body(), "", &x.without_grid(), &y);
    for (threads, bar) in bars.iter().filter(|(_, bar)| bar.blocks_per_sm > 0) {
        let (left, right) = (f64::from(threads - WARP) + 1.0, f64::from(*threads));
        plot.rect((left, 0.0), (right, bar.share), colour(limit(bar)));
        let foot = (right, bar.share.min(0.06));
        plot.labelled_rect(
            (left, 0.0),
            foot,
            colour(limit(bar)),
            &bar.blocks_per_sm.to_string(),
        );
        plot.line(
            &[
                lanes_in_use(device, threads - WARP + 1, bar),
                lanes_in_use(device, *threads, bar),
            ],
            INK,
            Stroke::Thin,
        );
    }
    plot.marker((f64::from(block), chosen.share), VERMILION, Marker::Diamond);
    figure.png()
}

/// The index in [`LIMITS`] of what limits `occupancy`. Warps take the blame only for a full SM, or alone.
fn limit(occupancy: &Occupancy) -> usize {
    let tight = occupancy.limited_by();
    let index = LIMITS.iter().rposition(|resource| tight.contains(resource));
    index.filter(|_| occupancy.share < 1.0).unwrap_or(0)
}

fn colour(limit: usize) -> Colour {
    palette::tint(palette::series(limit), 0.55)
}

fn lanes_in_use(device: &Device, threads: u32, occupancy: &Occupancy) -> Point {
    let threads = f64::from(threads);
    let lanes = f64::from(device.sm.warps) * f64::from(WARP);
    (
        threads,
        threads * f64::from(occupancy.blocks_per_sm) / lanes,
    )
}
