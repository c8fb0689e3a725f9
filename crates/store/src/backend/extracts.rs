//! A home for the [extracts](interlog_core::analysis::Extract) that the engine derives from the feed.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use interlog_core::analysis::Extract;
use interlog_core::model::Time;

use crate::cursor::Position;
use crate::error::StoreResult;

/// The stretch of the feed that an extract is of.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Span {
    /// The position before its first entry.
    pub from: Position,
    /// The position after its last.
    pub to: Position,
    /// The time of its latest event.
    pub latest: Time,
}

/// Which half of an extract to read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Half {
    /// [`Extract::rows`]
    Rows,
    /// [`Extract::text`]
    Text,
}

impl Half {
    /// That half of this extract.
    pub fn of(self, extract: &Extract) -> &[u8] {
        match self {
            Self::Rows => &extract.rows,
            Self::Text => &extract.text,
        }
    }
}

/// The extracts that a store has.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Catalog {
    /// In any order. No two start at the same position.
    pub spans: Vec<Span>,
    /// Erased sessions that they may still hold, since no purge has reached them yet.
    pub erased: BTreeSet<String>,
}

/// A store may lose any extract, or keep none, at the cost of time alone. Extracts hold values, so a
/// [purge](super::Operations::purge) must remove each that holds an erased session.
#[async_trait]
pub trait Extracts: Send + Sync {
    /// What it has now.
    async fn catalog(&self) -> StoreResult<Catalog> {
        Ok(Catalog::default())
    }

    /// `None` if it has no extract of just this span. The bytes may be damaged.
    async fn extract(&self, _span: &Span, _half: Half) -> StoreResult<Option<Vec<u8>>> {
        Ok(None)
    }

    /// Keeps it in place of any of the same span. False if it does not, which it must not if one of its sessions has a
    /// tombstone, or if an extract of another span starts at the same position.
    async fn keep_extract(&self, _span: &Span, _extract: Arc<Extract>) -> StoreResult<bool> {
        Ok(false)
    }
}
