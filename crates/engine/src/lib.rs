//! The Interlog ledger as a library: one writer, cached sessions, live streams.
