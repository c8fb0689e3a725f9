//! Exact percentiles.

use foldhash::HashMap;

/// How often each number of milliseconds occurs. It grows with the distinct values, not with the samples.
#[derive(Debug, Default)]
pub(super) struct Spread(HashMap<u64, u64>);

impl Spread {
    /// Returns how many entries it has grown by.
    pub fn add(&mut self, millis: Option<u64>) -> usize {
        let Some(millis) = millis else { return 0 };
        let count = self.0.entry(millis).or_default();
        *count += 1;
        usize::from(*count == 1)
    }

    /// The median and the 95th percentile by nearest rank, which is SQL's `percentile_disc`.
    pub fn percentiles(self) -> [Option<u64>; 2] {
        let samples: u64 = self.0.values().sum();
        let mut counts = Vec::from_iter(self.0);
        counts.sort_unstable();
        [50, 95].map(|percent| {
            let (rank, mut seen) = ((samples * percent).div_ceil(100), 0);
            counts.iter().find_map(|&(millis, count)| {
                seen += count;
                (seen >= rank).then_some(millis)
            })
        })
    }
}
