//! The rules of the Interlog ledger, with no I/O, no clock and no runtime.
//!
//! The data types here mirror `proto/interlog/v1`, where each field is documented, and their serde
//! form is the HTTP/JSON API.
//!
//! An event takes three steps. [`Batch::admit`] checks all that needs no session. [`Session::append`] decides
//! each event on the session's state and applies it. A [`Projection`] builds a view from the stored events.

mod access;
mod admit;
pub mod analysis;
mod api;
mod data;
mod decide;
mod digest;
mod error;
mod event;
pub mod form;
pub mod input_schema;
pub mod json;
mod limits;
mod named;
pub mod oversight;
mod project;
mod redact;
mod session;
mod settings;
mod summary;
mod time;
pub mod tools;
mod view;
mod wording;

pub use access::{Caller, LEDGER_ACTOR, LOCAL_ACTOR, Operation, Role};
pub use admit::Batch;
pub use analysis::figures::*;
pub use api::*;
pub use data::*;
pub use decide::{Accepted, Context, Refusal};
pub use error::{Error, FieldErrors, Reason, Result};
pub use event::{Event, Guidance, NewEvent, Ruling};
pub use form::{Choice, ElicitationKind, Field, FieldFormat, FieldType, Form};
pub use json::Json;
pub use limits::Limits;
pub use named::UnknownName;
pub use project::{Lookup, PageRequest, PageSize, Projection};
pub use session::Session;
pub use summary::{Gist, Held, Summary};
pub use time::Time;
pub use view::{Change, Part, PartKind, PartState, SessionInfo, Settings, TextDelta, Turn, View};

#[cfg(test)]
mod tests;
