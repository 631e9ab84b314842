//! Tests of the `smsched` binary and library, as their users run them.

mod answers;
mod basics;
mod cures;
mod folders;
mod library;
mod manual;
mod measure;
mod predict;
mod processes;
mod released;
mod support;
mod sweep;
mod traces;
mod tune;
mod validate;
mod verdicts;
