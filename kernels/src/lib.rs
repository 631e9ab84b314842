//! The PTX of the CUDA kernels that smsched runs on a GPU.
//!
//! The source is `cuda/kernels.cu`, and `rebuild.sh` builds `ptx/` from it. The driver compiles
//! the PTX for its own GPU, so nothing else of CUDA need be installed.

mod arguments;
mod mix;

use std::ffi::CStr;

pub use arguments::Arguments;
pub use mix::Mix;

const SM_60: &str = include_str!("../ptx/sm_60.ptx");
const SM_90: &str = include_str!("../ptx/sm_90.ptx");

/// The entry that stands in for a scenario's kernel. It takes one [`Arguments`].
pub const BLOCK_ENTRY: &CStr = c"block";

/// The entry that tells the host the GPU's time. It takes the address of the count of questions
/// asked so far, the address of the answers, and the number of questions.
pub const CLOCK_ENTRY: &CStr = c"answer_with_time";

/// The oldest compute capability that the PTX runs on.
pub const OLDEST_GPU: (u32, u32) = (6, 0);

/// Registers are allocated to a thread in multiples of this.
pub const REGISTER_STEP: u32 = 8;

/// The compiler raises a lower limit to this.
const FEWEST_REGISTERS: u32 = 24;
const MOST_REGISTERS: u32 = 255;

/// What the blocks of [`BLOCK_ENTRY`] do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Body {
    /// Thread 0 spins on the timer while the others wait.
    Wait,
    /// Every thread multiplies and adds.
    Fma,
    /// The threads read a range of memory.
    Read,
    /// Rounds of reading and arithmetic, and then a wait.
    Mixed,
    /// As `Wait`, but the time of other processes' turns does not count.
    WaitInTurns,
}

/// PTX for a GPU of this compute capability, whose [`BLOCK_ENTRY`] runs `body` and is allocated
/// as many registers as a kernel that uses `registers`, or 24 if that is more.
pub fn ptx(compute_capability: (u32, u32), body: Body, registers: u32) -> String {
    ptx_with_mix(compute_capability, body, registers, &Mix::default())
}

/// The same as [`ptx`], where [`Body::Mixed`] computes with these instructions. Products on the
/// tensor cores take at least 32 registers.
pub fn ptx_with_mix(
    compute_capability: (u32, u32),
    body: Body,
    registers: u32,
    mix: &Mix,
) -> String {
    let template = if compute_capability >= (9, 0) {
        SM_90
    } else {
        SM_60
    };
    let registers = registers
        .clamp(FEWEST_REGISTERS.max(mix.fewest_registers()), MOST_REGISTERS)
        .next_multiple_of(REGISTER_STEP)
        .min(MOST_REGISTERS);
    // The ballast's address and the compiler's own needs take the last step.
    let ballast = registers - REGISTER_STEP;
    mix.fill_in(template)
        .replace(".maxnreg 255", &format!(".maxnreg {registers}"))
        .replace("SMSCHED_BODY", &(body as u32).to_string())
        .replace("SMSCHED_REGISTERS", &registers.to_string())
        .replace("SMSCHED_BALLAST", &ballast.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What POSIX `cksum` prints: a CRC of the bytes and of their count, and then that count.
    fn checksum(bytes: &[u8]) -> String {
        let length = bytes.len().to_le_bytes();
        let significant = length.len() - bytes.len().leading_zeros() as usize / 8;
        let crc = bytes.iter().chain(&length[..significant]);
        let crc = crc.fold(0u32, |crc, &byte| {
            (0..8).fold(crc ^ u32::from(byte) << 24, |crc, _| {
                crc << 1 ^ ((crc >> 31) * 0x04c1_1db7)
            })
        });
        format!("{} {}", !crc, bytes.len())
    }

    #[test]
    fn the_ptx_was_built_from_the_present_source() {
        let source = include_str!("../cuda/kernels.cu").replace("\r\n", "\n");
        let expected = checksum(source.as_bytes());
        for template in [SM_60, SM_90] {
            let heading = template.lines().next().unwrap();
            assert!(heading.ends_with(&expected), "run kernels/rebuild.sh");
        }
    }

    #[test]
    fn every_placeholder_is_filled_and_registers_round_up_to_their_step() {
        for (asked, limit) in [(1, 24), (32, 32), (33, 40), (250, 255), (u32::MAX, 255)] {
            let text = ptx((9, 0), Body::Mixed, asked);
            assert!(!text.contains("SMSCHED_"));
            assert!(text.contains(&format!(".maxnreg {limit}")));
        }
    }

    /// The driver refuses a product under a limit of 24 registers, even one that never runs.
    #[test]
    fn the_ptx_has_matrix_products_only_where_they_run_and_then_room_for_them() {
        let mut mix = Mix::default();
        (mix.chains, mix.counts) = (1, [1, 1, 1, 0, 1]);
        let without = ptx_with_mix((9, 0), Body::Mixed, 24, &mix);
        assert!(without.contains(".maxnreg 24") && !without.contains("mma."));
        mix.counts = [1; 5];
        let with = ptx_with_mix((9, 0), Body::Mixed, 24, &mix);
        assert!(with.contains(".maxnreg 32") && with.contains("mma."));
    }

    #[test]
    fn only_gpus_that_have_dependent_launch_get_its_instructions() {
        assert!(ptx((10, 0), Body::Wait, 32).contains("griddepcontrol"));
        assert!(!ptx((8, 9), Body::Wait, 32).contains("griddepcontrol"));
    }

    #[test]
    fn the_arguments_have_the_size_that_the_ptx_declares() {
        let declaration = format!("block_param_0[{}]", size_of::<Arguments>());
        assert!(SM_60.contains(&declaration) && SM_90.contains(&declaration));
    }
}
