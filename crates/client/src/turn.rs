//! A turn that a restarted program enters again.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use interlog_core::{
    AppendRequest, AppendResult, Data, Error, Json, NewEvent, Part, Reason, Result, TurnEnded, TurnStarted,
};
use tokio::sync::Mutex;

use crate::Client;
use crate::calls::only_result;

/// One session of a ledger.
#[derive(Debug, Clone)]
pub struct Session {
    pub(crate) client: Client,
    pub(crate) name: String,
}

/// One pass through a turn. Its nth call with some tool and arguments is the ledger's nth such call of
/// the turn, so a second pass finds what the first one did. Clones share the count.
#[derive(Debug, Clone)]
pub struct Turn {
    pub(crate) session: Session,
    number: u64,
    pass: Arc<Mutex<Pass>>,
}

#[derive(Debug, Default)]
struct Pass {
    keys: RandomState,
    /// The next occurrence of each tool and arguments.
    next: HashMap<u64, u64>,
    /// The parts that this pass has been given, each with its key and occurrence.
    parts: HashMap<u64, (u64, u64)>,
}

impl Client {
    /// The session of this name, which its first event creates.
    pub fn session(&self, name: impl Into<String>) -> Session {
        Session { client: self.clone(), name: name.into() }
    }
}

impl Session {
    /// The session's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Appends one event, whatever the turn.
    pub async fn record(&self, data: impl Into<Data>) -> Result<AppendResult> {
        self.client.record(&self.name, data).await
    }

    /// Starts the turn that answers this message, or enters it again.
    pub async fn turn(&self, message_id: &str) -> Result<Turn> {
        self.turn_with(message_id, TurnStarted::default()).await
    }

    /// As [`Session::turn`], with the user's text or `supersede`. A replay must give the same.
    pub async fn turn_with(&self, message_id: &str, start: TurnStarted) -> Result<Turn> {
        if message_id.is_empty() {
            let fault = "must not be empty, or every message would replay the first one's turn";
            return Err(Error::field(Reason::InvalidRequest, "message_id", fault));
        }
        let event = NewEvent::with_id(format!("turn:{message_id}"), start);
        let number = self.client.append_event(&self.name, event).await?.turn;
        Ok(Turn { session: self.clone(), number, pass: Arc::default() })
    }

    pub(crate) async fn part(&self, part: u64) -> Result<Part> {
        self.client.part(&self.name, part).await
    }

    /// The part once it no longer waits for a person.
    pub(crate) async fn wait(&self, part: Part) -> Result<Part> {
        if part.is_waiting() { self.client.wait(&self.name, part.part).await } else { Ok(part) }
    }
}

impl Turn {
    /// The ledger's number for the turn.
    pub const fn number(&self) -> u64 {
        self.number
    }

    /// The turn's session.
    pub const fn session(&self) -> &Session {
        &self.session
    }

    /// Appends one event unless the turn is over (`STALE_TURN`). A replay appends it again.
    pub async fn record(&self, data: impl Into<Data>) -> Result<AppendResult> {
        self.append(NewEvent::new(data)).await
    }

    /// Ends the run, which withdraws whatever still waits. Safe to replay.
    pub async fn end(&self) -> Result<()> {
        let id = format!("turn-ended:{}", self.number);
        self.append(NewEvent::with_id(id, TurnEnded::default())).await.map(drop)
    }

    async fn append(&self, event: NewEvent) -> Result<AppendResult> {
        let batch =
            AppendRequest { turn: Some(self.number), ..AppendRequest::new(&self.session.name, [event]) };
        only_result(self.session.client.append(batch).await?)
    }

    /// Opens the next call with this tool and arguments, or finds the one that an earlier pass opened.
    pub(crate) async fn open(
        &self,
        call: (&str, &Option<Json>),
        nth: impl Fn(Option<u64>) -> Data,
    ) -> Result<Part> {
        // Held across the append: the ledger refuses occurrence 1 before it has occurrence 0.
        let mut pass = self.pass.lock().await;
        let key = pass.keys.hash_one(call);
        let mut occurrence = pass.next.get(&key).copied().unwrap_or_default();
        loop {
            let opened = self.record(nth(Some(occurrence))).await?;
            let part = self.session.part(opened.part.unwrap_or(opened.seq)).await?;
            // Only the ledger knows which spellings of the arguments are one call. A part that comes
            // back a second time shows that this pass has made the call in another spelling.
            if let Entry::Vacant(given) = pass.parts.entry(part.part) {
                given.insert((key, occurrence));
                pass.next.insert(key, occurrence + 1);
                return Ok(part);
            }
            occurrence += 1;
        }
    }

    /// Makes the next identical call find this part again, where it would open a second one.
    pub(crate) async fn give_back(&self, part: u64) {
        let mut pass = self.pass.lock().await;
        if let Some((key, occurrence)) = pass.parts.remove(&part) {
            pass.next.entry(key).and_modify(|next| *next = occurrence.min(*next));
        }
    }
}

/// A value that the caller gave or asked for has no JSON form of that shape.
pub(crate) fn misfit(what: &str, error: &serde_json::Error) -> Error {
    Error::field(Reason::InvalidRequest, what, error.to_string())
}

pub(crate) fn whole_millis(time: std::time::Duration) -> Option<u64> {
    Some(time.as_millis().try_into().unwrap_or(u64::MAX).max(1))
}
