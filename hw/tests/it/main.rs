//! Tests that need a GPU of compute capability 9.0 with a built-in profile, and nothing else on it:
//! `cargo test -p smsched-hw -- --ignored`.

mod host;
mod kernels;
mod streams;
mod support;
