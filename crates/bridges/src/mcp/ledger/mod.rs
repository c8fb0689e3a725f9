//! The bridge's session in the ledger.

mod asking;
mod judging;
mod progress;
mod recording;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

pub use asking::Ask;
use interlog_client::Api;
use interlog_core::model::{
    AppendRequest, AppendResult, Data, Error, GetSessionRequest, NewEvent, Part, ReadEventsRequest, Reason,
    Result, SessionConfigured, Tool, TurnEnded, TurnStarted, View,
};
use interlog_core::tools::{self, AGENT_FEEDBACK, DISPLAY, REQUEST_TOOL};
pub use judging::Start;
use parking_lot::Mutex;
pub use progress::Progress;
pub use recording::Opening;
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout};
use tokio_util::task::TaskTracker;

use super::{Options, Setup};

/// The tools that the bridge turns on in its session, unless it is told not to.
pub const META_TOOLS: [&str; 2] = [REQUEST_TOOL, AGENT_FEEDBACK];
/// How long work that needs no person waits for the ledger before it goes on without.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Ledger {
    client: Api,
    session: String,
    expires_in_ms: Option<u64>,
    pub has_meta_tools: bool,
    has_display: bool,
    requester: Option<String>,
    /// It has calls to hold, so it must know whether there is a policy.
    is_proxy: bool,
    /// The bridge has seen a policy, or was told to require one. That is never undone.
    is_strict: AtomicBool,
    started: Instant,
    note: fn(&str),
    prepared: OnceCell<()>,
    /// For each thing asked in a turn, the first occurrence that may still be of use.
    cursors: Mutex<HashMap<u64, u64>>,
    /// The records that the ledger has yet to take.
    pub writes: TaskTracker,
    /// How many of them the bridge has stopped waiting for.
    overdue: AtomicUsize,
}

impl Ledger {
    pub fn new(setup: Setup, is_proxy: bool) -> Self {
        let Options { client, session, expires_in, note, .. } = setup.options;
        Self {
            client: client.api().clone(),
            session,
            expires_in_ms: expires_in.map(|time| time.as_millis().try_into().unwrap_or(u64::MAX).max(1)),
            has_meta_tools: setup.meta_tools,
            has_display: setup.display && !is_proxy,
            requester: setup.requester,
            is_proxy,
            is_strict: AtomicBool::new(setup.require_policy),
            started: Instant::now(),
            note,
            prepared: OnceCell::new(),
            cursors: Mutex::default(),
            writes: TaskTracker::new(),
            overdue: AtomicUsize::new(0),
        }
    }

    /// Turns the meta tools on, names the requester, and starts a turn if the session has none to go on with.
    /// A restarted bridge stays in its turn, where its open questions are.
    async fn prepare(&self) -> Result<()> {
        let steps = async || {
            let head = match self.head().await {
                Err(error) if error.reason == Reason::SessionNotFound => View::default(),
                head => head?,
            };
            let needs_turn = head.last_seq == 0 || self.ends_a_turn(head.last_seq).await?;
            let wanted = META_TOOLS
                .into_iter()
                .filter(|_| self.has_meta_tools)
                .chain(self.has_display.then_some(DISPLAY));
            let missing: Vec<_> =
                wanted.map(String::from).filter(|tool| !head.settings.meta_tools.contains(tool)).collect();
            let meta_tools =
                (!missing.is_empty()).then(|| [head.settings.meta_tools.clone(), missing].concat());
            let requester =
                self.requester.clone().filter(|name| head.settings.requester.as_ref() != Some(name));
            if meta_tools.is_some() || requester.is_some() {
                let change = SessionConfigured { meta_tools, requester, ..SessionConfigured::default() };
                self.send(None, NewEvent::new(change)).await?;
            } else if self.is_proxy && !needs_turn {
                self.look_for_policy().await?;
            }
            if needs_turn { self.start_turn_after(head.turn).await } else { Ok(()) }
        };
        self.prepared.get_or_try_init(steps).await.copied()
    }

    /// The session's settings and its current turn.
    async fn head(&self) -> Result<View> {
        let request =
            GetSessionRequest { session: self.session.clone(), limit: Some(1), ..Default::default() };
        self.client.get_session(request).await
    }

    pub async fn awaits_a_person(&self) -> Result<bool> {
        Ok(self.head().await?.awaiting_human)
    }

    /// Ends the turn and starts the next, for a bridge that goes on.
    pub async fn next_turn(&self, reason: String) -> Result<()> {
        let turn = self.head().await?.turn;
        self.end_turn(reason).await?;
        self.start_turn_after(turn).await
    }

    async fn ends_a_turn(&self, seq: u64) -> Result<bool> {
        let request = ReadEventsRequest {
            session: self.session.clone(),
            after_seq: seq - 1,
            limit: Some(1),
            ..Default::default()
        };
        let events = self.client.read_events(request).await?.events;
        Ok(events.iter().any(|event| matches!(event.data, Data::TurnEnded(_))))
    }

    /// Another bridge in the session may have been quicker, which is just as good.
    async fn start_turn_after(&self, turn: u64) -> Result<()> {
        match self.append_in(turn, TurnStarted::default().into()).await {
            Err(error) if !matches!(error.reason, Reason::StaleTurn | Reason::AwaitingHuman) => Err(error),
            _ => Ok(()),
        }
    }

    async fn append_in(&self, turn: u64, data: Data) -> Result<()> {
        self.warn_of_dropped(&self.send(Some(turn), NewEvent::new(data)).await?);
        Ok(())
    }

    /// Each reply also says whether there is a policy.
    async fn send(&self, turn: Option<u64>, event: NewEvent) -> Result<AppendResult> {
        let batch = AppendRequest { turn, ..AppendRequest::new(&self.session, [event]) };
        let mut reply = self.client.append(batch).await?;
        self.is_strict.fetch_or(reply.policy_version.is_some(), Ordering::Relaxed);
        reply.results.pop().ok_or_else(|| Error::new(Reason::Internal, "the ledger's reply has no result"))
    }

    fn warn_of_dropped(&self, ending: &AppendResult) {
        for &part in &ending.dropped {
            let link = self.client.part_link(&self.session, part);
            (self.note)(&format!("A call was approved, but its turn ended before it ran: {link}"));
        }
    }

    pub async fn append(&self, event: NewEvent) -> Result<AppendResult> {
        self.prepare().await?;
        self.send(None, event).await
    }

    pub async fn end_turn(&self, reason: String) -> Result<()> {
        let ended =
            self.append(NewEvent::new(TurnEnded { reason: Some(reason), ..Default::default() })).await?;
        self.warn_of_dropped(&ended);
        Ok(())
    }

    /// The session's built-in tools. A host lists tools once, so if the ledger is out of reach just
    /// then, it gets them all, and the ledger rules on each call.
    pub async fn tools(&self) -> Result<Vec<Tool>> {
        let listing = async {
            self.prepare().await?;
            self.client.list_tools(&self.session).await
        };
        let slow = |_| self.silence();
        let mut tools = timeout(PATIENCE, listing).await.map_err(slow).flatten().or_else(|error| {
            (self.note)(&format!("Could not read the session's tools: {error}"));
            if error.reason.is_transient() { Ok(tools::built_in()) } else { Err(error) }
        })?;
        tools.retain(|tool| self.has_meta_tools || !META_TOOLS.contains(&tool.name.as_str()));
        Ok(tools)
    }

    fn silence(&self) -> Error {
        Error::new(Reason::Unavailable, format!("no answer from {}", self.client.server()))
    }

    /// All the session's parts, if the ledger gives them soon.
    pub async fn parts(&self) -> Option<Vec<Part>> {
        Some(timeout(PATIENCE, self.client.view(&self.session, None)).await.ok()?.ok()?.parts)
    }

    pub async fn part(&self, number: u64) -> Result<Part> {
        self.client.part(&self.session, number).await
    }

    pub async fn wait(&self, part: &Part) -> Result<Part> {
        self.client.settled(part).await
    }

    pub fn link(&self, part: &Part) -> String {
        self.client.part_link(&self.session, part.part)
    }
}
