//! Bridges that let agents which have never heard of Interlog use it.
//!
//! Each is a client of the ledger's public API and holds no rule of its own.

pub mod acp;
pub mod child;
pub mod connectors;
pub mod globs;
pub mod hook;
mod lines;
pub mod mcp;
pub mod otlp;
#[cfg(unix)]
pub mod port;
