//! One attempt to deliver. A letter leaves the outbox once it is sent, or has nothing left to say.

use std::collections::BTreeMap;
use std::time::Duration;

use interlog_core::model::{Notice, NoticeData, Result};

use super::schedule::{Done, MOST_SINGLY};
use super::{Channel, Kind, Letter, Posted};
use crate::card::{self, Card};
use crate::context::Sight;
use crate::failure::Failure;
use crate::handle::key_of;
use crate::services::{Outlet, People, Webhook};

/// So that the rest of a long burst makes one more digest, and not many.
const REST_AFTER_DIGEST: Duration = Duration::from_secs(10);

type Attempt = Result<Done, Failure>;

pub(super) async fn attempt(channel: &Channel, letters: &[Letter]) -> Attempt {
    let (letter, done) = match (&channel.config.outlet, letters) {
        (Outlet::Webhook(webhook), [letter]) => (letter, call(channel, webhook, letter).await?),
        (Outlet::People(people), [letter]) => match &letter.kind {
            Kind::Redraw(message) => (letter, redraw(channel, people, message).await?),
            _ => (letter, post(channel, people, letter).await?),
        },
        (Outlet::People(people), many) => return digest(channel, people, many).await,
        (Outlet::Webhook(_), _) => return Ok(Done::NothingToSay),
    };
    channel.state.send_modify(|state| drop(state.remove(&letter.id)));
    Ok(done)
}

async fn call(Channel { config, context, .. }: &Channel, webhook: &Webhook, letter: &Letter) -> Attempt {
    let (Kind::Notice(r#type), Some(part)) =
        (&letter.kind, context.part(&letter.session, letter.part).await?)
    else {
        return Ok(Done::NothingToSay);
    };
    let data = NoticeData {
        session: letter.session.clone(),
        part: letter.part,
        kind: part.kind,
        tool: part.tool.clone(),
        state: letter.state,
        link: context.links.part(&letter.session, letter.part),
        values: config.values.then(|| part.into()),
        ..Default::default()
    };
    webhook.send(&Notice::new(format!("msg_{}", letter.id), *r#type, letter.time, data)).await?;
    Ok(Done::Sent { rest: Duration::ZERO })
}

async fn post(channel: &Channel, people: &People, letter: &Letter) -> Attempt {
    let Some(sight) = still_due(channel, people, letter).await? else { return Ok(Done::NothingToSay) };
    let card = Card::of(&sight, &letter.kind, channel.config.style(), &channel.context.links);
    if let Some(message) = people.messenger.post(&letter.to, &letter.id, &card).await? {
        let posted = Posted::new(message, letter.to.clone(), &sight.part, letter.kind.clone());
        channel.state.send_modify(|state| state.remember(Posted { look: Some(card.look()), ..posted }));
    }
    Ok(Done::Sent { rest: people.messenger.pace(&letter.to) })
}

async fn redraw(Channel { config, context, state, .. }: &Channel, people: &People, message: &str) -> Attempt {
    let Some(posted) = state.borrow().posted.iter().find(|it| it.message == message).cloned() else {
        return Ok(Done::NothingToSay);
    };
    let sight =
        context.sight(&posted.session, posted.part).await?.filter(|it| key_of(&it.part) == posted.key);
    let card = match &sight {
        Some(sight) => Card::of(sight, &posted.kind, config.style(), &context.links),
        None => Card::plain("This request is no longer in the ledger", &context.links),
    };
    if posted.look == Some(card.look()) {
        return Ok(Done::NothingToSay);
    }
    people.messenger.redraw(message, &card).await?;
    state.send_modify(|state| match &sight {
        Some(sight) => state.posted.iter_mut().filter(|it| it.message == message).for_each(|posted| {
            (posted.look, posted.is_final) = (Some(card.look()), !sight.part.is_waiting());
        }),
        None => state.posted.retain(|it| it.message != message),
    });
    Ok(Done::Sent { rest: people.messenger.pace(&posted.to) })
}

async fn digest(channel: &Channel, people: &People, letters: &[Letter]) -> Attempt {
    let (mut parts, mut due) = (BTreeMap::new(), Vec::new());
    for letter in letters {
        match still_due(channel, people, letter).await? {
            Some(sight) => {
                parts.insert((&letter.session, letter.part), card::Headline::of(&sight.part));
                due.push(letter);
            }
            None => channel.state.send_modify(|state| drop(state.remove(&letter.id))),
        }
    }
    let Some(first) = due.first().filter(|_| due.len() > MOST_SINGLY) else { return Ok(Done::NothingToSay) };
    let id = crate::fingerprint(Vec::from_iter(due.iter().map(|letter| &letter.id)));
    people.messenger.post(&first.to, &id, &card::digest(parts.into_values(), &channel.context.links)).await?;
    channel.state.send_modify(|state| due.iter().for_each(|letter| drop(state.remove(&letter.id))));
    Ok(Done::Sent { rest: REST_AFTER_DIGEST })
}

/// The part, unless it was settled while the letter waited, or its reader has voted or left the approvers.
async fn still_due(
    Channel { context, .. }: &Channel,
    people: &People,
    letter: &Letter,
) -> Result<Option<Sight>> {
    let sight = context.sight(&letter.session, letter.part).await?;
    let Some(sight) = sight.filter(|it| it.part.is_waiting() || !letter.kind.asks()) else { return Ok(None) };
    let is_theirs = people.audience.fixed.contains(&letter.to)
        || people
            .audience
            .of(&sight.part, &letter.kind, letter.due, &*context.directory().await?)
            .contains(&letter.to);
    Ok(is_theirs.then_some(sight))
}
