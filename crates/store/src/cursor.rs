//! Places in the feed, and the opaque cursors that name them.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use interlog_core::model::{Error, Reason};
use prost::Message;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

const CURSOR_VERSION: u32 = 1;

/// Which ledger a store holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Identity {
    /// Made with the ledger, and kept by a restore.
    pub ledger: Uuid,
    /// Random, and made anew by each restore: positions after one name other events than before.
    pub epoch: u64,
}

/// A place in the feed: for each partition, how many entries come before it. Never a byte offset.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position(pub Vec<u64>);

impl Position {
    /// The beginning of a feed with as many partitions as this position has.
    pub fn beginning(&self) -> Self {
        Self(vec![0; self.0.len()])
    }

    /// Whether it is as far as another in every partition.
    pub fn has_reached(&self, other: &Self) -> bool {
        other.entries_since(self) == 0
    }

    /// How many entries lie between an earlier position and this one.
    pub fn entries_since(&self, earlier: &Self) -> u64 {
        self.0.iter().zip(&earlier.0).map(|(now, then)| now.saturating_sub(*then)).sum()
    }
}

#[derive(Message)]
struct Cursor {
    #[prost(uint32, tag = "1")]
    version: u32,
    #[prost(bytes = "vec", tag = "2")]
    ledger: Vec<u8>,
    #[prost(fixed64, tag = "3")]
    epoch: u64,
    #[prost(uint64, repeated, tag = "4")]
    position: Vec<u64>,
}

impl Identity {
    /// That of a new ledger.
    pub(crate) fn fresh() -> Self {
        // Each half has a few fixed bits, in other places.
        let (high, low) = Uuid::new_v4().as_u64_pair();
        Self { ledger: Uuid::new_v4(), epoch: high ^ low }
    }

    /// Names this history, for readers that resume by seq.
    pub fn epoch_name(&self) -> String {
        format!("{:016x}", self.epoch)
    }

    /// The cursor for a position. A checksum ends it, so that a mistyped one cannot name another place.
    pub fn cursor(&self, position: &Position) -> String {
        let ledger = self.ledger.as_bytes().to_vec();
        let cursor =
            Cursor { version: CURSOR_VERSION, ledger, epoch: self.epoch, position: position.0.clone() };
        // Every frame of the feed has one, so it is worth not growing the buffer.
        let mut bytes = Vec::with_capacity(48 + 10 * position.0.len());
        cursor.encode_raw(&mut bytes);
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        BASE64_URL_SAFE_NO_PAD.encode(bytes)
    }

    /// The position that a cursor names in this ledger, whose feed ends at `head`.
    pub fn position(&self, cursor: &str, head: &Position) -> Result<Position, Error> {
        let refuse =
            |fault| Err(Error::field(Reason::InvalidCursor, "cursor", format!("{fault}; start without it")));
        let Some(cursor) = decode(cursor) else { return refuse("is not a cursor, or is damaged") };
        if cursor.version != CURSOR_VERSION {
            return refuse("is from a newer version of Interlog");
        }
        if cursor.ledger != self.ledger.as_bytes() {
            return refuse("is from another ledger");
        }
        if cursor.epoch != self.epoch {
            return refuse("is from before this ledger was restored from a backup");
        }
        if cursor.position.len() != head.0.len()
            || cursor.position.iter().zip(&head.0).any(|(at, end)| at > end)
        {
            return refuse("is past the end of the feed");
        }
        Ok(Position(cursor.position))
    }
}

fn decode(cursor: &str) -> Option<Cursor> {
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?;
    let (body, checksum) = bytes.split_last_chunk()?;
    (crc32fast::hash(body) == u32::from_le_bytes(*checksum)).then(|| Cursor::decode(body).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    const HERE: Identity = Identity { ledger: Uuid::from_u128(7), epoch: 1 };

    #[test]
    fn a_cursor_names_its_position_in_its_own_ledger_only() {
        let (at, head) = (Position(vec![3, 0]), Position(vec![5, 0]));
        let fault = |cursor: String| HERE.position(&cursor, &head).unwrap_err().message;
        assert_eq!(HERE.position(&HERE.cursor(&at), &head), Ok(at.clone()));
        assert!(
            fault(Identity { ledger: Uuid::from_u128(8), ..HERE }.cursor(&at)).contains("another ledger")
        );
        assert!(fault(Identity { epoch: 2, ..HERE }.cursor(&at)).contains("restored"));
        assert!(fault(HERE.cursor(&Position(vec![5, 1]))).contains("past the end"));
    }

    #[test]
    fn a_cursor_with_any_letter_changed_is_refused() {
        let (cursor, head) = (HERE.cursor(&Position(vec![3])), Position(vec![u64::MAX]));
        for (index, letter) in cursor.char_indices() {
            let mut changed = cursor.clone();
            changed.replace_range(index..=index, if letter == 'A' { "B" } else { "A" });
            assert_eq!(HERE.position(&changed, &head).unwrap_err().reason, Reason::InvalidCursor);
        }
    }
}
