//! Tests of the real binary, in one test binary so that it links once.

mod cases;
#[cfg(unix)]
mod connectors;
#[cfg(unix)]
mod port;
