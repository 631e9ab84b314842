use smsched_sim::{Device, Partition, PartitionSize, Priority, Source, Time};

pub const SAMPLE: &str = include_str!("../data/profile-v1.toml");

fn grant(device: &str, sizes: &[PartitionSize]) -> Result<Vec<u32>, String> {
    let partitions: Vec<_> = sizes
        .iter()
        .map(|&size| Partition::new("part", size))
        .collect();
    Device::built_in(device)
        .unwrap()
        .grant(&partitions)
        .map_err(|error| error.to_string())
}

#[test]
fn the_frozen_version_1_profile_still_opens() {
    let device = Device::parse(SAMPLE).unwrap();
    assert_eq!((device.name.as_str(), device.gpu.sms()), ("h100-pcie", 114));
    assert_eq!(
        (device.gpu.clock_mhz, device.memory.bandwidth),
        (1755.0, 2e12)
    );
    assert_eq!(
        device.host.launch.at(Time::ZERO, 50.0),
        Time::from_micros(4)
    );
    assert_eq!(device.sources["host.launch"], Source::Measured);
    assert_eq!(device.sources["gpu.gpcs"], Source::Assumed);
}

#[test]
fn a_profile_without_the_optional_constants_assumes_the_h100s() {
    let h100 = Device::built_in("h100-sxm").unwrap();
    let text = h100.to_toml();
    let optional = [
        "_cycles",
        "tensor_slots",
        "tensor_droop",
        "mixed_knee",
        "backlog",
        "imbalance",
        "first_trips",
        "evicted_hits",
        "lone_wait",
        "younger_lead",
        "end_spread",
        "cache_latency",
        "bytes_per_cycle",
        "asleep_",
        "staging",
        "uncached",
    ];
    let is_kept = |line: &&str| !optional.iter().any(|key| line.contains(key));
    let device = Device::parse(&Vec::from_iter(text.lines().filter(is_kept)).join("\n")).unwrap();
    assert_eq!((&device.memory, &device.issue), (&h100.memory, &h100.issue));
    assert_eq!((&device.host, &device.copy), (&h100.host, &h100.copy));
    assert_eq!(device.sources["memory.cache_latency"], Source::Assumed);
}

#[test]
fn every_built_in_profile_has_its_gpus_sms_and_survives_writing() {
    let sms = [
        28, 2, 80, 40, 108, 82, 72, 16, 8, 8, 128, 58, 142, 132, 114, 132, 148, 170, 20,
    ];
    assert_eq!(Device::built_in_names().len(), sms.len());
    for (name, sms) in Device::built_in_names().into_iter().zip(sms) {
        let device = Device::built_in(name).unwrap();
        assert_eq!((device.name.as_str(), device.gpu.sms()), (name, sms));
        assert_eq!(device.validated, ["h100-sxm", "h200"].contains(&name));
        assert_eq!(Device::parse(&device.to_toml()), Ok(device));
    }
}

#[test]
fn a_device_is_found_by_the_name_that_nvidia_smi_prints() {
    for (typed, name) in [
        (" H100_SXM ", "h100-sxm"),
        ("NVIDIA H100 80GB HBM3", "h100-sxm"),
        ("GeForce GTX 1080 Ti", "gtx-1080-ti"),
        ("A100-SXM4-80GB", "a100"),
        ("Tesla T4", "t4"),
        ("NVIDIA H100 PCIe", "h100-pcie"),
    ] {
        assert_eq!(Device::built_in(typed).unwrap().name, name);
    }
    for other_gpu in [
        "NVIDIA H100 NVL",
        "NVIDIA GeForce RTX 3090 Ti",
        "NVIDIA",
        "",
    ] {
        assert!(Device::built_in(other_gpu).is_err(), "{other_gpu}");
    }
}

#[test]
fn a_base_lends_its_values_but_not_its_measurements_or_validation() {
    let base = Device::built_in("h100-sxm").unwrap();
    let device = Device::parse("name = 'mine'\nbase = 'h100-sxm'").unwrap();
    assert_eq!(device.host, base.host);
    assert!(!device.validated && device.products.is_empty());
    assert!(base.sources.values().any(|it| *it == Source::Measured));
    assert!(device.sources.values().all(|it| *it != Source::Measured));
}

#[test]
fn a_profile_reads_the_same_as_people_save_it() {
    let retyped = (SAMPLE
        .replace('\n', "  \r\n\r\n")
        .replace("[gpu]", "[ GPU ]"))
    .replace("measured", "Measured")
    .replace("false", "FALSE")
    .replace("us\"", ",0 µs\"");
    assert_eq!(
        Device::parse(&format!("\u{feff}{retyped}")).unwrap(),
        Device::parse(SAMPLE).unwrap()
    );
}

#[test]
fn a_bad_profile_is_refused_at_its_line() {
    for (from, to, cause) in [
        ("version = 1", "version = 2", "format version 2"),
        ("\"h100-sxm\"", "\"h10-sxm\"", "nearest is `h100-sxm`"),
        ("\"h100-pcie\"", "\" \"", "cannot be empty"),
        ("warps", "wraps", "did you mean `warps`"),
        (
            "{ documented = 64",
            "{ documneted = 64",
            "did you mean `documented`",
        ),
        ("= 64", "= 0", "at least 1"),
        ("= 64", "= 63", "do not divide"),
        ("[16, 16, 16,", "[1000, 16, 16,", "at most 1,024"),
        ("1755", "nan", "expected a number"),
        ("multiple = 8", "multiple = 0", "at least 1"),
        ("227KiB", "228KiB", "largest carve-out"),
        (
            "\"40us\", \"1ms\"",
            "\"1ms\", \"40us\"",
            "shortest time to the longest",
        ),
        ("\"1ms\"", "\"2s\"", "at most 1 s"),
        ("2TB/s", "0TB/s", "from 1 MB/s"),
    ] {
        let text = SAMPLE.replace(from, to);
        let line = SAMPLE.lines().position(|line| line.contains(from)).unwrap() + 1;
        let report = Device::parse(&text).unwrap_err().render("p.toml", &text);
        assert!(
            report.contains(cause) && report.contains(&format!("p.toml:{line}:")),
            "{report}"
        );
    }
    let error = Device::parse("name = 'mine'").unwrap_err().to_string();
    assert!(
        error.contains("is missing") && error.contains("base"),
        "{error}"
    );
}

#[test]
fn priorities_are_clamped_to_the_devices_range() {
    let device = Device::built_in("h100-sxm").unwrap();
    let asked = [
        Priority::Level(3),
        Priority::Level(-2),
        Priority::Level(-100),
        Priority::High,
    ];
    assert_eq!(asked.map(|it| device.priority(it)), [0, -2, -5, -5]);
}

#[test]
fn partitions_round_up_as_each_architecture_does() {
    use PartitionSize::{Rest, Sms};
    assert_eq!(
        grant("h100-sxm", &[Sms(4), Rest, Sms(20)]),
        Ok(vec![8, 100, 24])
    );
    assert_eq!(grant("a100", &[Sms(1), Sms(5)]), Ok(vec![4, 6]));
    assert_eq!(grant("gtx-1080-ti", &[Sms(4), Rest]), Ok(vec![4, 24]));
    assert_eq!(grant("jetson-tx2", &[]), Ok(vec![]));
}

#[test]
fn an_impossible_split_names_the_sizes_that_can_be_had() {
    use PartitionSize::{Rest, Sms};
    for (device, sizes, advice) in [
        ("h100-sxm", &[Sms(130)][..], "8 to 128 SMs, in steps of 8"),
        ("h100-sxm", &[Sms(u32::MAX)], "8 to 128 SMs"),
        ("h100-sxm", &[Sms(120), Sms(9)], "can have 8 SMs"),
        ("h100-sxm", &[Sms(128), Sms(1)], "no size is left"),
        ("h100-sxm", &[Rest, Rest], "takes the rest already"),
        ("t4", &[Sms(40), Rest], "2 to 38 SMs"),
        ("jetson-tx2", &[Sms(1)], "no green contexts"),
    ] {
        let error = grant(device, sizes).unwrap_err();
        assert!(error.contains(advice), "{error}");
    }
}

#[test]
fn a_profile_that_the_first_calibrate_wrote_still_opens() {
    let device = Device::parse(include_str!("../data/calibrated-v1.toml")).unwrap();
    assert_eq!((device.gpu.sms(), device.memory.start_trips), (132, 6.79));
}
