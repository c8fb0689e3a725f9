//! Whose each session is.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use interlog_core::Principal;
use interlog_core::access::{Owner, Owners, TokenRecord};
use interlog_core::model::{Reason, Result};
use interlog_store::backend::Presence;
use parking_lot::Mutex;

use super::Sessions;
use crate::errors::{OrError, lost_events};

/// Past this many, they are all looked up afresh.
const CREATORS_KEPT: usize = 100_000;

#[derive(Default)]
pub(super) struct Ownership {
    /// With the tokens from which they were worked out.
    owners: Mutex<(Arc<[TokenRecord]>, Owners)>,
    /// By session. A name is never used again, so its creator never changes.
    creators: Mutex<HashMap<String, Arc<str>>>,
}

/// Tells which sessions a token with `own_sessions` may see in a list or the feed.
#[derive(Clone)]
pub(crate) struct Sight {
    sessions: Arc<Sessions>,
    reader: Principal,
}

impl Sessions {
    pub async fn owners(&self) -> Result<Owners> {
        let tokens = self.store().token_records().await.or_error()?;
        let mut known = self.ownership.owners.lock();
        if !Arc::ptr_eq(&known.0, &tokens) {
            *known = (tokens.clone(), TokenRecord::owners(&tokens));
        }
        Ok(known.1.clone())
    }

    pub async fn owner(&self, session: &str, owners: &Owners) -> Result<Owner> {
        // Sessions name their own parents, so there can be a loop.
        let (mut next, mut seen) = (Some(session.to_owned()), HashSet::new());
        while let Some(name) = next.filter(|name| seen.insert(name.clone())) {
            next = match self.store().session(&name).await.or_error()? {
                Presence::Absent if name == session => return Ok(Owner::Unclaimed),
                Presence::Absent | Presence::Erased => None,
                Presence::Live(summary) => match self.creator(name).await? {
                    creator if owners.contains(&*creator) => return Ok(Owner::Token(creator.to_string())),
                    _ => summary.parent,
                },
            };
        }
        Ok(Owner::Nobody)
    }

    async fn creator(&self, session: String) -> Result<Arc<str>> {
        if let Some(creator) = self.ownership.creators.lock().get(&session) {
            return Ok(creator.clone());
        }
        let creator: Arc<str> =
            self.log().fetch(&session, vec![1]).await?.pop().ok_or_else(lost_events)?.actor.into();
        let mut creators = self.ownership.creators.lock();
        if creators.len() >= CREATORS_KEPT {
            creators.clear();
        }
        creators.insert(session, creator.clone());
        Ok(creator)
    }
}

impl Sight {
    /// `None` for a reader whose reach a name alone tells.
    pub fn of(reader: &Principal, sessions: &Arc<Sessions>) -> Option<Self> {
        reader.is_confined().then(|| Self { sessions: sessions.clone(), reader: reader.clone() })
    }

    /// Fails if the session is another's. False if it is nobody's yet, since it has no event.
    pub async fn check(&self, session: &str) -> Result<bool> {
        let owner = self.sessions.owner(session, &self.sessions.owners().await?).await?;
        self.reader.may_read(&owner).map(|()| owner != Owner::Unclaimed)
    }

    /// Those of these items whose sessions it sees. With no sight, that is all of them.
    pub async fn filter<T>(sight: Option<&Self>, items: Vec<T>, session: fn(&T) -> &str) -> Result<Vec<T>> {
        let Some(sight) = sight else { return Ok(items) };
        let (mut verdicts, mut seen) = (HashMap::new(), Vec::new());
        for item in items {
            let name = session(&item).to_owned();
            if !verdicts.contains_key(&name) {
                verdicts.insert(name.clone(), sight.sees(&name).await?);
            }
            seen.extend((verdicts.get(&name) == Some(&true)).then_some(item));
        }
        Ok(seen)
    }

    async fn sees(&self, session: &str) -> Result<bool> {
        match self.check(session).await {
            Err(error)
                if matches!(
                    error.reason,
                    Reason::PermissionDenied | Reason::SessionErased | Reason::DataLoss
                ) =>
            {
                Ok(false)
            }
            // The empty name stands for no one session.
            outcome => outcome.map(|exists| exists || session.is_empty()),
        }
    }
}
