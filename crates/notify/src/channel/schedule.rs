//! Which letters go next, and how long to wait after a success or a failure.
//!
//! Letters go in order within a *lane*: a person's address, or for a webhook a part. Lanes do not wait for each other.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Duration;

use tokio::time::Instant;

use super::Letter;
use crate::failure::{Extent, backoff};

/// More letters than this for one address make a digest.
pub(super) const MOST_SINGLY: usize = 10;

const WEBHOOKS_AT_ONCE: usize = 8;
/// A letter to a person waits until none has come for this long, in case it is the first of many.
const QUIET: Duration = Duration::from_millis(700);
const LONGEST_GATHERING: Duration = Duration::from_secs(5);

const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3_600);
/// Keeps a receiver that refuses everything from being flooded.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(1);

/// A letter's address, and unless that is a person's, its part.
pub(super) type Lane = (String, u64);

pub(super) struct Schedule {
    is_for_people: bool,
    busy: HashSet<Lane>,
    rests: HashMap<Lane, Rest>,
    paused_until: Instant,
    /// In a row, of the service as a whole.
    failures: u32,
}

struct Rest {
    until: Instant,
    failures: u32,
    /// Other lanes have been served since its first failure.
    is_alone: bool,
}

/// How an attempt went, if it did not fail.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Done {
    /// A message went out, and its lane is to rest this long.
    Sent {
        rest: Duration,
    },
    NothingToSay,
}

pub(super) enum Next {
    /// One letter, or those of a digest.
    Send(Vec<Letter>),
    /// Until then, or until something changes.
    Wait(Option<Instant>),
}

impl Schedule {
    pub fn new(is_for_people: bool) -> Self {
        Self {
            is_for_people,
            busy: HashSet::new(),
            rests: HashMap::new(),
            paused_until: Instant::now(),
            failures: 0,
        }
    }

    pub fn lane(&self, letter: &Letter) -> Lane {
        if self.is_for_people { (letter.to.clone(), 0) } else { (letter.session.clone(), letter.part) }
    }

    pub fn next(&mut self, outbox: &VecDeque<Letter>, now: Instant) -> Next {
        let at_once = if self.is_for_people || self.failures > 0 { 1 } else { WEBHOOKS_AT_ONCE };
        if self.busy.len() >= at_once || outbox.is_empty() {
            return Next::Wait(None);
        }
        if now < self.paused_until {
            return Next::Wait(Some(self.paused_until));
        }
        let is_news = |letter: &&Letter| self.is_for_people && !letter.kind.is_redraw();
        let quiet_at =
            outbox.iter().filter(is_news).map(|letter| letter.queued_at + QUIET).max().unwrap_or(now);
        let (mut seen, mut earliest, mut best) = (self.busy.clone(), None::<Instant>, None::<(u32, &Letter)>);
        // What is new matters more than bringing a message up to date.
        let by_urgency = outbox.iter().filter(is_news).chain(outbox.iter().filter(|letter| !is_news(letter)));
        for first in by_urgency.filter(|letter| seen.insert(self.lane(letter))) {
            let (rested_at, failures) =
                self.rests.get(&self.lane(first)).map_or((now, 0), |it| (it.until, it.failures));
            let gathered_at =
                if is_news(&first) { quiet_at.min(first.queued_at + LONGEST_GATHERING) } else { now };
            match rested_at.max(gathered_at) {
                ready_at if ready_at > now => {
                    earliest = Some(earliest.map_or(ready_at, |other| other.min(ready_at)))
                }
                // What looks like an outage may be one letter's fault, so the lanes take turns.
                _ if best.is_none_or(|(fewest, _)| failures < fewest) => best = Some((failures, first)),
                _ => {}
            }
            if matches!(best, Some((0, _))) {
                break;
            }
        }
        let Some((_, first)) = best else { return Next::Wait(earliest) };
        let news = Vec::from_iter(outbox.iter().filter(is_news).filter(|letter| letter.to == first.to));
        let letters = if news.len() > MOST_SINGLY { news } else { vec![first] };
        let letters = letters.into_iter().cloned().collect();
        self.busy.insert(self.lane(first));
        Next::Send(letters)
    }

    pub fn succeeded(&mut self, lane: Lane, done: Done, now: Instant) {
        self.busy.remove(&lane);
        let Done::Sent { rest } = done else { return };
        self.failures = 0;
        self.rests.retain(|_, rest| rest.until > now || rest.failures > 0);
        self.rests.values_mut().for_each(|rest| rest.is_alone = rest.failures > 0);
        self.rests.insert(lane, Rest { until: now + rest, failures: 0, is_alone: false });
    }

    /// Says whether the service takes other letters, and refuses only this lane's.
    pub fn failed(&mut self, lane: Lane, extent: Extent, now: Instant) -> bool {
        self.busy.remove(&lane);
        let rest = self.rests.entry(lane).or_insert(Rest { until: now, failures: 0, is_alone: false });
        rest.failures += 1;
        rest.until = now + backoff(rest.failures, LONGEST_PAUSE);
        let pause = match extent {
            Extent::Service(asked) => {
                // Attempts that were under way together count once.
                self.failures += u32::from(now >= self.paused_until);
                backoff(self.failures, LONGEST_PAUSE).max(asked.unwrap_or_default().min(LONGEST_RETRY_AFTER))
            }
            Extent::Message | Extent::Gone => PAUSE_AFTER_REFUSAL,
        };
        self.paused_until = self.paused_until.max(now + pause);
        rest.is_alone && extent == Extent::Message
    }

    /// Whether any letter in the outbox is still in trouble.
    pub fn is_troubled(&mut self, outbox: &VecDeque<Letter>) -> bool {
        if self.rests.values().any(|rest| rest.failures > 0) {
            let lanes: HashSet<_> = outbox.iter().map(|letter| self.lane(letter)).collect();
            self.rests.retain(|lane, rest| rest.failures == 0 || lanes.contains(lane));
        }
        !outbox.is_empty() && (self.failures > 0 || self.rests.values().any(|rest| rest.failures > 0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::channel::Kind;

    fn outbox(letters: &[(&str, u64)]) -> VecDeque<Letter> {
        let letter = |(id, (to, part)): (usize, &(&str, u64))| {
            Letter::new(id.to_string(), Kind::Reminder, "s", *part, to.to_string())
        };
        letters.iter().enumerate().map(letter).collect()
    }

    fn ids(next: Next) -> String {
        let Next::Send(letters) = next else { return "wait".into() };
        Vec::from_iter(letters.into_iter().map(|letter| letter.id)).join(" ")
    }

    #[test]
    fn a_part_s_webhooks_keep_their_order_and_a_refused_one_holds_up_no_other() {
        let (mut schedule, mut outbox) = (Schedule::new(false), outbox(&[("", 1), ("", 1), ("", 2)]));
        let now = Instant::now();
        assert_eq!([(); 3].map(|()| ids(schedule.next(&outbox, now))), ["0", "2", "wait"]);
        assert!(!schedule.failed(("s".into(), 1), Extent::Message, now));
        schedule.succeeded(("s".into(), 2), Done::Sent { rest: Duration::ZERO }, now);
        assert_eq!(ids(schedule.next(&outbox, now + Duration::from_secs(1))), "2");
        outbox.pop_back();
        assert_eq!(ids(schedule.next(&outbox, now + Duration::from_secs(1))), "0");
        assert!(schedule.failed(("s".into(), 1), Extent::Message, now), "others get through");
    }

    #[test]
    fn nothing_goes_before_the_time_that_a_service_names_and_then_another_lane_is_tried() {
        let (mut schedule, outbox) = (Schedule::new(false), outbox(&[("", 1), ("", 2)]));
        let now = Instant::now();
        schedule.failed(("s".into(), 1), Extent::Service(Some(Duration::from_secs(90))), now);
        let at = |second| now + Duration::from_secs(second);
        assert_eq!([89, 90, 90].map(|second| ids(schedule.next(&outbox, at(second)))), ["wait", "1", "wait"]);
    }

    #[test]
    fn letters_to_people_gather_and_many_for_one_address_go_together() {
        let letters = [[("ana", 1); 11].as_slice(), &[("bo", 1); 10]].concat();
        let (mut schedule, mut outbox) = (Schedule::new(true), outbox(&letters));
        let (first, later) = (outbox[0].queued_at, Instant::now() + QUIET);
        assert_eq!(ids(schedule.next(&outbox, first)), "wait");
        assert_eq!(ids(schedule.next(&outbox, later)), "0 1 2 3 4 5 6 7 8 9 10");
        schedule.succeeded(("ana".into(), 0), Done::Sent { rest: Duration::from_secs(10) }, later);
        outbox[11].kind = Kind::Redraw("message".into());
        assert_eq!(ids(schedule.next(&outbox, later)), "12");
    }
}
