//! A ledger that has gone back in time, lost events, or had a wrong clock.

use super::*;
use crate::Restored;

const YEAR_MS: u64 = 365 * 86_400_000;

fn claim(part: u64) -> Value {
    json!([{"tool_claimed": {"part": part}}])
}

fn expiring(millis: u64) -> Value {
    with(pay(json!({"ms": millis})), json!({"expires_in_ms": millis}))
}

fn assert_imports(log: &[Event]) {
    let mut session = Session::new("s");
    log.iter().for_each(|event| session.import(event, &Limits::DEFAULT, Time::MAX).unwrap());
}

#[test]
fn after_a_restore_an_approved_call_is_unknown_and_a_waiting_one_is_marked() {
    let mut world = World::new();
    let [approved, declined, waiting] = [1, 2, 3].map(|n| world.open(pay(json!({"n": n}))));
    world.ok(json!([answer(approved, "accept"), answer(declined, "decline")]));
    let time = Time::from_millis(5_000);
    world.session.set_restored(Some(Restored::new(world.session.last_seq(), time, true)));

    assert_eq!(world.refused(claim(approved)), Reason::NotApproved);
    assert_eq!(world.part(approved).outcome, Some(Outcome::Unknown));
    let later = world.open(pay(json!({"n": 4})));
    let marks = |view: View| Vec::from_iter(view.parts.iter().map(|part| part.restored_at));
    assert_eq!(marks(world.view()), [None, None, Some(time), None]);
    assert_eq!(marks(world.view_at(waiting)), [None, None, Some(time)]);
    assert!(world.log.iter().all(|event| event.part != Some(waiting) || event.opens_part()));

    for part in [waiting, later] {
        world.ok(json!([answer(part, "accept")]));
        assert!(world.ok(claim(part)).may_run);
    }
    world.ok(json!([{"tool_ended": {"part": approved, "ok": true}}]));
    assert_imports(&world.log);
}

#[test]
fn a_standing_approval_from_before_a_restore_covers_no_other_call() {
    let (mut world, call) = (World::new(), || with(pay(json!({})), json!({"reuse_approval": true})));
    let first = world.open(call());
    world.ok(json!([answer(first, "accept")]));
    world.session.doubt_approvals(Some(world.now));
    world.wait(1);
    let second = world.open(call());
    assert_eq!(world.state(second), PartState::Pending);
    world.ok(json!([answer(second, "accept")]));
    assert_eq!(world.ok(json!([call()])).state, Some(PartState::Approved));
    assert_imports(&world.log);
}

#[test]
fn deadlines_work_again_once_the_clock_is_right() {
    let mut world = World::new();
    let right = world.now;
    world.wait(YEAR_MS);
    let asked_ahead = world.open(expiring(60_000));
    world.now = right;
    assert_eq!(world.refused(json!([answer(asked_ahead, "accept")])), Reason::AlreadySettled);
    assert_eq!(world.state(asked_ahead), PartState::Expired);

    let [in_time, late] = [2_000, 1_000].map(|millis| world.open(expiring(millis)));
    world.wait(1_500);
    assert_eq!(world.refused(json!([answer(late, "accept")])), Reason::AlreadySettled);
    world.ok(json!([answer(in_time, "accept")]));
    assert!(world.log.is_sorted_by_key(|event| event.time));
    assert_imports(&world.log);
}

#[test]
fn a_small_step_back_expires_nothing() {
    let mut world = World::new();
    world.wait(Time::SKEW_MS);
    let part = world.open(expiring(1_000));
    world.now = World::new().now;
    assert_eq!(world.ok(json!([answer(part, "accept")])).state, Some(PartState::Approved));
}

#[test]
fn whichever_events_are_lost_a_sealed_session_can_be_read_and_has_nothing_open() {
    for seed in 0..150 {
        let (mut rng, mut log) = (fastrand::Rng::with_seed(seed), Vec::new());
        super::history::play(seed, |world, _, _, _| log.clone_from(&world.log));
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..log.len());
            log[at] = Event::lost("s", log[at].seq, log[at].turn, log[at].time);
        }
        let mut world = World::replaying(&log);
        assert_eq!(world.refused(json!([pay(json!({}))])), Reason::SessionClosed);
        let context = Context { now: world.now, limits: &Limits::DEFAULT, orphaned: false, new_id };
        world.log.extend(world.session.seal(&context));
        let view = world.view();
        assert!(
            view.closed && !view.parts.iter().any(|part| part.state.is_some_and(PartState::is_open)),
            "seed {seed}"
        );
        assert_eq!(world.updates(0, usize::MAX).len(), world.log.len());
    }
}
