//! The real binary with its default settings, driven over gRPC.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use interlog_proto::v1::ledger_service_client::LedgerServiceClient;
use interlog_proto::v1::{self, append_stream_response, tail_response, watch_response};
use tempfile::TempDir;
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::Streaming;
use tonic::transport::{Channel, Endpoint};

use super::{Process, Readable, System, Watcher, Writer};
use crate::work::Batch;

pub type Grpc = LedgerServiceClient<Channel>;

/// Killed, and its folder removed, when dropped.
pub struct Interlog {
    serve: Command,
    process: Process,
    url: String,
    data: TempDir,
}

impl Interlog {
    /// On an empty data folder, or else on the database at `store`.
    pub fn start(binary: &Path, scratch: &Path, store: Option<&str>) -> Result<Self> {
        Self::start_with(binary, scratch, store, &[])
    }

    pub fn start_with(binary: &Path, scratch: &Path, store: Option<&str>, flags: &[&str]) -> Result<Self> {
        let data = TempDir::new_in(scratch)?;
        let mut serve = Command::new(binary);
        serve.args(["serve", "--listen", "127.0.0.1:0", "--log", "error"]).args(flags).stdout(Stdio::piped());
        match store {
            Some(url) => serve.args(["--store", url]),
            None => serve.arg("--data").arg(data.path()),
        };
        let (process, url) =
            launch(&mut serve).with_context(|| format!("cannot run {}", binary.display()))?;
        Ok(Self { serve, process, url, data })
    }

    /// `kill -9`
    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// Starts it again on the same data, and returns once it is ready.
    pub fn resume(&mut self) -> Result<()> {
        (self.process, self.url) = launch(&mut self.serve)?;
        Ok(())
    }

    pub async fn connect(&self) -> Result<Grpc> {
        connect(&self.url).await
    }

    pub fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    /// Makes a token. From then on every request needs one.
    pub fn token(&self, name: &str, role: &str) -> Result<String> {
        let mut create = Command::new(self.serve.get_program());
        let made = create
            .args(["token", "create", "--name", name, "--role", role, "--data"])
            .arg(self.data.path())
            .output()?;
        Ok(String::from_utf8(made.stdout)?.trim().to_owned())
    }

    /// The value of a metric that has no labels.
    pub fn metric(&self, name: &str) -> Result<f64> {
        let mut socket = TcpStream::connect(self.address())?;
        socket.write_all(b"GET /metrics HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n")?;
        let text = std::io::read_to_string(socket)?;
        let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        Ok(value.with_context(|| format!("there is no metric {name}"))?.parse()?)
    }

    /// The most bytes that it has had resident. Linux only.
    pub fn peak_memory(&self) -> Result<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.0.id()))?;
        let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
        Ok(kib.context("the system does not tell a process's peak memory")?.parse::<u64>()? << 10)
    }

    /// The size of all the files in its data folder.
    pub fn disk_bytes(&self) -> Result<u64> {
        let (mut bytes, mut unseen) = (0, vec![PathBuf::from(self.data.path())]);
        while let Some(path) = unseen.pop() {
            match std::fs::read_dir(&path) {
                Ok(entries) => unseen.extend(entries.flatten().map(|entry| entry.path())),
                Err(_) => bytes += path.metadata()?.len(),
            }
        }
        Ok(bytes)
    }

    /// Returns once the watcher has caught up.
    pub async fn watch(grpc: &mut Grpc, session: &str) -> Result<Streaming<v1::WatchResponse>> {
        let request =
            v1::WatchRequest { session: session.to_owned(), after_seq: Some(0), ..Default::default() };
        let mut frames = grpc.watch(request).await?.into_inner();
        while let Some(frame) = frames.message().await? {
            if let Some(watch_response::Frame::CaughtUp(_)) = frame.frame {
                return Ok(frames);
            }
        }
        bail!("a watch ended")
    }
}

pub(super) fn launch(serve: &mut Command) -> Result<(Process, String)> {
    let mut process = Process(serve.spawn()?);
    let first_line = process.0.stdout.take().and_then(|stdout| BufReader::new(stdout).lines().next()?.ok());
    let url = first_line.as_deref().and_then(|line| Some(line.split_once(" listening on ")?.1));
    Ok((process, url.context("the server did not start")?.to_owned()))
}

async fn connect(url: &str) -> Result<Grpc> {
    Ok(Grpc::new(Endpoint::from_shared(url.to_owned())?.connect().await?))
}

pub(super) async fn append_stream(url: &str) -> Result<Box<dyn Writer>> {
    let (requests, queued) = mpsc::unbounded_channel();
    let replies = connect(url).await?.append_stream(UnboundedReceiverStream::new(queued)).await?;
    Ok(Box::new(AppendStream { requests, replies: replies.into_inner() }))
}

fn request(Batch { session, events, .. }: Batch) -> v1::AppendRequest {
    v1::AppendRequest { session, events, ..Default::default() }
}

#[async_trait(?Send)]
impl System for Interlog {
    async fn writer(&self) -> Result<Box<dyn Writer>> {
        append_stream(&self.url).await
    }
}

struct AppendStream {
    requests: mpsc::UnboundedSender<v1::AppendStreamRequest>,
    replies: Streaming<v1::AppendStreamResponse>,
}

#[async_trait(?Send)]
impl Writer for AppendStream {
    async fn append(&mut self, batches: Vec<Batch>) -> Result<()> {
        let sent = batches.len();
        for batch in batches {
            self.requests.send(v1::AppendStreamRequest { batch: Some(request(batch)) })?;
        }
        for _ in 0..sent {
            match self.replies.message().await?.and_then(|reply| reply.outcome) {
                Some(append_stream_response::Outcome::Reply(_)) => {}
                other => bail!("a batch was not stored: {other:?}"),
            }
        }
        Ok(())
    }
}

/// The same server, with a call of `Append` for each batch.
pub struct Unary<'a>(pub &'a Interlog);

#[async_trait(?Send)]
impl System for Unary<'_> {
    async fn writer(&self) -> Result<Box<dyn Writer>> {
        Ok(Box::new(self.0.connect().await?))
    }
}

#[async_trait(?Send)]
impl Writer for Grpc {
    async fn append(&mut self, batches: Vec<Batch>) -> Result<()> {
        for batch in batches {
            Grpc::append(self, request(batch)).await?;
        }
        Ok(())
    }
}

#[async_trait(?Send)]
impl Readable for Interlog {
    async fn watcher(&self, session: &str) -> Result<Box<dyn Watcher>> {
        Ok(Box::new(Self::watch(&mut self.connect().await?, session).await?))
    }

    async fn add_to_feed(&self, batches: Vec<Batch>) -> Result<()> {
        self.writer().await?.append(batches).await
    }

    async fn read_feed(&self, mut events: usize) -> Result<()> {
        let request = v1::TailRequest { include_values: true, ..Default::default() };
        let mut frames = self.connect().await?.tail(request).await?.into_inner();
        while events > 0 {
            match frames.message().await?.and_then(|frame| frame.frame) {
                Some(tail_response::Frame::Event(_)) => events -= 1,
                Some(tail_response::Frame::Heartbeat(_)) => {}
                _ => bail!("the feed lacks {events} events"),
            }
        }
        Ok(())
    }
}

#[async_trait(?Send)]
impl Watcher for Streaming<v1::WatchResponse> {
    async fn receive(&mut self) -> Result<usize> {
        let frame = self.message().await?.context("a watch ended")?.frame;
        Ok(usize::from(matches!(frame, Some(watch_response::Frame::Update(_)))))
    }
}
