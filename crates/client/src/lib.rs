//! The Rust client of the Interlog ledger.
