use super::*;

fn hint(call: Value, kind: &str) -> Value {
    with(json!({"render_hint": {"render": {"kind": kind}}}), call)
}

fn call(id: &str) -> Value {
    json!({"tool_started": {"call_id": id, "tool": "t"}})
}

fn render_maps(view: &View) -> Value {
    view.turns.iter().map(|turn| (turn.turn.to_string(), json!(turn.render_map))).collect()
}

#[test]
fn deltas_join_by_message_and_channel_within_a_turn() {
    let text = |channel, delta| json!({"text": {"message_id": "m", "channel": channel, "delta": delta}});
    let mut world = World::new();
    world.ok(json!([text("text", "a"), text("reasoning", "b"), text("text", "c"), {"turn_started": {}}, text("text", "d")]));
    let texts = |view: View| view.parts.into_iter().map(|part| part.text.unwrap()).collect::<Vec<_>>();
    assert_eq!(texts(world.view()), ["ac", "b", "d"]);
    assert_eq!(texts(world.view_at(2)), ["a", "b"]);
    assert_eq!(world.updates(2, 1)[0].change.delta, Some(TextDelta { part: 1, text: "c".into() }));
}

#[test]
fn turn_zero_is_shown_only_with_a_part() {
    let mut world = World::new();
    world.ok(json!([hint(json!({"call_id": "x"}), "map")]));
    assert_eq!(render_maps(&world.view()), json!({}));
    world.ok(json!([call("a")]));
    assert_eq!(render_maps(&world.view()), json!({"0": {"x": {"kind": "map"}}}));
}

#[test]
fn a_hint_by_part_goes_to_the_turn_of_that_part() {
    let mut world = World::new();
    world.ok(
        json!([{"turn_started": {}}, call("a"), {"turn_started": {}}, hint(json!({"part": 2}), "chart")]),
    );
    assert_eq!(render_maps(&world.view()), json!({"1": {"a": {"kind": "chart"}}, "2": {}}));
    assert_eq!(world.part(2).render_kind.as_deref(), Some("chart"));
}

#[test]
fn a_question_is_its_own_hint_and_nobody_elses() {
    let mut world = World::new();
    world.ok(json!([hint(json!({"call_id": "q"}), "early"), prompt("?"), answer(2, "cancel")]));
    assert_eq!(world.part(2).render_kind.as_deref(), Some("prompt"));
    let mut world = World::new();
    world.ok(json!([prompt("?"), answer(1, "cancel"), call("q")]));
    assert_eq!(world.part(3).render_kind, None);
}

#[test]
fn values_keep_their_order_and_their_digits() {
    let mut world = World::new();
    let args = r#"{"z":9007199254740993,"a":1.10}"#;
    let text = format!(r#"{{"type":"tool_started","data":{{"call_id":"c","tool":"t","args":{args}}}}}"#);
    world.submit("ada", AppendRequest::new("s", [NewEvent::from_json(&text).unwrap()])).unwrap();
    assert!(serde_json::to_string(&world.view()).unwrap().contains(args));
    assert_eq!(world.part(1).arg_keys, ["z", "a"]);
}

#[test]
fn a_page_keeps_to_its_size() {
    let mut world = World::new();
    world.ok(Value::Array(vec![with(call("c"), json!({"args": {"pad": "x".repeat(1_000)}})); 10]));
    let sizes = |size| world.pages(10, size).iter().map(|page| page.parts.len()).collect::<Vec<_>>();
    assert_eq!(sizes(PageSize { items: 4, bytes: usize::MAX }), [4, 4, 2]);
    assert_eq!(sizes(PageSize { items: 100, bytes: 1 }), [1; 10]);
}
