//! The `smsched` command.

fn main() {}
