//! Which of a host's streams each line of its bridge belongs on.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use tokio::sync::mpsc::{Receiver, Sender, channel};

use super::reply::Refusal;
use crate::mcp::http::MOST_REQUESTS;
use crate::mcp::http::mirror::Mirrors;
use crate::mcp::wire::{Id, Message, Object, json, meta, method};

/// A connection with no stream open ends after this long. It is more than a job is kept for.
pub const IDLE_TIME: Duration = Duration::from_secs(30 * 60);
const QUEUED_MESSAGES: usize = 64;
/// How soon the request that opened a connection has its stream, unless it is refused.
const FIRST_STREAM_TIME: Duration = Duration::from_secs(5);
const LOG: &str = "notifications/message";
const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

pub struct Routes {
    /// Many hosts may be behind it, whose ids and progress tokens collide. So each request gets new ones.
    is_shared: bool,
    has_ended: bool,
    /// Oldest first.
    requests: Vec<Route>,
    /// The requests that have lost their stream, but whose work may go on.
    disconnected: Vec<Id>,
    listener: Option<Outlet>,
    /// The newest of what the server has sent while no stream was open.
    backlog: VecDeque<Message>,
    count: u64,
    used: Instant,
    pub mirrors: Mirrors,
}

/// The way into a stream, which ends with the last of these.
#[derive(Clone)]
pub struct Outlet {
    pub number: u64,
    pub sender: Sender<Message>,
}

struct Route {
    hosts: Names,
    bridges: Names,
    wants_logs: bool,
    is_list: bool,
    outlet: Outlet,
}

/// What a request is known by.
struct Names {
    id: Option<Id>,
    token: Option<Id>,
}

impl Names {
    fn of(request: &Message) -> Self {
        Self { id: request.id.clone(), token: request.meta().get(meta::PROGRESS_TOKEN).and_then(Id::of) }
    }
}

/// Replaces a value of `_meta`, if it is there.
fn with_meta(object: Object, key: &str, value: Option<&Id>) -> Object {
    if object.object("_meta").has(key) {
        object.edit("_meta", |fields| fields.with(key, &value))
    } else {
        object
    }
}

impl Routes {
    pub fn new(is_shared: bool) -> Self {
        Self {
            is_shared,
            has_ended: false,
            requests: Vec::new(),
            disconnected: Vec::new(),
            listener: None,
            backlog: VecDeque::new(),
            count: 0,
            used: Instant::now(),
            mirrors: Mirrors::default(),
        }
    }

    pub fn idle_for(&self) -> Option<Duration> {
        let time = self.used.elapsed();
        let is_new = self.count == 0 && time < FIRST_STREAM_TIME;
        // A server that never responds must not hold its place for ever.
        let is_working = !self.disconnected.is_empty() && time < IDLE_TIME;
        (!is_new && !is_working && self.requests.is_empty() && self.listener.is_none()).then_some(time)
    }

    fn outlet(&mut self) -> (Outlet, Receiver<Message>) {
        let (sender, receiver) = channel(QUEUED_MESSAGES);
        (self.count, self.used) = (self.count + 1, Instant::now());
        (Outlet { number: self.count, sender }, receiver)
    }

    /// A stream for the responses to these messages, by its number, and the messages as the bridge is to get them.
    pub fn open(
        &mut self,
        mut messages: Vec<Message>,
    ) -> Result<(u64, Receiver<Message>, Vec<Message>), Refusal> {
        let (outlet, receiver) = self.outlet();
        self.check(&messages)?;
        for message in &mut messages {
            // A cancelled request gets no response, and its stream must not wait for one.
            if let Some(id) = message.cancelled_id().filter(|_| message.is(method::CANCELLED)) {
                self.requests.retain(|route| route.bridges.id.as_ref() != Some(&id));
                self.release(&id);
            }
            if !message.is_request() {
                continue;
            }
            let hosts = Names::of(message);
            if self.is_shared {
                let id = Id::of(&json(&outlet.number));
                let renamed = message.with_id(id.as_ref());
                *message = renamed.edit_params(|params| with_meta(params, meta::PROGRESS_TOKEN, id.as_ref()));
            }
            self.requests.push(Route {
                hosts,
                bridges: Names::of(message),
                wants_logs: message.meta().has(LOG_LEVEL),
                is_list: message.is(method::LIST_TOOLS),
                outlet: outlet.clone(),
            });
        }
        Ok((outlet.number, receiver, messages))
    }

    fn check(&self, messages: &[Message]) -> Result<(), Refusal> {
        if self.has_ended {
            return Err(Refusal::new(StatusCode::BAD_GATEWAY, "the MCP server has ended; nothing was run"));
        }
        let mut ids: Vec<_> = self.requests.iter().map(|route| &route.hosts.id).collect();
        for request in messages.iter().filter(|message| message.is_request()) {
            if ids.len() + self.disconnected.len() >= MOST_REQUESTS {
                let why = format!("{MOST_REQUESTS} requests are open already");
                return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, why));
            }
            if !self.is_shared && ids.contains(&&request.id) {
                return Err(Refusal::new(StatusCode::BAD_REQUEST, "a request with this id is still open"));
            }
            ids.push(&request.id);
        }
        Ok(())
    }

    pub fn listen(&mut self) -> (u64, Receiver<Message>) {
        let (outlet, receiver) = self.outlet();
        for message in self.backlog.drain(..) {
            // The backlog is no longer than the queue.
            let _ = outlet.sender.try_send(message);
        }
        let number = outlet.number;
        self.listener = Some(outlet).filter(|_| !self.has_ended);
        (number, receiver)
    }

    /// Forgets a stream. Returns what the bridge is to be told of the requests that still waited on it.
    pub fn close(&mut self, stream: u64) -> Vec<Message> {
        self.used = Instant::now();
        self.listener.take_if(|outlet| outlet.number == stream);
        // Only from 2026-07-28 does a host cancel a request by closing its stream.
        let mark = (!self.is_shared).then(|| Object::new().with(meta::DISCONNECTED, &true));
        let cancellation = |route: Route| {
            self.disconnected.extend(route.bridges.id.clone().filter(|_| !self.is_shared));
            let params = Object::new().with("requestId", &route.bridges.id);
            Message::notification(method::CANCELLED, &params.with_optional("_meta", mark.as_ref()))
        };
        self.requests.extract_if(.., |route| route.outlet.number == stream).map(cancellation).collect()
    }

    /// Stops counting a request that has lost its stream.
    pub fn release(&mut self, id: &Id) {
        if let Some(index) = self.disconnected.iter().position(|known| known == id) {
            self.disconnected.swap_remove(index);
        }
    }

    /// The bridge has left.
    pub fn end(&mut self) {
        (self.has_ended, self.listener) = (true, None);
        self.requests.clear();
        self.disconnected.clear();
    }

    /// Where a message of the bridge's goes, and how it reads there.
    pub fn route(&mut self, message: Message) -> Option<(Outlet, Message)> {
        if message.is_response() {
            return self.route_response(&message);
        }
        if message.is(method::CANCELLED) && message.meta().has(meta::DISCONNECTED) {
            self.release(&message.cancelled_id()?);
            return None;
        }
        if message.is(method::PROGRESS) {
            let token = message.params.get(meta::PROGRESS_TOKEN).and_then(Id::of)?;
            let route = self.requests.iter().find(|route| route.bridges.token.as_ref() == Some(&token))?;
            let message = message.edit_params(|params| params.with(meta::PROGRESS_TOKEN, &route.hosts.token));
            return Some((route.outlet.clone(), message));
        }
        if self.is_shared { self.route_shared(message) } else { self.route_in_session(message) }
    }

    fn take(&mut self, id: &Id) -> Option<Route> {
        let index = self.requests.iter().position(|route| route.bridges.id.as_ref() == Some(id))?;
        Some(self.requests.remove(index))
    }

    fn route_response(&mut self, response: &Message) -> Option<(Outlet, Message)> {
        let id = response.id.as_ref()?;
        let Some(route) = self.take(id) else {
            self.release(id);
            return None;
        };
        let (id, mut response) = (route.hosts.id.as_ref(), response.with_id(route.hosts.id.as_ref()));
        if self.is_shared && response.fields.has("result") {
            response = response.edit_result(|result| with_meta(result, SUBSCRIPTION_ID, id));
        }
        if self.is_shared && route.is_list {
            for tool in response.result().read::<Vec<Object>>("tools").unwrap_or_default() {
                // It is for the host to leave such a tool out.
                let _ = self.mirrors.learn(&tool);
            }
        }
        Some((route.outlet, response))
    }

    /// A line does not say which request it is about, and a host must not get another's.
    fn route_shared(&mut self, message: Message) -> Option<(Outlet, Message)> {
        if let Some(id) = message.cancelled_id().filter(|_| message.is(method::CANCELLED)) {
            // So a server on stdio ends a subscription.
            return self.take(&id).and(None);
        }
        if let Some(id) = message.meta().get(SUBSCRIPTION_ID).and_then(Id::of) {
            let route = self.requests.iter().find(|route| route.bridges.id.as_ref() == Some(&id))?;
            let message =
                message.edit_params(|params| with_meta(params, SUBSCRIPTION_ID, route.hosts.id.as_ref()));
            return Some((route.outlet.clone(), message));
        }
        let mut readers = self.requests.iter().filter(|route| route.wants_logs && message.is(LOG));
        let outlet = readers.next().filter(|_| readers.next().is_none())?.outlet.clone();
        Some((outlet, message))
    }

    /// A server's request or log is most likely about the newest request, and must come before its response.
    fn route_in_session(&mut self, message: Message) -> Option<(Outlet, Message)> {
        let (newest, listener) = (self.requests.last().map(|route| &route.outlet), self.listener.as_ref());
        let outlet =
            if message.is_request() || message.is(LOG) { newest.or(listener) } else { listener.or(newest) };
        if let Some(outlet) = outlet {
            return Some((outlet.clone(), message));
        }
        if self.backlog.len() == QUEUED_MESSAGES {
            self.backlog.pop_front();
        }
        self.backlog.push_back(message);
        None
    }
}
