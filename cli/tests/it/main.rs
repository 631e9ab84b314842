//! Tests of the `smsched` binary, as its users run it.

mod answers;
mod basics;
mod cures;
mod folders;
mod manual;
mod measure;
mod predict;
mod support;
mod sweep;
mod traces;
mod tune;
mod validate;
mod verdicts;
