//! Tests of the charts, on their pixels.

mod picture;
mod runs;
mod tuning;
