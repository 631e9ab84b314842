//! `sharing`: whether the urgent and the bulk work share the GPU as threads, by turns or under MPS.

use std::collections::BTreeSet;

use smsched_sim::wording::listed;
use smsched_sim::{Client, Scenario, Sharing};

use super::{Change, Changes, Edit, nudge, priority};
use crate::Adjustment;
use crate::problem::Problem;
use crate::wording::identifier;

/// The percentages of the SMs to leave to the bulk work, beside what the widest urgent kernel leaves.
const SHARES: [u32; 4] = [90, 75, 50, 25];
const MERGE: &str = "Run both programs as threads of one process, each with its own streams.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Way {
    /// With the urgent streams on top.
    OneProcess,
    TimeSlicing,
    Mps,
    /// MPS, with the bulk work's clients below normal.
    ClientPriority,
    /// The same, with each of them held to so many percent of the SMs.
    Share(u32),
}

pub(super) fn seeds(problem: &Problem) -> Result<Vec<Changes>, String> {
    let widest = problem.sms_to_keep_apart()?;
    let sms = problem.device.gpu.sms();
    let left = 100 * sms.saturating_sub(widest.max(2)) / sms;
    let clients = Way::Mps.with_bulk(problem).1.len().max(1) as u32;
    let least = least_share(problem);
    let shares =
        ([left].into_iter().chain(SHARES)).map(|all| Way::Share((all / clients).max(least)));
    let ways = [
        Way::OneProcess,
        Way::TimeSlicing,
        Way::Mps,
        Way::ClientPriority,
    ];
    let (mut plans, mut refusal) = (Vec::new(), None);
    for way in ways.into_iter().chain(shares) {
        let (mut scenario, _) = way.with_bulk(problem);
        let is_as_before = match way {
            Way::OneProcess => problem.scenario.processes().all.len() == 1,
            _ => scenario == *problem.scenario,
        };
        // The plan fits cooperative grids to the share, or else drops it.
        (scenario.kernels.iter_mut()).for_each(|it| it.cooperative = false);
        match scenario.check(problem.device) {
            Ok(_) if is_as_before => {}
            Ok(_) => plans.push(vec![Change::Sharing(way)]),
            Err(error) => drop(refusal.get_or_insert(error)),
        }
    }
    match refusal.filter(|_| plans.is_empty()) {
        Some(_) => Err("the urgent and the bulk work share a stream or an event, so they must stay in one process".into()),
        None => Ok(plans),
    }
}

/// Smaller shares get no fewer SMs.
fn least_share(problem: &Problem) -> u32 {
    let sms = |percent: u32| problem.device.sms_of_share(percent.into());
    (1..100)
        .take_while(|&it| sms(it) == sms(1))
        .last()
        .unwrap_or(1)
}

impl Way {
    /// The changed scenario, and the names of the bulk work's processes.
    fn with_bulk(self, problem: &Problem) -> (Scenario, BTreeSet<String>) {
        let mut scenario = self.applied(problem);
        let bulk = processes(problem, &mut scenario, false);
        (scenario, bulk)
    }

    /// What the deployment must do or accept.
    fn asks(self) -> &'static str {
        match self {
            Self::OneProcess => {
                "One process means merging the programs, and a fault in one then ends both."
            }
            Self::TimeSlicing => {
                "Time slicing needs no daemon, and a fault stays within its process."
            }
            _ => {
                "MPS needs its daemon and one user for all clients, and a GPU fault in one can end all."
            }
        }
    }
}

fn processes(problem: &Problem, scenario: &mut Scenario, urgent: bool) -> BTreeSet<String> {
    let tasks = problem.tasks_mut(scenario, urgent);
    tasks
        .map(|it| it.process.clone().unwrap_or_default())
        .collect()
}

/// Gives bulk work that is in an urgent process, or in one without a name, a process of its own.
fn separate(problem: &Problem, scenario: &mut Scenario) {
    let urgent = processes(problem, scenario, true);
    let own = crate::wording::fresh("bulk", urgent.iter());
    for task in problem.tasks_mut(scenario, false) {
        if task.process.as_ref().is_none_or(|it| urgent.contains(it)) {
            task.process = Some(own.clone());
        }
    }
}

/// A sentence on the bulk work that shares an urgent process now, if any does.
fn split(problem: &Problem) -> Option<String> {
    let tasks = |urgent: bool| problem.tasks(problem.scenario, urgent);
    let urgent = BTreeSet::from_iter(tasks(true).map(|it| &it.process));
    let moved = tasks(false).filter(|it| urgent.contains(&it.process));
    let moved = Vec::from_iter(moved.map(|it| &*it.name));
    (!moved.is_empty()).then(|| match problem.scenario.processes().all.len() {
        1 => " The bulk work must become a program of its own.".into(),
        _ => format!(
            " The bulk work of {} must leave its urgent process, and become a program of its own.",
            listed(&moved)
        ),
    })
}

impl Edit for Way {
    fn apply(&self, problem: &Problem, scenario: &mut Scenario) {
        scenario.clients.clear();
        scenario.host.sharing = match self {
            Self::OneProcess | Self::TimeSlicing => Sharing::TimeSlicing,
            _ => Sharing::Mps,
        };
        if *self == Self::OneProcess {
            scenario.tasks.iter_mut().for_each(|it| it.process = None);
            return priority::Raise::default().apply(problem, scenario);
        }
        separate(problem, scenario);
        let share = match *self {
            Self::ClientPriority => None,
            Self::Share(percent) => Some(percent.into()),
            _ => return,
        };
        for name in processes(problem, scenario, false) {
            let mut client = Client::new(name);
            (client.is_below_normal, client.sm_share) = (true, share);
            scenario.clients.push(client);
        }
    }

    fn adjustment(&self, problem: &Problem) -> Adjustment {
        let (scenario, _) = self.with_bulk(problem);
        Adjustment::Sharing {
            sharing: (*self != Self::OneProcess).then_some(scenario.host.sharing),
            below_normal: scenario.clients.into_iter().map(|it| it.name).collect(),
            sm_share: match *self {
                Self::Share(percent) => Some(percent),
                _ => None,
            },
        }
    }

    fn summary(&self, problem: &Problem) -> String {
        match self {
            Self::OneProcess => "one process".into(),
            Self::TimeSlicing => "time slicing".into(),
            Self::Mps => "MPS".into(),
            Self::ClientPriority => "MPS, bulk below normal".into(),
            Self::Share(percent) => match self.with_bulk(problem).1.len() {
                ..2 => format!("MPS, bulk held to {percent}%"),
                clients => format!("MPS, {clients} bulk processes held to {percent}% each"),
            },
        }
    }

    fn assumes(&self, problem: &Problem) -> Vec<String> {
        let order = "Neither side needs the other's results: the default stream and a wait for the device order nothing between processes.";
        let splits = *self != Self::OneProcess && split(problem).is_some();
        Vec::from_iter(splits.then(|| order.into()))
    }

    fn asks(&self, problem: &Problem) -> Option<String> {
        let more = if *self == Self::OneProcess {
            let levels = priority::Raise::default().changed_levels(problem);
            (!levels.is_empty()).then(|| " Its streams also get new priorities.".into())
        } else {
            split(problem)
        };
        let more = more.unwrap_or_default();
        Some(format!("{}{more}", Way::asks(*self)))
    }

    fn code(&self, problem: &Problem, tuned: &Scenario) -> String {
        let (mut scenario, bulk) = self.with_bulk(problem);
        let run = |name: &String, settings: &str| {
            let name = if name.is_empty() {
                "urgent".into()
            } else {
                identifier(name)
            };
            format!("{settings}./{name} &\n")
        };
        let of_bulk = match *self {
            Self::OneProcess => return format!("// {MERGE}"),
            Self::ClientPriority => "CUDA_MPS_CLIENT_PRIORITY=1 ".into(),
            Self::Share(percent) => {
                format!("CUDA_MPS_CLIENT_PRIORITY=1 CUDA_MPS_ACTIVE_THREAD_PERCENTAGE={percent} ")
            }
            _ => String::new(),
        };
        let urgent = processes(problem, &mut scenario, true);
        let programs =
            (bulk.iter().map(|it| run(it, &of_bulk))).chain(urgent.iter().map(|it| run(it, "")));
        let programs: String = programs.collect();
        if *self == Self::TimeSlicing {
            return format!(
                "# In a shell, with no MPS daemon running, and your programs' names:\n{programs}wait"
            );
        }
        format!(
            "# In a shell, with your programs' names. Client priority needs CUDA 12.2, and a Jetson JetPack 6.1.\n\
             export CUDA_MPS_PIPE_DIRECTORY=$(mktemp -d) CUDA_MPS_LOG_DIRECTORY=$(mktemp -d)\n\
             export CUDA_DEVICE_MAX_CONNECTIONS={}\n\
             nvidia-cuda-mps-control -d\n{programs}wait\necho quit | nvidia-cuda-mps-control",
            tuned.host.connections
        )
    }

    fn python(&self, _: &Problem) -> Option<String> {
        (*self == Self::OneProcess).then(|| format!("# {MERGE}"))
    }

    fn nudged(&self, problem: &Problem, factor: f64) -> Option<Change> {
        let Self::Share(percent) = *self else {
            return None;
        };
        let percent =
            nudge(percent, factor, 1).filter(|it| (least_share(problem)..100).contains(it))?;
        Some(Change::Sharing(Self::Share(percent)))
    }
}
