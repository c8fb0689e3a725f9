//! What analysis needs of one stretch of the feed, in a form that is quick to scan.
//!
//! An extract is derived from the log, and never changes. A part that moves on in a later stretch is restated there in
//! full, so whoever reads extracts from the newest back takes the first row that they meet of each part.

mod draft;
mod past;
mod rows;
mod text;

pub use draft::Draft;
pub(super) use rows::{Note, NoteKind, PartRow, RuleRow, SessionRows};
use serde::Serialize;
pub(super) use text::{Passage, Texts};

use crate::model::{Error, Reason, Result, Time};

/// Raise this when rows or texts change, or what goes into them: every extract is then made anew.
const LAYOUT: u8 = 1;

/// The two sections are read apart, and each is packed on its own.
#[derive(Debug, Clone, Default)]
pub struct Extract {
    /// The sessions of which it holds anything.
    pub sessions: Vec<String>,
    /// The time of its latest event.
    pub latest: Time,
    /// The rows of parts, with feedback, requests for tools and the usage of turns.
    pub rows: Vec<u8>,
    /// The text of messages, arguments, results and answers.
    pub text: Vec<u8>,
}

/// A section of an extract, unpacked.
#[derive(Debug)]
pub struct Section(Vec<u8>);

type AllRows<'a> = Vec<SessionRows<'a>>;

self_cell::self_cell!(
    struct Decoded {
        owner: Section,
        #[covariant]
        dependent: AllRows,
    }
);

/// The rows of an extract, with the bytes that they borrow from. So one thread can decode them while another scans.
pub struct Rows(Decoded);

impl Extract {
    /// From a draft for each session that has events in the stretch.
    pub fn of(drafts: Vec<Draft>) -> Result<Self> {
        let mut texts = text::Writer::default();
        let finished = Vec::from_iter(drafts.into_iter().map(|draft| draft.finish(&mut texts)));
        Ok(Self {
            rows: pack(&Vec::from_iter(finished.iter().map(SessionRows::of)))?,
            text: texts.pack()?,
            latest: finished.iter().map(|session| session.latest).max().unwrap_or_default(),
            sessions: finished.into_iter().map(|session| session.name).collect(),
        })
    }
}

impl Section {
    /// `None` if the bytes are damaged, or of another release's layout.
    pub fn unpack(packed: &[u8]) -> Option<Self> {
        let (checksum, body) = packed.strip_prefix(&[LAYOUT])?.split_first_chunk()?;
        (crc32fast::hash(body) == u32::from_le_bytes(*checksum)).then_some(())?;
        snap::raw::Decoder::new().decompress_vec(body).ok().map(Self)
    }

    /// For a section of [rows](Extract::rows).
    pub fn into_rows(self) -> Result<Rows> {
        Decoded::try_new(self, |section| postcard::from_bytes(&section.0)).map(Rows).map_err(unsound)
    }

    pub(super) fn texts(&self) -> Result<Texts<'_>> {
        Texts::read(&self.0)
    }
}

impl Rows {
    pub(super) fn try_for_each(mut self, take: impl FnMut(SessionRows) -> Result<()>) -> Result<()> {
        self.0.with_dependent_mut(|_, sessions| sessions.drain(..).try_for_each(take))
    }
}

fn pack(content: &impl Serialize) -> Result<Vec<u8>> {
    let plain = postcard::to_stdvec(content).map_err(unsound)?;
    let body = snap::raw::Encoder::new().compress_vec(&plain).map_err(unsound)?;
    Ok([&[LAYOUT][..], &crc32fast::hash(&body).to_le_bytes(), &body].concat())
}

fn unsound(fault: impl std::fmt::Display) -> Error {
    Error::new(Reason::Internal, format!("an extract of the log is unsound: {fault}"))
}
