//! `partition`: a green context for the urgent streams, and one with the rest for all others. Or
//! only the latter, so that urgent work may use every SM.

use std::collections::BTreeSet;

use smsched_sim::{Device, Partition, PartitionSize, Scenario, StreamKind};

use super::{Change, Changes, Edit, nudge, own_streams};
use crate::Adjustment;
use crate::problem::Problem;
use crate::steps::streams_on_sms;
use crate::wording::{fresh, quoted};

/// Shares of the SMs to try, beside the least and what the widest urgent kernel needs.
const SHARES: [f64; 4] = [0.125, 0.25, 0.5, 0.75];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reserve {
    sms: u32,
    /// Whether the streams of all tasks with a deadline stay outside any green context.
    is_open: bool,
}

pub(super) fn seeds(problem: &Problem) -> Result<Vec<Changes>, String> {
    let device = problem.device;
    if device.partitions.is_none() {
        return Err(format!("{} has no green contexts", quoted(&device.name)));
    }
    let widest = problem.sms_to_keep_apart()?;
    obstacle(problem).map_or(Ok(()), Err)?;
    let shares = SHARES.map(|share| (f64::from(device.gpu.sms()) * share) as u32);
    let asked = [widest, 1].into_iter().chain(shares);
    let deadlines = problem
        .scenario
        .tasks
        .iter()
        .filter_map(|it| it.deadline)
        .count();
    let both = [false, true]
        .into_iter()
        .flat_map(|open| asked.clone().map(move |sms| (sms, open)));
    // Where no kernel outgrows the least reservation, the other SMs gain the urgent work nothing.
    let is_useful = |&(sms, is_open): &(u32, bool)| !is_open || sms < widest || deadlines > 1;
    let plans = Vec::from_iter(
        both.filter(is_useful)
            .filter_map(|(sms, open)| Some(vec![granted(device, sms, open)?])),
    );
    if plans.is_empty() {
        return Err(format!("{} has too few SMs to split", quoted(&device.name)));
    }
    Ok(plans)
}

fn obstacle(problem: &Problem) -> Option<String> {
    if problem.scenario.processes().all.len() > 1 {
        return Some("one process cannot reserve SMs against another; MPS can cap them".into());
    }
    (problem.relies_on_default_stream(true) || problem.relies_on_default_stream(false))
        .then(|| own_streams::RELIES.into())
}

/// The reservation that the driver makes of a request, if it leaves a usable rest.
fn granted(device: &Device, sms: u32, is_open: bool) -> Option<Change> {
    let split = [PartitionSize::Sms(sms), PartitionSize::Rest].map(|it| Partition::new("", it));
    let sizes = device.grant(&split).ok()?;
    (sizes[1] >= device.partitions?.smallest)
        .then(|| Change::Partition(Reserve::new(sizes[0], is_open)))
}

impl Reserve {
    pub(super) fn new(sms: u32, is_open: bool) -> Self {
        Self { sms, is_open }
    }
}

impl Edit for Reserve {
    fn apply(&self, problem: &Problem, scenario: &mut Scenario) {
        let urgent = own_streams::separate(problem, scenario);
        let tasks = scenario
            .tasks
            .iter()
            .zip(scenario.deadlines())
            .filter(|it| it.1.is_some());
        let due = BTreeSet::from_iter(tasks.flat_map(|it| streams_on_sms(&it.0.steps)));
        // The new split replaces any other, and keeps its names.
        let old_name = |is_urgent: bool| {
            let mut streams = scenario.streams.iter().enumerate();
            let (_, stream) = streams.find(|(it, _)| urgent.contains_key(it) == is_urgent)?;
            Some(scenario.partitions[stream.partition?].name.clone())
        };
        let reserved = old_name(true).unwrap_or("reserved".into());
        let rest = old_name(false).unwrap_or("rest".into());
        let rest = fresh(&rest, [&reserved].into_iter());
        scenario.partitions = vec![
            Partition::new(reserved, PartitionSize::Sms(self.sms)),
            Partition::new(rest, PartitionSize::Rest),
        ];
        for (index, stream) in scenario.streams.iter_mut().enumerate() {
            let is_urgent = urgent.contains_key(&index) || (self.is_open && due.contains(&index));
            stream.partition = (!is_urgent || !self.is_open).then_some(usize::from(!is_urgent));
            // A green context has no other kind of stream.
            if stream.partition.is_some() {
                stream.kind = StreamKind::NonBlocking;
            }
        }
    }

    fn obstacle(&self, problem: &Problem) -> Option<String> {
        obstacle(problem)
    }

    fn adjustment(&self, _: &Problem) -> Adjustment {
        Adjustment::Partition {
            sms: self.sms,
            is_open: self.is_open,
        }
    }

    fn summary(&self, problem: &Problem) -> String {
        let (sms, all) = (self.sms, problem.device.gpu.sms());
        match self.is_open {
            true => format!(
                "the bulk work confined to {} of {all} SMs",
                all.saturating_sub(sms)
            ),
            false => format!("{sms} of {all} SMs reserved"),
        }
    }

    fn code(&self, _: &Problem, _: &Scenario) -> String {
        format!(
            "// Where the streams are created, with <cuda.h> and -lcuda. Part 1 is the bulk work's:\n\
             CUdevice device; CUdevResource all, part[2]; CUdevResourceDesc desc; CUgreenCtx green[2];\n\
             unsigned groups = 1;\ncudaFree(0);\ncuCtxGetDevice(&device);\n\
             cuDeviceGetDevResource(device, &all, CU_DEV_RESOURCE_TYPE_SM);\n\
             cuDevSmResourceSplitByCount(&part[0], &groups, &all, &part[1], 0, {});\n\
             for (int i = 0; i < 2; i++) {{\n    \
             cuDevResourceGenerateDesc(&desc, &part[i], 1);\n    \
             cuGreenCtxCreate(&green[i], desc, device, CU_GREEN_CTX_DEFAULT_STREAM);\n}}",
            self.sms,
        )
    }

    fn python(&self, _: &Problem) -> Option<String> {
        Some(format!(
            "# Where the streams are created. PyTorch's own green contexts cannot share one split:\n\
             from cuda.bindings import driver as cu\n\
             def call(function, *arguments):\n    \
             status, *results = function(*arguments)\n    \
             assert status == cu.CUresult.CUDA_SUCCESS, status\n    \
             return results\n\
             [device] = call(cu.cuDeviceGet, torch.cuda.current_device())\n\
             [whole] = call(cu.cuDeviceGetDevResource, device, cu.CUdevResourceType.CU_DEV_RESOURCE_TYPE_SM)\n\
             [reserved], _, rest = call(cu.cuDevSmResourceSplitByCount, 1, whole, 0, {})\n\
             parts = [call(cu.cuDevResourceGenerateDesc, [it], 1)[0] for it in (reserved, rest)]\n\
             green = [call(cu.cuGreenCtxCreate, it, device, 1)[0] for it in parts]",
            self.sms,
        ))
    }

    fn assumes(&self, _: &Problem) -> Vec<String> {
        vec!["The driver is that of CUDA 12.5 or later, and all of a task's work goes to these streams.".into()]
    }

    fn nudged(&self, problem: &Problem, factor: f64) -> Option<Change> {
        let step = problem.device.partitions?.multiple.max(1);
        granted(problem.device, nudge(self.sms, factor, step)?, self.is_open)
    }
}
