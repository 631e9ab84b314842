//! The keys that say what kind of work a kernel does.

use smsched_sim::{
    Detail, Device, Guess, Latencies, Options, Part, Scenario, TileSchedule, Work, simulate,
};

use crate::reading::open;

fn with(keys: &str) -> String {
    format!(
        "device = 'h100-sxm'\nduration = '1ms'\nstream.s = {{}}\n\
         task.t.steps = [{{ launch = 'k', stream = 's' }}]\n\
         [kernel.k]\ngrid = 132\nblock = 256\n{keys}"
    )
}

#[test]
fn every_demand_is_read_and_survives_writing() {
    let (scenario, _) = open(&with(
        "time_alone = '1ms'\ncompute = 0.8\nmemory = 0.3\npersistent = true\ntiles = 500\n\
         tile_schedule = 'dynamic'\npipes = { tensor = 1, issue = 0.2 }\nstalls = 2\n\
         gaps = 0.05\nhits = 0.7\nwrites = 0.25\nuneven = 0.1\ninferred = 'pipes'",
    ))
    .unwrap();
    let kernel = &scenario.kernels[0];
    let traits = kernel.traits;
    assert_eq!(
        Vec::from_iter(traits.pipes.shares()),
        [0.2, 0.0, 0.0, 1.0, 0.0]
    );
    assert_eq!(
        [
            traits.stalls,
            traits.gaps,
            traits.hits,
            traits.writes,
            traits.uneven
        ],
        [2.0, 0.05, 0.7, 0.25, 0.1]
    );
    assert_eq!(kernel.guessed(), Some(Guess::Pipes));
    assert!(matches!(kernel.work, Work::Profiled(it) if it.tile_schedule == TileSchedule::Dynamic));
    assert_eq!(Scenario::parse(&scenario.to_toml()), Ok(scenario));
}

#[test]
fn one_wave_of_uneven_blocks_takes_its_time_alone() {
    let keys = "time_alone = '500us'\ncompute = 0.3\nmemory = 0.1\nuneven = 0.3";
    let (scenario, _) = open(&with(keys)).unwrap();
    let device = Device::built_in(&scenario.device).unwrap();
    let run = simulate(&scenario, &device, &Options::default())
        .unwrap()
        .run;
    let job = run.summary(&scenario, 0).latency.mean().as_micros_f64();
    assert!((480.0..530.0).contains(&job), "{job}");
}

#[test]
fn a_demand_that_cannot_be_is_refused_with_the_cause() {
    for (keys, cause) in [
        ("pipes = { tenser = 1 }", "did you mean `tensor`"),
        ("pipes = { issue = 2 }", "pipes"),
        ("stalls = -1", "line 9: `-1` is negative"),
        ("stalls = nan", "line 9: expected a number"),
        ("stalls = 1e9", "stalls"),
        ("hits = 1", "hits"),
        ("writes = 1.5", "writes"),
        ("uneven = 2", "uneven"),
        ("gaps = 1.5", "gaps"),
        ("inferred = 'perhaps'", "\"amounts\""),
        ("tile_schedule = 'random'", "dynamic"),
    ] {
        let text = with(&format!("time_alone = '1ms'\n{keys}"));
        let error = open(&text).expect_err(keys).to_string();
        assert!(error.contains(cause), "{error}");
    }
    let fixed = open(&with("block_time = '1us'\nstalls = 2")).unwrap_err();
    assert!(fixed.to_string().contains("stalls"), "{fixed}");
}

#[test]
fn busy_tensor_cores_hold_up_arithmetic_more_than_fp64_with_as_many_instructions() {
    let beside = |pipe: &str| {
        let scenario = Scenario::parse(&format!(
            r#"device = "h100-sxm"
            duration = "10ms"
            kernel.bulk = {{ grid = 528, block = 256, block_work.compute = "2ms", pipes = {{ issue = 0.3, {pipe} = 1 }}, stalls = 1 }}
            kernel.urgent = {{ grid = 132, block = 256, block_work.compute = "100us", stalls = 1 }}
            stream = {{ low = {{}}, high = {{ priority = "high" }} }}
            task.control = {{ period = "1ms", steps = [{{ launch = "urgent", stream = "high" }}] }}
            task.background.steps = [{{ launch = "bulk", stream = "low" }}]"#
        ))
        .unwrap();
        let device = Device::built_in("h100-sxm").unwrap();
        let run = simulate(&scenario, &device, &Options::default())
            .unwrap()
            .run;
        run.summary(&scenario, 0).latency.percentile(50.0)
    };
    let ratio = beside("tensor").ratio(beside("fp64"));
    assert!((1.5..2.5).contains(&ratio), "{ratio}");
}

/// The median latency of 20 µs of arithmetic, and the bulk job's time, in microseconds.
fn beside(bulk: &str, streams: &str) -> [f64; 2] {
    let (scenario, _) = open(&format!(
        "device = 'h100-sxm'\nduration = '20ms'\n{streams}\n\
         kernel.bulk = {{ block = 256, block_work.compute = '500us', stalls = 1, {bulk} }}\n\
         kernel.urgent = {{ grid = 16, block = 256, block_work.compute = '20us', stalls = 1 }}\n\
         task.control = {{ period = '3.1ms', offset = '1ms', steps = [{{ launch = 'urgent', stream = 'high' }}] }}\n\
         task.background.steps = [{{ launch = 'bulk', stream = 'low' }}]"
    ))
    .unwrap();
    let device = Device::built_in(&scenario.device).unwrap();
    let run = simulate(&scenario, &device, &Options::default())
        .unwrap()
        .run;
    [0, 1].map(|task| {
        run.summary(&scenario, task)
            .latency
            .percentile(50.0)
            .as_micros_f64()
    })
}

/// On an H100, programs on reserved SMs took 1.13 and 1.27 times as long beside a half-precision
/// product, and 1.02 times beside one without the tensor cores.
#[test]
fn busy_tensor_cores_slow_the_clock_of_reserved_sms_too() {
    let streams = "partition = { a.sms = 16, b.sms = 'rest' }\n\
                   stream = { high.partition = 'a', low.partition = 'b' }";
    let [tensor, fp64] = ["tensor", "fp64"].map(|pipe| {
        beside(
            &format!("grid = 2784, pipes = {{ {pipe} = 1, l1 = 0.75 }}"),
            streams,
        )
    });
    let [urgent, bulk] = [0, 1].map(|task| tensor[task] / fp64[task]);
    assert!((1.13..1.27).contains(&urgent), "{urgent}");
    assert!((bulk - 1.0).abs() < 0.01, "{bulk}");
}

#[test]
fn gaps_end_a_newcomers_starving_and_do_not_speed_their_own_kernel_up() {
    let streams = "stream = { low = {}, high.priority = 'high' }";
    let [full, gappy] =
        [0.0, 0.2].map(|gaps| beside(&format!("grid = 924, gaps = {gaps}"), streams));
    // With a fifth of the issue slots, 20 µs take five times as long.
    assert!(
        (100.0..150.0).contains(&gappy[0]) && full[0] > 300.0,
        "{gappy:?} {full:?}"
    );
    assert!(
        (gappy[1] / full[1] - 1.0).abs() < 0.02,
        "{gappy:?} {full:?}"
    );
}

#[test]
fn a_kernel_with_no_loads_of_its_own_waits_behind_those_of_its_sm() {
    let latency = |first_trips| {
        let (scenario, _) = open(
            "device = 'h100-sxm'\nduration = '10ms'\nstream = { low = {}, high = { priority = 'high' } }\n\
             kernel.small = { grid = 4, block = 256, fma_per_thread = 16 }\n\
             kernel.bulk = { grid = 924, block = 256, block_work = { bytes = '64MiB', round_trips = 2000 } }\n\
             task.t = { period = '1ms', offset = '1ms', steps = [{ launch = 'small', stream = 'high' }] }\n\
             task.b = { jobs = 1, steps = [{ launch = 'bulk', stream = 'low' }] }",
        )
        .unwrap();
        let mut device = Device::built_in(&scenario.device).unwrap();
        device.memory.first_trips = first_trips;
        let prediction = simulate(&scenario, &device, &Options::default()).unwrap();
        prediction.tasks[0].typical.latency().as_micros_f64()
    };
    // A bulk block's trip takes 10 µs in the mean, most of it in that queue, and longer on the first SMs.
    let each_trip = (latency(2.0) - latency(0.0)) / 2.0;
    assert!((10.0..20.0).contains(&each_trip), "{each_trip}");
}

#[test]
fn a_small_kernel_loses_its_hits_beside_traffic_and_keeps_them_beside_arithmetic() {
    let lost = |bulk: &str| {
        let (scenario, _) = open(&format!(
            "device = 'h100-sxm'\nduration = '10ms'\nstream = {{ low = {{}}, high.priority = 'high' }}\n\
             kernel.small = {{ grid = 4, block = 32, hits = 0.9, block_work = {{ bytes = 512, round_trips = 20 }} }}\n\
             kernel.bulk = {{ grid = 264, block = 256, {bulk} }}\n\
             task.t = {{ period = '1ms', offset = '1ms', steps = [{{ launch = 'small', stream = 'high' }}] }}\n\
             task.b = {{ jobs = 1, steps = [{{ launch = 'bulk', stream = 'low' }}] }}"
        ))
        .unwrap();
        let [with, without] = [40.0, 0.0].map(|evicted_hits| {
            let mut device = Device::built_in(&scenario.device).unwrap();
            device.memory.evicted_hits = evicted_hits;
            let prediction = simulate(&scenario, &device, &Options::default()).unwrap();
            prediction.tasks[0].typical.latency().as_micros_f64()
        });
        with - without
    };
    // Each of its 18 hits takes a miss's time: 0.22 µs more, and what the load adds.
    let beside_traffic =
        lost("writes = 0.5, block_work = { bytes = '64MiB', round_trips = 32768 }");
    assert!((4.0..9.0).contains(&beside_traffic), "{beside_traffic}");
    assert_eq!(lost("stalls = 4, block_work.compute = '10ms'"), 0.0);
}

#[test]
fn a_block_that_never_stalls_ends_four_turns_after_its_work() {
    let ends = |block: u32| {
        let device = Device::built_in("h100-sxm").unwrap();
        let (scenario, _) = open(&format!(
            "device = 'h100-sxm'\nduration = '1ms'\nstream.s = {{}}\n\
             kernel.k = {{ grid = 4224, block = {block}, fma_per_thread = 16384 }}\n\
             task.t = {{ jobs = 1, steps = [{{ launch = 'k', stream = 's' }}] }}"
        ))
        .unwrap();
        let mut options = Options::default();
        options.detail = Detail::BLOCKS;
        let blocks = simulate(&scenario, &device, &options).unwrap().run.blocks;
        let first = |sm| {
            let own = blocks.iter().filter(|it| it.sm == sm);
            own.min_by_key(|it| it.end).map(|it| it.end - it.start)
        };
        let firsts = Latencies::from_iter((0..132).filter_map(first));
        let work = scenario.kernels[0].block_work(&device).unwrap().compute;
        [10.0, 50.0, 90.0].map(|percent| firsts.percentile(percent).ratio(work))
    };
    // In `h100-arithmetic`, the median SM's first end comes after about 5, 3, 2 and 1.6 times a block's
    // work, and the ninth decile is from 1.2 to 1.7 times the first.
    for (block, measured) in [(128, 5.0), (256, 2.9), (512, 1.9), (1024, 1.6)] {
        let [early, found, late] = ends(block);
        assert!((1.1..1.7).contains(&(late / early)), "{early} to {late}");
        assert!((found / measured - 1.0).abs() < 0.1, "{block}: {found}");
    }
}

#[test]
fn a_block_with_a_stated_time_starves_only_beside_warps_that_never_stall() {
    let beside = |bulk: &str| {
        let text = with(bulk).replace(
            "'1ms'\nstream.s = {}",
            "'20ms'\nstream = { s = {}, u = {} }",
        ) + "\n[kernel.small]\ngrid = 16\nblock = 128\nblock_time = '10us'\n\
               [task.urgent]\nperiod = '1.5ms'\nsteps = [{ launch = 'small', stream = 'u' }]";
        let (scenario, _) = open(&text).unwrap();
        let device = Device::built_in(&scenario.device).unwrap();
        let prediction = simulate(&scenario, &device, &Options::default()).unwrap();
        let urgent = prediction.run.summary(&scenario, 1).latency;
        urgent.percentile(50.0).as_micros_f64()
    };
    assert!(beside("fma_per_thread = 200000") > 150.0);
    assert!(beside("time_alone = '400us'\ncompute = 0.6\nstalls = 2") < 50.0);
    assert!(beside("block_time = '400us'") < 50.0);
}

#[test]
fn a_kernel_takes_its_time_alone_with_uneven_tiles_and_with_clusters_that_few_sms_hold() {
    let tiles = "persistent = true\ntiles = 1000\ntile_schedule = 'dynamic'\nuneven = 0.5";
    let clusters = with("cluster = 8\nshared_memory = '100KiB'")
        .replace("h100-sxm", "jetson-thor")
        .replace("grid = 132", "grid = 1024");
    for text in [with(tiles), clusters] {
        let (scenario, _) = open(&(text + "\ntime_alone = '500us'\ncompute = 0.6")).unwrap();
        let device = Device::built_in(&scenario.device).unwrap();
        let prediction = simulate(&scenario, &device, &Options::default()).unwrap();
        let running = prediction.tasks[0].typical.part(Part::Running);
        assert!(
            (470.0..530.0).contains(&running.as_micros_f64()),
            "{running}"
        );
    }
}
