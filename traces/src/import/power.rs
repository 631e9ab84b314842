//! Matrix work that never pauses reaches the GPU's power limit, where a short trace of it does not.

use std::collections::{BTreeSet, HashMap};

use smsched_sim::{Kernel, Scenario, Time, Work};

use super::kernels::Use;
use super::part::Part;
use crate::inspect::extent;
use crate::priors::PRIORS;

/// Lengthens the tensor work of a part that loops, and says so.
pub(super) fn throttle(
    part: &Part<'_>,
    uses: &HashMap<usize, Use>,
    scenario: &mut Scenario,
) -> Option<String> {
    let priors = &PRIORS.power;
    let on_tensor_cores = |kernel: &Kernel| match kernel.work {
        Work::Profiled(it) => it
            .time_alone
            .scaled(it.compute * kernel.traits.pipes.tensor),
        _ => Time::ZERO,
    };
    let launches = uses.values().map(|it| &scenario.kernels[it.kernel]);
    let busy = launches
        .map(on_tensor_cores)
        .sum::<Time>()
        .ratio(part.length());
    let [from, to] = priors.tensor_use;
    let percent = (100.0 * priors.longer * ((busy - from) / (to - from)).clamp(0.0, 1.0)).round();
    if percent == 0.0 || part.is_as_traced {
        return None;
    }
    let (start, end) = extent(&Vec::from_iter(&part.trace.activities));
    if end - start >= Time::from_millis(priors.reached_after_ms) {
        return None;
    }
    for index in BTreeSet::from_iter(uses.values().map(|it| it.kernel)) {
        let kernel = &mut scenario.kernels[index];
        if let Work::Profiled(work) = &mut kernel.work
            && kernel.traits.pipes.tensor > PRIORS.pipes.notable
        {
            work.time_alone =
                Time::from_nanos(work.time_alone.scaled(1.0 + percent / 100.0).nanos());
        }
    }
    Some(format!(
        "its matrix kernels get {percent}% more time than in the trace, as they take at the power limit once they run without a pause; a trace of {} ms or more is taken as it is",
        priors.reached_after_ms
    ))
}
