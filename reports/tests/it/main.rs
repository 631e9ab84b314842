//! Tests of the charts, on their pixels.

mod runs;
