//! Finding a call again, and who may run it.

use super::*;

fn refund(note: &str) -> Value {
    with(pay(json!({"note": note})), json!({"effect_key": "order-7"}))
}

fn plain(more: Value) -> Value {
    with(json!({"tool_started": {"call_id": "c", "tool": "roll", "args": {}}}), more)
}

fn claim() -> Value {
    json!({"tool_claimed": {"part": 1}})
}

fn end(more: Value) -> Value {
    with(json!({"tool_ended": {"part": 1}}), more)
}

#[test]
fn an_effect_key_finds_a_call_that_has_or_may_have_its_effect_and_no_other() {
    let ran = |more| json!([answer(1, "accept"), claim(), end(more)]);
    let turn = json!({"turn_started": {"supersede": true}});
    for (then, outcome, is_found) in [
        (json!([{"text": {"message_id": "m", "delta": "."}}]), None, true),
        (json!([answer(1, "accept")]), None, true),
        (json!([answer(1, "accept"), claim()]), None, true),
        (json!([answer(1, "accept"), claim(), turn]), Some(Outcome::Unknown), true),
        (ran(json!({"ok": true, "output": 1})), Some(Outcome::Succeeded), true),
        (ran(json!({"ok": true, "result_lost": true})), Some(Outcome::ResultLost), true),
        (ran(json!({"ok": false})), Some(Outcome::Failed), false),
        (json!([answer(1, "decline")]), Some(Outcome::Declined), false),
        (json!([answer(1, "cancel")]), Some(Outcome::Declined), false),
        (json!([turn]), Some(Outcome::NotRun), false),
    ] {
        let mut world = World::new();
        world.open(refund("first"));
        world.ok(then.clone());
        assert_eq!(world.part(1).outcome, outcome, "{then}");
        for mut world in [World::replaying(&world.log), world] {
            let again = world.ok(json!([refund("reworded")]));
            assert_eq!(
                (again.part == Some(1), again.duplicate, again.args_differ),
                (is_found, is_found, is_found),
                "{then}"
            );
            assert!(!again.may_run);
        }
    }
}

#[test]
fn an_effect_key_belongs_to_one_tool_and_comes_before_the_occurrence_and_every_rule() {
    let mut world = World::new();
    world.open(refund("first"));
    assert_eq!(world.open(with(refund("first"), json!({"tool": "credit"}))), 2);
    assert_eq!(world.open(with(refund("other"), json!({"occurrence": 5, "require_confirmation": false}))), 1);
    world.ok(json!([answer(1, "accept"), claim(), end(json!({"ok": true})), {"session_closed": {}}]));
    assert_eq!(world.open(refund("late")), 1);
}

#[test]
fn an_effect_key_finds_a_client_tool_that_has_succeeded() {
    let mut world = World::new();
    let call = |note: &str| plain(json!({"args": {"note": note}, "client": true, "effect_key": "k"}));
    world.ok(json!([call("first"), with(answer(1, "accept"), json!({"content": "done"}))]));
    assert_eq!((world.open(call("reworded")), world.part(1).outcome), (1, Some(Outcome::Succeeded)));
}

#[test]
fn arguments_differ_from_those_that_were_approved() {
    let mut world = World::new();
    world.open(refund("asked"));
    assert!(!world.ok(json!([refund("asked")])).args_differ);
    world.ok(json!([with(answer(1, "accept"), json!({"content": {"note": "edited"}}))]));
    assert_eq!(["asked", "edited"].map(|note| world.ok(json!([refund(note)])).args_differ), [true, false]);
    assert_eq!(
        world.refused(json!([with(claim(), json!({"args": {"note": "asked"}}))])),
        Reason::ArgsMismatch
    );
}

#[test]
fn a_replay_of_a_declined_effect_finds_the_decline_and_the_next_occurrence_asks_anew() {
    let mut world = World::new();
    let nth = |nth: u64| with(refund("first"), json!({"occurrence": nth}));
    world.ok(json!([nth(0), answer(1, "decline")]));
    assert_eq!([0, 1].map(|occurrence| world.open(nth(occurrence))), [1, 3]);
}

#[test]
fn a_key_finds_its_call_in_any_order_and_an_occurrence_counts_it_too() {
    let mut world = World::new();
    let calls =
        [json!({"occurrence": 0}), json!({"key": "a"}), json!({"key": "b"}), json!({"occurrence": 3})];
    assert_eq!(calls.clone().map(|more| world.open(plain(more))), [1, 2, 3, 4]);
    assert_eq!([2, 3, 0, 1].map(|nth| world.open(plain(calls[nth].clone()))), [3, 4, 1, 2]);
    assert_eq!(world.refused(json!([plain(json!({"key": "a", "occurrence": 0}))])), Reason::InvalidEvent);
    world.ok(json!([{"turn_started": {}}]));
    assert!(!world.ok(json!([plain(json!({"key": "a"}))])).duplicate);
}

#[test]
fn a_key_finds_a_call_that_a_released_sdk_keyed_by_an_attribute() {
    let mut world = World::new();
    world.open(plain(json!({"occurrence": 0, "attributes": {"interlog.key": "a"}})));
    assert_eq!(world.open(plain(json!({"key": "a"}))), 1);
}

#[test]
fn only_the_event_that_began_a_run_may_run_and_only_while_it_lasts() {
    let with_id = |id: &str, mut event: Value| {
        event["id"] = id.into();
        json!([event])
    };
    for (before, begins) in
        [(None, plain(json!({"key": "k"}))), (Some(json!([pay(json!({})), answer(1, "accept")])), claim())]
    {
        let mut world = World::new();
        assert!(before.is_none_or(|events| !world.ok(events).may_run));
        assert!((0..2).all(|_| world.ok(with_id("mine", begins.clone())).may_run));
        let other = world.submit("ada", request(&with_id("theirs", begins.clone())));
        assert!(!other.is_ok_and(|reply| reply.results[0].may_run));
        world.ok(json!([{"turn_started": {"supersede": true}}]));
        let retry = world.ok(with_id("mine", begins));
        assert_eq!((retry.state, retry.may_run), (Some(PartState::Unknown), false));
    }
}

#[test]
fn a_lost_result_is_told_from_a_result_that_quotes_its_words() {
    let words = crate::wording::RESULT_LOST;
    for (more, outcome) in [
        (json!({"ok": true, "error": format!("{words}: too large")}), Outcome::ResultLost),
        (json!({"ok": true, "error": words, "output": 1}), Outcome::Succeeded),
        (json!({"ok": false, "error": words}), Outcome::Failed),
    ] {
        let mut world = World::new();
        world.ok(json!([plain(json!({})), end(more)]));
        assert_eq!(world.part(1).outcome, Some(outcome));
    }
}

#[test]
fn a_rewind_takes_back_all_that_is_not_confirmed() {
    let mut world = World::new();
    world.session.set_savepoint();
    world.ok(json!([refund("kept"), answer(1, "accept")]));
    let kept = world.log.clone();
    world.session.set_savepoint();
    let later = json!([claim(), end(json!({"ok": false})), refund("second"), plain(json!({"key": "k"})), {"turn_started": {"supersede": true}}]);
    world.ok(later.clone());
    world.session.confirm(2);
    world.session.rewind();
    world.log.truncate(2);
    let mut fresh = World::replaying(&kept);
    assert_eq!(world.view(), fresh.view());
    assert_eq!(world.submit("ada", request(&later)), fresh.submit("ada", request(&later)));
}
