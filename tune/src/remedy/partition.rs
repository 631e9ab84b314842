//! `partition`: a green context for the urgent streams, and one with the rest for all others.

use smsched_sim::{Device, Partition, PartitionSize, Scenario, StreamKind};

use super::{Change, Changes, Edit, nudge, own_streams};
use crate::problem::Problem;
use crate::wording::{fresh, identifier, quoted};
use crate::{Adjustment, work};

/// Shares of the SMs to try, beside the least and what the widest urgent kernel needs.
const SHARES: [f64; 4] = [0.125, 0.25, 0.5, 0.75];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reserve {
    sms: u32,
}

pub(super) fn seeds(problem: &Problem) -> Result<Vec<Changes>, String> {
    let device = problem.device;
    if device.partitions.is_none() {
        return Err(format!("{} has no green contexts", quoted(&device.name)));
    }
    if problem.bulk.is_empty() || problem.urgent_kernels.is_empty() {
        return Err("there are no urgent and bulk kernels to keep apart".into());
    }
    if problem.scenario.processes().all.len() > 1 {
        return Err("one process cannot reserve SMs against another; MPS can cap them".into());
    }
    let sms_for = |&kernel: &usize| work::sms_for(problem.kernel(kernel), device);
    let widest = problem.urgent_kernels.iter().map(sms_for).max();
    let shares = SHARES.map(|share| (f64::from(device.gpu.sms()) * share) as u32);
    let asked = widest.into_iter().chain([1]).chain(shares);
    let plans: Vec<_> = (asked
        .filter_map(|sms| granted(device, sms))
        .map(|change| vec![change]))
    .collect();
    if plans.is_empty() {
        return Err(format!("{} has too few SMs to split", quoted(&device.name)));
    }
    Ok(plans)
}

/// The reservation that the driver makes of a request, if it leaves a usable rest.
fn granted(device: &Device, sms: u32) -> Option<Change> {
    let split = [PartitionSize::Sms(sms), PartitionSize::Rest].map(|it| Partition::new("", it));
    let sizes = device.grant(&split).ok()?;
    (sizes[1] >= device.partitions?.smallest).then(|| Change::Partition(Reserve::new(sizes[0])))
}

impl Reserve {
    pub(super) fn new(sms: u32) -> Self {
        Self { sms }
    }
}

impl Edit for Reserve {
    fn apply(&self, problem: &Problem, scenario: &mut Scenario) {
        let urgent = own_streams::separate(problem, scenario);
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
            stream.partition = Some(usize::from(!urgent.contains_key(&index)));
            // A green context has no other kind of stream.
            stream.kind = StreamKind::NonBlocking;
        }
    }

    fn adjustment(&self, _: &Problem) -> Adjustment {
        Adjustment::Partition { sms: self.sms }
    }

    fn summary(&self, problem: &Problem) -> String {
        format!("{} of {} SMs reserved", self.sms, problem.device.gpu.sms())
    }

    fn code(&self, problem: &Problem) -> String {
        let mut scenario = problem.scenario.clone();
        self.apply(problem, &mut scenario);
        let mut code = format!(
            "// Driver API, CUDA 12.5 or later. Part 0 is for the urgent work, and part 1 the rest.\n\
             CUdevResource all, part[2]; CUdevResourceDesc desc; CUgreenCtx green[2]; unsigned groups = 1;\n\
             cuDeviceGetDevResource(device, &all, CU_DEV_RESOURCE_TYPE_SM);\n\
             cuDevSmResourceSplitByCount(&part[0], &groups, &all, &part[1], 0, {});\n\
             for (int i = 0; i < 2; i++) {{\n    \
             cuDevResourceGenerateDesc(&desc, &part[i], 1);\n    \
             cuGreenCtxCreate(&green[i], desc, device, CU_GREEN_CTX_DEFAULT_STREAM);\n}}",
            self.sms
        );
        for stream in &scenario.streams {
            code += &format!(
                "\ncuGreenCtxStreamCreate(&{}, green[{}], CU_STREAM_NON_BLOCKING, {});",
                identifier(&stream.name),
                stream.partition.unwrap_or(1),
                problem.device.priority(stream.priority)
            );
        }
        code
    }

    fn nudged(&self, problem: &Problem, factor: f64) -> Option<Change> {
        let step = problem.device.partitions?.multiple.max(1);
        granted(problem.device, nudge(self.sms, factor, step)?)
    }
}
