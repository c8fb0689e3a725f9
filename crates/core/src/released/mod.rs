//! Every name of the first release, with its types in the shape that they had.
//!
//! Programs name these fields and match these enums in full, so nothing here can grow. Interlog itself works on
//! [`model`](crate::model), and converts with `From` where a released method is called. A type that both share is
//! as fixed as these: to add to it, first copy it here.

mod caller;
mod convert;
mod methods;
mod shapes;

pub use caller::{Caller, Operation, Role};
pub use methods::Result;
pub use shapes::*;

pub use crate::access::{LEDGER_ACTOR, LOCAL_ACTOR};
pub use crate::admit::Batch;
pub use crate::decide::{Accepted, Context, Refusal};
pub use crate::limits::Limits;
pub use crate::model::{
    Action, Approval, ApprovalStats, Capture, Channel, CheckFormRequest, CheckFormResponse, Choice,
    DegradationStats, ElicitationKind, EndReason, Erasure, FeedbackStats, Field, FieldErrors, FieldFormat,
    FieldType, Form, Guidance, Json, MissingTool, OptionKind, Origin, PartKind, PartState, PermissionOption,
    QuestionStats, Rating, Reason, SessionOrder, SessionState, StateCount, TextDelta, TextMap, Time, Tool,
    ToolStats,
};
pub use crate::named::UnknownName;
pub use crate::project::{Lookup, PageRequest, PageSize, Projection};
pub use crate::session::Session;
pub use crate::summary::{Gist, Held, Summary};
pub use crate::{analysis, form, input_schema, oversight, tools};

/// JSON that keeps its key order and its exact numbers.
pub mod json {
    pub use super::methods::read_object;
    pub use crate::model::json::{Flaw, Json, MAX_DEPTH, Node};
}
