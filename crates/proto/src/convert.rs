//! How the parts of a message convert: scalars, containers, and macros for enums and messages.

use std::collections::BTreeMap;

use interlog_core::model::{
    Amount, AuditAction, Error, EventType, HitPlace, Json, Quantity, Reason, Role, Time, TokenState,
};
use prost_types::Timestamp;

/// A core type that travels as the protobuf type `P`.
pub trait Convert<P>: Sized {
    /// Always succeeds.
    fn into_proto(self) -> P;

    /// Fails where protobuf allows more than the core does.
    fn from_proto(proto: P) -> Result<Self, Malformed>;
}

/// A message that the core has no value for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Malformed {
    field: String,
    fault: String,
    event: Option<(usize, Option<EventType>)>,
    /// It may be sound in a later release.
    is_unknown: bool,
}

impl Malformed {
    /// A fault in the value at hand.
    pub fn new(fault: impl Into<String>) -> Self {
        Self { field: String::new(), fault: fault.into(), event: None, is_unknown: false }
    }

    pub(crate) fn unknown(number: i32) -> Self {
        Self { is_unknown: true, ..Self::new(format!("has the unknown value {number}")) }
    }

    /// For a reader, who passes over what it does not know.
    pub(crate) fn pass_over<T>(self, stand_in: T) -> Result<T, Self> {
        if self.is_unknown { Ok(stand_in) } else { Err(self) }
    }

    pub(crate) fn missing() -> Self {
        Self::new("is required")
    }

    pub(crate) fn in_field(mut self, field: &str) -> Self {
        let dot = if self.field.is_empty() { "" } else { "." };
        self.field = format!("{}{dot}{}", field.trim_start_matches("r#"), self.field);
        self
    }

    pub(crate) fn in_event(self, index: usize, kind: Option<EventType>) -> Self {
        Self { event: Some((index, kind)), ..self }
    }
}

impl std::fmt::Display for Malformed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.field, self.fault)
    }
}

impl std::error::Error for Malformed {}

/// As the answer to a malformed request.
impl From<Malformed> for Error {
    fn from(Malformed { field, fault, event, .. }: Malformed) -> Self {
        match event {
            Some((index, kind)) => Self::field(Reason::InvalidEvent, &field, fault).in_event(index, kind),
            None => Self::field(Reason::InvalidRequest, &field, fault),
        }
    }
}

macro_rules! unchanged {
    ($($type:ty),+) => {$(
        impl Convert<$type> for $type {
            fn into_proto(self) -> Self {
                self
            }

            fn from_proto(proto: Self) -> Result<Self, Malformed> {
                Ok(proto)
            }
        }
    )+};
}

unchanged!(bool, f64, u32, u64, String);

impl Convert<f64> for Amount {
    fn into_proto(self) -> f64 {
        self.0
    }

    fn from_proto(amount: f64) -> Result<Self, Malformed> {
        Ok(Self(amount))
    }
}

impl Convert<String> for Json {
    fn into_proto(self) -> String {
        self.into()
    }

    fn from_proto(text: String) -> Result<Self, Malformed> {
        Self::new(text).map_err(|error| Malformed::new(format!("must be JSON text: {error}")))
    }
}

impl Convert<String> for Quantity {
    fn into_proto(self) -> String {
        self.to_string()
    }

    fn from_proto(text: String) -> Result<Self, Malformed> {
        text.parse::<Self>().map_err(|fault| Malformed::new(fault.to_string()))
    }
}

impl Convert<String> for EventType {
    fn into_proto(self) -> String {
        self.as_str().to_owned()
    }

    fn from_proto(name: String) -> Result<Self, Malformed> {
        name.parse().map_err(|unknown: interlog_core::UnknownName| Malformed::new(unknown.to_string()))
    }
}

/// Lists that may grow, so they travel by name.
macro_rules! open_names {
    ($($type:ty),+) => {$(
        impl Convert<String> for $type {
            fn into_proto(self) -> String {
                self.as_str().to_owned()
            }

            fn from_proto(name: String) -> Result<Self, Malformed> {
                Ok(name.parse().unwrap_or_default())
            }
        }
    )+};
}

open_names!(AuditAction, HitPlace, Role, TokenState);

impl Convert<Timestamp> for Time {
    fn into_proto(self) -> Timestamp {
        let millis = self.as_millis().cast_signed();
        Timestamp { seconds: millis / 1_000, nanos: (millis % 1_000) as i32 * 1_000_000 }
    }

    fn from_proto(Timestamp { seconds, nanos }: Timestamp) -> Result<Self, Malformed> {
        let millis = seconds.saturating_mul(1_000).saturating_add(i64::from(nanos / 1_000_000));
        millis.try_into().map(Self::from_millis).map_err(|_| Malformed::new("is before 1970"))
    }
}

impl<P, T: Convert<P>> Convert<Option<P>> for Option<T> {
    fn into_proto(self) -> Option<P> {
        self.map(T::into_proto)
    }

    fn from_proto(proto: Option<P>) -> Result<Self, Malformed> {
        proto.map(T::from_proto).transpose()
    }
}

impl<P, T: Convert<P>> Convert<Box<P>> for Box<T> {
    fn into_proto(self) -> Box<P> {
        Box::new(T::into_proto(*self))
    }

    fn from_proto(proto: Box<P>) -> Result<Self, Malformed> {
        T::from_proto(*proto).map(Box::new)
    }
}

impl<P, T: Convert<P>> Convert<Vec<P>> for Vec<T> {
    fn into_proto(self) -> Vec<P> {
        self.into_iter().map(T::into_proto).collect()
    }

    fn from_proto(proto: Vec<P>) -> Result<Self, Malformed> {
        proto.into_iter().map(T::from_proto).collect()
    }
}

impl<P, T: Convert<P>> Convert<BTreeMap<String, P>> for BTreeMap<String, T> {
    fn into_proto(self) -> BTreeMap<String, P> {
        self.into_iter().map(|(key, value)| (key, value.into_proto())).collect()
    }

    fn from_proto(proto: BTreeMap<String, P>) -> Result<Self, Malformed> {
        proto.into_iter().map(|(key, value)| Ok((key, T::from_proto(value)?))).collect()
    }
}

/// Protobuf makes every message field optional, also those that the core always has.
macro_rules! required {
    ($core:ty => $proto:ty) => {
        impl Convert<Option<$proto>> for $core {
            fn into_proto(self) -> Option<$proto> {
                Some(self.into_proto())
            }

            fn from_proto(proto: Option<$proto>) -> Result<Self, Malformed> {
                Self::from_proto(proto.ok_or_else(Malformed::missing)?)
            }
        }
    };
}

required!(Time => Timestamp);

/// Enums whose variants have the same names on both sides.
macro_rules! enums {
    ($($name:ident { $($variant:ident)+ })+) => {$(
        impl Convert<i32> for model::$name {
            fn into_proto(self) -> i32 {
                match self {
                    $(Self::$variant => v1::$name::$variant.into()),+
                }
            }

            fn from_proto(number: i32) -> Result<Self, Malformed> {
                match v1::$name::try_from(number) {
                    $(Ok(v1::$name::$variant) => Ok(Self::$variant),)+
                    Ok(v1::$name::Unspecified) => Err(Malformed::missing()),
                    Err(_) => Err(Malformed::unknown(number)),
                }
            }
        }
    )+};
}

/// Messages whose fields have the same names on both sides. A field left out does not compile.
///
/// `..` marks a type that can grow. `field(value)` is for a reply: an unknown enum value there reads as `value`.
macro_rules! messages {
    ($($name:ident { $($field:ident $(($stand_in:expr))?)+ $(.. $($grows:ident)?)? })+) => {$(
        impl Convert<v1::$name> for model::$name {
            fn into_proto(self) -> v1::$name {
                v1::$name { $($field: self.$field.into_proto()),+ }
            }

            fn from_proto(proto: v1::$name) -> Result<Self, Malformed> {
                Ok(Self {
                    $($field: Convert::from_proto(proto.$field)
                        $(.or_else(|fault| fault.pass_over($stand_in)))?
                        .map_err(|fault| fault.in_field(stringify!($field)))?,)+
                    $(_non_exhaustive: ($($grows)?),)?
                })
            }
        }
    )+};
}

pub(crate) use {enums, messages, required};
