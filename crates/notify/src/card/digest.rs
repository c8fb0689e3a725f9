//! One message in the place of many.

use std::collections::BTreeMap;

use interlog_client::api::Links;
use interlog_core::model::Part;

use super::{Card, Row, subject, title};

const MOST_LINES: usize = 10;

/// All that a digest says of one part.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Headline {
    text: String,
    is_waiting: bool,
}

impl Headline {
    pub fn of(part: &Part) -> Self {
        let card = Card { title: title(part).into(), subject: subject(part), ..Card::default() };
        Self { text: card.summary(), is_waiting: part.is_waiting() }
    }
}

/// It counts the parts by what they need, the commonest first, and leads to the inbox.
pub(crate) fn digest(parts: impl ExactSizeIterator<Item = Headline>, links: &Links) -> Card {
    let (total, mut counts) = (parts.len(), BTreeMap::<_, usize>::new());
    parts.for_each(|part| *counts.entry(part).or_default() += 1);
    let title = match counts.keys().all(|part| part.is_waiting) {
        true => format!("{total} requests are waiting"),
        false => format!("There is news of {total} requests"),
    };
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let others: usize = counts.drain(counts.len().min(MOST_LINES)..).map(|(_, count)| count).sum();
    let mut lines = Vec::from_iter(counts.iter().map(|(part, count)| format!("{count} × {}", part.text)));
    lines.extend((others > 0).then(|| format!("and {others} more")));
    Card { rows: vec![Row { label: "Summary", text: lines.join("\n") }], ..Card::plain(&title, links) }
}
