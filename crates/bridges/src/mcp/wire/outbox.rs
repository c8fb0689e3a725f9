//! Writing lines to a peer, in bounded memory.

use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

const QUEUED_LINES: usize = 64;

/// Lines on their way to a peer. One task writes them, so they never interleave or break off.
pub struct Outbox(mpsc::Sender<Option<String>>);

impl Outbox {
    pub fn new(mut writer: impl AsyncWrite + Unpin + Send + 'static) -> Self {
        let (sender, mut lines) = mpsc::channel::<Option<String>>(QUEUED_LINES);
        tokio::spawn(async move {
            while let Some(Some(line)) = lines.recv().await {
                if writer.write_all(line.as_bytes()).await.is_err() || writer.flush().await.is_err() {
                    break;
                }
            }
        });
        Self(sender)
    }

    /// A peer that has left is noticed by [`Outbox::closed`] or at the end of its own lines.
    pub async fn send(&self, line: &str) {
        let _ = self.0.send(Some(format!("{line}\n"))).await;
    }

    /// Writes what is queued, and closes the stream.
    pub async fn close(&self) {
        let _ = self.0.send(None).await;
        self.closed().await;
    }

    /// Waits until nothing more can be written.
    pub async fn closed(&self) {
        self.0.closed().await;
    }
}
