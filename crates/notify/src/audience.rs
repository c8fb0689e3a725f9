//! Whom a channel tells.

use std::collections::BTreeSet;

use interlog_core::model::{NoticeType, Part, Time};
use serde::Serialize;

use crate::channel::Kind;
use crate::people::Directory;
use crate::services::Service;

#[derive(Debug, Serialize)]
pub(crate) struct Audience {
    pub service: Service,
    /// These hear of everything.
    pub fixed: Vec<String>,
    /// Each person whom the part's rule names hears of it.
    pub approvers: bool,
    /// These hear of a part unless each of its approvers can be told.
    pub otherwise: Vec<String>,
}

impl Audience {
    /// The addresses for a letter about a part that came due at this time.
    pub fn of(&self, part: &Part, kind: &Kind, due: Time, directory: &Directory) -> BTreeSet<String> {
        let mut addresses = BTreeSet::from_iter(self.fixed.iter().cloned());
        if self.approvers {
            let (people, has_unnamed) = approvers(part, kind, due);
            let found = Vec::from_iter(people.iter().flat_map(|it| directory.address(it, self.service)));
            if has_unnamed || found.len() < people.len() {
                addresses.extend(self.otherwise.iter().cloned());
            }
            addresses.extend(found.into_iter().map(str::to_owned));
        }
        addresses
    }
}

/// The people to tell, and whether others may decide whose names are not known.
fn approvers<'a>(part: &'a Part, kind: &Kind, due: Time) -> (Vec<&'a str>, bool) {
    let Some(rule) = part.policy.as_deref().filter(|rule| !rule.approvers.is_empty()) else {
        return (Vec::new(), true);
    };
    let is_first = |person: &&str| rule.people.iter().any(|first| first == person);
    let groups = rule.provider_groups(due).count();
    match kind {
        Kind::Notice(NoticeType::PartEscalated) => {
            let added = part.yet_to_vote(due).into_iter().filter(|person| !is_first(person));
            (added.collect(), groups > rule.provider_groups(part.opened_at).count())
        }
        _ if kind.asks() => (part.yet_to_vote(due), groups > 0),
        _ => (rule.people.iter().map(String::as_str).chain(part.approvers()).collect(), groups > 0),
    }
}
