//! A turn that a restarted program enters again.

use std::fmt::Display;
use std::hash::Hash;
use std::time::Duration;

use interlog_core::model::{self, Part, Reason};
use interlog_core::{AppendResult, Data, Error, Result, TurnStarted};

use super::counter::{Counter, Occurrence};
use crate::api::{Api, Meter, only_result, with_usage};
use crate::released::Client;

/// One session of a ledger.
#[derive(Debug, Clone)]
pub struct Session {
    pub(super) api: Api,
    pub(super) name: String,
}

/// One pass through a turn. Its nth call with some tool and arguments is the ledger's nth such call of
/// the turn, so a second pass finds what the first one did. Clones share the count.
#[derive(Debug, Clone)]
pub struct Turn {
    pub(super) session: Session,
    number: u64,
    dropped: Vec<u64>,
    pub(super) counter: Counter,
    meter: Meter,
}

/// A call or question that the ledger has opened or found.
#[derive(Debug)]
pub(super) struct Opened {
    pub result: model::AppendResult,
    pub part: Part,
    /// None for one with a key.
    pub occurrence: Option<Occurrence>,
}

impl Api {
    /// The session of this name, which its first event creates.
    pub fn session(&self, name: impl Into<String>) -> Session {
        Session { api: self.clone(), name: name.into() }
    }
}

impl Client {
    /// The session of this name, which its first event creates.
    pub fn session(&self, name: impl Into<String>) -> Session {
        self.api().session(name)
    }
}

impl Session {
    /// The session's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Appends one event, whatever the turn.
    pub async fn record(&self, data: impl Into<Data>) -> Result<AppendResult> {
        Ok(self.api.record(&self.name, data.into()).await?.into())
    }

    /// Takes back the approval of a call, so that identical calls ask again. It needs a responder's token.
    pub async fn revoke_approval(&self, part: u64) -> Result<()> {
        self.api.record(&self.name, model::ApprovalRevoked::new(part)).await?;
        Ok(())
    }

    /// Starts the turn that answers this message, or enters it again.
    pub async fn turn(&self, message_id: &str) -> Result<Turn> {
        self.start_turn(message_id, model::TurnStarted::default()).await
    }

    /// As [`Session::turn`], with the user's text or `supersede`. A replay must give the same.
    pub async fn turn_with(&self, message_id: &str, start: TurnStarted) -> Result<Turn> {
        self.start_turn(message_id, start.into()).await
    }

    /// As [`Session::turn_with`], with every field that the ledger takes.
    pub async fn start_turn(&self, message_id: &str, start: model::TurnStarted) -> Result<Turn> {
        if message_id.is_empty() {
            let fault = "must not be empty, or every message would replay the first one's turn";
            return Err(Error::field(Reason::InvalidRequest, "message_id", fault));
        }
        let event = model::NewEvent::with_id(format!("turn:{message_id}"), start);
        let started = self.api.append_event(&self.name, event).await?;
        self.warn_of_dropped(&started);
        Ok(Turn {
            session: self.clone(),
            number: started.turn,
            dropped: started.dropped,
            counter: Counter::default(),
            meter: Meter::default(),
        })
    }

    fn warn_of_dropped(&self, ended: &model::AppendResult) {
        for part in &ended.dropped {
            tracing::warn!(
                session = self.name,
                part,
                "a call was approved, but its turn ended before it ran"
            );
        }
    }

    pub(super) async fn part(&self, part: u64) -> model::Result<Part> {
        self.api.part(&self.name, part).await
    }

    /// The part once it no longer waits for a person.
    pub(super) async fn wait(&self, part: Part) -> model::Result<Part> {
        if part.is_waiting() { self.api.settled(&part).await } else { Ok(part) }
    }
}

impl Turn {
    /// The ledger's number for the turn.
    pub const fn number(&self) -> u64 {
        self.number
    }

    /// The calls that were approved and unclaimed when this turn started, and will never run. To be refused
    /// instead, start it with `keep_approved`.
    pub fn dropped(&self) -> &[u64] {
        &self.dropped
    }

    /// The turn's session.
    pub const fn session(&self) -> &Session {
        &self.session
    }

    /// Appends one event unless the turn is over (`STALE_TURN`). A replay appends it again.
    pub async fn record(&self, data: impl Into<Data>) -> Result<AppendResult> {
        Ok(self.append(model::NewEvent::new(data.into())).await?.into())
    }

    /// As [`Turn::record`], with every field that the ledger takes. With an id, a replay adds nothing.
    pub async fn append(&self, event: model::NewEvent) -> model::Result<model::AppendResult> {
        let batch = model::AppendRequest::new(&self.session.name, [event]);
        only_result(self.session.api.append(model::AppendRequest { turn: Some(self.number), ..batch }).await?)
    }

    /// Adds to the usage that [`Turn::end`] will record, such as the tokens of one request to a model. `amount` is
    /// a number of any type, and counts as the decimal that it prints as.
    pub fn add_usage(&self, name: impl Into<String>, amount: impl Display) {
        self.meter.add(name.into(), amount);
    }

    /// Ends the run, which withdraws whatever still waits. Safe to replay: the first end stands, with its usage.
    pub async fn end(&self) -> Result<()> {
        let id = format!("turn-ended:{}", self.number);
        let end =
            |usage| self.append_once(id.clone(), model::TurnEnded { usage, ..Default::default() }.into());
        let ended = with_usage(self.meter.sums(), end).await?;
        ended.iter().for_each(|ended| self.session.warn_of_dropped(ended));
        Ok(())
    }

    /// None if the id is taken by other content, or by another token.
    pub(super) async fn append_once(
        &self,
        id: String,
        data: model::Data,
    ) -> model::Result<Option<model::AppendResult>> {
        match self.append(model::NewEvent::with_id(id, data)).await {
            Err(error) if error.reason == Reason::IdConflict => Ok(None),
            appended => appended.map(Some),
        }
    }

    /// Opens the call that `nth` makes of an occurrence, or finds it. Calls are counted by `identity`, unless they
    /// have a key. `if_begun` stands in for the part of a call that may run at once, which is then not read back.
    pub(super) async fn open(
        &self,
        identity: Option<impl Hash>,
        if_begun: Option<&Part>,
        nth: impl Fn(Option<u64>) -> model::Data,
    ) -> model::Result<Opened> {
        let Some(call) = identity.map(|identity| self.counter.name(identity)) else {
            return self.open_as(nth(None), if_begun).await;
        };
        let has_effect_key = matches!(nth(None), model::Data::ToolStarted(call) if call.effect_key.is_some());
        let _alone = self.counter.one_at_a_time().await;
        let mut occurrence = self.counter.free(call, 0);
        loop {
            let opened = self.open_as(nth(Some(occurrence)), if_begun).await?;
            // The occurrence may be that of a call with a key, or of one that this turn has made in another
            // spelling: only the ledger knows which spellings of the arguments are one call.
            let model::Part { part, key, effect_key, .. } = &opened.part;
            if has_effect_key || key.is_none() && effect_key.is_none() && !self.counter.holds(*part) {
                let occurrence = Some(self.counter.take(call, occurrence, opened.part.part));
                return Ok(Opened { occurrence, ..opened });
            }
            occurrence = self.counter.free(call, occurrence + 1);
        }
    }

    async fn open_as(&self, data: model::Data, if_begun: Option<&Part>) -> model::Result<Opened> {
        let result = self.append(model::NewEvent::new(data)).await?;
        let part = match if_begun.filter(|_| result.may_run) {
            Some(sent) => Part { part: result.seq, state: result.state, ..sent.clone() },
            None => self.session.part(result.seq).await?,
        };
        Ok(Opened { part, result, occurrence: None })
    }
}

/// A value that the caller gave or asked for has no JSON form of that shape.
pub(super) fn misfit(what: &str, error: &serde_json::Error) -> Error {
    Error::field(Reason::InvalidRequest, what, error.to_string())
}

pub(super) fn whole_millis(time: Duration) -> Option<u64> {
    Some(time.as_millis().try_into().unwrap_or(u64::MAX).max(1))
}
