//! The CUDA driver behind owned handles. All of the crate's `unsafe` code is in these modules.
//!
//! They call cudarc's raw bindings, because its safe layer allocates at each launch and has no
//! green contexts or launch attributes. A handle exists only once [`Context::open`] has found the
//! driver, and is used and dropped only on threads that have entered that context.

/// Calls a function of the driver, and turns its failure into an [`Error`].
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::outcome(stringify!($name), cudarc::driver::sys::$name($($argument),*))
    };
}

mod board;
mod context;
mod function;
mod graph;
mod host;
mod memory;
mod partition;
mod stream;

use std::ffi::CStr;

use cudarc::driver::sys;

pub(crate) use board::Board;
pub(crate) use context::Context;
pub(crate) use function::{Function, Shape};
pub(crate) use graph::Graph;
pub(crate) use host::{thread_cpu_time, today};
pub(crate) use memory::{CopyBuffers, DeviceMemory, Mailbox};
pub(crate) use partition::Partition;
pub(crate) use stream::{Event, Stream};

use crate::error::{Error, Result};

#[inline]
fn outcome(call: &'static str, code: sys::CUresult) -> Result {
    match code {
        sys::CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(failure(call, code)),
    }
}

#[cold]
fn failure(call: &'static str, code: sys::CUresult) -> Error {
    let mut text = std::ptr::null();
    // SAFETY: the driver points `text` at a static C string, or leaves it null.
    let reason = unsafe {
        sys::cuGetErrorString(code, &mut text);
        if text.is_null() {
            format!("error {}", code as u32)
        } else {
            CStr::from_ptr(text).to_string_lossy().into_owned()
        }
    };
    Error::Driver { call, reason }
}

/// A handle that the driver lets any thread use.
#[derive(Clone, Copy)]
struct Handle<T>(*mut T);

// SAFETY: the pointer is never followed here, and the driver's calls are thread-safe.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<T> {}

impl<T> Handle<T> {
    const NULL: Self = Self(std::ptr::null_mut());

    /// The handle that `create` writes to its argument.
    fn created(create: impl FnOnce(&mut *mut T) -> Result) -> Result<Self> {
        let mut handle = Self::NULL;
        create(&mut handle.0)?;
        Ok(handle)
    }
}
