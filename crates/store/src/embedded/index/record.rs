//! What the index keeps about a session, and how that is encoded.

use interlog_core::model::Time;
use interlog_core::{Held, Summary};
use prost::Message;

use crate::backend::Presence;
use crate::embedded::log::Location;

/// The locations of a session's events are kept in chunks of this many, so any seq is one lookup away.
pub const CHUNK_EVENTS: u64 = 64;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Record {
    /// Empty once the session is erased.
    pub summary: Summary,
    pub erased: bool,
    /// The position of its last entry. A replay skips what is not past it.
    pub position: u64,
    /// The segments that its events were written to, in order.
    pub segments: Vec<u32>,
    /// The locations that do not yet fill a chunk.
    pub tail: Vec<Location>,
    /// The time and the seq of each answer, by which an erasure finds its key.
    pub answers: Vec<(Time, u64)>,
}

#[derive(Message)]
struct Stored {
    #[prost(uint64, tag = "1")]
    last_seq: u64,
    #[prost(uint64, tag = "2")]
    turn: u64,
    #[prost(uint64, tag = "3")]
    created_at: u64,
    #[prost(uint64, tag = "4")]
    updated_at: u64,
    #[prost(bool, tag = "5")]
    closed: bool,
    #[prost(string, optional, tag = "6")]
    parent: Option<String>,
    #[prost(uint64, optional, tag = "7")]
    settings_seq: Option<u64>,
    #[prost(message, repeated, tag = "8")]
    held: Vec<StoredHeld>,
    #[prost(bool, tag = "9")]
    erased: bool,
    #[prost(uint64, tag = "10")]
    position: u64,
    #[prost(uint32, repeated, tag = "11")]
    segments: Vec<u32>,
    #[prost(bytes = "vec", tag = "12")]
    tail: Vec<u8>,
    /// For each, its time and its seq.
    #[prost(uint64, repeated, tag = "13")]
    answers: Vec<u64>,
}

#[derive(Message)]
struct StoredHeld {
    #[prost(uint64, tag = "1")]
    part: u64,
    #[prost(uint64, tag = "2")]
    since: u64,
    #[prost(bool, tag = "3")]
    waiting: bool,
    #[prost(uint64, optional, tag = "4")]
    expires_at: Option<u64>,
}

/// For each location, how far its address is past the one before, and its size.
#[derive(Message)]
struct StoredLocations {
    #[prost(uint64, repeated, tag = "1")]
    numbers: Vec<u64>,
}

impl Record {
    pub fn presence(&self) -> Presence {
        if self.erased { Presence::Erased } else { Presence::Live(self.summary.clone()) }
    }

    pub fn encode(&self) -> Vec<u8> {
        let Summary {
            session: _,
            last_seq,
            turn,
            created_at,
            updated_at,
            closed,
            ref parent,
            settings_seq,
            ref held,
        } = self.summary;
        let held = held.iter().map(|(&part, &Held { since, waiting, expires_at })| StoredHeld {
            part,
            since: since.as_millis(),
            waiting,
            expires_at: expires_at.map(Time::as_millis),
        });
        let stored = Stored {
            last_seq,
            turn,
            created_at: created_at.as_millis(),
            updated_at: updated_at.as_millis(),
            closed,
            parent: parent.clone(),
            settings_seq,
            held: held.collect(),
            erased: self.erased,
            position: self.position,
            segments: self.segments.clone(),
            tail: encode_locations(&self.tail),
            answers: self.answers.iter().flat_map(|(time, seq)| [time.as_millis(), *seq]).collect(),
        };
        stored.encode_to_vec()
    }

    pub fn decode(session: &str, bytes: &[u8]) -> Option<Self> {
        let stored = Stored::decode(bytes).ok()?;
        let held = stored.held.into_iter().map(|StoredHeld { part, since, waiting, expires_at }| {
            (
                part,
                Held {
                    since: Time::from_millis(since),
                    waiting,
                    expires_at: expires_at.map(Time::from_millis),
                },
            )
        });
        let summary = Summary {
            session: if stored.erased { String::new() } else { session.into() },
            last_seq: stored.last_seq,
            turn: stored.turn,
            created_at: Time::from_millis(stored.created_at),
            updated_at: Time::from_millis(stored.updated_at),
            closed: stored.closed,
            parent: stored.parent,
            settings_seq: stored.settings_seq,
            held: held.collect(),
        };
        let Stored { erased, position, segments, tail, answers, .. } = stored;
        let answers =
            answers.as_chunks().0.iter().map(|&[time, seq]| (Time::from_millis(time), seq)).collect();
        Some(Self { summary, erased, position, segments, tail: decode_locations(&tail)?, answers })
    }
}

pub fn encode_locations(locations: &[Location]) -> Vec<u8> {
    let mut previous = 0;
    let numbers = locations.iter().flat_map(|at| {
        let address = u64::from(at.segment) << 32 | u64::from(at.offset);
        [address.wrapping_sub(std::mem::replace(&mut previous, address)), at.size.into()]
    });
    StoredLocations { numbers: numbers.collect() }.encode_to_vec()
}

pub fn decode_locations(bytes: &[u8]) -> Option<Vec<Location>> {
    let mut address = 0u64;
    let stored = StoredLocations::decode(bytes).ok()?;
    let locations = stored.numbers.as_chunks().0.iter().map(|&[step, size]| {
        address = address.wrapping_add(step);
        Location { segment: (address >> 32) as u32, offset: address as u32, size: size as u32 }
    });
    Some(locations.collect())
}
