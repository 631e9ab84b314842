//! Families of kernels, recognized by the words in their names.

use serde::Deserialize;
use smsched_sim::Kernel;

use super::name::function_name;
use crate::priors::PRIORS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    Communication,
    Attention,
    /// A matrix product or convolution on the FP32 or FP64 units.
    PlainMatrix,
    /// A matrix product or convolution on tensor cores.
    TensorMatrix,
    /// The same with so few rows that reading the other matrix binds it, as in a decoder.
    NarrowMatrix,
    /// Reductions, normalizations, softmax and pooling.
    Reduction,
    /// Transposes, gathers, and elementwise work on strided tensors: an index for every element.
    Strided,
    /// Vectorized elementwise work, copies, fills, and matrix-vector products.
    Streaming,
    Fourier,
    Unknown,
}

impl Kind {
    pub(crate) fn of(name: &str) -> Self {
        let by_words = |text: &str| {
            let text = text.to_lowercase();
            (PRIORS.names.iter())
                .find(|names| names.words.iter().any(|word| text.contains(word)))
                .map(|names| names.kind)
        };
        // Arguments and namespaces can mislead, so they count only where the function's name is silent.
        let is_narrow = || tile_side(name).is_some_and(|side| side <= PRIORS.tiles.narrow_side);
        match by_words(function_name(name).0).or_else(|| by_words(name)) {
            Some(Self::TensorMatrix) if is_narrow() => Self::NarrowMatrix,
            kind => kind.unwrap_or(Self::Unknown),
        }
    }

    /// Where the name is silent, only a matrix kernel's tiles need so much of both.
    pub(crate) fn or_by_shape(self, kernel: &Kernel) -> Self {
        let tiles = &PRIORS.tiles;
        let is_tiled =
            kernel.shared_memory >= tiles.least_shared && kernel.registers >= tiles.least_registers;
        match self {
            Self::Unknown if is_tiled => Self::TensorMatrix,
            kind => kind,
        }
    }

    pub(super) fn is_tensor_product(self) -> bool {
        matches!(self, Self::TensorMatrix | Self::NarrowMatrix)
    }

    /// Such a kernel's one block keeps its SM's share of memory's bandwidth in flight.
    pub(super) fn loads_tiles_ahead(self) -> bool {
        self.is_tensor_product() || matches!(self, Self::PlainMatrix | Self::Attention)
    }

    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Communication => "communication",
            Self::Attention => "attention",
            Self::PlainMatrix => "matrix work without tensor cores",
            Self::TensorMatrix => "matrix work on tensor cores",
            Self::NarrowMatrix => "a matrix product with few rows",
            Self::Reduction => "a reduction",
            Self::Strided => "strided elementwise work",
            Self::Streaming => "streaming through memory",
            Self::Fourier => "a Fourier transform",
            Self::Unknown => "a kernel of unknown kind",
        }
    }
}

/// The shorter side of the first tile in a name: 8 for `nvjet_hsh_64x8_64x16_4x1`.
fn tile_side(name: &str) -> Option<u32> {
    name.split('_').find_map(|word| {
        let mut sides = word.trim_start_matches("tilesize").split('x');
        let mut side = || sides.next()?.parse::<u32>().ok();
        Some(side()?.min(side()?))
    })
}

/// Whether the kernel's source and launch belong to a library, and not to the user.
pub(crate) fn is_from_library(name: &str) -> bool {
    let name = name.to_lowercase();
    PRIORS
        .libraries
        .iter()
        .any(|library| name.contains(library))
        || PRIORS
            .library_prefixes
            .iter()
            .any(|prefix| name.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_is_narrow_by_its_tile_and_not_by_its_depth() {
        let kinds = [
            "nvjet_sm90_hsh_64x8_64x16_4x1_v_bz_TNT",
            "cutlass_80_wmma_tensorop_f16_s161616gemm_f16_16x16_128x2_tn_align8",
            "nvjet_sm90_hsh_256x128_64x4_1x2_h_bz_coopA_NNT",
            "sm80_xmma_gemm_f16f16_tn_n_tilesize64x64x8_stage3_warpsize2x2x1",
        ]
        .map(|name| Kind::of(name) == Kind::NarrowMatrix);
        assert_eq!(kinds, [true, true, false, false]);
    }
}
