//! A change to nested settings, as before and after.

use std::collections::{HashMap, HashSet};

use super::source::Source;
use crate::model::Json;
use crate::model::json::Node;

/// Each setting repeats its whole path, so what lies below a longer one is shown as one value.
const LONGEST_PATH: usize = 200;

/// A change to nested settings.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Config {
    /// Its heading.
    pub title: Option<String>,
    /// Every setting of either side, changed or not.
    pub settings: Vec<Setting>,
}

/// One value of the settings.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Setting {
    /// Its keys, joined by dots. A key that is no plain word is quoted.
    pub path: String,
    /// `None` if it is added.
    pub before: Option<Json>,
    /// `None` if it is removed.
    pub after: Option<Json>,
}

impl Setting {
    /// Whether the two sides differ.
    pub fn is_changed(&self) -> bool {
        self.before != self.after
    }
}

impl Config {
    pub(super) fn read(source: &mut Source) -> Option<Self> {
        let object = |node: &Node| {
            (matches!(node, Node::Object(_)) && node.repeated_key().is_none())
                .then(|| node.clone().into_owned())
        };
        let (before, after) = (source.take(&["before"], object)?, source.take(&["after"], object)?);
        let mut settings = Vec::new();
        compare("", entries(&before)?, entries(&after)?, &mut settings);
        Some(Self { title: source.text(&["title"]), settings })
    }
}

type Entries<'a> = Vec<(&'a str, &'a Node<'a>)>;

fn entries<'a>(node: &'a Node) -> Option<Entries<'a>> {
    let Node::Object(entries) = node else { return None };
    Some(entries.iter().map(|(key, value)| (key.as_ref(), value)).collect())
}

fn compare(above: &str, before: Entries, after: Entries, settings: &mut Vec<Setting>) {
    let mut seen = HashSet::new();
    let keys: Vec<_> =
        before.iter().chain(&after).map(|(key, _)| *key).filter(|key| seen.insert(*key)).collect();
    let (before, after): (HashMap<_, _>, HashMap<_, _>) =
        (before.into_iter().collect(), after.into_iter().collect());
    for key in keys {
        let is_word =
            !key.is_empty() && key.chars().all(|it| it.is_alphanumeric() || matches!(it, '_' | '-'));
        let name = if is_word { key.to_owned() } else { Json::string(key).into() };
        let path = if above.is_empty() { name } else { format!("{above}.{name}") };
        let (old, new) = (before.get(key).copied(), after.get(key).copied());
        // An empty object is a value, or nothing would show that it is there.
        let [olds, news] = [old, new].map(|side| {
            side.map_or(Some(Vec::new()), |side| entries(side).filter(|entries| !entries.is_empty()))
        });
        match olds.zip(news).filter(|_| path.len() <= LONGEST_PATH) {
            Some((olds, news)) => compare(&path, olds, news, settings),
            None => settings.push(Setting { path, before: old.map(Json::from), after: new.map(Json::from) }),
        }
    }
}
