//! A session as it stands, or as of any event.

use axum::Form;
use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Redirect};
use interlog_core::PageRequest;
use interlog_core::model::{
    AppendRequest, Data, Event, Feedback, GetSessionRequest, ListPendingRequest, Rating, ReadEventsRequest,
    Result, SessionInfo, Update, View,
};
use maud::{Markup, html};
use serde::Deserialize;

use super::{page_limit, read_info};
use crate::answer::Posted;
use crate::layout::{Page, SESSIONS};
use crate::links;
use crate::live::{News, Patch, Poll};
use crate::problem::Reply;
use crate::text::prose;
use crate::viewer::Viewer;
use crate::widgets::{AsOf, Card, part_id, session as pieces};

/// The most parts on a page. A longer session shows its end.
const PARTS: usize = 300;

#[derive(Deserialize)]
pub struct Moment {
    at: Option<u64>,
}

pub async fn show(viewer: Viewer, Path(name): Path<String>, Query(moment): Query<Moment>) -> Reply {
    let last_seq = events_after(&viewer, &name, u64::MAX).await?.1;
    let at = moment.at.map_or(last_seq, |at| at.min(last_seq).max(1));
    let is_past = at < last_seq;
    let (view, left_out) = ending_at(&viewer, &name, at).await?;
    let event = if is_past { events_after(&viewer, &name, at - 1).await?.0 } else { None };
    let content = html! {
        .heading {
            (pieces::title(&name, &view.settings))
            (pieces::state(&name, view.closed, view.awaiting_human, view.resume_due))
        }
        (pieces::about(&name, &view.settings))
        (crate::widgets::import_notice(view.imported.as_ref()))
        (pieces::feedback_form(&name, !view.closed && viewer.may_append(feedback(Rating::Worked, None))))
        (pieces::slider(&name, event.as_ref(), last_seq))
        #history data-past[is_past] {
            @if left_out > 0 {
                p.notice {
                    "What began in the first " (left_out) " events is not on this page. "
                    a href={ (links::session(&name)) "?at=" (left_out) } { "Go back to event " (left_out) }
                }
            }
            ol #items.timeline aria-label="History" { (timeline(&viewer, &view, is_past)) }
        }
    };
    let page = Page::new(view.settings.title.as_deref().unwrap_or(&name)).within(SESSIONS, &viewer.caller);
    Ok(page
        .live(links::live(&links::session(&name)), last_seq.to_string(), viewer.engine.epoch())
        .render(content))
}

pub async fn changes(viewer: Viewer, Path(name): Path<String>, Form(poll): Form<Poll<u64>>) -> Reply {
    if let Some(reset) = poll.reset(&viewer) {
        return reset;
    }
    let news = News::gather(&viewer, &name, &poll).await?;
    // It may be ahead of the news. If its title is, a later reply renders the waiting cards again.
    let info = read_info(&viewer, &name).await?;
    let mut patches: Vec<_> =
        news.updates.iter().flat_map(|update| patches(&viewer, &info, update)).collect();
    if news.updates.iter().any(|update| update.change.settings.is_some()) {
        patches.extend(waiting_cards(&viewer, &info).await?.into_iter().map(Patch::replace));
    }
    if let Some(Update { event, change, .. }) = news.updates.last() {
        let ends = |update: &Update| matches!(update.event.data, Data::SessionClosed(_));
        // One event can follow the close: the end of a call whose outcome was unknown.
        let is_closed = news.is_over() || news.updates.iter().any(ends);
        let state = pieces::state(&event.session, is_closed, change.awaiting_human, change.resume_due);
        patches.push(Patch::replace(state));
        patches.extend(is_closed.then(|| Patch::replace(pieces::feedback_form(&name, false))));
    }
    news.into_changes(patches).send(&viewer).await
}

pub async fn give_feedback(viewer: Viewer, Path(name): Path<String>, Form(posted): Form<Posted>) -> Reply {
    let event = posted.event(feedback(posted.choice("rating")?, posted.words("note")));
    viewer.engine.append(&viewer.caller, AppendRequest::new(&name, [event])).await?;
    Ok(Redirect::to(&links::session(&name)).into_response())
}

fn feedback(rating: Rating, note: Option<String>) -> Feedback {
    Feedback { note, ..Feedback::new(rating) }
}

/// The next event, if there is one, and the session's last seq.
async fn events_after(viewer: &Viewer, name: &str, after_seq: u64) -> Result<(Option<Event>, u64)> {
    let request =
        ReadEventsRequest { session: name.to_owned(), after_seq, limit: Some(1), ..Default::default() };
    let mut read = viewer.engine.read_events(&viewer.caller, request).await?;
    Ok((read.events.pop(), read.last_seq))
}

/// One page of the view at `at` that reaches its end, and how many events come before that page.
///
/// A page starts at an event, and a part may have one event or a million, so the start is searched for.
async fn ending_at(viewer: &Viewer, name: &str, at: u64) -> Result<(View, u64)> {
    let read = |after: u64| {
        let (session, limit) = (name.to_owned(), page_limit(viewer, PARTS));
        let page_token = Some(PageRequest::token(at, after));
        viewer.engine.get_session(
            &viewer.caller,
            GetSessionRequest {
                session,
                at_seq: Some(at),
                at_time: None,
                limit,
                page_token,
                ..Default::default()
            },
        )
    };
    let whole = read(0).await?;
    if whole.next_page_token.is_none() {
        return Ok((whole, 0));
    }
    let (mut too_early, mut start) = (0, at - 1);
    let mut view = read(start).await?;
    while start - too_early > 1 && view.parts.len() < PARTS / 4 {
        let tried = too_early.midpoint(start).max(start.saturating_sub(3 * (at - start) + PARTS as u64));
        match read(tried).await? {
            page if page.next_page_token.is_some() => too_early = tried,
            page => (start, view) = (tried, page),
        }
    }
    Ok((view, start))
}

/// Turns, parts and meta events in the order in which they began.
fn timeline(viewer: &Viewer, view: &View, is_past: bool) -> Markup {
    let turns = view.turns.iter().map(|turn| ((turn.turn, 0), pieces::turn(turn)));
    let parts = view.parts.iter().map(|part| {
        let card = Card::new(part, view.into(), viewer);
        ((part.turn, part.part), if is_past { card.in_the_past() } else { card }.render())
    });
    let meta = view.meta_events.iter().map(|event| ((event.turn, event.seq), pieces::meta_event(event)));
    let mut items: Vec<_> = turns.chain(parts).chain(meta).collect();
    items.sort_by_key(|(place, _)| *place);
    html! { @for (_, item) in items { (item) } }
}

async fn waiting_cards(viewer: &Viewer, info: &SessionInfo) -> Result<Vec<Markup>> {
    let (root, session_prefix) = (Some(info.session.clone()), info.session.clone());
    let request =
        ListPendingRequest { root, session_prefix, limit: page_limit(viewer, PARTS), ..Default::default() };
    let listed = viewer.engine.list_pending(&viewer.caller, request).await?;
    let own = listed.parts.iter().filter(|part| part.session == info.session);
    Ok(own.map(|part| Card::new(part, info.into(), viewer).render()).collect())
}

fn patches(viewer: &Viewer, info: &SessionInfo, Update { event, change, .. }: &Update) -> Vec<Patch> {
    let mut patches = Vec::new();
    for turn in &change.turns {
        let patch = if turn.turn == event.turn { Patch::add } else { Patch::replace };
        patches.push(patch(pieces::turn(turn)));
    }
    if let Some(part) = &change.part {
        let patch = if event.opens_part() { Patch::add } else { Patch::replace };
        patches.push(patch(Card::new(part, AsOf { seq: event.seq, ..info.into() }, viewer).render()));
    }
    if let Some(delta) = &change.delta {
        let (id, html) = (part_id(&event.session, delta.part), prose(&delta.text).into_string());
        patches.push(Patch::Extend { id, html });
    }
    if let Some(settings) = &change.settings {
        let pieces = [pieces::title(&event.session, settings), pieces::about(&event.session, settings)];
        patches.extend(pieces.map(Patch::replace));
    }
    if event.data.event_type().is_meta() {
        patches.push(Patch::add(pieces::meta_event(event)));
    }
    patches
}
