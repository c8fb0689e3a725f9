//! The flags that say where a ledger is kept.

use std::path::PathBuf;

use anyhow::ensure;
use interlog_store::postgres::Address;

/// Where the commands that work on a data folder look for it.
pub const DEFAULT_DATA: &str = "interlog-data";

#[derive(clap::Args)]
pub struct StorageArgs {
    /// The ledger's data folder, which is made if it is missing
    #[arg(long, global = true, env = "INTERLOG_DATA", default_value = DEFAULT_DATA, value_name = "DIR")]
    pub data: PathBuf,
    /// Keep the ledger in PostgreSQL instead, at postgres://USER:PASSWORD@HOST/DATABASE. Servers can share it
    // Plain text, and hidden in the help: clap would quote the password.
    #[arg(long, global = true, env = "INTERLOG_STORE", hide_env_values = true, value_name = "URL")]
    pub store: Option<String>,
}

pub enum Storage {
    Folder(PathBuf),
    Database(Box<Address>),
}

impl StorageArgs {
    pub fn storage(&self) -> anyhow::Result<Storage> {
        let is_misplaced = Address::is_url(&self.data.to_string_lossy());
        ensure!(!is_misplaced, "--data takes a folder; give a database's URL with --store");
        Ok(match &self.store {
            Some(url) => Storage::Database(Box::new(Address::parse(url)?)),
            None => Storage::Folder(self.data.clone()),
        })
    }
}
