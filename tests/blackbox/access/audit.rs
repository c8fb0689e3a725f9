//! Who changed what, and the mark on what was imported.

use interlog_tests::{Server, succeeds};
use serde_json::{Value, json};

use super::team::*;

on_both_stores!(every_change_to_the_ledger_itself_is_on_record, an_import_is_marked_wherever_it_is_shown);

/// Oldest first, each as `ACTOR ACTION SUBJECT`.
fn records(team: &Team) -> Vec<String> {
    let in_words = |line| {
        let record: Value = serde_json::from_str(line).unwrap();
        ["actor", "action", "subject"].map(|key| record[key].as_str().unwrap()).join(" ").trim().to_owned()
    };
    succeeds(&mut team.command(&["audit", "--json"])).lines().rev().map(in_words).collect()
}

fn every_change_to_the_ledger_itself_is_on_record(start: Start) {
    let team = start(&[]);
    let (ana, admin) = (team.token(json!({"name": "ana", "role": "responder"})), team.admin());
    let form = team
        .last()
        .http()
        .with("sec-fetch-site", "same-origin")
        .with("content-type", "application/x-www-form-urlencoded");
    assert_eq!(form.text("POST", "/sign-in", &format!("token={ana}")).0, 303);
    admin.post("/v1/tokens/ana/rotate", json!({}));
    admin.json("DELETE", "/v1/tokens/ana", "");
    team.apply("# none");
    admin.append("s", json!([call("look")]));
    admin.json("DELETE", "/v1/sessions/s", "");
    let expected = [
        "local token_created root",
        "root token_created ana",
        "ana signed_in",
        "root token_rotated ana",
        "root token_revoked ana",
        "root policy_applied 1",
        "root session_erased s",
    ];
    assert_eq!(records(&team), expected);
    let page = admin.get("/v1/audit?limit=4");
    let rest = admin.get(&format!("/v1/audit?before={}", page["next_before"]));
    assert_eq!((rest["records"].as_array().unwrap().len(), rest.get("next_before")), (3, None));
}

/// The export of an approval by `ana`, edited to say that it was `cfo`'s.
fn forged_export() -> String {
    let source = Team::embedded(&[]);
    let waits = |id| with(with(call("pay"), "require_confirmation", true), "call_id", id);
    source.admin().append("s", json!([waits("a"), waits("b")]));
    send(&source.member("ana", "responder"), "s", accept(1));
    succeeds(&mut source.command(&["export"])).replace(r#""ana""#, r#""cfo""#)
}

fn import(team: &Team, export: &str) {
    let file = team.last().path("export.jsonl");
    std::fs::write(&file, export).unwrap();
    succeeds(team.command(&["import"]).arg(file));
}

fn an_import_is_marked_wherever_it_is_shown(start: Start) {
    let (team, export) = (start(&[]), forged_export());
    team.admin().append("native", json!([call("look")]));
    let admin = team.admin();
    let mut watch = admin.stream("/v1/sessions/s/watch").filter(|(_, frame)| frame.get("update").is_some());
    import(&team, &export);
    assert_eq!(watch.next().unwrap().1["update"]["change"]["imported"]["by"], "root");
    assert_eq!(team.guest(&admin, "s", "cy").get("/v1/sessions/s")["imported"]["by"], "");
    for (path, pointer) in [
        ("/v1/sessions/s", ""),
        ("/v1/sessions/s/events", ""),
        ("/v1/sessions/s/parts/1", ""),
        ("/v1/pending", "/parts/0"),
        ("/v1/sessions?session_prefix=s", "/sessions/0"),
    ] {
        assert_eq!(admin.get(path).pointer(pointer).unwrap()["imported"]["by"], "root", "{path}");
    }
    assert_eq!(admin.stream("/v1/sessions/s/watch").next().unwrap().1["snapshot"]["imported"]["by"], "root");
    assert_eq!(
        admin.stream("/v1/tail?session_prefix=s").find(|(_, frame)| frame.get("event").is_some()).unwrap().1
            ["imported"]["by"],
        "root"
    );
    assert_eq!(admin.get("/v1/sessions/native").get("imported"), None);
    for command in
        [&["sessions"][..], &["pending"], &["show", "s"], &["tail", "--from", "beginning", "--no-follow"]]
    {
        assert!(
            succeeds(&mut team.command(command)).to_lowercase().contains("imported by root"),
            "{command:?}"
        );
    }
    assert!(succeeds(&mut team.command(&["export", "--format", "csv"])).contains("imported_by"));
    assert!(succeeds(&mut team.command(&["replay", "s"])).contains("imported by root"));
    assert_eq!(records(&team).last().unwrap(), "root session_imported s");

    let again = succeeds(&mut team.command(&["export", "--prefix", "s"]));
    for (before, after) in export.lines().zip(again.lines()) {
        let mut after: Value = serde_json::from_str(after).unwrap();
        assert_eq!(after.as_object_mut().unwrap().remove("imported").unwrap()["by"], "root");
        assert_eq!(after, serde_json::from_str::<Value>(before).unwrap());
    }
    // A file cannot say who imported it.
    let other = Team::embedded(&[]);
    import(&other, &again.replace(r#""by":"root""#, r#""by":"nobody""#));
    assert_eq!(other.admin().get("/v1/sessions/s")["imported"]["by"], "root");
}

#[test]
fn the_record_and_the_marks_outlast_a_restore() {
    let mut team = Team::embedded(&[]);
    import(&team, &forged_export());
    let guest = secret(team.admin().post("/v1/sessions/s/guests", json!({"person": "cy"})));
    let backup = team.last().path("backup");
    succeeds(team.command(&["backup"]).arg(&backup));
    assert_eq!(records(&team).last().unwrap(), "root backup_taken");
    let mut restored = Server::stopped(&[]);
    succeeds(restored.command(&["restore"]).arg(&backup));
    restored.resume();
    team.servers[0] = restored;

    let kept = records(&team);
    assert_eq!([&kept[1], kept.last().unwrap()], ["root session_imported s", "local ledger_restored"]);
    assert_eq!(team.admin().get("/v1/sessions/s")["imported"]["by"], "root");
    assert_eq!(status(&team.bearer(&guest), "/v1/me"), 401);
}
