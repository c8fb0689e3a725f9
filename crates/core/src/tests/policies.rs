//! Calls under a policy, from their opening to their claim.

use super::*;

const MINUTE_MS: u64 = 60_000;

/// The example of the manual.
fn example() -> &'static str {
    r#"
    [groups]
    leads = ["lead"]
    finance = ["f1", "f2", "f3"]

    [[rule]]
    name = "small"
    tool = "refund"
    when = "args.amount < 50"
    then = "allow"

    [[rule]]
    name = "huge"
    tool = "refund"
    when = "args.amount > 100000"
    then = "deny"
    message = "Open a ticket instead."

    [[rule]]
    name = "large"
    tool = "refund"
    when = "args.amount > 1000"
    then = "ask"
    approvers = ["group:finance"]
    approvals = 2
    exclude_requester = true
    expires_in = "4h"
    escalate = { after = "30m", to = ["group:leads"] }

    [[rule]]
    name = "other"
    tool = "refund"
    then = "ask"
    approvers = ["group:leads"]
    "#
}

fn refund(amount: impl serde::Serialize) -> Value {
    json!({"tool_started": {"call_id": "c", "tool": "refund", "args": {"amount": amount}, "obey_policy": true}})
}

fn heedless(amount: u64) -> Value {
    with(refund(amount), json!({"obey_policy": false}))
}

fn edit(part: u64, amount: u64, seen_seq: u64) -> Value {
    with(answer(part, "accept"), json!({"content": {"amount": amount}, "seen_seq": seen_seq}))
}

fn claim(part: u64, amount: u64) -> Value {
    json!({"tool_claimed": {"part": part, "args": {"amount": amount}}})
}

impl World {
    fn governed() -> Self {
        let mut world = Self::new();
        world.apply(example());
        world.ok(json!([{"session_configured": {"requester": "f3"}}]));
        world
    }

    fn apply(&mut self, text: &str) {
        let version = self.policy.as_ref().map_or(1, |policy| policy.version() + 1);
        self.policy = Some(Arc::new(Policy::parse(text).unwrap().numbered(version)));
    }

    fn by(&mut self, actor: &str, event: Value) -> Result<PartState, Reason> {
        let reply = self.submit(actor, request(&json!([event]))).map_err(|error| error.reason)?;
        Ok(reply.results[0].state.unwrap())
    }

    fn voters(&self, part: u64) -> Vec<String> {
        self.part(part).votes.into_iter().map(|vote| vote.actor).collect()
    }

    /// With no policy at hand, a replay, a thawed state and an import all come to the same.
    fn assert_replays(self) {
        assert_eq!(World::replaying(&self.log).view(), self.view());
        let mut imported = Session::new("s");
        self.log.iter().for_each(|event| imported.import(event, &Limits::DEFAULT, Time::MAX).unwrap());
        assert!(Session::thaw("s", &imported.freeze().unwrap()).is_some());
    }
}

#[test]
fn the_first_rule_that_matches_decides_how_a_call_opens() {
    let mut world = World::governed();
    let allowed = world.ok(json!([refund(10)]));
    assert!(allowed.may_run && world.part(allowed.seq).policy.unwrap().outcome == PolicyOutcome::Allow);

    let approved = world.open(with(refund(10), json!({"require_confirmation": true})));
    assert!(world.part(approved).is_decided_by_policy() && world.part(approved).approvers().is_empty());
    assert_eq!(world.lookup("refund", &json!({"amount": 10}), 0).approval, None);

    let asked = world.ok(json!([refund(5_000)]));
    let part = world.part(asked.seq);
    assert!(
        !asked.may_run
            && part.require_confirmation
            && part.expires_at == Some(world.now.plus_millis(240 * MINUTE_MS))
    );
    let Judgement { version, rule, approvers, approvals, .. } = *part.policy.unwrap();
    assert_eq!(
        (version, rule.as_str(), approvers, approvals),
        (1, "large", vec!["group:finance".to_owned()], 2)
    );

    for (call, told) in [(refund(200_000), "Open a ticket instead."), (refund("5"), "a string is compared")] {
        let denied = world.open(call);
        let part = world.part(denied);
        assert_eq!((part.state, part.settled_by.as_deref()), (Some(PartState::Declined), Some(LEDGER_ACTOR)));
        assert!(part.error.unwrap().contains(told));
    }
    for unjudged in
        [with(refund(200_000), json!({"client": true})), with(refund(1), json!({"tool": "other"}))]
    {
        let part = world.open(unjudged);
        assert_eq!(world.part(part).policy, None);
    }

    let stats = extracts::stats(&world.log, 10);
    assert_eq!((stats.approvals.asked, stats.approvals.approved, stats.approvals.declined), (1, 0, 0));
    let counts = |it: &RuleStats| (it.allowed, it.denied, it.errors, it.votes_needed);
    assert_eq!(Vec::from_iter(stats.rules.iter().map(counts)), [(2, 1, 1, 0), (0, 1, 0, 0), (0, 0, 0, 2)]);
    world.assert_replays();
}

#[test]
fn a_sender_that_does_not_wait_is_refused_unless_its_call_is_past_stopping() {
    let mut world = World::governed();
    assert!(world.ok(json!([heedless(10)])).may_run);
    assert_eq!(world.refused(json!([heedless(500)])), Reason::ApprovalRequired);
    assert_eq!(world.refused(json!([heedless(200_000)])), Reason::PolicyDenied);
    let end_of = |part: u64| json!({"tool_ended": {"part": part, "ok": true}});
    assert_eq!(
        world.refused(json!([heedless(500), end_of(2)])),
        Reason::ApprovalRequired,
        "the end is another call's"
    );

    let next = world.session.last_seq() + 1;
    world.ok(json!([heedless(200_000), end_of(next)]));
    let observed = world.ok(json!([with(heedless(500), json!({"observed": true}))]));
    assert!(!observed.may_run);
    for (part, state) in [(next, PartState::Succeeded), (observed.seq, PartState::Running)] {
        let part = world.part(part);
        assert!(part.state == Some(state) && !part.require_confirmation && part.policy.unwrap().breach);
    }

    let first = json!({"occurrence": 0});
    for finding in [first, json!({"effect_key": "order-1"})] {
        world.open(with(refund(600), finding.clone()));
        assert_eq!(world.refused(json!([with(heedless(600), finding)])), Reason::ApprovalRequired);
    }
    world.assert_replays();
}

#[test]
fn a_held_call_keeps_its_values_and_is_found_again_whatever_the_policy_has_become() {
    let mut world = World::governed();
    world.ok(json!([{"session_configured": {"capture": "keys_only"}}]));
    let call = || json!([with(refund(500), json!({"occurrence": 0}))]);
    let (held, denied) = (world.ok(call()).seq, world.open(with(refund(200_000), json!({"occurrence": 0}))));
    assert!(world.part(held).args.is_some() && world.part(denied).args.is_none());
    world.apply("# no rules");
    let again = world.ok(call());
    assert_eq!((again.part, again.state, again.may_run), (Some(held), Some(PartState::Pending), false));
    world.assert_replays();
}

#[test]
fn only_the_approvers_decide_and_enough_different_ones_must_accept() {
    let mut world = World::governed();
    let part = world.open(refund(5_000));
    let closed = |state| json!({"part_closed": {"part": part, "state": state}});
    let given_up = json!({"tool_ended": {"part": part, "ok": false, "cancelled": true}});
    for outsider in ["root", "lead", "f3"] {
        let answers = ["accept", "decline", "cancel"].map(|action| answer(part, action));
        for event in answers
            .into_iter()
            .chain(["degraded", "not_handled", "withdrawn"].map(closed))
            .chain([given_up.clone()])
        {
            assert_eq!(world.by(outsider, event), Err(Reason::NotAnApprover));
        }
    }
    assert_eq!(world.by("f1", answer(part, "accept")), Ok(PartState::Pending));
    assert_eq!(world.by("f1", answer(part, "accept")), Err(Reason::AlreadyVoted));
    assert_eq!(world.lookup("refund", &json!({"amount": 5_000}), 0).approval, None);
    assert_eq!(world.refused(json!([claim(part, 5_000)])), Reason::NotApproved);
    assert!(world.part(part).as_asked.is_some() && world.view().awaiting_human);
    assert!(world.part(part).policy_notes(world.now).contains(&"Still needed: f2.".to_owned()));

    world.wait(30 * MINUTE_MS);
    assert_eq!(world.by("lead", answer(part, "accept")), Ok(PartState::Approved));
    assert_eq!(world.part(part).approvers(), ["f1", "lead"]);
    assert_eq!(world.by("root", json!({"approval_revoked": {"part": part}})), Err(Reason::NotAnApprover));
    assert!(world.ok(json!([claim(part, 5_000)])).may_run);

    let [vetoed, withdrawn] = [6_000, 7_000].map(|amount| world.open(refund(amount)));
    assert_eq!(world.by("f1", answer(vetoed, "accept")), Ok(PartState::Pending));
    assert_eq!(world.by("f2", answer(vetoed, "decline")), Ok(PartState::Declined));
    assert_eq!(
        world.by("ada", json!({"part_closed": {"part": withdrawn, "state": "withdrawn"}})),
        Ok(PartState::Withdrawn)
    );
    world.assert_replays();
}

#[test]
fn under_a_rule_that_asks_no_approval_covers_another_call() {
    let mut world = World::new();
    let options = json!([{"id": "once", "name": "", "kind": "allow_once"}, {"id": "always", "name": "", "kind": "allow_always"}]);
    let call = || {
        with(refund(500), json!({"require_confirmation": true, "reuse_approval": true, "options": options}))
    };
    let always = |part| with(answer(part, "accept"), json!({"option": "always"}));
    let before = world.open(call());
    world.by("lead", always(before)).unwrap();
    let reused = world.open(call());

    world.apply(example());
    assert_eq!(world.refused(json!([claim(reused, 500)])), Reason::NotApproved);
    let part = world.open(call());
    assert!(world.part(part).options.len() == 1 && world.part(part).standing_note().is_none());
    assert_eq!(world.by("lead", always(part)), Err(Reason::InvalidAnswer));
    assert_eq!(world.by("lead", answer(part, "accept")), Ok(PartState::Approved));
    assert!(!world.part(part).standing);
    world.apply("# no rules");
    assert_eq!(world.by("ada", call()), Ok(PartState::Pending));
    world.assert_replays();
}

#[test]
fn an_edit_is_judged_afresh() {
    let mut world = World::governed();
    let part = world.open(refund(500));
    assert_eq!(world.by("lead", edit(part, 200_000, part)), Err(Reason::PolicyDenied));
    assert_eq!(world.by("lead", edit(part, 5_000, part)), Ok(PartState::Pending));
    let (edited, shown) = (world.session.last_seq(), world.part(part));
    assert!(shown.votes.is_empty() && shown.approved_args.is_none() && shown.expires_at.is_some());
    assert_eq!(shown.current_args().unwrap().as_str(), r#"{"amount":5000}"#);

    let seen = |seq: u64| with(answer(part, "accept"), json!({"seen_seq": seq}));
    for stale in [answer(part, "accept"), seen(part), edit(part, 2_000, part)] {
        assert_eq!(world.by("f1", stale), Err(Reason::StaleAnswer));
    }
    assert_eq!(world.by("f1", seen(edited)), Ok(PartState::Pending));
    assert_eq!(world.by("f2", edit(part, 4_000, edited)), Ok(PartState::Pending));
    assert_eq!(world.voters(part), ["f2"]);
    let edited = world.session.last_seq();
    assert_eq!(world.by("f2", edit(part, 4_000, edited)), Err(Reason::AlreadyVoted));
    assert_eq!(world.by("f1", seen(edited)), Ok(PartState::Approved));
    assert!(world.part(part).edited);
    for amount in [500, 5_000] {
        assert_eq!(world.refused(json!([claim(part, amount)])), Reason::ArgsMismatch);
    }
    assert!(world.ok(json!([claim(part, 4_000)])).may_run);

    let [lowered, late] = [5_000, 500].map(|amount| world.open(refund(amount)));
    assert_eq!(world.by("f1", edit(lowered, 10, late)), Ok(PartState::Approved));
    assert_eq!(world.part(lowered).approvers(), ["f1"]);
    world.by("lead", edit(late, 5_000, late)).unwrap();
    world.wait(240 * MINUTE_MS);
    assert_eq!(world.by("f1", answer(late, "decline")), Err(Reason::AlreadySettled));
    world.assert_replays();
}

#[test]
fn a_claim_is_judged_by_the_policy_in_force_with_the_values_of_its_opening() {
    let by_label = "[[rule]]\nname = 'prod'\nwhen = \"labels.env == 'prod'\"\nthen = 'deny'";
    for (later, holds) in [
        ("# no rules".to_owned(), true),
        (example().replace("\"4h\"", "\"5h\""), true),
        (example().replace("approvals = 2", "approvals = 3"), false),
        (example().replace("\"f1\", ", "\"f4\", "), false),
        (example().replace("100000", "4500"), true),
        (example().replace("100000", "3500"), false),
        (by_label.to_owned(), false),
    ] {
        for is_implied in [false, true] {
            let mut world = World::governed();
            world.ok(json!([{"session_configured": {"labels": {"env": "prod"}}}]));
            let part = world.open(refund(if is_implied { 4_000 } else { 5_000 }));
            world.by("f1", edit(part, 4_000, part)).unwrap();
            world.by("f2", edit(part, 4_000, part + 1)).unwrap();
            world.ok(json!([{"session_configured": {"labels": {"env": "test"}}}]));
            world.apply(&later);
            if is_implied {
                world.ok(json!([{"tool_ended": {"part": part, "ok": true}}]));
                assert_eq!(world.part(part).policy.unwrap().breach, !holds, "{later}");
            } else {
                assert_eq!(world.by("ada", claim(part, 4_000)).is_ok(), holds, "{later}");
                assert_eq!(world.state(part), if holds { PartState::Running } else { PartState::Withdrawn });
            }
            world.assert_replays();
        }
    }
}

#[test]
fn the_policys_own_approval_holds_with_nobody_there_but_not_once_its_rule_is_gone() {
    let mut world = World::governed();
    world.ok(json!([{"session_configured": {"headless": true}}]));
    assert_eq!(world.by("ada", refund(500)), Ok(PartState::Unavailable));
    let [first, second] =
        [1, 2].map(|amount| world.open(with(refund(amount), json!({"require_confirmation": true}))));
    assert!(world.ok(json!([claim(first, 1)])).may_run);
    world.apply("# no rules");
    assert_eq!(world.refused(json!([claim(second, 2)])), Reason::NotApproved);
    world.assert_replays();
}

#[test]
fn a_waiting_call_follows_its_groups() {
    let mut world = World::governed();
    let part = world.open(refund(5_000));
    world.by("f1", answer(part, "accept")).unwrap();
    world.apply(&example().replace("\"f1\", ", "\"f4\", "));
    assert_eq!(world.by("f1", answer(part, "decline")), Err(Reason::NotAnApprover));
    assert_eq!(world.by("f4", answer(part, "accept")), Ok(PartState::Pending));
    assert_eq!(world.part(part).votes_needed(), 1);
    assert_eq!(world.by("f2", answer(part, "accept")), Ok(PartState::Approved));
    assert_eq!(world.part(part).approvers(), ["f4", "f2"]);
    assert!(world.ok(json!([claim(part, 5_000)])).may_run);
    world.assert_replays();
}

#[test]
fn going_back_to_an_earlier_policy_voids_the_votes_that_only_the_later_one_let_in() {
    let mut world = World::governed();
    let [approved, waiting] = [5_000, 6_000].map(|amount| world.open(refund(amount)));
    world.by("f1", answer(waiting, "accept")).unwrap();
    world.apply(&example().replace("\"f1\", ", "\"mistake\", "));
    world.by("mistake", answer(approved, "accept")).unwrap();
    assert_eq!(world.by("f2", answer(approved, "accept")), Ok(PartState::Approved));
    assert_eq!(world.by("f2", answer(waiting, "accept")), Ok(PartState::Pending));
    assert!(world.part(waiting).policy_notes(world.now).concat().contains("groups have changed: f1."));

    world.apply(example());
    assert_eq!(world.refused(json!([claim(approved, 5_000)])), Reason::NotApproved);
    assert_eq!(world.part(approved).approvers(), ["mistake", "f2"]);
    assert_eq!(world.by("f2", answer(waiting, "accept")), Ok(PartState::Approved));
    assert_eq!(world.voters(waiting), ["f1", "f2"]);
    world.apply(&example().replace("approvals = 2", "approvals = 3"));
    assert_eq!(world.refused(json!([claim(waiting, 6_000)])), Reason::NotApproved, "nobody has two votes");
    world.assert_replays();
}

#[test]
fn a_requester_is_set_once_and_a_rule_that_needs_one_denies_without() {
    let mut world = World::new();
    world.apply(example());
    assert_eq!(world.by("ada", refund(5_000)), Ok(PartState::Declined));
    let requester = |name| json!({"session_configured": {"requester": name}});
    assert_eq!(world.ok(json!([requester("f3"), refund(5_000)])).state, Some(PartState::Pending));
    world.ok(json!([requester("f3")]));
    assert_eq!(world.refused(json!([requester("f2")])), Reason::InvalidEvent);
}

#[test]
fn a_batch_has_a_bound_on_its_work_that_one_ordinary_call_never_meets() {
    let mut world = World::new();
    world.apply("[[rule]]\nname = 'r'\nwhen = 'args.amount.all(it, it < size(args.amount))'\nthen = 'allow'");
    let call = || refund(Vec::from_iter(0..5_000));
    assert!(world.ok(json!([call()])).may_run);
    assert_eq!(world.refused(json!(vec![call(); 10])), Reason::TooLarge);
}
