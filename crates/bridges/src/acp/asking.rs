//! Putting the agent's requests to a person, and telling it what became of them.
//!
//! The ledger alone settles one. The editor's reply is only an answer appended there, like an inbox's, and
//! the agent hears what the ledger then says. That is why the first answer wins.

use agent_client_protocol_schema::v1::CLIENT_METHOD_NAMES;
use agent_client_protocol_schema::v1::Error;
use interlog_core::model::{Json, Part, PartState, Reason, Result};
use serde_json::Value;
use tokio::time::Instant;

use super::ask::Ask;
use super::elicitation::{self, Reply};
use super::permission::{self, Opened};
use super::relay::Relay;
use super::wire::session_of;

impl Relay {
    pub async fn ask_permission(&mut self, id: Value, params: &Json) -> Result<()> {
        let Ok(request) = params.read::<permission::Request>() else { return self.turn_down(&id) };
        let (index, permissions) = (self.thread_to_ask(params).await?, self.bridge.permissions);
        match request.open(self.threads.at(index)?, permissions).await? {
            Opened::Waits(part, gate) => {
                let ask = Ask { id, thread: index, part, key: self.new_id(), gate: Some(gate), shown: true };
                self.hold(ask, CLIENT_METHOD_NAMES.session_request_permission, params).await
            }
            Opened::Decided(reply) => {
                self.agent.reply(&id, &reply);
                self.tidy(index).await
            }
        }
    }

    pub async fn elicit(&mut self, id: Value, params: &Json) -> Result<()> {
        let Ok(request) = params.read::<elicitation::Request>() else { return self.turn_down(&id) };
        let index = self.thread_to_ask(params).await?;
        let thread = self.threads.at(index)?;
        thread.end_text();
        let Some(opened) = thread.journal.append(request.to_elicitation(&thread.agent)).await? else {
            self.agent.reply(&id, &Reply::CANCEL);
            return self.tidy(index).await;
        };
        let shown = self.editor_modes.contains(&request.mode);
        let ask = Ask { id, thread: index, part: opened.seq, key: self.new_id(), gate: None, shown };
        self.hold(ask, CLIENT_METHOD_NAMES.elicitation_create, params).await
    }

    fn turn_down(&self, id: &Value) -> Result<()> {
        self.warn("the agent sent a request for a person that cannot be read; it was refused".into());
        self.agent.fail(id, &Error::invalid_params());
        Ok(())
    }

    /// Nothing can wait outside a turn, so a request between prompts gets a turn of its own.
    async fn thread_to_ask(&mut self, params: &Json) -> Result<usize> {
        let index = self.threads.find_or_add(session_of(params), &self.bridge);
        let thread = self.threads.at(index)?;
        if thread.journal.turn.is_none() {
            // After a refusal the request goes into the turn that is there, or is refused in its turn.
            let _ = thread.start_turn(None).await?;
        }
        Ok(index)
    }

    /// Ends such a turn once nothing waits in it.
    async fn tidy(&mut self, index: usize) -> Result<()> {
        let thread = self.threads.at(index)?;
        let is_idle = !thread.prompted && self.asks.iter().all(|ask| ask.thread != index);
        if is_idle { thread.end_turn(None).await } else { Ok(()) }
    }

    async fn hold(&mut self, mut ask: Ask, method: &str, params: &Json) -> Result<()> {
        let (thread, ledger) = (self.threads.at(ask.thread)?, self.bridge.ledger.api().clone());
        let (session, cancelled) = (thread.journal.session.clone(), thread.cancelled);
        let (key, part) = (ask.key.clone(), ask.part);
        ask.shown &= self.bridge.responder.is_some() && !cancelled;
        ask.shown = ask.shown && ledger.part(&session, part).await?.state == Some(PartState::Pending);
        if ask.shown {
            self.editor.request(&key, method, params);
        }
        self.asks.push(ask);
        if cancelled {
            return self.give_up(|ask| ask.key == key, "the turn was cancelled").await;
        }
        self.waits.spawn(async move { (key, ledger.wait(&session, part).await) });
        Ok(())
    }

    /// Appends the editor's reply as an answer. If the ledger refuses it, an inbox can still answer.
    pub async fn answer(&mut self, key: &Value, reply: Result<Json, Error>) -> Result<()> {
        let Some(ask) = self.asks.iter_mut().find(|ask| ask.key == *key) else { return Ok(()) };
        ask.shown = false;
        let (session, part) = (&self.threads.at(ask.thread)?.journal.session, ask.part);
        let answer = reply.ok().and_then(|reply| match &ask.gate {
            Some(gate) => gate.answer(part, &reply),
            None => reply.read::<Reply>().ok().map(|reply| reply.into_answer(part)),
        });
        let fault = match answer.zip(self.bridge.responder.as_ref()) {
            None => "it holds no decision".to_owned(),
            Some((answer, responder)) => match responder.api().record(session, answer).await {
                Err(error) if error.reason.is_transient() => return Err(error),
                Err(error) if error.reason != Reason::AlreadySettled => error.reason.to_string(),
                _ => return Ok(()),
            },
        };
        let link = self.bridge.ledger.part_link(session, part);
        self.warn(format!("the editor's reply was not taken ({fault}); answer at {link}"));
        Ok(())
    }

    /// Tells the agent what the ledger has settled.
    pub async fn settle(&mut self, key: &Value, part: Result<Part>) -> Result<()> {
        let Some(ask) = self.asks.iter().find(|ask| ask.key == *key) else { return Ok(()) };
        let (part, index) = (part?, ask.thread);
        match &ask.gate {
            Some(gate) => self.agent.reply(&ask.id, &gate.close(self.threads.at(index)?, &part).await?),
            None => self.agent.reply(&ask.id, &Reply::of(&part)),
        }
        self.asks.extract_if(.., |ask| ask.key == *key).for_each(|ask| ask.take_from(&self.editor));
        self.tidy(index).await
    }

    /// Withdraws these requests, approved or not, and tells the agent that they are cancelled.
    pub async fn give_up(&mut self, chosen: impl Fn(&Ask) -> bool, reason: &str) -> Result<()> {
        while let Some(position) = self.asks.iter().position(&chosen) {
            let ask = self.asks.remove(position);
            ask.cancel(&self.agent, &self.editor);
            let thread = self.threads.at(ask.thread)?;
            thread.calls.decided(ask.part, false, Instant::now());
            thread.journal.withdraw(ask.part, reason).await?;
            self.tidy(ask.thread).await?;
        }
        Ok(())
    }
}
