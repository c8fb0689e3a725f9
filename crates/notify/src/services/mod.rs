//! The services that carry notices. Each only translates: what to say, to whom and when is decided elsewhere.

mod email;
mod http;
mod slack;
mod telegram;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
pub(crate) use email::{Email, mailbox};
pub(crate) use http::Http;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub(crate) use slack::Slack;
pub(crate) use telegram::Telegram;
pub(crate) use webhook::Webhook;

use crate::audience::Audience;
use crate::card::Card;
use crate::desk::Desk;
use crate::failure::Failure;

/// The longest pause before a listener connects again.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Service {
    #[default]
    Webhook,
    Slack,
    Telegram,
    Email,
}

/// Where a channel's letters go.
pub(crate) enum Outlet {
    Webhook(Box<Webhook>),
    People(People),
}

pub(crate) struct People {
    pub audience: Audience,
    pub messenger: Arc<dyn Messenger>,
    pub listener: Option<Arc<dyn Listener>>,
}

/// Shows cards to people.
#[async_trait]
pub(crate) trait Messenger: Send + Sync {
    /// The most text in a card, in UTF-16 units.
    fn room(&self) -> usize;

    /// The pause between two messages to an address.
    fn pace(&self, to: &str) -> Duration;

    /// Returns the message's id, if it can be redrawn.
    async fn post(&self, to: &str, letter_id: &str, card: &Card) -> Result<Option<String>, Failure>;

    /// A message that someone has deleted is no failure.
    async fn redraw(&self, _message: &str, _card: &Card) -> Result<(), Failure> {
        Ok(())
    }
}

/// Hears what people click and type.
#[async_trait]
pub(crate) trait Listener: Send + Sync {
    /// Is the same for channels that must share one connection.
    fn bot(&self) -> String;

    /// Finds out whether it could listen, and takes nothing from a notifier that does.
    async fn check(&self) -> Result<(), Failure>;

    /// Listens for as long as it is polled.
    async fn listen(self: Arc<Self>, desk: Desk);
}

impl Service {
    /// The address in one of a person's names, if that is a name on this service.
    pub fn address_in(self, name: &str) -> Option<&str> {
        match self {
            Self::Webhook => None,
            Self::Slack => name.strip_prefix("slack:"),
            Self::Telegram => name.strip_prefix("telegram:"),
            Self::Email => mailbox(name).map(|_| name),
        }
    }
}

impl std::fmt::Display for Service {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Outlet {
    pub const fn audience(&self) -> Option<&Audience> {
        if let Self::People(people) = self { Some(&people.audience) } else { None }
    }
}

/// A string within a service's JSON.
fn text<'a>(value: &'a Value, pointer: &str) -> Option<&'a str> {
    value.pointer(pointer)?.as_str()
}
