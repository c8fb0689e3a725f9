//! Newline-delimited text over a pipe or a socket.

use futures_util::stream::{self, BoxStream, StreamExt};
use interlog_core::Limits;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;

const EXCERPT_BYTES: usize = 200;

/// Why a line was passed over.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum BadLine {
    #[error("is longer than {0} bytes")]
    TooLong(usize),
    #[error("is not UTF-8")]
    NotUtf8,
}

pub(crate) type Lines = BoxStream<'static, Result<String, BadLine>>;

/// The lines that are not blank, until the end or a failed read. Memory stays within `limit`.
pub(crate) fn read(source: impl AsyncRead + Unpin + Send + 'static, limit: usize) -> Lines {
    let lines =
        stream::unfold((BufReader::new(source), false), move |(mut source, mut skipping)| async move {
            loop {
                let mut bytes = Vec::new();
                let read = (&mut source).take(limit as u64 + 1).read_until(b'\n', &mut bytes).await;
                read.ok().filter(|&count| count > 0)?;
                let cut = bytes.pop_if(|last| *last == b'\n').is_none() && bytes.len() > limit;
                let line = match (std::mem::replace(&mut skipping, cut), cut) {
                    (true, _) => continue,
                    (false, true) => Err(BadLine::TooLong(limit)),
                    (false, false) if bytes.trim_ascii().is_empty() => continue,
                    (false, false) => String::from_utf8(bytes).map_err(|_| BadLine::NotUtf8),
                };
                return Some((line, (source, skipping)));
            }
        });
    lines.fuse().boxed()
}

/// Writes what is sent, a line each, on a task that ends with the last sender or a failed write.
/// Sending never waits, so two peers that both write before they read cannot block each other.
pub(crate) fn write(
    mut sink: impl AsyncWrite + Unpin + Send + 'static,
) -> (UnboundedSender<String>, JoinHandle<()>) {
    let (sender, mut lines) = unbounded_channel::<String>();
    let task = tokio::spawn(async move {
        while let Some(line) = lines.recv().await {
            if sink.write_all((line + "\n").as_bytes()).await.is_err() || sink.flush().await.is_err() {
                return;
            }
        }
        let _ = sink.shutdown().await;
    });
    (sender, task)
}

/// The start of a name that the ledger would refuse as too long.
pub(crate) fn name(text: &str) -> String {
    start(text, Limits::DEFAULT.name_bytes).to_owned()
}

/// As [`name`], for an id that a model's provider has made. Those may be far longer.
pub(crate) fn id(text: &str) -> String {
    start(text, Limits::ID_BYTES).to_owned()
}

/// Enough of a line to recognise it by in a warning.
pub(crate) fn excerpt(line: &str) -> String {
    let shown = start(line, EXCERPT_BYTES);
    format!("{shown}{}", if shown.len() < line.len() { "…" } else { "" })
}

fn start(text: &str, bytes: usize) -> &str {
    text.get(..text.floor_char_boundary(bytes)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_bad_line_costs_only_itself() {
        let lines: Vec<_> = read(&b"1234\n\n \r\n12345678901234\n\xff\n12345\nlast"[..], 4).collect().await;
        let (long, bytes) = (|| Err(BadLine::TooLong(4)), Err(BadLine::NotUtf8));
        assert_eq!(lines, [Ok("1234".into()), long(), bytes, long(), Ok("last".into())]);
    }
}
