//! The charts of a tuning and of a sweep.

use smsched_reports::{chunk_chart, sweep_chart, tuning_chart};
use smsched_sim::{Device, Scenario, Time};
use smsched_tune::{Quantity, Remedy, Settings, SweepPoint, Tuning, tune};

use crate::picture::{DEADLINE, GPU, MODEL, Picture};

fn tuning(remedy: Remedy) -> Tuning {
    let mut scenario = Scenario::parse(
        r#"
        device = "h100-sxm"
        duration = "60ms"
        kernel.bulk = { grid = 2640, block = 1024, block_time = "200us" }
        kernel.urgent = { grid = 8, block = 128, block_time = "10us" }
        stream = { low = {}, high = { priority = "high" } }
        task.background.steps = [{ launch = "bulk", stream = "low" }]
        task.control = { period = "2ms", jitter = "1ms", deadline = "150us", steps = [{ launch = "urgent", stream = "high" }] }
        "#,
    )
    .unwrap();
    scenario.kernels[0].name = "void at::native::kernel<float, 4>\n".repeat(40);
    let mut settings = Settings::default();
    settings.remedies = vec![remedy];
    tune(
        &scenario,
        &Device::built_in("h100-sxm").unwrap(),
        &settings,
        &|_| (),
    )
    .unwrap()
}

fn count(png: &[u8], colour: [u8; 3]) -> usize {
    Picture::unclipped(png)
        .pixels
        .iter()
        .filter(|it| **it == colour)
        .count()
}

#[test]
fn measurements_are_drawn_only_where_there_are_some() {
    let mut tuning = tuning(Remedy::Chunks);
    for chart in [tuning_chart(&tuning), chunk_chart(&tuning).unwrap()] {
        assert!(count(&chart, MODEL) > 0 && count(&chart, DEADLINE) > 1000);
        assert_eq!(count(&chart, GPU), 0);
    }
    tuning.options[0].measured = Some(tuning.untuned.predicted.clone());
    for chart in [tuning_chart(&tuning), chunk_chart(&tuning).unwrap()] {
        assert!(count(&chart, GPU) > 0);
    }
}

#[test]
fn a_tuning_without_options_has_a_chart_but_none_of_chunks() {
    let tuning = tuning(Remedy::Priority);
    assert!(tuning.options.is_empty());
    assert!(count(&tuning_chart(&tuning), DEADLINE) > 1000);
    assert_eq!(chunk_chart(&tuning), None);
}

#[test]
fn a_sweep_marks_each_point_at_which_jobs_are_dropped() {
    let outcome = tuning(Remedy::Priority).untuned.predicted;
    // A ring is thin, so its pixels are blended with the paper.
    let [none, one, two] = [0, 1, 2].map(|dropping| {
        let points = [0, 1].map(|at| {
            let mut outcome = outcome.clone();
            (outcome.tasks.iter_mut()).for_each(|it| it.drops_too_many = at < dropping);
            SweepPoint::new(Quantity::Number(at.into()), outcome)
        });
        let pixels = Picture::unclipped(&sweep_chart("key", 99.0, &points)).pixels;
        let is_red = |it: &&[u8; 3]| it[0].saturating_sub(it[2]) > 60;
        pixels.iter().filter(is_red).count()
    });
    assert!(none + 100 < one && one + 100 < two, "{none} {one} {two}");
}

#[test]
fn a_sweep_of_one_value_of_any_kind_is_drawn() {
    let outcome = tuning(Remedy::Priority).untuned.predicted;
    let legend_only = count(&sweep_chart("key", 99.0, &[]), MODEL);
    for value in [
        Quantity::Number(-5.0),
        Quantity::Time(Time::ZERO),
        Quantity::Bytes(1 << 30),
    ] {
        let points = [SweepPoint::new(value, outcome.clone())];
        assert!(count(&sweep_chart(&"key".repeat(99), 100.0, &points), MODEL) > 2 * legend_only);
    }
}
