//! When to try again, and what to say on giving up.

use std::error::Error as StdError;
use std::sync::atomic::Ordering;
use std::time::Duration;

use interlog_core::model::{Error, Reason, Result};
use interlog_proto::{Convert, from_status};
use tokio::time::Instant;
use tonic::{ConnectError, Response, Status};

use crate::connection::Connection;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// One try's error, and how far the try came.
pub(crate) struct Failure {
    pub(crate) error: Error,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Unsent,
    Unanswered,
    Answered,
}

impl Failure {
    /// A stream ended without saying why.
    pub(crate) fn cut_off() -> Self {
        Self { error: Error::new(Reason::Unavailable, "the stream ended"), stage: Stage::Unanswered }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, stage: Stage::Answered }
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        let error = from_status(&status);
        if !status.details().is_empty() || error.reason != Reason::Unavailable {
            return error.into();
        }
        let unsent = causes(&status).any(<dyn StdError>::is::<ConnectError>);
        let message = status.source().map_or(error.message, root_cause);
        Self {
            error: Error::new(Reason::Unavailable, message),
            stage: if unsent { Stage::Unsent } else { Stage::Unanswered },
        }
    }
}

/// A run of failures of one request.
pub(crate) struct Retry<'a> {
    connection: &'a Connection,
    writes: bool,
    in_doubt: bool,
    failing_since: Option<Instant>,
    pause: Duration,
}

impl<'a> Retry<'a> {
    pub(crate) const fn reading(connection: &'a Connection) -> Self {
        Self { connection, writes: false, in_doubt: false, failing_since: None, pause: FIRST_PAUSE }
    }

    /// For a request that may be stored although its reply is lost.
    pub(crate) const fn writing(connection: &'a Connection) -> Self {
        Self { writes: true, ..Self::reading(connection) }
    }

    /// Makes a unary call until it has an answer or the time is up.
    pub(crate) async fn call<T, F>(mut self, call: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        loop {
            match call().await {
                Ok(reply) => {
                    self.succeeded();
                    return Ok(reply.into_inner());
                }
                Err(status) => self.failed(status.into()).await?,
            }
        }
    }

    /// The next failure starts a new run.
    pub(crate) fn succeeded(&mut self) {
        self.connection.has_answered.store(true, Ordering::Relaxed);
        *self = Self { writes: self.writes, ..Self::reading(self.connection) };
    }

    /// Pauses before the next try, or returns the error to give up with.
    pub(crate) async fn failed(&mut self, failure: Failure) -> Result<()> {
        if !failure.error.reason.is_transient() {
            return Err(failure.error);
        }
        self.in_doubt |= self.writes && failure.stage == Stage::Unanswered;
        self.in_doubt |= failure.error.reason == Reason::OutcomeUnknown;
        let spent = self.failing_since.get_or_insert_with(Instant::now).elapsed();
        let left = self.connection.retry_time().saturating_sub(spent);
        if left.is_zero() {
            return Err(self.give_up(failure));
        }
        // Jitter keeps the clients of a restarted server from coming back in step.
        tokio::time::sleep(self.pause.mul_f64(0.5 + fastrand::f64() / 2.0).min(left)).await;
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        Ok(())
    }

    fn give_up(&self, Failure { error, stage }: Failure) -> Error {
        let (server, cause) = (&self.connection.server, error.message.trim_end_matches('.'));
        let cure = match stage {
            Stage::Unsent if cause.contains("certificate") => "Name its CA's certificate in INTERLOG_CA_CERT",
            // This is how TLS reads an answer in plain HTTP.
            Stage::Unsent if cause.contains("InvalidContentType") => "It does not speak TLS, so use http://",
            Stage::Unsent => "Start it with `interlog serve`, or name another in INTERLOG_SERVER",
            Stage::Unanswered => "Check that it is running there, and whether it speaks http or https",
            Stage::Answered => "Try again later, or see the server's log",
        };
        let trouble = if stage == Stage::Answered { "got no service from" } else { "cannot reach" };
        let message = format!("{trouble} the ledger at {server}: {cause}. {cure}");
        if self.in_doubt {
            let doubt = "The events may have been stored; sending them again with the same ids is safe";
            return Error::new(Reason::OutcomeUnknown, format!("{message}. {doubt}"));
        }
        Error::new(error.reason, message)
    }
}

/// A reply as a core type.
pub(crate) fn read<P, T: Convert<P>>(reply: P) -> Result<T> {
    T::from_proto(reply).map_err(|fault| {
        Error::new(Reason::Internal, format!("cannot read the server's reply ({fault}); upgrade this client"))
    })
}

fn causes<'a>(error: &'a (dyn StdError + 'static)) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

/// The outer errors of a transport say no more than "transport error".
pub(crate) fn root_cause(error: &(dyn StdError + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}
