//! The tokens of a data folder. These calls work with or without a running server, which obeys a change
//! from its next request on, and before the ledger exists.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use interlog_core::{LEDGER_ACTOR, LOCAL_ACTOR, Limits, Time};
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use super::disk::{Lock, Stamp};
use super::folder::Folder;
use super::log;
use crate::{StoreError, StoreResult, Token};

const FILE: &str = "tokens.json";
const LOCK_FILE: &str = "tokens.lock";

#[derive(Serialize, Deserialize)]
struct Content {
    tokens: Vec<Token>,
}

/// Every token ever made, oldest first.
pub fn list(dir: &Path) -> StoreResult<Vec<Token>> {
    let data = Folder::real(dir);
    if data.has(log::DIR)? { require(&data) } else { Ok(read(&data)?.unwrap_or_default()) }
}

/// Adds a token. No other token that is active when it is made may have its name.
pub fn add(dir: &Path, token: Token) -> StoreResult<()> {
    let name = &token.name;
    Limits::DEFAULT.check_name("a token's name", name).map_err(|error| StoreError::Refused(error.message))?;
    if [LEDGER_ACTOR, LOCAL_ACTOR].contains(&name.as_str()) {
        return Err(StoreError::Refused(format!("the name {name:?} is the ledger's own; choose another")));
    }
    let data = Folder::real(dir);
    data.create()?;
    let _lock = lock(&data)?;
    let mut tokens = read(&data)?.unwrap_or_default();
    if tokens.iter().any(|other| other.name == *name && other.is_active(token.created_at)) {
        let message = format!("a token named {name:?} is active; revoke it first, or choose another name");
        return Err(StoreError::Refused(message));
    }
    tokens.push(token);
    save(&data, tokens)
}

/// Revokes the active token with this name.
pub fn revoke(dir: &Path, name: &str, now: Time) -> StoreResult<()> {
    let unknown =
        || StoreError::Refused(format!("no active token is named {name:?}; see `interlog token list`"));
    let data = Folder::real(dir);
    if !data.has(FILE)? {
        return Err(unknown());
    }
    let _lock = lock(&data)?;
    let mut tokens = require(&data)?;
    let mut active = tokens.iter_mut().filter(|token| token.name == name && token.is_active(now)).peekable();
    active.peek().ok_or_else(unknown)?;
    active.for_each(|token| token.revoked_at = Some(now));
    save(&data, tokens)
}

/// Gives a new ledger its file, so that "no tokens" is written down and a lost file never means it.
pub(super) fn prepare(data: &Folder) -> StoreResult<()> {
    if read(data)?.is_some() {
        return data.sync();
    }
    let _lock = lock(data)?;
    save(data, read(data)?.unwrap_or_default())
}

pub(super) fn save(data: &Folder, tokens: Vec<Token>) -> StoreResult<()> {
    data.write_json(FILE, &Content { tokens })
}

fn lock(data: &Folder) -> StoreResult<Lock> {
    data.disk.lock(&data.path.join(LOCK_FILE))
}

fn read(data: &Folder) -> StoreResult<Option<Vec<Token>>> {
    match data.read_json::<Content>(FILE) {
        Err(StoreError::Damaged { file, cause, .. }) => {
            Err(StoreError::TokensLost { file, fault: format!("is damaged ({cause})") })
        }
        content => Ok(content?.map(|content| content.tokens)),
    }
}

pub(super) fn require(data: &Folder) -> StoreResult<Vec<Token>> {
    read(data)?
        .ok_or_else(|| StoreError::TokensLost { file: data.path.join(FILE), fault: "is missing".into() })
}

/// The tokens, as of the last time that the file changed.
pub(super) struct TokenCache {
    data: Folder,
    path: PathBuf,
    loaded: RwLock<Option<(Stamp, Arc<[Token]>)>>,
}

impl TokenCache {
    pub fn load(data: &Folder) -> StoreResult<Self> {
        let cache = Self { data: data.clone(), path: data.path.join(FILE), loaded: RwLock::default() };
        cache.reload()?;
        Ok(cache)
    }

    /// `None` if the file has changed. It costs one `stat`.
    pub fn current(&self) -> Option<Arc<[Token]>> {
        let stamp = self.data.disk.stamp(&self.path).ok()??;
        self.loaded.read().as_ref().filter(|(loaded, _)| *loaded == stamp).map(|(_, tokens)| tokens.clone())
    }

    pub fn reload(&self) -> StoreResult<Arc<[Token]>> {
        // The stamp first: a change in between then causes another reload, and is not missed.
        let stamp = self.data.disk.stamp(&self.path)?;
        let tokens: Arc<[Token]> = require(&self.data)?.into();
        *self.loaded.write() = stamp.map(|stamp| (stamp, tokens.clone()));
        Ok(tokens)
    }
}
