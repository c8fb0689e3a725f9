//! Filling a widget from a value, and keeping track of what is left of it.

use super::Widget;
use crate::model::Json;
use crate::model::json::Node;

/// A value from which a widget takes its fields.
pub(super) struct Source<'a> {
    /// What has not been taken.
    rest: Option<Node<'a>>,
    /// The render's map from a field to a key.
    names: Option<&'a Node<'a>>,
    renamed: Vec<String>,
    /// A value that `names` chose also stays under its own name.
    pub keeps_renamed: bool,
}

/// A widget, and what it does not show.
pub(super) struct Drawn {
    pub widget: Widget,
    pub rest: Option<Json>,
    pub legend: Option<String>,
}

/// A provider may send a value as a string that holds its JSON.
pub(super) fn draw(
    value: &Json,
    names: Option<&Node>,
    read: impl FnOnce(&mut Source) -> Option<Widget>,
) -> Option<Drawn> {
    let node = value.node().ok()?;
    let rest = Some(node.decoded().unwrap_or_else(|| node.clone()));
    let mut source = Source { rest, names, renamed: Vec::new(), keeps_renamed: false };
    let widget = read(&mut source)?;
    let rest = source.rest.filter(|rest| !matches!(rest, Node::Object(entries) if entries.is_empty()));
    let legend = (!source.renamed.is_empty()).then(|| source.renamed.join(", "));
    Some(Drawn { widget, rest: rest.as_ref().map(Json::from), legend })
}

impl Source<'_> {
    /// Forgets `names` if it passes over a field's usual key, or gives one field the key of another.
    pub fn check_names(&mut self, fields: &[&[&str]]) {
        let has = |key: &str| self.rest.as_ref().is_some_and(|rest| rest.get(key).is_some());
        let misleads = |keys: &&[&str]| {
            let chosen = keys.first().and_then(|field| self.names?.get(field)?.as_str());
            chosen.is_some_and(|chosen| {
                keys.iter().any(|key| *key != chosen && has(key))
                    || fields.iter().any(|other| other != keys && other.contains(&chosen))
            })
        };
        if fields.iter().any(misleads) {
            self.names = None;
        }
    }

    /// Takes a field, whose name is the first of `keys`, from under any of them. What `read` refuses stays.
    pub fn take<T>(&mut self, keys: &[&str], read: impl Fn(&Node) -> Option<T>) -> Option<T> {
        let Some(Node::Object(entries)) = &mut self.rest else { return None };
        let field = *keys.first()?;
        let chosen = self.names.and_then(|names| names.get(field)?.as_str());
        let (index, value) = chosen.as_ref().map_or(keys, std::slice::from_ref).iter().find_map(|key| {
            let (index, (_, value)) = entries.iter().enumerate().find(|(_, (name, _))| name == key)?;
            Some((index, read(value)?))
        })?;
        if !self.keeps_renamed || chosen.is_none_or(|key| keys.contains(&key)) {
            entries.remove(index);
        }
        self.renamed.extend(chosen.map(|key| format!("{field} is the argument {}", Json::string(key))));
        Some(value)
    }

    /// Takes the whole value.
    pub fn take_all<T>(&mut self, read: impl Fn(&Node) -> Option<T>) -> Option<T> {
        read(self.rest.as_ref()?).inspect(|_| self.rest = None)
    }

    /// Takes a field that is a string.
    pub fn text(&mut self, keys: &[&str]) -> Option<String> {
        self.take(keys, text)
    }
}

pub(super) fn text(node: &Node) -> Option<String> {
    node.as_str().map(str::to_owned)
}

pub(super) fn texts(node: &Node) -> Option<Vec<String>> {
    let Node::Array(items) = node else { return None };
    items.iter().map(text).collect()
}
