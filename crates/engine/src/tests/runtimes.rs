//! One engine, called from runtimes that end.

use super::*;

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_caller_whose_runtime_ends_in_the_middle_of_a_commit_holds_up_nobody() {
    let (engine, store) = start(Config::DEFAULT).await;
    let closed = store.commit_gate.write().await;
    let impatient = || {
        runtime().block_on(async {
            let _appending = append(&engine, "s", json!([question()]));
            until(|| store.commits.load(SeqCst) == 1).await;
        });
    };
    std::thread::scope(|scope| scope.spawn(impatient).join().unwrap());
    drop(closed);
    let stored = tokio::time::timeout(Duration::from_secs(60), part(&engine, "s", 1, 0));
    assert!(stored.await.unwrap().is_waiting());
}

#[test]
fn once_the_ledgers_own_runtime_has_ended_nobody_waits_for_a_commit() {
    let (home, other) = (runtime(), runtime());
    let (engine, _store) = home.block_on(start(Config::DEFAULT));
    let (stranded,) = other.block_on(queued(&engine, "s", json!([question()])));
    drop(home);
    other.block_on(async {
        let calls = async {
            for refusal in [stranded.await, append(&engine, "s", json!([question()])).await] {
                assert_eq!(refusal.unwrap_err().reason, Reason::Unavailable);
            }
            engine.list_tools(&Principal::local(), "s").await.unwrap();
        };
        tokio::time::timeout(Duration::from_secs(60), calls).await.unwrap();
    });
}

#[test]
fn no_reader_waits_for_a_commit_that_ended_with_the_ledgers_own_runtime() {
    let (home, other) = (runtime(), runtime());
    let (engine, store) = home.block_on(start(Config::DEFAULT));
    let _closed = store.commit_gate.try_write().unwrap();
    let (stranded,) = other.block_on(queued(&engine, "s", json!([question()])));
    home.block_on(until(|| store.commits.load(SeqCst) == 1));
    drop(home);
    other.block_on(async {
        assert_eq!(stranded.await.unwrap_err().reason, Reason::OutcomeUnknown);
        let caller = Principal::local();
        tokio::time::timeout(Duration::from_secs(60), engine.list_tools(&caller, "s"))
            .await
            .unwrap()
            .unwrap();
    });
}
