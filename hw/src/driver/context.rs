//! The first GPU's primary context, which is the one that CUDA's runtime uses.

use std::ffi::CStr;

use cudarc::driver::sys::{self, CUctx_flags, CUdevice_attribute::*};
use smsched_sim::SyncMode;

use super::Handle;
use crate::Facts;
use crate::error::{Error, Result};

/// The version of the compiler that built the PTX.
const OLDEST_CUDA: (u32, u32) = (12, 4);

pub(crate) struct Context {
    handle: Handle<sys::CUctx_st>,
    pub(super) device: sys::CUdevice,
    pub(super) cuda: (u32, u32),
}

impl Context {
    /// Loads the driver, and enters the context on this thread.
    pub(crate) fn open() -> Result<Self> {
        // SAFETY: loading the driver's library has no preconditions.
        if !unsafe { sys::is_culib_present() } {
            let reason = "the NVIDIA driver's library, libcuda, was not found";
            return Err(Error::NoGpu(reason.into()));
        }
        let (mut version, mut device) = (0, 0);
        // SAFETY: the library is there, and each pointer is to a live local.
        unsafe {
            call!(cuInit(0))?;
            call!(cuDriverGetVersion(&mut version))?;
            call!(cuDeviceGet(&mut device, 0))?;
        }
        let cuda = (version as u32 / 1000, version as u32 % 1000 / 10);
        if cuda < OLDEST_CUDA {
            let ((major, minor), (least, least_minor)) = (cuda, OLDEST_CUDA);
            return Err(Error::NoGpu(format!(
                "the driver supports CUDA {major}.{minor}; update it to one for \
                 {least}.{least_minor} or later"
            )));
        }
        // SAFETY: `device` came from the driver.
        let handle =
            Handle::created(|out| unsafe { call!(cuDevicePrimaryCtxRetain(out, device)) })?;
        let context = Self {
            handle,
            device,
            cuda,
        };
        context.enter()?;
        Ok(context)
    }

    /// Makes this the calling thread's context.
    pub(crate) fn enter(&self) -> Result {
        // SAFETY: the context is retained.
        unsafe { call!(cuCtxSetCurrent(self.handle.0)) }
    }

    /// Sets how every thread waits, in green contexts too.
    pub(crate) fn set_sync_mode(&self, mode: SyncMode) -> Result {
        let flags = match mode {
            SyncMode::Blocking => CUctx_flags::CU_CTX_SCHED_BLOCKING_SYNC,
            SyncMode::Yield => CUctx_flags::CU_CTX_SCHED_YIELD,
            _ => CUctx_flags::CU_CTX_SCHED_SPIN,
        };
        // SAFETY: takes no pointers.
        unsafe { call!(cuDevicePrimaryCtxSetFlags_v2(self.device, flags as u32)) }
    }

    /// Waits for all work, in green contexts too.
    pub(crate) fn synchronize(&self) -> Result {
        // SAFETY: takes no pointers.
        unsafe { call!(cuCtxSynchronize()) }
    }

    /// The bytes of device memory that are free, and that there are in all.
    pub(crate) fn memory(&self) -> Result<(u64, u64)> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: both pointers are to live locals.
        unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total))? };
        Ok((free as u64, total as u64))
    }

    pub(crate) fn facts(&self) -> Result<Facts> {
        let get = |attribute| self.attribute(attribute);
        let (mut least, mut top_priority) = (0, 0);
        // SAFETY: both pointers are to live locals.
        unsafe { call!(cuCtxGetStreamPriorityRange(&mut least, &mut top_priority))? };
        let memory_hertz = f64::from(get(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?) * 1e3;
        let bus_bytes = f64::from(get(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)?) / 8.0;
        Ok(Facts {
            name: self.name()?,
            driver: super::host::driver_version()
                .unwrap_or_else(|| format!("CUDA {}.{}", self.cuda.0, self.cuda.1)),
            cuda: self.cuda,
            compute_capability: (
                get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
            sms: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            clock_mhz: f64::from(get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?) / 1e3,
            top_priority,
            copy_engines: get(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT)?,
            blocks_per_sm: get(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)?,
            threads_per_sm: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            registers_per_sm: get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR)?,
            registers_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK)?,
            shared_memory_per_sm: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?,
            shared_memory_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            shared_memory_reserve: get(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK)?,
            l2_cache: get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
            memory: self.memory()?.1,
            is_integrated: get(CU_DEVICE_ATTRIBUTE_INTEGRATED)? != 0,
            // Data moves on both edges of the clock.
            peak_bandwidth: 2.0 * memory_hertz * bus_bytes,
        })
    }

    fn attribute(&self, attribute: sys::CUdevice_attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the pointer is to a live local.
        unsafe { call!(cuDeviceGetAttribute(&mut value, attribute, self.device))? };
        Ok(value as u32)
    }

    fn name(&self) -> Result<String> {
        let mut name = [0u8; 256];
        // SAFETY: the driver writes at most 255 bytes.
        unsafe { call!(cuDeviceGetName(name.as_mut_ptr().cast(), 255, self.device))? };
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
        Ok(name.to_string_lossy().into_owned())
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: balances the retain in `open`.
        unsafe { sys::cuDevicePrimaryCtxRelease_v2(self.device) };
    }
}
