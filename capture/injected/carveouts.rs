//! Each function's preferred carve-out, which CUPTI leaves out of a kernel's record.

use std::ffi::{c_int, c_void};

use crate::cupti::{self, Call};
use crate::log;
use crate::protocol::kind;

pub(crate) const CALLS: [&str; 2] = ["cuFuncSetAttribute", "cuKernelSetAttribute"];
/// `CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT`.
const CARVEOUT: c_int = 9;

#[repr(C)]
struct Setting(c_int, c_int);
#[repr(C)]
struct OfFunction(*mut c_void, Setting);
#[repr(C)]
struct OfKernel(Setting, *mut c_void);

/// # Safety
/// `call` is one of the driver's, and has returned.
pub(crate) unsafe fn note(name: &str, call: &Call) {
    let (get_name, handle, &Setting(attribute, percent)) = if name == CALLS[0] {
        let OfFunction(handle, setting) = unsafe { &*call.arguments.cast() };
        (c"cuFuncGetName", *handle, setting)
    } else if name == CALLS[1] {
        let OfKernel(setting, handle) = unsafe { &*call.arguments.cast() };
        (c"cuKernelGetName", *handle, setting)
    } else {
        return;
    };
    if attribute == CARVEOUT && unsafe { *call.result } == 0 {
        let (mut entry, words) = (Vec::new(), [kind::CARVEOUT, percent.cast_unsigned()]);
        let name = cupti::kernel_name(get_name, handle);
        log::add_entry(
            &mut entry,
            words.map(u32::to_le_bytes).as_flattened(),
            name.as_bytes(),
        );
        log::write(&entry);
    }
}
