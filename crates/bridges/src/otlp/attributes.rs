//! Setting attributes. Each is bounded, so that no span is too large to send.

use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, ArrayValue, KeyValue};

const TEXT_BYTES: usize = 8 << 10;
const LIST_ITEMS: usize = 64;

/// A key that is set again gets the new value. `None` sets nothing.
pub(super) trait Attributes {
    fn set(&mut self, key: &str, value: Option<Value>) -> &mut Self;

    fn text<'a>(&mut self, key: &str, text: impl Into<Option<&'a str>>) -> &mut Self {
        self.set(key, text.into().map(|text| Value::StringValue(cut(text))))
    }

    fn number(&mut self, key: &str, number: impl Into<Option<u64>>) -> &mut Self {
        self.set(key, number.into().map(|number| Value::IntValue(number.try_into().unwrap_or(i64::MAX))))
    }

    /// Set only where it holds.
    fn flag(&mut self, key: &str, holds: bool) -> &mut Self {
        self.set(key, holds.then_some(Value::BoolValue(true)))
    }

    fn list(&mut self, key: &str, items: &[String]) -> &mut Self {
        let item = |text: &String| AnyValue { value: Some(Value::StringValue(cut(text))) };
        let values = items.iter().take(LIST_ITEMS).map(item).collect();
        self.set(key, (!items.is_empty()).then_some(Value::ArrayValue(ArrayValue { values })))
    }
}

impl Attributes for Vec<KeyValue> {
    fn set(&mut self, key: &str, value: Option<Value>) -> &mut Self {
        if value.is_some() {
            self.retain(|attribute| attribute.key != key);
            self.push(KeyValue {
                key: key.to_owned(),
                value: Some(AnyValue { value }),
                ..KeyValue::default()
            });
        }
        self
    }
}

pub(super) fn cut(text: &str) -> String {
    if text.len() <= TEXT_BYTES {
        return text.to_owned();
    }
    format!("{}…", text.get(..text.floor_char_boundary(TEXT_BYTES)).unwrap_or_default())
}
