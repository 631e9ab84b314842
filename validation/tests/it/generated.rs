//! The generator of realistic scenarios.

use smsched_sim::{Device, Options, Scenario, Time, WarningKind, simulate};
use smsched_validation::{Mix, generate};

use crate::sample::h100;

fn series(mix: Mix, count: u64) -> Vec<Scenario> {
    let device = h100();
    Vec::from_iter((0..count).map(|index| generate(7, index, mix, &device).unwrap()))
}

#[test]
fn a_seed_and_an_index_name_one_scenario() {
    let at = |seed, index| generate(seed, index, Mix::Scheduling, &h100());
    assert_eq!(at(1, 2), at(1, 2));
    assert!(at(1, 2) != at(1, 3) && at(1, 2) != at(2, 1));
}

#[test]
fn features_that_always_take_too_long_together_are_drawn_anew() {
    assert!((50..60).all(|index| generate(3012, index, Mix::Libraries, &h100()).is_some()));
}

#[test]
fn scenarios_are_short_and_survive_being_written() {
    for &mix in Mix::ALL {
        let all = series(mix, 100).into_iter();
        let (sliced, scenarios): (Vec<_>, Vec<_>) = all.partition(Scenario::is_time_sliced);
        assert_eq!(sliced.len(), if mix == Mix::Processes { 50 } else { 0 });
        assert!(
            sliced
                .iter()
                .all(|it| it.duration <= Time::from_millis(2500))
        );
        for scenario in &scenarios {
            let jobs = scenario
                .duration
                .ratio(scenario.period_of(scenario.tasks.last().unwrap()).unwrap());
            assert!((200.0..=300.0).contains(&jobs) && scenario.duration <= Time::from_millis(700));
        }
        for text in sliced.iter().chain(&scenarios).map(Scenario::to_toml) {
            assert_eq!(Scenario::parse(&text).unwrap().to_toml(), text);
        }
        let total: Time = scenarios.iter().map(|scenario| scenario.duration).sum();
        assert!(
            total <= Time::from_millis(500) * 100,
            "{mix:?} takes {total}"
        );
    }
}

#[test]
fn every_built_in_device_has_scenarios_of_every_mix() {
    for name in Device::built_in_names() {
        let device = Device::built_in(name).unwrap();
        for (index, &mix) in (0..30).zip(Mix::ALL.iter().cycle()) {
            assert!(
                generate(7, index, mix, &device).is_some(),
                "{name} {mix:?} {index}"
            );
        }
    }
}

#[test]
fn the_programs_mix_has_every_feature() {
    let text: String = series(Mix::Programs, 60)
        .iter()
        .map(Scenario::to_toml)
        .collect();
    let features = "copy pageable memset record graph dependent poisson blocking carveout cluster default normal";
    for feature in features.split(' ') {
        assert!(text.contains(feature), "{feature}");
    }
}

#[test]
fn the_libraries_mix_has_every_feature() {
    let text: String = (series(Mix::Libraries, 30).iter().map(Scenario::to_toml)).collect();
    for feature in [
        "timing",
        "pool7",
        "node_priority",
        "to_device",
        "on_device",
        "dynamic",
    ] {
        assert!(text.contains(feature), "{feature}");
    }
}

#[test]
fn the_processes_mix_has_every_feature() {
    let text: String = (series(Mix::Processes, 30).iter().map(Scenario::to_toml)).collect();
    for feature in ["time-slicing", "mps", "sm_share", "below-normal", "batch2"] {
        assert!(text.contains(feature), "{feature}");
    }
}

#[test]
fn the_period_leaves_no_backlog() {
    for mut scenario in Mix::ALL.iter().flat_map(|&mix| series(mix, 6)) {
        scenario.duration = scenario.duration.scaled(0.15);
        let prediction = simulate(&scenario, &h100(), &Options::default()).unwrap();
        let backlog = prediction
            .warnings
            .iter()
            .find(|doubt| doubt.kind == WarningKind::Backlog);
        assert_eq!(backlog, None, "{}", scenario.to_toml());
    }
}
