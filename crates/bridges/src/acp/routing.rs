//! Takes what the agent says to the thread that it is about: a conversation's, or a subagent's.

use agent_client_protocol_schema::v1::{IdleStopReason, StateUpdate};
use interlog_core::model::{Json, Result};

use super::ask::Ask;
use super::calls::Mention;
use super::relay::Relay;
use super::update::{Subagent, Update, idle_reason};
use super::wire::session_of;

const CANCELLED: &str = "the turn was cancelled";

impl Relay {
    /// Some agents announce no subagents. A session that the editor never opened is one all the same.
    pub async fn thread_of(&mut self, session: Option<String>) -> Result<usize> {
        if let Some(child) = session.as_deref().filter(|id| !self.threads.knows(id))
            && let Some(parent) = self.only_prompted()
        {
            self.threads.note_subagent(&parent, child);
        }
        self.threads.note_conversation(session.clone());
        self.threads.find_or_add(session.as_deref(), &self.bridge).await
    }

    pub async fn update(&mut self, params: &Json) -> Result<()> {
        let update = Update::read(params).inspect_err(|_| {
            self.warn("the agent sent an update that cannot be read; it is not recorded".into());
        });
        let Ok(Some(update)) = update else { return Ok(()) };
        let session = session_of(params);
        let is_history =
            session.as_ref().is_some_and(|id| self.threads.lineage(id).any(|id| self.is_loading(id)));
        let (facts, mention) = match update {
            Update::Subagent(child) => {
                // A child that history names may work again, with no new announcement.
                let is_own =
                    session.is_some_and(|parent| self.threads.note_subagent(&parent, &child.session_id));
                return if is_own && !is_history { self.follow_subagent(child).await } else { Ok(()) };
            }
            _ if is_history => return Ok(()),
            Update::Text(channel, chunk) => {
                let index = self.thread_of(session).await?;
                return self.threads.at(index)?.record_text(channel, chunk).await;
            }
            Update::Cost(cost) => {
                let is_new = session.as_deref().is_some_and(|id| self.threads.is_new(id));
                // It opens no session of the ledger. A subagent's cost may be in its parent's too.
                let is_conversation =
                    session.as_deref().is_some_and(|id| self.threads.lineage(id).count() == 1);
                if let Some(index) = self.threads.find(session.as_deref()).filter(|_| is_conversation) {
                    self.threads.at(index)?.meter.add_cost(cost, is_new);
                }
                return Ok(());
            }
            Update::Call(facts) => (facts, Mention::Announcement),
            Update::Progress(facts) => (facts, Mention::Progress),
        };
        let index = self.thread_of(session).await?;
        let moot = self.threads.at(index)?.record_call(facts, mention).await?;
        let is_moot = |ask: &Ask| ask.thread == index && moot.contains(&ask.part);
        self.give_up(is_moot, "the agent ended the call without waiting").await?;
        self.ask_again(index).await
    }

    /// A subagent's turn lasts from `running` to `idle`, and may outlast its parent's.
    async fn follow_subagent(&mut self, child: Subagent) -> Result<()> {
        let index = self.thread_of(Some(child.session_id)).await?;
        let thread = self.threads.at(index)?;
        if let Some(title) = child.title {
            thread.retitle(title.0).await?;
        }
        let stop_reason = match child.state {
            Some(StateUpdate::Running(_) | StateUpdate::RequiresAction(_)) => {
                return thread.start_work().await;
            }
            Some(StateUpdate::Idle(idle)) => idle.stop_reason,
            _ => return Ok(()),
        };
        if matches!(stop_reason, Some(IdleStopReason::Cancelled)) {
            self.give_up(|ask| ask.thread == index, CANCELLED).await?;
        }
        let thread = self.threads.at(index)?;
        if self.asks.iter().any(|ask| ask.thread == index) {
            // Work in the background may still need its answers, and the turn holds them.
            thread.working = false;
            return Ok(());
        }
        thread.end_turn(stop_reason.as_ref().and_then(idle_reason)).await
    }

    /// A subagent that reports its work may go on, and says so itself if it does not.
    pub async fn cancel_turn(&mut self, params: &Json) -> Result<()> {
        let session = session_of(params);
        let Some(index) = self.threads.find(session.as_deref()) else { return Ok(()) };
        let below = session.map(|id| self.threads.silent_below(&id)).unwrap_or_default();
        let thread = self.threads.at(index)?;
        thread.cancelled = thread.working;
        self.give_up(|ask| ask.thread == index || below.contains(&ask.thread), CANCELLED).await
    }
}
