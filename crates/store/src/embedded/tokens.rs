//! The tokens of a data folder. These calls work with or without a running server, which obeys a change
//! from its next request on, and before the ledger exists.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use interlog_core::access::{TokenChange, TokenRecord};
use interlog_core::model::{self, Time};
use interlog_core::{Caller, LOCAL_ACTOR};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::disk::{Lock, Stamp};
use super::folder::{Folder, JsonFile};
use super::{audit, log};
use crate::backend::TokenEdit;
use crate::error::{StoreError, StoreResult};
use crate::released::token::{Token, flattened, revocation};

const FILE: &str = "tokens.json";
const LOCK_FILE: &str = "tokens.lock";

/// How long a server goes without looking at the file.
pub(super) const FRESH: Duration = Duration::from_millis(5);

#[derive(Serialize, Deserialize)]
struct Content {
    tokens: Vec<TokenRecord>,
}

impl JsonFile for Content {
    const VERSION: u32 = 2;

    /// An older program would pass over a later limit. It may still be running, so it is not shut out without need.
    fn version(&self) -> u32 {
        if self.tokens.iter().all(|token| Caller::try_from(token.principal()).is_ok()) {
            1
        } else {
            Self::VERSION
        }
    }
}

/// Every token ever made, oldest first.
pub fn records(dir: &Path) -> StoreResult<Vec<TokenRecord>> {
    let data = Folder::real(dir);
    if data.has(log::DIR)? { require(&data) } else { Ok(read(&data)?.unwrap_or_default()) }
}

/// Durably makes a change, and returns the tokens as it leaves them. The inner error is a rule's refusal.
#[doc(hidden)]
pub fn edit(dir: &Path, edit: TokenEdit) -> StoreResult<model::Result<Vec<TokenRecord>>> {
    let data = Folder::real(dir);
    // A refusal leaves no folder behind.
    if !data.has(FILE)?
        && let Err(refusal) = edit.0.clone().apply(&mut Vec::new(), &edit.1, edit.2)
    {
        return Ok(Err(refusal));
    }
    data.create()?;
    change(&data, edit)
}

/// As [`records`], in the shape of the first release.
pub fn list(dir: &Path) -> StoreResult<Vec<Token>> {
    Ok(records(dir)?.into_iter().map(Token::from).collect())
}

/// Adds a token. No other token that is active when it is made may have its name.
pub fn add(dir: &Path, token: Token) -> StoreResult<()> {
    let time = token.created_at;
    flattened(edit(dir, TokenEdit(TokenChange::Add(token.into()), LOCAL_ACTOR.into(), time)))
}

/// Revokes the active token with this name.
pub fn revoke(dir: &Path, name: &str, now: Time) -> StoreResult<()> {
    flattened(edit(dir, TokenEdit(revocation(name), LOCAL_ACTOR.into(), now)))
}

/// Returns once a running server is bound to look at the file again.
pub(super) fn change(data: &Folder, edit: TokenEdit) -> StoreResult<model::Result<Vec<TokenRecord>>> {
    let _lock = lock(data)?;
    let mut tokens = read(data)?.unwrap_or_default();
    match edit.apply(&mut tokens) {
        // The record first: a crash may then leave one too many, and never a token without one.
        Ok(record) => audit::add_locked(data, record.as_slice())?,
        Err(refusal) => return Ok(Err(refusal)),
    }
    save(data, tokens.clone())?;
    std::thread::sleep(FRESH);
    Ok(Ok(tokens))
}

/// Gives a new ledger its file, so that "no tokens" is written down and a lost file never means it.
pub(super) fn prepare(data: &Folder) -> StoreResult<()> {
    if read(data)?.is_some() {
        return data.sync();
    }
    let _lock = lock(data)?;
    save(data, read(data)?.unwrap_or_default())
}

pub(super) fn save(data: &Folder, tokens: Vec<TokenRecord>) -> StoreResult<()> {
    data.write_json(FILE, &Content { tokens })
}

pub(super) fn lock(data: &Folder) -> StoreResult<Lock> {
    data.disk.lock(&data.path.join(LOCK_FILE))
}

fn read(data: &Folder) -> StoreResult<Option<Vec<TokenRecord>>> {
    match data.read_json::<Content>(FILE) {
        Err(StoreError::Damaged { file, cause, .. }) => {
            Err(StoreError::TokensLost { file, fault: format!("is damaged ({cause})") })
        }
        content => Ok(content?.map(|content| content.tokens)),
    }
}

pub(super) fn require(data: &Folder) -> StoreResult<Vec<TokenRecord>> {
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
    tokens: Arc<[TokenRecord]>,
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
    pub fn current(&self) -> Option<Arc<[TokenRecord]>> {
        let (now, mut loaded) = (Instant::now(), self.loaded.lock());
        let loaded = loaded.as_mut()?;
        if now.duration_since(loaded.checked) >= FRESH {
            self.data.disk.stamp(&self.path).ok()?.filter(|stamp| *stamp == loaded.stamp)?;
            loaded.checked = now;
        }
        Some(loaded.tokens.clone())
    }

    pub fn reload(&self) -> StoreResult<Arc<[TokenRecord]>> {
        // The stamp first: a change in between then causes another reload, and is not missed.
        let (checked, stamp) = (Instant::now(), self.data.disk.stamp(&self.path)?);
        let tokens: Arc<[TokenRecord]> = require(&self.data)?.into();
        *self.loaded.lock() = stamp.map(|stamp| Loaded { tokens: tokens.clone(), stamp, checked });
        Ok(tokens)
    }
}
