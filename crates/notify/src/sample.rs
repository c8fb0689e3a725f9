//! One sample to each channel, to find out what is wrong before it matters.

use std::sync::Arc;

use futures_util::future::join_all;
use interlog_core::model::{Notice, NoticeData, NoticeType, PartKind, Result};

use crate::card::Card;
use crate::config::{ChannelConfig, Config};
use crate::context::Context;
use crate::failure::Failure;
use crate::keeper::check_caller;
use crate::ledger::Ledger;
use crate::people::Directory;
use crate::services::{Outlet, People};

/// What became of one channel's sample.
#[derive(Debug)]
#[non_exhaustive]
pub struct Sample {
    /// The channel's name.
    pub channel: String,
    /// Where it went, or why it did not. Either is safe to print.
    pub outcome: Result<String, String>,
}

/// Also says whether the ledger would let this notifier run. The samples go out either way, and nothing is stored.
pub async fn send_samples(config: &Config, ledger: Arc<dyn Ledger>, site: &str) -> (Result<()>, Vec<Sample>) {
    let context = &config.context(ledger, site);
    let known = check_caller(config, &*context.ledger).await.map(drop);
    let of_ledger = if known.is_ok() { context.directory().await.ok() } else { None };
    let directory = &of_ledger.unwrap_or_else(|| context.directory_of_file().into());
    let samples = config.channels.iter().map(async |channel| Sample {
        channel: channel.name.clone(),
        outcome: send(channel, context, directory).await.map_err(|failure| failure.cause),
    });
    (known, join_all(samples).await)
}

async fn send(channel: &ChannelConfig, context: &Context, directory: &Directory) -> Result<String, Failure> {
    let id = uuid::Uuid::new_v4().simple().to_string();
    let People { audience, messenger, .. } = match &channel.outlet {
        Outlet::People(people) => people,
        Outlet::Webhook(webhook) => {
            let data = NoticeData { kind: PartKind::Tool, link: context.links.inbox(), ..Default::default() };
            webhook.send(&Notice::new(format!("msg_{id}"), NoticeType::Test, crate::now(), data)).await?;
            return Ok(webhook.host().to_owned());
        }
    };
    let mut addresses = Vec::from_iter(audience.fixed.iter().chain(&audience.otherwise).map(String::as_str));
    if audience.approvers && addresses.is_empty() {
        let nobody =
            || Failure::outage(format!("nobody in `[people]` can be reached by {}", audience.service));
        addresses.push(directory.addresses(audience.service).next().ok_or_else(nobody)?);
    }
    let card = Card::plain("This is a test of Interlog's notices. Nothing waits for you", &context.links);
    for to in &addresses {
        messenger.post(to, &id, &card).await?;
    }
    if let Some(listener) = channel.listener() {
        listener.check().await?;
    }
    Ok(addresses.join(", "))
}
