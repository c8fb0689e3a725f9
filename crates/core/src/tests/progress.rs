//! What a running call reports.

use super::*;

fn build() -> Value {
    json!({"tool_started": {"call_id": "c", "tool": "build"}})
}

fn report(data: Value) -> Value {
    with(json!({"tool_progress": {"call_id": "c"}}), data)
}

fn progress(world: &World, part: u64) -> Value {
    let progress = world.part(part).progress;
    json!(progress.map(|it| json!([it.message, it.done, it.total, it.output])))
}

#[test]
fn output_adds_up_and_a_status_replaces_the_last_as_a_whole() {
    let mut world = World::new();
    let part = world.open(build());
    world.ok(json!([
        report(json!({"message": "Fetching", "done": 1, "total": 4, "output": "a"})),
        report(json!({"output": "b"}))
    ]));
    assert_eq!(progress(&world, part), json!(["Fetching", 1, 4, "ab"]));
    world.ok(json!([report(json!({"done": 2.5}))]));
    assert_eq!(progress(&world, part), json!([null, 2.5, null, "ab"]));
    assert_eq!(world.view_at(2).parts[0].progress.as_ref().unwrap().output, "a");
}

#[test]
fn it_stays_after_a_failure_and_gives_way_to_a_result() {
    for (ok, expected) in [(false, json!([null, null, null, "a"])), (true, Value::Null)] {
        let mut world = World::new();
        world.ok(json!([build(), report(json!({"output": "a"})), {"tool_ended": {"part": 1, "ok": ok}}]));
        assert_eq!(progress(&world, 1), expected);
        assert_eq!(world.refused(json!([report(json!({}))])), Reason::AlreadySettled);
    }
}

#[test]
fn only_the_worker_that_runs_a_call_reports_on_it() {
    let (mut world, by) =
        (World::new(), |worker: &str| json!([report(json!({"done": 1, "worker": worker}))]));
    let part = world.open(pay(json!({})));
    assert_eq!(world.refused(by("w")), Reason::NotApproved);
    world.ok(json!([answer(part, "accept")]));
    assert_eq!(world.refused(by("w")), Reason::NotApproved, "a report is no claim");
    world.ok(json!([{"tool_claimed": {"part": part, "worker": "w"}}]));
    assert_eq!(world.refused(by("other")), Reason::AlreadyClaimed);
    world.ok(json!([{"turn_ended": {}}]));
    assert_eq!(world.ok(by("w")).state, Some(PartState::Unknown));
}

#[test]
fn bad_amounts_and_too_much_output_are_refused_and_the_status_goes_on() {
    let mut world = World::new();
    world.ok(json!([build(), report(json!({"output": "x".repeat(Limits::PARTIAL_OUTPUT_BYTES)}))]));
    assert_eq!(world.refused(json!([report(json!({"output": "x"}))])), Reason::TooLarge);
    assert_eq!(world.refused(json!([report(json!({"total": -1}))])), Reason::InvalidEvent);
    let endless = ToolProgress { part: Some(1), done: Some(Amount(f64::NAN)), ..Default::default() };
    assert!(world.submit("ada", AppendRequest::new("s", [NewEvent::new(endless)])).is_err());
    world.ok(json!([report(json!({"message": "é".repeat(600)}))]));
    assert_eq!(progress(&world, 1)[0], "é".repeat(500));
}

#[test]
fn keys_only_capture_keeps_the_amounts_alone() {
    let mut world = World::new();
    let sent =
        json!({"id": "r", "tool_progress": {"part": 2, "message": "secret", "output": "secret", "done": 1}});
    world.ok(json!([{"session_configured": {"capture": "keys_only"}}, build(), sent]));
    assert_eq!(progress(&world, 2), json!([null, 1, null, ""]));
    assert!(world.ok(json!([sent])).duplicate);
}

#[test]
fn a_part_and_an_update_read_few_of_many_statuses() {
    let mut world = World::new();
    world.open(build());
    world.ok((0..500).map(|done| report(json!({"done": done}))).collect());
    assert_eq!(world.session.project_part(1).unwrap().needs(), [1, 501]);
    let one = PageSize { items: 1, bytes: usize::MAX };
    assert_eq!(world.session.project_updates(250, 501, one).needs(), [251]);
}
