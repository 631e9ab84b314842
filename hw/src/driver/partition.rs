//! Green contexts.

use std::mem::zeroed;

use cudarc::driver::sys::{self, CUdevResource, CUdevResourceType::CU_DEV_RESOURCE_TYPE_SM};

use super::{Context, Handle};
use crate::error::{Error, Result};

/// The first version that creates streams in a green context.
const OLDEST_CUDA: (u32, u32) = (12, 5);
/// `CU_GREEN_CTX_DEFAULT_STREAM`, which the driver requires.
const CREATE_FLAGS: u32 = 1;

pub(crate) struct Partition {
    pub(super) handle: Handle<sys::CUgreenCtx_st>,
}

impl Partition {
    /// Green contexts from one split, each of this many SMs, or with `None` of all the others.
    ///
    /// A split gives equal groups, so each partition is made of groups of the sizes' greatest
    /// common divisor.
    pub(crate) fn split(context: &Context, sizes: &[Option<u32>]) -> Result<Vec<Self>> {
        if sizes.is_empty() {
            return Ok(Vec::new());
        }
        if context.cuda < OLDEST_CUDA {
            let reason = "partitions need a driver for CUDA 12.5 or later";
            return Err(Error::Unsupported(reason.into()));
        }
        let unit = sizes.iter().flatten().fold(0, |a, &b| common_divisor(a, b));
        let count = sizes.iter().flatten().map(|size| size / unit.max(1)).sum();
        let (mut groups, rest) = equal_groups(context, unit, count)?;
        let create = |size: &Option<u32>| match size {
            Some(size) => {
                let own = groups.drain(..(size / unit.max(1)) as usize);
                Self::new(context, &mut own.collect::<Vec<_>>())
            }
            None => Self::new(context, &mut [rest]),
        };
        sizes.iter().map(create).collect()
    }

    fn new(context: &Context, groups: &mut [CUdevResource]) -> Result<Self> {
        let (count, groups) = (groups.len() as u32, groups.as_mut_ptr());
        // SAFETY: `groups` holds `count` resources of one split, and each `out` is a live place.
        let handle = unsafe {
            let about =
                Handle::created(|out| call!(cuDevResourceGenerateDesc(out, groups, count)))?;
            Handle::created(|out| {
                call!(cuGreenCtxCreate(out, about.0, context.device, CREATE_FLAGS))
            })?
        };
        Ok(Self { handle })
    }

    /// The SMs that the driver gave it.
    pub(crate) fn sms(&self) -> Result<u32> {
        // SAFETY: zeroes are an empty resource, and the driver fills it as one of SMs.
        unsafe {
            let mut own: CUdevResource = zeroed();
            call!(cuGreenCtxGetDevResource(
                self.handle.0,
                &mut own,
                CU_DEV_RESOURCE_TYPE_SM
            ))?;
            Ok(own.__bindgen_anon_1.sm.smCount)
        }
    }
}

impl Drop for Partition {
    fn drop(&mut self) {
        // SAFETY: the context is ours, and its owner has dropped its streams.
        unsafe { sys::cuGreenCtxDestroy(self.handle.0) };
    }
}

/// `count` groups of at least `size` SMs, and the SMs that are left.
fn equal_groups(
    context: &Context,
    size: u32,
    count: u32,
) -> Result<(Vec<CUdevResource>, CUdevResource)> {
    // SAFETY: zeroes are an empty resource, and `groups` has room for the `granted` that it asks for.
    unsafe {
        let mut all: CUdevResource = zeroed();
        call!(cuDeviceGetDevResource(
            context.device,
            &mut all,
            CU_DEV_RESOURCE_TYPE_SM
        ))?;
        if count == 0 {
            return Ok((Vec::new(), all));
        }
        let (mut groups, mut rest) = (vec![zeroed(); count as usize], zeroed());
        let (first, mut granted) = (groups.as_mut_ptr(), count);
        call!(cuDevSmResourceSplitByCount(
            first,
            &mut granted,
            &all,
            &mut rest,
            0,
            size
        ))?;
        if granted < count {
            return Err(Error::Unsupported(format!(
                "the partitions need {count} groups of {size} SMs, and this GPU grants only \
                 {granted}; ask for fewer SMs, or give one partition `sms = \"rest\"`"
            )));
        }
        Ok((groups, rest))
    }
}

fn common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}
