//! Connections to the database: pools, time limits, and what becomes of a failure.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use deadpool_postgres::{Client, Hook, HookError, Manager, Pool, PoolError, QueueMode, Transaction};
use futures_util::future::BoxFuture;
use tokio::time::timeout;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Error, Row};

use super::failure::{describe, is_newer_schema};
use super::{Address, Options};
use crate::error::{StoreError, StoreResult};

/// How long a migration or a purge may take.
const LONG_TIME: Duration = Duration::from_secs(600);

/// Part of every transaction that writes. A session's setting would not do: a reload can turn the default off later.
/// It pins what the database asks for, or `on` in place of `off`.
pub(super) const DURABLY: &str = "set_config('synchronous_commit',
    coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on'), true)";

pub(super) type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

/// Each has connections of its own, so that a crowd of readers holds up no commit.
#[derive(Clone, Copy)]
pub(super) enum Lane {
    Urgent,
    Reading,
}

pub(super) struct Database {
    pub address: Address,
    pub timeout: Duration,
    urgent: Pool,
    reading: Pool,
    /// An outage is logged when it begins and ends, not for each call.
    is_failing: AtomicBool,
    is_outdated: Once,
}

impl Database {
    pub fn new(mut address: Address, options: Options) -> StoreResult<Self> {
        // For each host, so that a silent one leaves time for the next.
        let hosts = address.config.get_hosts().len().clamp(1, 16) as u32;
        if address.config.get_connect_timeout().is_none() {
            address.config.connect_timeout(options.timeout / hosts);
        }
        let pool = |size: usize| {
            let setup = session_settings(options.timeout);
            let prepare = Hook::async_fn(move |client, _| {
                let setup = setup.clone();
                Box::pin(async move { client.batch_execute(&setup).await.map_err(HookError::Backend) })
            });
            let builder = Pool::builder(Manager::new(address.config.clone(), address.tls.clone()));
            // The connection that was used last has the warmest caches.
            let pool = builder.max_size(size.max(1)).queue_mode(QueueMode::Lifo).post_create(prepare).build();
            pool.map_err(|error| StoreError::Refused(error.to_string()))
        };
        // One connection is kept for hints.
        let pooled = options.connections.saturating_sub(1);
        let (urgent, reading) = (pool(pooled / 2)?, pool(pooled - pooled / 2)?);
        Ok(Self {
            address,
            timeout: options.timeout,
            urgent,
            reading,
            is_failing: false.into(),
            is_outdated: Once::new(),
        })
    }

    /// Runs one statement, which is a transaction of its own.
    pub async fn query(&self, lane: Lane, sql: &str, parameters: Parameters<'_>) -> StoreResult<Vec<Row>> {
        let client = self.connection(lane).await?;
        let query = async { client.query(&client.prepare_cached(sql).await?, parameters).await };
        // A little longer than the server's own limit, whose error says more.
        let outcome = timeout(self.timeout + self.timeout / 5, query).await;
        self.judge(client, outcome.ok())
    }

    /// Runs a transaction that may take long. It is committed if `work` gives `Ok(Ok(_))`.
    pub async fn transaction<T, E>(
        &self,
        work: impl for<'a> FnOnce(&'a Transaction<'a>) -> BoxFuture<'a, Result<Result<T, E>, Error>>,
    ) -> StoreResult<Result<T, E>> {
        let mut client = self.connection(Lane::Reading).await?;
        let run = async {
            let transaction = client.transaction().await?;
            transaction
                .batch_execute(&format!(
                    "SET LOCAL statement_timeout = {}; SELECT {DURABLY}",
                    LONG_TIME.as_millis()
                ))
                .await?;
            let outcome = work(&transaction).await?;
            if outcome.is_ok() { transaction.commit().await } else { transaction.rollback().await }
                .map(|()| outcome)
        };
        let outcome = timeout(LONG_TIME, run).await;
        self.judge(client, outcome.ok())
    }

    pub fn check_open(&self) -> StoreResult<()> {
        if self.urgent.is_closed() { Err(StoreError::Stopped("it is closed".into())) } else { Ok(()) }
    }

    pub fn close(&self) {
        self.urgent.close();
        self.reading.close();
    }

    async fn connection(&self, lane: Lane) -> StoreResult<Client> {
        self.check_open()?;
        let pool = match lane {
            Lane::Urgent => &self.urgent,
            Lane::Reading => &self.reading,
        };
        let cause = match timeout(self.timeout, pool.get()).await {
            Ok(Ok(client)) => return Ok(client),
            Ok(Err(PoolError::Backend(error) | PoolError::PostCreateHook(HookError::Backend(error)))) => {
                describe(&error)
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => "no connection was to be had in time".to_owned(),
        };
        Err(self.failed(StoreError::Unreachable { database: self.address.to_string(), cause }))
    }

    /// `None` is a call that timed out.
    fn judge<T>(&self, client: Client, outcome: Option<Result<T, Error>>) -> StoreResult<T> {
        let error = match outcome {
            Some(Ok(value)) => {
                if self.is_failing.swap(false, Relaxed) {
                    tracing::info!("the database answers again");
                }
                return Ok(value);
            }
            Some(Err(error)) if is_newer_schema(&error) => return Err(self.outdated()),
            Some(Err(error)) => Some(error),
            None => None,
        };
        // The connection may be stuck, or lead to a server that is no longer the primary. So may the idle ones.
        drop(Client::take(client));
        for pool in [&self.urgent, &self.reading] {
            drop(pool.retain(|_, _| false));
        }
        let cause = error.map_or_else(|| "it did not answer in time".to_owned(), |error| describe(&error));
        Err(self.failed(StoreError::Database { database: self.address.to_string(), cause }))
    }

    pub fn outdated(&self) -> StoreError {
        self.is_outdated.call_once(
            || tracing::error!(error = %StoreError::NewerSchema, "the store takes no more writes"),
        );
        StoreError::NewerSchema
    }

    fn failed(&self, error: StoreError) -> StoreError {
        if !self.is_failing.swap(true, Relaxed) {
            tracing::error!(%error, "the store failed");
        }
        error
    }
}

/// What the store relies on, whatever the database's defaults.
fn session_settings(timeout: Duration) -> String {
    let millis = timeout.as_millis().clamp(1, i32::MAX as u128);
    format!(
        "SET default_transaction_isolation = 'read committed';
         SET statement_timeout = {millis};
         SET idle_in_transaction_session_timeout = {millis};
         -- Every statement has an index, also in a table that was empty when it was planned.
         SET enable_seqscan = off;
         SET jit = off;"
    )
}
