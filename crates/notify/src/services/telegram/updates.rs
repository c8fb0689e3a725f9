//! Long polling for clicks, and for replies to the bot's requests for text.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use interlog_core::form::clipped;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use super::{Telegram, message_id};
use crate::desk::{Click, Desk, Response};
use crate::failure::{Extent, Failure, backoff};
use crate::handle::Handle;
use crate::services::{LONGEST_PAUSE, Listener, text};

const POLL_SECONDS: u64 = 25;
/// In case a server answers at once when there is nothing.
const SHORTEST_POLL: Duration = Duration::from_millis(300);
/// A notice over the chat holds 200.
const ALERT_CHARS: usize = 190;
const REMARK_CHARS: usize = 1_000;

/// Comes before the handle at the end of a request for text, so that any notifier can take the reply.
const REFERENCE: &str = ": write it as a reply to this message.\n\nReference: ";

#[async_trait]
impl Listener for Telegram {
    fn bot(&self) -> String {
        self.token.clone()
    }

    async fn check(&self) -> Result<(), Failure> {
        let info = self.call("getWebhookInfo", json!({})).await.unwrap_or_default();
        match text(&info, "/url") {
            None | Some("") => Ok(()),
            Some(_) => Err(Failure::outage(
                "the bot has a webhook, so clicks cannot be polled; use a bot of its own",
            )),
        }
    }

    async fn listen(self: Arc<Self>, desk: Desk) {
        let (mut offset, mut failures) = (0, 0);
        loop {
            let began = Instant::now();
            let poll = json!({"offset": offset, "timeout": POLL_SECONDS, "allowed_updates": ["callback_query", "message"]});
            let updates = match self.call("getUpdates", poll).await {
                Ok(updates) => updates,
                Err(failure) => {
                    failures += 1;
                    desk.note_listening(Some(&failure));
                    let asked = if let Extent::Service(Some(asked)) = failure.extent {
                        asked
                    } else {
                        Duration::ZERO
                    };
                    sleep(backoff(failures, LONGEST_PAUSE).max(asked)).await;
                    continue;
                }
            };
            if std::mem::take(&mut failures) > 0 {
                desk.note_listening(None);
            }
            for update in updates.as_array().into_iter().flatten() {
                if let Err(failure) = self.take(update, &desk).await {
                    tracing::warn!("someone who answered got no response: {failure}");
                }
                // The next poll confirms it, so a crash before then has it delivered again.
                offset =
                    update.get("update_id").and_then(Value::as_i64).map_or(offset, |id| id.saturating_add(1));
            }
            sleep_until(began + SHORTEST_POLL).await;
        }
    }
}

impl Telegram {
    async fn take(&self, update: &Value, desk: &Desk) -> Result<(), Failure> {
        match (update.get("callback_query"), update.get("message")) {
            (Some(query), _) => self.press(query, desk).await,
            (_, Some(message)) => self.read(message, desk).await,
            _ => Ok(()),
        }
    }

    async fn press(&self, query: &Value, desk: &Desk) -> Result<(), Failure> {
        let (Some(handle), Some(account)) = (text(query, "/data").and_then(Handle::parse), account(query))
        else {
            return Ok(());
        };
        let (id, message) =
            (query.get("id").unwrap_or(&Value::Null), query.get("message").unwrap_or(&Value::Null));
        let chat = message.pointer("/chat/id").map(Value::to_string);
        let place =
            chat.zip(message.get("message_id")).map(|(chat, id)| (chat.clone(), message_id(&chat, id)));
        let click =
            Click { id: format!("{id}{handle}"), account, handle: handle.clone(), typed: None, place };
        let (words, is_alert) = match desk.serve(click).await {
            Response::Recorded(words) => (words.to_owned(), false),
            Response::Refused(words) => (clipped(&words, ALERT_CHARS).into_owned(), true),
            Response::Ask(heading) => {
                let input = json!({"force_reply": true, "input_field_placeholder": heading});
                self.reply(message, &format!("{heading}{REFERENCE}{handle}"), input).await?;
                (String::new(), false)
            }
        };
        self.call(
            "answerCallbackQuery",
            json!({"callback_query_id": id, "text": words, "show_alert": is_alert}),
        )
        .await
        .map(drop)
    }

    async fn read(&self, message: &Value, desk: &Desk) -> Result<(), Failure> {
        let (Some(typed), Some(account)) = (text(message, "/text"), account(message)) else { return Ok(()) };
        let words = match message.get("reply_to_message").and_then(|request| self.reference_in(request)) {
            Some(handle) => {
                let id = format!("{:?}{handle}", message.get("message_id").and_then(Value::as_i64));
                match desk
                    .serve(Click { id, account, handle, typed: Some(typed.to_owned()), place: None })
                    .await
                {
                    Response::Recorded(words) | Response::Ask(words) => words.to_owned(),
                    Response::Refused(words) => clipped(&words, REMARK_CHARS).into_owned(),
                }
            }
            None if typed.starts_with("/start") => {
                let chat = message.pointer("/chat/id").unwrap_or(&Value::Null);
                format!("Your account is \"{account}\", and the id of this chat is {chat}.")
            }
            None => return Ok(()),
        };
        self.reply(message, &words, json!({"inline_keyboard": []})).await
    }

    /// Only a request of this bot's counts. A card cannot pass for one, since it ends with a link.
    fn reference_in(&self, request: &Value) -> Option<Handle> {
        let is_own = self.token.starts_with(&format!("{}:", request.pointer("/from/id")?));
        let (heading, handle) = text(request, "/text")?.split_once(REFERENCE)?;
        Handle::parse(handle).filter(|_| is_own && !heading.contains('\n'))
    }

    /// A refusal may quote an agent, so all of it is marked as code.
    async fn reply(&self, to: &Value, words: &str, markup: Value) -> Result<(), Failure> {
        let body = json!({
            "chat_id": to.pointer("/chat/id"),
            "reply_parameters": {"message_id": to.get("message_id"), "allow_sending_without_reply": true},
            "text": words,
            "entities": [{"type": "code", "offset": 0, "length": crate::card::units(words)}],
            "reply_markup": markup,
        });
        self.call("sendMessage", body).await.map(drop)
    }
}

/// By the number, since a user's name can pass to someone else.
fn account(of: &Value) -> Option<String> {
    Some(format!("telegram:{}", of.pointer("/from/id")?.as_i64()?))
}
