//! The search for text.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use regex::bytes::{Regex, RegexBuilder};

use super::extract::Passage;
use super::terms::given;
use super::{Period, Scope, Section};
use crate::limits::within;
use crate::model::{Error, Hit, Reason, Result};

const MOST_CHARS: usize = 200;

/// What a space stands for. It takes a colon along, so that `order 88213` finds an argument by that name.
const SPACE: &str = r":?\s{1,8}";

/// Characters on either side of a hit.
const CONTEXT_CHARS: usize = 60;

/// Words that follow each other, in any letter case.
#[derive(Debug, Clone)]
pub struct Phrase {
    pattern: Regex,
    period: Period,
}

/// The first hit in each session.
#[derive(Debug, Default)]
pub struct Hits(pub HashMap<String, Hit>);

impl Phrase {
    /// `None` for a blank text. A passage is in the period if it began in it.
    pub fn new(text: Option<&String>, period: Period) -> Result<Option<Self>> {
        let Some(text) = given(text) else { return Ok(None) };
        within("text", text.chars().count(), MOST_CHARS, "characters")?;
        let pattern = Vec::from_iter(text.split_whitespace().map(regex::escape)).join(SPACE);
        let pattern = RegexBuilder::new(&pattern).case_insensitive(true).build();
        let pattern =
            pattern.map_err(|_| Error::field(Reason::TooLarge, "text", "is too long to search for"))?;
        Ok(Some(Self { pattern, period }))
    }

    /// Searches the text section of one extract.
    pub fn find(&self, section: &Section, scope: &Scope) -> Result<Hits> {
        let (texts, mut hits) = (section.texts()?, Hits::default());
        if !self.pattern.is_match(texts.bytes) {
            return Ok(hits);
        }
        for passages in texts.passages()?.chunk_by(|one, next| one.0 == next.0) {
            let mut wanted =
                passages.iter().filter(|(name, it, _)| self.period.holds(it.time) && scope.has(name));
            hits.0.extend(
                wanted.find_map(|&(name, it, text)| self.hit(it, text).map(|hit| (name.to_owned(), hit))),
            );
        }
        Ok(hits)
    }

    fn hit(&self, Passage { place, turn, part, seq, time }: Passage, text: &[u8]) -> Option<Hit> {
        let found = self.pattern.find(text)?;
        let (before, rest) = str::from_utf8(text).ok()?.split_at_checked(found.start())?;
        let (text, after) = rest.split_at_checked(found.len())?;
        let start = before.char_indices().nth_back(CONTEXT_CHARS - 1).map_or(0, |(start, _)| start);
        let (before, after) =
            (before.split_at(start).1.to_owned(), after.chars().take(CONTEXT_CHARS).collect());
        Some(Hit { place, turn, part, seq, time, before, text: text.to_owned(), after, _non_exhaustive: () })
    }
}

impl Hits {
    /// Takes in the hits of an extract that is older than all so far.
    pub fn add_older(&mut self, older: Self) {
        for (session, hit) in older.0 {
            match self.0.entry(session) {
                // A message may begin early, and come to have the phrase late.
                Entry::Occupied(known) if known.get().seq < hit.seq => {}
                entry => drop(entry.insert_entry(hit)),
            }
        }
    }
}
