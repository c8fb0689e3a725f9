//! Empties a channel's outbox, and keeps count of how that goes.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, sleep_until};

use super::schedule::{Done, Next, Schedule};
use super::{Channel, Letter, delivery};
use crate::failure::{Extent, Failure};
use crate::now;

/// How long a letter is tried while the service takes others, and refuses this one.
const PATIENCE_MS: u64 = 3 * 24 * 3_600_000;
/// A failure that goes on is logged this often.
const REMARK_EVERY: Duration = Duration::from_secs(60);

/// Delivers for as long as it is polled, unless the receiver wants no more.
pub(crate) async fn deliver(channel: Arc<Channel>) {
    let schedule = Schedule::new(channel.config.outlet.audience().is_some());
    let mut courier = Courier { channel: &channel, schedule, remarked_at: Instant::now() };
    let (mut changes, mut attempts) = (channel.state.subscribe(), FuturesUnordered::new());
    loop {
        let next = courier.schedule.next(&changes.borrow_and_update().outbox, Instant::now());
        let wake_at = match next {
            Next::Send(letters) => {
                let channel = &channel;
                attempts.push(async move { (delivery::attempt(channel, &letters).await, letters) });
                continue;
            }
            Next::Wait(until) => until,
        };
        tokio::select! {
            Some((outcome, letters)) = attempts.next() => match (outcome, letters.first()) {
                (Ok(done), Some(first)) => courier.succeeded(first, done),
                (Err(failure), Some(first)) if failure.extent == Extent::Gone => return courier.failed(first, &[], failure),
                (Err(failure), Some(first)) => courier.failed(first, &letters, failure),
                (_, None) => {}
            },
            _ = changes.changed() => {}
            () = sleep_until(wake_at.unwrap_or_else(Instant::now)), if wake_at.is_some() => {}
        }
    }
}

struct Courier<'a> {
    channel: &'a Channel,
    schedule: Schedule,
    remarked_at: Instant,
}

impl Courier<'_> {
    fn succeeded(&mut self, letter: &Letter, done: Done) {
        self.schedule.succeeded(self.schedule.lane(letter), done, Instant::now());
        self.channel.state.send_modify(|state| {
            state.sent += u64::from(done != Done::NothingToSay);
            if state.fault.is_some() && !self.schedule.is_troubled(&state.outbox) {
                state.fault = None;
                tracing::info!(
                    channel = self.channel.name,
                    backlog = state.outbox.len(),
                    "no delivery fails any more"
                );
            }
        });
    }

    fn failed(&mut self, first: &Letter, letters: &[Letter], Failure { cause, extent }: Failure) {
        let channel = &self.channel.name;
        let is_alone = self.schedule.failed(self.schedule.lane(first), extent, Instant::now());
        let is_to_person = extent == Extent::Message && !first.to.is_empty();
        self.channel.state.send_modify(|state| {
            state.failures += 1;
            if state.fault.as_ref() != Some(&cause) || self.remarked_at.elapsed() >= REMARK_EVERY {
                let lag_seconds = state.oldest_due().map_or(0, |due| now().millis_since(due)) / 1_000;
                tracing::warn!(channel, backlog = state.outbox.len(), lag_seconds, "delivery failed: {cause}");
                self.remarked_at = Instant::now();
            }
            // One person's dead address must not fill the outbox that all share.
            let is_hopeless = is_alone && (now().millis_since(first.due) > PATIENCE_MS || is_to_person && !state.has_room());
            if is_hopeless {
                tracing::error!(channel, count = letters.len(), session = ?first.session, part = first.part, "given up: {cause}");
                letters.iter().for_each(|letter| drop(state.remove(&letter.id)));
            } else if is_to_person && let Some(refused) = state.remove(&first.id) {
                state.outbox.push_back(refused);
            }
            state.fault = Some(cause);
        });
    }
}
