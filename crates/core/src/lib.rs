//! The rules of the Interlog ledger, with no I/O, no clock and no runtime.
//!
//! The data types here mirror `proto/interlog/v1`, where each field is documented, and their serde
//! form is the HTTP/JSON API.

mod access;
mod api;
mod data;
mod error;
mod event;
pub mod form;
pub mod input_schema;
pub mod json;
mod limits;
mod named;
mod summary;
mod time;
pub mod tools;
mod view;

pub use access::{Caller, LEDGER_ACTOR, LOCAL_ACTOR, Operation, Role};
pub use api::*;
pub use data::*;
pub use error::{Error, FieldErrors, Reason, Result};
pub use event::{Event, Guidance, NewEvent, Ruling};
pub use form::{Choice, ElicitationKind, Field, FieldFormat, FieldType, Form};
pub use json::Json;
pub use limits::Limits;
pub use named::UnknownName;
pub use summary::{Held, Summary};
pub use time::Time;
pub use view::{Change, Part, PartKind, PartState, SessionInfo, Settings, TextDelta, Turn, View};
