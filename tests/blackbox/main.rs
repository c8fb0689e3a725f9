//! Tests of the real binary, in one test binary so that it links once.

#[macro_use]
mod access;
#[cfg(unix)]
mod bridges;
mod cases;
#[cfg(unix)]
mod cli;
mod client;
mod compatibility;
#[cfg(unix)]
mod connectors;
#[cfg(unix)]
mod containment;
mod docker;
mod export;
mod extracts;
mod finding;
mod growth;
#[cfg(unix)]
mod hook;
mod in_process;
mod limits;
#[cfg(unix)]
mod mcp;
#[cfg(unix)]
mod notices;
mod operations;
#[cfg(unix)]
mod policy;
#[cfg(unix)]
mod port;
mod postgres;
mod races;
mod running;
mod start_up;
mod stats;
mod streams;
#[cfg(unix)]
mod terminal;
mod triage;
mod waiting;
mod wire;
