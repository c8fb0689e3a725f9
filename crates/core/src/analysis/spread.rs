//! Exact percentiles.

use std::collections::BTreeMap;

/// How often each number of milliseconds occurs. It grows with the distinct values, not with the samples.
#[derive(Debug, Default)]
pub(super) struct Spread {
    counts: BTreeMap<u64, u64>,
    samples: u64,
}

impl Spread {
    /// Returns how many entries it has grown by.
    pub fn add(&mut self, millis: Option<u64>) -> usize {
        let Some(millis) = millis else { return 0 };
        let count = self.counts.entry(millis).or_default();
        *count += 1;
        self.samples += 1;
        usize::from(*count == 1)
    }

    /// The nearest rank, which is SQL's `percentile_disc`.
    pub fn percentile(&self, percent: u64) -> Option<u64> {
        let rank = (self.samples * percent).div_ceil(100);
        let mut seen = 0;
        self.counts.iter().find_map(|(&millis, count)| {
            seen += count;
            (seen >= rank).then_some(millis)
        })
    }
}
