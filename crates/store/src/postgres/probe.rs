//! What is checked before any session is set up: a pooler would pass those settings on to its other clients.

use tokio::time::timeout;
use tokio_postgres::{Client, Error, SimpleQueryMessage};

use super::database::Database;
use super::failure::describe;
use crate::error::{StoreError, StoreResult};

/// The first with `gen_random_uuid` built in.
const OLDEST_VERSION: u32 = 13;

/// A busy pooler may keep a connection's backend for a moment by chance.
const ROUNDS: usize = 8;

pub(super) async fn check(database: &Database) -> StoreResult<()> {
    let name = database.address.to_string();
    let cause = match timeout(2 * database.timeout, unfitness(database)).await {
        Ok(Ok(None)) => return Ok(()),
        Ok(Ok(Some(fault))) => return Err(StoreError::Refused(format!("the database {name} {fault}"))),
        Ok(Err(error)) => describe(&error),
        Err(_) => "no connection was to be had in time".to_owned(),
    };
    Err(StoreError::Unreachable { database: name, cause })
}

async fn unfitness(database: &Database) -> Result<Option<String>, Error> {
    let (one, other) = (connect(database).await?, connect(database).await?);
    let version = value(&one, "SHOW server_version_num").await?.parse().unwrap_or(u32::MAX) / 10_000;
    if version < OLDEST_VERSION {
        return Ok(Some(format!("is PostgreSQL {version}. Interlog needs {OLDEST_VERSION} or later")));
    }
    let backend = |client| value(client, "SELECT pg_backend_pid()");
    let own = backend(&one).await?;
    for _ in 0..ROUNDS {
        if backend(&one).await? != own || backend(&other).await? == own {
            return Ok(Some(
                "is behind a pooler in transaction or statement mode, such as PgBouncer with \
                 `pool_mode = transaction`. Connect directly, or use `pool_mode = session`"
                    .into(),
            ));
        }
    }
    Ok(None)
}

async fn connect(database: &Database) -> Result<Client, Error> {
    let (client, connection) = database.address.config.connect(database.address.tls.clone()).await?;
    tokio::spawn(connection);
    Ok(client)
}

/// With no prepared statement, which such a pooler may lose.
async fn value(client: &Client, sql: &str) -> Result<String, Error> {
    let text = |message: &SimpleQueryMessage| match message {
        SimpleQueryMessage::Row(row) => row.try_get(0).ok()?.map(str::to_owned),
        _ => None,
    };
    Ok(client.simple_query(sql).await?.iter().find_map(text).unwrap_or_default())
}
