use super::*;

fn reusing(args: Value) -> Value {
    with(pay(args), json!({"reuse_approval": true}))
}

fn acp_options() -> Value {
    let option = |kind| json!({"id": kind, "name": kind, "kind": kind});
    json!({"options": [option("allow_once"), option("allow_always"), option("reject_once")]})
}

#[test]
fn a_claim_decodes_no_strings_but_a_lookup_does() {
    let mut world = World::new();
    let part = world.open(pay(json!({"to": ["a"]})));
    world.ok(json!([answer(part, "accept")]));
    let encoded = json!({"to": "[\"a\"]"});
    assert_eq!(
        world.refused(json!([{"tool_claimed": {"part": part, "args": encoded}}])),
        Reason::ArgsMismatch
    );
    assert!(world.lookup("pay", &encoded, 0).approval.unwrap().approved);
    assert_eq!(world.ok(json!([reusing(encoded)])).state, Some(PartState::Pending));
}

#[test]
fn an_edit_approves_the_new_arguments_and_refuses_the_old() {
    let mut world = World::new();
    let part = world.open(pay(json!({"n": 4000})));
    world.ok(json!([with(answer(part, "accept"), json!({"content": {"n": 40}}))]));
    assert!(!world.lookup("pay", &json!({"n": 4000}), 0).approval.unwrap().approved);
    assert!(world.lookup("pay", &json!({"n": 40}), 0).approval.unwrap().approved);
    assert_eq!(world.refused(json!([{"tool_ended": {"part": part, "ok": true}}])), Reason::ArgsMismatch);

    let reused = world.open(reusing(json!({"n": 40})));
    let reused = world.part(reused);
    assert_eq!((reused.reused_from, reused.approved_by.as_deref()), (Some(part), Some("ada")));
}

#[test]
fn content_that_equals_the_arguments_is_no_edit() {
    let mut world = World::new();
    let part = world.open(pay(json!({"n": 1})));
    world.ok(json!([with(answer(part, "accept"), json!({"content": {"n": 1.0}})), {"tool_claimed": {"part": part}}]));
    assert!(!world.part(part).edited);
}

#[test]
fn only_an_allow_always_option_is_reused() {
    for (option, expected) in [
        (json!("allow_always"), PartState::Approved),
        (json!("allow_once"), PartState::Pending),
        (json!(null), PartState::Pending),
    ] {
        let mut world = World::new();
        let part = world.open(with(pay(json!({})), acp_options()));
        world.ok(json!([with(answer(part, "accept"), json!({"option": option}))]));
        assert_eq!(world.ok(json!([reusing(json!({}))])).state, Some(expected), "{option}");
    }
}

#[test]
fn an_option_must_exist_and_agree_with_the_action() {
    let mut world = World::new();
    let part = world.open(with(pay(json!({})), acp_options()));
    for (action, option) in
        [("accept", "reject_once"), ("decline", "allow_once"), ("cancel", "reject_once"), ("accept", "other")]
    {
        assert_eq!(
            world.refused(json!([with(answer(part, action), json!({"option": option}))])),
            Reason::InvalidAnswer
        );
    }
    world.ok(json!([with(answer(part, "decline"), json!({"option": "reject_once"}))]));
    assert_eq!(world.part(part).option.as_deref(), Some("reject_once"));
}

#[test]
fn a_headless_session_reuses_no_approval() {
    let mut world = World::new();
    let part = world.open(pay(json!({})));
    world.ok(json!([answer(part, "accept"), {"session_configured": {"headless": true}}]));
    assert_eq!(world.ok(json!([reusing(json!({}))])).state, Some(PartState::Unavailable));
}

#[test]
fn only_the_claiming_worker_ends_the_call_and_the_wait_is_not_its_duration() {
    let mut world = World::new();
    let part = world.open(pay(json!({})));
    world.wait(5_000);
    world.ok(json!([answer(part, "accept")]));
    world.wait(300);
    world.submit("agent", request(&json!([{"tool_claimed": {"part": part, "worker": "a"}}]))).unwrap();
    world.wait(20);
    for worker in [json!("b"), json!(null)] {
        assert_eq!(
            world.refused(json!([{"tool_ended": {"part": part, "ok": true, "worker": worker}}])),
            Reason::AlreadyClaimed
        );
    }
    world
        .submit("agent", request(&json!([{"tool_ended": {"part": part, "ok": true, "worker": "a"}}])))
        .unwrap();
    let part = world.part(part);
    assert_eq!(
        (part.wait_ms, part.duration_ms, part.settled_by.as_deref()),
        (Some(5_000), Some(20), Some("ada"))
    );
}

#[test]
fn an_unclaimed_approval_lapses_and_still_shows_who_gave_it() {
    let endings = [
        (json!({"turn_started": {}}), PartState::Superseded),
        (json!({"turn_ended": {}}), PartState::Withdrawn),
        (json!({"part_closed": {"part": 1, "state": "withdrawn"}}), PartState::Withdrawn),
    ];
    for (ending, state) in endings {
        let mut world = World::new();
        world.ok(json!([pay(json!({})), answer(1, "accept"), ending]));
        assert_eq!((world.state(1), world.part(1).approved_by.as_deref()), (state, Some("ada")));
        assert_eq!(world.refused(json!([{"tool_claimed": {"part": 1}}])), Reason::NotApproved);
    }
}

#[test]
fn the_deadline_runs_until_the_claim_and_no_further() {
    let mut world = World::new();
    let timed = with(pay(json!({})), json!({"expires_in_ms": 100}));
    let (late, in_time) = (world.open(timed.clone()), world.open(timed));
    world.ok(json!([answer(late, "accept"), answer(in_time, "accept"), {"tool_claimed": {"part": in_time}}]));
    world.wait(100);
    assert_eq!(world.refused(json!([{"tool_claimed": {"part": late}}])), Reason::NotApproved);
    assert_eq!((world.state(late), world.state(in_time)), (PartState::Expired, PartState::Running));
}

#[test]
fn a_cancelled_end_withdraws_a_waiting_call_once() {
    let mut world = World::new();
    let part = world.open(pay(json!({})));
    let end = json!([{"tool_ended": {"part": part, "ok": false, "cancelled": true}}]);
    assert_eq!(world.ok(end.clone()).state, Some(PartState::Withdrawn));
    assert_eq!(world.refused(end), Reason::AlreadySettled);
}

#[test]
fn a_call_that_looks_gated_but_is_not_is_refused() {
    let plain = json!({"tool_started": {"call_id": "c", "tool": "pay"}});
    for more in [
        acp_options(),
        json!({"reuse_approval": true}),
        json!({"client": true, "require_confirmation": true}),
    ] {
        assert_eq!(World::new().refused(json!([with(plain.clone(), more)])), Reason::InvalidEvent);
    }
}

#[test]
fn a_runtimes_cancellation_is_never_the_approvers() {
    let mut world = World::new();
    let (plain, edited) = (world.open(pay(json!({"n": 40}))), world.open(pay(json!({"n": 40}))));
    world.ok(json!([answer(plain, "accept"), with(answer(edited, "accept"), json!({"content": {"n": 1}}))]));
    let end =
        |part| json!({"tool_ended": {"part": part, "ok": true, "cancelled": true, "output": "paid 40"}});
    world.submit("agent", request(&json!([end(plain), end(edited)]))).unwrap();
    for (part, state) in
        [(world.part(plain), PartState::Cancelled), (world.part(edited), PartState::Withdrawn)]
    {
        assert_eq!(
            (part.state, part.settled_by.as_deref(), part.approved_by.as_deref()),
            (Some(state), Some("agent"), Some("ada"))
        );
    }
    assert_eq!(world.part(edited).output, None);
}

#[test]
fn a_log_from_when_empty_arguments_differed_is_still_imported() {
    let mut world = World::new();
    world.ok(json!([
        pay(json!("x")),
        with(answer(1, "accept"), json!({"content": {}})),
        reusing(json!("y"))
    ]));
    world.ok(json!([answer(3, "decline"), reusing(json!({}))]));
    let mut copy = Session::new("s");
    for mut event in world.log {
        if let (Data::ToolStarted(call), ..=3) = (&mut event.data, event.seq) {
            call.args = Some(Json::string(""));
        }
        copy.import(&event, &world.limits, world.now).unwrap();
    }
}

#[test]
fn the_calls_of_a_batch_share_one_budget_for_their_schemas() {
    let call = with(
        pay(json!({"a": "a".repeat(2_000)})),
        json!({"input_schema": {"additionalProperties": {"pattern": "^a|[ab]{3000}c"}}}),
    );
    let mut world = World::new();
    world.ok(json!([call, call, call, call]));
    assert_eq!(world.part(1).warnings, [""; 0]);
    assert!(world.part(4).warnings[0].contains("cannot be checked"));
}
