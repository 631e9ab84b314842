//! Compiled kernels, and their launches.

use std::ffi::{CStr, CString, c_void};
use std::mem::zeroed;
use std::ptr::{self, null_mut};

use cudarc::driver::sys::{self, CUfunction_attribute::*, CUlaunchAttributeID::*};
use smsched_kernels::Arguments;

use super::{Handle, Mailbox, Stream};
use crate::error::Result;

/// The most shared memory that a kernel gets without asking.
const PLAIN_SHARED_MEMORY: u32 = 48 << 10;
/// The largest cluster that a kernel gets without asking.
const PORTABLE_CLUSTER: u32 = 8;

/// A launch's dimensions.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) grid: u32,
    pub(crate) block: u32,
    pub(crate) shared_memory: u32,
    pub(crate) cluster: u32,
}

/// An entry in a module of its own, so that its attributes are its own.
pub(crate) struct Function {
    module: Handle<sys::CUmod_st>,
    entry: Handle<sys::CUfunc_st>,
}

impl Function {
    pub(crate) fn compile(ptx: String, name: &CStr) -> Result<Self> {
        let ptx = CString::new(ptx).expect("PTX is text");
        // SAFETY: both strings end in a zero, and each `out` is a live place.
        unsafe {
            let module = Handle::created(|out| call!(cuModuleLoadData(out, ptx.as_ptr().cast())))?;
            let entry = Handle::NULL;
            let mut function = Self { module, entry };
            call!(cuModuleGetFunction(
                &mut function.entry.0,
                module.0,
                name.as_ptr()
            ))?;
            Ok(function)
        }
    }

    /// Sets the attributes that a program must set to launch it so, and no others.
    pub(crate) fn configure(&self, shape: Shape, carveout: Option<u32>) -> Result {
        // SAFETY: the function is alive.
        let set = |attribute, value: u32| unsafe {
            call!(cuFuncSetAttribute(self.entry.0, attribute, value as i32))
        };
        if shape.shared_memory > PLAIN_SHARED_MEMORY {
            set(
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                shape.shared_memory,
            )?;
        }
        if shape.cluster > PORTABLE_CLUSTER {
            set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1)?;
        }
        carveout.map_or(Ok(()), |percent| {
            set(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, percent)
        })
    }

    pub(crate) fn registers(&self) -> Result<u32> {
        self.attribute(CU_FUNC_ATTRIBUTE_NUM_REGS)
    }

    pub(crate) fn static_shared_memory(&self) -> Result<u32> {
        self.attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
    }

    /// The blocks of this shape that the driver says an SM holds.
    pub(crate) fn blocks_per_sm(&self, shape: Shape) -> Result<u32> {
        let (mut blocks, threads) = (0, shape.block as i32);
        let bytes = shape.shared_memory as usize;
        // SAFETY: the function is alive, and the pointer is to a live local.
        unsafe {
            call!(cuOccupancyMaxActiveBlocksPerMultiprocessor(
                &mut blocks,
                self.entry.0,
                threads,
                bytes
            ))?;
        }
        Ok(blocks as u32)
    }

    fn attribute(&self, attribute: sys::CUfunction_attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the function is alive, and the pointer is to a live local.
        unsafe { call!(cuFuncGetAttribute(&mut value, attribute, self.entry.0))? };
        Ok(value as u32)
    }

    /// Launches the block entry. A wrong address in `arguments` faults on the GPU, as an error.
    pub(crate) fn launch(&self, shape: Shape, arguments: &Arguments, stream: &Stream) -> Result {
        let dependent = arguments.flags & Arguments::DEPENDS != 0;
        // SAFETY: the entry takes one `Arguments`.
        unsafe { self.launch_with(shape, dependent, &mut [address(arguments)], stream) }
    }

    /// Launches the clock entry, which answers the questions in `mailbox`.
    pub(crate) fn launch_clock(&self, mailbox: &Mailbox, stream: &Stream) -> Result {
        let (asked, answers) = mailbox.device_addresses();
        let questions = Mailbox::QUESTIONS as u32;
        let shape = Shape {
            grid: 1,
            block: 1,
            shared_memory: 0,
            cluster: 1,
        };
        let mut values = [address(&asked), address(&answers), address(&questions)];
        // SAFETY: the entry takes two addresses and a count.
        unsafe { self.launch_with(shape, false, &mut values, stream) }
    }

    /// # Safety
    /// `values` must point to the entry's parameters. The driver copies them during the call.
    unsafe fn launch_with(
        &self,
        shape: Shape,
        dependent: bool,
        values: &mut [*mut c_void],
        stream: &Stream,
    ) -> Result {
        let (entry, stream, values) = (self.entry.0, stream.0.0, values.as_mut_ptr());
        let (grid, block, bytes) = (shape.grid, shape.block, shape.shared_memory);
        let (mut attributes, count) = launch_attributes(shape.cluster, dependent);
        if count == 0 {
            // SAFETY: the handles are alive, and the caller vouches for `values`.
            return unsafe {
                call!(cuLaunchKernel(
                    entry,
                    grid,
                    1,
                    1,
                    block,
                    1,
                    1,
                    bytes,
                    stream,
                    values,
                    null_mut()
                ))
            };
        }
        let config = sys::CUlaunchConfig {
            gridDimX: grid,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: block,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: bytes,
            hStream: stream,
            attrs: attributes.as_mut_ptr(),
            numAttrs: count as u32,
        };
        // SAFETY: as above, and `attributes` holds `count` of them.
        unsafe { call!(cuLaunchKernelEx(&config, entry, values, null_mut())) }
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        // SAFETY: the module is ours.
        unsafe { sys::cuModuleUnload(self.module.0) };
    }
}

fn address<T>(value: &T) -> *mut c_void {
    ptr::from_ref(value).cast_mut().cast()
}

/// The attributes of a launch, and how many of them count.
fn launch_attributes(cluster: u32, dependent: bool) -> ([sys::CUlaunchAttribute; 2], usize) {
    // SAFETY: zeroes are an attribute that the driver ignores.
    let mut attributes: [sys::CUlaunchAttribute; 2] = unsafe { zeroed() };
    let mut count = 0;
    if cluster > 1 {
        attributes[count].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
        let value = &mut attributes[count].value;
        (value.clusterDim.x, value.clusterDim.y, value.clusterDim.z) = (cluster, 1, 1);
        count += 1;
    }
    if dependent {
        attributes[count].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
        attributes[count]
            .value
            .programmaticStreamSerializationAllowed = 1;
        count += 1;
    }
    (attributes, count)
}
