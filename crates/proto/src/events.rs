//! An event's data as a oneof. That of `Event` never gains a case, so a later type has a field of its own there.

use interlog_core::model::{self, Data, PartState, Unrecognized};

use crate::convert::{Convert, Malformed};
use crate::v1;

macro_rules! event_data {
    (first: $($first:ident)+; later: $($later:ident = $field:ident)+;) => {
        event_data!(new_event: $($first)+ $($later)+, Self::Unrecognized(_) => None);
        event_data!(event: $($first)+, $(Self::$later(_))|+ | Self::Unrecognized(_) => stand_in());

        pub(crate) fn event_type(data: &v1::new_event::Data) -> model::EventType {
            match data {
                $(v1::new_event::Data::$first(_) => model::EventType::$first,)+
                $(v1::new_event::Data::$later(_) => model::EventType::$later,)+
            }
        }

        fn put_data(data: Data, event: &mut v1::Event) {
            if matches!(data, $(Data::$later(_))|+ | Data::Unrecognized(_)) {
                event.later_type = Some(data.type_name().to_owned());
            }
            match data {
                $(Data::$later(data) => (event.data, event.$field) = (stand_in(), Some(data.into_proto())),)+
                data => event.data = data.into_proto(),
            }
        }

        fn take_data(event: &mut v1::Event) -> Result<Data, Malformed> {
            $(if let Some(data) = event.$field.take() {
                return Convert::from_proto(data).map(Data::$later);
            })+
            let unrecognized = |type_name| Data::Unrecognized(Unrecognized { type_name });
            match (event.data.take(), event.later_type.take()) {
                (known @ Some(_), None) => {
                    Data::from_proto(known).or_else(|fault| fault.pass_over(unrecognized(String::new())))
                }
                (_, later_type) => Ok(unrecognized(later_type.unwrap_or_default())),
            }
        }
    };
    ($oneof:ident: $($case:ident)+, $other:pat => $stand_in:expr) => {
        impl Convert<Option<v1::$oneof::Data>> for Data {
            fn into_proto(self) -> Option<v1::$oneof::Data> {
                match self {
                    $(Self::$case(data) => Some(v1::$oneof::Data::$case(data.into_proto())),)+
                    $other => $stand_in,
                }
            }

            fn from_proto(proto: Option<v1::$oneof::Data>) -> Result<Self, Malformed> {
                match proto.ok_or_else(Malformed::missing)? {
                    $(v1::$oneof::Data::$case(data) => Convert::from_proto(data).map(Self::$case)),+
                }
            }
        }
    };
}

event_data! {
    first: SessionConfigured TurnStarted TurnEnded Text RenderHint ToolStarted ToolClaimed ToolEnded
        Elicitation Answer PartClosed Feedback ToolRequested SessionClosed;
    later: ApprovalRevoked = approval_revoked ToolProgress = tool_progress;
}

/// What a released client reads in place of a later type. It changes nothing.
fn stand_in() -> Option<v1::event::Data> {
    Some(v1::event::Data::SessionConfigured(v1::SessionConfigured::default()))
}

impl Convert<v1::Event> for model::Event {
    fn into_proto(self) -> v1::Event {
        let Self {
            session,
            seq,
            turn,
            time,
            actor,
            id,
            data,
            part,
            state,
            continues,
            ruling,
            _non_exhaustive,
        } = self;
        let (time, state, ruling) = (time.into_proto(), state.into_proto(), ruling.into_proto());
        let mut event = v1::Event {
            session,
            seq,
            turn,
            time,
            actor,
            id,
            part,
            state,
            continues,
            ruling,
            ..v1::Event::default()
        };
        put_data(data, &mut event);
        event
    }

    fn from_proto(mut proto: v1::Event) -> Result<Self, Malformed> {
        let data = take_data(&mut proto).map_err(|fault| fault.in_field("data"))?;
        let v1::Event { session, seq, turn, time, actor, id, part, state, continues, ruling, .. } = proto;
        let time = Convert::from_proto(time).map_err(|fault| fault.in_field("time"))?;
        let state = Convert::from_proto(state)
            .or_else(|fault| fault.pass_over(Some(PartState::Unknown)))
            .map_err(|fault| fault.in_field("state"))?;
        let ruling = Convert::from_proto(ruling).map_err(|fault| fault.in_field("ruling"))?;
        Ok(Self {
            session,
            seq,
            turn,
            time,
            actor,
            id,
            data,
            part,
            state,
            continues,
            ruling,
            _non_exhaustive: (),
        })
    }
}
