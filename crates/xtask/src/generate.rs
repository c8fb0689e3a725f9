//! `cargo xtask generate`. The Rust types need no step: their build script makes them.

use crate::python;
use crate::task::{NODE, PYTHON, Task};
use crate::typescript;

pub const ALL: &[Task] = &[
    Task { name: "python", needs: &[PYTHON], run: python::generate },
    Task { name: "typescript", needs: &[NODE], run: typescript::generate },
];
