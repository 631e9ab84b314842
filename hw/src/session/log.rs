//! What one thread notes while it runs, in memory that was set aside and touched beforehand.

use smsched_kernels::Arguments;
use smsched_sim::{Detail, Job, OperationKind, Time};

use crate::driver::DeviceMemory;
use crate::error::Result;
use crate::plan::{Capacity, Form};

/// The most calls that a task records, and the most jobs for which it has room in advance.
const MOST_ENTRIES: u64 = 1 << 22;

/// A call that gave a stream an operation.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) kind: OperationKind,
    pub(super) job: u64,
    pub(super) stream: usize,
    pub(super) called: Time,
    pub(super) returned: Time,
    pub(super) trace: Trace,
}

/// Where the GPU wrote what it did for a call.
#[derive(Clone, Copy)]
pub(super) enum Trace {
    None,
    /// In the log's memory, from this word on.
    Launch(Form, u64),
    /// In the memory of one of the task's graphs.
    Replay {
        graph: u32,
        replay: u32,
        blocks: bool,
    },
}

pub(super) struct Log {
    pub(super) task: usize,
    pub(super) jobs: Vec<Job>,
    pub(super) entries: Vec<Entry>,
    pub(super) blocks_run: u64,
    pub(super) cpu_time: Time,
    pub(super) cut_short: bool,
    /// When there was first no room for something that was asked for.
    pub(super) full_at: Option<Time>,
    pub(super) memory: DeviceMemory,
    pub(super) words_used: u64,
    /// Blocks are recorded only below this word, to leave room for the tallies of later launches.
    block_words: u64,
    /// What is still recorded.
    detail: Detail,
}

impl Log {
    pub(super) fn new(task: usize, room: &Capacity, words: u64, detail: &Detail) -> Result<Self> {
        let entry = Entry {
            kind: OperationKind::Memset,
            job: 0,
            stream: 0,
            called: Time::MAX,
            returned: Time::MAX,
            trace: Trace::None,
        };
        Ok(Self {
            task,
            jobs: touched(Job::dropped(task, Time::MAX), room.jobs),
            entries: touched(entry, room.calls),
            blocks_run: 0,
            cpu_time: Time::ZERO,
            cut_short: false,
            full_at: None,
            memory: DeviceMemory::zeroed(room.words.min(words) * 8)?,
            words_used: 0,
            block_words: room.words.min(words - words / 8),
            detail: detail.clone(),
        })
    }

    /// How a call at this time is to be recorded, if at all.
    pub(super) fn form_at(&mut self, called: Time) -> Option<Form> {
        if called >= self.detail.operations_until {
            None
        } else if self.entries.len() == self.entries.capacity() {
            self.give_up(Form::Tally, called)
        } else if called < self.detail.blocks_until {
            Some(Form::Blocks)
        } else {
            Some(Form::Tally)
        }
    }

    /// Stops recording in a form for which there is no room, and returns the one to try next.
    pub(super) fn give_up(&mut self, form: Form, now: Time) -> Option<Form> {
        self.full_at.get_or_insert(now);
        self.detail.blocks_until = Time::ZERO;
        if form == Form::Tally {
            self.detail.operations_until = Time::ZERO;
        }
        (form == Form::Blocks).then_some(Form::Tally)
    }

    /// Gives a launch a place to write to, if it is recorded.
    pub(super) fn place(
        &mut self,
        arguments: &mut Arguments,
        grid: u32,
        called: Time,
    ) -> Option<Trace> {
        let mut form = self.form_at(called)?;
        let limit = |log: &Self, form| match form {
            Form::Blocks => log.block_words,
            Form::Tally => log.memory.bytes() / 8,
        };
        while self.words_used + form.words(grid) > limit(self, form) {
            form = self.give_up(form, called)?;
        }
        let word = self.words_used;
        self.words_used += form.words(grid);
        form.request(arguments, self.memory.address(word), 1);
        Some(Trace::Launch(form, word))
    }
}

/// An empty list whose pages are already mapped.
fn touched<T: Copy>(filler: T, length: u64) -> Vec<T> {
    let mut list = std::hint::black_box(vec![filler; length.min(MOST_ENTRIES) as usize]);
    list.clear();
    list
}
