//! Writing a scenario as a file that a person can edit, and that reads back the same.

mod comments;
mod step;

pub use comments::Comments;
use comments::comment_lines;
use step::StepWriter;

use super::words::{
    ARRIVALS, CLIENT_PRIORITIES, FRAMEWORKS, GUESSES, LATE_JOBS, SHARINGS, STREAM_KINDS,
    SYNC_MODES, TILE_SCHEDULES,
};
use crate::document::{VERSION, array, bytes, key, string, time};
use crate::{
    Client, Distribution, Framework, Guess, Host, Kernel, PartitionSize, Pipes, Priority, Scenario,
    Sharing, Stream, StreamKind, Task, TileSchedule, Time, Traits, Work,
};

/// Keys and their values as TOML. A key without a value has its default, and is left out.
type Entries = Vec<(&'static str, Option<String>)>;

impl Scenario {
    /// The text of a scenario file. Of a scenario that passes [`Scenario::check`],
    /// [`Scenario::parse`] reads back an equal one.
    pub fn to_toml(&self) -> String {
        self.to_toml_with(&Comments::default())
    }

    /// The same as [`Scenario::to_toml`], with comments for the file's reader.
    pub fn to_toml_with(&self, comments: &Comments) -> String {
        let mut steps = StepWriter::new(self);
        let tasks: Vec<_> = self
            .tasks
            .iter()
            .map(|it| task(it, steps.list(&it.steps, 0)))
            .collect();
        let mut text = comment_lines(&comments.head);
        text += &lines(vec![
            ("version", Some(VERSION.to_string())),
            ("device", Some(string(&self.device))),
            ("duration", Some(time(self.duration))),
            ("events", steps.events_unless_implied()),
        ]);
        let is_shared = self.host.sharing == Sharing::Mps || self.is_time_sliced();
        if self.host != Host::default() || is_shared {
            text += &format!("\n[host]\n{}", lines(host(&self.host, is_shared)));
        }
        for it in &self.clients {
            text += &section("process", &it.name, client(it));
        }
        for it in &self.partitions {
            text += &section("partition", &it.name, vec![("sms", Some(sms(it.size)))]);
        }
        for it in &self.streams {
            text += &section("stream", &it.name, self.stream(it));
        }
        for (it, entries) in self.tasks.iter().zip(tasks) {
            text += &section("task", &it.name, entries);
        }
        for (index, it) in self.kernels.iter().enumerate() {
            text += &format!(
                "\n{}[kernel.{}]\n",
                comments.above_kernel(index),
                key(&it.name)
            );
            for (key, value) in kernel(it)
                .into_iter()
                .filter_map(|(key, it)| Some((key, it?)))
            {
                text += &format!("{key} = {value}{}\n", comments.beside_key(index, key));
            }
        }
        text
    }

    fn stream(&self, stream: &Stream) -> Entries {
        let priority = match stream.priority {
            Priority::Level(level) => level.to_string(),
            Priority::High => string("high"),
        };
        let partition = |index: usize| name(self.partitions.get(index).map(|it| &it.name));
        vec![
            ("priority", Some(priority)),
            ("partition", stream.partition.map(partition)),
            (
                "kind",
                (stream.kind != StreamKind::NonBlocking).then(|| word(STREAM_KINDS, stream.kind)),
            ),
        ]
    }
}

fn pairs(entries: Entries) -> impl Iterator<Item = String> {
    entries
        .into_iter()
        .filter_map(|(key, value)| Some(format!("{key} = {}", value?)))
}

fn lines(entries: Entries) -> String {
    pairs(entries).map(|pair| pair + "\n").collect()
}

fn inline(entries: Entries) -> String {
    format!("{{ {} }}", pairs(entries).collect::<Vec<_>>().join(", "))
}

fn section(kind: &str, name: &str, entries: Entries) -> String {
    format!("\n[{kind}.{}]\n{}", key(name), lines(entries))
}

/// An index that refers to nothing gives an empty name, which reading refuses.
fn name(name: Option<&String>) -> String {
    string(name.map_or("", String::as_str))
}

fn word<T: PartialEq>(words: &[(&str, T)], chosen: T) -> String {
    string(
        words
            .iter()
            .find(|(_, it)| *it == chosen)
            .map_or("", |(word, _)| word),
    )
}

fn when(flag: bool) -> Option<String> {
    flag.then(|| true.to_string())
}

fn host(host: &Host, is_shared: bool) -> Entries {
    vec![
        ("sync", Some(word(SYNC_MODES, host.sync))),
        ("connections", Some(host.connections.to_string())),
        ("sharing", is_shared.then(|| word(SHARINGS, host.sharing))),
        (
            "framework",
            (host.framework != Framework::Cuda).then(|| word(FRAMEWORKS, host.framework)),
        ),
    ]
}

fn client(client: &Client) -> Entries {
    let priority = word(CLIENT_PRIORITIES, client.is_below_normal);
    vec![
        ("sm_share", client.sm_share.map(|it| format!("\"{it}%\""))),
        ("priority", Some(priority)),
    ]
}

fn sms(size: PartitionSize) -> String {
    match size {
        PartitionSize::Sms(sms) => sms.to_string(),
        PartitionSize::Rest => string("rest"),
    }
}

fn task(task: &Task, steps: String) -> Entries {
    let default = Task::new("", Vec::new());
    let unless_zero = |value: Time| (value != Time::ZERO).then(|| time(value));
    vec![
        ("period", task.period.map(time)),
        (
            "after",
            (!task.after.is_empty()).then(|| array(task.after.iter().map(|it| string(it)))),
        ),
        (
            "arrivals",
            (task.arrivals != default.arrivals).then(|| word(ARRIVALS, task.arrivals)),
        ),
        ("jitter", unless_zero(task.jitter)),
        ("offset", unless_zero(task.offset)),
        ("jobs", task.jobs.map(|jobs| jobs.to_string())),
        ("deadline", task.deadline.map(time)),
        (
            "late",
            (task.late != default.late).then(|| word(LATE_JOBS, task.late)),
        ),
        ("process", task.process.as_deref().map(string)),
        ("fit_error", task.fit_error.map(|it| format!("{it:?}"))),
        ("steps", Some(steps)),
    ]
}

fn kernel(kernel: &Kernel) -> Entries {
    let [grid, block, cluster] = kernel.dimensions().map(|sides| match sides {
        [x, 1, 1] => x.to_string(),
        [x, y, 1] => format!("[{x}, {y}]"),
        _ => format!("{sides:?}"),
    });
    let mut entries = vec![
        ("symbol", kernel.symbol.as_deref().map(string)),
        ("grid", Some(grid)),
        ("block", Some(block)),
        ("registers", Some(kernel.registers.to_string())),
        ("shared_memory", Some(bytes(kernel.shared_memory.into()))),
        (
            "carveout",
            kernel.carveout.map(|percent| percent.to_string()),
        ),
        ("cluster", (kernel.cluster != 1).then_some(cluster)),
        (
            "changeable",
            (!kernel.changeable).then(|| false.to_string()),
        ),
        ("persistent", when(kernel.persistent)),
        ("cooperative", when(kernel.cooperative)),
    ];
    entries.extend(work(&kernel.work));
    entries.extend(traits(&kernel.traits));
    let guess = kernel.guessed().map(|guess| match guess {
        Guess::Amounts => true.to_string(),
        other => word(GUESSES, other),
    });
    entries.push(("inferred", guess));
    entries
}

fn traits(traits: &Traits) -> Entries {
    let unless_zero = |value: f64| (value != 0.0).then(|| format!("{value:?}"));
    let shares = traits.pipes.shares().map(unless_zero);
    let pipes = inline(Pipes::NAMES.iter().copied().zip(shares).collect());
    vec![
        ("pipes", (traits.pipes != Pipes::default()).then_some(pipes)),
        ("stalls", unless_zero(traits.stalls)),
        ("gaps", unless_zero(traits.gaps)),
        ("hits", unless_zero(traits.hits)),
        ("writes", unless_zero(traits.writes)),
        ("uneven", unless_zero(traits.uneven)),
    ]
}

fn work(work: &Work) -> Entries {
    match work {
        Work::BlockTime(times) => vec![("block_time", Some(distribution(times)))],
        Work::FmaPerThread(count) => vec![("fma_per_thread", Some(count.to_string()))],
        Work::ReadPerBlock(count) => vec![("read_per_block", Some(bytes(*count)))],
        Work::Profiled(kernel) => vec![
            ("time_alone", Some(time(kernel.time_alone))),
            ("compute", Some(format!("{:?}", kernel.compute))),
            ("memory", Some(format!("{:?}", kernel.memory))),
            (
                "round_trips",
                kernel.round_trips.map(|count| format!("{count:?}")),
            ),
            ("tiles", kernel.tiles.map(|count| count.to_string())),
            (
                "tile_schedule",
                (kernel.tile_schedule != TileSchedule::Static)
                    .then(|| word(TILE_SCHEDULES, kernel.tile_schedule)),
            ),
        ],
        Work::PerBlock(block) => {
            let demands = inline(vec![
                ("fixed", Some(time(block.fixed))),
                ("compute", Some(time(block.compute))),
                ("bytes", Some(bytes(block.bytes))),
                ("round_trips", Some(format!("{:?}", block.round_trips))),
            ]);
            vec![("block_work", Some(demands))]
        }
    }
}

fn distribution(distribution: &Distribution) -> String {
    let table =
        |kind, times: &[Time]| inline(vec![(kind, Some(array(times.iter().copied().map(time))))]);
    match *distribution {
        Distribution::Fixed(fixed) => time(fixed),
        Distribution::Uniform { low, high } => table("uniform", &[low, high]),
        Distribution::Normal { mean, deviation } => table("normal", &[mean, deviation]),
        Distribution::LogNormal { mean, deviation } => table("lognormal", &[mean, deviation]),
        Distribution::Sampled(ref times) => table("samples", times),
    }
}
