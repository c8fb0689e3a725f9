//! Fetching and working out what the policy and the owners need for a batch, with no session locked.

use std::collections::HashSet;
use std::sync::Arc;

use interlog_core::model::{Error, Reason, Result};
use interlog_core::{Batch, Need};

use crate::quotas::{Account, Quotas};
use crate::sessions::{SessionEntry, Sessions};

/// Rules are evaluated in the token's turn, so a costly call holds up nobody else.
pub(super) async fn meet(
    need: Need,
    mut batch: Batch,
    entry: &Arc<SessionEntry>,
    sessions: &Sessions,
    (quotas, account): (&Quotas, &Arc<Account>),
) -> Result<Batch> {
    match need {
        Need::Owner(session, owners) => {
            let owner = sessions.owner(&session, &owners).await?;
            batch.note_owner(session, owner);
            Ok(batch)
        }
        Need::Requester(parent) => {
            let requester = requester_of(sessions, parent.clone()).await?;
            batch.inherit(parent, requester);
            Ok(batch)
        }
        Need::NewCalls(settings) => {
            quotas.in_turn(account, move || batch.judge_new_calls(settings).map(|()| batch)).await?
        }
        Need::HeldCall(projection) => {
            // Its events may not be stored yet. If they are taken back instead, the batch begins again.
            let epoch = entry.progress().epoch;
            entry.read(|_| ()).await?;
            let held = match entry.build(projection).await {
                Err(_) if entry.progress().epoch != epoch => return Ok(batch),
                held => held?,
            };
            quotas.in_turn(account, move || batch.judge_held_call(&held).map(|()| batch)).await?
        }
        _ => Err(Error::new(Reason::Internal, "a batch needs what the engine cannot give")),
    }
}

/// That of this session, or of the nearest above it that has one.
async fn requester_of(sessions: &Sessions, name: String) -> Result<Option<String>> {
    // Sessions name their own parents, so there can be a loop.
    let (mut next, mut seen) = (Some(name), HashSet::new());
    while let Some(name) = next.filter(|name| seen.insert(name.clone())) {
        let found = async {
            let entry = sessions.fresh_entry(&name).await?;
            entry
                .read(|session| (session.settings().requester.clone(), session.settings().parent.clone()))
                .await
        };
        next = match found.await {
            Ok((Some(requester), _)) => return Ok(Some(requester)),
            Ok((None, parent)) => parent,
            Err(error) if matches!(error.reason, Reason::SessionErased | Reason::DataLoss) => None,
            Err(error) => return Err(error),
        };
    }
    Ok(None)
}
