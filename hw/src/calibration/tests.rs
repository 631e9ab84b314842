//! With the model in the GPU's place, a calibration must find the profile that the model was given.

use std::ops::ControlFlow;

use smsched_sim::{AfterPause, Device, Options, Quantiles, Source, Time, simulate};

use super::{calibrate, calibrate_sharing};

#[test]
fn it_recovers_the_constants_of_a_simulated_gpu() {
    let start = Device::built_in("h100-sxm").unwrap();
    let mut truth = start.clone();
    let micros = |count: f64| Time::from_secs_f64(count / 1e6);
    let (dispatch, copy) = (&mut truth.dispatch, &mut truth.copy);
    (
        dispatch.launch_delay,
        dispatch.stream_gap,
        dispatch.graph_gap,
    ) = (micros(6.0), micros(4.0), micros(2.0));
    (
        dispatch.refill_gap,
        dispatch.event_gap,
        dispatch.dependent_gap,
    ) = (micros(0.5), micros(1.5), micros(2.5));
    (dispatch.queue_turn, dispatch.queue_switch) = (micros(0.8), micros(1.2));
    (copy.to_host, copy.gap, copy.latency) = (12e9, micros(5.0), micros(3.0));
    (copy.staged_at_once, copy.memset_on_engine) = (64 << 10, 512 << 10);
    (
        truth.memory.latency,
        truth.memory.efficiency,
        truth.memory.spread,
    ) = (micros(0.6), 0.7, 0.3);
    (truth.issue.fma_efficiency, truth.gpu.queue_depth) = (0.8, 500);

    (truth.dispatch.timing_gap, truth.dispatch.warp_interval) = (micros(3.0), micros(0.006));
    (truth.copy.inline, truth.copy.handover) = (40 << 10, micros(7.0));
    truth.host.lock_handover = micros(9.0);
    truth.host.blocking_wake_up = AfterPause::new([Quantiles::new([micros(90.0); 8]); 5]);
    (truth.memory.start_trips, truth.memory.graph_start_trips) = (3.0, 1.5);
    (
        truth.memory.cache_bytes_per_cycle,
        truth.memory.cache_backlog,
    ) = (24.0, 4.0);

    let sharing = &mut truth.sharing;
    (sharing.turn, sharing.switch) = (micros(1000.0), micros(200.0));
    (sharing.suspend, sharing.registers) = (micros(30.0), micros(70.0));
    sharing.shared_memory = micros(50.0);

    let mut execute = |scenario: &_, _: &_, detail| {
        let mut options = Options::default();
        options.detail = detail;
        Ok(simulate(scenario, &truth, &options)?.run)
    };
    let found = calibrate(start, 8, &mut execute, &mut |_| ControlFlow::Continue(()))
        .unwrap()
        .unwrap();
    let found = calibrate_sharing(found, &mut execute).unwrap();

    let figures = |device: &Device| {
        let (dispatch, copy, memory) = (&device.dispatch, &device.copy, &device.memory);
        let times = [
            dispatch.launch_delay,
            dispatch.stream_gap,
            dispatch.graph_gap,
            dispatch.refill_gap,
            dispatch.event_gap,
            dispatch.dependent_gap,
            dispatch.queue_turn,
            dispatch.queue_switch,
            dispatch.timing_gap,
            dispatch.warp_interval,
            device.host.lock_handover,
            device.sharing.turn,
            device.sharing.switch,
            device.sharing.suspend,
            device.sharing.registers,
            device.sharing.shared_memory,
            copy.handover,
            copy.gap,
            copy.latency,
            memory.latency,
            device.host.launch_beside_threads.at(micros(2_000.0), 50.0),
            device.host.blocking_wake_up.at(micros(600.0), 50.0),
        ];
        let others = [
            copy.to_host,
            copy.inline as f64,
            copy.staged_at_once as f64,
            copy.memset_on_engine as f64,
            memory.efficiency,
            memory.spread,
            memory.start_trips,
            memory.graph_start_trips,
            memory.cache_bytes_per_cycle,
            memory.cache_backlog,
            device.issue.fma_efficiency,
            device.gpu.queue_depth.into(),
        ];
        times
            .map(Time::as_micros_f64)
            .into_iter()
            .chain(others)
            .collect::<Vec<_>>()
    };
    for (index, (found, truth)) in figures(&found).into_iter().zip(figures(&truth)).enumerate() {
        assert!(
            (found / truth - 1.0).abs() < 0.1,
            "figure {index} is {found}, not {truth}"
        );
    }
    assert_eq!(found.sources["dispatch.stream_gap"], Source::Measured);
    assert_eq!(Device::parse(&found.to_toml()).unwrap(), found);
}
