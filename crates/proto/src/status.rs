//! The one table from a reason to a status, and errors as gRPC carries them.

use interlog_core::model::{Error, Part, Reason};
use prost::{Message, Name};
use prost_types::Any;
use tonic::{Code, Status};
use tonic_types::pb;

use crate::{Convert, v1};

/// Details travel base64-encoded in a header, and many clients drop a call whose headers pass 8 KiB.
const DETAILS_BYTES: usize = 4_500;
const TEXT_BYTES: usize = 400;
const MOST_FIELDS: usize = 12;

const fn statuses(reason: Reason) -> (Code, u16) {
    use Reason::*;
    match reason {
        InvalidEvent | InvalidRequest | InvalidCursor => (Code::InvalidArgument, 400),
        InvalidAnswer => (Code::InvalidArgument, 422),
        TooLarge => (Code::InvalidArgument, 413),
        IdConflict => (Code::AlreadyExists, 409),
        SeqConflict | StaleTurn => (Code::Aborted, 409),
        AmbiguousCall | AlreadySettled | AwaitingHuman | AlreadyClaimed | NotApproved | ArgsMismatch
        | ToolNotInMode | MetaShadow | SessionClosed | StaleAnswer | AwaitingClaim | ApprovalRequired
        | AlreadyVoted => (Code::FailedPrecondition, 409),
        SessionNotFound | PartNotFound | NotFound => (Code::NotFound, 404),
        SessionErased => (Code::NotFound, 410),
        Unauthenticated => (Code::Unauthenticated, 401),
        PermissionDenied | PolicyDenied | NotAnApprover => (Code::PermissionDenied, 403),
        ResourceExhausted => (Code::ResourceExhausted, 429),
        Unavailable | OutcomeUnknown => (Code::Unavailable, 503),
        DataLoss => (Code::DataLoss, 500),
        _ => (Code::Internal, 500),
    }
}

/// The gRPC code for a reason.
pub const fn grpc_code(reason: Reason) -> Code {
    statuses(reason).0
}

/// The HTTP status for a reason.
pub const fn http_status(reason: Reason) -> u16 {
    statuses(reason).1
}

/// An error as a gRPC status with `ErrorInfo`, `BadRequest` and `interlog.v1.Error`, cut to fit a header.
pub fn to_status(mut error: Error) -> Status {
    cut(&mut error.message, TEXT_BYTES);
    let mut details = encode_details(&error);
    let steps: [fn(&mut Error); 3] =
        [drop_values, shorten_fields, |error| (error.part, error.fields) = Default::default()];
    for shrink in steps {
        if details.len() > DETAILS_BYTES {
            shrink(&mut error);
            details = encode_details(&error);
        }
    }
    Status::with_details(grpc_code(error.reason), error.message, details.into())
}

/// The error in a status. One that the ledger did not make, such as a lost connection, goes by its code.
pub fn from_status(status: &Status) -> Error {
    let details = pb::Status::decode(status.details()).map(|status| status.details).unwrap_or_default();
    let ours = details.iter().find_map(|any| Error::from_proto(any.to_msg::<v1::Error>().ok()?).ok());
    ours.unwrap_or_else(|| {
        let reason = match status.code() {
            Code::Unavailable | Code::Cancelled | Code::Unknown | Code::DeadlineExceeded => {
                Reason::Unavailable
            }
            Code::Internal if std::error::Error::source(status).is_some() => Reason::Unavailable,
            Code::ResourceExhausted => Reason::ResourceExhausted,
            Code::OutOfRange => Reason::TooLarge,
            Code::Unauthenticated => Reason::Unauthenticated,
            Code::PermissionDenied => Reason::PermissionDenied,
            Code::Unimplemented => Reason::NotFound,
            _ => Reason::Internal,
        };
        Error::new(reason, status.message())
    })
}

fn encode_details(error: &Error) -> Vec<u8> {
    let any = |type_url: &str, value| Any { type_url: format!("type.googleapis.com/{type_url}"), value };
    let info =
        pb::ErrorInfo { reason: error.reason.to_string(), domain: "interlog".into(), ..Default::default() };
    let mut details = vec![any("google.rpc.ErrorInfo", info.encode_to_vec())];
    if !error.fields.is_empty() {
        let violation = |(field, description)| pb::bad_request::FieldViolation {
            field,
            description,
            ..Default::default()
        };
        let fields =
            pb::BadRequest { field_violations: error.fields.clone().into_iter().map(violation).collect() };
        details.push(any("google.rpc.BadRequest", fields.encode_to_vec()));
    }
    details.push(any(&v1::Error::full_name(), error.clone().into_proto().encode_to_vec()));
    pb::Status { code: grpc_code(error.reason).into(), message: error.message.clone(), details }
        .encode_to_vec()
}

/// Keeps who, when and what state. `WaitPart` has the rest.
fn drop_values(error: &mut Error) {
    let Some(part) = error.part.as_deref_mut() else { return };
    let Part { session, part: number, turn, kind, state, opened_at, opened_by, call_id, tool, .. } =
        part.clone();
    let Part { require_confirmation, edited, approved_by, approved_at, settled_by, settled_at, .. } =
        part.clone();
    let call_id = call_id.filter(|id| id.len() <= TEXT_BYTES);
    let opened = Part {
        session,
        part: number,
        turn,
        kind,
        state,
        opened_at,
        opened_by,
        call_id,
        tool,
        ..Part::default()
    };
    *part = Part { require_confirmation, edited, approved_by, approved_at, settled_by, settled_at, ..opened };
}

fn shorten_fields(error: &mut Error) {
    let mut fields: Vec<_> = std::mem::take(&mut error.fields).into_iter().take(MOST_FIELDS).collect();
    for (name, fault) in &mut fields {
        cut(name, 40);
        cut(fault, 70);
    }
    error.fields.extend(fields);
}

fn cut(text: &mut String, bytes: usize) {
    if text.len() > bytes {
        text.truncate(text.floor_char_boundary(bytes));
        text.push('…');
    }
}

#[cfg(test)]
mod tests {
    use interlog_core::model::{Json, PartState};
    use tonic_types::StatusExt;

    use super::*;

    #[test]
    fn every_reason_survives_a_status() {
        for &reason in Reason::ALL {
            let error = Error::field(reason, "n", "is wrong");
            let status = to_status(error.clone());
            assert_eq!(from_status(&status), error);
            assert_eq!(status.get_details_error_info().unwrap().reason, reason.as_str());
            assert_eq!(status.get_details_bad_request().unwrap().field_violations[0].field, "n");
        }
    }

    #[test]
    fn a_huge_part_still_shows_the_winner() {
        let winner =
            Part { state: Some(PartState::Submitted), settled_by: Some("ada".into()), ..Part::default() };
        let (output, call_id) = (Some(Json::string(&"x".repeat(100_000))), Some("c".repeat(4_096)));
        let part = Part { output, call_id, ..winner.clone() };
        let status =
            to_status(Error { part: Some(part.into()), ..Error::new(Reason::AlreadySettled, "late") });
        assert!(status.details().len() <= DETAILS_BYTES);
        assert_eq!(from_status(&status).part, Some(winner.into()));
    }
}
