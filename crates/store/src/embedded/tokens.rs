//! The tokens of a data folder. These calls work with or without a running server, which obeys a change
//! from its next request on, and before the ledger exists.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use interlog_core::model::Time;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::disk::{Lock, Stamp};
use super::folder::{Folder, JsonFile};
use super::log;
use crate::error::{StoreError, StoreResult};
use crate::token::Token;

const FILE: &str = "tokens.json";
const LOCK_FILE: &str = "tokens.lock";

/// How long a server goes without looking at the file.
pub(super) const FRESH: Duration = Duration::from_millis(5);

#[derive(Serialize, Deserialize)]
struct Content {
    tokens: Vec<Token>,
}

impl JsonFile for Content {}

/// Every token ever made, oldest first.
pub fn list(dir: &Path) -> StoreResult<Vec<Token>> {
    let data = Folder::real(dir);
    if data.has(log::DIR)? { require(&data) } else { Ok(read(&data)?.unwrap_or_default()) }
}

/// Adds a token. No other token that is active when it is made may have its name.
pub fn add(dir: &Path, token: Token) -> StoreResult<()> {
    token.check_name(&[])?;
    let data = Folder::real(dir);
    data.create()?;
    let _lock = lock(&data)?;
    let mut tokens = read(&data)?.unwrap_or_default();
    token.check_name(&tokens)?;
    tokens.push(token);
    publish(&data, tokens)
}

/// Revokes the active token with this name.
pub fn revoke(dir: &Path, name: &str, now: Time) -> StoreResult<()> {
    let data = Folder::real(dir);
    if !data.has(FILE)? {
        return Token::revoke(&mut [], name, now);
    }
    let _lock = lock(&data)?;
    let mut tokens = require(&data)?;
    Token::revoke(&mut tokens, name, now)?;
    publish(&data, tokens)
}

/// Returns once a running server is bound to look at the file again.
fn publish(data: &Folder, tokens: Vec<Token>) -> StoreResult<()> {
    save(data, tokens).map(|()| std::thread::sleep(FRESH))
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

pub(super) fn lock(data: &Folder) -> StoreResult<Lock> {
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
    loaded: Mutex<Option<Loaded>>,
}

struct Loaded {
    tokens: Arc<[Token]>,
    stamp: Stamp,
    /// Just before the stamp was last seen.
    checked: Instant,
}

impl TokenCache {
    pub fn load(data: &Folder) -> StoreResult<Self> {
        let cache = Self { data: data.clone(), path: data.path.join(FILE), loaded: Mutex::default() };
        cache.reload()?;
        Ok(cache)
    }

    /// `None` if the file has changed. It costs at most one `stat`.
    pub fn current(&self) -> Option<Arc<[Token]>> {
        let (now, mut loaded) = (Instant::now(), self.loaded.lock());
        let loaded = loaded.as_mut()?;
        if now.duration_since(loaded.checked) >= FRESH {
            self.data.disk.stamp(&self.path).ok()?.filter(|stamp| *stamp == loaded.stamp)?;
            loaded.checked = now;
        }
        Some(loaded.tokens.clone())
    }

    pub fn reload(&self) -> StoreResult<Arc<[Token]>> {
        // The stamp first: a change in between then causes another reload, and is not missed.
        let (checked, stamp) = (Instant::now(), self.data.disk.stamp(&self.path)?);
        let tokens: Arc<[Token]> = require(&self.data)?.into();
        *self.loaded.lock() = stamp.map(|stamp| Loaded { tokens: tokens.clone(), stamp, checked });
        Ok(tokens)
    }
}
