//! Asking and running so that a second pass through a turn finds what the first one did. The ledger decides which
//! call is which, who may run it and what became of it. This only counts, waits and translates.

mod counter;
mod question;
mod run;
mod text;
mod turn;

pub use question::{Question, Reply};
pub use run::{Call, Claim, OpenCall, RunError};
pub use turn::{Session, Turn};
