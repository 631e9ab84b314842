//! Each remedy was seen to work on an H100, and the tuner still advises it there.

use smsched_sim::{Device, Options, simulate};
use smsched_tune::{Outcome, Reference, Remedy, Settings, tune};
use smsched_validation::{Recording, Suite};

/// The recordings are `NAME`, and `NAME-with-REMEDY` for the tuner's answer to it.
fn recording(name: &str) -> Recording {
    let suites = Suite::built_in().unwrap();
    let suite = suites.iter().find(|it| it.name == "h100-tuned").unwrap();
    let stored = suite.recordings.iter().find(|it| it.name() == name);
    stored.unwrap().read().unwrap()
}

#[track_caller]
fn assert_cures(name: &str, remedy: Remedy) {
    let (before, after) = (recording(name), recording(&format!("{name}-with-{remedy}")));
    let device = Device::built_in(&before.scenario.device).unwrap();
    let outcomes = |runs: [&_; 2]| -> [Outcome; 2] {
        let reference = Reference::new(&before.scenario, &device, runs[0]);
        [(&before, runs[0]), (&after, runs[1])]
            .map(|(it, run)| reference.outcome(&it.scenario, run, 99.0))
    };
    let [untuned, measured] = outcomes([&before.runs[0], &after.runs[0]]);
    assert!(untuned.strain() > 1.0, "{untuned:#?}");
    assert!(measured.strain() <= 1.0, "{measured:#?}");

    let model = [&before, &after].map(|it| {
        simulate(&it.scenario, &device, &Options::default())
            .unwrap()
            .run
    });
    let [_, predicted] = outcomes([&model[0], &model[1]]);
    assert!(
        (predicted.throughput - measured.throughput).abs() <= 0.03,
        "{predicted:#?} {measured:#?}"
    );

    let mut settings = Settings::default();
    settings.remedies = vec![remedy];
    let tuning = tune(&before.scenario, &device, &settings, &|_| ()).unwrap();
    assert!(tuning.feasible());
    assert_eq!(tuning.best().remedies, [remedy]);
    assert!(tuning.best().predicted.throughput >= measured.throughput - 0.03);
}

#[test]
fn priority_puts_a_kernel_before_the_bulk_works_queue() {
    assert_cures("wrong-priority", Remedy::Priority);
}

#[test]
fn chunks_leave_room_for_a_loop() {
    assert_cures("overrun", Remedy::Chunks);
}

#[test]
fn shorter_blocks_free_a_slot_sooner() {
    assert_cures("overrun", Remedy::ShorterBlocks);
}

#[test]
fn a_capped_grid_leaves_room_and_ends_a_second_wave() {
    assert_cures("overrun", Remedy::GridCap);
    assert_cures("persistent-gemm", Remedy::GridCap);
}

#[test]
fn capped_occupancy_keeps_a_slot_free() {
    assert_cures("overrun", Remedy::OccupancyCap);
}

#[test]
fn a_partition_keeps_sms_free() {
    assert_cures("overrun", Remedy::Partition);
}

#[test]
fn a_carve_out_lets_two_kernels_share_an_sm() {
    assert_cures("carve-out", Remedy::Carveout);
}

#[test]
fn dependent_launch_makes_a_chain_wait_once() {
    assert_cures("chain", Remedy::DependentLaunch);
}

#[test]
fn spinning_saves_a_wake_up_at_each_wait() {
    assert_cures("blocking-waits", Remedy::Host);
}
