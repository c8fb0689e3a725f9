//! An operator's way to a ledger's tokens, audit log and notes, which needs no server. A running one obeys what is changed here.

use std::path::PathBuf;

use interlog_core::LOCAL_ACTOR;
use interlog_core::access::{TokenChange, TokenRecord};
use interlog_core::model::AuditRecord;
use interlog_store::Notes;
use interlog_store::backend::{Access, Operations, TokenEdit};
use interlog_store::embedded::{audit, notes, tokens};
use interlog_store::postgres::{Options, Postgres};

use crate::output;
use crate::storage::{Storage, StorageArgs};

pub enum Office {
    Folder(PathBuf),
    Database(Box<Postgres>),
}

impl StorageArgs {
    pub async fn open(&self) -> anyhow::Result<Office> {
        Ok(match self.storage()? {
            Storage::Folder(folder) => Office::Folder(folder),
            Storage::Database(address) => {
                Office::Database(Box::new(Postgres::connect(*address, Options::default()).await?))
            }
        })
    }
}

impl Office {
    pub async fn edit_tokens(&self, change: TokenChange) -> anyhow::Result<()> {
        let edit = TokenEdit(change, LOCAL_ACTOR.into(), output::now());
        let folder = match self {
            Self::Folder(folder) => folder,
            Self::Database(store) => return Ok(store.edit_tokens(edit).await?.map(drop)?),
        };
        let is_new = !folder.exists();
        if is_new && matches!(edit.0, TokenChange::Rotate(..) | TokenChange::Revoke(_)) {
            anyhow::bail!(
                "there is no data folder {}; name one with --data, or a ledger with --server",
                folder.display()
            );
        }
        tokens::edit(folder, edit)??;
        if is_new {
            let folder = output::safe(&folder.to_string_lossy());
            output::note(format_args!(
                "Made the new data folder {folder}. For a ledger that exists, name its folder with --data."
            ));
        }
        Ok(())
    }

    pub async fn tokens(&self) -> anyhow::Result<Vec<TokenRecord>> {
        Ok(match self {
            Self::Folder(folder) => tokens::records(folder)?,
            Self::Database(store) => store.token_records().await?.to_vec(),
        })
    }

    pub async fn records(&self, before: u64, limit: usize) -> anyhow::Result<Vec<AuditRecord>> {
        Ok(match self {
            Self::Folder(folder) => audit::read(folder, before, limit),
            Self::Database(store) => store.records(before, limit).await,
        }?)
    }

    pub async fn notes(&self) -> anyhow::Result<Notes> {
        Ok(match self {
            Self::Folder(folder) => notes::read(folder),
            Self::Database(store) => store.notes().await,
        }?)
    }

    pub async fn edit_notes(&self, edit: impl FnOnce(&mut Notes) + Send + 'static) -> anyhow::Result<()> {
        Ok(match self {
            Self::Folder(folder) => notes::edit(folder, edit),
            Self::Database(store) => store.edit_notes(Box::new(edit)).await,
        }?)
    }
}
