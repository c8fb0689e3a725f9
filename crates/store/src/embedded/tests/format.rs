//! Format 1, spelled out byte by byte as `docs/reference/storage.md` has it. This test must never change.

use super::*;
use crate::contract::sample::{erase, event};

fn frame(kind: u8, body: &[&[u8]]) -> Vec<u8> {
    let body = body.concat();
    let length = (body.len() as u32).to_le_bytes();
    let checksum = crc32fast::hash(&[&length[..], &[kind], &body].concat());
    [&length[..], &checksum.to_le_bytes(), &[kind], &body].concat()
}

fn trailer(start: usize, position: u64) -> Vec<u8> {
    frame(2, &[b"\xFF\x45\xFE\x4E\xFD\x44\xFC\x2E", &(start as u32).to_le_bytes(), &position.to_le_bytes()])
}

fn header(store: &Embedded, segment: u32, position: u64) -> Vec<u8> {
    let identity = store.identity();
    let (epoch, segment, position) =
        (identity.epoch.to_le_bytes(), segment.to_le_bytes(), position.to_le_bytes());
    let fields =
        [b"INTERLOG\x01\0\0\0".as_slice(), identity.ledger.as_bytes(), &epoch, &segment, &position].concat();
    [fields.as_slice(), &crc32fast::hash(&fields).to_le_bytes()].concat()
}

#[tokio::test]
async fn segments_have_the_documented_bytes() {
    let data = Data::<false>::default();
    let store = data.open().await;
    put(&store, events("a", [1])).await;
    let encoded: interlog_proto::v1::Event = interlog_proto::Convert::into_proto(event("a", 1));
    let entry = frame(1, &[b"\x08\x01\x12", &prost::Message::encode_length_delimited_to_vec(&encoded)]);
    let first = [header(&store, 1, 0), entry.clone(), trailer(52, 1)].concat();
    let written = fs::read(data.segment(1)).unwrap();
    assert_eq!(written[..first.len()], first);
    assert!(written[first.len()..].iter().all(|byte| *byte == 0));

    erase(&store, "a").await;
    let mut gap = frame(3, &[&(first.len() as u32 - 52).to_le_bytes(), &1u64.to_le_bytes()]);
    gap.resize(first.len() - 52, 0);
    let tombstone =
        frame(1, &[b"\x08\x02\x1A\x11", b"\x0A\x01a", b"\x12\x05\x10\xC0\xBD\x9A\x2F", b"\x1A\x05admin"]);
    let rewritten = [header(&store, 1, 0), gap, tombstone, trailer(first.len(), 2)].concat();
    assert_eq!(fs::read(data.segment(1)).unwrap(), rewritten);
    assert_eq!(fs::read(data.segment(2)).unwrap(), header(&store, 2, 2));
}
