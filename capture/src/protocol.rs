//! What the injected library and the program that starts it agree on.
//!
//! Each traced process appends entries to a file of its own: two `u32` lengths, one of CUPTI's
//! records as it is, and the name that the record points to.

/// The environment's names for the folder of those files, and for the libcupti to load.
pub const FOLDER: &str = "SMSCHED_CAPTURE_FOLDER";
pub const CUPTI: &str = "SMSCHED_CAPTURE_CUPTI";
/// And for when tracing starts and stops, in nanoseconds since 1970.
pub const FROM: &str = "SMSCHED_CAPTURE_FROM";
pub const UNTIL: &str = "SMSCHED_CAPTURE_UNTIL";

/// A record starts with its `CUpti_ActivityKind`.
pub mod kind {
    pub const COPY: u32 = 1;
    pub const MEMSET: u32 = 2;
    pub const DRIVER_CALL: u32 = 4;
    pub const RUNTIME_CALL: u32 = 5;
    pub const DEVICE: u32 = 8;
    pub const CONTEXT: u32 = 9;
    pub const KERNEL: u32 = 10;
    pub const MARKER: u32 = 12;
    pub const OVERHEAD: u32 = 17;
    pub const PEER_COPY: u32 = 22;
    pub const EVENT: u32 = 36;
    pub const STREAM: u32 = 37;
    pub const SYNC: u32 = 38;
    /// Ours: the preferred carve-out of the kernel that it names, or -1 for none.
    pub const CARVEOUT: u32 = u32::MAX - 1;
    /// Ours: its name says what went wrong.
    pub const PROBLEM: u32 = u32::MAX;
}
