//! Work that a commit leaves for the background. It is noted by the committer, since the caller may have left.

use std::collections::BTreeSet;

use interlog_core::Session;
use interlog_core::model::{Data, Event, PartState};
use parking_lot::Mutex;
use tokio::sync::Notify;

/// Where to look for questions that have nobody left to answer to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum OrphanCheck {
    /// The session has ended.
    Below,
    /// The session is a subagent's, and may have a new question or a new parent.
    Above,
    /// Any session with a question may have lost its root unnoticed.
    Everywhere,
}

/// What one write leaves to do.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct FollowUp {
    pub has_deadline: bool,
    pub orphans: Option<OrphanCheck>,
}

impl FollowUp {
    /// Of events that the state has just taken in.
    pub fn of(session: &Session, events: &[Event]) -> Self {
        let closes = |event: &Event| matches!(event.data, Data::SessionClosed(_));
        let may_orphan =
            |event: &Event| event.ruling().settings.is_some() || event.state.is_some_and(PartState::is_held);
        let orphans = if events.iter().any(closes) {
            Some(OrphanCheck::Below)
        } else {
            (session.settings().parent.is_some() && events.iter().any(may_orphan))
                .then_some(OrphanCheck::Above)
        };
        Self { has_deadline: events.iter().any(|event| event.ruling().expires_at.is_some()), orphans }
    }

    pub fn and(self, later: Self) -> Self {
        Self {
            has_deadline: self.has_deadline || later.has_deadline,
            orphans: later.orphans.or(self.orphans),
        }
    }
}

#[derive(Default)]
pub(crate) struct FollowUps {
    pub new_deadline: Notify,
    pub new_tombstone: Notify,
    orphan_checks: Mutex<BTreeSet<(OrphanCheck, String)>>,
    new_orphan_check: Notify,
}

impl FollowUps {
    pub(super) fn add(&self, session: &str, FollowUp { has_deadline, orphans }: FollowUp) {
        if has_deadline {
            self.new_deadline.notify_one();
        }
        orphans.into_iter().for_each(|check| self.check_orphans(session, check));
    }

    pub fn check_orphans(&self, session: &str, check: OrphanCheck) {
        self.orphan_checks.lock().insert((check, session.to_owned()));
        self.new_orphan_check.notify_one();
    }

    pub async fn next_orphan_checks(&self) -> BTreeSet<(OrphanCheck, String)> {
        self.new_orphan_check.notified().await;
        std::mem::take(&mut *self.orphan_checks.lock())
    }
}
