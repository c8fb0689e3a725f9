//! How a released shape converts to its twin in the model, and back.

use std::collections::BTreeMap;

use crate::model::{self, *};

/// A type that stands for a type of the model: a released shape, a container of them, or one that both share.
pub(super) trait Twin {
    type Model;

    fn into_model(self) -> Self::Model;
    fn from_model(model: Self::Model) -> Self;
}

macro_rules! shared {
    ($($type:ty),+) => {$(
        impl Twin for $type {
            type Model = Self;

            fn into_model(self) -> Self {
                self
            }

            fn from_model(model: Self) -> Self {
                model
            }
        }
    )+};
}

shared!(bool, u32, u64, String, Json, Time, TextMap, BTreeMap<String, Json>, BTreeMap<String, Vec<String>>);
shared!(Action, Capture, Channel, ElicitationKind, Origin, PartKind, PartState, Rating, Reason);
shared!(SessionOrder, SessionState, Approval, Field, Form, Guidance, PermissionOption, TextDelta);
shared!(ApprovalStats, DegradationStats, FeedbackStats, MissingTool, QuestionStats, ToolStats);

macro_rules! containers {
    ($($container:ident: |$all:ident, $each:ident| $map:expr;)+) => {$(
        impl<T: Twin> Twin for $container<T> {
            type Model = $container<T::Model>;

            fn into_model(self) -> Self::Model {
                let ($all, $each) = (self, T::into_model);
                $map
            }

            fn from_model(model: Self::Model) -> Self {
                let ($all, $each) = (model, T::from_model);
                $map
            }
        }
    )+};
}

containers! {
    Option: |all, each| all.map(each);
    Vec: |all, each| all.into_iter().map(each).collect();
    Box: |all, each| Box::new(each(*all));
}

/// A value of the model with every field empty, for those that a released shape lacks.
pub(super) trait Blank {
    fn blank() -> Self;
}

impl<T: Default> Blank for T {
    fn blank() -> Self {
        Self::default()
    }
}

macro_rules! blanks {
    ($($name:ident = $blank:expr;)+) => {$(
        impl Blank for model::$name {
            fn blank() -> Self {
                $blank
            }
        }
    )+};
}

blanks! {
    RenderHint = Self::new(Json::empty_object());
    Answer = Self::new(0, Action::Cancel);
    PartClosed = Self::new(0, PartState::Withdrawn);
    Feedback = Self::new(Rating::Failed);
    NewEvent = Self::new(TurnEnded::default());
    Event = Self::new(TurnEnded::default());
    Update = Self { event: Event::blank(), change: Change::default(), _non_exhaustive: () };
    Error = Self::new(Reason::Internal, "");
    TailFrame = Self::new(String::new(), TailItem::Heartbeat {});
}

macro_rules! both_ways {
    ($name:ident, |$released:ident| $into_model:expr, |$current:ident| $from_model:expr) => {
        impl From<$name> for model::$name {
            fn from($released: $name) -> Self {
                $into_model
            }
        }

        impl From<model::$name> for $name {
            fn from($current: model::$name) -> Self {
                $from_model
            }
        }

        impl Twin for $name {
            type Model = model::$name;

            fn into_model(self) -> model::$name {
                self.into()
            }

            fn from_model(model: model::$name) -> Self {
                model.into()
            }
        }
    };
}

macro_rules! structs {
    ($($name:ident $(($($derive:ident),+))? { $($field:ident: $type:ty),+ $(,)? })+) => {$(
        #[doc = concat!("[`model::", stringify!($name), "`] as it was first released.")]
        #[derive(Debug, Clone, PartialEq $($(, $derive)+)?)]
        pub struct $name {
            $(pub $field: $type),+
        }

        both_ways!(
            $name,
            |released| Self { $($field: released.$field.into_model(),)+ ..super::convert::Blank::blank() },
            |current| Self { $($field: Twin::from_model(current.$field)),+ }
        );
    )+};
}

/// `read_whole` is for what is sent: it fails rather than drop a later field, which may be a guard.
macro_rules! serde_as_model {
    (write: $($written:ident)+; read_whole: $($sent:ident)+; read: $($received:ident)+;) => {
        $(impl Serialize for $written {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                self.clone().into_model().serialize(serializer)
            }
        })+

        $(impl<'de> Deserialize<'de> for $sent {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let whole = super::convert::whole(model::$sent::deserialize(deserializer)?);
                whole.map_err(|error| de::Error::custom(error.message))
            }
        })+

        $(impl<'de> Deserialize<'de> for $received {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                model::$received::deserialize(deserializer).map(Self::from)
            }
        })+
    };
}

pub(super) use {both_ways, serde_as_model, structs};

/// The released shape of a value, unless that would lose any of it.
pub(super) fn whole<T: Twin<Model: Clone + PartialEq> + Clone>(current: T::Model) -> Result<T> {
    let released = T::from_model(current.clone());
    let fault = "it has a field that this type lacks; use the type of the same name in `model`";
    (released.clone().into_model() == current)
        .then_some(released)
        .ok_or(Error::new(Reason::InvalidEvent, fault))
}
