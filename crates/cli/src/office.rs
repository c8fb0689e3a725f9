//! An operator's way to a ledger's tokens and notes, which needs no server. A running one obeys what is changed here.

use std::path::PathBuf;

use interlog_core::model::Time;
use interlog_store::backend::Operations;
use interlog_store::embedded::{notes, tokens};
use interlog_store::postgres::{Options, Postgres};
use interlog_store::{Notes, Token};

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
    pub async fn add_token(&self, token: Token) -> anyhow::Result<()> {
        let folder = match self {
            Self::Folder(folder) => folder,
            Self::Database(store) => return Ok(store.add_token(token).await?),
        };
        let is_new = !folder.exists();
        tokens::add(folder, token)?;
        if is_new {
            let folder = output::safe(&folder.to_string_lossy());
            output::note(format_args!(
                "Made the new data folder {folder}. For a ledger that exists, name its folder with --data."
            ));
        }
        Ok(())
    }

    pub async fn tokens(&self) -> anyhow::Result<Vec<Token>> {
        Ok(match self {
            Self::Folder(folder) => tokens::list(folder)?,
            Self::Database(store) => store.tokens().await?.to_vec(),
        })
    }

    pub async fn revoke_token(&self, name: &str, now: Time) -> anyhow::Result<()> {
        Ok(match self {
            Self::Folder(folder) => tokens::revoke(folder, name, now),
            Self::Database(store) => store.revoke_token(name, now).await,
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
