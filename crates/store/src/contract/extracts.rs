//! Extracts.

use std::sync::Arc;

use interlog_core::analysis::Extract;

use super::Harness;
use super::sample::*;
use crate::backend::{Extracts, Half, Log, Operations, Span, Write};

fn extract(session: &str, rows: &str) -> Arc<Extract> {
    Arc::new(Extract {
        sessions: vec![session.into()],
        latest: at(3),
        rows: rows.into(),
        text: secret(session).into(),
    })
}

pub async fn an_extract_is_kept_until_a_purge_reaches_its_session(harness: impl Harness) {
    let store = harness.open().await;
    let from = store.head().await.unwrap();
    put(&store, events("a", 1..=3)).await;
    let span = Span { from, to: store.head().await.unwrap(), latest: at(3) };
    put(&store, events("b", 1..=3)).await;
    let longer = Span { to: store.head().await.unwrap(), ..span.clone() };

    assert!(store.keep_extract(&span, extract("a", "old")).await.unwrap());
    assert!(store.keep_extract(&span, extract("a", "new")).await.unwrap());
    assert!(!store.keep_extract(&longer, extract("b", "cut otherwise")).await.unwrap());
    let store = harness.reopen(store).await;
    assert_eq!(store.catalog().await.unwrap().spans, std::slice::from_ref(&span));
    assert_eq!(store.extract(&span, Half::Rows).await.unwrap().unwrap(), b"new");
    assert_eq!(store.extract(&span, Half::Text).await.unwrap().unwrap(), secret("a").as_bytes());
    assert_eq!(store.extract(&longer, Half::Rows).await.unwrap(), None);

    commit(&store, vec![Write::Tombstone(erasure("a"))]).await.unwrap();
    assert_eq!(store.catalog().await.unwrap().erased, ["a".to_owned()].into());
    store.purge().await.unwrap();
    assert!(!store.keep_extract(&span, extract("a", "made before the erasure")).await.unwrap());
    assert_eq!(store.catalog().await.unwrap(), Default::default());
    assert_eq!(store.extract(&span, Half::Text).await.unwrap(), None);
}
