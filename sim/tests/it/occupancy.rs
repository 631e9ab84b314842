use smsched_sim::{Device, Resource};

fn h100() -> Device {
    Device::built_in("h100-sxm").unwrap()
}

/// The table is the output of NVIDIA's occupancy calculator in CUDA 13.0.
#[test]
fn blocks_per_sm_agree_with_nvidias_calculator() {
    let rows: Vec<_> = include_str!("../data/occupancy.csv")
        .lines()
        .skip(1)
        .collect();
    assert_eq!(rows.len(), 400);
    for row in rows {
        let (device, numbers) = row.split_once(',').unwrap();
        let numbers: Vec<u32> = numbers.split(',').map(|it| it.parse().unwrap()).collect();
        let device = Device::built_in(device).unwrap();
        let occupancy = device.occupancy(numbers[0], numbers[1], numbers[2]);
        assert_eq!(occupancy.blocks_per_sm, numbers[3], "{row}");
        assert_eq!(occupancy.refusal.is_some(), numbers[3] == 0, "{row}");
    }
}

#[test]
fn small_blocks_stop_at_the_block_limit_and_part_filled_warps_waste_lanes() {
    let occupancy = h100().occupancy(29, 32, 0);
    assert_eq!(occupancy.limited_by(), [Resource::BlockSlots]);
    assert_eq!((occupancy.wasted_lanes, occupancy.share), (3, 0.5));
    assert_eq!(h100().occupancy(980, 32, 0).wasted_lanes, 12);
}

#[test]
fn a_block_that_cannot_launch_says_why() {
    for (block, registers, shared_memory, resource, reason) in [
        (0, 32, 0, Resource::Warps, "at least one thread"),
        (2_048, 16, 0, Resource::Warps, "1,024 threads"),
        (32, 256, 0, Resource::Registers, "255 registers"),
        (1_024, 128, 0, Resource::Registers, "65,536 registers"),
        (32, 32, u32::MAX, Resource::SharedMemory, "232,448 bytes"),
    ] {
        let occupancy = h100().occupancy(block, registers, shared_memory);
        assert_eq!(occupancy.limited_by(), [resource]);
        assert!(occupancy.refusal.unwrap().contains(reason));
    }
    assert_eq!(
        h100().occupancy(u32::MAX, u32::MAX, u32::MAX).blocks_per_sm,
        0
    );
}
