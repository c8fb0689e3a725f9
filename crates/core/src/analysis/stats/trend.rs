//! Figures step by step over time.

use std::collections::BTreeMap;

use super::figures::{Group, Item};
use crate::model::{Error, GetStatsRequest, GroupStats, Reason, Result, Time, TrendPoint};

const MOST_STEPS: u64 = 1_000;

/// Counts parts by the step in which they were opened.
#[derive(Debug)]
pub struct Trend {
    since: Option<Time>,
    /// The last moment that it must cover.
    last: Time,
    step_ms: u64,
    /// By the number of the step.
    points: BTreeMap<u64, Group>,
}

impl Trend {
    /// `None` if the request asks for none.
    pub fn of(request: &GetStatsRequest, now: Time) -> Result<Option<Self>> {
        let Some(step_ms) = request.step_ms else { return Ok(None) };
        if step_ms == 0 {
            return Err(Error::field(Reason::InvalidRequest, "step_ms", "must be more than zero"));
        }
        let last = request.until.map_or(now, |until| Time::from_millis(until.as_millis().saturating_sub(1)));
        let trend = Self { since: request.since, last, step_ms, points: BTreeMap::new() };
        trend.check_size().map(|()| Some(trend))
    }

    pub(super) fn add(&mut self, item: &Item) -> usize {
        self.points.entry(self.step_of(item.time)).or_default().add(item)
    }

    pub(super) fn check_size(&self) -> Result<()> {
        match self.steps() {
            Some((first, last)) if last.saturating_sub(first) >= MOST_STEPS => {
                let fault =
                    format!("makes more than {MOST_STEPS} steps; give a longer step or a shorter range");
                Err(Error::field(Reason::TooLarge, "step_ms", fault))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn finish(mut self) -> Vec<TrendPoint> {
        let steps = self.steps().into_iter().flat_map(|(first, last)| first..=last);
        let point = |step: u64| {
            let GroupStats {
                calls, failed, questions, asked, approved, declined, wait_p50_ms, usage, ..
            } = self.points.remove(&step).unwrap_or_default().finish(String::new());
            let start = self.since.unwrap_or_default().plus_millis(step.saturating_mul(self.step_ms));
            TrendPoint {
                start,
                calls,
                failed,
                questions,
                asked,
                approved,
                declined,
                wait_p50_ms,
                usage,
                _non_exhaustive: (),
            }
        };
        steps.take(MOST_STEPS as usize).map(point).collect()
    }

    /// The first and the last. A part may be dated after now, if the clock has gone back.
    fn steps(&self) -> Option<(u64, u64)> {
        let first = self.since.map(|_| 0).or(self.points.keys().next().copied())?;
        Some((
            first,
            self.step_of(self.last).max(self.points.keys().next_back().copied().unwrap_or_default()),
        ))
    }

    fn step_of(&self, time: Time) -> u64 {
        time.millis_since(self.since.unwrap_or_default()) / self.step_ms
    }
}
