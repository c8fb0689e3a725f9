//! An event-sourced ledger of what AI agents do and ask.
