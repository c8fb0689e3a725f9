//! Telegram's Bot API.

mod updates;

use std::time::Duration;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::Messenger;
use super::http::{self, Http, PATIENCE};
use crate::card::{Card, units};
use crate::failure::{Extent, Failure};

/// With one of these in its refusal, a message is as it should be, or can no longer be changed.
const UNCHANGEABLE: [&str; 5] = ["not modified", "not found", "can't be edited", "was blocked", "was kicked"];

pub(crate) struct Telegram {
    pub http: Http,
    pub api: Url,
    pub token: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    ok: Option<bool>,
    result: Value,
    description: String,
    parameters: Parameters,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Parameters {
    retry_after: Option<u64>,
    migrate_to_chat_id: Option<i64>,
}

impl Telegram {
    async fn call(&self, method: &str, body: Value) -> Result<Value, Failure> {
        let url = http::below(&self.api, &format!("bot{}/{method}", self.token));
        let polling = Duration::from_secs(body.get("timeout").and_then(Value::as_u64).unwrap_or(0));
        let reply = self.http.post(&url, &[], body.to_string().into(), PATIENCE + polling).await?;
        let Reply { ok, result, description, parameters } =
            serde_json::from_slice(&reply.body).unwrap_or_default();
        let (extent, cure) = match (ok, reply.status.as_u16(), parameters.migrate_to_chat_id) {
            (Some(true), ..) => return Ok(result),
            (None, ..) => return Err(reply.failure(&url)),
            (.., Some(id)) => (Extent::Message, format!("; its id is now {id}")),
            (_, 400 | 403, _) => {
                (Extent::Message, "; the bot must be in the group, or the person must have started it".into())
            }
            (_, 401 | 404, _) => (Extent::Service(None), "; check the bot's token".into()),
            _ => (
                Extent::Service(parameters.retry_after.map(Duration::from_secs).or(reply.retry_after)),
                String::new(),
            ),
        };
        let to = body.get("chat_id").map(|chat| format!(" to {chat}")).unwrap_or_default();
        Err(Failure::new(
            extent,
            format!("Telegram refused {method}{to}: {}{cure}", description.replace(&self.token, "…")),
        ))
    }
}

#[async_trait]
impl Messenger for Telegram {
    /// A message holds 4,096 characters.
    fn room(&self) -> usize {
        4_000
    }

    /// It allows a message a second to a person, and 20 a minute to a group.
    fn pace(&self, to: &str) -> Duration {
        Duration::from_secs(if to.starts_with(['-', '@']) { 3 } else { 1 })
    }

    async fn post(&self, to: &str, _letter_id: &str, card: &Card) -> Result<Option<String>, Failure> {
        let posted = self.call("sendMessage", message(card, to, None)).await?;
        let chat = posted.pointer("/chat/id").map_or_else(|| to.to_owned(), Value::to_string);
        Ok(posted.get("message_id").map(|id| message_id(&chat, id)))
    }

    async fn redraw(&self, message_id: &str, card: &Card) -> Result<(), Failure> {
        let (chat, id) = message_id.split_once('/').unwrap_or_default();
        match self.call("editMessageText", message(card, chat, id.parse().ok())).await {
            Err(failure) if !UNCHANGEABLE.iter().any(|words| failure.cause.contains(words)) => Err(failure),
            _ => Ok(()),
        }
    }
}

/// There is no `parse_mode`. Others' text is marked as code, in which Telegram looks for no mention, link or command.
fn message(card: &Card, chat: &str, message_id: Option<i64>) -> Value {
    let (mut text, mut entities) = (String::new(), Vec::new());
    let mut mark = |text: &mut String, kind: &str, piece: &str| {
        entities.push(json!({"type": kind, "offset": units(text), "length": units(piece)}));
        text.push_str(piece);
    };
    mark(&mut text, "bold", &card.title);
    text.push('\n');
    for row in &card.rows {
        let (gap, kind) = if row.text.contains('\n') { ('\n', "pre") } else { (' ', "code") };
        text.push_str(&format!("\n{}:{gap}", row.label));
        mark(&mut text, kind, &row.text);
    }
    text.push_str(&format!("\n\n{}", card.link));
    let button = |it: &crate::card::Button| json!({"text": it.label, "callback_data": it.handle.to_string()});
    let keyboard = Vec::from_iter(card.buttons.chunks(2).map(|row| Vec::from_iter(row.iter().map(button))));
    let fields = [
        ("chat_id", Some(chat.parse::<i64>().map_or_else(|_| chat.into(), Value::from))),
        ("message_id", message_id.map(Value::from)),
        ("text", Some(text.into())),
        ("entities", Some(entities.into())),
        ("link_preview_options", Some(json!({"is_disabled": true}))),
        ("reply_markup", (!keyboard.is_empty()).then(|| json!({"inline_keyboard": keyboard}))),
    ];
    fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn message_id(chat: &str, id: &Value) -> String {
    format!("{chat}/{id}")
}
