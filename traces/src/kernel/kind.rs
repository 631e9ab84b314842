//! Families of kernels, recognized by the words in their names.

use super::name::function_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    Unknown,
}

/// The first family with a word in the name wins.
const WORDS: [(Kind, &[&str]); 9] = [
    (
        Kind::Communication,
        &[
            "nccl",
            "nvshmem",
            "all_reduce",
            "allreduce",
            "all_gather",
            "allgather",
            "reduce_scatter",
            "cross_device",
        ],
    ),
    (
        Kind::Streaming,
        &[
            "vectorized_elementwise",
            "multi_tensor_apply",
            "gemv",
            "triton_poi",
            "memcpy",
            "memset",
            "axpy",
        ],
    ),
    (
        Kind::Strided,
        &[
            "elementwise",
            "nchwtonhwc",
            "nhwctonchw",
            "transpose_",
            "im2col",
            "col2im",
        ],
    ),
    (
        Kind::Reduction,
        &[
            "splitkreduce",
            "reducesplitk",
            "reduce_wgrad",
            "reshape_and_cache",
        ],
    ),
    (
        Kind::Attention,
        &["flash", "fmha", "sdpa", "attention", "attn"],
    ),
    (
        Kind::PlainMatrix,
        &[
            "ffma",
            "simt",
            "sgemm",
            "dgemm",
            "scudnn",
            "depthwise",
            "conv2d_",
            "winograd",
            "fft",
        ],
    ),
    (
        Kind::TensorMatrix,
        &[
            "nvjet",
            "gemm",
            "xmma",
            "tensorop",
            "cutlass",
            "bmm",
            "matmul",
            "triton_tem",
            "fprop",
            "dgrad",
            "wgrad",
            "s884",
            "1688",
            "16816",
        ],
    ),
    (
        Kind::Reduction,
        &[
            "reduce",
            "norm",
            "softmax",
            "pool",
            "bn_",
            "scan",
            "sort",
            "topk",
            "triton_red",
            "triton_per",
        ],
    ),
    (
        Kind::Strided,
        &[
            "transpose",
            "copy",
            "gather",
            "scatter",
            "index",
            "embedding",
            "upsample",
            "permute",
        ],
    ),
];

const LIBRARIES: [&str; 21] = [
    "at::native",
    "at_cuda",
    "cudnn",
    "cublas",
    "cutlass",
    "nvjet",
    "xmma",
    "nccl",
    "nvshmem",
    "cufft",
    "cusparse",
    "cusolver",
    "curand",
    "cub::",
    "thrust::",
    "tensorrt",
    "flash",
    "fmha",
    "gemv2",
    "implicit_convolve",
    "fbgemm",
];
/// cuBLAS and cuDNN start older names with the architecture, and the driver has kernels of its own.
const LIBRARY_PREFIXES: [&str; 12] = [
    "maxwell_", "pascal_", "volta_", "turing_", "ampere_", "sm80_", "sm90_", "sm100_", "trt_",
    "cupy_", "memcpy", "memset",
];

impl Kind {
    pub(crate) fn of(name: &str) -> Self {
        let by_words = |text: &str| {
            let text = text.to_lowercase();
            WORDS
                .iter()
                .find(|(_, words)| words.iter().any(|word| text.contains(word)))
                .map(|(kind, _)| *kind)
        };
        // Arguments and namespaces can mislead, so they count only where the function's name is silent.
        by_words(function_name(name).0)
            .or_else(|| by_words(name))
            .unwrap_or(Self::Unknown)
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
            Self::Unknown => "a kernel of unknown kind",
        }
    }
}

/// Whether the kernel's source and launch belong to a library, and not to the user.
pub(crate) fn is_from_library(name: &str) -> bool {
    let name = name.to_lowercase();
    LIBRARIES.iter().any(|library| name.contains(library))
        || LIBRARY_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
}
