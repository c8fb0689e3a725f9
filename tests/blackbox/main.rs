//! Tests of the real binary, in one test binary so that it links once.

mod access;
mod cases;
#[cfg(unix)]
mod cli;
mod client;
#[cfg(unix)]
mod connectors;
mod docker;
mod limits;
mod operations;
mod port;
#[cfg(unix)]
mod terminal;
mod races;
mod start_up;
mod streams;
mod waiting;
mod wire;
