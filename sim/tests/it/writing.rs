//! What is written reads back the same.

use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::sample::select;
use smsched_sim::{
    Comments, Device, Direction, Distribution, Profiled, Scenario, Step, Time, Transfer, Work,
};

use crate::fuzzing::seeded;
use crate::reading::SAMPLE;

/// Names that TOML must quote, that differ only in case, and that reading would tidy.
fn text() -> impl Strategy<Value = String> {
    prop_oneof![
        "[aA ]{1,2}",
        "[\"'\\\\\n\r\t#=.\u{a0}\u{feff}\u{7f}\0]{1,4}",
        "= True",
        "(?s).{1,12}"
    ]
}

fn time() -> impl Strategy<Value = Time> {
    (any::<u64>(), 0..64).prop_map(|(picos, shift)| Time::from_picos(picos >> shift))
}

fn distribution() -> impl Strategy<Value = Distribution> {
    prop_oneof![
        time().prop_map(Distribution::Fixed),
        (time(), time()).prop_map(|(low, high)| Distribution::Uniform { low, high }),
        (time(), time()).prop_map(|(mean, deviation)| Distribution::Normal { mean, deviation }),
        (time(), time()).prop_map(|(mean, deviation)| Distribution::LogNormal { mean, deviation }),
        vec(time(), 1..4).prop_map(Distribution::Sampled),
    ]
}

fn work() -> impl Strategy<Value = Work> {
    prop_oneof![
        distribution().prop_map(Work::BlockTime),
        any::<u64>().prop_map(Work::FmaPerThread),
        (0..999_u64, 0..44).prop_map(|(bytes, shift)| Work::ReadPerBlock(bytes << shift)),
        (time(), 0.0..1.0, 0.0..1e-9).prop_map(|(t, c, m)| Work::Profiled(Profiled::new(t, c, m))),
    ]
}

/// Over the sample's five kernels, three streams and two events.
fn step() -> impl Strategy<Value = Step> {
    let directions = select(vec![
        Direction::ToDevice,
        Direction::ToHost,
        Direction::OnDevice,
    ]);
    let single = prop_oneof![
        (0..5_usize, 0..3_usize).prop_map(|(kernel, stream)| Step::Launch { kernel, stream }),
        (any::<u64>(), directions).prop_map(|(bytes, to)| Step::Copy(Transfer::new(bytes, to, 1))),
        (0..2_usize).prop_map(|event| Step::Record { event, stream: 0 }),
        (0..2_usize).prop_map(Step::SyncEvent),
        distribution().prop_map(Step::Host),
    ];
    single.prop_recursive(4, 12, 3, |inner| {
        prop_oneof![
            (1..3_u64, vec(inner.clone(), 1..3))
                .prop_map(|(count, steps)| Step::Repeat { count, steps }),
            vec(inner.clone(), 1..3).prop_map(|steps| Step::Graph { stream: 2, steps }),
            vec(inner, 1..3).prop_map(|steps| Step::PriorityGraph { stream: 2, steps }),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_written_scenario_reads_back_equal(
        names in btree_set(text(), 5),
        steps in vec(step(), 1..5),
        work in work(),
        comment in text(),
    ) {
        let mut scenario = Scenario::parse(SAMPLE).unwrap();
        for (index, name) in names.iter().enumerate() {
            scenario.kernels[index].name.clone_from(name);
            scenario.streams[index % 3].name.clone_from(name);
            scenario.partitions[index % 2].name.clone_from(name);
            scenario.events[index % 2].clone_from(name);
            scenario.tasks[index % 2].name.clone_from(name);
            scenario.tasks[index % 2].process = Some(name.trim().to_lowercase());
        }
        scenario.kernels[0].work = work;
        scenario.tasks[0].steps.splice(..0, steps);
        let mut comments = Comments::default();
        comments.head(&comment);
        comments.kernel(0, &comment);
        comments.kernel_key(0, "grid", &comment);
        prop_assert_eq!(Scenario::parse(&scenario.to_toml_with(&comments)), Ok(scenario));
    }

    #[test]
    fn a_written_profile_reads_back_equal(rate in 1e6..1e15, clock in 10.0..1e5, picos in 0..1_u64 << 39) {
        let mut device = Device::built_in("t4").unwrap();
        (device.memory.bandwidth, device.gpu.clock_mhz) = (rate, clock);
        device.memory.latency = Time::from_picos(picos);
        prop_assert_eq!(Device::parse(&device.to_toml()), Ok(device));
    }
}

#[test]
fn comments_stand_where_they_were_put() {
    let mut comments = Comments::default();
    comments.head("From a trace.\n\nEdit freely.");
    comments.kernel(1, "void urgent<float>()");
    comments.kernel_key(1, "grid", "measured");
    let text = Scenario::parse(SAMPLE).unwrap().to_toml_with(&comments);
    assert!(
        text.starts_with("# From a trace.\n#\n# Edit freely.\nversion = 1\n"),
        "{text}"
    );
    assert!(
        text.contains("# void urgent<float>()\n[kernel.urgent]\ngrid = 8  # measured\n"),
        "{text}"
    );
}
