//! Why a scenario cannot be tuned or varied.

/// Why a scenario cannot be tuned or varied. `Display` names the cause and the fix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model refuses the scenario.
    #[error(transparent)]
    Scenario(#[from] smsched_sim::Error),
    /// There is no goal.
    #[error("no task with a `deadline` runs a job, so there is no goal to tune for")]
    NoDeadline,
    /// A name or a number that cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// The watcher stopped the search.
    #[error("the search was stopped")]
    Stopped,
}
