//! Memory on the device and on the host, and copies between them.

use std::ffi::c_void;
use std::sync::atomic::AtomicU64;

use cudarc::driver::sys;
use smsched_sim::{Direction, Transfer};

use super::{Handle, Stream};
use crate::error::{Error, Result};

/// Device memory that starts as zeroes.
pub(crate) struct DeviceMemory {
    address: u64,
    bytes: usize,
}

impl DeviceMemory {
    pub(crate) fn zeroed(bytes: u64) -> Result<Self> {
        let (mut address, bytes) = (0, bytes as usize);
        if bytes > 0 {
            // SAFETY: the pointer is to a live local.
            let allocated = unsafe { call!(cuMemAlloc_v2(&mut address, bytes)) };
            allocated.map_err(|error| no_room(bytes, "device", error))?;
        }
        let memory = Self { address, bytes };
        memory.clear()?;
        Ok(memory)
    }

    pub(crate) fn holding(words: &[u64]) -> Result<Self> {
        let memory = Self::zeroed(size_of_val(words) as u64)?;
        if memory.bytes > 0 {
            // SAFETY: both sides hold `bytes`.
            unsafe {
                call!(cuMemcpyHtoD_v2(
                    memory.address,
                    words.as_ptr().cast(),
                    memory.bytes
                ))?
            };
            Stream::DEFAULT.synchronize()?;
        }
        Ok(memory)
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes as u64
    }

    /// The device's address of this word.
    pub(crate) fn address(&self, word: u64) -> u64 {
        self.address + word * 8
    }

    pub(crate) fn clear(&self) -> Result {
        if self.bytes == 0 {
            return Ok(());
        }
        // SAFETY: the allocation holds `bytes`.
        unsafe { call!(cuMemsetD8_v2(self.address, 0, self.bytes))? };
        Stream::DEFAULT.synchronize()
    }

    /// `count` words, from the word `first`.
    pub(crate) fn read(&self, first: u64, count: u64) -> Result<Vec<u64>> {
        assert!((first + count) * 8 <= self.bytes());
        let mut words = vec![0u64; count as usize];
        if count > 0 {
            let (to, bytes) = (words.as_mut_ptr().cast(), words.len() * 8);
            // SAFETY: both sides hold `bytes`.
            unsafe { call!(cuMemcpyDtoH_v2(to, self.address(first), bytes))? };
        }
        Ok(words)
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        if self.bytes > 0 {
            // SAFETY: the allocation is ours, and freeing waits for the work that uses it.
            unsafe { sys::cuMemFree_v2(self.address) };
        }
    }
}

/// Host memory that cannot be paged out.
struct Pinned {
    start: Handle<c_void>,
    bytes: usize,
}

impl Pinned {
    fn zeroed(bytes: usize, flags: u32) -> Result<Self> {
        let mut start = Handle::NULL;
        if bytes > 0 {
            // SAFETY: the pointer is to a live local, and the allocation holds `bytes`.
            unsafe {
                call!(cuMemHostAlloc(&mut start.0, bytes, flags))
                    .map_err(|error| no_room(bytes, "pinned", error))?;
                start.0.write_bytes(0, bytes);
            }
        }
        Ok(Self { start, bytes })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if self.bytes > 0 {
            // SAFETY: the allocation is ours, and freeing waits for the work that uses it.
            unsafe { sys::cuMemFreeHost(self.start.0) };
        }
    }
}

fn no_room(bytes: usize, kind: &str, cause: impl std::fmt::Display) -> Error {
    let size = bytes.div_ceil(1 << 20);
    Error::Unsupported(format!("cannot get {size} MiB of {kind} memory: {cause}"))
}

/// The memory that one task's copies and memsets work on. Nothing here ever reads what it holds.
pub(crate) struct CopyBuffers {
    // First, because freeing it waits for the copies that still use `pageable`.
    device: DeviceMemory,
    pinned: Pinned,
    pageable: Vec<u8>,
}

impl CopyBuffers {
    /// Buffers of these sizes. A copy within the device needs twice its size there.
    pub(crate) fn new(device: u64, pinned: u64, pageable: u64) -> Result<Self> {
        let mut buffers = Self {
            device: DeviceMemory::zeroed(device)?,
            pinned: Pinned::zeroed(pinned as usize, 0)?,
            pageable: Vec::new(),
        };
        let size = pageable as usize;
        let reserved = buffers.pageable.try_reserve_exact(size);
        reserved.map_err(|error| no_room(size, "host", error))?;
        // Not zeroes, which the system would map to one shared page.
        buffers.pageable.resize(size, 1);
        Ok(buffers)
    }

    pub(crate) fn copy(&mut self, transfer: &Transfer, stream: &Stream) -> Result {
        let (bytes, device, stream) = (transfer.bytes as usize, self.device.address, stream.0.0);
        if transfer.direction == Direction::OnDevice {
            assert!(bytes <= self.device.bytes / 2);
            let to = device + (self.device.bytes - bytes) as u64;
            // SAFETY: both ranges lie in the allocation, and don't overlap.
            return unsafe { call!(cuMemcpyDtoDAsync_v2(to, device, bytes, stream)) };
        }
        let (host, room) = if transfer.pageable {
            (self.pageable.as_mut_ptr().cast(), self.pageable.len())
        } else {
            (self.pinned.start.0, self.pinned.bytes)
        };
        assert!(bytes <= room.min(self.device.bytes));
        // SAFETY: both sides hold `bytes`, and outlive the copy.
        unsafe {
            match transfer.direction {
                Direction::ToHost => call!(cuMemcpyDtoHAsync_v2(host, device, bytes, stream)),
                _ => call!(cuMemcpyHtoDAsync_v2(device, host, bytes, stream)),
            }
        }
    }

    pub(crate) fn fill(&self, bytes: u64, stream: &Stream) -> Result {
        assert!(bytes <= self.device.bytes());
        // SAFETY: the allocation holds `bytes`.
        unsafe {
            call!(cuMemsetD8Async(
                self.device.address,
                0,
                bytes as usize,
                stream.0.0
            ))
        }
    }
}

/// Host memory that the GPU reads and writes directly: a count of questions, and their answers.
pub(crate) struct Mailbox {
    memory: Pinned,
    on_device: u64,
}

impl Mailbox {
    pub(crate) const QUESTIONS: usize = 256;
    /// The word of the first answer, which is on another cache line than the count.
    const ANSWERS: usize = 32;
    const WORDS: usize = Self::ANSWERS + Self::QUESTIONS;

    pub(crate) fn new() -> Result<Self> {
        let memory = Pinned::zeroed(Self::WORDS * 8, sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
        let mut on_device = 0;
        // SAFETY: the memory is mapped, and the pointer is to a live local.
        unsafe {
            call!(cuMemHostGetDevicePointer_v2(
                &mut on_device,
                memory.start.0,
                0
            ))?
        };
        Ok(Self { memory, on_device })
    }

    /// The count of questions, and the answers.
    pub(crate) fn words(&self) -> (&AtomicU64, &[AtomicU64]) {
        let start = self.memory.start.0.cast::<AtomicU64>();
        // SAFETY: the memory is aligned, zeroed and this long, and the GPU writes whole words.
        let words = unsafe { std::slice::from_raw_parts(start, Self::WORDS) };
        (&words[0], &words[Self::ANSWERS..])
    }

    pub(super) fn device_addresses(&self) -> (u64, u64) {
        (self.on_device, self.on_device + Self::ANSWERS as u64 * 8)
    }
}
