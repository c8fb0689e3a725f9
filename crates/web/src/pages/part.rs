//! One part on a page of its own, and the answer to it.

use axum::Form;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use interlog_core::model::{Error, Reason, Result};
use maud::{Markup, html};
use tokio::time::Instant;

use super::Current;
use crate::answer::{Attempt, Posted, submit};
use crate::layout::{INBOX, Page};
use crate::live::{Changes, News, Poll, rest};
use crate::piece::Sieve;
use crate::problem::{Reply, status};
use crate::text::gist;
use crate::viewer::Viewer;
use crate::widgets::{Card, help, import_notice};
use crate::{links, params};

pub async fn show(viewer: Viewer, Path((session, number)): Path<(String, String)>) -> Reply {
    page(&viewer, &session, number_of(&number)?, None).await
}

/// Replies with the part's page, from which the script takes the card.
pub async fn answer(
    viewer: Viewer,
    Path((session, number)): Path<(String, u64)>,
    Form(posted): Form<Posted>,
) -> Reply {
    let Some(attempt) = submit(&viewer, &session, number, posted).await? else {
        return Ok(Redirect::to(&links::part(&session, number)).into_response());
    };
    let status = attempt.error.as_ref().map_or(StatusCode::OK, status);
    Ok((status, page(&viewer, &session, number, Some(&attempt)).await?).into_response())
}

pub async fn changes(
    viewer: Viewer,
    Path((session, number)): Path<(String, u64)>,
    Form(poll): Form<Poll<u64>>,
) -> Reply {
    if let Some(reset) = poll.reset(&viewer) {
        return reset;
    }
    let news = News::await_in(&viewer, &session, &poll, poll.deadline()).await?;
    let began = Instant::now();
    let current = Current::explained(&viewer, &session, number).await?;
    let pieces = pieces(&mut poll.sieve(), &current, current.card(&viewer));
    let is_over = matches!(news, News::None { is_over: true });
    Changes::new(current.info.last_seq, pieces, rest(began)).over(is_over).send(&viewer).await
}

fn number_of(text: &str) -> Result<u64> {
    let fault = || format!("the link ends in “{}”, where the number of a part belongs", gist(text));
    params::number(text).ok_or_else(|| Error::new(Reason::PartNotFound, fault()))
}

fn pieces(sieve: &mut Sieve, current: &Current, card: Card) -> Markup {
    html! {
        (sieve.piece(import_notice(current.info.imported.as_ref())))
        ol #items data-list="ordered" { (sieve.piece(card.render())) }
    }
}

async fn page(viewer: &Viewer, session: &str, number: u64, attempt: Option<&Attempt>) -> Reply {
    let current = Current::explained(viewer, session, number).await?;
    let title = format!("Part {number} of {session}");
    let content = html! {
        h1.unseen { (title) }
        nav.bar aria-label="Related" {
            a.button.quiet href=(links::to("/")) { "‹ Inbox" }
            a.button.quiet href=(links::in_session(session, number)) { "See it in its session" }
            (help(&[("s", "See it in its session")]))
        }
        (pieces(&mut Sieve::default(), &current, Card { attempt, ..current.card(viewer) }))
    };
    let address = links::live(&links::part(session, number));
    Ok(Page::new(&title)
        .within(INBOX, &viewer.caller)
        .live(address, current.info.last_seq, viewer.engine.epoch())
        .render(content))
}
