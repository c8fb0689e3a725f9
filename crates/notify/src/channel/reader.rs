//! From the feed and the clock to letters.

use std::collections::{BTreeSet, HashSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use interlog_core::model::{
    Data, Error, Event, EventType, NoticeType, Origin, Part, PartState, Reason, Result, TailItem,
    TailRequest, Time,
};

use super::{Channel, Kind, Letter, Posted, State};
use crate::context::Context;
use crate::failure::{Failure, backoff};
use crate::now;

const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// How soon an approver who is given an address hears of what waits.
const CENSUS_EVERY: Duration = Duration::from_secs(15);

const WAITING: Kind = Kind::Notice(NoticeType::PartWaiting);
const ESCALATED: Kind = Kind::Notice(NoticeType::PartEscalated);

/// Follows the feed for as long as it is polled.
pub(crate) async fn read(channel: Arc<Channel>) {
    let mut failures = 0;
    loop {
        let mut reader = Reader {
            channel: &channel,
            timers: BTreeSet::new(),
            introduced: HashSet::new(),
            is_current: false,
        };
        let Err(error) = reader.follow().await;
        failures = if reader.is_current { 1 } else { failures + 1 };
        if error.reason == Reason::InvalidCursor {
            tracing::warn!(
                channel = channel.name,
                "the ledger was restored, so this goes on with what waits now"
            );
            channel.state.send_modify(State::begin_again);
        } else {
            tracing::warn!(channel = channel.name, "the feed cannot be read: {}", Failure::from(error));
        }
        tokio::time::sleep(backoff(failures, LONGEST_PAUSE)).await;
    }
}

/// Gives a channel that has no place in the feed one at its end.
pub(crate) async fn place_now(channel: &Channel) -> Result<()> {
    if channel.state.borrow().cursor.is_none() {
        let (began, cursor) = (now(), end_of_feed(&channel.context).await?);
        channel.state.send_modify(|state| (state.cursor, state.timed_until) = (Some(cursor), began));
    }
    Ok(())
}

async fn end_of_feed(context: &Context) -> Result<String> {
    let mut feed = context.ledger.tail(TailRequest { from: Some(Origin::Now), ..Default::default() }).await?;
    Ok(feed.try_next().await?.ok_or_else(ended)?.cursor)
}

fn ended() -> Error {
    Error::new(Reason::Unavailable, "the feed ended")
}

struct Reader<'a> {
    channel: &'a Channel,
    /// Escalations and reminders, by when they are due. Those of a settled part stay until then.
    timers: BTreeSet<(Time, Kind, String, u64)>,
    /// The parts that were in the list of what waits, and may yet come in the feed.
    introduced: HashSet<(String, u64)>,
    is_current: bool,
}

impl Reader<'_> {
    async fn follow(&mut self) -> Result<Infallible> {
        use EventType::*;
        place_now(self.channel).await?;
        self.survey().await?;
        let cursor = self.channel.state.borrow().cursor.clone();
        let types =
            vec![ToolStarted, Elicitation, Answer, PartClosed, ToolEnded, RenderHint, SessionConfigured];
        let mut feed =
            self.channel.context.ledger.tail(TailRequest { cursor, types, ..Default::default() }).await?;
        let mut census = tokio::time::interval(CENSUS_EVERY);
        loop {
            let frame = tokio::select! {
                frame = feed.try_next() => Some(frame?.ok_or_else(ended)?),
                () = self.next_timer() => None,
                _ = census.tick() => self.welcome_newcomers().await.map(|()| None)?,
            };
            if let Some(frame) = &frame {
                match &frame.item {
                    TailItem::Event(event)
                        if frame.imported.as_ref().is_some_and(|it| event.time <= it.at) =>
                    {
                        self.take_imported(event).await?;
                    }
                    TailItem::Event(event) => self.take(event).await?,
                    TailItem::Erased(erasure) => self.redraw(&erasure.session, |_| true),
                    TailItem::CaughtUp {} => self.is_current = true,
                    _ => {}
                }
            }
            self.fire_timers().await?;
            self.note(|state| {
                (state.cursor, state.reading) = (frame.map(|it| it.cursor).or(state.cursor.take()), None)
            });
        }
    }

    /// For a change that is not worth waking anyone. It is stored with the next one, or the next renewal.
    fn note(&self, change: impl FnOnce(&mut State)) {
        self.channel.state.send_if_modified(|state| {
            change(state);
            false
        });
    }

    /// Goes through what waits now, to set the timers, and for a new channel to tell of it.
    async fn survey(&mut self) -> Result<()> {
        let Channel { config, context, state, .. } = self.channel;
        let (is_new, timed_until) = (!state.borrow().is_introduced, state.borrow().timed_until);
        if !is_new && !config.wants(&ESCALATED) && !config.wants(&Kind::Reminder) {
            return Ok(());
        }
        self.note(|state| state.reading = Some(now()));
        let (known, mut pending) = (self.reachable().await?, context.pending());
        while let Some(part) = pending.try_next().await? {
            self.set_timers(&part, timed_until);
            if is_new {
                self.introduced.insert((part.session.clone(), part.part));
                self.queue(self.letters(&WAITING, part.opened_at, now(), part).await?).await;
            }
        }
        if is_new {
            state.send_modify(|state| (state.is_introduced, state.known) = (true, known));
        }
        Ok(())
    }

    /// Tells approvers who have just been given an address of what waits for them.
    async fn welcome_newcomers(&self) -> Result<()> {
        let (Channel { context, state, .. }, reachable) = (self.channel, self.reachable().await?);
        let newcomers = &reachable - &state.borrow().known;
        let mut pending = context.pending();
        while !newcomers.is_empty()
            && let Some(part) = pending.try_next().await?
        {
            let mut letters = self.letters(&WAITING, part.opened_at, now(), part).await?;
            letters.retain(|letter| newcomers.contains(&letter.to));
            self.queue(letters).await;
        }
        self.note(|state| state.known = reachable);
        Ok(())
    }

    /// The addresses to which the channel may write only because they are an approver's.
    async fn reachable(&self) -> Result<BTreeSet<String>> {
        let Some(audience) = self.channel.config.outlet.audience().filter(|it| it.approvers) else {
            return Ok(BTreeSet::new());
        };
        let directory = self.channel.context.directory().await?;
        let addresses = directory.addresses(audience.service).map(str::to_owned);
        Ok(addresses.filter(|address| !audience.fixed.contains(address)).collect())
    }

    async fn take(&mut self, event: &Event) -> Result<()> {
        let is_waiting = event.state.is_some_and(PartState::is_waiting);
        let (notice, number) = match (&event.data, event.part) {
            (Data::RenderHint(_) | Data::SessionConfigured(_), _) => {
                self.redraw(&event.session, |posted| !posted.is_final);
                return Ok(());
            }
            (_, Some(part)) if event.opens_part() => {
                let was_listed = self.introduced.remove(&(event.session.clone(), part));
                ((is_waiting && !was_listed).then_some(NoticeType::PartWaiting), part)
            }
            (_, Some(part)) => {
                self.introduced.remove(&(event.session.clone(), part));
                self.redraw(&event.session, |posted| posted.part == part && !posted.is_final);
                (news_in(event), part)
            }
            (_, None) => return Ok(()),
        };
        // A part that waits may need timers, whatever the channel is told of.
        let Some(kind) =
            notice.map(Kind::Notice).filter(|kind| is_waiting || self.channel.config.wants(kind))
        else {
            return Ok(());
        };
        self.note(|state| state.reading = Some(event.time));
        let Some(part) = self.channel.context.part(&event.session, number).await? else { return Ok(()) };
        // An approved call that is then withdrawn has stopped waiting before.
        if notice == Some(NoticeType::PartSettled)
            && part.wait_ms != Some(event.time.millis_since(part.opened_at))
        {
            return Ok(());
        }
        self.set_timers(&part, event.time);
        let mut letters = self.letters(&kind, event.time, event.time, part).await?;
        letters.iter_mut().for_each(|letter| letter.state = event.state);
        let has_newcomer =
            letters.iter().any(|it| !it.to.is_empty() && !self.channel.state.borrow().known.contains(&it.to));
        self.queue(letters).await;
        // Now, or the next census would tell them of this part again.
        if has_newcomer { self.welcome_newcomers().await } else { Ok(()) }
    }

    /// History is no news, but for a part that has come to wait here.
    async fn take_imported(&mut self, event: &Event) -> Result<()> {
        let opened_waiting = event.opens_part() && event.state.is_some_and(PartState::is_waiting);
        if opened_waiting
            && self.channel.context.part(&event.session, event.seq).await?.is_some_and(|it| it.is_waiting())
        {
            self.take(event).await?;
        }
        Ok(())
    }

    /// One for each address, if the channel is for such a part.
    async fn letters(&self, kind: &Kind, time: Time, due: Time, mut part: Part) -> Result<Vec<Letter>> {
        let Channel { config, context, name, .. } = self.channel;
        if !config.wants(kind) || !config.is_for(&part, context).await? {
            return Ok(Vec::new());
        }
        let addresses = match config.outlet.audience() {
            None => [String::new()].into(),
            Some(_) if kind.asks() && !part.is_waiting() => return Ok(Vec::new()),
            Some(audience) => {
                let directory = context.directory().await?;
                directory.regroup(&mut part);
                audience.of(&part, kind, due, &directory)
            }
        };
        if addresses.is_empty() && *kind == WAITING {
            let Part { session, part, .. } = &part;
            tracing::warn!(
                channel = name,
                ?session,
                part,
                "no approver has an address, and there is no `otherwise`"
            );
        }
        Ok(addresses
            .into_iter()
            .map(|to| Letter { due, ..self.channel.letter(kind, &part, to, time) })
            .collect())
    }

    /// It waits for room.
    async fn queue(&self, letters: Vec<Letter>) {
        if !letters.is_empty() {
            self.channel.state.subscribe().wait_for(State::has_room).await.ok();
            self.channel.state.send_modify(|state| letters.into_iter().for_each(|letter| state.push(letter)));
        }
    }

    fn redraw(&self, session: &str, is_stale: impl Fn(&Posted) -> bool) {
        self.channel.state.send_if_modified(|state| state.redraw(|it| it.session == session && is_stale(it)));
    }

    /// Sets those of a part's timers that come next after this time.
    fn set_timers(&mut self, part: &Part, after: Time) {
        let reminder = self.channel.config.remind_ms.map(|period| {
            part.opened_at
                .plus_millis((after.millis_since(part.opened_at) / period + 1).saturating_mul(period))
        });
        for (kind, due) in [(ESCALATED, escalation(part)), (Kind::Reminder, reminder)] {
            if let Some(due) =
                due.filter(|due| *due > after && part.is_waiting() && self.channel.config.wants(&kind))
            {
                self.timers.insert((due, kind, part.session.clone(), part.part));
            }
        }
    }

    /// Timers wait until the reader is current, so that none overtakes the news of its part.
    async fn next_timer(&self) {
        match self.timers.first().filter(|_| self.is_current) {
            Some((due, ..)) => {
                tokio::time::sleep(Duration::from_millis(due.millis_since(now())).min(LONGEST_PAUSE)).await
            }
            None => std::future::pending().await,
        }
    }

    async fn fire_timers(&mut self) -> Result<()> {
        let (time, mut has_fired) = (now(), false);
        while self.is_current
            && self.timers.first().is_some_and(|(due, ..)| *due <= time)
            && let Some((due, kind, session, part)) = self.timers.pop_first()
        {
            has_fired = true;
            let Some(part) = self.channel.context.part(&session, part).await? else { continue };
            // An edit may have put the call under another rule.
            if part.is_waiting() && (kind != ESCALATED || escalation(&part) == Some(due)) {
                self.set_timers(&part, time);
                self.queue(self.letters(&kind, due, due, part).await?).await;
            }
        }
        if has_fired {
            self.channel.state.send_modify(|state| state.timed_until = time);
        }
        Ok(())
    }
}

/// What an event may say of a part that was opened before.
fn news_in(event: &Event) -> Option<NoticeType> {
    match (&event.data, event.state?) {
        // The votes are void, and the approvers may be others.
        (Data::Answer(_), PartState::Pending) => event.ruling().edited.then_some(NoticeType::PartWaiting),
        (Data::PartClosed(_), PartState::Unknown) => Some(NoticeType::CallUnknown),
        (Data::Answer(_) | Data::PartClosed(_), _) | (_, PartState::Withdrawn) => {
            Some(NoticeType::PartSettled)
        }
        _ => None,
    }
}

fn escalation(part: &Part) -> Option<Time> {
    part.policy.as_ref()?.escalates_at
}
