//! The length of a value as JSON, which limits and budgets go by, without writing it.

use std::fmt;

use serde::ser::{self, Impossible, Serialize, Serializer};

use super::scan::plain_length;

/// What `serde_json::to_string` would give. That parses each [`Json`](super::Json) again, so it is left the rare shapes.
pub(crate) fn json_bytes(value: &impl Serialize) -> usize {
    value
        .serialize(Measure)
        .unwrap_or_else(|_| serde_json::to_vec(value).map_or(usize::MAX, |json| json.len()))
}

type Length = Result<usize, fmt::Error>;

struct Measure;

/// The members of an object or a list so far, each with a byte for the comma or bracket after it.
struct Members(usize);

impl Members {
    fn add(&mut self, key: usize, value: &(impl Serialize + ?Sized)) -> Result<(), fmt::Error> {
        self.0 += key + value.serialize(Measure)? + 1;
        Ok(())
    }

    fn in_brackets(self) -> Length {
        Ok(self.0.max(1) + 1)
    }
}

macro_rules! unmeasured {
    ($($method:ident($($parameter:ty),*) -> $output:ty;)+) => {$(
        fn $method(self, $(_: $parameter),*) -> Result<$output, fmt::Error> {
            Err(fmt::Error)
        }
    )+};
}

impl Serializer for Measure {
    type Ok = usize;
    type Error = fmt::Error;
    type SerializeSeq = Members;
    type SerializeMap = Members;
    type SerializeStruct = Members;
    type SerializeTuple = Impossible<usize, fmt::Error>;
    type SerializeTupleStruct = Self::SerializeTuple;
    type SerializeTupleVariant = Self::SerializeTuple;
    type SerializeStructVariant = Self::SerializeTuple;

    /// So that a [`Json`](super::Json) hands over its text as bytes. A `Quantity` then comes as a tuple that is not its
    /// JSON, so tuples must stay unmeasured.
    fn is_human_readable(&self) -> bool {
        false
    }

    fn serialize_bytes(self, json: &[u8]) -> Length {
        Ok(json.len())
    }

    fn serialize_str(self, text: &str) -> Length {
        let (mut length, mut rest) = (text.len() + 2, text.as_bytes());
        while let Some([escaped, after @ ..]) = rest.get(plain_length(rest)..) {
            length += if b"\"\\\x08\x0c\n\r\t".contains(escaped) { 1 } else { r"u001f".len() };
            rest = after;
        }
        Ok(length)
    }

    fn serialize_bool(self, value: bool) -> Length {
        Ok(if value { "true" } else { "false" }.len())
    }

    fn serialize_u64(self, number: u64) -> Length {
        Ok(number.checked_ilog10().unwrap_or(0) as usize + 1)
    }

    fn serialize_u32(self, number: u32) -> Length {
        self.serialize_u64(number.into())
    }

    fn serialize_none(self) -> Length {
        Ok("null".len())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Length {
        value.serialize(self)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, name: &str) -> Length {
        Ok(name.len() + 2)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Length {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        name: &str,
        value: &T,
    ) -> Length {
        Ok(name.len() + r#"{"":}"#.len() + value.serialize(self)?)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Members, fmt::Error> {
        Ok(Members(0))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Members, fmt::Error> {
        Ok(Members(0))
    }

    fn serialize_struct(self, name: &str, _: usize) -> Result<Members, fmt::Error> {
        // serde_json passes its raw values as structs with such a name.
        if name.starts_with('$') { Err(fmt::Error) } else { Ok(Members(0)) }
    }

    unmeasured! {
        serialize_i8(i8) -> usize;
        serialize_i16(i16) -> usize;
        serialize_i32(i32) -> usize;
        serialize_i64(i64) -> usize;
        serialize_u8(u8) -> usize;
        serialize_u16(u16) -> usize;
        serialize_f32(f32) -> usize;
        serialize_f64(f64) -> usize;
        serialize_char(char) -> usize;
        serialize_unit() -> usize;
        serialize_unit_struct(&str) -> usize;
        serialize_tuple(usize) -> Self::SerializeTuple;
        serialize_tuple_struct(&str, usize) -> Self::SerializeTuple;
        serialize_tuple_variant(&str, u32, &str, usize) -> Self::SerializeTuple;
        serialize_struct_variant(&str, u32, &str, usize) -> Self::SerializeTuple;
    }
}

impl ser::SerializeSeq for Members {
    type Ok = usize;
    type Error = fmt::Error;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<(), fmt::Error> {
        self.add(0, item)
    }

    fn end(self) -> Length {
        self.in_brackets()
    }
}

impl ser::SerializeMap for Members {
    type Ok = usize;
    type Error = fmt::Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), fmt::Error> {
        self.add(0, key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), fmt::Error> {
        self.add(0, value)
    }

    fn end(self) -> Length {
        self.in_brackets()
    }
}

impl ser::SerializeStruct for Members {
    type Ok = usize;
    type Error = fmt::Error;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) -> Result<(), fmt::Error> {
        self.add(name.len() + r#""":"#.len(), value)
    }

    fn end(self) -> Length {
        self.in_brackets()
    }
}
