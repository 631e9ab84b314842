//! Whether CUDA would let the processes share the GPU as the scenario says.

use crate::scenario::processes::Handle;
use crate::wording::quoted;
use crate::{Client, Device, Error, Scenario, Sharing};

pub(super) fn check(scenario: &Scenario, device: &Device) -> Result<(), Error> {
    if scenario.host.sharing == Sharing::Mps && !device.has_mps() {
        let cause = format!(
            "{} has no MPS with priorities and shares, which needs Linux and compute capability 7.0",
            quoted(&device.name)
        );
        let error = Error::new(cause).help("write `sharing = \"time-slicing\"`");
        return Err(error.under("sharing").under("host"));
    }
    for it in &scenario.clients {
        client(it, scenario).map_err(|error| error.under(&it.name).under("process"))?;
    }
    let shared = scenario.shared_between_processes();
    let Some((handle, tasks)) = shared.filter(|_| !scenario.ignores_processes) else {
        return Ok(());
    };
    let (kind, name, help) = match handle {
        Handle::Stream(it) => (
            "stream",
            &scenario.streams[it].name,
            "give each process a stream of its own",
        ),
        Handle::Event(it) => (
            "event",
            &scenario.events[it],
            "put both tasks in one process, or have one follow the other with `after`",
        ),
    };
    let [first, second] = tasks.map(|it| &scenario.tasks[it].name);
    let cause = format!(
        "the {kind} {} belongs to one process, and tasks {} and {} use it from two processes",
        quoted(name),
        quoted(first),
        quoted(second)
    );
    let error = Error::new(cause).help(help);
    Err(error.under("steps").under(second).under("task"))
}

fn client(client: &Client, scenario: &Scenario) -> Result<(), Error> {
    if scenario.host.sharing != Sharing::Mps {
        return Err(Error::new(
            "a process has an `sm_share` or a `priority` only under MPS, and these take turns by time slicing",
        )
        .help("write `sharing = \"mps\"` under `[host]`, or remove this table"));
    }
    let error = match client.sm_share {
        Some(share) if !(1.0..=100.0).contains(&share) => Error::new(format!(
            "a share of the SMs must be from 1% to 100%, not {share}%"
        ))
        .help("write three quarters as \"75%\""),
        Some(_) if !scenario.partitions.is_empty() => {
            Error::new("a share of the SMs cannot be combined with partitions")
                .help("keep one of the two")
        }
        _ => return Ok(()),
    };
    Err(error.under("sm_share"))
}
