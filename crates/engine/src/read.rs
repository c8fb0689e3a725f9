//! Reading one session.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use interlog_core::{
    Caller, CheckFormRequest, CheckFormResponse, Error, GetSessionRequest, Lookup, LookupRequest,
    LookupResponse, Operation, PageRequest, PageSize, Part, PartState, Projection, ReadEventsRequest,
    ReadEventsResponse, Reason, Result, Session, Summary, Tool, View, WaitPartRequest, form,
};
use interlog_store::{Budget, Presence};

use crate::Ledger;
use crate::failure::{OrError, erased, off_thread};
use crate::slot::Slot;

/// Events read at a time for a view.
const FETCH_STEP: usize = 2_048;

impl Ledger {
    /// One page of a session's view, now or as of any event.
    pub async fn get_session(&self, caller: &Caller, request: GetSessionRequest) -> Result<View> {
        let slot = self.readable(caller, &request.session).await?;
        self.recall(&slot).await;
        let page = PageRequest::new(self.seq_asked_for(&request).await?, request.page_token.as_deref())?;
        let size =
            PageSize { items: self.limits().page_size(request.limit)?, bytes: self.limits().page_bytes };
        self.project(&slot, |session| existing(session)?.project_page(page, size)).await
    }

    /// One page of a session's events.
    pub async fn read_events(
        &self,
        caller: &Caller,
        request: ReadEventsRequest,
    ) -> Result<ReadEventsResponse> {
        self.check_reader(caller, &request.session)?;
        let budget =
            Budget { items: self.limits().page_size(request.limit)?, bytes: self.limits().page_bytes };
        let last_seq = self.summary(&request.session).await?.last_seq;
        if request.after_seq >= last_seq {
            return Ok(ReadEventsResponse { events: Vec::new(), last_seq });
        }
        let events =
            self.0.store.read(&request.session, request.after_seq + 1..=last_seq, budget).await.or_error()?;
        Ok(ReadEventsResponse { events, last_seq })
    }

    /// A call of the current turn, and the newest decision on its arguments from any turn.
    pub async fn lookup(&self, caller: &Caller, request: LookupRequest) -> Result<LookupResponse> {
        let slot = self.readable(caller, &request.session).await?;
        let lookup = Lookup::admit(&request, self.limits())?;
        self.project(&slot, |session| existing(session)?.project_lookup(&lookup)).await
    }

    /// A part, once it stops waiting for a person or the time is up.
    pub async fn wait_part(&self, caller: &Caller, request: WaitPartRequest) -> Result<Part> {
        let slot = self.readable(caller, &request.session).await?;
        self.limits().check_wait(request.wait_ms)?;
        if !slot.with(&*self.0.store, |session, _| session.knows_part(request.part)).await? {
            self.recall(&slot).await;
        }
        if request.wait_ms > 0 {
            let _permit = self.stream_permit()?;
            let settled = self.0.draining.run_until_cancelled(self.until_settled(&slot, request.part));
            tokio::time::timeout(Duration::from_millis(request.wait_ms), settled)
                .await
                .ok()
                .flatten()
                .transpose()?;
        }
        self.part(&slot, request.part).await
    }

    /// The built-in tools that a session offers. A session with no event yet has the default settings.
    pub async fn list_tools(&self, caller: &Caller, session: &str) -> Result<Vec<Tool>> {
        self.readable(caller, session)
            .await?
            .settled(&*self.0.store, |session| session.settings().tools())
            .await
    }

    /// How a question would be shown, or why it would degrade.
    pub async fn check_form(&self, caller: &Caller, request: CheckFormRequest) -> Result<CheckFormResponse> {
        caller.may(Operation::Read)?;
        let ledger = self.clone();
        off_thread(move || form::check(&request, ledger.limits())).await?
    }

    async fn summary(&self, session: &str) -> Result<Summary> {
        match self.0.store.session(session).await.or_error()? {
            Presence::Live(summary) => Ok(summary),
            Presence::Absent => Err(not_found(session)),
            Presence::Erased => Err(erased()),
        }
    }

    /// The event that a view is as of. A later page has it in its token.
    async fn seq_asked_for(&self, request: &GetSessionRequest) -> Result<Option<u64>> {
        let invalid = |fault: String| Err(Error::field(Reason::InvalidRequest, "at_time", fault));
        let Some(time) = request.at_time else { return Ok(request.at_seq) };
        if request.at_seq.is_some() {
            return invalid("cannot go with at_seq; give one of them".into());
        }
        if request.page_token.as_ref().is_some_and(|token| !token.is_empty()) {
            return Ok(None);
        }
        let Summary { created_at, last_seq, .. } = self.summary(&request.session).await?;
        if time < created_at {
            return invalid(format!(
                "the session had no event yet at {time}; give a later time, from {created_at} on"
            ));
        }
        // Times never go backwards within a session.
        let (mut low, mut high) = (1, last_seq);
        while low < high {
            let middle = high - (high - low) / 2;
            let found = self.0.store.fetch(&request.session, vec![middle]).await.or_error()?;
            if found.first().is_some_and(|event| event.time <= time) {
                low = middle
            } else {
                high = middle - 1
            }
        }
        Ok(Some(low))
    }

    async fn until_settled(&self, slot: &Slot, part: u64) -> Result<()> {
        let mut progress = slot.subscribe();
        while slot
            .settled(&*self.0.store, |session| session.state_of(part).is_some_and(PartState::is_waiting))
            .await?
        {
            progress.changed().await.ok();
        }
        Ok(())
    }

    pub(crate) async fn part(&self, slot: &Slot, part: u64) -> Result<Part> {
        self.project(slot, |session| existing(session)?.project_part(part)).await
    }

    /// Plans a view on the session's state, and builds it from the log.
    pub(crate) async fn project<T>(
        &self,
        slot: &Slot,
        plan: impl Fn(&Session) -> Result<Projection<T>>,
    ) -> Result<T> {
        self.build(slot, slot.settled(&*self.0.store, plan).await??).await
    }

    pub(crate) async fn build<T>(&self, slot: &Slot, mut projection: Projection<T>) -> Result<T> {
        let steps: Vec<_> = projection.needs().chunks(FETCH_STEP).map(<[u64]>::to_vec).collect();
        for seqs in steps {
            self.0
                .store
                .fetch(&slot.name, seqs)
                .await
                .or_error()?
                .into_iter()
                .for_each(|event| projection.absorb(event));
        }
        projection.finish()
    }

    /// Has the session's state whole for as long as the slot is held.
    pub(crate) async fn recall(&self, slot: &Slot) {
        slot.is_looked_back_on.store(true, Relaxed);
        if slot.is_trimmed() {
            // Not within a group, whose writer would then wait for its own commit.
            let _writing = self.0.writing.lock().await;
            slot.unload_if_trimmed();
        }
    }

    pub(crate) async fn readable(&self, caller: &Caller, session: &str) -> Result<Arc<Slot>> {
        self.check_reader(caller, session)?;
        let slot = self.0.cache.slot(session);
        self.refresh(&slot).await.map(|()| slot)
    }

    pub(crate) fn check_reader(&self, caller: &Caller, session: &str) -> Result<()> {
        caller.may(Operation::Read)?;
        self.limits().check_name("session", session)?;
        caller.may_reach(session)
    }
}

fn existing(session: &Session) -> Result<&Session> {
    if session.last_seq() == 0 { Err(not_found(session.name())) } else { Ok(session) }
}

pub(crate) fn not_found(session: &str) -> Error {
    Error::new(Reason::SessionNotFound, format!("there is no session {session:?}"))
}
