//! What the disk allows: no durable system can acknowledge one event at a time any faster.

use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

const FILE_BYTES: usize = 8 << 20;

/// Writes and syncs a second, one event's bytes at a time, over zeros that are on the disk already.
pub fn sync_rate(scratch: &Path, event_bytes: usize, time: Duration) -> Result<f64> {
    let (file, event) = (tempfile::tempfile_in(scratch)?, vec![1; event_bytes]);
    // Page by page, or Linux would cache it in large pieces, and write one whole at each sync.
    (0..FILE_BYTES as u64).step_by(4_096).try_for_each(|offset| file.write_all_at(&[0; 4_096], offset))?;
    file.sync_all()?;
    let (started, mut syncs) = (Instant::now(), 0);
    while started.elapsed() < time {
        file.write_all_at(&event, (syncs * event_bytes % FILE_BYTES) as u64)?;
        file.sync_data()?;
        syncs += 1;
    }
    Ok(syncs as f64 / started.elapsed().as_secs_f64())
}
