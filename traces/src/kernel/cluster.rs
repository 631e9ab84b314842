//! Cluster sizes that a kernel's name or grid gives away, for files that record none.

use smsched_sim::Device;

use super::Kind;
use crate::trace::Launch;

/// The most blocks that a cluster can have.
const LARGEST: u32 = 16;

/// The blocks in a cluster, where the name states a size that divides a grid of `blocks`.
pub(crate) fn cluster_in_name(name: &str, blocks: u32) -> Option<u32> {
    let mut words = name.split('_');
    let stated = if name.starts_with("nvjet") {
        // The tile, its depth and stages, and then the cluster: `nvjet_tst_192x192_64x4_2x1_v`.
        words.filter_map(product).nth(2)
    } else {
        words.find_map(|word| product(word.strip_prefix("cgasize").or(word.strip_prefix("cga"))?))
    };
    stated.filter(|&size| (2..=LARGEST).contains(&size) && blocks.is_multiple_of(size))
}

/// The cluster size that explains why a matrix kernel leaves some SMs out: its grid is just those
/// that make whole clusters within their GPCs.
pub(crate) fn cluster_from_grid(kind: Kind, launch: &Launch, device: &Device) -> Option<u32> {
    let usable = |size: u32| -> u32 { device.gpu.gpcs.iter().map(|sms| sms / size * size).sum() };
    let per_sm = device.occupancy(
        launch.threads(),
        launch.registers.max(1),
        launch.shared_memory,
    );
    let leaves_sms =
        kind.is_tensor_product() && per_sm.blocks_per_sm == 1 && launch.blocks() < device.gpu.sms();
    [2, 4, 8]
        .into_iter()
        .find(|&size| leaves_sms && usable(size) == launch.blocks())
}

/// 8 for `2x4x1`.
fn product(word: &str) -> Option<u32> {
    let mut sides = word.contains('x').then(|| word.split('x'))?;
    sides.try_fold(1_u32, |product, side| {
        product.checked_mul(side.parse().ok()?)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_counts_only_where_it_divides_the_grid() {
        assert_eq!(
            cluster_in_name("nvjet_sm90_hsh_64x8_64x16_2x4_h_bz_bias_TNT", 64),
            Some(8)
        );
        assert_eq!(
            cluster_in_name("nvjet_sm90_hsh_64x8_64x16_2x4_h_bz_bias_TNT", 132),
            None
        );
        assert_eq!(
            cluster_in_name(
                "sm90_xmma_gemm_tilesize128x128x64_cgasize2x1x1_execute",
                132
            ),
            Some(2)
        );
        assert_eq!(
            cluster_in_name("cudnn_sdpa_64x128x64_4x1x1_cga1x1x1_kernel0", 132),
            None
        );
    }
}
