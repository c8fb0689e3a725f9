//! The loop between the editor and the agent. It takes one message at a time, so the ledger sees the
//! agent's order.

use std::collections::HashMap;

use agent_client_protocol_schema::v1::{
    self as acp, AGENT_METHOD_NAMES as AGENT, CLIENT_METHOD_NAMES as CLIENT,
    PROTOCOL_LEVEL_METHOD_NAMES as PROTOCOL,
};
use futures_util::StreamExt;
use interlog_core::model::{ElicitationKind, Json, Part, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};
use uuid::Uuid;

use super::ask::Ask;
use super::content::Block;
use super::settings::{self, Setup};
use super::threads::Threads;
use super::update::stop_reason;
use super::wire::{Message, Peer, failure, session_of};
use super::{Bridge, Error, FAREWELL, Notice};
use crate::lines::{self, BadLine, Lines};

type Outcome = Result<Json, acp::Error>;

pub(super) struct Relay {
    pub bridge: Bridge,
    pub agent: Peer,
    pub editor: Peer,
    /// The elicitations that the editor can show.
    pub editor_modes: Vec<ElicitationKind>,
    pub threads: Threads,
    pub asks: Vec<Ask>,
    /// For each ask, its key and its part once that waits no longer.
    pub waits: JoinSet<(Value, Result<Part>)>,
    /// Takes the parts that are opened outside the bridge's own session, for a host that follows only that.
    pub subagent_requests: Option<UnboundedSender<Part>>,
    /// The requests that the agent has yet to reply to, by id.
    sent: HashMap<Value, Sent>,
    /// Starts every id of the bridge's own, and no other.
    id_prefix: String,
}

enum Sent {
    Initialize,
    NewSession,
    /// Until the reply, this session's updates replay its history.
    Load(Option<String>),
    Prompt {
        session: Option<String>,
        thread: usize,
        turn: u64,
    },
    Setting(Setup),
    Other,
}

impl Relay {
    pub fn new(
        bridge: Bridge,
        threads: Threads,
        agent: UnboundedSender<String>,
        editor: UnboundedSender<String>,
        subagent_requests: Option<UnboundedSender<Part>>,
    ) -> Self {
        Self {
            bridge,
            agent: Peer(agent),
            editor: Peer(editor),
            editor_modes: Vec::new(),
            threads,
            asks: Vec::new(),
            waits: JoinSet::new(),
            subagent_requests,
            sent: HashMap::new(),
            id_prefix: format!("interlog-{}-", Uuid::new_v4().simple()),
        }
    }

    /// Returns when the editor's input ends.
    pub async fn run(&mut self, from_agent: &mut Lines, mut from_editor: Lines) -> Result<(), Error> {
        loop {
            let due = self.threads.all().filter_map(|thread| thread.calls.next_due()).min();
            tokio::select! {
                // No call is allowed while a change to it, or a cancel, lies unread.
                biased;
                line = from_editor.next() => match line {
                    Some(line) => self.hear_editor(line.unwrap_or_default()).await?,
                    None => return Ok(()),
                },
                line = from_agent.next() => self.hear_agent(line.ok_or(Error::Exited(None))?).await?,
                Some(Ok((key, part))) = self.waits.join_next() => self.settle(key, part).await?,
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                    for thread in self.threads.all().filter(|thread| thread.calls.next_due() == due) {
                        thread.record_held(due).await?;
                    }
                }
            }
        }
    }

    /// Leaves nobody waiting: not the agent, the ledger's readers, or the editor.
    pub async fn close(mut self, reason: &str) {
        for sent in self.sent.values() {
            if let Sent::Prompt { session, .. } = sent {
                self.agent.notify(AGENT.session_cancel, &json!({ "sessionId": session }));
            }
        }
        self.asks.iter().for_each(|ask| ask.cancel(&self.agent, &self.editor));
        let ends = self.threads.all().map(|thread| thread.end_turn(Some(reason.to_owned())));
        if !matches!(timeout(FAREWELL, futures_util::future::try_join_all(ends)).await, Ok(Ok(_))) {
            self.warn("the ledger did not answer, so the turn stays open until the next prompt".into());
        }
        for (id, sent) in &self.sent {
            self.editor.fail(if let Sent::Setting(setup) = sent { &setup.id } else { id }, &failure(reason));
        }
    }

    async fn hear_editor(&mut self, line: String) -> Result<()> {
        match Message::read(&line) {
            Some(Message::Request { id, method, params }) => {
                return self.forward(id, &method, &params, line).await;
            }
            Some(Message::Response { id, outcome }) if self.is_own(&id) => {
                return self.answer(&id, outcome).await;
            }
            Some(Message::Notification { method, params }) if method == AGENT.session_cancel => {
                self.agent.send(line);
                return self.cancel_turn(&params).await;
            }
            Some(_) => self.agent.send(line),
            None => self.editor.fail(&Value::Null, &acp::Error::parse_error()),
        }
        Ok(())
    }

    async fn forward(&mut self, id: Value, method: &str, params: &Json, line: String) -> Result<()> {
        let session = session_of(params);
        self.threads.note_conversation(session.clone());
        let sent = match method {
            _ if method == AGENT.initialize => {
                let changed;
                (changed, self.editor_modes) = settings::initialize(params);
                self.agent.request(&id, method, &changed);
                self.sent.insert(id, Sent::Initialize);
                return Ok(());
            }
            _ if method == AGENT.session_prompt => return self.prompt(id, session, params, line).await,
            _ if method == AGENT.session_new => Sent::NewSession,
            _ if method == AGENT.session_load => Sent::Load(session),
            _ => Sent::Other,
        };
        self.sent.insert(id, sent);
        self.agent.send(line);
        Ok(())
    }

    /// The agent gets only a prompt that the ledger has.
    async fn prompt(
        &mut self,
        id: Value,
        session: Option<String>,
        params: &Json,
        line: String,
    ) -> Result<()> {
        #[derive(Deserialize)]
        struct Prompt {
            prompt: Vec<Block>,
        }
        let Ok(Prompt { prompt }) = params.read() else {
            self.editor.fail(&id, &acp::Error::invalid_params());
            return Ok(());
        };
        let text = prompt.into_iter().map(Block::into_text).collect::<Vec<_>>().join("\n");
        // If the ledger is out of reach, `close` owes the editor a reply.
        self.sent.insert(id.clone(), Sent::Other);
        let thread = self.thread_of(session.clone()).await?;
        match self.threads.at(thread)?.prompt(text).await? {
            Ok(turn) => {
                self.sent.insert(id, Sent::Prompt { session, thread, turn });
                self.agent.send(line);
            }
            Err(refusal) => {
                self.sent.remove(&id);
                self.editor.fail(&id, &failure(format!("the ledger refused the prompt: {refusal}")));
            }
        }
        Ok(())
    }

    async fn hear_agent(&mut self, line: Result<String, BadLine>) -> Result<()> {
        let read = line.map_err(|fault| fault.to_string()).and_then(|line| match Message::read(&line) {
            Some(message) => Ok((message, line)),
            None => Err(format!("is no JSON-RPC message: {}", lines::excerpt(&line))),
        });
        let dropped =
            |fault: &String| self.warn(format!("dropped a line of the agent's stdout that {fault}"));
        let Ok((message, line)) = read.inspect_err(dropped) else { return Ok(()) };
        match message {
            Message::Request { id, method, params } if method == CLIENT.session_request_permission => {
                self.ask_permission(id, params).await?;
            }
            Message::Request { id, method, params } if method == CLIENT.elicitation_create => {
                self.elicit(id, params).await?;
            }
            Message::Notification { method, params } if method == CLIENT.session_update => {
                self.editor.send(line);
                self.update(&params).await?;
            }
            Message::Notification { method, params } if method == PROTOCOL.cancel_request => {
                let id = params.read::<Value>().unwrap_or_default().get("requestId").cloned();
                let is_meant = |ask: &Ask| Some(&ask.id) == id.as_ref();
                if !self.asks.iter().any(is_meant) {
                    self.editor.send(line);
                }
                self.give_up(is_meant, "the agent took its request back").await?;
            }
            Message::Response { id, outcome } => self.replied(id, outcome, line).await?,
            Message::Request { .. } | Message::Notification { .. } => self.editor.send(line),
        }
        Ok(())
    }

    async fn replied(&mut self, id: Value, outcome: Outcome, line: String) -> Result<()> {
        if let Some(&Sent::Prompt { thread, turn, .. }) = self.sent.get(&id) {
            let thread = self.threads.at(thread)?;
            if thread.journal.turn == Some(turn) {
                let failed = |error: &acp::Error| Some(format!("error: {}", error.message));
                outcome.iter().for_each(|reply| thread.meter.add_tokens(reply));
                thread.end_turn(outcome.as_ref().map_or_else(failed, stop_reason)).await?;
            }
        }
        let session = outcome.as_ref().ok().and_then(session_of);
        self.threads
            .note_new(session.clone().filter(|_| matches!(self.sent.get(&id), Some(Sent::NewSession))));
        self.threads.note_conversation(session);
        match (self.sent.remove(&id), outcome) {
            (Some(Sent::Initialize), Ok(reply)) => match settings::check_version(&reply) {
                Ok(()) => {
                    (self.bridge.notify)(Notice::Connected);
                    self.editor.send(line);
                }
                Err(fault) => self.editor.fail(&id, &failure(fault)),
            },
            (Some(Sent::NewSession), Ok(reply)) => match Setup::new(id, &reply, &self.bridge.connector) {
                setup if setup.next_request().is_some() => self.set_up(setup),
                _ => self.editor.send(line),
            },
            (Some(Sent::Setting(mut setup)), outcome) => match setup.replied(outcome) {
                Ok(warning) => {
                    warning.into_iter().for_each(|warning| self.warn(warning));
                    self.set_up(setup);
                }
                Err(fault) => self.editor.fail(&setup.id, &failure(fault)),
            },
            _ => self.editor.send(line),
        }
        Ok(())
    }

    fn set_up(&mut self, setup: Setup) {
        let Some((method, params)) = setup.next_request() else {
            return self.editor.reply(&setup.id, &setup.session);
        };
        let id = self.new_id();
        self.agent.request(&id, method, &params);
        self.sent.insert(id, Sent::Setting(setup));
    }

    pub fn is_loading(&self, session: &str) -> bool {
        self.sent.values().any(|sent| matches!(sent, Sent::Load(Some(loading)) if loading == session))
    }

    /// The one conversation that a session nobody has named can come from, if there is no doubt.
    pub fn only_prompted(&self) -> Option<String> {
        let mut sources =
            self.sent.values().filter(|sent| matches!(sent, Sent::Prompt { .. } | Sent::NewSession));
        match (sources.next(), sources.next()) {
            (Some(Sent::Prompt { session, .. }), None) => session.clone(),
            _ => None,
        }
    }

    pub fn new_id(&self) -> Value {
        format!("{}{}", self.id_prefix, Uuid::new_v4().simple()).into()
    }

    fn is_own(&self, id: &Value) -> bool {
        id.as_str().is_some_and(|id| id.starts_with(&self.id_prefix))
    }

    pub fn warn(&self, text: String) {
        (self.bridge.notify)(Notice::Warning(text));
    }
}
