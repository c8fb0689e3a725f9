use super::*;

fn unreadable() -> Value {
    json!({"elicitation": {"call_id": "q", "kind": "form", "payload": {}}})
}

fn types(world: &World) -> Vec<(&'static str, &str, u64)> {
    world
        .log
        .iter()
        .map(|event| (event.data.event_type().as_str(), event.actor.as_str(), event.turn))
        .collect()
}

#[test]
fn an_answer_after_the_deadline_is_refused_though_no_timer_has_fired() {
    for (wait, expected) in [(99, PartState::Declined), (100, PartState::Expired)] {
        let mut world = World::new();
        let part = world.open(with(prompt("?"), json!({"expires_in_ms": 100})));
        world.wait(wait);
        let is_taken = world.submit("ada", request(&json!([answer(part, "decline")]))).is_ok();
        assert_eq!((is_taken, world.state(part)), (expected == PartState::Declined, expected));
    }
}

#[test]
fn parts_close_before_their_turn_ends_and_after_a_change_of_settings() {
    let mut world = World::new();
    world.ok(json!([prompt("?"), {"turn_started": {"supersede": true}}, prompt("?"), {"session_configured": {"headless": true}}]));
    let expected = [
        ("elicitation", "ada", 0),
        ("part_closed", "ledger", 0),
        ("turn_started", "ada", 1),
        ("elicitation", "ada", 1),
        ("session_configured", "ada", 1),
        ("part_closed", "ledger", 1),
    ];
    assert_eq!(types(&world), expected);
    assert_eq!((world.state(1), world.state(4)), (PartState::Superseded, PartState::Unavailable));
}

#[test]
fn the_end_of_a_turn_never_looks_like_a_reason_to_resume() {
    let mut world = World::new();
    world.ok(json!([prompt("?"), pay(json!({})), answer(2, "accept"), {"text": {"message_id": "m", "delta": "."}}, {"turn_ended": {}}]));
    assert!(world.updates(0, usize::MAX).iter().all(|update| !update.change.resume_due));
}

#[test]
fn resume_is_due_until_the_runtime_acts() {
    let mut world = World::new();
    world.ok(json!([pay(json!({})), answer(1, "accept"), {"text": {"message_id": "m", "delta": "."}}]));
    assert!(world.view().resume_due, "the approval is still unclaimed");
    world.ok(json!([{"tool_claimed": {"part": 1}}]));
    assert!(!world.view().resume_due);
    world.ok(json!([with(prompt("?"), json!({"expires_in_ms": 1}))]));
    world.wait(1);
    world.ok(json!([{"feedback": {"rating": "failed"}}]));
    assert!(world.view().resume_due, "the question has expired");
}

#[test]
fn nothing_waits_where_nobody_would_act_on_the_answer() {
    let mut ended = World::new();
    ended.ok(json!([{"turn_ended": {}}]));
    let mut orphaned = World { orphaned: true, ..World::new() };
    for world in [&mut ended, &mut orphaned] {
        assert_eq!(world.ok(json!([prompt("?")])).state, Some(PartState::Withdrawn));
    }
    let mut headless = World::new();
    headless.ok(json!([{"session_configured": {"headless": true}}, unreadable()]));
    assert_eq!(headless.ok(json!([unreadable()])).state, Some(PartState::Unavailable));
}

#[test]
fn a_client_may_not_pose_as_the_ledger_or_a_person() {
    let mut world = World::new();
    let part = world.open(prompt("?"));
    for state in ["expired", "superseded", "unavailable", "unknown", "declined", "approved"] {
        assert_eq!(
            world.refused(json!([{"part_closed": {"part": part, "state": state}}])),
            Reason::InvalidEvent
        );
    }
}

#[test]
fn a_part_that_a_ui_degrades_counts_towards_the_cap() {
    let mut world = World::new();
    world.ok(json!([prompt("?"), {"part_closed": {"part": 1, "state": "degraded", "reason": "no widget"}}]));
    assert_eq!(world.part(1).error.unwrap(), "elicitation: unsupported payload — no widget");
    let parked = world.open(unreadable());
    assert_eq!(
        (world.state(parked), world.part(parked).error, world.view().awaiting_human),
        (PartState::Parked, None, true)
    );
}

#[test]
fn a_tool_cannot_use_the_prefix_of_degradation() {
    let mut world = World::new();
    let error = format!("{}x", form::DEGRADED_PREFIX);
    world.ok(json!([{"tool_started": {"call_id": "c", "tool": "t"}}, {"tool_ended": {"part": 1, "ok": false, "error": error}}]));
    assert_eq!(world.part(1).error, Some(format!("The tool failed: {error}")));
}

#[test]
fn the_breadcrumb_comes_with_the_reply_and_with_its_retry() {
    let mut world = World::new();
    world.ok(json!([{"session_configured": {"meta_tools": ["agent_feedback"]}}, {"tool_started": {"call_id": "c", "tool": "t"}}]));
    let end = json!([{"id": "e", "tool_ended": {"part": 2, "ok": false}}]);
    let (first, again) = (world.ok(end.clone()), world.ok(end));
    assert_eq!((first.guidance[0].tool.as_str(), &again.guidance), ("agent_feedback", &first.guidance));
}
