//! The conversions of the core's released shapes, by way of their twins in the model.

use interlog_core::{self as released, model};

use crate::convert::{Convert, Malformed};
use crate::{status, v1};

macro_rules! by_way_of_the_model {
    ($($name:ident $(=> $proto:ty)?,)+) => {
        $(by_way_of_the_model!(@ $name $($proto)?);)+
    };
    (@ $name:ident) => {
        by_way_of_the_model!(@ $name v1::$name);
    };
    (@ $name:ident $proto:ty) => {
        impl Convert<$proto> for released::$name {
            fn into_proto(self) -> $proto {
                model::$name::from(self).into_proto()
            }

            fn from_proto(proto: $proto) -> Result<Self, Malformed> {
                model::$name::from_proto(proto).map(Self::from)
            }
        }
    };
}

by_way_of_the_model! {
    SessionConfigured, TurnStarted, TurnEnded, Text, RenderHint, ToolStarted, ToolClaimed, ToolEnded, Elicitation,
    Answer, PartClosed, Feedback, ToolRequested, SessionClosed, NewEvent, Event, Ruling, Part, Turn, Settings, View,
    Change, SessionInfo, Update, Error, AppendRequest, TailRequest, GetSessionRequest, ReadEventsRequest,
    LookupRequest, WaitPartRequest, WatchRequest, ListPendingRequest, ListSessionsRequest, GetStatsRequest,
    AppendResponse, AppendResult, ReadEventsResponse, LookupResponse, ListPendingResponse, ListSessionsResponse,
    ImportResponse, ImportResult, GetStatsResponse,
    EventType => String, TailFrame => v1::TailResponse, WatchFrame => v1::watch_response::Frame,
    Data => Option<v1::new_event::Data>, Data => Option<v1::event::Data>, Event => Option<v1::Event>,
    Change => Option<v1::Change>, Settings => Option<v1::Settings>, Part => Option<v1::Part>,
    View => Option<v1::View>, AppendRequest => Option<v1::AppendRequest>,
}

impl Convert<v1::AppendStreamResponse> for released::Result<released::AppendResponse> {
    fn into_proto(self) -> v1::AppendStreamResponse {
        self.map(model::AppendResponse::from).map_err(model::Error::from).into_proto()
    }

    fn from_proto(proto: v1::AppendStreamResponse) -> Result<Self, Malformed> {
        Ok(model::Result::<model::AppendResponse>::from_proto(proto)?.map(Into::into).map_err(Into::into))
    }
}

impl From<Malformed> for released::Error {
    fn from(fault: Malformed) -> Self {
        model::Error::from(fault).into()
    }
}

/// As [`to_status`](crate::to_status), for an error of the released shape.
pub fn status_from_error(error: released::Error) -> tonic::Status {
    status::to_status(error.into())
}

/// As [`from_status`](crate::from_status), in the released shape.
pub fn error_from_status(status: &tonic::Status) -> released::Error {
    status::from_status(status).into()
}
