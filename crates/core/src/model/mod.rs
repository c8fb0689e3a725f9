//! The ledger's data, in types that grow with it. Their serde form is the HTTP/JSON API, and each field is
//! documented in `proto/interlog/v1`.
//!
//! A later release may add a field to any struct here that has a hidden one, and a variant to any enum that has a
//! hidden one. So build such a struct from `Default` or its `new`, with `..`, and match with `..` and `_`. The
//! other types are closed.
//!
//! Hidden members do this in place of `#[non_exhaustive]`, under which the compiler could not tell Interlog's own
//! crates where a new field or type must be dealt with.

mod access;
mod api;
mod data;
mod error;
mod event;
mod form;
mod growing;
mod hit;
pub mod json;
mod judgement;
mod notices;
mod parse;
mod policy;
mod progress;
mod state;
mod stats;
mod surrogates;
mod usage;
mod view;

pub use access::*;
pub use api::*;
pub use data::*;
pub use error::{Error, FieldErrors, Reason, Result};
pub use event::{Event, Guidance, NewEvent, Ruling, Settings};
pub use form::{Choice, ElicitationKind, Field, FieldFormat, FieldType, Form};
pub use json::Json;
pub use judgement::{Judgement, Person, PolicyOutcome, Voter};
pub use notices::*;
pub use parse::read_object;
pub use policy::*;
pub use progress::{Amount, CallProgress, ProgressDelta};
pub use state::{Outcome, PartKind, PartState};
pub use stats::*;
pub use usage::{BadQuantity, Quantity, Usage};
pub use view::{
    Change, Decision, Hit, HitPlace, Imported, Part, Presentation, SessionInfo, TextDelta, Turn, Update,
    View, Vote,
};

pub use crate::time::Time;
