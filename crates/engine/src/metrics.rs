//! Figures for Prometheus.

use std::time::Duration;

use interlog_core::model::{AppendResponse, Error, Reason, Result};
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
    pub async fn render(
        &self,
        store: &dyn Backend,
        queue_bytes: usize,
        cache_bytes: usize,
    ) -> Result<String> {
        let mut registry = Registry::with_prefix("interlog");
        registry.register("appends", "Batches, by OK or the reason of their error", self.appends.clone());
        registry.register("events", "Events stored", self.events.clone());
        registry.register("commit_seconds", "Time to write and sync a group", self.commit_seconds.clone());
        registry.register("subscribers", "Open streams", self.subscribers.clone());

        let mut gauge = |name, help, value: f64| registry.register(name, help, ConstGauge::new(value));
        gauge("queue_bytes", "Batches that wait for their commit", queue_bytes as f64);
        gauge("cache_bytes", "State of the sessions in memory", cache_bytes as f64);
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

        let mut text = String::new();
        encode(&mut text, &registry)
            .map_err(|_| Error::new(Reason::Internal, "the metrics could not be written"))?;
        Ok(text)
    }
}
