//! What the targets in `tests/fuzz` call. Each takes any bytes, and panics only if it has found a fault.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use interlog_core::model::{ElicitationKind, Form, Json};
use interlog_core::{Limits, form};
use uuid::Uuid;

use super::disk::File;
use super::log::check::{Tail, check_segment};
use super::log::frame::{self, Frame, Header};
use super::log::{Place, Scanner};
use crate::backend::{Entry, Identity, Position};
use crate::error::{At, StoreError, StoreResult};

const IDENTITY: Identity = Identity { ledger: Uuid::from_u128(1), epoch: 1 };

/// Reads the bytes as a segment. Returns how many entries it could decode.
///
/// A fuzzer cannot guess a checksum, so the bytes are also read as frames that have the right ones: each is
/// a kind, a length in one byte, and a body.
pub fn segment(bytes: &[u8]) -> usize {
    let mut framed = Header { identity: IDENTITY, segment: 1, position: 0 }.encode();
    let mut rest = bytes;
    while let [kind, length, after @ ..] = rest {
        let (body, after) = after.split_at(after.len().min((*length).into()));
        frame::put(&mut framed, *kind, |out| out.extend(body));
        rest = after;
    }
    [bytes.to_vec(), framed]
        .into_iter()
        .filter_map(|bytes| read_segment(Arc::new(InMemory(bytes))).ok())
        .sum()
}

fn read_segment(file: Arc<dyn File>) -> StoreResult<usize> {
    let header = Header::read(&*file)?;
    let start = Place::start_of(header.segment, header.position);
    let end = check_segment(file.clone(), start, None, |_| ()).ok().filter(|tail| tail.holes.is_empty());
    let (mut scanner, mut entries) = (Scanner::new(file.clone(), start, file.size()?), 0);
    while let Ok(Some(scanned)) = scanner.next() {
        if let Frame::Entry(body) = scanned.frame
            && let Ok(entry) = body.entry()
        {
            let mut again = Vec::new();
            frame::put_entry(&mut again, scanned.after.position, &content(&entry));
            assert!(matches!(Frame::parse(&again), Ok(Frame::Entry(body)) if body.entry() == Ok(entry)));
            entries += 1;
        }
    }
    // It may keep a last trailer with one wrong bit, which it mends.
    let is_read = |tail: Tail| tail.end.position <= scanner.place().position;
    assert!(end.is_none_or(is_read), "recovery keeps what cannot be read");
    Ok(entries)
}

fn content(entry: &Entry) -> Vec<u8> {
    let mut content = Vec::new();
    match entry.clone() {
        Entry::Event(event) => frame::put_event(&mut content, *event).unwrap_or_default(),
        Entry::Erased(tombstone) => content = frame::tombstone(tombstone),
    }
    content
}

/// Reads the bytes as a cursor, as they are and with the right checksum. Returns whether either is one.
pub fn cursor(bytes: &[u8]) -> bool {
    let head = Position(vec![1_000]);
    let sealed = BASE64_URL_SAFE_NO_PAD.encode([bytes, &crc32fast::hash(bytes).to_le_bytes()].concat());
    let texts = [String::from_utf8_lossy(bytes).into_owned(), sealed];
    let positions = texts.iter().filter_map(|text| IDENTITY.position(text, &head).ok());
    let checked = positions.inspect(|position| {
        assert!(position.0.len() == 1 && position.0 <= head.0);
        assert_eq!(IDENTITY.position(&IDENTITY.cursor(position), &head).as_ref(), Ok(position));
    });
    checked.count() > 0
}

/// Reads the bytes as the payload of each kind of question. Returns whether any is a form.
pub fn form(bytes: &[u8]) -> bool {
    use ElicitationKind as Kind;
    use interlog_proto::{Convert, v1};

    let Ok(payload) = Json::new(String::from_utf8_lossy(bytes).into_owned()) else { return false };
    let kinds = [Kind::Form, Kind::Questions, Kind::Prompt, Kind::Url];
    let forms = kinds.into_iter().filter_map(|kind| form::read(kind, &payload, &Limits::DEFAULT).ok());
    // A form goes into the log, and must come out the same.
    let checked = forms.inspect(|form| {
        let stored: v1::Form = form.clone().into_proto();
        let decoded: Option<v1::Form> = prost::Message::decode(&*prost::Message::encode_to_vec(&stored)).ok();
        assert_eq!(decoded.and_then(|it| Form::from_proto(it).ok()).as_ref(), Some(form));
    });
    checked.count() > 0
}

struct InMemory(Vec<u8>);

impl File for InMemory {
    fn path(&self) -> &Path {
        Path::new("input")
    }

    fn size(&self) -> StoreResult<u64> {
        Ok(self.0.len() as u64)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> StoreResult<()> {
        let bytes = self.0.get(offset as usize..).and_then(|rest| rest.get(..buffer.len()));
        buffer.copy_from_slice(bytes.ok_or_else(|| StoreError::damaged(self.path(), offset, "too short"))?);
        Ok(())
    }

    fn write_at(&self, _: u64, _: &[u8]) -> StoreResult<()> {
        self.sync()
    }

    fn truncate(&self, _: u64) -> StoreResult<()> {
        self.sync()
    }

    fn sync(&self) -> StoreResult<()> {
        Err(ErrorKind::ReadOnlyFilesystem.into()).at(self.path())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::sample::{adoption, erasure, question};

    /// Runs a target on a sample that it accepts, and on many mutations, of which it must accept only some.
    fn mutate(sample: &[u8], accepts: impl Fn(&[u8]) -> bool) {
        assert!(accepts(sample));
        let mut rng = fastrand::Rng::with_seed(1);
        let accepted = (0..2_000).filter(|_| {
            let mut bytes = sample.to_vec();
            for _ in 0..rng.usize(1..4) {
                let (at, from) = (rng.usize(..bytes.len()), rng.usize(..sample.len()));
                match rng.u8(..4) {
                    0 => bytes[at] = rng.u8(..),
                    1 => bytes[at] ^= 1 << rng.u8(..8),
                    2 => drop(bytes.splice(at..at, sample[from..].iter().take(rng.usize(..20)).copied())),
                    _ => bytes.truncate(at + 1),
                }
            }
            accepts(&bytes)
        });
        assert!((1..2_000).contains(&accepted.count()));
    }

    #[test]
    fn the_segment_reader_takes_any_bytes() {
        let events = [adoption("a", 1, "p"), question("a", 2, 3, Some(4))].map(|it| Entry::Event(it.into()));
        let mut frames = vec![Vec::new(); 5];
        frame::put_entry(&mut frames[0], 1, &content(&events[0]));
        frame::put_entry(&mut frames[1], 2, &content(&events[1]));
        frame::Gap { span: frame::GAP_BYTES, entries: 2 }.put(&mut frames[2]);
        frame::put_entry(&mut frames[3], 5, &content(&Entry::Erased(erasure("b").tombstone)));
        frame::Trailer { start: frame::HEADER_BYTES, position: 5 }.put(&mut frames[4]);

        let header = Header { identity: IDENTITY, segment: 1, position: 0 }.encode();
        mutate(&[header, frames.concat()].concat(), |bytes| segment(bytes) == 3);
        let unsealed = frames.iter().map(|frame| [&[frame[8], frame[0]], &frame[9..]].concat());
        mutate(&unsealed.collect::<Vec<_>>().concat(), |bytes| segment(bytes) == 3);
    }

    #[test]
    fn the_cursor_reader_takes_any_bytes() {
        let text = IDENTITY.cursor(&Position(vec![7]));
        assert!(cursor(text.as_bytes()));
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).unwrap();
        mutate(&bytes[..bytes.len() - 4], cursor);
    }

    #[test]
    fn the_form_reader_takes_any_bytes() {
        let schema =
            br#"{"message":"?","requestedSchema":{"type":"object","required":["n"],"properties":{"n":{"type":"integer","minimum":1e2},
            "s":{"type":"string","pattern":"^a+$","default":"a"},"c":{"enum":["x","y"],"title":"\u00e9"}}}}"#;
        mutate(schema, form);
    }
}
