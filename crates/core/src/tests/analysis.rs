//! Rows, statistics and imports, over random histories and chosen ones.

use std::collections::BTreeSet;

use super::extracts::stats;
use super::history::{PLANTED, play};
use super::*;
use crate::analysis::{Degradation, Fact, Facts, Period, Row};

fn histories() -> impl Iterator<Item = World> {
    (0..60).map(|seed| play(seed, |_, _, _, _| {}))
}

fn fold(mut facts: Facts, log: &[Event]) -> Vec<Fact> {
    let completed: Vec<_> = log.iter().filter_map(|event| facts.absorb(event.clone())).collect();
    completed.into_iter().chain(facts.finish()).collect()
}

fn rows(facts: Facts, log: &[Event]) -> Vec<Row> {
    let row = |fact| if let Fact::Part(row) = fact { Some(*row) } else { None };
    let mut rows: Vec<_> = fold(facts, log).into_iter().filter_map(row).collect();
    rows.sort_by_key(|row| row.part.part);
    rows
}

fn import(log: &[Event], limits: &Limits) -> Result<Session> {
    let mut session = Session::new("s");
    log.iter().try_for_each(|event| session.import(event, limits, Time::from_millis(0)))?;
    Ok(session)
}

#[test]
fn a_row_is_the_part_of_the_view() {
    // A row has nothing of how a part is shown, of its progress, or of what comes after its end.
    let unrendered = |part: Part| {
        let shown = Part { render: None, render_kind: None, as_asked: None, as_answered: None, ..part };
        Part { standing: false, revoked_by: None, revoked_at: None, progress: None, ..shown }
    };
    for world in histories() {
        let viewed = world.view().parts.into_iter().filter(|part| part.kind != PartKind::Text);
        let folded = rows(Facts::with_values(Period::default()), &world.log).into_iter().map(|row| row.part);
        assert_eq!(folded.map(unrendered).collect::<Vec<_>>(), viewed.map(unrendered).collect::<Vec<_>>());
    }
}

#[test]
fn leaving_values_out_changes_no_figure_and_leaves_none() {
    let counted = |Row { part, answer, degradation, responses, .. }| {
        let is_automatic = part.is_decided_by_policy();
        let Part { state, wait_ms, duration_ms, edited, reused_from, usage, .. } = part;
        (
            state,
            wait_ms,
            duration_ms,
            edited,
            reused_from,
            usage,
            is_automatic,
            answer,
            degradation,
            responses,
        )
    };
    for World { log, .. } in histories() {
        let [without, with] =
            [Facts::new, Facts::with_values].map(|facts| rows(facts(Period::default()), &log));
        assert!(!format!("{without:?}").contains(PLANTED));
        assert!(without.into_iter().map(counted).eq(with.into_iter().map(counted)));
    }
}

#[test]
fn adjoining_periods_share_the_parts_between_them() {
    for World { log, .. } in histories() {
        let middle = Some(log[log.len() / 2].time);
        let of = |since, until| rows(Facts::new(Period::new(since, until).unwrap()), &log);
        assert_eq!([of(None, middle), of(middle, None)].concat(), of(None, None));
    }
}

#[test]
fn a_percentile_is_the_nearest_rank_and_a_long_list_is_cut() {
    let mut world = World::new();
    for (tool, calls) in [("twenty", 20), ("more", 21), ("one", 1)] {
        for millis in 1..=calls {
            let part = world.open(json!({"tool_started": {"call_id": "c", "tool": tool}}));
            world.ok(json!([{"tool_ended": {"part": part, "ok": true, "duration_ms": millis}}]));
        }
    }
    let stats = stats(&world.log, 2);
    let listed = stats.tools.iter().map(|tool| (&*tool.tool, tool.duration_p50_ms, tool.duration_p95_ms));
    assert_eq!(listed.collect::<Vec<_>>(), [("more", Some(11), Some(20)), ("twenty", Some(10), Some(19))]);
    assert_eq!((stats.calls, stats.truncated), (42, true));
}

#[test]
fn each_fault_of_a_payload_has_its_kind_whatever_it_quotes() {
    use Degradation::*;
    let form = |property: Value| {
        let properties = json!({"x \" is blank, a tuple \\": property});
        ("form", json!({"message": "m", "requestedSchema": {"properties": properties}}))
    };
    let options = json!(["a", "b"]);
    let faults = [
        (("form", json!("{\"message\":")), InvalidJson),
        (("form", json!({"message": "m"})), MissingKey),
        (("form", json!({"message": "m", "requestedSchema": {"name": {}}})), MissingKey),
        (("prompt", json!({"question": " "})), BlankText),
        (("prompt", json!({"question": 7})), WrongType),
        (form(json!({"type": "color"})), WrongType),
        (form(json!({"type": ["boolean", "string"]})), WrongType),
        (form(json!({"type": "object"})), Nested),
        (form(json!({"type": "array", "items": {"type": "array"}})), Nested),
        (form(json!({"format": "password"})), Secret),
        (form(json!({"type": "integer", "default": true})), BadDefault),
        (form(json!({"enum": [{}]})), BadChoices),
        (form(json!({"minimum": 2, "maximum": 1})), BadBounds),
        (form(json!({"minLength": "few"})), BadBounds),
        (form(json!({"$ref": "#/nowhere"})), BadReference),
        (("url", json!({"message": "m", "url": "ftp://a.test"})), BadUrl),
        (("questions", json!({"questions": []})), WrongSize),
        (("questions", json!({"questions": [{"header": "h".repeat(101), "options": options}]})), WrongSize),
    ];
    let (mut world, mut expected) = (World::new(), Vec::new());
    for ((kind, payload), fault) in faults {
        world.open(json!({"elicitation": {"call_id": "q", "kind": kind, "payload": payload}}));
        expected.push(fault);
    }
    let part = world.open(prompt("Sure?"));
    world.ok(json!([{"part_closed": {"part": part, "state": "degraded", "reason": "asks for a secret"}}]));
    expected.push(Client);
    let found = rows(Facts::new(Period::default()), &world.log).into_iter().filter_map(|row| row.degradation);
    assert_eq!(found.collect::<Vec<_>>(), expected);
    let untested: BTreeSet<_> = Degradation::ALL.iter().filter(|kind| !expected.contains(kind)).collect();
    assert_eq!(untested, [&Other].into());
}

#[test]
fn every_history_imports_from_its_json_and_gives_the_same_view() {
    for world in histories() {
        let through_json = |event| serde_json::from_str(&serde_json::to_string(event).unwrap()).unwrap();
        let log: Vec<Event> = world.log.iter().map(through_json).collect();
        assert_eq!(log, world.log);
        let copy = World { session: import(&log, &world.limits).unwrap(), log, ..World::new() };
        assert_eq!(copy.view(), world.view());
    }
}

#[test]
fn a_history_that_the_rules_could_not_have_made_is_refused() {
    let mut world = World::new();
    let part = world.open(pay(json!({"amount": 1})));
    world.ok(json!([with(answer(part, "accept"), json!({"content": {"amount": 2}}))]));
    world.ok(json!([{"tool_claimed": {"part": part, "args": {"amount": 2}}}, {"turn_ended": {}}]));
    import(&world.log, &world.limits).unwrap();
    type Damage = fn(&mut Vec<Event>);
    let damages: [(Damage, &str); 12] = [
        (|log| log[1].seq = 3, "seq: is 3"),
        (|log| log[1].turn = 1, "turn: is 1"),
        (|log| log[1].time = Time::default(), "time: is before"),
        (|log| log[1].time = Time::MAX, "time: is in the future"),
        (|log| log[1].id = log[0].id.clone(), "id: belongs to event 1"),
        (|log| log[1].actor = LEDGER_ACTOR.into(), "actor: the ledger itself"),
        (|log| log[0].state = Some(PartState::Approved), "state: is approved"),
        (|log| log[1].part = Some(9), "part: is 9"),
        (|log| log[1].ruling = None, "ruling.edited: is false"),
        (|log| log[2] = Event { seq: 3, id: "again".into(), ..log[1].clone() }, "part 1 is already approved"),
        (|log| log[3] = Event { seq: 4, ..log[4].clone() }, "type: part 1 is still open"),
        (
            |log| log[2] = Event { seq: 3, ..log[3].clone() },
            "state: the ledger cannot close part 1 as unknown",
        ),
    ];
    for (damage, start) in damages {
        let mut log = world.log.clone();
        damage(&mut log);
        let message = import(&log, &world.limits).unwrap_err().message;
        assert!(message.starts_with(start), "{message}");
    }
    let small = Limits { event_bytes: 20, ..Limits::DEFAULT };
    assert_eq!(import(&world.log, &small).unwrap_err().reason, Reason::TooLarge);
}
