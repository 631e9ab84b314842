//! Tests of the `smsched` binary and library, as their users run them.

mod advice;
mod answers;
mod basics;
mod capture;
mod cures;
mod folders;
mod frames;
mod imports;
mod library;
mod manual;
mod measure;
mod pipelines;
mod predict;
mod processes;
mod released;
mod support;
mod sweep;
mod timings;
mod traces;
mod tune;
mod validate;
mod verdicts;
mod worst;
