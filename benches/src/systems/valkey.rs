//! Valkey or Redis: a stream for each session, synced before each reply.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use interlog_proto::v1::NewEvent;
use prost::Message;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client};
use tempfile::TempDir;

use super::{Process, Readable, System, Watcher, Writer};
use crate::work::Batch;

/// One stream with the events of all sessions, which is the quickest to read back.
const FEED: &str = "feed";
const FEED_PAGE: usize = 1_000;

/// An entry's id, and its one field's name and value.
type Entry = (String, (Vec<u8>, Vec<u8>));

pub struct Valkey {
    client: Client,
    _process: Process,
    _data: TempDir,
}

impl Valkey {
    pub const INSTALL: &str = "sudo apt-get install redis-server";

    pub fn program() -> Option<PathBuf> {
        which::which("valkey-server").or_else(|_| which::which("redis-server")).ok()
    }

    pub async fn start(program: &Path, scratch: &Path) -> Result<Self> {
        let (data, port) = (TempDir::new_in(scratch)?, interlog_cluster::free_port()?);
        let mut server = Command::new(program);
        server.args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--dir"]).arg(data.path());
        server.args(["--appendonly", "yes", "--appendfsync", "always"]);
        // No snapshots and no rewrites: they would slow Valkey, and whichever system is measured next.
        server.args(["--save", "", "--auto-aof-rewrite-percentage", "0"]).stdout(Stdio::null());
        let client = Client::open(format!("redis://127.0.0.1:{port}"))?;
        let valkey = Self { client, _process: Process(server.spawn()?), _data: data };
        for _ in 0..500 {
            if valkey.connect().await.is_ok() {
                break;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        valkey.connect().await.with_context(|| format!("{} did not start", program.display()))?;
        Ok(valkey)
    }

    async fn connect(&self) -> Result<MultiplexedConnection> {
        let patient = AsyncConnectionConfig::new().set_response_timeout(None);
        Ok(self.client.get_multiplexed_async_connection_with_config(&patient).await?)
    }
}

#[async_trait(?Send)]
impl System for Valkey {
    async fn writer(&self) -> Result<Box<dyn Writer>> {
        Ok(Box::new(self.connect().await?))
    }
}

#[async_trait(?Send)]
impl Writer for MultiplexedConnection {
    async fn append(&mut self, batches: Vec<Batch>) -> Result<()> {
        let mut pipeline = redis::pipe();
        for Batch { session, events, .. } in batches {
            for event in events {
                pipeline.cmd("XADD").arg(&session).arg("*").arg("event").arg(event.encode_to_vec()).ignore();
            }
        }
        Ok(pipeline.exec_async(self).await?)
    }
}

#[async_trait(?Send)]
impl Readable for Valkey {
    async fn watcher(&self, session: &str) -> Result<Box<dyn Watcher>> {
        let connection = self.connect().await?;
        Ok(Box::new(BlockedReader { connection, session: session.to_owned(), last_id: "0".to_owned() }))
    }

    async fn add_to_feed(&self, mut batches: Vec<Batch>) -> Result<()> {
        batches.iter_mut().for_each(|batch| FEED.clone_into(&mut batch.session));
        self.writer().await?.append(batches).await
    }

    async fn read_feed(&self, mut events: usize) -> Result<()> {
        let (mut connection, mut last_id) = (self.connect().await?, "0".to_owned());
        while events > 0 {
            let mut range = redis::cmd("XRANGE");
            range.arg(FEED).arg(format!("({last_id}")).arg("+").arg("COUNT").arg(FEED_PAGE.min(events));
            let page: Vec<Entry> = range.query_async(&mut connection).await?;
            ensure!(!page.is_empty(), "the feed lacks {events} events");
            events -= decode(page, &mut last_id)?;
        }
        Ok(())
    }
}

struct BlockedReader {
    connection: MultiplexedConnection,
    session: String,
    last_id: String,
}

#[async_trait(?Send)]
impl Watcher for BlockedReader {
    async fn receive(&mut self) -> Result<usize> {
        let mut read = redis::cmd("XREAD");
        read.arg("BLOCK").arg(0).arg("STREAMS").arg(&self.session).arg(&self.last_id);
        let ((_, entries),): ((String, Vec<Entry>),) = read.query_async(&mut self.connection).await?;
        decode(entries, &mut self.last_id)
    }
}

fn decode(entries: Vec<Entry>, last_id: &mut String) -> Result<usize> {
    let count = entries.len();
    for (id, (_, event)) in entries {
        NewEvent::decode(event.as_slice())?;
        *last_id = id;
    }
    Ok(count)
}
