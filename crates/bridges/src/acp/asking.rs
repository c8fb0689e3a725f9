//! Putting the agent's requests to a person, and telling it what became of them.
//!
//! The ledger alone settles one. The editor's reply is only an answer appended there, like an inbox's, and
//! the agent hears what the ledger then says. That is why the first answer wins, or is one vote under a rule.

use std::future::ready;
use std::time::SystemTime;

use agent_client_protocol_schema::v1::CLIENT_METHOD_NAMES;
use agent_client_protocol_schema::v1::Error;
use interlog_core::model::{Json, Part, PartState, Reason, Result};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::ask::Ask;
use super::elicitation::{self, Reply};
use super::permission::{self, Opened};
use super::relay::Relay;
use super::wire::session_of;

impl Relay {
    pub async fn ask_permission(&mut self, id: Value, params: Json) -> Result<()> {
        let Ok(request) = params.read::<permission::Request>() else { return self.turn_down(&id) };
        let (thread, permissions) = (self.thread_to_ask(&params).await?, self.bridge.permissions);
        let must_be_whole = self.threads.require_policy;
        match request.open(self.threads.at(thread)?, permissions, must_be_whole).await? {
            Opened::Waits(part, gate) => {
                let (key, gate) = (self.new_id(), Some(*gate));
                self.hold(Ask { id, params, thread, part, key, gate, fits_editor: true, shown: false })
                    .await?;
            }
            Opened::Decided(reply) => self.agent.reply(&id, &reply),
        }
        self.ask_again(thread).await?;
        self.tidy(thread).await
    }

    /// Replaces each request whose call has changed since the person was asked. An approval that is already given
    /// does not cover the change, and is no reason to refuse it.
    pub async fn ask_again(&mut self, index: usize) -> Result<()> {
        let mut position = 0;
        while let Some(ask) = self.asks.get(position) {
            let thread = self.threads.at(index)?;
            let is_outdated = ask.thread == index
                && ask.gate.as_ref().is_some_and(|gate| gate.is_outdated(&thread.calls, ask.part));
            // A part that cannot be retracted was declined or has lapsed, and that stands.
            if !is_outdated || !ask.retract(thread, "the call's input changed, so it is asked again").await? {
                position += 1;
                continue;
            }
            let mut ask = self.asks.remove(position);
            let Some(gate) = &mut ask.gate else { continue };
            if let Some(part) = gate.reopen(thread, ask.part).await? {
                ask.take_from(&self.editor);
                self.hold(Ask { part, key: self.new_id(), shown: false, ..ask }).await?;
            } else {
                ask.cancel(&self.agent, &self.editor);
                self.tidy(index).await?;
            }
        }
        Ok(())
    }

    pub async fn elicit(&mut self, id: Value, params: Json) -> Result<()> {
        let Ok(request) = params.read::<elicitation::Request>() else { return self.turn_down(&id) };
        let (index, key) = (self.thread_to_ask(&params).await?, self.new_id());
        let thread = self.threads.at(index)?;
        let fits_editor = self.editor_modes.contains(&request.mode) && !thread.cancelled;
        thread.end_text();
        match thread.journal.try_append(request.to_elicitation(&thread.agent)).await? {
            Ok(opened) => {
                let part = opened.seq;
                self.hold(Ask {
                    id,
                    params,
                    thread: index,
                    part,
                    key,
                    gate: None,
                    fits_editor,
                    shown: false,
                })
                .await?;
            }
            Err(refusal) => {
                let fits_editor = fits_editor && refusal.reason == Reason::TooLarge;
                self.pass_on(&id, &params, fits_editor, &refusal.message);
            }
        }
        self.tidy(index).await
    }

    /// Leaves a form that the ledger cannot show to the editor. It goes under the agent's own id, so the reply,
    /// which may hold a secret, is relayed like any other and never read.
    fn pass_on(&self, id: &Value, params: &Json, fits_editor: bool, fault: &str) {
        let outcome = if fits_editor {
            self.editor.request(id, CLIENT_METHOD_NAMES.elicitation_create, params);
            "the editor is asked instead, and its answer is not recorded"
        } else {
            self.agent.reply(id, &Reply::CANCEL);
            "nobody is asked, and the agent hears `cancel`"
        };
        self.warn(format!("the ledger cannot show the agent's question ({fault}); {outcome}"));
    }

    fn turn_down(&self, id: &Value) -> Result<()> {
        self.warn("the agent sent a request for a person that cannot be read; it was refused".into());
        self.agent.fail(id, &Error::invalid_params());
        Ok(())
    }

    /// Nothing can wait outside a turn, so a request between prompts gets a turn of its own.
    async fn thread_to_ask(&mut self, params: &Json) -> Result<usize> {
        let index = self.thread_of(session_of(params)).await?;
        self.threads.at(index)?.ensure_turn().await?;
        Ok(index)
    }

    /// Ends such a turn once nothing waits in it.
    async fn tidy(&mut self, index: usize) -> Result<()> {
        let thread = self.threads.at(index)?;
        let is_idle = !thread.working && self.asks.iter().all(|ask| ask.thread != index);
        if is_idle { thread.leave_turn(None).await } else { Ok(()) }
    }

    async fn hold(&mut self, mut ask: Ask) -> Result<()> {
        let (thread, ledger) = (self.threads.at(ask.thread)?, self.bridge.ledger.api().clone());
        let (session, key, part) = (thread.journal.session.clone(), ask.key.clone(), ask.part);
        if thread.cancelled {
            self.asks.push(ask);
            return self.give_up(|ask| ask.key == key, "the turn was cancelled").await;
        }
        let asked = ledger.part(&session, part).await?;
        ask.gate.iter_mut().for_each(|gate| gate.narrow(&thread.journal));
        match asked.state {
            Some(PartState::Pending) if ask.fits_editor && self.bridge.responder.is_some() => {
                ask.show(&self.editor);
            }
            // Parking stops a model from retrying, and so does a person at the editor.
            Some(PartState::Parked) if ask.fits_editor => {
                thread.journal.withdraw(part, "the editor is asked instead").await?;
                self.pass_on(&ask.id, &ask.params, true, elicitation::fault(&asked));
                return Ok(());
            }
            Some(PartState::Parked) => {
                let (fault, link) = (elicitation::fault(&asked), ledger.part_link(&session, part));
                self.warn(format!(
                    "the ledger cannot show the agent's question ({fault}); decline it at {link}"
                ));
            }
            // ACP's reply has no room for the reason.
            Some(PartState::Declined) if asked.is_decided_by_policy() => {
                self.tell(&ask.params, asked.error.clone().unwrap_or_default());
            }
            _ => {}
        }
        if let Some(host) = self.subagent_requests.as_ref().filter(|_| session != self.bridge.session) {
            let _ = host.send(asked.clone());
        }
        self.asks.push(ask);
        self.waits.spawn(async move { (key, ledger.settled(&asked).await) });
        Ok(())
    }

    /// Appends the editor's reply as an answer. If the ledger refuses it, an inbox can still answer.
    ///
    /// It needs no `seen_seq`: the editor shows only the request, and a change to that is a new part.
    pub async fn answer(&mut self, key: &Value, reply: Result<Json, Error>) -> Result<()> {
        let Some(ask) = self.asks.iter_mut().find(|ask| ask.key == *key) else { return Ok(()) };
        ask.shown = false;
        let (session, part) = (&self.threads.at(ask.thread)?.journal.session, ask.part);
        let answer = match (reply, &ask.gate) {
            (Ok(reply), Some(gate)) => {
                gate.answer(&self.bridge.ledger.api().part(session, part).await?, &reply)
            }
            (Ok(reply), None) => reply.read::<Reply>().ok().map(|reply| reply.into_answer(part)),
            (Err(_), _) => None,
        };
        let not_taken = |fault: &str| format!("the editor's reply was not taken ({fault})");
        let news = match answer.zip(self.bridge.responder.as_ref()) {
            None => not_taken("it holds no decision"),
            Some((answer, responder)) => match responder.api().record(session, answer).await {
                Err(error) if error.reason.is_transient() => return Err(error),
                Err(error) if error.reason != Reason::AlreadySettled => not_taken(&error.reason.to_string()),
                Ok(vote) if vote.state == Some(PartState::Pending) => {
                    "the editor's reply is one vote".to_owned()
                }
                _ => return Ok(()),
            },
        };
        let link = self.bridge.ledger.part_link(session, part);
        let notes =
            self.bridge.ledger.api().part(session, part).await?.policy_notes(SystemTime::now().into());
        if notes.is_empty() {
            self.warn(format!("{news}; answer at {link}"));
        } else {
            let params = ask.params.clone();
            self.tell(&params, format!("{news}, and the agent waits. {} Answer at {link}", notes.join(" ")));
        }
        Ok(())
    }

    /// Warns of what the policy does to a request, also in its conversation: an editor hides the bridge's log.
    fn tell(&self, request: &Json, text: String) {
        let content = json!({ "type": "text", "text": format!("\n\nInterlog: {text}\n\n") });
        let update = json!({ "sessionUpdate": "agent_message_chunk", "content": content });
        let params = json!({ "sessionId": session_of(request), "update": update });
        self.editor.notify(CLIENT_METHOD_NAMES.session_update, &params);
        self.warn(text);
    }

    /// Tells the agent what the ledger has settled.
    pub async fn settle(&mut self, key: Value, part: Result<Part>) -> Result<()> {
        let Some(ask) = self.asks.iter_mut().find(|ask| ask.key == key) else { return Ok(()) };
        let (part, index) = (part?, ask.thread);
        let thread = self.threads.at(index)?;
        if let Some(gate) = &mut ask.gate
            && gate.claim(thread, &part).await?
        {
            // A claim can take long. Coming back through the loop reads first what the agent has said meanwhile.
            self.waits.spawn(ready((key, Ok(part))));
            return Ok(());
        }
        let Some(ask) = self.asks.extract_if(.., |ask| ask.key == key).next() else { return Ok(()) };
        ask.take_from(&self.editor);
        match (&ask.gate, part.state) {
            (Some(gate), _) => self.agent.reply(&ask.id, &gate.close(&mut thread.calls, &part)),
            (None, Some(PartState::Degraded | PartState::NotHandled)) => {
                self.pass_on(&ask.id, &ask.params, ask.fits_editor, elicitation::fault(&part));
            }
            (None, _) => self.agent.reply(&ask.id, &Reply::of(&part)),
        }
        self.tidy(index).await
    }

    /// Withdraws these requests, approved or not, and tells the agent that they are cancelled.
    pub async fn give_up(&mut self, chosen: impl Fn(&Ask) -> bool, reason: &str) -> Result<()> {
        while let Some(position) = self.asks.iter().position(&chosen) {
            let ask = self.asks.remove(position);
            ask.cancel(&self.agent, &self.editor);
            let thread = self.threads.at(ask.thread)?;
            thread.calls.decided(ask.part, false, Instant::now());
            ask.retract(thread, reason).await?;
            self.tidy(ask.thread).await?;
        }
        Ok(())
    }
}
