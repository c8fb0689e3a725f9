//! A ledger that has gone back in time.

use interlog_tests::{Server, succeeds};

use super::*;
use crate::cli::job::Shell;

/// An approved call and one that waits, and elsewhere a standing approval.
pub fn fill(http: &Http) {
    http.append("idle", json!([pay(1), accept(1), claim(1, "first")]));
    http.append("s", json!([pay(1), pay(2), accept(1)]));
}

pub fn assert_in_doubt(http: &Http) {
    assert_eq!(part(http, "s", 1)["state"], "unknown");
    assert_eq!(refusal(http, "s", claim(1, "second")), "NOT_APPROVED");
    let waiting = part(http, "s", 2);
    assert!(waiting["state"] == "pending" && waiting["restored_at"].is_string(), "{waiting}");
    assert_eq!(http.get("/v1/sessions/s")["last_seq"], 4);
    let mut again = pay(1);
    again["data"]["reuse_approval"] = true.into();
    assert_eq!(http.append("idle", json!([again]))["results"][0]["state"], "pending");
}

fn backed_up() -> Server {
    let server = Server::start();
    fill(&server.http());
    succeeds(server.command(&["backup"]).arg(server.path("backup")));
    server
}

/// On the same port.
fn go_back(server: &mut Server, flags: &[&str]) {
    server.kill();
    std::fs::remove_dir_all(server.data()).unwrap();
    succeeds(server.command(&["restore"]).arg(server.path("backup")).args(flags));
    server.resume();
}

/// The id of the frame that says that a new watch has caught up.
fn resume_id(server: &Server) -> String {
    let mut frames = server.http().stream("/v1/sessions/s/watch?with_epoch=true");
    frames.find(|(_, frame)| frame.get("caught_up").is_some()).unwrap().0.unwrap()
}

fn first_frame(server: &Server, id: &str) -> Value {
    server.http().with("last-event-id", id).stream("/v1/sessions/s/watch?with_epoch=true").next().unwrap().1
}

#[test]
fn a_call_that_ran_after_the_backup_cannot_be_claimed_again_and_cards_say_so() {
    let mut server = backed_up();
    server.http().append("s", json!([claim(1, "first")]));
    go_back(&mut server, &[]);
    assert_in_doubt(&server.http());
    server.restart();
    assert_in_doubt(&server.http());
    for shown in [server.http().text("GET", "/", "").1, server.sh(&["show", "s"]).ok()] {
        assert!(shown.contains("may have been answered and run"), "{shown}");
    }

    succeeds(server.command(&["backup", "--force"]).arg(server.path("backup")));
    go_back(&mut server, &["--nothing-lost"]);
    assert_in_doubt(&server.http());
    server.http().append("s", json!([accept(2), claim(2, "first")]));
}

#[test]
fn a_planned_move_keeps_everything_as_it_was() {
    let mut server = backed_up();
    let (view, id) = (server.http().get("/v1/sessions/s"), resume_id(&server));
    go_back(&mut server, &["--nothing-lost"]);
    assert_eq!(server.http().get("/v1/sessions/s"), view);
    assert_eq!(first_frame(&server, &id), json!({"caught_up": {"seq": 3}}));
    server.http().append("s", json!([claim(1, "first")]));
}

#[test]
fn a_watch_that_is_resumed_across_a_restore_starts_afresh() {
    let mut server = backed_up();
    let mut watch = server.job(&["watch", "s", "--json"]);
    server.http().append("s", json!([claim(1, "first")]));
    watch.stdout.expect("first");
    let (id, form) = (resume_id(&server), server.http().text("GET", "/sessions/s/parts/2", "").1);
    go_back(&mut server, &[]);

    assert_eq!(first_frame(&server, &id)["snapshot"]["parts"][0]["state"], "unknown");
    assert_eq!(server.http().stream("/v1/sessions/s/watch").next().unwrap().0.as_deref(), Some("4"));
    watch.stderr.expect("Starting afresh");
    watch.stdout.expect(r#""state":"unknown""#);

    let epoch = id.split_once(':').unwrap().0;
    assert!(form.contains(&format!(r#"name="epoch" value="{epoch}""#)));
    let browser =
        server.http().with("origin", server.url()).with("content-type", "application/x-www-form-urlencoded");
    let (status, page) = browser.text("POST", "/sessions/s/parts/2", &format!("intent=accept&epoch={epoch}"));
    assert!(status == 409 && page.contains("Your answer was not recorded"), "{status} {page}");
    assert_eq!(part(&server.http(), "s", 2)["state"], "pending");
}

#[tokio::test]
async fn a_wait_does_not_take_the_answer_of_a_part_that_has_its_number_since_a_restore() {
    let mut server = backed_up();
    server.http().append("s", json!([pay(3)]));
    let api = interlog_client::Client::new(server.url()).unwrap().api().clone();
    let asked = api.part("s", 4).await.unwrap();
    go_back(&mut server, &["--nothing-lost"]);
    server.http().append("s", json!([pay(5_000), accept(4)]));
    assert!(api.settled(&asked).await.unwrap_err().message.contains("lost in a restore"));
}
