//! The channels of notices.

use interlog_core::leases::ChannelChange;
use interlog_core::model::{HoldChannelsRequest, NoticeChannel, Reason, Time};

use super::Harness;
use crate::backend::{ChannelsEdited, Operations};

/// With a state it renews.
fn hold(holder: &str, names: &[&str], state: Option<&str>) -> ChannelChange {
    let channel = |name: &&str| NoticeChannel {
        name: name.to_string(),
        state: state.map(Into::into),
        ..Default::default()
    };
    let channels = names.iter().map(channel).collect();
    let request = HoldChannelsRequest { holder: holder.into(), channels, ..Default::default() };
    ChannelChange::Hold(HoldChannelsRequest { renew: state.is_some(), ..request })
}

async fn at(second: u64, store: &impl Operations, change: ChannelChange) -> ChannelsEdited {
    store.edit_channels(change, Time::from_millis(second * 1_000)).await.unwrap()
}

pub async fn one_notifier_holds_a_channel_and_the_next_gets_its_state(harness: impl Harness) {
    let (store, forget) = (harness.open().await, || ChannelChange::Forget("a".into()));
    assert!(at(100, &store, hold("one", &["a"], None)).await.unwrap().held);
    assert!(at(105, &store, hold("one", &["a"], Some("é\0"))).await.unwrap().held);
    assert!(!at(116, &store, hold("two", &["b", "a"], None)).await.unwrap().held);
    assert_eq!(store.channels().await.unwrap().len(), 1, "it is all or none");
    assert_eq!(at(116, &store, forget()).await.unwrap_err().reason, Reason::InvalidRequest);

    assert!(at(117, &store, hold("two", &["b", "a"], None)).await.unwrap().held);
    assert!(!at(200, &store, hold("one", &["a"], Some("stale"))).await.unwrap().held);
    let store = harness.reopen(store).await;
    let taken = at(10, &store, hold("three", &["a"], None)).await.unwrap();
    assert!(taken.held, "a clock that has gone back keeps no lease alive");
    assert_eq!(taken.channels[0].state.as_deref(), Some("é\0"));

    at(30, &store, forget()).await.unwrap();
    assert_eq!(at(30, &store, forget()).await.unwrap_err().reason, Reason::NotFound);
    assert_eq!(Vec::from_iter(store.channels().await.unwrap().into_iter().map(|it| it.name)), ["b"]);
}
