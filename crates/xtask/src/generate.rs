//! `cargo xtask generate`. The Rust types need no step: their build script makes them.

use crate::task::Task;

pub const ALL: &[Task] = &[];
