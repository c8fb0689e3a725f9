//! One channel at work: from the feed, through its outbox, to its service.

mod courier;
mod delivery;
mod reader;
mod schedule;
mod state;

use std::sync::Arc;

pub(crate) use courier::deliver;
use interlog_core::model::{NoticeChannel, Part, Time};
pub(crate) use reader::{place_now, read};
pub(crate) use state::{Kind, Letter, Posted, State};
use tokio::sync::watch;

use crate::config::ChannelConfig;
use crate::context::Context;
use crate::failure::Failure;

pub(crate) struct Channel {
    pub config: Arc<ChannelConfig>,
    pub context: Arc<Context>,
    /// In the ledger, where it is under the token's prefix.
    pub name: String,
    pub state: watch::Sender<State>,
}

impl Channel {
    /// Goes on from where its last holder was.
    pub fn resume(config: Arc<ChannelConfig>, context: Arc<Context>, stored: NoticeChannel) -> Self {
        let state = State::resume(&stored, config.outlet.audience());
        Self { config, context, name: stored.name, state: watch::Sender::new(state) }
    }

    /// As the ledger is to store it.
    pub fn report(&self) -> NoticeChannel {
        NoticeChannel { name: self.name.clone(), ..self.state.borrow().report() }
    }

    /// A letter with an id that every notifier would give it.
    fn letter(&self, kind: &Kind, part: &Part, to: String, time: Time) -> Letter {
        let id = crate::fingerprint((&self.name, kind, &part.session, part.part, &to, time));
        Letter {
            state: part.state,
            time,
            due: time,
            ..Letter::new(id, kind.clone(), &part.session, part.part, to)
        }
    }

    /// Counts and logs a failure to hear people's answers, or with `None` its end.
    pub fn note_listening(&self, failure: Option<&Failure>) {
        let cause = failure.map(|failure| format!("answers cannot come in: {failure}"));
        self.state.send_modify(|state| {
            match &cause {
                Some(cause) if state.deafness.as_ref() != Some(cause) => {
                    tracing::warn!(channel = self.name, "{cause}")
                }
                None if state.deafness.is_some() => {
                    tracing::info!(channel = self.name, "answers come in again")
                }
                _ => {}
            }
            state.failures += u64::from(cause.is_some());
            state.deafness = cause;
        });
    }
}
