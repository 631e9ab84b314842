//! The crate's tests, as one binary.

mod accuracy;
mod bound;
mod built_in;
mod constants;
mod demands;
mod fuzz;
mod generated;
mod gpu;
mod host;
mod hunt;
mod model;
mod recordings;
mod rules;
mod sample;
mod strategies;
