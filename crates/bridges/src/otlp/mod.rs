//! Sends the ledger's feed to an OpenTelemetry collector as traces, at least once.
//!
//! `assembler` folds the feed into spans, `collector` delivers them, and `exporter` moves the checkpoints
//! in between. `docs/guides/telemetry.md` states what is promised.

mod assembler;
mod attributes;
mod collector;
mod config;
mod exporter;
mod ids;
mod policy;
mod spans;
#[cfg(test)]
mod tests;
mod tls;
mod transport;

pub use assembler::Hold;
pub use collector::Collector;
pub use config::{Config, Protocol};
pub use exporter::Exporter;

/// Why the exporter cannot start or go on. No message quotes a header's value.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A flag or variable cannot be used.
    #[error("cannot use {name}: {fault}")]
    Setting {
        /// The flag or variable.
        name: String,
        /// What is wrong with it.
        fault: String,
    },
    /// The collector gave an answer that OTLP forbids retrying.
    #[error(
        "the collector at {collector} refused spans: {cause}. {cure}. The checkpoint has not moved past them"
    )]
    Refused {
        /// Its URL, without the query, and the protocol.
        collector: String,
        /// What it answered.
        cause: String,
        /// What to try.
        cure: &'static str,
    },
    /// The ledger refused, or stayed out of reach.
    #[error(transparent)]
    Ledger(#[from] interlog_core::Error),
}

impl From<interlog_core::model::Error> for Error {
    fn from(error: interlog_core::model::Error) -> Self {
        Self::Ledger(error.into())
    }
}
