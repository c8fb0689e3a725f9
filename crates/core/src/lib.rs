//! The rules of the Interlog ledger, with no I/O, no clock and no runtime.
//!
//! The data is in [`model`]. The types of the same names at the top of this crate are those of the first release,
//! which never change: see [`released`].
//!
//! An event takes three steps. [`Batch::admit`] checks all that needs no session. [`Session::append`] decides
//! each event on the session's state and applies it. A [`Projection`] builds a view from the stored events.

pub mod access;
mod admit;
pub mod analysis;
mod approval;
pub mod card;
mod decide;
mod digest;
pub mod form;
mod gating;
pub mod hidden;
pub mod input_schema;
pub mod leases;
mod limits;
pub mod model;
mod named;
pub mod oversight;
pub mod policy;
mod project;
mod redact;
pub mod released;
mod seen_time;
mod session;
mod settings;
mod summary;
mod time;
pub mod tools;
mod wording;

pub use access::{Permission, Principal};
pub use admit::{Batch, HeldCall, check_edit};
pub use decide::{Accepted, Context, Need, Refusal, Restored};
pub use limits::Limits;
pub use named::UnknownName;
pub use project::{Lookup, PageRequest, PageSize, Projection};
pub use released::*;
pub use seen_time::SeenTime;
pub use session::Session;
pub use summary::{Gist, Held, Summary};

#[cfg(test)]
mod tests;
