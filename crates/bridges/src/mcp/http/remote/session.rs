//! The bridge as a client of Streamable HTTP. A call is posted once, whatever becomes of it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use hyper::body::Incoming;
use hyper::header::HeaderValue;
use hyper::{HeaderMap, Method, Response, StatusCode};
use interlog_core::model::Json;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::Remote;
use super::reply::{self, Events, Place};
use crate::mcp::http::mirror::Mirrors;
use crate::mcp::http::{MOST_REQUESTS, PROTOCOL_VERSION, SESSION_ID, SUBSCRIBE};
use crate::mcp::job::Halt;
use crate::mcp::wire::{Id, Message, Object, method};

const INITIALIZED: &str = "notifications/initialized";
/// For a handshake, and for a message that needs no response.
const PATIENCE: Duration = Duration::from_secs(30);
const QUEUED_ARRIVALS: usize = 64;
/// How many tries in a row may fail to take up a request's stream again.
const RESUMPTIONS: usize = 3;

/// What comes of talking to the server.
pub enum Arrival {
    Message(Box<Message>),
    /// This request will get no response.
    Fault(Box<Message>, Halt),
}

pub struct Session {
    remote: Remote,
    note: fn(&str),
    arrivals: mpsc::Sender<Arrival>,
    /// None from 2026-07-28 on.
    handshake: Mutex<Option<Arc<Handshake>>>,
    renewing: tokio::sync::Mutex<()>,
    mirrors: Mutex<Mirrors>,
    open: Mutex<HashMap<Id, AbortHandle>>,
    /// The open requests that will end by themselves.
    finite: TaskTracker,
    /// Reads what the server sends outside any request.
    listening: Mutex<Option<AbortOnDropHandle<()>>>,
    closed: CancellationToken,
}

struct Handshake {
    request: Message,
    /// The session's id and its revision, which every later request repeats.
    headers: HeaderMap,
}

impl Session {
    pub fn new(remote: Remote, note: fn(&str)) -> (Arc<Self>, mpsc::Receiver<Arrival>) {
        let (arrivals, arrived) = mpsc::channel(QUEUED_ARRIVALS);
        let session = Self {
            remote,
            note,
            arrivals,
            handshake: Mutex::default(),
            renewing: tokio::sync::Mutex::default(),
            mirrors: Mutex::default(),
            open: Mutex::default(),
            finite: TaskTracker::new(),
            listening: Mutex::default(),
            closed: CancellationToken::new(),
        };
        (Arc::new(session), arrived)
    }

    /// Returns once the next message cannot overtake one that must come first.
    pub async fn send(self: &Arc<Self>, message: &Message) {
        if let Some(id) = message.id.clone().filter(|_| message.is_request()) {
            return self.start(id, message.clone()).await;
        }
        if let Some(id) = message.cancelled_id().filter(|_| message.is(method::CANCELLED)) {
            self.abandon(&id);
            // Without a session, to close its stream is to cancel a request.
            if self.handshake().is_none() {
                return;
            }
        }
        if let Err(halt) = self.tell(message).await {
            (self.note)(&format!(
                "Could not pass on {}. {halt}",
                message.method.as_deref().unwrap_or("a response")
            ));
        }
    }

    /// Closes a request's stream.
    pub fn abandon(&self, id: &Id) {
        if let Some(task) = self.open.lock().remove(id) {
            task.abort();
        }
    }

    /// Waits for the responses that are still to come.
    pub async fn drain(&self) {
        self.finite.close();
        self.finite.wait().await;
    }

    /// Closes every stream, and tells the server that its session is over.
    pub async fn close(&self) {
        self.closed.cancel();
        if let Some(handshake) = self.handshake().filter(|it| it.headers.contains_key(SESSION_ID)) {
            // A server need not allow this, and ends idle sessions by itself.
            let _ = self.remote.send(Method::DELETE, handshake.headers.clone(), "").await;
        }
    }

    fn handshake(&self) -> Option<Arc<Handshake>> {
        self.handshake.lock().clone()
    }

    async fn start(self: &Arc<Self>, id: Id, request: Message) {
        let (is_handshake, is_endless) = (request.is(method::INITIALIZE), request.is(SUBSCRIBE));
        let task = {
            let (mut open, session) = (self.open.lock(), self.clone());
            open.retain(|_, task| !task.is_finished());
            let has_room = open.len() < MOST_REQUESTS;
            let work = self.closed.clone().run_until_cancelled_owned(async move {
                let full = || Halt::NotTaken(format!("{MOST_REQUESTS} requests are open already"));
                let outcome = if has_room { session.exchange(&request).await } else { Err(full()) };
                let arrival = match outcome {
                    Ok(response) => Arrival::Message(session.vet(&request, response).into()),
                    Err(halt) => Arrival::Fault(request.into(), halt),
                };
                let _ = session.arrivals.send(arrival).await;
            });
            let task = if is_endless { tokio::spawn(work) } else { self.finite.spawn(work) };
            open.insert(id, task.abort_handle());
            task
        };
        if is_handshake {
            let _ = timeout(PATIENCE, task).await;
        }
    }

    async fn tell(self: &Arc<Self>, message: &Message) -> Result<(), Halt> {
        let handshake = self.handshake();
        let status = self.in_time(self.post(message, handshake.as_deref())).await?.status();
        if !status.is_success() {
            return Err(self.remote.fault(status));
        }
        if let Some(handshake) = handshake.filter(|_| message.is(INITIALIZED)) {
            let listening = self.closed.clone().run_until_cancelled_owned(self.clone().listen(handshake));
            let task = tokio::spawn(async { listening.await.unwrap_or_default() });
            *self.listening.lock() = Some(AbortOnDropHandle::new(task));
        }
        Ok(())
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T, Halt>>) -> Result<T, Halt> {
        let silent = |_| Halt::Lost(format!("{} gave no answer in {PATIENCE:?}", self.remote.host()));
        timeout(PATIENCE, work).await.map_err(silent)?
    }

    async fn post(
        &self,
        message: &Message,
        handshake: Option<&Handshake>,
    ) -> Result<Response<Incoming>, Halt> {
        let headers = match handshake {
            Some(handshake) => handshake.headers.clone(),
            None => self.mirrors.lock().headers(message),
        };
        self.remote.send(Method::POST, headers, message.line()).await
    }

    async fn exchange(self: &Arc<Self>, request: &Message) -> Result<Message, Halt> {
        if request.is(method::INITIALIZE) {
            return self.shake_hands(request).await;
        }
        let mut handshake = self.handshake().filter(|_| request.revision().is_none());
        let mut reply = self.post(request, handshake.as_deref()).await?;
        let has_ended = |it: &&Arc<Handshake>| it.headers.contains_key(SESSION_ID);
        if let Some(ended) =
            handshake.as_ref().filter(has_ended).filter(|_| reply.status() == StatusCode::NOT_FOUND)
        {
            let host = self.remote.host();
            let failed =
                |halt| Halt::NotTaken(format!("{host} had ended its session, and no new one began. {halt}"));
            self.in_time(self.renew(ended)).await.map_err(failed)?;
            if request.is(method::CALL_TOOL) {
                return Err(Halt::NotTaken(format!("{host} had ended its session. A new one has begun")));
            }
            handshake = self.handshake();
            reply = self.post(request, handshake.as_deref()).await?;
        }
        self.response(request, reply, handshake.as_ref().map(|handshake| &handshake.headers)).await
    }

    async fn shake_hands(&self, request: &Message) -> Result<Message, Halt> {
        let reply = self.post(request, None).await?;
        let mut headers = HeaderMap::new();
        if let Some(id) = reply.headers().get(SESSION_ID) {
            headers.insert(SESSION_ID, id.clone());
        }
        let response = self.response(request, reply, Some(&headers)).await?;
        let revision = response.result().text("protocolVersion");
        if let Some(revision) = revision.and_then(|revision| HeaderValue::try_from(revision).ok()) {
            headers.insert(PROTOCOL_VERSION, revision);
            *self.handshake.lock() = Some(Arc::new(Handshake { request: request.clone(), headers }));
        }
        Ok(response)
    }

    /// Repeats the host's handshake, unless another request has done so.
    async fn renew(self: &Arc<Self>, ended: &Arc<Handshake>) -> Result<(), Halt> {
        let _alone = self.renewing.lock().await;
        let is_current = || self.handshake().is_some_and(|current| Arc::ptr_eq(&current, ended));
        if !is_current() {
            return Ok(());
        }
        self.shake_hands(&ended.request.with_id(Some(&Id::own()))).await?;
        if is_current() {
            return Err(Halt::NotTaken("it refused the handshake".into()));
        }
        (self.note)(&format!("{} had ended its session, so a new one has begun.", self.remote.host()));
        self.tell(&Message::notification(INITIALIZED, &Object::new())).await
    }

    /// Passes on what comes before the response. In a session, a stream that ends early is taken up again.
    async fn response(
        &self,
        request: &Message,
        reply: Response<Incoming>,
        session: Option<&HeaderMap>,
    ) -> Result<Message, Halt> {
        if !reply.status().is_success() {
            return self.remote.refusal(request, reply).await;
        }
        let (mut events, mut place) = (reply::events(reply), Place::default());
        'reading: loop {
            let fault = match self.read(events, request.id.as_ref(), &mut place).await {
                Ok(response) => return Ok(response),
                Err(fault) => fault,
            };
            let Some(session) = session.filter(|_| place.last_event.is_some()) else { return Err(fault) };
            for _ in 0..RESUMPTIONS {
                sleep(place.pause()).await;
                if let Some(reply) = self.get(session, &place).await.ok().filter(reply::is_stream) {
                    events = reply::events(reply);
                    continue 'reading;
                }
            }
            return Err(fault);
        }
    }

    async fn get(&self, session: &HeaderMap, place: &Place) -> Result<Response<Incoming>, Halt> {
        let mut headers = session.clone();
        if let Some(id) = &place.last_event {
            headers.insert("last-event-id", id.clone());
        }
        self.remote.send(Method::GET, headers, "").await
    }

    /// Reads up to the response with this id.
    async fn read(&self, mut events: Events, id: Option<&Id>, place: &mut Place) -> Result<Message, Halt> {
        let host = self.remote.host();
        while let Some(event) = events.next().await {
            let event = event.map_err(|error| self.remote.broken(&error))?;
            place.pass(&event);
            let is_message = event.event.as_deref().is_none_or(|kind| matches!(kind, "" | "message"));
            let Some(data) = event.data.filter(|data| is_message && !data.trim().is_empty()) else {
                continue;
            };
            let Some(messages) = reply::messages(&data) else {
                (self.note)(&format!("Dropped {} bytes from {host} that are not JSON-RPC.", data.len()));
                continue;
            };
            for message in messages {
                if id.is_some() && message.is_response() && message.id.as_ref() == id {
                    return Ok(message);
                }
                let _ = self.arrivals.send(Arrival::Message(message.into())).await;
            }
        }
        Err(Halt::Lost(format!("the reply of {host} ended with no response in it")))
    }

    /// Keeps the session's own stream open, if the server has one.
    async fn listen(self: Arc<Self>, handshake: Arc<Handshake>) {
        let mut place = Place::default();
        loop {
            match self.get(&handshake.headers, &place).await {
                Ok(reply) if reply::is_stream(&reply) => {
                    let _ = self.read(reply::events(reply), None, &mut place).await;
                }
                // The server may not have noticed yet that the last stream is gone.
                Ok(reply) if reply.status() == StatusCode::CONFLICT => {}
                Ok(reply) if !reply.status().is_server_error() => return,
                _ => {}
            }
            sleep(place.pause()).await;
        }
    }

    /// Learns from a list of tools which headers their calls need, and leaves out those that ask for bad ones.
    fn vet(&self, request: &Message, response: Message) -> Message {
        let is_list = request.is(method::LIST_TOOLS) && request.revision().is_some();
        let listed = is_list.then(|| response.result().read::<Vec<Json>>("tools")).flatten();
        let Some(mut tools) = listed else { return response };
        tools.retain(|tool| {
            let tool = Object::of(tool).unwrap_or_default();
            let name = tool.text("name").unwrap_or_default();
            let learnt = self.mirrors.lock().learn(&tool);
            learnt.inspect_err(|fault| (self.note)(&format!("Left out the tool {name:?}: {fault}."))).is_ok()
        });
        response.edit_result(|result| result.with("tools", &tools))
    }
}
