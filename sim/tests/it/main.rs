//! The library as a user sees it.

mod cache;
mod causes;
mod checking;
mod demands;
mod fuzzing;
mod goals;
mod grouping;
mod layers;
mod occupancy;
mod processes;
mod profiles;
mod ranges;
mod reading;
mod summaries;
mod units;
mod writing;
