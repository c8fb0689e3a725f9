//! Events of a later release: passed over by readers, refused in requests, and never decided on.

use super::*;

fn stored(kind: &str, data: Value) -> String {
    let time = "2026-01-01T00:00:00.000Z";
    json!({"session": "s", "seq": 2, "turn": 0, "time": time, "actor": "ada", "id": "e", "type": kind, "data": data}).to_string()
}

#[test]
fn a_reader_passes_over_a_field_that_a_request_may_not_have() {
    let json = stored("turn_ended", json!({"reason": "done", "quorum": 2}));
    let event: Event = serde_json::from_str(&json).unwrap();
    assert!(matches!(event.data, Data::TurnEnded(end) if end.reason.as_deref() == Some("done")));
    assert!(Event::from_json(&json).unwrap_err().message.contains("quorum"));
    let sent = NewEvent::from_json(r#"{"type": "turn_ended", "data": {"quorum": 2}}"#);
    assert!(sent.unwrap_err().message.contains("quorum"));

    let option = json!({"id": "y", "name": "Yes", "kind": "allow_once", "colour": "green"});
    let json = stored("tool_started", json!({"call_id": "c", "tool": "t", "options": [option]}));
    assert!(serde_json::from_str::<Event>(&json).is_ok() && Event::from_json(&json).is_err());
}

#[test]
fn a_session_with_an_event_of_a_later_type_is_read_but_takes_no_append() {
    let json = stored("vote_cast", json!({"secret": "s3cret"}));
    assert!(Event::from_json(&json).is_err());
    let later: Event = serde_json::from_str(&json).unwrap();
    let shown = serde_json::to_string(&later.clone().without_values()).unwrap();
    assert!(shown.contains("vote_cast") && !shown.contains("s3cret"), "{shown}");

    let mut before = World::new();
    before.open(pay(json!({})));
    let mut world = World::replaying(&[before.log[0].clone(), later]);
    assert_eq!(
        (world.view().last_seq, world.state(1), world.updates(0, 9).len()),
        (2, PartState::Pending, 2)
    );
    let refusal = world.submit("ada", request(&json!([answer(1, "accept")]))).unwrap_err();
    assert!(refusal.message.to_lowercase().contains("upgrade"), "{refusal}");
}

#[test]
fn the_feed_leaves_out_an_effect_key_as_it_does_the_arguments() {
    let mut world = World::new();
    world.open(with(pay(json!({})), json!({"effect_key": "card-4242"})));
    let shown = serde_json::to_string(&world.log.remove(0).without_values()).unwrap();
    assert!(!shown.contains("4242"), "{shown}");
}
