//! `cargo xtask generate`. The Rust types need no step: their build script makes them.

use crate::python;
use crate::task::{PYTHON, Task};

pub const ALL: &[Task] = &[Task { name: "python", needs: &[PYTHON], run: python::generate }];
