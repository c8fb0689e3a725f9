//! Ctrl-C and SIGTERM, for commands that have something to tidy before they go.

use std::future::ready;
use std::io;
use std::time::Duration;

use anyhow::bail;
use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// A terminal signals this process and its launcher, which passes the signal on. So soon, it is the same request.
const ECHO: Duration = Duration::from_millis(500);

/// Why the process is asked to stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interrupt {
    /// A person pressed Ctrl-C.
    CtrlC,
    /// SIGTERM, as from a supervisor or a CI runner.
    Terminate,
}

impl Interrupt {
    /// As a shell reports a death by this signal.
    pub const fn exit_code(self) -> u8 {
        match self {
            Self::CtrlC => 130,
            Self::Terminate => 143,
        }
    }
}

/// The signals that have come since this was made. From then on they no longer end the process.
pub struct Interrupts(BoxStream<'static, Interrupt>);

impl Interrupts {
    /// Starts catching.
    #[cfg(unix)]
    pub fn catch() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        let listen = |kind, interrupt| {
            let mut signal = signal(kind)?;
            io::Result::Ok(stream::poll_fn(move |context| signal.poll_recv(context)).map(move |()| interrupt))
        };
        let ctrl_c = listen(SignalKind::interrupt(), Interrupt::CtrlC)?;
        Ok(Self::without_echoes(stream::select(
            ctrl_c,
            listen(SignalKind::terminate(), Interrupt::Terminate)?,
        )))
    }

    /// Starts catching.
    #[cfg(windows)]
    pub fn catch() -> io::Result<Self> {
        let mut signal = tokio::signal::windows::ctrl_c()?;
        Ok(Self::without_echoes(
            stream::poll_fn(move |context| signal.poll_recv(context)).map(|()| Interrupt::CtrlC),
        ))
    }

    fn without_echoes(signals: impl Stream<Item = Interrupt> + Send + 'static) -> Self {
        let mut last = None::<(Interrupt, Instant)>;
        let is_new = move |&interrupt: &Interrupt| {
            let is_new = last.is_none_or(|(kind, time)| kind != interrupt || time.elapsed() > ECHO);
            if is_new {
                last = Some((interrupt, Instant::now()));
            }
            ready(is_new)
        };
        Self(signals.filter(is_new).boxed())
    }

    /// Starts catching, or else leaves signals as they are and never reports one.
    pub fn catch_if(wanted: bool) -> io::Result<Self> {
        if wanted { Self::catch() } else { Ok(Self(stream::pending().boxed())) }
    }

    /// The next signal. Safe to cancel.
    pub async fn next(&mut self) -> Interrupt {
        self.0.next().await.unwrap_or(Interrupt::Terminate)
    }

    /// A token that the next signal cancels.
    pub fn into_token(mut self) -> CancellationToken {
        let token = CancellationToken::new();
        let on_signal = token.clone().drop_guard();
        tokio::spawn(async move {
            self.next().await;
            drop(on_signal);
        });
        token
    }

    /// Does the work, unless a signal comes first.
    pub async fn or<T>(&mut self, work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
        tokio::select! {
            outcome = work => outcome,
            _ = self.next() => bail!("interrupted"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_echo_is_no_second_request_and_a_later_or_other_signal_is() {
        let signal = async |(pause, interrupt)| {
            tokio::time::sleep(Duration::from_millis(pause)).await;
            interrupt
        };
        let sent = [
            (0, Interrupt::CtrlC),
            (300, Interrupt::CtrlC),
            (300, Interrupt::CtrlC),
            (0, Interrupt::Terminate),
        ];
        let heard: Vec<_> = Interrupts::without_echoes(stream::iter(sent).then(signal)).0.collect().await;
        assert_eq!(heard, [Interrupt::CtrlC, Interrupt::CtrlC, Interrupt::Terminate]);
    }
}
