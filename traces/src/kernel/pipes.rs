//! What counters tell of the pipes that a kernel keeps busy. That decides whether its neighbours starve.

use smsched_sim::Pipes;

use super::Kind;
use super::counters::{Metric, Sample};
use crate::priors::PRIORS;

/// A kernel's use of the SMs.
pub(super) struct Busy<'a> {
    pub(super) sample: &'a Sample,
    /// The share of their peak that they reach, and of its time that they are active.
    pub(super) sm: f64,
    pub(super) active: f64,
    /// Whether it is a large grid of unknown kind that computes more than it moves.
    pub(super) is_unknown_arithmetic: bool,
}

impl Busy<'_> {
    /// The busiest pipe's share of its peak, and each pipe's of that. What no counter tells is `typical`.
    pub(super) fn pipes(&self, typical: Pipes) -> (f64, Pipes) {
        let (get, sm, priors) = (|metric| self.sample.get(metric), self.sm, &PRIORS.pipes);
        let l1 = get(Metric::L1).map(|share| share * self.active);
        let mut busy: Vec<f64> = typical.shares().map(|share| share * sm).collect();
        if let Some(issue) = get(Metric::Issue) {
            let told = [Metric::Special, Metric::Fp64, Metric::Tensor];
            let [special, fp64, tensor] = told.map(|it| get(it).unwrap_or_default());
            // The FP32 and integer units are so near the issue slots that they count as those.
            let is_told =
                special.max(fp64 + tensor).max(l1.unwrap_or(0.0)) > priors.explains_sm * sm;
            busy[..4].copy_from_slice(&[if is_told { issue } else { sm }, special, fp64, tensor]);
        } else if typical.l1 > typical.issue.max(typical.tensor) {
            busy[0] = sm * PRIORS.kind[&Kind::Unknown].pipes().issue;
        } else if self.is_unknown_arithmetic && sm < priors.full * self.active {
            // Code that is bound by the issue slots nearly fills them. FP64 code seldom fills its pipe.
            (busy[0], busy[2]) = (sm * priors.slots_of_fp64, sm);
        }
        busy[4] = l1.unwrap_or(busy[4]);
        let compute = busy.iter().copied().fold(1e-6, f64::max);
        let shares = Vec::from_iter(busy.iter().map(|share| share / compute));
        (compute, Pipes::new(&shares))
    }
}
