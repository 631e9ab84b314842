//! Asks the GPU for its time, through memory that both sides see.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use smsched_kernels::{Body, CLOCK_ENTRY};

use super::{Exchange, Reading};
use crate::driver::{Function, Mailbox, Stream};
use crate::error::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct ClockReader {
    function: Function,
    mailbox: Mailbox,
    epoch: Instant,
}

impl ClockReader {
    pub(crate) fn new(compute_capability: (u32, u32)) -> Result<Self> {
        // Every module has the clock entry. This is the commonest, so the driver's cache has it.
        let ptx = smsched_kernels::ptx(compute_capability, Body::Wait, 32);
        Ok(Self {
            function: Function::compile(ptx, CLOCK_ENTRY)?,
            mailbox: Mailbox::new()?,
            epoch: Instant::now(),
        })
    }

    /// An instant on the host clock of this reader's readings.
    pub(crate) fn host_time(&self, instant: Instant) -> i64 {
        instant.duration_since(self.epoch).as_nanos() as i64
    }

    /// Takes about half a millisecond, and needs an idle GPU.
    pub(crate) fn read(&self) -> Result<Reading> {
        let (asked, answers) = self.mailbox.words();
        for word in answers.iter().chain([asked]) {
            word.store(0, SeqCst);
        }
        let mut exchanges = Vec::with_capacity(Mailbox::QUESTIONS);
        self.function
            .launch_clock(&self.mailbox, &Stream::DEFAULT)?;
        exchanges.extend((0..Mailbox::QUESTIONS).map_while(|question| self.ask(question)));
        Stream::DEFAULT.synchronize()?;
        Reading::of(&exchanges).ok_or_else(|| {
            Error::Host("the GPU did not tell its time; is another program using it?".into())
        })
    }

    fn ask(&self, question: usize) -> Option<Exchange> {
        let (count, answers) = self.mailbox.words();
        let asked = Instant::now();
        count.store(question as u64 + 1, SeqCst);
        loop {
            let (gpu, now) = (answers[question].load(SeqCst), Instant::now());
            if gpu != 0 {
                return Some(Exchange {
                    asked: self.host_time(asked),
                    gpu,
                    answered: self.host_time(now),
                });
            }
            if now - asked > TIMEOUT {
                return None;
            }
        }
    }
}
