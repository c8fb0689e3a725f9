//! The `interlog` binary.

fn main() {}
