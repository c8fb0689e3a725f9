//! What holds of every history.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use PartState::*;

use super::history::{PLANTED, arguments, play};
use super::*;

const SEEDS: u64 = 150;

static WORLDS: LazyLock<Vec<World>> =
    LazyLock::new(|| (0..SEEDS).map(|seed| play(seed, |_, _, _, _| {})).collect());

/// Each part's states in order, with the event that brought each.
fn lives(world: &World) -> BTreeMap<u64, Vec<(PartState, &Event)>> {
    let mut lives = BTreeMap::<_, Vec<_>>::new();
    for event in &world.log {
        if let (Some(part), Some(state)) = (event.part, event.state) {
            lives.entry(part).or_default().push((state, event));
        }
    }
    lives.values_mut().for_each(|life| life.dedup_by_key(|(state, _)| *state));
    lives
}

#[test]
fn the_histories_reach_every_state_that_they_can() {
    let reached: BTreeSet<_> =
        WORLDS.iter().flat_map(|world| &world.log).filter_map(|event| event.state).collect();
    assert_eq!(
        PartState::ALL.iter().filter(|state| !reached.contains(state)).collect::<Vec<_>>(),
        [&Skipped]
    );
}

#[test]
fn the_view_rebuilt_from_the_log_equals_the_live_one_at_every_seq() {
    for (seed, world) in WORLDS.iter().enumerate() {
        let (mut live, mut rebuilt) = (world.view_at(0), World::new());
        for update in world.updates(0, usize::MAX) {
            rebuilt.session.replay([&update.event]);
            rebuilt.log.push(update.event.clone());
            live.update(update);
            assert_eq!(rebuilt.view(), live, "seed {seed}");
            assert_eq!(world.view_at(live.last_seq), live, "seed {seed}");
        }
        assert_eq!(live.last_seq, world.log.len() as u64);
    }
}

#[test]
fn a_watcher_that_starts_anywhere_and_resumes_anywhere_ends_with_the_same_view() {
    for (seed, world) in (0..).zip(&*WORLDS) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut view = View::default();
        let size = PageSize { items: rng.usize(1..4), bytes: rng.usize(..3_000) };
        world
            .pages(rng.u64(..=world.session.last_seq()), size)
            .into_iter()
            .for_each(|page| view.add_page(page));
        while view.last_seq < world.session.last_seq() {
            // The server has restarted, and knows only some of what was to come.
            let known = rng.usize(view.last_seq as usize..=world.log.len());
            let updates = World::replaying(&world.log[..known]).updates(view.last_seq, rng.usize(1..20));
            updates.into_iter().for_each(|update| view.update(update));
        }
        assert_eq!(view, world.view(), "seed {seed}");
    }
}

#[test]
fn a_refused_batch_leaves_no_trace_in_later_decisions() {
    for seed in 0..SEEDS / 3 {
        let mut before = Vec::new();
        play(seed, |world, actor, request, outcome| {
            let mut restarted = World { now: world.now, ..World::replaying(&before) };
            assert_eq!(&restarted.submit(actor, request.clone()), outcome, "seed {seed}");
            before.clone_from(&world.log);
        });
    }
}

#[test]
fn lookup_finds_exactly_the_calls_of_the_current_turn() {
    let mut hits = 0;
    for seed in 0..SEEDS / 3 {
        play(seed, |world, _, _, _| {
            let view = world.view();
            let is_sought = |part: &&Part| part.turn == view.turn && part.tool.as_deref() == Some("pay");
            let [plain, listed, _] = arguments();
            // The third set of arguments is the second, encoded in a string.
            let (first, second): (Vec<_>, Vec<_>) = view
                .parts
                .iter()
                .filter(is_sought)
                .cloned()
                .partition(|part| part.args == Json::of(&plain).ok());
            for (args, expected) in [(plain, first), (listed, second)] {
                let found: Vec<_> = (0..).map_while(|nth| world.lookup("pay", &args, nth).part).collect();
                assert_eq!(found, expected, "seed {seed}");
                hits += found.len();
            }
        });
    }
    assert!(hits > 100);
}

#[test]
fn no_state_moves_backwards_so_a_part_settles_once() {
    let stage = |state| match state {
        Pending | Parked => 0,
        Approved => 1,
        Running => 2,
        Unknown => 3,
        _ => 4,
    };
    for (seed, world) in WORLDS.iter().enumerate() {
        for (part, life) in lives(world) {
            assert!(life.is_sorted_by(|(a, _), (b, _)| stage(*a) < stage(*b)), "seed {seed}, part {part}");
            let count = |kind| {
                world
                    .log
                    .iter()
                    .filter(|event| event.part == Some(part) && event.data.event_type() == kind)
                    .count()
            };
            assert!(
                [EventType::Answer, EventType::ToolClaimed, EventType::ToolEnded]
                    .map(count)
                    .iter()
                    .all(|&count| count <= 1)
            );
        }
    }
}

#[test]
fn a_gated_call_runs_only_with_the_arguments_that_a_person_approved() {
    let mut runs = 0;
    for (seed, world) in WORLDS.iter().enumerate() {
        for (number, life) in lives(world) {
            let part = world.part(number);
            let ran =
                life.iter().position(|(state, _)| matches!(state, Running | Succeeded | Failed | Unknown));
            let Some(ran) = ran.filter(|_| part.require_confirmation) else { continue };
            assert_eq!(life[ran - 1].0, Approved, "seed {seed}");
            let approval = part.reused_from.unwrap_or(number);
            let approved = world.log.iter().find_map(|event| match &event.data {
                Data::Answer(Answer { part, action: Action::Accept, content, .. }) if *part == approval => {
                    content.clone().or(world.part(approval).args)
                }
                _ => None,
            });
            let used = match &life[ran].1.data {
                Data::ToolClaimed(ToolClaimed { args: Some(args), .. }) => Some(args.clone()),
                _ => part.args,
            };
            assert_eq!(used, approved, "seed {seed}");
            runs += 1;
        }
    }
    assert!(runs > 20, "{runs}");
}

#[test]
fn an_accept_with_seen_seq_is_of_what_the_view_showed_then() {
    let mut checked = 0;
    for (seed, world) in WORLDS.iter().enumerate() {
        for event in &world.log {
            let Data::Answer(Answer { part, action: Action::Accept, seen_seq, .. }) = event.data else {
                continue;
            };
            let shown = |seq| {
                let view = world.view_at(seq);
                (view.part(part).unwrap().render.clone(), view.settings.title)
            };
            let kept = world.part(part).as_answered.unwrap();
            assert_eq!((kept.render, kept.title), shown(seen_seq.unwrap_or(event.seq)), "seed {seed}");
            checked += usize::from(seen_seq.is_some());
        }
    }
    assert!(checked > 10, "{checked}");
}

#[test]
fn every_settled_part_has_a_result_and_only_a_person_declines() {
    for (seed, world) in WORLDS.iter().enumerate() {
        for (number, life) in lives(world) {
            let (part, (state, by)) = (world.part(number), life[life.len() - 1]);
            assert_eq!(
                part.output.is_some() || part.error.is_some(),
                !state.is_open(),
                "seed {seed}: {part:?}"
            );
            let has_run = matches!(by.data, Data::ToolEnded(_)) && part.ended_at.is_some();
            assert!(
                !matches!(state, Declined | Cancelled | Submitted)
                    || matches!(by.data, Data::Answer(_))
                    || has_run
            );
        }
    }
}

#[test]
fn no_planted_value_is_in_the_default_feed() {
    let mut planted = 0;
    for event in WORLDS.iter().flat_map(|world| &world.log) {
        planted += usize::from(format!("{event:?}").contains(PLANTED));
        let shown = format!("{:?}", event.clone().without_values());
        assert!(!shown.contains(PLANTED), "{shown}");
    }
    assert!(planted > 1_000);
}

#[test]
fn a_summary_lists_the_parts_that_the_view_holds() {
    for world in &*WORLDS {
        let mut summary = Summary::default();
        world.log.iter().for_each(|event| summary.apply(event));
        let held = world.view().parts.into_iter().filter(|part| part.state.is_some_and(PartState::is_held));
        let as_held = |part: Part| {
            (
                part.part,
                Held { since: part.opened_at, waiting: part.is_waiting(), expires_at: part.expires_at },
            )
        };
        assert_eq!(summary.held, held.map(as_held).collect());
    }
}

#[test]
fn an_event_survives_its_json() {
    for event in WORLDS.iter().take(30).flat_map(|world| &world.log) {
        assert_eq!(&serde_json::from_str::<Event>(&serde_json::to_string(event).unwrap()).unwrap(), event);
    }
}

#[test]
fn what_is_measured_is_as_long_as_its_json() {
    fn check(value: &impl serde::Serialize) {
        let text = serde_json::to_string(value).unwrap();
        assert_eq!(crate::model::json::json_bytes(value), text.len(), "{text}");
    }
    for event in WORLDS.iter().flat_map(|world| &world.log) {
        check(event);
        check(&Ok::<_, Error>(event.ruling()));
    }
    check(&Err::<Ruling, _>(Error::field(Reason::InvalidAnswer, "a\"b", "c").in_event(12, None)));
    check(&(0..=0x2FF).filter_map(char::from_u32).collect::<String>());
    check(&vec![0, 9, 10, 999, 1_000, u64::MAX]);
    check(&vec![-0.25, 1e300]);
    check(&"0.25".parse::<crate::model::Quantity>().unwrap());
    check(&serde_json::value::to_raw_value(&["a"]).unwrap());
}
