//! The library that the CUDA driver loads into a traced program. It turns CUPTI's activity tracing
//! on and saves the records undecoded, to cost the program little. It can use only `std`.

#![allow(unsafe_code)]

mod carveouts;
mod cupti;
mod log;
#[path = "../src/protocol.rs"]
mod protocol;
mod waits;

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering;
use std::sync::{Mutex, Once};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{env, thread};

use cupti::Cupti;
use protocol::kind;

/// These come once, at a thing's creation, and so are traced during a delay too.
const FACTS: [u32; 3] = [kind::DEVICE, kind::CONTEXT, kind::STREAM];
const WORK: [u32; 6] = [
    kind::KERNEL,
    kind::COPY,
    kind::PEER_COPY,
    kind::MEMSET,
    kind::MARKER,
    kind::OVERHEAD,
];
/// A crash loses about this much.
const SAVE_EVERY: Duration = Duration::from_millis(200);

/// Held while the saving thread is in CUPTI, which the program's exit tears down.
static ENDED: Mutex<bool> = Mutex::new(false);

unsafe extern "C" {
    fn atexit(handler: extern "C" fn()) -> c_int;
}

/// The driver calls it in `cuInit`. Whatever fails, the program goes on.
#[unsafe(no_mangle)]
pub extern "C" fn InitializeInjection() -> c_int {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| start().unwrap_or_else(|problem| log::problem(&problem)));
    1
}

/// NVTX calls it at its first use, which may come before `cuInit`.
///
/// # Safety
/// The argument is NVTX's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn InitializeInjectionNvtx2(exports: *const c_void) -> c_int {
    Cupti::get().map_or(0, |cupti| unsafe { cupti.take_nvtx(exports) })
}

fn start() -> Result<(), String> {
    log::open();
    let cupti = Cupti::get()?;
    cupti.deliver_to_log()?;
    FACTS.into_iter().try_for_each(|it| cupti.trace(it, true))?;
    // CUPTI takes no notice where single calls are turned on later. Those of a delay are not saved.
    cupti.trace_calls(true)?;
    cupti
        .watch_calls()
        .unwrap_or_else(|problem| log::problem(&problem));
    let mut tracing = false;
    follow_window(cupti, &mut tracing)?;
    unsafe { atexit(finish) };
    let saving = move || {
        loop {
            thread::sleep(until_next_look());
            let Some(_held) = ENDED.lock().ok().filter(|ended| !**ended) else {
                return;
            };
            if let Err(problem) = follow_window(cupti, &mut tracing) {
                return log::problem(&problem);
            }
            cupti.flush(false);
        }
    };
    let thread = thread::Builder::new().name("smsched".into());
    thread.spawn(saving).map(drop).map_err(|it| it.to_string())
}

fn follow_window(cupti: &Cupti, tracing: &mut bool) -> Result<(), String> {
    let has_come = |name| moment(name).map(|it| it <= SystemTime::now());
    let wanted = has_come(protocol::FROM) != Some(false) && has_come(protocol::UNTIL) != Some(true);
    if std::mem::replace(tracing, wanted) != wanted {
        cupti::HAS_BEGUN.store(true, Ordering::Relaxed);
        waits::IS_ON.store(wanted, Ordering::Relaxed);
        if !wanted {
            cupti.trace_calls(false)?;
        }
        (WORK.into_iter()).try_for_each(|it| cupti.trace(it, wanted))?;
    }
    Ok(())
}

fn until_next_look() -> Duration {
    let left = |name| moment(name)?.duration_since(SystemTime::now()).ok();
    let edges = [protocol::FROM, protocol::UNTIL].into_iter();
    edges.filter_map(left).fold(SAVE_EVERY, Duration::min)
}

fn moment(name: &str) -> Option<SystemTime> {
    UNIX_EPOCH.checked_add(Duration::from_nanos(env::var(name).ok()?.parse().ok()?))
}

extern "C" fn finish() {
    // A forked child inherits this handler, but neither CUDA nor the thread that may hold the lock.
    if log::is_own()
        && let (Ok(cupti), Ok(mut ended)) = (Cupti::get(), ENDED.lock())
    {
        *ended = true;
        cupti.flush(true);
    }
}
