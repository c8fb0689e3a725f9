//! Telling the ledger how far a running call is, without slowing or failing the call.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use interlog_core::Limits;
use interlog_core::model::{Amount, Reason, ToolProgress, Usage};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::{Api, Meter};

/// What is reported within this time after an event goes into the next one.
const PAUSE: Duration = Duration::from_millis(250);

/// How long the end of a call waits for its last report.
const PATIENCE: Duration = Duration::from_secs(10);

/// Reports on one running call. No method but [`Reporter::finish`] waits, and none fails: reports are joined and
/// sent from a task, and if the ledger refuses one, it is logged and the rest are dropped. Clones share it.
#[derive(Debug, Clone)]
pub struct Reporter(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    api: Api,
    session: String,
    runtime: Handle,
    state: Mutex<State>,
    meter: Meter,
    /// True once nothing more is to be reported. The task that sends holds the only receiver.
    is_over: watch::Sender<bool>,
}

#[derive(Debug, Default)]
struct State {
    /// The call's name and its whole status, with the output that is yet to be sent.
    next: ToolProgress,
    has_news: bool,
    is_sending: bool,
    output_bytes: usize,
}

impl Api {
    /// For a part that is running, and the worker that claimed it, if any did. Call it on a tokio runtime.
    pub fn reporter(&self, session: &str, part: u64, worker: Option<String>) -> Reporter {
        let next = ToolProgress { part: Some(part), worker, ..ToolProgress::default() };
        Reporter(Arc::new(Shared {
            api: self.clone(),
            session: session.to_owned(),
            runtime: Handle::current(),
            state: Mutex::new(State { next, ..State::default() }),
            meter: Meter::default(),
            is_over: watch::Sender::new(false),
        }))
    }
}

impl Reporter {
    /// Says what the call is doing.
    pub fn message(&self, message: impl Into<String>) {
        self.report(|state| state.next.message = Some(message.into()));
    }

    /// Says how much is done, and of how much if that is known. An amount that is negative or not finite is left out.
    pub fn amount(&self, done: f64, total: Option<f64>) {
        let sound = |amount: f64| (amount.is_finite() && amount >= 0.0).then_some(Amount(amount));
        self.report(|state| (state.next.done, state.next.total) = (sound(done), total.and_then(sound)));
    }

    /// Adds to its partial output. What goes past the ledger's limit for one call is left out.
    pub fn output(&self, text: &str) {
        let room = Limits::PARTIAL_OUTPUT_BYTES.saturating_sub(self.0.state.lock().output_bytes);
        let (fitting, _) = text.split_at(text.floor_char_boundary(room));
        if !fitting.is_empty() {
            self.report(|state| {
                state.output_bytes += text.len();
                state.next.output.get_or_insert_default().push_str(fitting);
            });
        }
    }

    /// Adds to what the call has used up. `amount` is a number of any type, and counts as the decimal that it
    /// prints as. [`Turn::run`](crate::Turn::run) records the sums with the call's end, also if it fails.
    pub fn add_usage(&self, name: impl Into<String>, amount: impl Display) {
        self.0.meter.add(name.into(), amount);
    }

    /// The sums of what [`Reporter::add_usage`] was given.
    pub fn usage(&self) -> Usage {
        self.0.meter.sums()
    }

    /// Takes no more reports, and waits up to ten seconds until the last is stored. Call it before ending the call.
    pub async fn finish(&self) {
        self.0.is_over.send_replace(true);
        timeout(PATIENCE, self.0.is_over.closed()).await.ok();
    }

    fn report(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.0.state.lock();
        if !*self.0.is_over.borrow() {
            change(&mut state);
            state.has_news = true;
            if !std::mem::replace(&mut state.is_sending, true) {
                self.0.runtime.spawn(self.0.clone().send(self.0.is_over.subscribe()));
            }
        }
    }
}

impl Shared {
    async fn send(self: Arc<Self>, mut is_over: watch::Receiver<bool>) {
        while let Some(report) = self.take() {
            let part = report.part;
            if let Err(error) = self.api.record(&self.session, report).await {
                if error.reason != Reason::AlreadySettled {
                    tracing::warn!(session = self.session, part, reason = %error.reason, "a call's progress is not recorded");
                }
                self.is_over.send_replace(true);
                return;
            }
            tokio::select! {
                () = sleep(PAUSE) => {}
                _ = is_over.wait_for(|is_over| *is_over) => {}
            }
        }
    }

    fn take(&self) -> Option<ToolProgress> {
        let mut state = self.state.lock();
        state.is_sending = std::mem::take(&mut state.has_news);
        let output = state.next.output.take();
        state.is_sending.then(|| ToolProgress { output, ..state.next.clone() })
    }
}
