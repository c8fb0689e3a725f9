//! What all of a notifier's channels share: the ledger, where its pages are, and who is who.

use std::sync::Arc;

use futures_util::{Stream, TryStreamExt, stream};
use interlog_client::api::Links;
use interlog_core::model::{
    Error, GetSessionRequest, ListPendingRequest, Part, Reason, Result, Settings, View, WaitPartRequest,
};
use parking_lot::Mutex;

use crate::ledger::Ledger;
use crate::people::{Directory, Names};

pub(crate) struct Context {
    pub ledger: Arc<dyn Ledger>,
    pub links: Links,
    /// The file's `[people]`.
    people: Names,
    directory: Mutex<Option<Arc<Directory>>>,
}

/// All that a message shows of a part.
pub(crate) struct Sight {
    pub part: Part,
    pub settings: Settings,
    /// The rest is at least as new as this event.
    pub seen_seq: u64,
}

impl Context {
    pub fn new(ledger: Arc<dyn Ledger>, links: Links, people: Names) -> Self {
        Self { ledger, links, people, directory: Mutex::default() }
    }

    /// `None` if it is gone for good.
    pub async fn part(&self, session: &str, part: u64) -> Result<Option<Part>> {
        let request = WaitPartRequest { session: session.into(), part, ..Default::default() };
        unless_gone(self.ledger.wait_part(request).await)
    }

    /// The same, with its session's settings and its rule's groups as they are now.
    pub async fn sight(&self, session: &str, part: u64) -> Result<Option<Sight>> {
        let Some(view) = self.head(session).await? else { return Ok(None) };
        let Some(mut part) = self.part(session, part).await? else { return Ok(None) };
        if part.is_waiting() && part.policy.is_some() {
            self.directory().await?.regroup(&mut part);
        }
        Ok(Some(Sight { part, settings: view.settings, seen_seq: view.last_seq }))
    }

    /// A session's settings and its last seq.
    pub async fn head(&self, session: &str) -> Result<Option<View>> {
        let request = GetSessionRequest { session: session.into(), limit: Some(1), ..Default::default() };
        unless_gone(self.ledger.get_session(request).await)
    }

    /// Every part that waits, oldest first.
    pub fn pending(&self) -> impl Stream<Item = Result<Part>> + Unpin {
        let page = move |next: Option<ListPendingRequest>| async move {
            let Some(request) = next else { return Ok::<_, Error>(None) };
            let page = self.ledger.list_pending(request).await?;
            let next = page
                .next_page_token
                .map(|token| ListPendingRequest { page_token: Some(token), ..Default::default() });
            Ok(Some((stream::iter(page.parts.into_iter().map(Ok)), next)))
        };
        Box::pin(stream::try_unfold(Some(ListPendingRequest::default()), page).try_flatten())
    }

    /// Who is who under the policy in force. A token with a prefix may not read that, and has only the file's word.
    pub async fn directory(&self) -> Result<Arc<Directory>> {
        let policy = match self.ledger.get_policy().await {
            Err(error) if error.reason == Reason::PermissionDenied => Default::default(),
            policy => policy?,
        };
        let mut kept = self.directory.lock();
        kept.take_if(|directory| !directory.is_of(&policy));
        Ok(kept.get_or_insert_with(|| Directory::new(&self.people, policy).into()).clone())
    }

    /// For when the ledger is out of reach.
    pub fn directory_of_file(&self) -> Directory {
        Directory::new(&self.people, Default::default())
    }
}

fn unless_gone<T>(outcome: Result<T>) -> Result<Option<T>> {
    use Reason::{DataLoss, PartNotFound, SessionErased, SessionNotFound};
    match outcome {
        Err(error) if matches!(error.reason, SessionErased | SessionNotFound | PartNotFound) => Ok(None),
        Err(error) if error.reason == DataLoss => {
            tracing::error!("no notice is sent of a part whose session is damaged");
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}
