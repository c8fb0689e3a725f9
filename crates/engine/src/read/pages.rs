//! Filling a page of a list, and the token that leads to the next.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use futures_util::{StreamExt, stream};
use interlog_core::Limits;
use interlog_core::model::{Error, Reason, Result, Time};

/// Sessions read at a time for one list.
const PARALLEL_READS: usize = 8;

/// A time, a part or a seq or zero, and a session, after which a list goes on.
pub(super) type Place = (Time, u64, String);

/// One page of a list.
pub(super) struct Found<T, P = Place> {
    pub items: Vec<T>,
    /// Sessions that could not be read.
    pub damaged: BTreeSet<String>,
    /// Present if more may follow.
    pub next: Option<P>,
}

/// Fills a page from the store's rows, of which one more than `limit` was asked for. `place` gives a row's place and
/// its session. `item` gives its item and size, or nothing if the row has gone out of date.
pub(super) async fn fill<Row, P, Item, Read: Future<Output = Result<Option<(Item, usize)>>>>(
    rows: Vec<Row>,
    (limit, limits): (usize, &Limits),
    place: impl Fn(&Row) -> (P, String),
    item: impl FnMut(Row) -> Read,
) -> Result<Found<Item, P>> {
    let mut places = Vec::from_iter(rows.iter().map(place)).into_iter();
    let reads: Vec<_> = rows.into_iter().take(limit).map(item).collect();
    let mut reads = stream::iter(reads).buffered(PARALLEL_READS);
    let (mut page, mut bytes) = (Found::new(), 0);
    while let Some((read, (place, session))) = reads.next().await.zip(places.next()) {
        if let Some((item, size)) = page.survive(read, &session)?.flatten() {
            bytes += size;
            if bytes > limits.page_bytes && !page.items.is_empty() {
                break;
            }
            page.items.push(item);
        }
        // No token follows the last row of all.
        page.next = (places.len() > 0).then_some(place);
    }
    Ok(page)
}

impl<T, P> Found<T, P> {
    pub fn new() -> Self {
        Self { items: Vec::new(), damaged: BTreeSet::new(), next: None }
    }

    /// A list goes on past a session that is damaged, or has been erased since it was listed.
    pub fn survive<R>(&mut self, read: Result<R>, session: &str) -> Result<Option<R>> {
        match read {
            Err(error) if error.reason == Reason::DataLoss => self.damaged.extend([session.to_owned()]),
            Err(error) if error.reason == Reason::SessionErased => {}
            read => return read.map(Some),
        }
        Ok(None)
    }
}

pub(super) fn token((time, part, session): Place) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(format!("{} {part} {session}", time.as_millis()))
}

pub(super) fn read_token(token: Option<&str>) -> Result<Option<Place>> {
    let read = |token: &str| {
        let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
        let mut words = text.splitn(3, ' ');
        Some((
            Time::from_millis(words.next()?.parse().ok()?),
            words.next()?.parse().ok()?,
            words.next()?.to_owned(),
        ))
    };
    token.filter(|token| !token.is_empty()).map(|token| read(token).ok_or_else(foreign_token)).transpose()
}

pub(super) fn foreign_token() -> Error {
    Error::field(Reason::InvalidRequest, "page_token", "is not a token of this list")
}
