//! One line of the list. Every row is as high as every other, whatever becomes of its part.

use interlog_core::model::{Error, SessionInfo};
use maud::{Markup, html};

use crate::reading::PartKey;
use crate::text::{exact, gist, plain, prose, sentence};
use crate::widgets::{Card, part_id, time, words};

pub fn render(card: &Card, info: &SessionInfo, link: &str) -> Markup {
    let (part, subject) = (card.part, words::subject(card.part));
    let (word, tone) = words::outcome(part);
    html! {
        li id={ "row-" (card.id()) } data-waiting[part.is_waiting()] {
            label { (pick(&PartKey::from(part), &plain(&subject), card.is_batchable())) }
            a href=(link) {
                span.subject { @if part.message.is_some() { bdi { (prose(&subject)) } } @else { code { (exact(&subject)) } } }
                span.when {
                    @if !part.is_waiting() {
                        b class={ "outcome " (tone) } { (word) }
                    } @else if let Some(expires_at) = part.expires_at {
                        (time::deadline(expires_at))
                    } @else {
                        (time::ago(part.opened_at))
                    }
                }
                span.gist { (prose(&words::arguments(part).unwrap_or_else(|| words::kind(part).to_owned()))) }
                span.whose {
                    @if part.is_waiting() && card.voting.has_voted { b { "You approved" } " · " }
                    @else if part.is_waiting() && card.voting.is_for_others { b { "For others" } " · " }
                    @if let Some(import) = &info.imported { b { "imported by " (exact(&import.by)) } " · " }
                    bdi { (prose(&gist(info.title.as_ref().unwrap_or(&info.session)))) }
                    " · " (exact(&part.opened_by))
                }
            }
        }
    }
}

/// Keeps the place of a part that can no longer be read.
pub fn gone(key: &PartKey, error: Option<&Error>, link: &str) -> Markup {
    html! {
        li id={ "row-" (part_id(&key.session, key.part)) } {
            label { (pick(key, "what is gone", false)) }
            a href=(link) { span.subject { "Gone" } span.gist { @if let Some(error) = error { (prose(&sentence(&error.message))) } } }
        }
    }
}

fn pick(key: &PartKey, subject: &str, is_offered: bool) -> Markup {
    html! { input.pick type="checkbox" form="picks" name="item" value=(key) aria-label={ "Pick " (subject) } disabled[!is_offered]; }
}
