//! One part on a page of its own, and the answer to it.

use axum::Form;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use interlog_core::model::{AppendRequest, Error, Reason};
use maud::html;

use super::{Current, read_part};
use crate::answer::{Attempt, EPOCH, Posted, Step};
use crate::layout::{INBOX, Page};
use crate::links;
use crate::live::{News, Patch, Poll};
use crate::problem::{Reply, status};
use crate::viewer::Viewer;
use crate::widgets::{Card, import_notice};

pub async fn show(viewer: Viewer, Path((session, number)): Path<(String, u64)>) -> Reply {
    page(&viewer, &session, number, None).await
}

/// Replies with the part's page, from which the script takes the card.
pub async fn answer(
    viewer: Viewer,
    Path((session, number)): Path<(String, u64)>,
    Form(posted): Form<Posted>,
) -> Reply {
    if viewer.is_outdated(posted.get(EPOCH)) {
        // The same number may be another part's by now.
        let error =
            Error::new(Reason::StaleAnswer, "the ledger was restored after this was shown; nothing was sent");
        let (status, attempt) = (status(&error), Attempt { posted: Posted::default(), error: Some(error) });
        return Ok((status, page(&viewer, &session, number, Some(&attempt)).await?).into_response());
    }
    let part = read_part(&viewer, &session, number).await?;
    let error: Option<Error> = match posted.step(&part) {
        Ok(Step::Append(data)) => {
            let request = AppendRequest::new(&session, [posted.event(*data)]);
            match viewer.engine.append(&viewer.caller, request).await {
                Ok(_) => return Ok(Redirect::to(&links::part(&session, number)).into_response()),
                // The form stays as it is, so that sending it again repeats the event's id.
                Err(error) if error.reason.is_transient() => return Err(error.into()),
                Err(error) => Some(error),
            }
        }
        Ok(Step::Show) => None,
        Err(error) => Some(error),
    };
    let status = error.as_ref().map_or(StatusCode::OK, status);
    Ok((status, page(&viewer, &session, number, Some(&Attempt { posted, error })).await?).into_response())
}

pub async fn changes(
    viewer: Viewer,
    Path((session, number)): Path<(String, u64)>,
    Form(poll): Form<Poll<u64>>,
) -> Reply {
    if let Some(reset) = poll.reset(&viewer) {
        return reset;
    }
    let news = News::gather(&viewer, &session, &poll).await?;
    let mut patches = Vec::new();
    if news.updates.iter().any(|update| update.event.part == Some(number) || update.change.settings.is_some())
    {
        let current = Current::read(&viewer, &session, number).await?;
        patches.push(Patch::replace(Card { is_open: true, ..current.card(&viewer) }.render()));
    }
    news.into_changes(patches).send(&viewer).await
}

async fn page(viewer: &Viewer, session: &str, number: u64, attempt: Option<&Attempt>) -> Reply {
    let current = Current::read(viewer, session, number).await?;
    let title = format!("Part {number} of {session}");
    let card = Card { attempt, is_open: true, ..current.card(viewer) };
    let content = html! {
        h1.unseen { (title) }
        (import_notice(current.info.imported.as_ref()))
        ol #items.single { (card.render()) }
        nav.pager aria-label="Related" {
            a.button href=(links::to("/")) { "Inbox" }
            a.button href={ (links::session(session)) "#" (card.id()) } { "See it in its session" }
        }
    };
    let address = links::live(&links::part(session, number));
    Ok(Page::new(&title)
        .within(INBOX, &viewer.caller)
        .live(address, current.info.last_seq.to_string(), viewer.engine.epoch())
        .render(content))
}
