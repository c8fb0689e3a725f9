//! Figures for Prometheus.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use interlog_core::model::{AppendResponse, Error, NoticeChannel, Reason, Result};
use interlog_store::backend::Backend;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::clock::now;
use crate::errors::OrError;

type Labelled<Value, Metric> = Family<[(&'static str, Value); 1], Metric>;

pub(crate) struct Metrics {
    accepted: Counter,
    appends: Labelled<&'static str, Counter>,
    events: Counter,
    commit_seconds: Histogram,
    watchers: Gauge,
    tailers: Gauge,
    subscribers: Labelled<&'static str, Gauge>,
    pub retention_held: Gauge,
    pub clock_setbacks: Counter,
    pub spills: Counter,
    pub foreign_requests: Counter,
    token_events: Labelled<String, Counter>,
    token_bytes: Labelled<String, Counter>,
    token_busy_seconds: Labelled<String, Counter<f64, AtomicU64>>,
    token_waiting_parts: Labelled<String, Gauge>,
    token_refusals: Refusals,
}

type Refusals = Family<[(&'static str, String); 2], Counter>;

/// One token's figures.
pub(crate) struct TokenMetrics {
    pub events: Counter,
    pub bytes: Counter,
    pub busy_seconds: Counter<f64, AtomicU64>,
    pub waiting_parts: Gauge,
    name: String,
    refusals: Refusals,
}

impl TokenMetrics {
    pub fn refused(&self, limit: &str) {
        self.refusals.get_or_create(&[("token", self.name.clone()), ("limit", limit.to_owned())]).inc();
    }
}

/// What the engine's parts know best themselves.
pub(crate) struct Levels {
    pub queue_bytes: usize,
    pub intake_bytes: usize,
    pub cache_bytes: usize,
    pub damaged_sessions: usize,
    pub policy_version: Option<u64>,
}

#[derive(Clone, Copy)]
pub(crate) enum Subscriber {
    Watch,
    Tail,
}

/// Counts a subscriber for as long as it lives.
pub(crate) struct Counted(Gauge);

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}

impl Metrics {
    pub fn new() -> Self {
        let (appends, subscribers) = (Labelled::<_, Counter>::default(), Labelled::<_, Gauge>::default());
        Self {
            accepted: appends.get_or_create_owned(&[("outcome", "OK")]),
            appends,
            events: Counter::default(),
            commit_seconds: Histogram::new(exponential_buckets(0.000_125, 2.0, 16)),
            watchers: subscribers.get_or_create_owned(&[("stream", "watch")]),
            tailers: subscribers.get_or_create_owned(&[("stream", "tail")]),
            subscribers,
            retention_held: Gauge::default(),
            clock_setbacks: Counter::default(),
            spills: Counter::default(),
            foreign_requests: Counter::default(),
            token_events: Family::default(),
            token_bytes: Family::default(),
            token_busy_seconds: Family::default(),
            token_waiting_parts: Family::default(),
            token_refusals: Family::default(),
        }
    }

    pub fn of_token(&self, name: &str) -> TokenMetrics {
        let label = [("token", name.to_owned())];
        TokenMetrics {
            events: self.token_events.get_or_create_owned(&label),
            bytes: self.token_bytes.get_or_create_owned(&label),
            busy_seconds: self.token_busy_seconds.get_or_create_owned(&label),
            waiting_parts: self.token_waiting_parts.get_or_create_owned(&label),
            name: name.to_owned(),
            refusals: self.token_refusals.clone(),
        }
    }

    pub fn appended(&self, outcome: &Result<AppendResponse>) {
        match outcome {
            Ok(_) => self.accepted.inc(),
            Err(error) => self.appends.get_or_create(&[("outcome", error.reason.as_str())]).inc(),
        };
    }

    pub fn committed(&self, events: u64, took: Duration) {
        self.events.inc_by(events);
        self.commit_seconds.observe(took.as_secs_f64());
    }

    pub fn subscriber(&self, kind: Subscriber) -> Counted {
        let gauge = match kind {
            Subscriber::Watch => &self.watchers,
            Subscriber::Tail => &self.tailers,
        };
        gauge.inc();
        Counted(gauge.clone())
    }

    /// All figures, in the OpenMetrics text format.
    pub async fn render(&self, store: &dyn Backend, levels: Levels) -> Result<String> {
        let mut registry = Registry::with_prefix("interlog");
        registry.register("appends", "Batches, by OK or the reason of their error", self.appends.clone());
        registry.register("events", "Events stored", self.events.clone());
        registry.register("commit_seconds", "Time to write and sync a group", self.commit_seconds.clone());
        registry.register("subscribers", "Open streams", self.subscribers.clone());
        registry.register(
            "retention_held",
            "1 while retention doubts the clock",
            self.retention_held.clone(),
        );
        registry.register(
            "clock_setbacks",
            "Times that the clock has jumped back",
            self.clock_setbacks.clone(),
        );
        registry.register(
            "cache_spills",
            "States that were put out of memory while in use",
            self.spills.clone(),
        );
        registry.register(
            "foreign_requests",
            "Requests that were kept from an open ledger",
            self.foreign_requests.clone(),
        );
        registry.register("token_events", "Events that a token has sent", self.token_events.clone());
        registry.register("token_bytes", "Roughly their size", self.token_bytes.clone());
        registry.register(
            "token_busy_seconds",
            "Time spent on its costly checks",
            self.token_busy_seconds.clone(),
        );
        registry.register(
            "token_waiting_parts",
            "Its parts that wait for a person",
            self.token_waiting_parts.clone(),
        );
        registry.register(
            "token_refusals",
            "Its requests that were past a limit",
            self.token_refusals.clone(),
        );

        let mut gauge = |name, help, value: f64| registry.register(name, help, ConstGauge::new(value));
        gauge("queue_bytes", "Batches that wait for their commit", levels.queue_bytes as f64);
        gauge("intake_bytes", "Requests that are being read", levels.intake_bytes as f64);
        gauge("cache_bytes", "State of the sessions in memory", levels.cache_bytes as f64);
        let troubles = store.troubles();
        gauge(
            "damaged_sessions",
            "Sessions that are known to have lost events",
            levels.damaged_sessions as f64,
        );
        gauge("damaged_places", "Stretches of the log that cannot be read", troubles.damaged_places as f64);
        gauge(
            "pending_scrubs",
            "Erased sessions whose values are still on disk",
            troubles.pending_scrubs as f64,
        );
        if let Some(version) = levels.policy_version {
            gauge("policy_version", "The version of the policy in force; 0 for none", version as f64);
        }
        if let Some(free) = troubles.free_bytes {
            gauge("disk_free_bytes", "Room on the data folder's disk", free as f64);
        }
        if let Some(time) = store.restoration().time {
            gauge(
                "restored_timestamp_seconds",
                "When parts were last put in doubt",
                time.as_millis() as f64 / 1_000.0,
            );
        }
        let health = store.health().await.ok();
        gauge("store_writable", "1 while the store takes writes", f64::from(health.is_some()));
        if let Some(health) = health {
            let age = health.oldest_waiting.map_or(0, |since| now().millis_since(since));
            gauge("waiting_parts", "Parts that wait for a person", health.waiting_parts as f64);
            gauge("oldest_waiting_seconds", "Age of the oldest of them", age as f64 / 1_000.0);
            gauge(
                "index_lag_entries",
                "Entries that a restart would index again",
                health.unindexed_entries as f64,
            );
        }

        let lag = Labelled::<String, Gauge>::default();
        let head = store.head().await.or_error()?;
        for (name, position) in store.checkpoints().await.or_error()? {
            lag.get_or_create(&[("checkpoint", name)]).set(head.entries_since(&position).cast_signed());
        }
        registry.register("checkpoint_lag_entries", "Entries of the feed after each named checkpoint", lag);
        register_channels(&mut registry, &store.channels().await.unwrap_or_default());

        let mut text = String::new();
        encode(&mut text, &registry)
            .map_err(|_| Error::new(Reason::Internal, "the metrics could not be written"))?;
        Ok(text)
    }
}

/// As their notifiers last reported them.
fn register_channels(registry: &mut Registry, channels: &[NoticeChannel]) {
    let [held, backlog, lag] = [(); 3].map(|()| Labelled::<String, Gauge>::default());
    let [sent, failures] = [(); 2].map(|()| Labelled::<String, Counter>::default());
    for channel in channels {
        let label = [("channel", channel.name.clone())];
        let lag_ms = channel.oldest_due.map_or(0, |due| now().millis_since(due));
        held.get_or_create(&label).set(channel.is_held(now()).into());
        backlog.get_or_create(&label).set(channel.backlog.cast_signed());
        lag.get_or_create(&label).set((lag_ms / 1_000).cast_signed());
        sent.get_or_create(&label).inc_by(channel.sent);
        failures.get_or_create(&label).inc_by(channel.failures);
    }
    registry.register("notice_channel_held", "1 while a notifier holds the channel", held);
    registry.register("notice_backlog", "Its notices that are yet to be delivered", backlog);
    registry.register("notice_lag_seconds", "Age of the oldest of them", lag);
    registry.register("notices_sent", "Messages that it has delivered", sent);
    registry.register("notice_failures", "Its attempts that have failed", failures);
}
