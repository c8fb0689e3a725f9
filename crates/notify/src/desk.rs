//! From a click in a chat to an answer in the ledger.

use std::sync::Arc;

use futures_util::TryStreamExt;
use interlog_core::hidden::spelled;
use interlog_core::model::{Answer, AppendRequest, NewEvent, NoticeType, Part, Reason, Result};

use crate::card::{self, Card};
use crate::channel::{Channel, Kind, Posted};
use crate::context::Sight;
use crate::failure::Failure;
use crate::handle::{Act, Handle, key_of};

const ASKING: Kind = Kind::Notice(NoticeType::PartWaiting);

/// Serves the channels of one bot.
pub(crate) struct Desk {
    /// It stands in for a message whose channel is no longer known.
    first: Arc<Channel>,
    channels: Vec<Arc<Channel>>,
}

/// What a service says that someone did.
pub(crate) struct Click {
    /// The same if the service delivers it again.
    pub id: String,
    /// Such as `slack:U024BE7LH`.
    pub account: String,
    pub handle: Handle,
    pub typed: Option<String>,
    /// The address and the id of the message that was clicked.
    pub place: Option<(String, String)>,
}

/// What to tell them.
pub(crate) enum Response {
    Recorded(&'static str),
    Refused(String),
    /// Have them type something, under this heading, and come back with that.
    Ask(&'static str),
}

impl Desk {
    pub fn new(channels: Vec<Arc<Channel>>) -> Option<Self> {
        Some(Self { first: channels.first()?.clone(), channels })
    }

    pub fn note_listening(&self, failure: Option<&Failure>) {
        self.first.note_listening(failure);
    }

    pub async fn serve(&self, click: Click) -> Response {
        self.answer(&click).await.unwrap_or_else(|error| {
            tracing::warn!(
                channel = self.first.name,
                account = click.account,
                "a click failed: {}",
                Failure::from(error)
            );
            Response::Refused(
                "The ledger is out of reach, so your answer may not be recorded. Try again.".into(),
            )
        })
    }

    async fn answer(&self, click: &Click) -> Result<Response> {
        let (Click { account, handle, .. }, context) = (click, &self.first.context);
        let directory = context.directory().await?;
        let Some(person) = directory.owner(account) else {
            tracing::warn!(
                channel = self.first.name,
                ?account,
                "an account that is nobody's has tried to answer"
            );
            return Ok(Response::Refused(format!(
                "You may not answer here, since your account is not linked to a person. An admin can list \
                 {account:?} among your `accounts`."
            )));
        };
        let Some(sight) = self.find(&handle.key).await? else {
            return Ok(Response::Refused("This no longer waits for an answer.".into()));
        };
        let part = &sight.part;
        // A device can send any handle, so the button must be one that the part has now.
        let card = Card::of(&sight, &ASKING, self.first.config.style(), &context.links);
        let is_offered = card.buttons.iter().any(|button| button.handle.act == handle.act);
        let answer = match (handle.act, click.typed.as_deref()) {
            _ if !is_offered => None,
            (Act::Explain, None) => return Ok(Response::Ask("Your reason")),
            (Act::Write, None) => return Ok(Response::Ask("Your answer")),
            (act, typed) => card::answer(part, act, typed.unwrap_or_default()),
        };
        let Some(answer) = answer else {
            self.refresh(click, part, true);
            return Ok(too_late(part));
        };
        let answer =
            Answer { on_behalf_of: Some(person.to_owned()), seen_seq: Some(handle.seen_seq), ..answer };
        let event = NewEvent::with_id(format!("chat-{}", crate::fingerprint((account, &click.id))), answer);
        let outcome = context.ledger.append(AppendRequest::new(&part.session, [event])).await;
        self.refresh(click, part, outcome.as_ref().is_err_and(|error| error.reason == Reason::StaleAnswer));
        Ok(match outcome {
            Ok(reply) if reply.results.iter().any(|it| it.state.is_some_and(|state| state.is_waiting())) => {
                Response::Recorded("Your vote is recorded. It needs more.")
            }
            Ok(_) => Response::Recorded("Your answer is recorded."),
            Err(error) if matches!(error.reason, Reason::AlreadySettled | Reason::StaleAnswer) => {
                too_late(error.part.as_deref().unwrap_or(part))
            }
            Err(error) if error.reason.is_transient() => return Err(error),
            Err(error) => {
                let cause =
                    error.message.split_once("(answer): ").map_or(&*error.message, |(_, cause)| cause);
                Response::Refused(format!("Your answer was not recorded: {}", spelled(cause)))
            }
        })
    }

    /// Among the messages that are remembered, or else among all that waits.
    async fn find(&self, key: &str) -> Result<Option<Sight>> {
        let context = &self.first.context;
        let mut found = self.channels.iter().find_map(|channel| {
            let state = channel.state.borrow();
            state
                .posted
                .iter()
                .find(|posted| posted.key == key)
                .map(|posted| (posted.session.clone(), posted.part))
        });
        let mut pending = context.pending();
        while found.is_none()
            && let Some(part) = pending.try_next().await?
        {
            found = (key_of(&part) == key).then_some((part.session, part.part));
        }
        let Some((session, part)) = found else { return Ok(None) };
        Ok(context.sight(&session, part).await?.filter(|sight| key_of(&sight.part) == key))
    }

    /// Sees to it that the clicked message is kept current. Its buttons may be stale although it looks the same.
    fn refresh(&self, click: &Click, part: &Part, is_stale: bool) {
        let is_of_part = |posted: &Posted| posted.key == click.handle.key;
        let mut unknown = click.place.as_ref();
        for channel in &self.channels {
            channel.state.send_modify(|state| {
                unknown.take_if(|(_, message)| state.posted.iter().any(|posted| posted.message == *message));
                state
                    .posted
                    .iter_mut()
                    .filter(|it| is_stale && is_of_part(it) && !it.is_final)
                    .for_each(|it| it.look = None);
                state.redraw(is_of_part);
            });
        }
        if let Some((to, message)) = unknown.cloned() {
            self.first.state.send_modify(|state| state.remember(Posted::new(message, to, part, ASKING)));
        }
    }
}

fn too_late(part: &Part) -> Response {
    let by = card::deciders(part).map(|people| format!(" by {}", spelled(&people))).unwrap_or_default();
    Response::Refused(match part.is_waiting() {
        true => "Your answer was not recorded, since the request has changed. Read the message again.".into(),
        false => {
            format!("Your answer was not recorded, since this is already settled. {}{by}.", card::title(part))
        }
    })
}
