//! The profile that a calibration starts from.

use smsched_sim::{Device, Source};

use crate::Facts;
use crate::error::Result;

/// The built-in profile of this GPU, or else of the nearest architecture, with the limits that the
/// driver reports.
pub(super) fn for_gpu(facts: &Facts) -> Result<Device> {
    let mut device = Device::for_gpu(&facts.name, facts.compute_capability, facts.sms).unmeasured();
    if !Device::built_in(&facts.name).is_ok_and(|named| named.name == device.name) {
        let words = facts.name.split(|letter: char| !letter.is_alphanumeric());
        device.name = Vec::from_iter(words.filter(|it| !it.is_empty()))
            .join("-")
            .to_lowercase();
        (device.products, device.validated) = (vec![facts.name.clone()], false);
    }
    // On Tegra, MPS came with CUDA 12.5.
    device.sharing.mps &=
        cfg!(target_os = "linux") && (!facts.is_integrated || facts.cuda >= (12, 5));
    if facts.cuda < (12, 4) {
        device.partitions = None;
    }
    let (gpu, sm) = (&mut device.gpu, &mut device.sm);
    gpu.compute_capability = facts.compute_capability;
    gpu.clock_mhz = facts.clock_mhz;
    gpu.top_priority = facts.top_priority;
    sm.blocks = facts.blocks_per_sm;
    sm.warps = facts.threads_per_sm / 32;
    sm.registers = facts.registers_per_sm;
    sm.registers_per_block = facts.registers_per_block;
    sm.carveouts
        .retain(|&size| size < facts.shared_memory_per_sm);
    sm.carveouts.push(facts.shared_memory_per_sm);
    sm.shared_memory_per_block = facts.shared_memory_per_block;
    sm.shared_memory_reserve = facts.shared_memory_reserve;
    // An integrated GPU reports no memory clock, or its own: 1.3 GHz on an AGX Orin, whose LPDDR5
    // runs at 3.2. NVIDIA's figure in the profile then stands.
    if facts.peak_bandwidth > 0.0 && !facts.is_integrated {
        device.memory.bandwidth = super::lab::rounded(facts.peak_bandwidth);
    }
    for key in ["gpu.clock_mhz", "gpu.top_priority"] {
        device.sources.insert(key.into(), Source::Documented);
    }
    Ok(device)
}
