//! Tests of the real binary, in one test binary so that it links once.

mod cases;
#[cfg(unix)]
mod cli;
mod client;
#[cfg(unix)]
mod connectors;
#[cfg(unix)]
mod port;
#[cfg(unix)]
mod terminal;
