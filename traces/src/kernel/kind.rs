//! Families of kernels, recognized by the words in their names.

use serde::Deserialize;

use super::name::function_name;
use super::priors::PRIORS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    Communication,
    Attention,
    /// A matrix product or convolution on the FP32 or FP64 units.
    PlainMatrix,
    /// A matrix product or convolution on tensor cores.
    TensorMatrix,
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
        by_words(function_name(name).0)
            .or_else(|| by_words(name))
            .unwrap_or(Self::Unknown)
    }

    /// Such a kernel's one block keeps its SM's share of memory's bandwidth in flight.
    pub(super) fn loads_tiles_ahead(self) -> bool {
        matches!(
            self,
            Self::TensorMatrix | Self::PlainMatrix | Self::Attention
        )
    }

    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Communication => "communication",
            Self::Attention => "attention",
            Self::PlainMatrix => "matrix work without tensor cores",
            Self::TensorMatrix => "matrix work on tensor cores",
            Self::Reduction => "a reduction",
            Self::Strided => "strided elementwise work",
            Self::Streaming => "streaming through memory",
            Self::Fourier => "a Fourier transform",
            Self::Unknown => "a kernel of unknown kind",
        }
    }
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
