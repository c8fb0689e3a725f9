//! The inbox: a list of what waits, beside the item that is open.
//!
//! Nothing here moves by itself. A row keeps its place when it is settled, a new one goes at the end, and the open
//! item stays until the person opens another.

mod filter;
pub mod history;
pub mod review;
mod row;

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Form;
use futures_util::{StreamExt, future};
use interlog_core::model::{
    Action, Answer, Error, ListPendingResponse, Origin, Part, PartState, Reason, Result, SessionInfo,
    TailItem, TailRequest,
};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep_until, timeout_at};

use self::filter::Filter;
use super::Current;
use crate::layout::{INBOX, Page};
use crate::links;
use crate::live::{Changes, Poll, rest};
use crate::params::Params;
use crate::piece::Sieve;
use crate::problem::Reply;
use crate::reading::PartKey;
use crate::text::grouped;
use crate::viewer::Viewer;
use crate::widgets::{self, Card, help};

const PAGE: usize = 50;

/// The most rows that an open page keeps current, and the most items that stand one below the other.
const FOLLOWED: usize = 200;
const OPEN: usize = 4;

/// Every event of the ledger may change an inbox, so it rests longer than other pages do.
const LEAST_REST: Duration = Duration::from_millis(250);

const KEYS: [(&str, &str); 8] = [
    ("j k", "Open the next or the previous row"),
    ("n", "Open the next that waits"),
    ("x", "Pick the open row"),
    ("b", "Review the picked rows together"),
    ("s", "See the open item in its session"),
    ("u", "Back to the list, on a narrow screen"),
    ("h", "History"),
    ("/", "Search"),
];

/// The cursor: what a page shows that may yet change.
#[derive(Default, Serialize, Deserialize)]
struct Shown {
    /// None before the page is first drawn.
    rows: Option<Vec<PartKey>>,
    open: Vec<PartKey>,
}

/// The inbox as it stands, for a page that has shown something before.
struct Inbox {
    listed: ListPendingResponse,
    rows: Vec<(PartKey, Result<Part>)>,
    sessions: BTreeMap<String, SessionInfo>,
    open: Vec<(PartKey, Result<Current>)>,
}

pub async fn show(viewer: Viewer, params: Params) -> Reply {
    let filter = Filter::of(&params)?;
    let before = Shown { open: Vec::from_iter(filter.open.clone()), ..Shown::default() };
    let inbox = Inbox::read(&viewer, &filter, &before).await?;
    let sieve = &mut Sieve::default();
    let may_answer = viewer.may_append(Answer::new(0, Action::Accept));
    let content = html! {
        #inbox {
            section.list aria-label="List" {
                .heading { h1 { "Inbox" } (sieve.piece(inbox.count(&filter))) (tabs(false)) }
                (filter.form())
                form.bar action=(links::to("/inbox/review")) id="picks" {
                    input #pick-all type="checkbox" aria-label="Pick all approvals" hidden disabled[!may_answer];
                    button #review data-key="b" data-presses hidden[!may_answer] { "Review" }
                    (sieve.piece(inbox.pager(&filter)))
                }
                .scroll { (inbox.rows(sieve, &viewer, &filter)) (sieve.piece(inbox.footer(&filter))) }
            }
            section.pane aria-label="Open item" {
                .bar.sticky {
                    a #back.button.quiet href=(filter.link(None)) data-key="u" { "‹ Inbox" }
                    @if may_answer { button #notify.quiet type="button" hidden { "Notify me" } }
                    (help(&KEYS))
                    button #next type="button" hidden { "Next" }
                }
                (inbox.pane(sieve, &viewer, &filter))
                p.placeholder { "The next request opens here." }
            }
        }
    };
    let page = Page::new("Inbox").within(INBOX, &viewer.caller);
    Ok(page.live(links::to("/ui/live"), inbox.shown().cursor(), viewer.engine.epoch()).render(content))
}

/// The feed is only a doorbell: it is opened before each look and dropped at its first event.
pub async fn changes(viewer: Viewer, params: Params, Form(poll): Form<Poll<String>>) -> Reply {
    if let Some(reset) = poll.reset(&viewer) {
        return reset;
    }
    let (filter, mut before, deadline) = (Filter::of(&params)?, Shown::read(&poll.cursor)?, poll.deadline());
    if poll.moved {
        before.open = Vec::from_iter(filter.open.clone());
    }
    loop {
        let from_now = TailRequest { from: Some(Origin::Now), ..Default::default() };
        let feed = viewer.engine.tail(&viewer.caller, from_now).await?;
        let (began, sieve) = (Instant::now(), &mut poll.sieve());
        let inbox = Inbox::read(&viewer, &filter, &before).await?;
        let pieces = html! {
            @for piece in [inbox.count(&filter), inbox.pager(&filter), inbox.footer(&filter)] { (sieve.piece(piece)) }
            (inbox.rows(sieve, &viewer, &filter))
            (inbox.pane(sieve, &viewer, &filter))
        };
        let rest = rest(began).max(LEAST_REST);
        if sieve.has_news() || began >= deadline {
            return Changes::new(inbox.shown().cursor(), pieces, rest).send(&viewer).await;
        }
        let is_news = |item: &TailItem| matches!(item, TailItem::Event(_) | TailItem::Erased(_));
        let news = feed.filter(|frame| future::ready(frame.as_ref().ok().is_none_or(|it| is_news(&it.item))));
        if let Ok(Some(frame)) = timeout_at(deadline, async { { news }.next().await }).await {
            frame?;
        }
        viewer.confirm().await?;
        sleep_until(deadline.min(began + rest)).await;
    }
}

fn tabs(is_history: bool) -> Markup {
    html! {
        nav.tabs aria-label="Inbox" {
            a href=(links::to("/")) aria-current=[(!is_history).then_some("true")] { "Waiting" }
            a href=(links::to("/inbox/history")) aria-current=[is_history.then_some("true")] data-key="h" { "History" }
        }
    }
}

/// A part that is gone is shown as gone. Only trouble that may pass fails the page.
fn unless_transient<T>(read: Result<T>) -> Result<Result<T>> {
    match read {
        Err(error) if error.reason.is_transient() => Err(error),
        read => Ok(read),
    }
}

impl Shown {
    fn read(cursor: &str) -> Result<Self> {
        let fits = |shown: &Self| shown.rows.iter().flatten().count() <= FOLLOWED && shown.open.len() <= OPEN;
        let shown = serde_json::from_str(cursor).ok().filter(fits);
        shown.ok_or_else(|| {
            Error::field(Reason::InvalidRequest, "cursor", "is not an inbox's; reload the page")
        })
    }

    fn cursor(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl Inbox {
    async fn read(viewer: &Viewer, filter: &Filter, before: &Shown) -> Result<Self> {
        let mut listed =
            viewer.engine.list_pending(&viewer.caller, filter.request(viewer.limit(PAGE))).await?;
        let first = listed.parts.first().map(PartKey::from);
        let mut rows = Vec::new();
        for key in before.rows.iter().flatten() {
            let part = match listed.parts.iter().position(|part| PartKey::from(part) == *key) {
                Some(index) => Ok(listed.parts.remove(index)),
                None => unless_transient(viewer.part(&key.session, key.part).await)?,
            };
            rows.push((key.clone(), part));
        }
        rows.extend(listed.parts.drain(..).map(|part| (PartKey::from(&part), Ok(part))));
        let mut sessions = BTreeMap::new();
        for (key, _) in rows.iter().filter(|(_, part)| part.is_ok()) {
            if !sessions.contains_key(&key.session) {
                sessions.insert(key.session.clone(), viewer.info(&key.session).await?);
            }
        }
        let mut inbox = Self { listed, rows, sessions, open: Vec::new() };
        for key in &before.open {
            inbox.open(viewer, key.clone()).await?;
        }
        // An arrival in an empty inbox opens below what was answered last, and so takes no button's place.
        let is_busy = inbox.open.iter().any(|(_, it)| it.as_ref().is_ok_and(|it| it.part.is_waiting()));
        let is_arrival =
            |key: &PartKey| before.rows.as_ref().is_some_and(|rows| !rows.contains(key)) && !is_busy;
        let is_due = |key: &PartKey| before.open.is_empty() || is_arrival(key) && !before.open.contains(key);
        if let Some(key) = first.filter(is_due) {
            inbox.open.drain(..inbox.open.len().saturating_sub(OPEN - 1));
            inbox.open(viewer, key).await?;
        }
        Ok(inbox)
    }

    async fn open(&mut self, viewer: &Viewer, key: PartKey) -> Result<()> {
        let current = unless_transient(Current::explained(viewer, &key.session, key.part).await)?;
        self.open.push((key, current));
        Ok(())
    }

    fn shown(&self) -> Shown {
        let may_change =
            |part: &Part| part.state.is_some_and(|state| state.is_open() || state == PartState::Unknown);
        let mut rows =
            Vec::from_iter(self.rows.iter().filter(|(_, part)| part.as_ref().is_ok_and(may_change)));
        // If there are too many, those that wait matter most.
        if rows.len() > FOLLOWED {
            rows.sort_by_key(|(_, part)| !part.as_ref().is_ok_and(Part::is_waiting));
        }
        Shown {
            rows: Some(rows.into_iter().take(FOLLOWED).map(|(key, _)| key.clone()).collect()),
            open: self.open.iter().map(|(key, _)| key.clone()).collect(),
        }
    }

    fn count(&self, filter: &Filter) -> Markup {
        let (total, words) = (self.listed.total, if filter.has_conditions() { " found" } else { " waiting" });
        html! { p #count { @if total > 0 { (grouped(total)) (words) } } }
    }

    fn pager(&self, filter: &Filter) -> Markup {
        let link = |words: &str, address: Option<String>| html! { a.button.quiet href=[address] { (words) } };
        let next = self.listed.next_page_token.as_deref();
        html! {
            nav #pager aria-label="Pages" {
                @if filter.is_paged() || next.is_some() {
                    (link("First page", filter.is_paged().then(|| filter.page(None))))
                    (link("Next page", next.map(|page| filter.page(Some(page)))))
                }
            }
        }
    }

    fn rows(&self, sieve: &mut Sieve, viewer: &Viewer, filter: &Filter) -> Markup {
        let draw = |(key, part): &(PartKey, Result<Part>)| match (part, self.sessions.get(&key.session)) {
            (Ok(part), Some(info)) => {
                row::render(&Card::new(part, info.into(), viewer), info, &filter.link(Some(key)))
            }
            (part, _) => row::gone(key, part.as_ref().err(), &filter.link(Some(key))),
        };
        html! { ol #rows data-list="growing" aria-label="Requests" { @for row in &self.rows { (sieve.piece(draw(row))) } } }
    }

    fn footer(&self, filter: &Filter) -> Markup {
        let damaged = &self.listed.damaged_sessions;
        html! {
            #footer {
                (widgets::damage_notice(damaged))
                @if self.listed.total == 0 && damaged.is_empty() {
                    .empty {
                        @if filter.has_conditions() {
                            h2 { "Nothing like that is waiting" }
                        } @else {
                            h2 { "Nothing is waiting" }
                            p { "When an agent asks a question or needs an approval, it appears here at once." }
                        }
                    }
                }
            }
        }
    }

    fn pane(&self, sieve: &mut Sieve, viewer: &Viewer, filter: &Filter) -> Markup {
        let draw = |(key, current): &(PartKey, Result<Current>)| match current {
            Ok(current) => current.card(viewer).render(),
            Err(error) => widgets::gone(&key.session, key.part, error),
        };
        html! {
            ol #items data-list="ordered" data-chosen[filter.open.is_some()] { @for item in &self.open { (sieve.piece(draw(item))) } }
        }
    }
}
