//! Sharing the server among tokens, so that whatever one of them does, the others get through.

mod account;
mod census;
mod lane;
mod pool;
mod seats;

use std::sync::Arc;
use std::time::Instant;

pub(crate) use account::{Account, Limit};
use foldhash::HashMap;
use interlog_core::Principal;
use interlog_core::model::{Result, Role};
pub(crate) use lane::Slot;
use parking_lot::RwLock;
pub use pool::Share;
use tokio::sync::Semaphore;

pub(crate) use self::census::{Census, openers};
use self::lane::Traffic;
use self::pool::Pool;
use self::seats::Seats;
use crate::config::Config;
use crate::metrics::Metrics;
use crate::tasks::joined;

/// Room in a request for what is not its events' data: ids, names and framing.
const ENVELOPE_BYTES: usize = 1 << 20;

/// A guest sends nothing but answers.
const GUEST_REQUEST_BYTES: usize = 1 << 20;

/// What one token may do. Past these it gets `RESOURCE_EXHAUSTED`. A ledger with no token has no such limits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct TokenLimits {
    /// Events that it may send to one server in a second. A second's worth may come at once.
    pub events_per_second: u64,
    /// Parts that it has opened, in any session, and that wait for a person.
    pub waiting_parts: usize,
}

impl TokenLimits {
    /// The limits unless they are changed.
    pub const DEFAULT: Self = Self { events_per_second: 1_000_000, waiting_parts: 100_000 };
}

impl Default for TokenLimits {
    fn default() -> Self {
        Self::DEFAULT
    }
}

pub(crate) struct Quotas {
    pub limits: RwLock<TokenLimits>,
    accounts: RwLock<HashMap<String, Arc<Account>>>,
    /// Threads for costly work. Each token waits here with at most half as many jobs, so they take turns.
    cores: Arc<Semaphore>,
    turns: usize,
    traffic: Arc<Traffic>,
    pub intake: Arc<Pool>,
    streams: Arc<Pool>,
    seats: Arc<Seats>,
    request_bytes: usize,
    metrics: Arc<Metrics>,
}

impl Quotas {
    pub fn new(config: &Config, metrics: Arc<Metrics>) -> Self {
        let cores = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 8);
        let request_bytes = config.limits.batch_bytes.saturating_add(ENVELOPE_BYTES);
        Self {
            limits: RwLock::default(),
            accounts: RwLock::default(),
            cores: Arc::new(Semaphore::new(cores)),
            turns: cores / 2,
            traffic: Arc::default(),
            intake: Pool::new(Limit::Intake, config.queue_bytes.max(request_bytes.saturating_mul(2))),
            streams: Pool::new(Limit::Streams, config.max_streams),
            seats: Arc::default(),
            request_bytes,
            metrics,
        }
    }

    /// All guests of one maker share an account, which is not the maker's own.
    pub fn account_of(&self, caller: &Principal) -> Arc<Account> {
        match caller.role {
            Role::Guest => self.account(&format!("guests of {}", caller.actor)),
            _ => self.account(&caller.actor),
        }
    }

    /// An empty share of the memory for requests that are being read, and the most that one may have.
    pub fn request(&self, caller: &Principal) -> (Share, usize) {
        let most = if caller.role == Role::Guest { GUEST_REQUEST_BYTES } else { usize::MAX };
        (self.intake.share(self.account_of(caller), None), self.request_bytes.min(most))
    }

    /// A place for one stream or wait, until it is dropped.
    pub fn stream(&self, caller: &Principal) -> Result<Share> {
        let account = self.account_of(caller);
        let seat = self.seats.take(caller, &account)?;
        let share = self.streams.share(account, seat);
        share.grow(1).map(|()| share)
    }

    pub fn account(&self, actor: &str) -> Arc<Account> {
        let known = self.accounts.read().get(actor).cloned();
        known.unwrap_or_else(|| {
            let open = || Arc::new(Account::new(actor, self.turns, self.metrics.of_token(actor)));
            self.accounts.write().entry(actor.to_owned()).or_insert_with(open).clone()
        })
    }

    /// Runs work on another thread once it is the token's turn. If the caller has gone by then, it never begins.
    pub async fn in_turn<T: Send + 'static>(
        &self,
        account: &Arc<Account>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let held = (account.turns.clone().acquire_owned().await, self.cores.clone().acquire_owned().await);
        let account = account.clone();
        joined(tokio::task::spawn_blocking(move || {
            let (_held, started) = (held, Instant::now());
            let outcome = work();
            account.metrics.busy_seconds.inc_by(started.elapsed().as_secs_f64());
            outcome
        }))
        .await
    }
}
