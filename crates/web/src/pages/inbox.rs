//! Everything that waits for a person, oldest first, so that what is new moves nothing.

use std::time::Duration;

use axum::Form;
use axum::extract::Query;
use futures_util::{StreamExt, future};
use interlog_core::model::{
    Action, Answer, Error, ListPendingRequest, Origin, Part, Reason, Result, SessionInfo, TailItem,
    TailRequest,
};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{Current, page_limit, read_info};
use crate::digest::digest;
use crate::layout::{INBOX, Page};
use crate::links;
use crate::live::{Changes, Patch, Poll};
use crate::problem::Reply;
use crate::text::exact;
use crate::viewer::Viewer;
use crate::widgets;

const PAGE: usize = 25;

/// However busy the ledger is, an inbox rests this long between two looks, or `REST_FACTOR` times as long as
/// its last look took.
const REST: Duration = Duration::from_millis(250);
const REST_FACTOR: u32 = 10;
const LONGEST_REST: Duration = Duration::from_secs(5);

/// Which part of the inbox.
#[derive(Deserialize)]
pub struct Scope {
    root: Option<String>,
    page: Option<String>,
}

impl Scope {
    async fn list(&self, viewer: &Viewer) -> Result<Shown> {
        let (root, page_token, limit) = (self.root.clone(), self.page.clone(), page_limit(viewer, PAGE));
        let request = ListPendingRequest { root, page_token, limit, ..Default::default() };
        let listed = viewer.engine.list_pending(&viewer.caller, request).await?;
        let parts = future::try_join_all(listed.parts.iter().map(|part| ShownPart::of(viewer, part))).await?;
        Ok(Shown { parts, next_page: listed.next_page_token, damaged: listed.damaged_sessions })
    }

    fn link(&self, path: &str, page: Option<&str>) -> String {
        links::with(path, &[("root", self.root.as_deref()), ("page", page)])
    }
}

/// The cursor: what a page shows as waiting.
#[derive(PartialEq, Serialize, Deserialize)]
struct Shown {
    parts: Vec<ShownPart>,
    next_page: Option<String>,
    #[serde(default)]
    damaged: Vec<String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct ShownPart {
    session: String,
    part: u64,
    /// A digest of what can change on its card while it waits.
    look: String,
}

impl ShownPart {
    async fn of(viewer: &Viewer, part: &Part) -> Result<Self> {
        let SessionInfo { session, title, labels, .. } = read_info(viewer, &part.session).await?;
        let voting = (&part.edited_args, widgets::Voting::of(part, viewer));
        Ok(Self {
            session,
            part: part.part,
            look: digest(&format!("{title:?} {labels:?} {:?} {voting:?}", part.render)),
        })
    }

    async fn card(&self, viewer: &Viewer) -> Result<Markup> {
        match Current::read(viewer, &self.session, self.part).await {
            Ok(current) => Ok(current.card(viewer).render()),
            Err(error) if error.reason.is_transient() => Err(error),
            Err(error) => Ok(widgets::gone(&self.session, self.part, &error)),
        }
    }
}

impl Shown {
    fn read(cursor: &str) -> Result<Self> {
        let shown = serde_json::from_str(cursor).ok().filter(|shown: &Self| shown.parts.len() <= PAGE);
        shown.ok_or_else(|| {
            Error::field(Reason::InvalidRequest, "cursor", "is not an inbox's; reload the page")
        })
    }

    fn cursor(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

pub async fn show(viewer: Viewer, Query(scope): Query<Scope>) -> Reply {
    let shown = scope.list(&viewer).await?;
    let cards = future::try_join_all(shown.parts.iter().map(|part| part.card(&viewer))).await?;
    let content = html! {
        .heading {
            h1 { "Inbox" }
            (count(&shown))
            @if viewer.may_append(Answer::new(0, Action::Accept)) { button #notify.quiet type="button" hidden { "Notify me" } }
        }
        @if let Some(root) = &scope.root {
            p.lede {
                "Only " a href=(links::session(root)) { (exact(root)) } " and its subagents. "
                a href=(links::to("/")) { "Show everything" }
            }
        }
        ol #items.inbox aria-label="Requests" { @for card in cards { (card) } }
        (footer(&scope, &shown))
    };
    let address = scope.link("/ui/live", scope.page.as_deref());
    Ok(Page::new("Inbox")
        .within(INBOX, &viewer.caller)
        .live(address, shown.cursor(), viewer.engine.epoch())
        .render(content))
}

/// The feed is only a doorbell: it is opened before each look and dropped at its first event.
pub async fn changes(viewer: Viewer, Query(scope): Query<Scope>, Form(poll): Form<Poll<String>>) -> Reply {
    if let Some(reset) = poll.reset(&viewer) {
        return reset;
    }
    let (before, deadline) = (Shown::read(&poll.cursor)?, poll.deadline());
    loop {
        let from_now = TailRequest { from: Some(Origin::Now), ..Default::default() };
        let feed = viewer.engine.tail(&viewer.caller, from_now).await?;
        let began = Instant::now();
        let now = scope.list(&viewer).await?;
        let rest = (began.elapsed() * REST_FACTOR).clamp(REST, LONGEST_REST);
        if now != before || began >= deadline {
            let mut patches = differences(&viewer, &before, &now).await?;
            patches.extend([count(&now), footer(&scope, &now)].map(Patch::replace));
            return Changes::new(now.cursor(), patches, rest).send(&viewer).await;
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

async fn differences(viewer: &Viewer, before: &Shown, now: &Shown) -> Result<Vec<Patch>> {
    let still_waits =
        |old: &ShownPart| now.parts.iter().any(|new| (&new.session, new.part) == (&old.session, old.part));
    let mut patches = Vec::new();
    for settled in before.parts.iter().filter(|old| !still_waits(old)) {
        patches.push(Patch::replace(settled.card(viewer).await?));
    }
    for new_or_changed in now.parts.iter().filter(|new| !before.parts.contains(new)) {
        patches.push(Patch::add(new_or_changed.card(viewer).await?));
    }
    Ok(patches)
}

fn count(shown: &Shown) -> Markup {
    let count = format!("{}{}", shown.parts.len(), if shown.next_page.is_some() { "+" } else { "" });
    html! { p #count { @if count != "0" { (count) " waiting" } } }
}

fn footer(scope: &Scope, shown: &Shown) -> Markup {
    html! {
        #footer {
            (widgets::damage_notice(&shown.damaged))
            @if shown.parts.is_empty() && shown.damaged.is_empty() {
                .empty {
                    h2 { @if scope.page.is_some() { "Nothing more is waiting" } @else { "Nothing is waiting" } }
                    p { "When an agent asks a question or needs an approval, it appears here at once." }
                }
            }
            nav.pager aria-label="Pages" {
                @if scope.page.is_some() { a.button href=(scope.link("/", None)) { "Back to the oldest" } }
                @if let Some(page) = &shown.next_page { a.button href=(scope.link("/", Some(page))) { "Newer requests" } }
            }
        }
    }
}
