//! The bytes of a segment: a header, then frames. `docs/reference/storage.md` describes each byte.

use std::sync::LazyLock;

use bytes::{Buf, BufMut};
use interlog_core::model::{Erasure, Event};
use interlog_proto::{Convert, v1};
use prost::encoding::{WireType, decode_key, decode_varint, message};
use prost::{Message, Oneof};
use uuid::Uuid;

use crate::backend::{Entry, Identity};
use crate::embedded::disk::File;
use crate::embedded::folder::check_format;
use crate::error::{StoreError, StoreResult};

const SEGMENT_VERSION: u32 = 1;
const SEGMENT_MAGIC: &[u8; 8] = b"INTERLOG";
/// Neither UTF-8 nor a varint can hold these bytes, so no event can pass for the end of a commit.
const TRAILER_MAGIC: &[u8; 8] = b"\xFFE\xFEN\xFDD\xFC.";

pub const HEADER_BYTES: u32 = 52;
/// The length, the checksum and the kind.
pub const PREFIX_BYTES: usize = 9;
pub const TRAILER_BYTES: usize = PREFIX_BYTES + 20;
/// Less than the smallest entry, so a gap fits wherever one was.
pub const GAP_BYTES: u32 = PREFIX_BYTES as u32 + 12;

pub const ENTRY: u8 = 1;
const TRAILER: u8 = 2;
const GAP: u8 = 3;

/// Of [`Content::Event`].
const EVENT_TAG: u32 = 2;

/// The decoder's own message could quote a value, so it is not passed on.
const UNDECODABLE: &str = "an entry cannot be decoded; a newer version of Interlog may have written it";

/// What a segment starts with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Header {
    pub identity: Identity,
    pub segment: u32,
    /// How many entries come before the segment.
    pub position: u64,
}

impl Header {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = SEGMENT_MAGIC.to_vec();
        bytes.put_u32_le(SEGMENT_VERSION);
        bytes.put_u128(self.identity.ledger.as_u128());
        bytes.put_u64_le(self.identity.epoch);
        bytes.put_u32_le(self.segment);
        bytes.put_u64_le(self.position);
        bytes.put_u32_le(crc32fast::hash(&bytes));
        bytes
    }

    /// A header is so short that its checksum can put one flipped bit right.
    pub fn read(file: &dyn File) -> StoreResult<Self> {
        let bytes = file.read(0, HEADER_BYTES.into())?;
        Self::parse(&bytes, file).or_else(|fault| {
            (0..8 * bytes.len()).find_map(|bit| Self::parse(&flipped(&bytes, bit), file).ok()).ok_or(fault)
        })
    }

    fn parse(bytes: &[u8], file: &dyn File) -> StoreResult<Self> {
        let damaged = |cause| StoreError::damaged(file.path(), 0, cause);
        let mut fields = bytes.strip_prefix(SEGMENT_MAGIC).ok_or_else(|| damaged("it is not a segment"))?;
        check_format(file.path(), fields.get_u32_le(), SEGMENT_VERSION)?;
        let identity = Identity { ledger: Uuid::from_u128(fields.get_u128()), epoch: fields.get_u64_le() };
        let header = Self { identity, segment: fields.get_u32_le(), position: fields.get_u64_le() };
        if header.encode() == bytes { Ok(header) } else { Err(damaged("the header's checksum is wrong")) }
    }
}

fn flipped(bytes: &[u8], bit: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes.get_mut(bit / 8).into_iter().for_each(|byte| *byte ^= 1 << (bit % 8));
    bytes
}

/// The frame that these bytes were, if one flipped bit is all that is wrong with them. Worse damage passes for that
/// about once in a million times, so this only tells what was lost, and its values are never served.
pub fn mended(frame: &[u8]) -> Option<Vec<u8>> {
    const POLYNOMIAL: u32 = 0xEDB8_8320;
    let mut rest = frame;
    let (length, expected) = (rest.try_get_u32_le().ok()?, rest.try_get_u32_le().ok()?);
    let true_length = u32::try_from(rest.len().checked_sub(1)?).ok()?;
    let bit = match (length ^ true_length, checksum(true_length, rest) ^ expected) {
        (wrong, 0) => wrong.trailing_zeros() as usize,
        (0, wrong) if wrong.is_power_of_two() => 32 + wrong.trailing_zeros() as usize,
        // A CRC is linear: a bit changes it by a value that depends only on how far that bit is from the end.
        (0, wrong) => {
            let changes =
                std::iter::successors(Some(POLYNOMIAL), |it| Some((it >> 1) ^ ((it & 1) * POLYNOMIAL)));
            8 * frame.len() - 1 - changes.take(8 * rest.len()).position(|change| change == wrong)?
        }
        _ => return None,
    };
    Some(flipped(frame, bit)).filter(|frame| open(frame).is_some())
}

/// Appends a frame whose body `fill` writes.
pub fn put(out: &mut Vec<u8>, kind: u8, fill: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.put_u64(0);
    out.put_u8(kind);
    fill(out);
    let (mut prefix, rest) = out.split_at_mut(start).1.split_at_mut(8);
    let length = (rest.len() - 1) as u32;
    prefix.put_u32_le(length);
    prefix.put_u32_le(checksum(length, rest));
}

fn checksum(length: u32, kind_and_body: &[u8]) -> u32 {
    // Making one asks what the processor can do.
    static FRESH: LazyLock<crc32fast::Hasher> = LazyLock::new(crc32fast::Hasher::new);
    let mut hasher = FRESH.clone();
    hasher.update(&length.to_le_bytes());
    hasher.update(kind_and_body);
    hasher.finalize()
}

/// The size that the frame at the start of these bytes claims to have.
pub fn size(mut bytes: &[u8]) -> Option<u64> {
    Some(u64::from(bytes.try_get_u32_le().ok()?) + PREFIX_BYTES as u64)
}

/// The kind and the body of a frame, if its checksum is right.
pub fn open(mut frame: &[u8]) -> Option<(u8, &[u8])> {
    let (length, expected) = (frame.try_get_u32_le().ok()?, frame.try_get_u32_le().ok()?);
    let (kind, body) = frame.split_first()?;
    (body.len() == length as usize && checksum(length, frame) == expected).then_some((*kind, body))
}

/// A frame of a segment.
#[derive(Debug, Clone, Copy)]
pub enum Frame<'a> {
    Entry(Body<'a>),
    Trailer(Trailer),
    Gap(Gap),
}

impl<'a> Frame<'a> {
    pub fn parse(frame: &'a [u8]) -> Result<Self, &'static str> {
        match open(frame).ok_or("a frame's checksum is wrong")? {
            (ENTRY, body) => Ok(Self::Entry(Body(body))),
            (TRAILER, body) => Trailer::parse(body).map(Self::Trailer).ok_or("a trailer is malformed"),
            (GAP, body) => Gap::parse(body).map(Self::Gap).ok_or("a gap is malformed"),
            _ => Err("a frame is of an unknown kind"),
        }
    }

    /// The frame at the start of these bytes, and its size. Most bytes that are none are told at a glance.
    pub fn at(bytes: &'a [u8]) -> Option<(Self, u32)> {
        bytes.get(PREFIX_BYTES - 1).filter(|kind| (ENTRY..=GAP).contains(kind))?;
        let size = u32::try_from(size(bytes)?).ok()?;
        Some((Self::parse(bytes.get(..size as usize)?).ok()?, size))
    }

    /// The bytes to the next frame, the entries that it counts for, and the position that it says comes after it.
    pub fn extent(self, size: u32) -> Option<(u32, u64, Option<u64>)> {
        Some(match self {
            Self::Entry(body) => (size, 1, Some(body.position()?)),
            Self::Trailer(trailer) => (size, 0, Some(trailer.position)),
            Self::Gap(gap) => (gap.span, gap.entries, None),
        })
    }
}

/// Ends a commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Trailer {
    /// The offset of the commit's first frame.
    pub start: u32,
    /// How many entries the log has up to here.
    pub position: u64,
}

impl Trailer {
    pub fn put(self, out: &mut Vec<u8>) {
        put(out, TRAILER, |body| {
            body.put_slice(TRAILER_MAGIC);
            body.put_u32_le(self.start);
            body.put_u64_le(self.position);
        });
    }

    /// The trailer that these bytes are, if they are one.
    pub fn find(frame: &[u8]) -> Option<Self> {
        let trailer = Self::parse(frame.get(PREFIX_BYTES..)?)?;
        matches!(open(frame), Some((TRAILER, _))).then_some(trailer)
    }

    /// The trailer that these bytes begin with, even if one of its bits is flipped.
    pub fn mend(bytes: &[u8]) -> Option<Self> {
        let frame = bytes.get(..TRAILER_BYTES)?;
        Self::find(frame).or_else(|| Self::find(&mended(frame)?))
    }

    fn parse(body: &[u8]) -> Option<Self> {
        let mut fields = body.strip_prefix(TRAILER_MAGIC)?;
        Some(Self { start: fields.try_get_u32_le().ok()?, position: fields.try_get_u64_le().ok()? })
    }
}

/// Stands for erased entries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Gap {
    /// The bytes from the start of this frame to the next one. Those after the frame are zeros.
    pub span: u32,
    pub entries: u64,
}

impl Gap {
    pub fn put(self, out: &mut Vec<u8>) {
        put(out, GAP, |body| {
            body.put_u32_le(self.span);
            body.put_u64_le(self.entries);
        });
    }

    fn parse(mut body: &[u8]) -> Option<Self> {
        let gap = Self { span: body.try_get_u32_le().ok()?, entries: body.try_get_u64_le().ok()? };
        (gap.span >= GAP_BYTES).then_some(gap)
    }
}

#[derive(Message)]
struct StoredEntry {
    #[prost(uint64, tag = "1")]
    position: u64,
    #[prost(oneof = "Content", tags = "2, 3")]
    content: Option<Content>,
}

#[derive(Oneof)]
#[expect(clippy::large_enum_variant, reason = "lives only while one entry is encoded or decoded")]
enum Content {
    #[prost(message, tag = "2")]
    Event(v1::Event),
    #[prost(message, tag = "3")]
    Tombstone(v1::Erasure),
}

/// Views of a [`StoredEntry`] that skip what is costly to decode.
#[derive(Message)]
struct PositionOnly {
    #[prost(uint64, tag = "1")]
    position: u64,
}

#[derive(Message)]
struct EventOnly {
    #[prost(message, optional, tag = "2")]
    event: Option<SessionOnly>,
}

#[derive(Message)]
struct SessionOnly {
    #[prost(string, tag = "32")]
    session: String,
}

/// Appends an entry's content, which is all of it but its position.
pub fn put_event(out: &mut Vec<u8>, event: Event) -> Option<()> {
    message::encode::<v1::Event>(EVENT_TAG, &event.into_proto(), out);
    Some(())
}

/// A tombstone's content.
pub fn tombstone(tombstone: Erasure) -> Vec<u8> {
    let mut content = Vec::new();
    Content::Tombstone(tombstone.into_proto()).encode(&mut content);
    content
}

/// Decodes what [`Body::event_message`] found.
pub fn decode_event(message: &[u8]) -> Result<Entry, &'static str> {
    v1::Event::decode(message).ok().and_then(|event| Content::Event(event).into_entry()).ok_or(UNDECODABLE)
}

impl Content {
    fn into_entry(self) -> Option<Entry> {
        match self {
            Self::Event(event) => Convert::from_proto(event).map(|it| Entry::Event(Box::new(it))).ok(),
            Self::Tombstone(tombstone) => Convert::from_proto(tombstone).map(Entry::Erased).ok(),
        }
    }
}

/// Appends the frame of the entry that brings the log to `position`. Two messages in a row read as one.
pub fn put_entry(out: &mut Vec<u8>, position: u64, content: &[u8]) {
    put(out, ENTRY, |body| {
        PositionOnly { position }.encode_raw(body);
        body.extend_from_slice(content);
    });
}

/// The body of an entry's frame.
#[derive(Debug, Clone, Copy)]
pub struct Body<'a>(pub &'a [u8]);

impl<'a> Body<'a> {
    pub fn position(self) -> Option<u64> {
        Some(PositionOnly::decode(self.0).ok()?.position)
    }

    /// The session of an event; `None` for a tombstone.
    pub fn event_session(self) -> Option<String> {
        Some(EventOnly::decode(self.0).ok()?.event?.session)
    }

    /// The `interlog.v1.Event` in it, if that is all that follows the position.
    pub fn event_message(self) -> Option<&'a [u8]> {
        let mut rest = self.0;
        let mut number_of =
            |field| (decode_key(&mut rest) == Ok(field)).then(|| decode_varint(&mut rest).ok())?;
        number_of((1, WireType::Varint))?;
        let length = number_of((EVENT_TAG, WireType::LengthDelimited))?;
        (length == rest.len() as u64).then_some(rest)
    }

    pub fn entry(self) -> Result<Entry, &'static str> {
        StoredEntry::decode(self.0).ok().and_then(|stored| stored.content?.into_entry()).ok_or(UNDECODABLE)
    }
}
