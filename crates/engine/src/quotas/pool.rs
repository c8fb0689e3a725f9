//! Something that all tokens draw on. The more one of them holds, the more it must leave free, so none can drain it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use interlog_core::model::Result;

use super::seats::Seat;
use super::{Account, Limit};

/// A token's small requests may go on where its large ones are refused.
const SMALL_REQUEST_BYTES: usize = 64 << 10;

pub(crate) struct Pool {
    limit: Limit,
    capacity: usize,
    used: AtomicUsize,
}

/// What one request holds of the server's memory or streams, until it is dropped.
pub struct Share {
    pool: Arc<Pool>,
    account: Arc<Account>,
    held: AtomicUsize,
    _seat: Option<Seat>,
}

impl Pool {
    pub(super) fn new(limit: Limit, capacity: usize) -> Arc<Self> {
        Arc::new(Self { limit, capacity, used: 0.into() })
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// An empty one.
    pub(super) fn share(self: &Arc<Self>, account: Arc<Account>, seat: Option<Seat>) -> Share {
        Share { pool: self.clone(), account, held: 0.into(), _seat: seat }
    }
}

impl Share {
    /// How much it is.
    pub fn held(&self) -> usize {
        self.held.load(Relaxed)
    }

    /// Takes more. After a refusal, release it or drop it.
    pub fn grow(&self, amount: usize) -> Result<()> {
        let add = |count: &AtomicUsize| count.fetch_add(amount, Relaxed) + amount;
        let (own, of_token, of_all) = (add(&self.held), add(self.of_token()), add(&self.pool.used));
        let must_leave = match self.pool.limit {
            Limit::Streams if self.account.is_limited() => of_token / 7,
            Limit::Streams => 0,
            _ if own <= SMALL_REQUEST_BYTES => of_token / 3,
            _ => of_token,
        };
        if of_all + must_leave <= self.pool.capacity {
            return Ok(());
        }
        let message = match self.pool.limit {
            Limit::Streams => format!(
                "the server has its limit of {} open streams and waits, or this token has its share; try again",
                self.pool.capacity
            ),
            _ => "the server is reading too many requests, or too many of this token's; retry after a pause"
                .into(),
        };
        Err(self.account.refuse(self.pool.limit, message))
    }

    /// Gives all of it back.
    pub fn release(&self) {
        let held = self.held.swap(0, Relaxed);
        self.of_token().fetch_sub(held, Relaxed);
        self.pool.used.fetch_sub(held, Relaxed);
    }

    fn of_token(&self) -> &AtomicUsize {
        if self.pool.limit == Limit::Streams { &self.account.streams } else { &self.account.intake_bytes }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.release();
    }
}
