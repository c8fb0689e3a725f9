//! The addresses of a ledger's pages.

use interlog_core::model::Hit;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The pages of the ledger at some URL.
#[derive(Debug, Clone)]
pub struct Links(String);

impl Links {
    /// For where people reach it, which need not be where programs do.
    pub fn new(site: &str) -> Self {
        Self(site.trim_end_matches('/').to_owned())
    }

    /// The page that lists everything that waits for a person.
    pub fn inbox(&self) -> String {
        format!("{}/", self.0)
    }

    /// The page of a session.
    pub fn session(&self, session: &str) -> String {
        format!("{}/sessions/{}", self.0, utf8_percent_encode(session, RESERVED))
    }

    /// The page of a session, at the place where a search found its text.
    pub fn hit(&self, session: &str, hit: &Hit) -> String {
        let (name, number) = hit.anchor();
        format!("{}?{name}={number}&mark={}", self.session(session), utf8_percent_encode(&hit.text, RESERVED))
    }

    /// The page on which a person answers a part.
    pub fn part(&self, session: &str, part: u64) -> String {
        format!("{}/parts/{part}", self.session(session))
    }
}
