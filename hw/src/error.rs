//! Why a measurement could not be made.

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

/// Why a measurement could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no GPU or driver that can be used.
    #[error("no usable NVIDIA GPU: {0}")]
    NoGpu(String),
    /// The scenario cannot run on the device that its profile describes.
    #[error(transparent)]
    Scenario(#[from] smsched_sim::Error),
    /// The scenario asks for something that this GPU or its driver lacks.
    #[error("{0}")]
    Unsupported(String),
    /// The scenario asks for another number of hardware queues than this process has.
    #[error(
        "the scenario asks for {wanted} hardware queues, but this process has {present}; the \
         driver reads the number only once, so start it with CUDA_DEVICE_MAX_CONNECTIONS={wanted}"
    )]
    Connections {
        /// The scenario's number.
        wanted: u32,
        /// This process's number.
        present: u32,
    },
    /// A call to the driver failed.
    #[error("{call} failed: {reason}")]
    Driver {
        /// The function that was called.
        call: &'static str,
        /// The driver's description of the failure.
        reason: String,
    },
    /// The host could not give what the run needs.
    #[error("{0}")]
    Host(String),
}
