//! The store that a server runs on.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use interlog_core::Limits;
use interlog_store::Store;
use interlog_store::embedded::{Embedded, tokens};
use interlog_store::postgres::{NAME_BYTES, Options, Postgres};

use crate::output;
use crate::storage::Storage;

#[derive(clap::Args)]
#[command(next_help_heading = "With --store")]
pub struct DatabaseArgs {
    /// The most connections to the database
    #[arg(long, env = "INTERLOG_STORE_CONNECTIONS", value_name = "N", default_value_t = Options::default().connections)]
    #[arg(value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(3..=1_000))]
    store_connections: usize,
    /// How long to wait for a connection, and for a statement
    #[arg(long, env = "INTERLOG_STORE_TIMEOUT", value_name = "DURATION", default_value = "10s", value_parser = timeout)]
    store_timeout: Duration,
}

/// A store whose tokens can be read. A data folder is still untouched.
pub enum Unopened {
    Folder(PathBuf),
    Database { store: Box<Postgres>, address: String },
}

impl Unopened {
    pub async fn inspect(storage: Storage, args: &DatabaseArgs, limits: &Limits) -> anyhow::Result<Self> {
        let address = match storage {
            Storage::Folder(folder) => return Ok(Self::Folder(folder)),
            Storage::Database(address) => *address,
        };
        ensure!(
            limits.name_bytes <= NAME_BYTES,
            "with --store, --max-name-bytes may be at most {NAME_BYTES}"
        );
        let mut options = Options::default();
        (options.connections, options.timeout) = (args.store_connections, args.store_timeout);
        Ok(Self::Database {
            address: address.to_string(),
            store: Box::new(Postgres::connect(address, options).await?),
        })
    }

    /// Whether the ledger has never had a token.
    pub async fn is_open(&self) -> anyhow::Result<bool> {
        Ok(match self {
            Self::Folder(folder) => tokens::list(folder)?.is_empty(),
            Self::Database { store, .. } => store.tokens().await?.is_empty(),
        })
    }

    /// How another command names it.
    pub fn flag(&self) -> String {
        match self {
            Self::Folder(folder) => format!("--data {}", output::shell_word(&folder.to_string_lossy())),
            Self::Database { .. } => "--store URL".to_owned(),
        }
    }

    pub async fn open(self) -> anyhow::Result<Arc<dyn Store>> {
        Ok(match self {
            Self::Folder(folder) => {
                Arc::new(tokio::task::spawn_blocking(move || Embedded::open(&folder)).await??)
            }
            Self::Database { store, .. } => Arc::new(*store),
        })
    }
}

impl fmt::Display for Unopened {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(f),
            Self::Database { address, .. } => f.write_str(address),
        }
    }
}

fn timeout(text: &str) -> Result<Duration, String> {
    let is_sensible = |time: &Duration| *time <= Duration::from_secs(3_600);
    Some(super::period(text)?).filter(is_sensible).ok_or_else(|| "must be at most an hour".into())
}
