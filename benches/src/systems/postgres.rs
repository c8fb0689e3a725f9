//! A plain PostgreSQL table, unique on session and seq, with `synchronous_commit` on.

use std::path::Path;

use anyhow::Result;
use async_trait::async_trait;
use interlog_cluster::Cluster;
use prost::Message;
use tokio_postgres::{Client, NoTls, Statement};

use super::{System, Writer};
use crate::work::Batch;

/// No checkpoints of its own and no vacuum: they would slow PostgreSQL, and whichever system is measured next.
const SETTINGS: &str = "
    synchronous_commit = on
    shared_buffers = 256MB
    min_wal_size = 2GB
    max_wal_size = 32GB
    checkpoint_timeout = 1d
    autovacuum = off";

pub struct Postgres(Cluster);

impl Postgres {
    pub fn start(scratch: &Path) -> Result<Self> {
        let mut cluster = Cluster::create(scratch)?;
        // Each run connects anew, and checking 64 passwords takes longer than a quick run.
        let access = cluster.put_file("access", "host all all 127.0.0.1/32 trust")?;
        cluster.configure(&format!("{SETTINGS}\nhba_file = '{}'", access.display()))?;
        cluster.resume()?;
        cluster
            .sql("CREATE TABLE events (session text, seq bigint, event bytea, PRIMARY KEY (session, seq))")?;
        Ok(Self(cluster))
    }

    /// Has the write-ahead log reuse its files, as it does on a server that has run for a while.
    pub fn checkpoint(&self) -> Result<()> {
        self.0.sql("CHECKPOINT").map(drop)
    }

    pub fn url(&self) -> String {
        self.0.url()
    }
}

#[async_trait(?Send)]
impl System for Postgres {
    async fn writer(&self) -> Result<Box<dyn Writer>> {
        let (client, connection) = tokio_postgres::connect(&self.url(), NoTls).await?;
        tokio::spawn(connection);
        let one = client.prepare("INSERT INTO events VALUES ($1, $2, $3)").await?;
        let many = client
            .prepare("INSERT INTO events SELECT * FROM unnest($1::text[], $2::bigint[], $3::bytea[])")
            .await?;
        Ok(Box::new(Inserter { client, one, many }))
    }
}

struct Inserter {
    client: Client,
    one: Statement,
    many: Statement,
}

#[async_trait(?Send)]
impl Writer for Inserter {
    /// One statement and one commit, whatever the number of rows.
    async fn append(&mut self, batches: Vec<Batch>) -> Result<()> {
        let rows = batches.iter().flat_map(|batch| {
            let numbered = (batch.first_seq.cast_signed()..).zip(&batch.events);
            numbered.map(|(seq, event)| (batch.session.as_str(), seq, event.encode_to_vec()))
        });
        let (sessions, seqs, events): (Vec<_>, Vec<_>, Vec<_>) = rows.collect();
        match (&sessions[..], &seqs[..], &events[..]) {
            ([session], [seq], [event]) => self.client.execute(&self.one, &[session, seq, event]).await?,
            _ => self.client.execute(&self.many, &[&sessions, &seqs, &events]).await?,
        };
        Ok(())
    }
}
