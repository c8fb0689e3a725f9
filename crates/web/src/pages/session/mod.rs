//! A session as it stands, or as of any event.

mod address;
mod head;
mod list;
mod side;
mod timeline;
mod window;

use std::collections::BTreeSet;
use std::time::Duration;

use axum::Form;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect};
use interlog_core::model::{AppendRequest, Change, Error, Event, Feedback, Rating, Reason, Result, View};
use maud::{Markup, html};
use tokio::time::Instant;

use self::address::Address;
use self::side::Family;
use self::window::{Pivot, Window};
use crate::answer::Posted;
use crate::layout::{Page, SESSIONS};
use crate::links;
use crate::live::{Changes, News, Poll, rest};
use crate::params::Params;
use crate::piece::Sieve;
use crate::problem::Reply;
use crate::viewer::Viewer;
use crate::widgets::{Card, help, import_notice, part_id};

/// An older part that one of this many latest events is about counts as still going on.
const RECENT: u64 = 200;

/// A subagent's events are not the session's, so its page looks at them this often.
const FAMILY_PERIOD: Duration = Duration::from_secs(3);

const KEYS: [(&str, &str); 7] = [
    ("n", "Go to the next failure or request"),
    ("f", "Go to the next failure"),
    ("w", "Go to the next request that waits"),
    ("[ ]", "Replay: one event back or on"),
    ("p", "Play or pause"),
    ("l", "Back to the latest"),
    ("/", "Filter"),
];

/// All that a page shows of a session.
struct Session<'a> {
    name: &'a str,
    address: &'a Address,
    last_seq: u64,
    /// The event that the page is as of.
    event: Event,
    /// Without its parts and turns.
    view: View,
    window: Window,
    family: Family,
}

pub async fn show(viewer: Viewer, Path(name): Path<String>, params: Params) -> Reply {
    if let Some(part) = params.number("through")? {
        let at = end_of_text(&viewer, &name, part).await?;
        return Ok(Redirect::to(&format!("{}?at={at}", links::session(&name))).into_response());
    }
    let address = Address::of(&name, &params)?;
    let session = Session::read(&viewer, &name, &address).await?;
    let sieve = &mut Sieve::default();
    let content = html! {
        .heading { (sieve.piece(session.title())) (sieve.piece(session.state())) (help(&KEYS)) }
        (sieve.piece(head::about(&name, &session.view.settings)))
        (sieve.piece(import_notice(session.view.imported.as_ref())))
        form #replay.sticky action=(links::session(&name)) autocomplete="off" {
            (head::slider(&name, session.event.seq, session.last_seq))
            (sieve.piece(session.moment()))
            (sieve.piece(head::counts(&address, &session.window)))
        }
        #session {
            .side {
                details #outline.more { summary { "Turns" } (side::turns(sieve, &address, &session.window)) }
                (sieve.piece(session.family.render(&name)))
                (sieve.piece(session.feedback(&viewer)))
            }
            .content {
                (sieve.piece(address.form()))
                (sieve.piece(list::earlier(&session)))
                (list::items(sieve, &session, &viewer))
                (sieve.piece(list::later(&session)))
            }
        }
    };
    let page = Page::new(session.name_for_people()).within(SESSIONS, &viewer.caller);
    Ok(page
        .live(links::live(&links::session(&name)), session.last_seq, viewer.engine.epoch())
        .render(content))
}

pub async fn changes(
    viewer: Viewer,
    Path(name): Path<String>,
    params: Params,
    Form(poll): Form<Poll<u64>>,
) -> Reply {
    if let Some(reset) = poll.reset(&viewer) {
        return reset;
    }
    let address = Address::of(&name, &params)?.keeping(poll.keep.as_deref());
    let deadline = poll.deadline().min(Instant::now() + FAMILY_PERIOD);
    let news = News::await_in(&viewer, &name, &poll, deadline).await?;
    let (began, sieve) = (Instant::now(), &mut poll.sieve());
    let changes = match news {
        News::None { is_over } => {
            let family = Family::read(&viewer, &name).await?.render(&name);
            Changes::new(poll.cursor, sieve.piece(family), rest(began)).over(is_over)
        }
        News::Text { parts, seq, change } if address.shows_all_as_it_is() => {
            let pieces = texts(&viewer, &name, &parts, &change, seq).await?;
            Changes::new(seq, html! { @for piece in pieces { (sieve.piece(piece)) } }, rest(began))
        }
        News::Text { .. } | News::More => {
            let session = Session::read(&viewer, &name, &address).await?;
            let pieces = session.pieces(sieve, &viewer);
            Changes::new(session.last_seq, pieces, rest(began)).titled(session.name_for_people())
        }
    };
    changes.send(&viewer).await
}

pub async fn give_feedback(viewer: Viewer, Path(name): Path<String>, Form(posted): Form<Posted>) -> Reply {
    let feedback = Feedback { note: posted.words("note"), ..Feedback::new(posted.choice("rating")?) };
    viewer.engine.append(&viewer.caller, AppendRequest::new(&name, [posted.event(feedback)])).await?;
    Ok(Redirect::to(&links::session(&name)).into_response())
}

/// The pieces that more text or progress changes. That is most of what an agent sends, and this does not read the whole session.
async fn texts(
    viewer: &Viewer,
    name: &str,
    parts: &BTreeSet<u64>,
    change: &Change,
    seq: u64,
) -> Result<Vec<Markup>> {
    let info = viewer.info(name).await?;
    let state = head::state(name, info.closed, change.awaiting_human, change.resume_due);
    let mut pieces = vec![state, head::moment(None, seq), Family::read(viewer, name).await?.render(name)];
    for &part in parts {
        pieces.push(Card::new(&viewer.part(name, part).await?, (&info).into(), viewer).render());
    }
    Ok(pieces)
}

/// The last event of the run with which a text begins.
async fn end_of_text(viewer: &Viewer, name: &str, part: u64) -> Result<u64> {
    let mut end = part;
    loop {
        let events = viewer.events(name, end, usize::MAX).await?.events;
        let run = events.iter().take_while(|event| event.part == Some(part)).count();
        end += run as u64;
        if run == 0 || run < events.len() {
            return Ok(end);
        }
    }
}

impl<'a> Session<'a> {
    async fn read(viewer: &Viewer, name: &'a str, address: &'a Address) -> Result<Self> {
        let last_seq = viewer.events(name, u64::MAX, 1).await?.last_seq;
        let at = address.at.map_or(last_seq, |at| at.min(last_seq)).max(1);
        let recent = viewer.events(name, at.saturating_sub(RECENT), at.min(RECENT) as usize).await?.events;
        let lost = || Error::new(Reason::DataLoss, format!("event {at} of this session cannot be read"));
        let event = viewer.events(name, at - 1, 1).await?.events.pop().ok_or_else(lost)?;
        let pivot = match (address.pivot, subject_of(&event)) {
            (Pivot::End, Some(seq)) if at < last_seq => Pivot::Replayed(seq),
            (pivot, _) => pivot,
        };
        let older = recent.iter().filter_map(|event| event.part).filter(|part| part + RECENT <= at);
        let mut window = Window::new(pivot, older.collect());
        let view = viewer.scan(name, 0, at, |entry| window.see(address.filter.passes(&entry), entry)).await?;
        Ok(Self { name, address, last_seq, event, view, window, family: Family::read(viewer, name).await? })
    }

    const fn is_past(&self) -> bool {
        self.event.seq < self.last_seq
    }

    fn name_for_people(&self) -> &str {
        self.view.settings.title.as_deref().unwrap_or(self.name)
    }

    /// The id of the item that the address points at.
    fn target(&self) -> Option<String> {
        let turn = |turn: u64| format!("turn-{turn}");
        match (self.address.pivot, subject_of(&self.event)) {
            (Pivot::Part(part), _) => Some(part_id(self.name, part)),
            (Pivot::From(place), _) if place.seq == 0 => Some(turn(place.turn)),
            (Pivot::End, Some(seq)) if self.is_past() => Some(part_id(self.name, seq)),
            (Pivot::End, _) if self.address.at.is_some() => {
                self.window.items.back().map(|it| list::id(self.name, it))
            }
            _ => None,
        }
    }

    fn title(&self) -> Markup {
        head::title(self.name, &self.view.settings)
    }

    fn state(&self) -> Markup {
        head::state(self.name, self.view.closed, self.view.awaiting_human, self.view.resume_due)
    }

    fn moment(&self) -> Markup {
        head::moment(self.is_past().then_some(&self.event), self.last_seq)
    }

    fn feedback(&self, viewer: &Viewer) -> Markup {
        let is_open = !self.is_past() && !self.view.closed;
        head::feedback_form(self.name, is_open && viewer.may_append(Feedback::new(Rating::Worked)))
    }

    fn pieces(&self, sieve: &mut Sieve, viewer: &Viewer) -> Markup {
        let pieces = [
            self.title(),
            self.state(),
            head::about(self.name, &self.view.settings),
            import_notice(self.view.imported.as_ref()),
            self.moment(),
            head::counts(self.address, &self.window),
            self.family.render(self.name),
            self.feedback(viewer),
            self.address.form(),
            list::earlier(self),
            list::later(self),
        ];
        html! {
            @for piece in pieces { (sieve.piece(piece)) }
            (side::turns(sieve, self.address, &self.window))
            (list::items(sieve, self, viewer))
        }
    }
}

/// The seq at which the item begins that an event is about.
fn subject_of(event: &Event) -> Option<u64> {
    if event.data.event_type().is_meta() { Some(event.seq) } else { event.part }
}
