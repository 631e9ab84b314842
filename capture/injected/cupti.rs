//! CUPTI's activity interface, loaded at run time. The signatures are those of `cupti_activity.h`.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, mem, ptr, slice};

use crate::protocol::{self, kind};
use crate::{carveouts, log, waits};

/// CUPTI hands a buffer over only when all its records are whole, so a small one is lost less often.
const BUFFER_BYTES: usize = 256 << 10;
/// Only calls with these words bear on the GPU's schedule. PyTorch makes many more of the others.
const CALLS: &str = "Launch Memcpy Memset EventRecord WaitEvent Synchronize Malloc Alloc Free \
                     HostRegister HostUnregister MemCreate MemMap ModuleLoad LibraryLoad";
/// Above every `CUpti_CallbackId` so far, by far.
const MOST_CALLS: u32 = 4096;
const RTLD_LAZY: c_int = 1;
const RTLD_NOLOAD: c_int = 4;

/// Whether any delay is over.
pub(crate) static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlerror() -> *const c_char;
    fn malloc(bytes: usize) -> *mut c_void;
    fn free(memory: *mut c_void);
}

/// Calls a library's function, given its arguments' types. `None` where it has no such function.
macro_rules! call {
    ($library:expr, $name:expr, fn($($kind:ty),*) -> $result:ty, $($argument:expr),*) => {
        unsafe {
            let function = dlsym($library as *mut c_void, $name.as_ptr());
            mem::transmute::<*mut c_void, Option<unsafe extern "C" fn($($kind),*) -> $result>>(function)
                .map(|function| function($($argument),*))
        }
    };
}

/// `CUpti_CallbackData`.
#[repr(C)]
pub(crate) struct Call {
    is_exit: u32,
    name: *const c_char,
    pub(crate) arguments: *const *mut c_void,
    pub(crate) result: *const u32,
    symbol: *const c_char,
    pub(crate) context: *mut c_void,
    context_uid: u32,
    scratch: *mut u64,
    pub(crate) correlation: u32,
}

/// The library's handle.
pub(crate) struct Cupti(usize);

impl Cupti {
    /// A process can hold only one copy, so one that it has loaded, as PyTorch does, comes first.
    pub(crate) fn get() -> Result<&'static Self, String> {
        static LOADED: OnceLock<Result<Cupti, String>> = OnceLock::new();
        let load = || {
            let path = env::var_os(protocol::CUPTI).unwrap_or_default();
            let path = CString::new(path.into_encoded_bytes()).unwrap_or_default();
            let held = [c"libcupti.so.13", c"libcupti.so.12"].map(|it| (it, RTLD_NOLOAD));
            (held.into_iter().chain([(&*path, 0)]))
                .map(|(name, flags)| unsafe { dlopen(name.as_ptr(), RTLD_LAZY | flags) })
                .find(|handle| !handle.is_null())
                .map(|handle| Self(handle as usize))
                .ok_or_else(|| format!("libcupti did not load: {}", text(unsafe { dlerror() })))
        };
        LOADED.get_or_init(load).as_ref().map_err(String::clone)
    }

    pub(crate) unsafe fn take_nvtx(&self, exports: *const c_void) -> c_int {
        let name = c"InitializeInjectionNvtx2";
        call!(self.0, name, fn(*const c_void) -> c_int, exports).unwrap_or(0)
    }

    pub(crate) fn deliver_to_log(&self) -> Result<(), String> {
        let name = c"cuptiActivityRegisterCallbacks";
        let (lend, save) = (lend as *const (), save as *const ());
        self.check(call!(
            self.0,
            name,
            fn(*const (), *const ()) -> u32,
            lend,
            save
        ))
    }

    pub(crate) fn trace(&self, kind: u32, on: bool) -> Result<(), String> {
        let name = [c"cuptiActivityDisable", c"cuptiActivityEnable"][usize::from(on)];
        self.check(call!(self.0, name, fn(u32) -> u32, kind))
    }

    /// Older versions of CUPTI trace all calls or none.
    pub(crate) fn trace_calls(&self, on: bool) -> Result<(), String> {
        for (kind, switch) in [
            (kind::RUNTIME_CALL, c"cuptiActivityEnableRuntimeApi"),
            (kind::DRIVER_CALL, c"cuptiActivityEnableDriverApi"),
        ] {
            let matters = |&id: &u32| {
                let name = self.call_name(kind, id);
                CALLS.split(' ').any(|word| name.contains(word))
            };
            let set = |id| call!(self.0, switch, fn(u32, u8) -> u32, id, on.into()).map(drop);
            if (1..MOST_CALLS).filter(matters).try_for_each(set).is_none() {
                self.trace(kind, on)?;
            }
        }
        Ok(())
    }

    pub(crate) fn watch_calls(&self) -> Result<(), String> {
        let (mut subscriber, note) = (ptr::null_mut(), note as *const ());
        self.check(call!(
            self.0,
            c"cuptiSubscribe",
            fn(*mut *mut c_void, *const (), usize) -> u32,
            &mut subscriber,
            note,
            0
        ))?;
        for id in 1..MOST_CALLS {
            let name = self.call_name(kind::DRIVER_CALL, id);
            let is_wait = waits::CALLS.iter().any(|it| name.starts_with(it.0));
            if is_wait || carveouts::CALLS.contains(&&*name) {
                self.check(call!(
                    self.0,
                    c"cuptiEnableCallback",
                    fn(u32, *mut c_void, u32, u32) -> u32,
                    1,
                    subscriber,
                    1,
                    id
                ))?;
            }
        }
        Ok(())
    }

    /// Only the default streams, whose handles are 0 to 2, need their context.
    pub(crate) fn stream_id(
        &self,
        context: *mut c_void,
        stream: *mut c_void,
        is_per_thread: bool,
    ) -> Option<u32> {
        let (context, mut id) = (
            if stream as usize <= 2 {
                context
            } else {
                ptr::null_mut()
            },
            0,
        );
        let function = c"cuptiGetStreamIdEx";
        let result = call!(
            self.0,
            function,
            fn(*mut c_void, *mut c_void, u8, *mut u32) -> u32,
            context,
            stream,
            is_per_thread.into(),
            &mut id
        );
        (result == Some(0)).then_some(id)
    }

    pub(crate) fn now(&self) -> u64 {
        let mut nanos = 0;
        call!(
            self.0,
            c"cuptiGetTimestamp",
            fn(*mut u64) -> u32,
            &mut nanos
        );
        nanos
    }

    /// `forced` also hands over buffers with work that has not ended, which is then lost.
    pub(crate) fn flush(&self, forced: bool) {
        waits::save();
        call!(
            self.0,
            c"cuptiActivityFlushAll",
            fn(u32) -> u32,
            forced.into()
        );
    }

    fn call_name(&self, kind: u32, id: u32) -> String {
        let (domain, mut name) = (1 + u32::from(kind == kind::RUNTIME_CALL), ptr::null());
        let function = c"cuptiGetCallbackName";
        call!(
            self.0,
            function,
            fn(u32, u32, *mut *const c_char) -> u32,
            domain,
            id,
            &mut name
        );
        text(name)
    }

    fn check(&self, result: Option<u32>) -> Result<(), String> {
        let (code, mut name) = (result.ok_or("that library is not CUPTI")?, ptr::null());
        if code == 0 {
            return Ok(());
        }
        let function = c"cuptiGetResultString";
        call!(
            self.0,
            function,
            fn(u32, *mut *const c_char) -> u32,
            code,
            &mut name
        );
        Err(format!("CUPTI refused to trace: {}", text(name)))
    }

    fn next_record(&self, buffer: *mut u8, filled: usize, mut record: *mut u8) -> Option<*mut u8> {
        let (function, next) = (c"cuptiActivityGetNextRecord", &raw mut record);
        let result = call!(
            self.0,
            function,
            fn(*mut u8, usize, *mut *mut u8) -> u32,
            buffer,
            filled,
            next
        );
        (result == Some(0)).then_some(record)
    }

    /// The name that a record points to. `kernels` spares demangling one twice.
    fn name(&self, record: &[u8], kernels: &mut HashMap<usize, String>) -> Option<String> {
        let word = |at| Some(u32::from_ne_bytes(*record.get(at..)?.first_chunk()?));
        let address = |at| Some(usize::from_ne_bytes(*record.get(at..)?.first_chunk()?));
        Some(match word(0)? {
            kind::KERNEL => (kernels.entry(address(104)?))
                .or_insert_with_key(|&name| demangled(name as *const c_char))
                .clone(),
            kind::DEVICE => text(address(136)? as *const c_char),
            kind::MARKER => text(address(40)? as *const c_char),
            kind @ (kind::DRIVER_CALL | kind::RUNTIME_CALL) => self.call_name(kind, word(4)?),
            _ => return None,
        })
    }
}

unsafe extern "C" fn note(_: *mut c_void, _domain: u32, _id: u32, call: &Call) {
    let name = unsafe { CStr::from_ptr(call.name) }.to_string_lossy();
    match call.is_exit {
        0 => unsafe { waits::note(&name, call) },
        _ => unsafe { carveouts::note(&name, call) },
    }
}

unsafe extern "C" fn lend(buffer: *mut *mut c_void, size: *mut usize, most_records: *mut usize) {
    unsafe { (*buffer, *size, *most_records) = (malloc(BUFFER_BYTES), BUFFER_BYTES, 0) };
}

unsafe extern "C" fn save(
    context: *mut c_void,
    stream: u32,
    buffer: *mut u8,
    _: usize,
    filled: usize,
) {
    let Ok(cupti) = Cupti::get() else { return };
    let (mut entries, mut kernels) = (Vec::new(), HashMap::new());
    let mut next = cupti.next_record(buffer, filled, ptr::null_mut());
    while let Some(start) = next {
        next = cupti.next_record(buffer, filled, start);
        let end = next.unwrap_or(buffer.wrapping_add(filled));
        let record = unsafe { slice::from_raw_parts(start, end as usize - start as usize) };
        let calls = [kind::DRIVER_CALL, kind::RUNTIME_CALL].map(u32::to_ne_bytes);
        if !HAS_BEGUN.load(Ordering::Relaxed) && calls.iter().any(|it| record.starts_with(it)) {
            continue;
        }
        let name = cupti.name(record, &mut kernels).unwrap_or_default();
        log::add_entry(&mut entries, record, name.as_bytes());
    }
    log::write(&entries);
    unsafe { free(buffer.cast()) };
    let (function, mut lost) = (c"cuptiActivityGetNumDroppedRecords", 0);
    call!(
        cupti.0,
        function,
        fn(*mut c_void, u32, *mut usize) -> u32,
        context,
        stream,
        &mut lost
    );
    if lost > 0 {
        log::problem("CUPTI dropped records, so some work is missing");
    }
}

/// What the driver's function `get_name` calls a kernel.
pub(crate) fn kernel_name(get_name: &CStr, handle: *mut c_void) -> String {
    let driver = unsafe { dlopen(c"libcuda.so.1".as_ptr(), RTLD_LAZY | RTLD_NOLOAD) };
    let mut name = ptr::null();
    call!(
        driver,
        get_name,
        fn(*mut *const c_char, *mut c_void) -> u32,
        &mut name,
        handle
    );
    demangled(name)
}

/// By the C++ library's own function, so that names are spelled as in other profilers.
fn demangled(name: *const c_char) -> String {
    let (plain, none) = (text(name), ptr::null_mut());
    let library = unsafe { dlopen(c"libstdc++.so.6".as_ptr(), RTLD_LAZY) };
    if !plain.starts_with("_Z") {
        return plain;
    }
    type Out = *mut c_void;
    let function = c"__cxa_demangle";
    let made = call!(
        library,
        function,
        fn(*const c_char, Out, Out, Out) -> Out,
        name,
        none,
        none,
        none
    );
    made.filter(|it| !it.is_null()).map_or(plain, |made| {
        let name = text(made.cast());
        unsafe { free(made) };
        name
    })
}

fn text(string: *const c_char) -> String {
    let string = (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) });
    string.unwrap_or_default().to_string_lossy().into_owned()
}
