//! A stretch of the feed whose events are decoded only as they are used, if at all.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use crate::embedded::decode_event;
use crate::{Entry, FeedPage, Position, StoreError, StoreResult};

/// As a [`FeedPage`].
#[derive(Debug)]
pub struct Stretch {
    /// Each entry, with the position just after it.
    pub entries: Vec<(Position, Unread)>,
    /// Where to go on from.
    pub next: Position,
    /// `next` was the head when the read began.
    pub at_head: bool,
}

/// An entry that may not be decoded yet.
#[derive(Debug)]
pub struct Unread(Form);

#[derive(Debug)]
enum Form {
    Decoded(Entry),
    Encoded { message: Bytes, file: Arc<Path>, offset: u32 },
}

impl Unread {
    pub(crate) fn encoded(message: Bytes, file: Arc<Path>, offset: u32) -> Self {
        Self(Form::Encoded { message, file, offset })
    }

    /// The event as an `interlog.v1.Event` message, if it is an event and is stored as one.
    pub fn into_message(self) -> Result<Bytes, Self> {
        match self.0 {
            Form::Encoded { message, .. } => Ok(message),
            Form::Decoded(_) => Err(self),
        }
    }

    /// Decodes it, if need be.
    pub fn into_entry(self) -> StoreResult<Entry> {
        match self.0 {
            Form::Decoded(entry) => Ok(entry),
            Form::Encoded { message, file, offset } => {
                decode_event(&message).map_err(|cause| StoreError::damaged(&file, offset.into(), cause))
            }
        }
    }
}

impl From<Entry> for Unread {
    fn from(entry: Entry) -> Self {
        Self(Form::Decoded(entry))
    }
}

impl From<FeedPage> for Stretch {
    fn from(FeedPage { entries, next, at_head }: FeedPage) -> Self {
        Self {
            entries: entries.into_iter().map(|(after, entry)| (after, entry.into())).collect(),
            next,
            at_head,
        }
    }
}

impl Stretch {
    pub(crate) fn into_page(self) -> StoreResult<FeedPage> {
        let entries = self.entries.into_iter().map(|(after, unread)| Ok((after, unread.into_entry()?)));
        Ok(FeedPage { entries: entries.collect::<StoreResult<_>>()?, next: self.next, at_head: self.at_head })
    }
}
