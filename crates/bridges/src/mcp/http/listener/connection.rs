//! One bridge, with HTTP requests in place of its stdin and their streams in place of its stdout.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use futures_util::future::{BoxFuture, join3};
use futures_util::{FutureExt, StreamExt};
use interlog_core::model::Reason;
use parking_lot::Mutex;
use tokio::io::{DuplexStream, duplex};
use tokio::sync::mpsc;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::Listening;
use super::caller::{Caller, identify};
use super::reply::Refusal;
use super::routes::{IDLE_TIME, Routes};
use crate::lines;
use crate::mcp::turn::Turn;
use crate::mcp::wire::{LINE_BYTES, Message, Outbox};

const PIPE_BYTES: usize = 64 << 10;
/// How long a stream may outlive its token.
const RECHECK: Duration = Duration::from_secs(10);
/// A host that reads nothing for this long loses its stream, so that it holds up no other.
const STALL_TIME: Duration = Duration::from_secs(10);

pub struct Connection {
    /// Its `Mcp-Session-Id`. None for the one that requests without a session share.
    pub id: Option<String>,
    pub caller: Caller,
    /// It takes no more requests.
    pub closing: CancellationToken,
    pub turn: Arc<Turn>,
    input: Outbox,
    routes: Mutex<Routes>,
}

/// What a host is sent in reply to one HTTP request. Dropping it gives up the responses that are still to come.
pub struct Stream {
    connection: Arc<Connection>,
    number: u64,
    messages: mpsc::Receiver<Message>,
    /// What the bridge has yet to be handed of the HTTP request.
    unsent: VecDeque<Message>,
}

impl Connection {
    /// The connection, and its life.
    pub fn new(
        listening: &Listening,
        caller: Caller,
        id: Option<String>,
        turn: Arc<Turn>,
    ) -> (Arc<Self>, BoxFuture<'static, ()>) {
        let (mut setup, backend) = (listening.setup.clone(), listening.backend.clone());
        (setup.options.client, setup.options.session) = (caller.client.clone(), caller.session.clone());
        setup.turn = Some(turn.clone());
        let ((input, stdin), (stdout, output)) = (duplex(PIPE_BYTES), duplex(PIPE_BYTES));
        let (note, closing) = (setup.options.note, setup.options.stop.child_token());
        let routes = Routes::new(id.is_none()).into();
        let connection = Arc::new(Self { id, caller, closing, turn, input: Outbox::new(input), routes });
        let living = connection.clone();
        let life = async move {
            let bridge = async {
                if let Err(error) = crate::mcp::run(setup, backend, stdin, stdout).await {
                    note(&format!("A host's session in {:?} is over: {error}", living.caller.session));
                }
                living.close();
            };
            let host = async {
                living.closing.run_until_cancelled(living.while_wanted()).await;
                living.close();
                living.input.close().await;
            };
            join3(bridge, host, living.deliver(output)).await;
        };
        (connection, life.boxed())
    }

    /// As when a host closes stdin.
    pub fn close(&self) {
        self.closing.cancel();
    }

    pub fn serves(&self, caller: &Caller, id: Option<&str>) -> bool {
        self.caller.key == caller.key && self.id.as_deref() == id && !self.closing.is_cancelled()
    }

    /// None while a stream is open, or the server works on a request that has lost its stream.
    pub fn idle_for(&self) -> Option<Duration> {
        self.routes.lock().idle_for()
    }

    pub fn check(&self, request: &Message, headers: &HeaderMap) -> Result<(), String> {
        self.routes.lock().mirrors.check(request, headers)
    }

    /// Hands messages to the bridge. The stream ends with the last response to them.
    pub async fn post(self: &Arc<Self>, messages: Vec<Message>) -> Result<Stream, Refusal> {
        let (number, messages, passing) = self.routes.lock().open(messages)?;
        let mut stream = Stream { connection: self.clone(), number, messages, unsent: passing.into() };
        while let Some(message) = stream.unsent.front() {
            self.input.send(message.line()).await;
            stream.unsent.pop_front();
        }
        Ok(stream)
    }

    /// The session's stream for what belongs to no request. It replaces an earlier one.
    pub fn listen(self: &Arc<Self>) -> Stream {
        let (number, messages) = self.routes.lock().listen();
        Stream { connection: self.clone(), number, messages, unsent: VecDeque::new() }
    }

    async fn while_wanted(&self) {
        while self.idle_for() < Some(IDLE_TIME) {
            sleep(RECHECK).await;
            if identify(&self.caller.client).await.is_err_and(|error| error.reason == Reason::Unauthenticated)
            {
                return;
            }
        }
    }

    async fn deliver(self: &Arc<Self>, output: DuplexStream) {
        let mut lines = lines::read(output, LINE_BYTES);
        while let Some(line) = lines.next().await {
            let message = line.ok().and_then(|line| Message::parse(&line).ok());
            let routed = message.and_then(|message| self.routes.lock().route(message));
            if let Some((outlet, message)) = routed
                && outlet.sender.send_timeout(message, STALL_TIME).await.is_err()
            {
                self.give_up(outlet.number);
            }
        }
        self.routes.lock().end();
    }

    fn give_up(self: &Arc<Self>, stream: u64) {
        let cancellations = self.routes.lock().close(stream);
        for cancellation in cancellations {
            let connection = self.clone();
            tokio::spawn(async move { connection.input.send(cancellation.line()).await });
        }
    }
}

impl Stream {
    pub async fn next(&mut self) -> Option<Message> {
        self.messages.recv().await
    }

    /// Passes over whatever comes before it.
    pub async fn response(&mut self) -> Option<Message> {
        loop {
            if let Some(response) = Some(self.next().await?).filter(Message::is_response) {
                return Some(response);
            }
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.connection.give_up(self.number);
        for id in self.unsent.iter().filter(|it| it.is_request()).filter_map(|it| it.id.as_ref()) {
            self.connection.routes.lock().release(id);
        }
    }
}
