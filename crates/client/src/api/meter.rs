//! Adding up what a call or a turn uses. No fault in that may cost it its end.

use std::fmt::Display;
use std::sync::Arc;

use interlog_core::model::{Quantity, Reason, Result, Usage};
use parking_lot::Mutex;

/// Exact sums. Clones share them.
#[derive(Debug, Clone, Default)]
pub struct Meter(Arc<Mutex<Usage>>);

impl Meter {
    pub fn add(&self, name: String, amount: impl Display) {
        match amount.to_string().parse::<Quantity>() {
            Ok(amount) => *self.0.lock().entry(name).or_default() += amount,
            Err(fault) => tracing::warn!(name, "some usage is left out: it {fault}"),
        }
    }

    pub fn sums(&self) -> Usage {
        self.0.lock().clone()
    }
}

/// Records an end, and without its usage if that is what the ledger refuses.
pub async fn with_usage<T, F: Future<Output = Result<T>>>(
    usage: Usage,
    record: impl Fn(Usage) -> F,
) -> Result<T> {
    let has_usage = !usage.is_empty();
    match record(usage).await {
        Err(error) if has_usage && matches!(error.reason, Reason::InvalidEvent | Reason::TooLarge) => {
            let recorded = record(Usage::new()).await?;
            tracing::warn!(reason = %error.reason, "the ledger refused the usage, so the end is recorded without it");
            Ok(recorded)
        }
        recorded => recorded,
    }
}
