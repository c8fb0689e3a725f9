//! Socket Mode: Slack sends clicks down a connection that the notifier opens, so it needs no public address.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::{SinkExt, StreamExt};
use interlog_core::form::clipped;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use tokio_tungstenite::tungstenite::Message;
use url::Url;

use super::blocks::{self, INPUT};
use super::{Slack, message_id};
use crate::desk::{Click, Desk, Response};
use crate::failure::{Extent, Failure, backoff};
use crate::handle::Handle;
use crate::services::http::Socket;
use crate::services::{LONGEST_PAUSE, Listener, text};

/// After this much silence it pings, and after as much again it connects anew.
const SILENCE: Duration = Duration::from_secs(20);
const CLICKS_AT_ONCE: usize = 64;
const REMARK_CHARS: usize = 1_000;

/// Each ends with an acknowledgement, if that had to wait for it. They outlive a connection.
type Clicks = JoinSet<Option<Value>>;

#[async_trait]
impl Listener for Slack {
    fn bot(&self) -> String {
        self.bot_token.clone()
    }

    async fn check(&self) -> Result<(), Failure> {
        self.address().await.map(drop)
    }

    async fn listen(self: Arc<Self>, desk: Desk) {
        let (desk, mut clicks, mut failures) = (Arc::new(desk), Clicks::new(), 0);
        loop {
            let began = Instant::now();
            let outcome = self.converse(&desk, &mut clicks).await;
            failures = if began.elapsed() > LONGEST_PAUSE { 0 } else { failures + 1 };
            let mut pause = if failures > 1 { backoff(failures - 1, LONGEST_PAUSE) } else { Duration::ZERO };
            if let Err(failure) = outcome {
                desk.note_listening(Some(&failure));
                if let Extent::Service(Some(asked)) = failure.extent {
                    pause = pause.max(asked);
                }
            }
            sleep(pause).await;
        }
    }
}

impl Slack {
    /// Each is good for one connection.
    async fn address(&self) -> Result<Url, Failure> {
        let reply = self
            .call("apps.connections.open", self.app_token.as_deref().unwrap_or_default(), json!({}))
            .await?;
        text(&reply, "/url")
            .and_then(|url| url.parse().ok())
            .ok_or_else(|| Failure::outage("Slack named no socket"))
    }

    /// Serves one connection, until Slack asks for another.
    async fn converse(self: &Arc<Self>, desk: &Arc<Desk>, clicks: &mut Clicks) -> Result<(), Failure> {
        let mut socket = self.http.socket(&self.address().await?).await?;
        let mut has_pinged = false;
        loop {
            let frame = tokio::select! {
                Some(done) = clicks.join_next() => {
                    if let Ok(Some(acknowledgement)) = done {
                        send(&mut socket, acknowledgement.to_string()).await?;
                    }
                    continue;
                }
                frame = timeout(SILENCE, socket.next()), if clicks.len() < CLICKS_AT_ONCE => frame,
            };
            let was_pinged = std::mem::replace(&mut has_pinged, frame.is_err());
            let frame: Value = match frame {
                Ok(Some(Ok(Message::Text(frame)))) => serde_json::from_str(&frame).unwrap_or_default(),
                Ok(Some(Ok(_))) => continue,
                Err(_) if !was_pinged => {
                    send(&mut socket, Message::Ping(Default::default())).await?;
                    continue;
                }
                _ => return Err(broken()),
            };
            match (text(&frame, "/type"), text(&frame, "/reason")) {
                (Some("hello"), _) => desk.note_listening(None),
                (Some("disconnect"), Some("link_disabled")) => {
                    return Err(Failure::outage("Socket Mode is turned off in the Slack app's settings"));
                }
                (Some("disconnect"), _) => return Ok(()),
                _ => {}
            }
            let Some(envelope) = text(&frame, "/envelope_id").map(str::to_owned) else { continue };
            if let Some(click) = submission(&frame) {
                clicks.spawn(submit(desk.clone(), click, envelope));
                continue;
            }
            clicks.spawn(self.clone().press(desk.clone(), frame));
            send(&mut socket, json!({"envelope_id": envelope}).to_string()).await?;
        }
    }

    /// Success needs no words, since the message changes.
    async fn press(self: Arc<Self>, desk: Arc<Desk>, frame: Value) -> Option<Value> {
        let field = |pointer: &str| text(frame.get("payload")?, pointer);
        let (user, handle) = (field("/user/id")?, Handle::parse(field("/actions/0/value")?)?);
        let channel = field("/container/channel_id").or(field("/channel/id"));
        let click = Click {
            id: field("/actions/0/action_ts").or(text(&frame, "/envelope_id"))?.to_owned()
                + &handle.to_string(),
            account: format!("slack:{user}"),
            handle: handle.clone(),
            typed: None,
            place: channel
                .zip(field("/container/message_ts"))
                .map(|(to, ts)| (to.to_owned(), message_id(to, ts))),
        };
        let (method, body) = match desk.serve(click).await {
            Response::Recorded(_) => return None,
            Response::Ask(heading) => (
                "views.open",
                json!({"trigger_id": field("/trigger_id"), "view": blocks::modal(heading, &handle)}),
            ),
            Response::Refused(words) => (
                "chat.postEphemeral",
                blocks::remark(&clipped(&words, REMARK_CHARS), json!({"channel": channel, "user": user})),
            ),
        };
        if let Err(failure) = self.call(method, &self.bot_token, body).await {
            tracing::warn!("someone who clicked got no response: {failure}");
        }
        None
    }
}

fn submission(frame: &Value) -> Option<Click> {
    let payload = frame.get("payload").filter(|payload| text(payload, "/type") == Some("view_submission"))?;
    let typed = text(payload, &format!("/view/state/values/{INPUT}/{INPUT}/value")).unwrap_or_default();
    Some(Click {
        id: text(payload, "/view/id").or(text(frame, "/envelope_id"))?.to_owned(),
        account: format!("slack:{}", text(payload, "/user/id")?),
        handle: Handle::parse(text(payload, "/view/private_metadata")?)?,
        typed: Some(typed.to_owned()),
        place: None,
    })
}

/// A refusal keeps the modal open, with what was typed.
async fn submit(desk: Arc<Desk>, click: Click, envelope: String) -> Option<Value> {
    Some(match desk.serve(click).await {
        Response::Refused(words) => {
            let objection =
                json!({"response_action": "errors", "errors": {INPUT: clipped(&words, REMARK_CHARS)}});
            json!({"envelope_id": envelope, "payload": objection})
        }
        Response::Recorded(_) | Response::Ask(_) => json!({"envelope_id": envelope}),
    })
}

async fn send(socket: &mut Socket, message: impl Into<Message>) -> Result<(), Failure> {
    timeout(SILENCE, socket.send(message.into())).await.ok().and_then(Result::ok).ok_or_else(broken)
}

fn broken() -> Failure {
    Failure::outage("the connection to Slack broke")
}
