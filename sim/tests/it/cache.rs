//! The L2 cache as a limit for all SMs together, against the `loaded-8` experiments of the block study.

use smsched_sim::{Detail, Device, Options, simulate};

use crate::reading::open;

const TRIPS: f64 = 920.0;
const BYTES_EACH_TRIP: f64 = 16384.0;

/// The terabytes a second that so many blocks draw from the cache on 124 SMs, and the nanoseconds of
/// a round trip to memory from the other eight meanwhile.
fn beside_hits(blocks: u32) -> [f64; 2] {
    let from_memory = (TRIPS * BYTES_EACH_TRIP / 100.0) as u64;
    let (scenario, _) = open(&format!(
        "device = 'h100-sxm'\nduration = '1ms'\npartition = {{ a.sms = 8, b.sms = 'rest' }}\n\
         stream = {{ probe.partition = 'a', load.partition = 'b' }}\n\
         kernel.load = {{ grid = {blocks}, block = 256, hits = 0.99, block_work = {{ bytes = {from_memory}, round_trips = {TRIPS} }} }}\n\
         kernel.probe = {{ grid = 8, block = 32, block_work = {{ bytes = 12800, round_trips = 100 }} }}\n\
         task.load = {{ jobs = 1, steps = [{{ launch = 'load', stream = 'load' }}] }}\n\
         task.probe = {{ jobs = 1, offset = '40us', steps = [{{ launch = 'probe', stream = 'probe' }}] }}"
    ))
    .unwrap();
    let mut options = Options::default();
    options.detail = Detail::OPERATIONS;
    let device = Device::built_in(&scenario.device).unwrap();
    let run = simulate(&scenario, &device, &options).unwrap().run;
    let [load, probe] = [0, 1].map(|kernel| {
        let launch = run.operations.iter().find(|it| it.kernel() == Some(kernel));
        launch.unwrap().mean_block.as_micros_f64()
    });
    let bytes = f64::from(blocks) * TRIPS * BYTES_EACH_TRIP;
    [bytes / load / 1e6, probe * 10.0]
}

#[test]
fn all_sms_share_the_l2_cache_and_its_queues_delay_other_partitions() {
    // An H100's figures.
    for (blocks, measured) in [(62, [4.9, 390.0]), (744, [7.9, 708.0])] {
        let predicted = beside_hits(blocks);
        for (predicted, measured) in predicted.into_iter().zip(measured) {
            let error = predicted / measured - 1.0;
            assert!(error.abs() < 0.15, "{blocks}: {predicted} for {measured}");
        }
    }
}

/// A known miss: the GPU's queues fill more gradually than the model's.
#[test]
fn at_middling_loads_the_trips_of_other_partitions_are_too_long() {
    let error = beside_hits(372)[1] / 468.0 - 1.0;
    assert!((0.45..0.6).contains(&error), "{error}");
}
