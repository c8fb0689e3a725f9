//! The file of tokens.

use interlog_core::{Caller, Role};

use super::*;
use crate::backend::Access;
use crate::contract::sample::at;
use crate::embedded::tokens::{FRESH, add, list, revoke};

fn token(name: &str, now: u64, expires: Option<u64>) -> Token {
    Token::issue(Caller::new(name, Role::Agent), at(now), expires.map(at)).0
}

#[tokio::test]
async fn tokens_can_be_made_before_the_ledger_and_revoked_beside_it() {
    let data: Data = Data::default();
    assert_eq!(list(&data.path).unwrap(), []);
    assert!(revoke(&data.path, "ci", at(1)).is_err() && !data.path.exists());
    add(&data.path, token("ci", 1, None)).unwrap();
    let store = data.open().await;
    assert!(store.token_records().await.unwrap()[0].is_active(at(2)));
    revoke(&data.path, "ci", at(2)).unwrap();
    assert_eq!(store.token_records().await.unwrap()[0].revoked_at, Some(at(2)));
    assert!(revoke(&data.path, "ci", at(3)).unwrap_err().to_string().contains("no active token"));
}

#[test]
fn an_active_name_is_unique_and_the_ledgers_own_are_refused() {
    let data: Data = Data::default();
    add(&data.path, token("ci", 1, Some(10))).unwrap();
    for name in ["ci", "ledger", "local", "", "a\nb"] {
        assert!(matches!(add(&data.path, token(name, 5, None)), Err(StoreError::Refused(_))), "{name}");
    }
    add(&data.path, token("ci", 10, None)).unwrap();
    revoke(&data.path, "ci", at(11)).unwrap();
    add(&data.path, token("ci", 12, None)).unwrap();
    assert_eq!(list(&data.path).unwrap().len(), 3);
}

#[test]
fn tokens_added_at_once_are_all_kept() {
    let data: Data = Data::default();
    std::thread::scope(|scope| {
        for number in 0..8 {
            let path = &data.path;
            scope.spawn(move || add(path, token(&format!("t{number}"), 1, None)).unwrap());
        }
    });
    assert_eq!(list(&data.path).unwrap().len(), 8);
}

#[tokio::test]
async fn a_damaged_or_vanished_file_lets_nobody_in() {
    let harms: [fn(&Path); 3] = [
        |file| fs::write(file, "").unwrap(),
        |file| fs::write(file, r#"{"version":1}"#).unwrap(),
        |file| fs::remove_file(file).unwrap(),
    ];
    for harm in harms {
        let (data, store) = Data::<true>::with_events(1).await;
        add(&data.path, token("ci", 1, None)).unwrap();
        assert_eq!(store.token_records().await.unwrap().len(), 1);
        harm(&data.path.join("tokens.json"));
        std::thread::sleep(FRESH);
        assert!(matches!(store.token_records().await, Err(StoreError::TokensLost { .. })));
        assert!(matches!(list(&data.path), Err(StoreError::TokensLost { .. })));
        store.close().await.unwrap();
        assert!(matches!(data.refusal(), StoreError::TokensLost { .. }));

        fs::remove_file(data.path.join("tokens.json")).ok();
        add(&data.path, token("new", 2, None)).unwrap();
        assert_eq!(data.open().await.token_records().await.unwrap()[0].name, "new");
    }
}
