//! Whether an agent may write to a session. It is checked with the decision, so of two that create one, one loses.

use super::Need;
use crate::access::{Fence, Owner};
use crate::model::{Error, Reason, Result};
use crate::{Batch, Session};

impl Session {
    pub(super) fn owner_to_ask(&self, batch: &Batch) -> Option<Need> {
        let fence = batch.fence.as_deref()?;
        let mut parents = self.owner(fence).err().into_iter().chain(batch.new_parents());
        let unknown = parents.find(|parent| fence.owner_of(parent).is_none())?;
        Some(Need::Owner(unknown.to_owned(), fence.owners.clone()))
    }

    pub(super) fn check_owner(&self, batch: &Batch) -> Result<()> {
        let Some(fence) = batch.fence.as_deref() else { return Ok(()) };
        let unasked = || Error::new(Reason::Internal, "a batch was admitted without its session's owner");
        fence.check(&batch.actor, &self.owner(fence).map_err(|_| unasked())?)?;
        batch.new_parents().try_for_each(|parent| {
            let checked = fence.check_parent(&batch.actor, fence.owner_of(parent).ok_or_else(unasked)?);
            checked.map_err(|error| Error::field(error.reason, "parent", error.message))
        })
    }

    /// Its owner, or else the parent whose owner must be known first.
    fn owner(&self, fence: &Fence) -> Result<Owner, &str> {
        Ok(match (self.head.creator.as_deref(), self.settings().parent.as_deref()) {
            (None, _) => Owner::Unclaimed,
            (Some(creator), _) if fence.owners.contains(creator) => Owner::Token(creator.to_owned()),
            (_, None) => Owner::Nobody,
            (_, Some(parent)) => match fence.owner_of(parent).ok_or(parent)? {
                Owner::Unclaimed => Owner::Nobody,
                owner => owner.clone(),
            },
        })
    }
}
