//! The tokens and the audit log.

use interlog_core::access::{TokenChange, TokenRecord};
use interlog_core::model::{self, AuditAction, AuditRecord, CreateTokenRequest, Reason};
use interlog_core::{Caller, Role};

use super::Harness;
use super::sample::at;
use crate::Token;
use crate::backend::{Access, TokenEdit};

pub async fn a_new_token_shows_at_once(harness: impl Harness) {
    let store = harness.open().await;
    assert_eq!(*store.token_records().await.unwrap(), []);
    let (token, _) = Token::issue(Caller::new("ci", Role::Agent), at(1), None);
    harness.add_token(token.clone()).await;
    assert_eq!(*store.token_records().await.unwrap(), [token.into()]);
}

pub async fn a_change_of_tokens_is_recorded_and_a_refusal_is_not(harness: impl Harness) {
    let store = harness.open().await;
    let request =
        CreateTokenRequest { own_sessions: true, ..CreateTokenRequest::new("ci", model::Role::Agent) };
    let token = TokenRecord::new(request, "hash".into(), at(1));
    let add = || store.edit_tokens(TokenEdit(TokenChange::Add(token.clone()), "root".into(), at(1)));
    assert_eq!(add().await.unwrap().unwrap(), std::slice::from_ref(&token));
    assert_eq!(add().await.unwrap().unwrap_err().reason, Reason::IdConflict);

    let store = harness.reopen(store).await;
    assert_eq!(*store.token_records().await.unwrap(), [token]);
    let record = AuditRecord::new(at(1), "root", AuditAction::TokenCreated, "ci", "agent, its own sessions");
    assert_eq!(store.records(u64::MAX, 9).await.unwrap(), [AuditRecord { number: 1, ..record }]);
}

pub async fn the_latest_import_marks_a_session(harness: impl Harness) {
    let store = harness.open().await;
    let record = |by, action, session| AuditRecord::new(at(1), by, action, session, "two\nlines");
    store.add_records(vec![record("ana", AuditAction::SessionErased, "c")]).await.unwrap();
    assert!(!store.has_imports().await.unwrap());
    let imports = [("ana", "a"), ("ana", "b"), ("bo", "a")];
    store
        .add_records(imports.map(|(by, to)| record(by, AuditAction::SessionImported, to)).into())
        .await
        .unwrap();
    assert!(store.has_imports().await.unwrap());

    let store = harness.reopen(store).await;
    let found = store.imports(&["a", "c"]).await.unwrap();
    assert_eq!((found.len(), found["a"].by.as_str()), (1, "bo"));
    let page = store.records(4, 2).await.unwrap();
    assert_eq!(Vec::from_iter(page.iter().map(|it| (it.number, it.subject.as_str()))), [(3, "b"), (2, "a")]);
}
