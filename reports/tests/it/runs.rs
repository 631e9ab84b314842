//! The charts of one run or two.

use smsched_reports::{
    Window, is_chart, kernel_chart, latency_chart, occupancy_chart, sm_chart, write_perfetto_trace,
};
use smsched_sim::{
    Block, Device, Distribution, Job, Kernel, Operation, OperationKind, Origin, Priority, Run,
    Scenario, Stream, Task, Time, Work,
};

use crate::picture::{DEADLINE, GPU, MODEL, Picture};

const JOB: Window = Window::Job { task: 0, job: 0 };

/// One task with a 2 ms deadline, and `count` kernels and streams, all with long names.
fn scenario(count: usize) -> Scenario {
    let name = |index: usize| {
        format!(
            "{index} <b>\n{}",
            "void at::native::kernel<float, 4>".repeat(40)
        )
    };
    let mut scenario = Scenario::new("t4", Time::from_millis(1));
    for index in 0..count {
        let work = Work::BlockTime(Distribution::Fixed(Time::from_micros(20)));
        scenario.add_kernel(Kernel::new(name(index), 1, 1024, work));
        scenario.add_stream(Stream::new(name(index), Priority::Level(0)));
    }
    let task = scenario.add_task(Task::new(name(0), Vec::new()));
    scenario.tasks[task].deadline = Some(Time::from_millis(2));
    scenario
}

/// One job of this latency, which runs one block of each kernel.
fn run(scenario: &Scenario, origin: Origin, latency: Time) -> Run {
    let mut run = Run::new(origin);
    run.jobs.push(Job::new(0, Time::ZERO, Time::ZERO, latency));
    let step = latency.scaled(1.0 / scenario.kernels.len() as f64);
    for index in 0..scenario.kernels.len() {
        let (start, end) = (step * index as u64, step * (index as u64 + 1));
        let mut launch = Operation::new(OperationKind::Kernel(index), 0, 0, index, start);
        launch.span = Some((start, end));
        run.operations.push(launch);
        run.blocks
            .push(Block::new(index, 0, index as u32 % 40, start, end));
    }
    run
}

fn model() -> Origin {
    Origin::Model {
        device: "t4".into(),
        validated: false,
        seed: 1,
    }
}

fn t4() -> Device {
    Device::built_in("t4").unwrap()
}

#[test]
fn the_deadline_lies_between_a_run_that_meets_it_and_one_that_does_not() {
    let scenario = scenario(1);
    let early = run(&scenario, model(), Time::from_millis(1));
    let late = run(&scenario, Origin::Unknown, Time::from_millis(3));
    let picture = Picture::unclipped(&latency_chart(&scenario, 0, &[&early, &late]));
    let [early, deadline, late] =
        [MODEL, DEADLINE, GPU].map(|colour| picture.column_of(colour).unwrap());
    assert!(early < deadline && deadline < late);
    assert!((deadline - early).abs_diff(late - deadline) < 50);
}

#[test]
fn a_hundred_kernels_with_long_names_stay_inside_the_picture() {
    for count in [6, 100] {
        let scenario = scenario(count);
        let run = run(&scenario, model(), Time::from_millis(3));
        let picture = Picture::unclipped(&sm_chart(&scenario, &t4(), &[&run, &run], JOB));
        assert!(picture.column_of(DEADLINE).is_some());
        Picture::unclipped(&kernel_chart(&scenario, &run, 0, 0).unwrap());
    }
}

#[test]
fn a_wait_is_drawn_before_its_kernel_and_only_where_there_is_one() {
    let (waiting, running) = (GPU, MODEL);
    let scenario = scenario(1);
    let mut run = run(&scenario, model(), Time::from_millis(3));
    let drawn = |run: &Run| Picture::unclipped(&kernel_chart(&scenario, run, 0, 0).unwrap());
    let area =
        |picture: &Picture, colour| picture.pixels.iter().filter(|it| **it == colour).count();
    let prompt = drawn(&run);
    run.operations[0].span = Some((Time::from_micros(2_700), Time::from_millis(3)));
    let delayed = drawn(&run);
    // Each has the legend's patch.
    assert!(area(&prompt, waiting) * 20 < area(&prompt, running));
    assert!(area(&delayed, waiting) > area(&delayed, running) * 4);
    let bar = (delayed.pixels.chunks(delayed.width))
        .rfind(|row| row.contains(&waiting))
        .unwrap();
    assert!(bar.iter().rposition(|it| *it == waiting) < bar.iter().position(|it| *it == running));
    assert!(kernel_chart(&scenario, &run, 0, 1).is_none());
}

#[test]
fn names_that_the_font_lacks_give_different_pictures() {
    let [a, b] = ["控制", "视觉"].map(|name| {
        let mut scenario = scenario(1);
        scenario.tasks[0].name = name.into();
        latency_chart(&scenario, 0, &[&Run::new(model())])
    });
    assert!(a != b);
}

#[test]
fn a_chart_is_told_from_another_picture_of_its_size() {
    assert!(is_chart(&occupancy_chart(&t4(), 32, 32, 0)));
    for shade in [34, 255] {
        let mut other = Vec::new();
        let mut encoder = png::Encoder::new(&mut other, 1920, 200);
        encoder.set_color(png::ColorType::Rgb);
        (encoder.write_header().unwrap())
            .write_image_data(&vec![shade; 1920 * 200 * 3])
            .unwrap();
        assert!(!is_chart(&other));
    }
}

#[test]
fn a_run_in_which_nothing_happened_can_be_drawn() {
    let (scenario, empty) = (scenario(1), Run::new(model()));
    Picture::unclipped(&latency_chart(&scenario, 0, &[&empty]));
    Picture::unclipped(&sm_chart(&scenario, &t4(), &[&empty], JOB));
    Picture::unclipped(&sm_chart(&scenario, &t4(), &[], Window::Whole));
    Picture::unclipped(&occupancy_chart(&t4(), u32::MAX, u32::MAX, u32::MAX));
}

#[test]
fn work_that_overlaps_in_one_stream_gets_a_second_track_in_the_trace() {
    let scenario = scenario(3);
    let mut run = run(&scenario, model(), Time::from_millis(3));
    run.operations
        .iter_mut()
        .for_each(|launch| launch.stream = 0);
    run.operations[1].span = Some((Time::from_micros(500), Time::from_millis(2)));
    let mut trace = Vec::new();
    write_perfetto_trace(&scenario, &run, Time::MAX, &mut trace).unwrap();
    let trace: serde_json::Value = serde_json::from_slice(&trace).unwrap();
    let kernels = trace["traceEvents"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|event| event["args"]["blocks"] == 1);
    let tracks: Vec<_> = kernels.map(|event| &event["tid"]).collect();
    assert!(tracks[0] != tracks[1] && tracks[0] == tracks[2]);
}
