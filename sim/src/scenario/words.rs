//! The words that stand for choices in a scenario file.

use crate::{
    Arrivals, Direction, Framework, Guess, LateJobs, Sharing, StreamKind, SyncMode, TileSchedule,
};

pub(super) const SYNC_MODES: &[(&str, SyncMode)] = &[
    ("spin", SyncMode::Spin),
    ("yield", SyncMode::Yield),
    ("blocking", SyncMode::Blocking),
];

pub(super) const SHARINGS: &[(&str, Sharing)] = &[
    ("time-slicing", Sharing::TimeSlicing),
    ("mps", Sharing::Mps),
];

pub(super) const FRAMEWORKS: &[(&str, Framework)] =
    &[("cuda", Framework::Cuda), ("pytorch", Framework::PyTorch)];

/// Whether a client is below normal.
pub(super) const CLIENT_PRIORITIES: &[(&str, bool)] = &[("normal", false), ("below-normal", true)];

pub(super) const STREAM_KINDS: &[(&str, StreamKind)] = &[
    ("non-blocking", StreamKind::NonBlocking),
    ("blocking", StreamKind::Blocking),
    ("default", StreamKind::Default),
];

pub(super) const ARRIVALS: &[(&str, Arrivals)] = &[
    ("periodic", Arrivals::Periodic),
    ("poisson", Arrivals::Poisson),
];

pub(super) const LATE_JOBS: &[(&str, LateJobs)] = &[
    ("queue", LateJobs::Queue),
    ("drop", LateJobs::Drop),
    ("newest", LateJobs::Newest),
];

pub(super) const DIRECTIONS: &[(&str, Direction)] = &[
    ("to_device", Direction::ToDevice),
    ("to_host", Direction::ToHost),
    ("on_device", Direction::OnDevice),
];

pub(super) const TILE_SCHEDULES: &[(&str, TileSchedule)] = &[
    ("static", TileSchedule::Static),
    ("dynamic", TileSchedule::Dynamic),
];

/// `inferred = true` is [`Guess::Amounts`].
pub(super) const GUESSES: &[(&str, Guess)] = &[
    ("pipes", Guess::Pipes),
    ("amounts", Guess::Amounts),
    ("kind", Guess::Kind),
];
