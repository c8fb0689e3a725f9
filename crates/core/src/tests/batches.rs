use super::*;

fn search(args: Value) -> Value {
    json!({"tool_started": {"call_id": "c", "tool": "search", "args": args}})
}

fn named(id: &str, mut event: Value) -> Value {
    event["id"] = id.into();
    event
}

fn raw(world: &mut World, text: &str) -> Result<AppendResponse> {
    world.submit("ada", AppendRequest::new("s", [NewEvent::from_json(text)?]))
}

#[test]
fn a_retry_passes_every_guard_but_another_actor_conflicts() {
    let mut world = World::new();
    let first = AppendRequest {
        expected_seq: Some(0),
        turn: Some(0),
        ..request(&json!([named("a", search(json!({})))]))
    };
    world.submit("ada", first.clone()).unwrap();
    world.ok(json!([{"turn_started": {}}, {"session_closed": {}}]));
    let again = world.submit("ada", first.clone()).unwrap().results.remove(0);
    assert_eq!((again.seq, again.turn, again.duplicate, again.state), (1, 0, true, Some(PartState::Unknown)));
    assert_eq!(world.submit("bob", first).unwrap_err().reason, Reason::IdConflict);
}

#[test]
fn an_occurrence_does_not_let_a_stale_worker_into_the_next_turn() {
    let mut world = World::new();
    let call = with(search(json!({})), json!({"occurrence": 0}));
    world.ok(json!([{"turn_started": {}}, {"turn_started": {}}, call]));
    let stale = AppendRequest { turn: Some(1), ..request(&json!([call])) };
    assert_eq!(world.submit("ada", stale).unwrap_err().reason, Reason::StaleTurn);
}

#[test]
fn an_occurrence_is_refused_where_it_cannot_be_honoured() {
    let mut world = World::new();
    world.ok(json!([{"tool_started": {"call_id": "c", "tool": "pay"}}]));
    assert_eq!(world.refused(json!([with(pay(json!({})), json!({"occurrence": 0}))])), Reason::InvalidEvent);
    assert_eq!(
        world.refused(json!([with(search(json!({})), json!({"occurrence": 1}))])),
        Reason::InvalidEvent
    );
    world.ok(json!([{"session_configured": {"capture": "keys_only"}}]));
    assert_eq!(
        world.refused(json!([with(search(json!({})), json!({"occurrence": 0}))])),
        Reason::InvalidEvent
    );
}

#[test]
fn content_is_compared_as_it_is_stored() {
    let mut world = World::new();
    world.ok(json!([{"session_configured": {"capture": "keys_only"}}, named("a", search(json!({"q": 1})))]));
    world.ok(json!([named("b", json!({"feedback": {"rating": "worked", "note": " fine "}}))]));
    let mut world = World::replaying(&world.log);
    assert!(world.ok(json!([named("a", search(json!({"q": 2})))])).duplicate);
    assert!(
        world.ok(json!([named("b", json!({"feedback": {"rating": "worked", "note": "fine"}}))])).duplicate
    );
    assert_eq!(world.lookup("search", &json!({}), 0).part, None);
}

#[test]
fn keys_only_spares_what_a_person_must_see() {
    let mut world = World::new();
    world.ok(json!([{"session_configured": {"capture": "keys_only"}}]));
    let (gated, plain) = (world.open(pay(json!({"n": 1}))), world.open(search(json!({"q": 1}))));
    world.ok(json!([{"tool_ended": {"part": plain, "ok": false, "error": "é".repeat(300)}}]));
    assert_eq!(world.part(gated).args.unwrap().as_str(), r#"{"n":1}"#);
    assert_eq!(world.part(plain).error, Some("é".repeat(200)));
}

#[test]
fn an_error_names_the_event_and_the_field() {
    let error = World::new()
        .submit("ada", request(&json!([{"turn_started": {}}, with(search(json!({})), json!({"tool": ""}))])));
    let error = error.unwrap_err();
    assert_eq!((error.event, error.fields.keys().next().unwrap().as_str()), (Some(1), "tool"));
    assert!(error.message.starts_with("events[1] (tool_started): tool: "), "{}", error.message);
}

#[test]
fn ambiguous_json_is_never_acted_on() {
    let mut world = World::new();
    for args in
        [r#"{"n":1,"n":2}"#, r#"{"a":[{"n":1,"\u006e":2}]}"#, r#"{"n":"\ud83d"}"#, r#""{\"n\":1,\"n\":2}""#]
    {
        let call = format!(r#"{{"type":"tool_started","data":{{"call_id":"c","tool":"t","args":{args}}}}}"#);
        assert!(raw(&mut world, &call).unwrap_err().fields.contains_key("args"), "{args}");
    }
    let twice = r#"{"type":"tool_started","data":{"call_id":"c","tool":"t","require_confirmation":true,"require_confirmation":false}}"#;
    assert_eq!(raw(&mut world, twice).unwrap_err().reason, Reason::InvalidEvent);
}

#[test]
fn half_a_surrogate_pair_never_makes_a_session_unreadable() {
    let mut world = World::new();
    raw(
        &mut world,
        r#"{"type":"elicitation","data":{"call_id":"q","kind":"prompt","payload":{"question":"\ud83d"}}}"#,
    )
    .unwrap();
    world.ok(json!([search(json!({}))]));
    raw(
        &mut world,
        r#"{"type":"tool_ended","data":{"part":2,"ok":true,"output":"cut \ud83d","error":"\ud83d"}}"#,
    )
    .unwrap();
    let view: Value = serde_json::from_str(&serde_json::to_string(&world.view()).unwrap()).unwrap();
    assert!(view["parts"][0]["error"].as_str().unwrap().contains("surrogate"));
    assert_eq!([&view["parts"][1]["output"], &view["parts"][1]["error"]], ["cut \u{fffd}", "\u{fffd}"]);
}

#[test]
fn a_full_session_can_still_be_settled_and_closed() {
    let mut world = World::new();
    world.limits.session_events = 3;
    world.ok(json!([{"turn_started": {}}, pay(json!({})), prompt("?")]));
    assert_eq!(world.refused(json!([{"feedback": {"rating": "worked", "part": 2}}])), Reason::TooLarge);
    world.ok(json!([answer(2, "accept"), {"tool_claimed": {"part": 2}}, {"turn_ended": {}}]));
    assert_eq!(world.refused(json!([{"turn_ended": {}}])), Reason::TooLarge);
    world.ok(json!([{"session_closed": {}}, {"tool_ended": {"part": 2, "ok": true}}]));
}

#[test]
fn time_never_goes_backwards() {
    let mut world = World::new();
    world.ok(json!([{"turn_started": {}}]));
    world.now = Time::from_millis(5);
    world.ok(json!([{"turn_started": {}}]));
    assert_eq!(world.log[1].time, world.log[0].time);
}

#[test]
fn what_the_ledger_works_out_counts_towards_the_size_of_a_batch() {
    let long = "x".repeat(2_000);
    let form = |fields: usize| {
        let properties: Value =
            (0..fields).map(|n| (format!("f{n}"), json!({"$ref": "#/$defs/d"}))).collect();
        let schema = json!({"$defs": {"d": {"type": "string", "default": long}}, "properties": properties});
        json!({"elicitation": {"call_id": "q", "kind": "form", "payload": {"message": "?", "requestedSchema": schema}}})
    };
    let mut world = World::new();
    world.limits.batch_bytes = 10_000;
    world.ok(json!([{"session_configured": {"title": long}}]));
    let answers: Value = (0..4).map(|_| answer(world.open(form(3)), "accept")).collect();
    for events in [Value::Array(vec![json!({"session_configured": {}}); 10]), json!([form(10)]), answers] {
        assert_eq!(world.refused(events), Reason::TooLarge);
    }
    let title = "x".repeat(Limits::SETTINGS_BYTES);
    assert_eq!(World::new().refused(json!([{"session_configured": {"title": title}}])), Reason::TooLarge);
}

#[test]
fn a_key_too_long_to_be_a_name_stays_out_of_arg_keys() {
    let mut world = World::new();
    let part = world.open(search(json!({"k".repeat(257): 1, "q": 1})));
    assert_eq!(world.part(part).arg_keys, ["q"]);
    assert_eq!(
        world.refused(json!([with(search(json!({})), json!({"arg_keys": ["k".repeat(257)]}))])),
        Reason::TooLarge
    );
}

#[test]
fn a_mode_that_hides_a_meta_tool_refuses_its_event() {
    let mut world = World::new();
    world.ok(json!([{"session_configured": {"mode": "plan", "tool_modes": {"agent_feedback": [], "request_tool": []}}}]));
    assert_eq!(world.refused(json!([{"feedback": {"rating": "worked"}}])), Reason::ToolNotInMode);
    assert_eq!(
        world.refused(json!([{"tool_requested": {"name": "n", "description": "d"}}])),
        Reason::ToolNotInMode
    );
}

#[test]
fn a_conflict_within_a_batch_says_so() {
    let mut world = World::new();
    let part = world.open(pay(json!({})));
    let error =
        world.submit("ada", request(&json!([answer(part, "accept"), answer(part, "decline")]))).unwrap_err();
    assert!(error.message.contains("earlier event of this batch"), "{error}");
}

#[test]
fn a_trailing_comma_is_called_one_wherever_it_is() {
    for data in [r#"{"call_id":"c",}"#, r#"{"args":{"a":1,}}"#, r#"{"args":[1, ]}"#] {
        let error = NewEvent::from_json(&format!(r#"{{"type":"tool_started","data":{data}}}"#)).unwrap_err();
        assert!(error.message.contains("trailing comma"), "{error}");
        assert!(data.parse::<Json>().unwrap_err().to_string().contains("trailing comma"), "{data}");
    }
    let mut world = World::new();
    let part = world
        .open(json!({"elicitation": {"call_id": "q", "kind": "prompt", "payload": r#"{"question":"q",}"#}}));
    assert!(world.part(part).error.unwrap().contains("trailing comma"));
}
