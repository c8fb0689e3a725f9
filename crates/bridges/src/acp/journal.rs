//! Writes one session of the ledger, in order.

use std::collections::{HashSet, VecDeque};

use futures_util::FutureExt;
use interlog_client::api::{Ack, Appender};
use interlog_core::model::{
    AppendRequest, AppendResult, Data, Error, EventType, NewEvent, PartClosed, PartState, Reason, Result,
};

use super::{Notice, Notify};

/// An `Err` from any method means that the ledger stayed out of reach, and the bridge must stop.
pub(super) struct Journal {
    pub session: String,
    /// The turn that this bridge has open. It fences the bridge off if another starts a newer one.
    pub turn: Option<u64>,
    /// The ledger has shown a policy, or the bridge was told to require one. That is never undone.
    pub expects_policy: bool,
    appender: Appender,
    /// Of the events that nothing waits for.
    unheard: VecDeque<(EventType, Ack)>,
    warned: HashSet<(EventType, Reason)>,
    notify: Notify,
}

impl Journal {
    pub fn new(session: String, appender: Appender, notify: Notify) -> Self {
        let (unheard, warned) = Default::default();
        Self { session, turn: None, expects_policy: false, appender, unheard, warned, notify }
    }

    /// Queues text or progress, so that a stream is not slowed to one chunk a round trip.
    pub async fn stream(&mut self, data: impl Into<Data>) -> Result<()> {
        let data = data.into();
        let sent = (data.event_type(), self.send(data).await);
        self.unheard.push_back(sent);
        self.hear()
    }

    /// Appends an event. A refusal comes back as the inner error.
    pub async fn try_append(&mut self, data: impl Into<Data>) -> Result<Result<AppendResult>> {
        let reply = self.send(data.into()).await.await;
        self.hear()?;
        self.expects_policy |= reply.as_ref().is_ok_and(|reply| reply.policy_version.is_some());
        let no_result = || Error::new(Reason::Internal, "the ledger's reply has no result");
        let result = match reply {
            Err(error) if error.reason.is_transient() => return Err(error),
            reply => reply.and_then(|mut reply| reply.results.pop().ok_or_else(no_result)),
        };
        for &part in result.iter().flat_map(|result| &result.dropped) {
            self.warn_dropped(part, "its turn ended first");
        }
        Ok(result)
    }

    /// Appends an event. A refusal is reported to the host.
    pub async fn append(&mut self, data: impl Into<Data>) -> Result<Option<AppendResult>> {
        let data = data.into();
        let kind = data.event_type();
        Ok(self.try_append(data).await?.inspect_err(|error| self.warn(kind, error)).ok())
    }

    /// False if the part is settled already.
    pub async fn withdraw(&mut self, part: u64, reason: &str) -> Result<bool> {
        let closed =
            PartClosed { reason: Some(reason.into()), ..PartClosed::new(part, PartState::Withdrawn) };
        Ok(self.try_append(closed).await?.is_ok())
    }

    pub fn warn_dropped(&self, part: u64, cause: &str) {
        self.warn_of(part, &format!("was approved, but never ran: {cause}"));
    }

    pub fn warn_of(&self, part: u64, what: &str) {
        (self.notify)(Notice::Warning(format!("part {part} of session {:?} {what}", self.session)));
    }

    async fn send(&self, data: Data) -> Ack {
        // A late end still settles its call.
        let turn = self.turn.filter(|_| !matches!(data, Data::ToolEnded(_) | Data::TurnStarted(_)));
        self.appender
            .send(AppendRequest { turn, ..AppendRequest::new(&self.session, [NewEvent::new(data)]) })
            .await
    }

    fn hear(&mut self) -> Result<()> {
        while let Some((kind, reply)) =
            self.unheard.front_mut().and_then(|(kind, ack)| Some((*kind, ack.now_or_never()?)))
        {
            self.unheard.pop_front();
            match reply {
                Err(error) if error.reason.is_transient() => return Err(error),
                Err(error) => self.warn(kind, &error),
                Ok(_) => {}
            }
        }
        Ok(())
    }

    /// A refused stream would otherwise be reported for every chunk.
    fn warn(&mut self, kind: EventType, error: &Error) {
        if self.warned.insert((kind, error.reason))
            || !matches!(kind, EventType::Text | EventType::ToolProgress)
        {
            (self.notify)(Notice::Warning(format!("the ledger refused a `{kind}` event: {}", error.reason)));
        }
    }
}
