//! Which stream or event each wait is for.
//!
//! CUPTI has records of that, but turning them on slows every call: an eager PyTorch job of 450 µs
//! by 200. So callbacks on just these calls make the same records.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::cupti::{Call, Cupti};
use crate::log;
use crate::protocol::kind;

/// How the driver's functions begin, and where their stream and their event stand among the arguments.
pub(crate) const CALLS: [(&str, Option<usize>, Option<usize>); 4] = [
    ("cuEventRecord", Some(1), Some(0)),
    ("cuStreamWaitEvent", Some(0), Some(1)),
    ("cuStreamSynchronize", Some(0), None),
    ("cuEventSynchronize", None, Some(0)),
];
const NONE: u32 = u32::MAX;

pub(crate) static IS_ON: AtomicBool = AtomicBool::new(false);
static UNSAVED: Mutex<Vec<u8>> = Mutex::new(Vec::new());

/// # Safety
/// `call` is one of the driver's, and is about to run.
pub(crate) unsafe fn note(name: &str, call: &Call) {
    if !IS_ON.load(Relaxed) {
        return;
    }
    let (Some(&(known, stream, event)), Ok(cupti)) =
        (CALLS.iter().find(|it| name.starts_with(it.0)), Cupti::get())
    else {
        return;
    };
    let argument = |at: usize| unsafe { *call.arguments.add(at) };
    let stream =
        stream.and_then(|at| cupti.stream_id(call.context, argument(at), name.ends_with("_ptsz")));
    let (stream, event) = (
        stream.unwrap_or(NONE),
        event.map_or(NONE, |at| (argument(at) as usize >> 3) as u32),
    );
    let now = cupti.now();
    let [low, high] = [now as u32, (now >> 32) as u32];
    // The context is left to follow from the stream.
    let words: &[u32] = match known == CALLS[0].0 {
        true => &[kind::EVENT, call.correlation, 0, stream, event],
        false => &[
            kind::SYNC,
            0,
            low,
            high,
            low,
            high,
            call.correlation,
            0,
            stream,
            event,
        ],
    };
    if let Ok(mut unsaved) = UNSAVED.lock() {
        log::add_entry(
            &mut unsaved,
            &Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes())),
            &[],
        );
    }
}

pub(crate) fn save() {
    let entries = UNSAVED.lock().map(|mut it| std::mem::take(&mut *it));
    log::write(&entries.unwrap_or_default());
}
