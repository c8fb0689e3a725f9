//! Several servers on one real PostgreSQL. `cargo xtask test postgres` runs these.

mod across;
mod faults;
mod operations;
mod released_sdks;

use interlog_cluster::Cluster;
use interlog_tests::{Server, succeeds};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use crate::cases::{Transport, run_all};
use crate::policy::{outcome, property, refund};
use crate::races::{answers_and_claims_have_one_winner, racers};
use crate::streams::checkers::broken_promises;
use crate::streams::load::Load;

/// The servers are dropped first.
struct Fleet {
    a: Server,
    b: Server,
    database: Cluster,
}

impl Fleet {
    fn start() -> Self {
        Self::start_with(&[])
    }

    fn start_with(flags: &[&str]) -> Self {
        Self::on(Cluster::start().unwrap(), flags)
    }

    /// Both start at once, so they race for the migration.
    fn on(database: Cluster, flags: &[&str]) -> Self {
        let url = database.url();
        let start = || Server::start_with(&[&["--store", &url], flags].concat());
        let (a, b) = std::thread::scope(|scope| {
            let b = scope.spawn(start);
            (start(), b.join().unwrap())
        });
        Self { a, b, database }
    }

    /// Migrates the database, and adds to the session an event with a new field and one of a new type.
    fn store_as_a_later_release(&self, session: &str) {
        let last = self.b.http().append(session, json!([text("later"), text("vote")]))["last_seq"].clone();
        let edit = |back, from, to| {
            format!(
                "UPDATE interlog.entries SET body = replace(body, '{from}', '{to}') WHERE session = '{session}' AND seq = {last} - {back};"
            )
        };
        let field = edit(1, r#""delta":"#, r#""tone":"dry","delta":"#);
        let kind = edit(0, r#""type":"text""#, r#""type":"vote_cast""#);
        self.database.sql(&format!("INSERT INTO interlog.migrations VALUES (99); {field} {kind}")).unwrap();
    }

    /// `interlog token ARGS`
    fn token(&self, args: &[&str]) -> String {
        succeeds(self.a.command(&["token"]).args(args).env("INTERLOG_STORE", self.database.url()))
            .trim()
            .to_owned()
    }
}

fn question(expires_in_ms: Option<u64>) -> Value {
    let data = json!({"call_id": "q", "kind": "prompt", "payload": {"question": "?"}, "expires_in_ms": expires_in_ms});
    json!({"type": "elicitation", "data": data})
}

fn text(id: &str) -> Value {
    json!({"id": id, "type": "text", "data": {"message_id": "m", "delta": id}})
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_case_passes_with_its_steps_alternating_between_two_servers() {
    let fleet = Fleet::start();
    run_all(&[Transport::Http(fleet.a.http()), Transport::grpc(&fleet.b)]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn answers_and_claims_raced_across_servers_have_one_winner() {
    let fleet = Fleet::start();
    answers_and_claims_have_one_winner(&racers(&[&fleet.a, &fleet.b]).await).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL"]
async fn the_promises_hold_while_servers_are_killed_and_the_database_crashes() {
    let mut fleet = Fleet::start_with(&["--heartbeat", "5ms"]);
    let mut load = Load::start(vec![fleet.a.client(), fleet.b.client()]);
    let disturbances: [fn(&mut Fleet); 4] = [
        |fleet| fleet.a.restart(),
        |fleet| {
            fleet.database.crash().unwrap();
            fleet.database.resume().unwrap();
        },
        |fleet| {
            fleet.b.kill();
            fleet.database.crash().unwrap();
            fleet.database.resume().unwrap();
            fleet.b.resume();
        },
        |fleet| {
            let others = "FROM pg_stat_activity WHERE application_name = 'interlog'";
            fleet.database.sql(&format!("SELECT pg_terminate_backend(pid) {others}")).unwrap();
        },
    ];
    for (round, disturb) in disturbances.into_iter().enumerate() {
        load.progress().await;
        if round == 1 {
            load.add_readers();
        }
        block_in_place(|| disturb(&mut fleet));
    }
    load.progress().await;
    let history = load.finish().await;
    assert!(history.acknowledged.len() >= 300);
    assert_eq!(broken_promises(&history), []);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_call_is_claimed_on_any_server_without_the_approvals_that_its_final_arguments_require() {
    let fleet = Fleet::start();
    property::check(&[&fleet.a, &fleet.b], |name, role| {
        fleet.token(&["create", "--name", name, "--role", role])
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_policy_holds_on_every_server_once_it_is_applied() {
    let fleet = Fleet::start();
    let (a, b) = (fleet.a.http(), fleet.b.http());
    for (then, state) in [("deny", "declined"), ("ask", "pending"), ("allow", "running")].repeat(3) {
        a.text("PUT", "/v1/policy", &format!("[[rule]]\nname = 'r'\nthen = '{then}'"));
        assert_eq!(outcome(&b, "s", json!([refund(1)])), state);
    }
    // As a later release might leave it.
    fleet
        .database
        .sql(r#"INSERT INTO interlog.policies VALUES (10, '{"version": 10, "text": "[budgets]"}')"#)
        .unwrap();
    interlog_tests::eventually("it fails closed", || (b.text("GET", "/healthz", "").0 == 503).then_some(()));
    assert_eq!(outcome(&b, "s", json!([refund(1)])), "503 UNAVAILABLE");
    interlog_tests::eventually("the doctor says so", || {
        let (code, found) = crate::cli::doctor::doctor(&fleet.b, &["--retry-for", "0s"]);
        (code == 1 && found.contains("takes no appends")).then_some(())
    });
    a.text("PUT", "/v1/policy", "# none");
    assert_eq!(outcome(&b, "s", json!([refund(1)])), "running");
}
