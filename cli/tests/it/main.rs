//! Tests of the `smsched` binary, as its users run it.

mod basics;
mod support;
