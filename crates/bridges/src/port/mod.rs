//! The human port: a run writes questions to a Unix socket as JSON lines, and reads the answers there.

mod question;
mod socket;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use interlog_client::{Api, Client};
use interlog_core::Limits;
use interlog_core::model::{NewEvent, Part, PartClosed, PartState, Reason, SessionConfigured, TurnStarted};
use tokio::net::UnixStream;
use tokio::sync::Mutex;
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::question::{Question, TIMEOUT};
use self::socket::Socket;
use crate::lines;

/// How long past a deadline the ledger has to say what became of a question.
const LEDGER_LAG: Duration = Duration::from_secs(2);
/// How long stopping may take while the ledger is out of reach.
const FAREWELL: Duration = Duration::from_secs(5);
const ACCEPT_PAUSE: Duration = Duration::from_millis(200);

/// Why the port cannot open.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The socket cannot be made.
    #[error("cannot listen on {}", .0.display())]
    Socket(PathBuf, #[source] io::Error),
    /// The ledger is out of reach, or refuses the token or the session.
    #[error(transparent)]
    Ledger(#[from] interlog_core::Error),
}

impl From<interlog_core::model::Error> for Error {
    fn from(error: interlog_core::model::Error) -> Self {
        Self::Ledger(error.into())
    }
}

/// What the port tells its host.
#[derive(Debug)]
pub enum Notice {
    /// A question waits in the ledger. The host may offer a form of its own for it.
    Asked(Box<interlog_core::Part>),
    /// Something was passed over. The text holds no payload.
    Warning(String),
}

/// A socket that listens, and is removed when this is dropped.
pub struct Port {
    socket: Socket,
    desk: Arc<Desk>,
}

/// What all runs share.
struct Desk {
    ledger: Api,
    session: String,
    notify: Box<dyn Fn(Notice) + Send + Sync>,
}

/// One connection.
struct Run {
    desk: Arc<Desk>,
    replies: UnboundedSender<String>,
    over: CancellationToken,
    /// Whether it has asked yet. Held while a question is recorded, which keeps them in order.
    begun: Mutex<bool>,
}

impl Port {
    /// Checks that the session takes events, and starts to listen.
    pub async fn open(
        path: &Path,
        ledger: Client,
        session: String,
        notify: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        ledger.api().record(&session, SessionConfigured::default()).await?;
        let ledger = ledger.api().clone();
        let socket = Socket::bind(path).await.map_err(|error| Error::Socket(path.to_owned(), error))?;
        Ok(Self { socket, desk: Arc::new(Desk { ledger, session, notify: Box::new(notify) }) })
    }

    /// Serves any number of runs until told to stop, and then withdraws their open questions.
    pub async fn serve(self, stop: &CancellationToken) {
        let runs = TaskTracker::new();
        while let Some(accepted) = stop.run_until_cancelled(self.socket.accept()).await {
            match accepted {
                Ok(stream) => {
                    drop(runs.spawn(Run::serve(Arc::clone(&self.desk), stream, stop.child_token())))
                }
                Err(error) => {
                    self.desk.warn(format!("cannot take a connection: {error}"));
                    sleep(ACCEPT_PAUSE).await;
                }
            }
        }
        drop(self.socket);
        runs.close();
        if timeout(FAREWELL, runs.wait()).await.is_err() {
            self.desk.warn("the ledger did not answer, so questions may be left open".into());
        }
    }
}

impl Run {
    async fn serve(desk: Arc<Desk>, stream: UnixStream, over: CancellationToken) {
        let (reader, writer) = stream.into_split();
        let (replies, written) = lines::write(writer);
        Self { desk, replies, over, begun: Mutex::default() }
            .listen(lines::read(reader, Limits::DEFAULT.batch_bytes))
            .await;
        let _ = written.await;
    }

    async fn listen(self, mut lines: lines::Lines) {
        let mut open = FuturesUnordered::new();
        loop {
            let line = tokio::select! {
                line = lines.next() => line,
                () = self.over.cancelled() => None,
                Some(()) = open.next() => continue,
            };
            let Some(line) = line else { break };
            match line.map_err(|fault| fault.to_string()).and_then(|line| Question::read(&line)) {
                Ok(question) => open.push(self.answer(question)),
                Err(fault) => self.desk.warn(format!("skipped a line that {fault}")),
            }
        }
        self.over.cancel();
        open.count().await;
    }

    /// Replies once, and on time even if the ledger is out of reach.
    async fn answer(&self, question: Question) {
        let over = self.over.child_token();
        let mut settled = std::pin::pin!(self.settle(&question, &over));
        let patience = question.timeout().map_or(Duration::MAX, |time| time.saturating_add(LEDGER_LAG));
        let outcome = timeout(patience, &mut settled).await;
        let _ = self.replies.send(match &outcome {
            Ok(Ok(part)) => question.reply(part),
            Ok(Err(error)) => {
                self.desk.warn(format!("a question was lost to the ledger's {}", error.reason));
                question.declined(&format!("error: {error}"))
            }
            Err(_) => question.declined(TIMEOUT),
        });
        if outcome.is_err() {
            over.cancel();
            let _ = settled.await;
        }
    }

    async fn settle(
        &self,
        question: &Question,
        over: &CancellationToken,
    ) -> interlog_core::model::Result<Part> {
        let Desk { ledger, session, notify } = &*self.desk;
        let part = ledger.part(session, self.record(question).await?).await?;
        let number = part.part;
        if part.is_waiting() && !over.is_cancelled() {
            notify(Notice::Asked(Box::new(part.clone().into())));
        }
        match over.run_until_cancelled(ledger.settled(&part)).await {
            Some(settled) => settled,
            None => self.desk.withdraw(number).await,
        }
    }

    async fn record(&self, question: &Question) -> interlog_core::model::Result<u64> {
        let mut begun = self.begun.lock().await;
        if !*begun {
            self.desk.reopen().await?;
            *begun = true;
        }
        Ok(self.desk.ledger.record(&self.desk.session, question.to_elicitation()).await?.seq)
    }
}

impl Desk {
    /// The port leaves turns to whoever else writes the session, but nothing can wait in one that has ended.
    async fn reopen(&self) -> interlog_core::model::Result<()> {
        let view = self.ledger.view(&self.session, None).await?;
        if view.turns.last().is_some_and(|turn| turn.ended_at.is_some()) {
            let start = NewEvent::with_id(format!("port-turn:{}", view.turn + 1), TurnStarted::default());
            self.ledger.append_event(&self.session, start).await?;
        }
        Ok(())
    }

    async fn withdraw(&self, part: u64) -> interlog_core::model::Result<Part> {
        let reason = Some("the run no longer waits for an answer".into());
        match self
            .ledger
            .record(&self.session, PartClosed { reason, ..PartClosed::new(part, PartState::Withdrawn) })
            .await
        {
            Err(error) if !matches!(error.reason, Reason::AlreadySettled | Reason::SessionClosed) => {
                Err(error)
            }
            _ => self.ledger.part(&self.session, part).await,
        }
    }

    fn warn(&self, text: String) {
        (self.notify)(Notice::Warning(text));
    }
}
