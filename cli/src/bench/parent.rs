//! The program that started this one, as [`children`](super::children) has it.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use smsched_hw::Meeting;

#[derive(Debug)]
pub(super) struct Parent(Mutex<Receiver<SystemTime>>);

impl Parent {
    /// Sets `stop` once the parent closes standard input, or ends.
    pub(super) fn listen(stop: Arc<AtomicBool>) -> Self {
        let (sender, times) = mpsc::channel();
        std::thread::spawn(move || {
            let nanos = io::stdin().lines().map_while(|it| it.ok()?.parse().ok());
            let mut times = nanos.map(|it| SystemTime::UNIX_EPOCH + Duration::from_nanos(it));
            let _ = times.try_for_each(|time| sender.send(time));
            stop.store(true, Relaxed);
        });
        Self(times.into())
    }

    /// Says that a phase is done. A parent that has ended need not hear it.
    pub(super) fn report() {
        let _ = io::Write::write_all(&mut io::stdout(), b"\n");
    }
}

impl Meeting for Parent {
    fn meet(&self) -> Instant {
        Self::report();
        let time = self.0.lock().unwrap_or_else(PoisonError::into_inner).recv();
        // An `Instant` cannot leave its process, so the time of day stands for it.
        let left = time
            .ok()
            .and_then(|it| it.duration_since(SystemTime::now()).ok());
        Instant::now() + left.unwrap_or_default()
    }
}
