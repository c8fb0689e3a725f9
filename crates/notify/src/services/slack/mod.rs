//! Slack: its Web API for messages, and Socket Mode for what people do with them.

mod blocks;
mod socket;

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use url::Url;

use super::http::{self, Http, PATIENCE};
use super::{Messenger, text};
use crate::card::Card;
use crate::failure::{Extent, Failure};

/// With these, a message can no longer be changed, and needs no more tries.
const UNCHANGEABLE: [&str; 5] =
    ["message_not_found", "channel_not_found", "is_archived", "cant_update_message", "edit_window_closed"];

pub(crate) struct Slack {
    pub http: Http,
    pub api: Url,
    pub bot_token: String,
    /// Only a channel with buttons needs it.
    pub app_token: Option<String>,
}

impl Slack {
    /// The reply, or else Slack's word for why it refused.
    async fn try_call(
        &self,
        method: &str,
        token: &str,
        body: Value,
    ) -> Result<Result<Value, String>, Failure> {
        let (url, headers) = (http::below(&self.api, method), [("authorization", format!("Bearer {token}"))]);
        let reply = self.http.post(&url, &headers, body.to_string().into(), PATIENCE).await?;
        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        match body.get("ok").and_then(Value::as_bool) {
            _ if !reply.status.is_success() => Err(reply.failure(&url)),
            Some(true) => Ok(Ok(body)),
            Some(false) => Ok(Err(text(&body, "/error").unwrap_or_default().to_owned())),
            None => Err(Failure::outage(format!("{} did not answer as Slack does", http::host(&url)))),
        }
    }

    async fn call(&self, method: &str, token: &str, body: Value) -> Result<Value, Failure> {
        let to = text(&body, "/channel").map(|channel| format!(" to {channel}")).unwrap_or_default();
        self.try_call(method, token, body).await?.map_err(|error| refusal(&format!("{method}{to}"), &error))
    }
}

#[async_trait]
impl Messenger for Slack {
    /// A section holds 3,000 characters.
    fn room(&self) -> usize {
        3_000
    }

    /// It allows a post a second in a channel, and 50 updates a minute.
    fn pace(&self, _to: &str) -> Duration {
        Duration::from_millis(1_200)
    }

    async fn post(&self, to: &str, _letter_id: &str, card: &Card) -> Result<Option<String>, Failure> {
        let body =
            blocks::message(card, json!({"channel": to, "unfurl_links": false, "unfurl_media": false}));
        let posted = self.call("chat.postMessage", &self.bot_token, body).await?;
        Ok(text(&posted, "/ts").map(|ts| message_id(text(&posted, "/channel").unwrap_or(to), ts)))
    }

    async fn redraw(&self, message: &str, card: &Card) -> Result<(), Failure> {
        let (channel, ts) = message.split_once('/').unwrap_or_default();
        let body = blocks::message(card, json!({"channel": channel, "ts": ts}));
        match self.try_call("chat.update", &self.bot_token, body).await? {
            Err(error) if !UNCHANGEABLE.contains(&error.as_str()) => Err(refusal("chat.update", &error)),
            _ => Ok(()),
        }
    }
}

fn refusal(call: &str, error: &str) -> Failure {
    let outage = Extent::Service(None);
    let (extent, cure) = match error {
        "channel_not_found" | "not_in_channel" => {
            (Extent::Message, "; check the id, and invite the app to the channel")
        }
        "invalid_auth" | "not_authed" | "token_revoked" | "token_expired" | "account_inactive" => {
            (outage, "; check the token")
        }
        "not_allowed_token_type" => (outage, "; the bot's token starts with xoxb-, and the app's with xapp-"),
        "missing_scope" => (outage, "; the bot's token needs chat:write, and the app's connections:write"),
        "ratelimited" | "rate_limited" | "internal_error" | "fatal_error" | "service_unavailable" => {
            (outage, "")
        }
        _ => (Extent::Message, ""),
    };
    Failure::new(extent, format!("Slack refused {call}: {error}{cure}"))
}

fn message_id(channel: &str, ts: &str) -> String {
    format!("{channel}/{ts}")
}
