//! Streams and events.

use cudarc::driver::sys::{self, CUevent_flags, CUstream_flags};
use smsched_sim::{StreamKind, SyncMode};

use super::{Handle, Partition};
use crate::error::Result;

pub(crate) struct Stream(pub(super) Handle<sys::CUstream_st>);

impl Stream {
    /// The legacy default stream.
    pub(crate) const DEFAULT: Self = Self(Handle::NULL);

    /// A stream in a partition is always non-blocking.
    pub(crate) fn new(
        kind: StreamKind,
        priority: i32,
        partition: Option<&Partition>,
    ) -> Result<Self> {
        let flags = match (kind, partition) {
            (StreamKind::Default, _) => return Ok(Self::DEFAULT),
            (StreamKind::Blocking, None) => CUstream_flags::CU_STREAM_DEFAULT as u32,
            _ => CUstream_flags::CU_STREAM_NON_BLOCKING as u32,
        };
        // SAFETY: `out` is a live place, and the partition is alive.
        let created = Handle::created(|out| unsafe {
            match partition {
                Some(green) => call!(cuGreenCtxStreamCreate(out, green.handle.0, flags, priority)),
                None => call!(cuStreamCreateWithPriority(out, flags, priority)),
            }
        });
        created.map(Self)
    }

    pub(crate) fn synchronize(&self) -> Result {
        // SAFETY: the stream is alive.
        unsafe { call!(cuStreamSynchronize(self.0.0)) }
    }

    pub(crate) fn record(&self, event: &Event) -> Result {
        // SAFETY: both handles are alive.
        unsafe { call!(cuEventRecord(event.0.0, self.0.0)) }
    }

    pub(crate) fn wait(&self, event: &Event) -> Result {
        // SAFETY: both handles are alive.
        unsafe { call!(cuStreamWaitEvent(self.0.0, event.0.0, 0)) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if !self.0.0.is_null() {
            // SAFETY: the stream is ours, and the driver lets its queued work end.
            unsafe { sys::cuStreamDestroy_v2(self.0.0) };
        }
    }
}

pub(crate) struct Event(Handle<sys::CUevent_st>);

impl Event {
    /// An event for which threads wait in this way.
    pub(crate) fn new(mode: SyncMode, timing: bool) -> Result<Self> {
        let mut flags = u32::from(!timing) * CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        if mode == SyncMode::Blocking {
            flags |= CUevent_flags::CU_EVENT_BLOCKING_SYNC as u32;
        }
        // SAFETY: `out` is a live place.
        Handle::created(|out| unsafe { call!(cuEventCreate(out, flags)) }).map(Self)
    }

    pub(crate) fn synchronize(&self) -> Result {
        // SAFETY: the event is alive.
        unsafe { call!(cuEventSynchronize(self.0.0)) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is ours, and the driver lets a pending record complete.
        unsafe { sys::cuEventDestroy_v2(self.0.0) };
    }
}
