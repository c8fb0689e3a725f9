//! Runs the channels while it holds their lease, and stands by while another notifier does.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_all;
use interlog_core::LOCAL_ACTOR;
use interlog_core::leases::LEASE;
use interlog_core::model::{Error, HoldChannelsRequest, NoticeChannel, Reason, Result, Role};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::channel::{self, Channel};
use crate::config::Config;
use crate::context::Context;
use crate::desk::Desk;
use crate::failure::Failure;
use crate::ledger::Ledger;

const RENEW_EVERY: Duration = Duration::from_secs(3);
const POLL_EVERY: Duration = Duration::from_secs(2);
/// Changes that come this close together are stored together.
const SAVE_AFTER: Duration = Duration::from_millis(200);
/// Work stops this long before the lease could end.
const MARGIN: Duration = Duration::from_secs(2);

/// Sends notices until `stop` is cancelled, or the ledger refuses the notifier for good.
///
/// Links lead to `site`, unless the file names another. `ready` is cancelled once no later event can be missed,
/// or else once the first attempt at that has failed.
pub async fn run(
    config: Config,
    ledger: Arc<dyn Ledger>,
    site: &str,
    ready: CancellationToken,
    stop: CancellationToken,
) -> Result<()> {
    let context = Arc::new(config.context(ledger, site));
    let keeper = Keeper { config, context, holder: uuid::Uuid::new_v4().to_string(), ready, stop };
    let mut last_remark = String::new();
    while !keeper.stop.is_cancelled() {
        let remark = match keeper.stop.run_until_cancelled(keeper.take()).await {
            None => break,
            Some(Ok(Some(term))) => {
                keeper.serve(term).await.err().map(|error| format!("stopped, since {error}"))
            }
            Some(Ok(None)) => Some("standing by, since another notifier holds these channels".to_owned()),
            Some(Err(error)) if is_for_good(&error) => return Err(error),
            Some(Err(error)) => Some(format!("waiting for the ledger: {error}")),
        };
        if let Some(remark) = remark.filter(|remark| *remark != last_remark) {
            tracing::warn!("notices: {remark}");
            last_remark = remark;
        }
        keeper.ready.cancel();
        keeper.stop.run_until_cancelled(sleep(POLL_EVERY)).await;
    }
    Ok(())
}

struct Keeper {
    config: Config,
    context: Arc<Context>,
    holder: String,
    ready: CancellationToken,
    stop: CancellationToken,
}

/// One stretch of holding the lease.
struct Term {
    /// Each as it was last stored.
    channels: Vec<(Arc<Channel>, NoticeChannel)>,
    /// The lease lasts at least until then.
    ends: Instant,
}

impl Keeper {
    /// `None` if another notifier has any of the channels.
    async fn take(&self) -> Result<Option<Term>> {
        let prefix = check_caller(&self.config, &*self.context.ledger).await?;
        let named = |name: &str| NoticeChannel { name: format!("{prefix}{name}"), ..Default::default() };
        let channels = self.config.channels.iter().map(|channel| named(&channel.name)).collect();
        let request = HoldChannelsRequest { holder: self.holder.clone(), channels, ..Default::default() };
        let mut term = Term { channels: Vec::new(), ends: Instant::now() + LEASE - MARGIN };
        let reply = self.context.ledger.hold_channels(request).await?;
        if !reply.held {
            return Ok(None);
        }
        for (config, stored) in self.config.channels.iter().zip(reply.channels) {
            let channel = Channel::resume(config.clone(), self.context.clone(), stored);
            channel::place_now(&channel).await?;
            term.channels.push((channel.into(), NoticeChannel::default()));
        }
        Ok(self.save(&mut term, false).await?.then_some(term))
    }

    async fn serve(&self, mut term: Term) -> Result<(), Failure> {
        tracing::info!(channels = term.channels.len(), "sending notices");
        let mut workers = start(term.channels.iter().map(|(channel, _)| channel));
        self.ready.cancel();
        let kept = self.stop.run_until_cancelled(self.keep(&mut term)).await;
        workers.shutdown().await;
        if let Some(failure) = kept {
            return Err(failure);
        }
        timeout(RENEW_EVERY, self.save(&mut term, true)).await.map_err(|_| out_of_reach())??;
        Ok(())
    }

    /// Renews the lease and stores what changes, until that fails.
    async fn keep(&self, term: &mut Term) -> Failure {
        let mut changes = Vec::from_iter(term.channels.iter().map(|(channel, _)| channel.state.subscribe()));
        loop {
            let changed = select_all(changes.iter_mut().map(|state| Box::pin(state.changed())));
            timeout_at(term.ends.min(Instant::now() + RENEW_EVERY), changed).await.ok();
            sleep(SAVE_AFTER).await;
            changes.iter_mut().for_each(|state| state.mark_unchanged());
            match timeout_at(term.ends, self.save(term, false)).await {
                Ok(Ok(true)) => {}
                Ok(Ok(false)) => return Failure::outage("another notifier has taken over"),
                Ok(Err(error)) if is_for_good(&error) || Instant::now() >= term.ends => return error.into(),
                Ok(Err(_)) => {}
                Err(_) => return out_of_reach(),
            }
        }
    }

    /// Stores each channel that has changed, and renews or ends the lease. False if it is another's by now.
    async fn save(&self, term: &mut Term, release: bool) -> Result<bool> {
        let names = Vec::from_iter(term.channels.iter().map(|(channel, _)| channel.name.clone()));
        let mut has_renewed = false;
        // One at a time, so that a request stays small however many outboxes are full.
        for (channel, stored) in &mut term.channels {
            let report = channel.report();
            if report != *stored {
                let Some(ends) = self.renew(&names, Some(&report), false).await? else { return Ok(false) };
                (*stored, term.ends, has_renewed) = (report, ends, true);
            }
        }
        if release || !has_renewed {
            let Some(ends) = self.renew(&names, None, release).await? else { return Ok(false) };
            term.ends = ends;
        }
        Ok(true)
    }

    /// Returns until when work may go on.
    async fn renew(
        &self,
        names: &[String],
        report: Option<&NoticeChannel>,
        release: bool,
    ) -> Result<Option<Instant>> {
        let channel = |name: &String| match report {
            Some(report) if report.name == *name => report.clone(),
            _ => NoticeChannel { name: name.clone(), ..Default::default() },
        };
        let (holder, channels, ends) =
            (self.holder.clone(), names.iter().map(channel).collect(), Instant::now() + LEASE - MARGIN);
        let request = HoldChannelsRequest { holder, channels, renew: true, release, ..Default::default() };
        Ok(self.context.ledger.hold_channels(request).await?.held.then_some(ends))
    }
}

/// A reader and a courier for each channel, and a listener for each bot.
fn start<'a>(channels: impl Iterator<Item = &'a Arc<Channel>>) -> JoinSet<()> {
    let (mut workers, mut bots) = (JoinSet::new(), BTreeMap::new());
    for channel in channels {
        workers.spawn(channel::read(channel.clone()));
        workers.spawn(channel::deliver(channel.clone()));
        if let Some(listener) = channel.config.listener() {
            bots.entry(listener.bot()).or_insert((listener, Vec::new())).1.push(channel.clone());
        }
    }
    for (listener, channels) in bots.into_values() {
        if let Some(desk) = Desk::new(channels) {
            workers.spawn(listener.listen(desk));
        }
    }
    workers
}

/// Returns the token's prefix.
pub(crate) async fn check_caller(config: &Config, ledger: &dyn Ledger) -> Result<String> {
    let caller = ledger.get_caller().await?;
    let takes_answers = config.channels.iter().any(|channel| channel.listener().is_some());
    match caller.role {
        Role::Delegate => Ok(caller.session_prefix),
        Role::Admin if !takes_answers || caller.actor == LOCAL_ACTOR => Ok(caller.session_prefix),
        role => Err(Error::new(
            Reason::PermissionDenied,
            format!(
                "a notifier needs the delegate role, and this token's is {role}. Make one with \
                 `interlog token create --name notifier --role delegate`"
            ),
        )),
    }
}

fn is_for_good(error: &Error) -> bool {
    !error.reason.is_transient() && !matches!(error.reason, Reason::Internal | Reason::DataLoss)
}

fn out_of_reach() -> Failure {
    Failure::outage("the ledger is out of reach")
}
