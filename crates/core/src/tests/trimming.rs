//! A state that lets go of its earlier turns decides as one that keeps them.

use super::history::{arguments, play};
use super::*;

/// The ledger's own events have new ids in each world.
fn comparable(log: &[Event]) -> Vec<Event> {
    log.iter().map(|event| Event { id: String::new(), ..event.clone() }).collect()
}

#[test]
fn trimming_or_freezing_at_any_time_changes_no_decision_lookup_part_or_update() {
    let (mut decided_trimmed, mut reloaded) = (0, 0);
    for seed in 0..400 {
        let (mut rng, mut twin) = (fastrand::Rng::with_seed(seed), World::new());
        play(seed, |whole, actor, request, outcome| {
            if rng.bool() {
                twin.session.trim();
            } else if rng.u8(..4) == 0 {
                let frozen = std::mem::replace(&mut twin.session, Session::new("s")).freeze().unwrap();
                twin.session = twin.build(Session::thaw("s", &frozen).unwrap());
            }
            let batch =
                Batch::admit(request.clone(), &Principal::new(actor, Role::Admin), &twin.limits, new_id);
            if batch.is_ok_and(|batch| !twin.session.can_decide(&batch)) {
                twin = World::replaying(&twin.log);
                reloaded += 1;
            }
            decided_trimmed += usize::from(!twin.session.is_whole());
            twin.now = whole.now;
            assert_eq!(&twin.submit(actor, request.clone()), outcome, "seed {seed}");
            for args in arguments() {
                assert_eq!(twin.lookup("pay", &args, 0), whole.lookup("pay", &args, 0), "seed {seed}");
            }
            let newest = whole.log.iter().rev().find_map(|event| event.part);
            if let Some(part) = newest.filter(|part| twin.session.knows_part(*part)) {
                assert_eq!(twin.part(part), whole.part(part), "seed {seed}");
            }
            let after_seq = twin.session.last_seq().saturating_sub(2);
            if twin.session.can_follow(after_seq) {
                let changes = |world: &World| {
                    Vec::from_iter(world.updates(after_seq, 9).into_iter().map(|it| it.change))
                };
                assert_eq!(changes(&twin), changes(whole), "seed {seed}");
            }
            let recent = twin.log.len().saturating_sub(8);
            assert_eq!(comparable(&twin.log[recent..]), comparable(&whole.log[recent..]), "seed {seed}");
        });
    }
    assert!(decided_trimmed > 3_000 && reloaded > 500, "{decided_trimmed} {reloaded}");
}

#[test]
fn a_trimmed_state_is_small_and_refuses_to_guess() {
    let mut world = World::new();
    for turn in 0..200 {
        let call = json!({"tool_started": {"call_id": format!("c{turn}"), "tool": "t"}});
        world.ok(json!([{"id": format!("t{turn}"), "turn_started": {}}, call]));
    }
    let before = world.session.bytes();
    world.session.trim();
    assert!(world.session.bytes() < before / 10);
    for events in
        [json!([{"id": "t7", "turn_started": {}}]), json!([{"tool_ended": {"call_id": "c7", "ok": true}}])]
    {
        assert_eq!(world.refused(events), Reason::Internal);
    }
    assert!(world.session.project_part(2).is_err());
    assert!(world.session.project_page(PageRequest::default(), PageSize { items: 1, bytes: 1 }).is_err());
    assert_eq!(world.ok(json!([{"tool_ended": {"call_id": "c199", "ok": true}}])).turn, 200);
}

#[test]
fn a_frozen_state_holds_no_value_and_thaws_only_as_its_own_session() {
    let mut world = World::new();
    world.ok(json!([{"session_configured": {"title": "Elm Road"}}, pay(json!({"to": "Elm Road"}))]));
    let frozen = world.session.freeze().unwrap();
    assert!(!String::from_utf8_lossy(&frozen).contains("Elm"));
    assert!(Session::thaw("other", &frozen).is_none());
}
