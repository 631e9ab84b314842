//! The library as a user sees it.

mod checking;
mod fuzzing;
mod grouping;
mod occupancy;
mod profiles;
mod reading;
mod summaries;
mod units;
mod writing;
