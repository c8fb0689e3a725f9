//! Ctrl-C and SIGTERM, for commands that have something to tidy before they go.

use std::io;

use anyhow::bail;
use futures_util::stream::{self, BoxStream, StreamExt};
use tokio_util::sync::CancellationToken;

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
        Ok(Self(stream::select(ctrl_c, listen(SignalKind::terminate(), Interrupt::Terminate)?).boxed()))
    }

    /// Starts catching.
    #[cfg(windows)]
    pub fn catch() -> io::Result<Self> {
        let mut signal = tokio::signal::windows::ctrl_c()?;
        Ok(Self(stream::poll_fn(move |context| signal.poll_recv(context)).map(|()| Interrupt::CtrlC).boxed()))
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
