//! One level of a JSON object, whose values stay as they were written.

use std::fmt;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

use interlog_core::json::Node;
use interlog_core::model::Json;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Keys in their order, repeats included.
#[derive(Debug, Clone, Default)]
pub struct Object(Vec<(String, Json)>);

/// The JSON of a value that is known to have one.
pub fn json(value: &(impl Serialize + ?Sized)) -> Json {
    Json::of(value).unwrap_or_else(|_| Json::from(&Node::Null))
}

/// Equal for equal values within this process. Key order and the spelling of JSON do not count.
pub fn fingerprint(value: impl Hash) -> u64 {
    static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEYS.hash_one(value)
}

impl Object {
    pub fn new() -> Self {
        Self::default()
    }

    /// None if the value is no object.
    pub fn of(value: &Json) -> Option<Self> {
        value.read().ok()
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Json)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries().any(|(name, _)| name == key)
    }

    /// The value under a key, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.0.iter().rfind(|(name, _)| name == key).map(|(_, value)| value).filter(|value| !value.is_null())
    }

    /// The value under a key, if it has the type asked for.
    pub fn read<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Option<T> {
        self.get(key)?.read().ok()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.read(key)
    }

    /// The object under a key; empty if there is none.
    pub fn object(&self, key: &str) -> Self {
        self.read(key).unwrap_or_default()
    }

    /// Sets a value. A key that is there already keeps its place.
    pub fn with(mut self, key: &str, value: &(impl Serialize + ?Sized)) -> Self {
        match self.0.iter_mut().rfind(|(name, _)| name == key) {
            Some((_, old)) => *old = json(value),
            None => self.0.push((key.to_owned(), json(value))),
        }
        self
    }

    /// Sets a value, and puts it before the others.
    pub fn with_first(self, key: &str, value: &impl Serialize) -> Self {
        Self(std::iter::once((key.to_owned(), json(value))).chain(self.without(key).0).collect())
    }

    /// Sets a value, or removes the key if there is none.
    pub fn with_optional(self, key: &str, value: Option<&impl Serialize>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self.without(key),
        }
    }

    pub fn without(mut self, key: &str) -> Self {
        self.0.retain(|(name, _)| name != key);
        self
    }

    /// Only these of its keys.
    pub fn only(&self, keys: &[&str]) -> Self {
        Self(self.0.iter().filter(|(name, _)| keys.contains(&name.as_str())).cloned().collect())
    }

    /// Changes the object under a key, which starts empty if there is none.
    pub fn edit(self, key: &str, change: impl FnOnce(Self) -> Self) -> Self {
        let changed = change(self.object(key));
        self.with(key, &changed)
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.entries())
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries;

        impl<'de> Visitor<'de> for Entries {
            type Value = Object;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a JSON object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Object, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Object)
            }
        }

        deserializer.deserialize_map(Entries)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_leaves_the_other_values_as_they_were_written() {
        let text = r#"{"z":9007199254740993,"m":{"b":1.10,"a":"\u00e9"},"a":1e400}"#;
        let object: Object = serde_json::from_str(text).unwrap();
        let edited = object.edit("m", |inner| inner.with("b", &2).with("c", &true));
        assert_eq!(
            json(&edited).as_str(),
            r#"{"z":9007199254740993,"m":{"b":2,"a":"\u00e9","c":true},"a":1e400}"#
        );
    }
}
