//! What a message to a person says, whatever service carries it.

mod buttons;
mod digest;
mod rows;
#[cfg(test)]
mod tests;

pub(crate) use buttons::{Button, answer};
pub(crate) use digest::{Headline, digest};
use interlog_client::api::Links;
use interlog_core::form::clipped;
use interlog_core::hidden::spelled;
use interlog_core::model::{NoticeType, Part, PartKind, PartState};
use serde::Serialize;

use crate::channel::Kind;
use crate::context::Sight;

const SUBJECT_CHARS: usize = 80;
const CUT_SHORT: &str = "This is too long to show whole. Open the link to read it and decide.";

#[derive(Debug, Default)]
pub(crate) struct Card {
    /// In the notifier's own words.
    pub title: String,
    /// The tool, for a line that has no more room than that.
    pub subject: Option<String>,
    pub rows: Vec<Row>,
    pub link: String,
    pub buttons: Vec<Button>,
}

/// Others' text, with nothing hidden in it. A service must show it as it is.
#[derive(Debug, Serialize)]
pub(crate) struct Row {
    pub label: &'static str,
    pub text: String,
}

/// How a channel draws its cards.
#[derive(Clone, Copy)]
pub(crate) struct Style {
    /// The most text in a card, in UTF-16 units.
    pub room: usize,
    /// Without values there are no buttons either.
    pub values: bool,
}

impl Card {
    pub fn of(sight: &Sight, kind: &Kind, style: Style, links: &Links) -> Self {
        let part = &sight.part;
        let lead = match kind {
            Kind::Reminder if part.is_waiting() => "Reminder: ",
            Kind::Notice(NoticeType::PartEscalated) if part.is_waiting() => "Escalated: ",
            _ => "",
        };
        let mut card = Self {
            title: format!("{lead}{}", title(part)),
            subject: subject(part),
            rows: rows::of(sight, style.values),
            link: links.part(&part.session, part.part),
            buttons: Vec::new(),
        };
        let is_whole = card.fit(style.room);
        if part.is_waiting() && style.values {
            card.buttons = buttons::of(sight, is_whole);
        }
        card
    }

    /// A card about no part.
    pub fn plain(title: &str, links: &Links) -> Self {
        Self { title: title.to_owned(), link: links.inbox(), ..Self::default() }
    }

    /// The title and the tool.
    pub fn summary(&self) -> String {
        self.subject.as_ref().map_or_else(|| self.title.clone(), |tool| format!("{}: {tool}", self.title))
    }

    /// Changes with all that a person sees of it.
    pub fn look(&self) -> String {
        crate::fingerprint((&self.title, &self.rows, Vec::from_iter(self.buttons.iter().map(|it| &it.label))))
    }

    /// Cuts the longest rows until it fits, and says whether it did as it was.
    fn fit(&mut self, room: usize) -> bool {
        let labels: usize = self.rows.iter().map(|row| row.label.len() + 4).sum();
        let mut room = room.saturating_sub(self.title.len() + self.link.len() + labels);
        if self.rows.iter().map(|row| units(&row.text)).sum::<usize>() <= room {
            return true;
        }
        room = room.saturating_sub(2 * CUT_SHORT.len());
        let mut texts = Vec::from_iter(self.rows.iter_mut().map(|row| &mut row.text));
        texts.sort_by_cached_key(|text| units(text));
        for (left, text) in (1..=texts.len()).rev().zip(texts) {
            if units(text) > room / left {
                // A character may take two units.
                *text = clipped(text, (room / left / 2).saturating_sub(1)).into_owned();
            }
            room = room.saturating_sub(units(text));
        }
        self.rows.push(Row { label: "Note", text: CUT_SHORT.into() });
        false
    }
}

pub(crate) fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

fn subject(part: &Part) -> Option<String> {
    let tool = part.tool.as_deref().filter(|_| part.kind == PartKind::Tool)?;
    Some(clipped(&spelled(tool), SUBJECT_CHARS).into_owned())
}

/// Where a part stands, for someone who was or is to be asked.
pub(crate) fn title(part: &Part) -> &'static str {
    use PartState::*;
    match part.state.unwrap_or(Unknown) {
        Pending | Parked if part.require_confirmation => "Approval needed",
        Pending | Parked => "Answer needed",
        Unknown => "Outcome unknown",
        _ if part.never_ran() => "Approved, but never ran",
        _ if part.approved_by.is_some() => "Approved",
        Declined if part.require_confirmation => "Rejected",
        Declined => "Declined",
        Submitted | Succeeded => "Answered",
        Cancelled => "Dismissed",
        Expired => "Expired",
        Superseded => "Superseded",
        Withdrawn => "Withdrawn",
        Approved | Running | Failed | Skipped | Unavailable | Degraded | NotHandled => "Closed",
    }
}

/// The people who settled it, if any did.
pub(crate) fn deciders(part: &Part) -> Option<String> {
    let by_hand =
        matches!(part.state, Some(PartState::Submitted | PartState::Declined | PartState::Cancelled));
    let approvers = Some(part.approvers().join(" and ")).filter(|names| !names.is_empty());
    approvers.or_else(|| part.settled_by.clone().filter(|_| by_hand))
}
