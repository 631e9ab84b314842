//! What can be worked out about a run without a GPU.

mod capacity;
mod pipes;
mod records;
mod steps;
mod work;

pub(crate) use capacity::Capacity;
pub(crate) use records::Form;
pub(crate) use steps::{BufferSizes, closing_waits};
pub(crate) use work::BlockProgram;
