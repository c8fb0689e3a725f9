//! The PostgreSQL store on a real server. `cargo xtask test postgres` runs these.

use std::time::Duration;

use futures_util::future::join_all;
use interlog_cluster::Cluster;

use super::{Address, Options, Postgres};
use crate::Token;
use crate::backend::{
    Change, Changes, Entry, Log, Operations, Queries, SessionQuery, WaitingQuery, Write, Written,
};
use crate::contract::sample::*;
use crate::contract::{Harness, contract};
use crate::error::StoreError;

struct Database(Cluster);

impl Default for Database {
    fn default() -> Self {
        Self(Cluster::start().unwrap())
    }
}

impl Database {
    async fn connect(&self, options: Options) -> Result<Postgres, StoreError> {
        Postgres::connect(Address::parse(&self.0.url()).unwrap(), options).await
    }

    /// A connection that has taken a lock, until it is dropped.
    async fn holding(&self, lock: &str) -> tokio_postgres::Client {
        let (client, connection) =
            tokio_postgres::connect(&self.0.url(), tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        client.batch_execute(&format!("BEGIN; {lock}")).await.unwrap();
        client
    }
}

impl Harness for Database {
    type Store = Postgres;

    async fn open(&self) -> Postgres {
        self.connect(Options::default()).await.unwrap()
    }

    async fn add_token(&self, token: Token) {
        self.open().await.add_token(token).await.unwrap();
    }
}

contract!(Database, #[ignore = "needs PostgreSQL"]);

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn stores_that_start_together_migrate_once_and_refuse_a_newer_schema() {
    let database = Database::default();
    // Whatever the defaults, a store must see what the one before it has made.
    database.0.sql("ALTER SYSTEM SET default_transaction_isolation = serializable").unwrap();
    database.0.sql("SELECT pg_reload_conf()").unwrap();
    let stores = join_all((0..6).map(|_| database.open())).await;
    assert!(stores.iter().all(|store| store.identity() == stores[0].identity()));
    assert_eq!(database.0.sql("SELECT version FROM interlog.migrations").unwrap(), "1\n2\n3");

    database.0.sql("INSERT INTO interlog.migrations VALUES (99)").unwrap();
    let refusal = database.connect(Options::default()).await.unwrap_err().to_string();
    assert!(refusal.contains("schema version 99") && refusal.contains("Upgrade"), "{refusal}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn every_write_waits_for_the_sync_whatever_the_default_becomes_and_never_for_less() {
    let database = Database::default();
    let store = database.open().await;
    let spy = |table| {
        format!(
            "CREATE CONSTRAINT TRIGGER spy AFTER INSERT OR UPDATE OR DELETE ON interlog.{table}
            INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION spy();"
        )
    };
    let note = "CREATE TABLE seen (name text, setting text);
        CREATE FUNCTION spy() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN INSERT INTO seen VALUES (TG_TABLE_NAME, current_setting('synchronous_commit')); RETURN NULL; END $$;";
    database
        .0
        .sql(&[note.to_owned(), ["entries", "checkpoints", "notes"].map(spy).concat()].concat())
        .unwrap();
    for (default, expected) in [("off", "on"), ("remote_apply", "remote_apply")] {
        database.0.sql(&format!("ALTER SYSTEM SET synchronous_commit = {default}")).unwrap();
        database.0.sql("DELETE FROM seen; SELECT pg_reload_conf()").unwrap();
        while database.0.sql("SHOW synchronous_commit").unwrap() != default {}
        put(&store, events(default, [1])).await;
        erase(&store, default).await;
        store.set_checkpoint("c", Some(store.head().await.unwrap())).await.unwrap();
        store.set_checkpoint("c", None).await.unwrap();
        store.edit_notes(Box::new(|_| ())).await.unwrap();
        let seen = database.0.sql("SELECT setting, count(*) FROM seen GROUP BY setting").unwrap();
        assert_eq!(seen, format!("{expected}|6"));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_feed_skips_no_commit_that_ends_after_a_later_one() {
    let database = Database::default();
    let store = database.open().await;
    assert_ne!(store.partition("slow"), store.partition("quick"));
    put(&store, events("slow", [1])).await;
    let start = store.head().await.unwrap();
    // The commit has its positions and its number by the time that it needs this row.
    let lock = database.holding("SELECT FROM interlog.sessions FOR UPDATE").await;
    let overtake = async {
        while database.0.sql("SELECT last_value FROM interlog.commits").unwrap() != "2" {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        put(&store, events("quick", [1])).await;
        let page = store.feed(&start, ALL).await.unwrap();
        drop(lock);
        page
    };
    let ((), early) = tokio::join!(put(&store, vec![adoption("slow", 2, "p")]), overtake);
    let late = store.feed(&early.next, ALL).await.unwrap();
    let seen: Vec<_> = decoded(early).into_iter().chain(decoded(late)).map(|(_, entry)| entry).collect();
    assert_eq!(seen, [event("quick", 1), adoption("slow", 2, "p")].map(|event| Entry::Event(event.into())));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_large_group_over_every_partition_is_stored_but_for_its_conflicts() {
    let database = Database::default();
    let store = database.open().await;
    let first = |number: u64| if number.is_multiple_of(50) { 2 } else { 1 };
    let group = (0..300).map(|number| write(events(&number.to_string(), first(number)..6)));
    let outcome = |number| if first(number) == 1 { Written::Stored } else { Written::Conflict };
    assert_eq!(commit(&store, group.collect()).await.unwrap(), (0..300).map(outcome).collect::<Vec<_>>());
    let feed = whole_feed(&store).await;
    assert_eq!(feed.len(), 294 * 5);
    assert_eq!(feed_after(&store, store.head().await.unwrap().beginning(), 40).await, feed);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_commit_that_cannot_have_its_lock_times_out_and_the_next_one_works() {
    let database = Database::default();
    let store =
        database.connect(Options { timeout: Duration::from_secs(3), ..Options::default() }).await.unwrap();
    let lock = database.holding("SELECT FROM interlog.heads FOR UPDATE").await;
    assert!(matches!(commit(&store, vec![write(events("a", [1]))]).await, Err(StoreError::Database { .. })));
    assert_eq!(read_all(&store, "a").await, []);
    drop(lock);
    put(&store, events("a", [1])).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_store_hears_what_others_did_and_that_the_database_restarted() {
    let mut database = Database::default();
    let (here, there) = (database.open().await, database.open().await);
    let change = |last_seq, has_ended, is_an_asking_subagent| {
        Changes::Sessions(vec![Change {
            session: "child".into(),
            last_seq,
            has_ended,
            is_an_asking_subagent,
        }])
    };
    put(&here, events("own", [1])).await;
    put(&there, vec![adoption("child", 1, "p"), question("child", 2, 5, None)]).await;
    assert_eq!(here.changes().await, change(Some(2), false, true));
    erase(&there, "child").await;
    assert_eq!(here.changes().await, change(None, true, false));
    database.0.crash().unwrap();
    database.0.resume().unwrap();
    assert_eq!(here.changes().await, Changes::Unknown);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_prefix_is_never_a_pattern() {
    let database = Database::default();
    let store = database.open().await;
    for session in ["a%", "a_b", "a\\", "ab", "a'; --", "a\u{10FFFF}\u{10FFFF}z"] {
        put(&store, vec![question(session, 1, 1, None)]).await;
    }
    for (prefix, count) in
        [("a", 6), ("a%", 1), ("a_", 1), ("a\\", 1), ("a'", 1), ("a\u{10FFFF}", 1), ("a\0", 0)]
    {
        let after = Some((at(0), "\0".to_owned()));
        let sessions =
            store.sessions(SessionQuery { prefix: prefix.into(), after, limit: 9, ..Default::default() });
        let waiting = store.waiting(WaitingQuery { prefix: prefix.into(), limit: 9, ..Default::default() });
        assert_eq!((sessions.await.unwrap().len(), waiting.await.unwrap().len()), (count, count), "{prefix}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_split_commit_that_fails_in_part_is_never_said_to_be_untried() {
    let database = Database::default();
    let store =
        database.connect(Options { timeout: Duration::from_secs(3), ..Options::default() }).await.unwrap();
    let held = format!("SELECT FROM interlog.heads WHERE partition = {} FOR UPDATE", store.partition("slow"));
    let _lock = database.holding(&held).await;
    let group = ["slow", "quick"].map(|session| write(events(session, 1..=300)));
    assert!(!commit(&store, group.into()).await.unwrap_err().is_untried());
    assert_eq!((read_all(&store, "slow").await.len(), read_all(&store, "quick").await.len()), (0, 300));
    let Changes::Sessions(changes) = store.changes().await else { panic!("the database has not restarted") };
    assert_eq!((changes[0].session.as_str(), changes[0].last_seq), ("quick", Some(300)));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn any_store_purges_the_events_that_a_tombstone_has_left() {
    let database = Database::default();
    let (crashed, other) = (database.open().await, database.open().await);
    put(&crashed, events("a", 1..=3)).await;
    commit(&crashed, vec![Write::Tombstone(erasure("a"))]).await.unwrap();
    let holding =
        || database.0.sql("SELECT count(*) FROM interlog.entries WHERE body LIKE '%secret%'").unwrap();
    assert_eq!(holding(), "3");
    other.purge().await.unwrap();
    assert_eq!(holding(), "0");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_running_store_writes_nothing_once_a_later_one_has_migrated() {
    let database = Database::default();
    let store = database.open().await;
    put(&store, events("a", [1])).await;
    database.0.sql("INSERT INTO interlog.migrations VALUES (99)").unwrap();
    let check = Write::Events { session: "a".into(), after_seq: 1, events: Vec::new() };
    for write in [write(events("a", [2])), check, Write::Tombstone(erasure("a"))] {
        assert!(matches!(commit(&store, vec![write]).await, Err(StoreError::NewerSchema)));
    }
    assert!(matches!(store.revoke_token("ops", at(1)).await, Err(StoreError::NewerSchema)));
    assert!(matches!(store.check().await, Err(StoreError::NewerSchema)));
    assert_eq!(read_all(&store, "a").await, events("a", [1]));

    let (token, _) = Token::issue(interlog_core::Caller::local(), at(1), None);
    let limited = serde_json::to_string(&[token]).unwrap().replace('{', r#"{"tools": [], "#);
    database.0.sql(&format!("UPDATE interlog.ledger SET tokens = '{limited}'")).unwrap();
    assert!(matches!(super::Status::read(&store.database).await, Err(StoreError::NewerSchema)));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_statements_of_a_schema_1_server_are_refused_with_the_cure() {
    let database = Database::default();
    database.open().await;
    let append = format!("SELECT * FROM interlog.append({})", ["NULL"; 23].join(", "));
    for statement in
        [&append, "SELECT uuid_send(epoch) AS epoch, tokens FROM interlog.ledger WHERE is_the_one"]
    {
        let refusal = format!("{:#}", database.0.sql(statement).unwrap_err());
        assert!(refusal.contains("Upgrade it"), "{refusal}");
    }
}
