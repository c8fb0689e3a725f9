//! Several calls on one page, each with its arguments whole, to be approved or rejected together.
//!
//! The page is not live: the answers are for what it shows, and the ledger refuses one for a call that has changed.

use axum::Form;
use interlog_core::Permission;
use interlog_core::model::{Action, Answer, Error, Reason, Result};
use maud::{Markup, html};

use super::unless_transient;
use crate::answer::{Attempt, EPOCH, INTENT, MESSAGE, ONCE, Posted, SEEN_SEQ, preamble, submit};
use crate::layout::{INBOX, Page};
use crate::links;
use crate::pages::Current;
use crate::params::Params;
use crate::problem::Reply;
use crate::reading::PartKey;
use crate::text::counted;
use crate::viewer::Viewer;
use crate::widgets::{self, Card};

const MOST: usize = 200;

/// What came of a post, for each part that it named: nothing if its answer was recorded.
type Results = Vec<(PartKey, Option<Attempt>)>;

pub async fn show(viewer: Viewer, params: Params) -> Reply {
    page(&viewer, &keys(params.verbatim("item"))?, None).await
}

pub async fn decide(viewer: Viewer, Form(posted): Form<Posted>) -> Reply {
    viewer.caller.may(Permission::Append(&Answer::new(0, Action::Accept).into()))?;
    if ![Some(ONCE), Some(Action::Decline.as_str())].contains(&posted.get(INTENT)) {
        return Err(Error::field(Reason::InvalidRequest, INTENT, "must approve once, or reject").into());
    }
    let mut results = Results::new();
    for key in keys(posted.all("item"))? {
        let own = posted.share(&format!(" {key}"));
        let attempt = match own.get(SEEN_SEQ) {
            Some(_) => submit(&viewer, &key.session, key.part, own).await,
            None => Err(Error::new(Reason::InvalidRequest, "this call was not on the page")),
        };
        results.push((
            key,
            attempt.unwrap_or_else(|error| Some(Attempt { error: Some(error), ..Attempt::default() })),
        ));
    }
    page(&viewer, &keys(posted.all("shown"))?, Some(&results)).await
}

fn keys<'a>(given: impl Iterator<Item = &'a str>) -> Result<Vec<PartKey>> {
    let mut keys = Vec::new();
    for text in given {
        let key = text.parse().map_err(|fault| Error::field(Reason::InvalidRequest, "item", fault))?;
        keys.extend((!keys.contains(&key)).then_some(key));
        if keys.len() > MOST {
            return Err(Error::new(
                Reason::InvalidRequest,
                format!("at most {MOST} calls can be decided together"),
            ));
        }
    }
    Ok(keys)
}

async fn page(viewer: &Viewer, keys: &[PartKey], results: Option<&Results>) -> Reply {
    let (mut cards, mut undecided, left_out) = (Vec::new(), 0, Attempt::default());
    for key in keys {
        cards.push(match unless_transient(Current::explained(viewer, &key.session, key.part).await)? {
            Ok(current) => {
                let result = results.map(|results| results.iter().find(|(named, _)| named == key));
                let attempt = match result {
                    Some(Some((_, attempt))) => attempt.as_ref(),
                    Some(None) if current.part.is_waiting() => Some(&left_out),
                    _ => None,
                };
                let card = Card { attempt, is_in_batch: true, is_open: false, ..current.card(viewer) };
                undecided += usize::from(card.is_batchable());
                card.render()
            }
            Err(error) => widgets::gone(&key.session, key.part, &error),
        });
    }
    let names = Vec::from_iter(keys.iter().map(PartKey::to_string));
    let address =
        links::with("/inbox/review", &Vec::from_iter(names.iter().map(|name| ("item", Some(name.as_str())))));
    let content = html! {
        .heading { h1 { "Review " (counted(keys.len() as u64, "call")) } a.button href=(links::to("/")) { "Back to the inbox" } }
        @if let Some(results) = results { (summary(results)) }
        @if keys.is_empty() { p.lede { "Pick calls in the inbox, by the boxes beside them." } }
        form #batch.stack method="post" action=(address) autocomplete="off" {
            (preamble())
            input type="hidden" name=(EPOCH) value=(viewer.engine.epoch());
            @for name in &names { input type="hidden" name="shown" value=(name); }
            ol #items { @for card in cards { (card) } }
            @if undecided > 0 {
                .card {
                    p.hint { "This is for every call above that is ticked. Each approval covers that one call." }
                    .actions {
                        button #approve-ticked.primary name=(INTENT) value=(ONCE) { "Approve the ticked calls" }
                        button.danger name=(INTENT) value=(Action::Decline) { "Reject them" }
                        input type="text" name=(MESSAGE) placeholder="Reason (optional)" aria-label="Reason";
                    }
                }
            }
        }
    };
    Ok(Page::new("Review").within(INBOX, &viewer.caller).render(content))
}

fn summary(results: &Results) -> Markup {
    let refused =
        results.iter().filter(|(_, attempt)| attempt.as_ref().is_some_and(|it| !it.was_recorded)).count();
    html! {
        p #summary.notice.lead.warning[refused > 0] role="status" {
            b { (counted((results.len() - refused) as u64, "answer")) " recorded." }
            @if refused > 0 { " " (refused) " not recorded; each says why below." }
        }
    }
}
