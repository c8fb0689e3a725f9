//! Trace and span ids. They are a public contract: a span that is sent again keeps its ids.

use interlog_core::model::{Event, TextMap};
use sha2::{Digest, Sha256};

pub(super) type TraceId = [u8; 16];
pub(super) type SpanId = [u8; 8];

/// Where a span goes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Place {
    pub trace: TraceId,
    pub parent: Option<SpanId>,
}

pub(super) fn turn(session: &str, turn: u64) -> SpanId {
    derive("turn", turn, session)
}

pub(super) fn part(session: &str, part: u64) -> SpanId {
    derive("part", part, session)
}

pub(super) fn event(event: &Event) -> SpanId {
    derive("event", event.seq, &event.session)
}

pub(super) fn trace(session: &str, turn: u64) -> TraceId {
    derive("trace", turn, session)
}

fn derive<const N: usize>(kind: &str, number: u64, session: &str) -> [u8; N] {
    let digest = Sha256::digest(format!("{kind}/{number}/{session}"));
    digest.first_chunk().copied().unwrap_or([0; N])
}

/// The place that a valid W3C `traceparent` names.
pub(super) fn traceparent(attributes: &TextMap) -> Option<Place> {
    let mut fields = attributes.get("traceparent")?.trim().split('-');
    let [version] = hex(fields.next()?)?;
    let (trace, parent): (TraceId, SpanId) = (hex(fields.next()?)?, hex(fields.next()?)?);
    let [_flags] = hex(fields.next()?)?;
    // Only later versions may add fields.
    let is_well_formed = version != 0xff && (version > 0 || fields.next().is_none());
    (is_well_formed && trace != [0; 16] && parent != [0; 8]).then_some(Place { trace, parent: Some(parent) })
}

fn hex<const N: usize>(text: &str) -> Option<[u8; N]> {
    if text.len() != 2 * N || !text.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')) {
        return None;
    }
    u128::from_str_radix(text, 16).ok()?.to_be_bytes().last_chunk().copied()
}
