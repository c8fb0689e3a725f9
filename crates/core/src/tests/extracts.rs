//! Statistics and searches, which must not depend on where the feed is cut into extracts.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::history::{PLANTED, play};
use super::*;
use crate::analysis::{
    Analysis, Draft, Extract, Hits, LabelFilter, PartSearch, Period, Phrase, Scan, Scope, Search, Section,
    Tally,
};

/// Does what the engine does. Newest first.
fn extracts(feed: &[Event], size: usize) -> Vec<Extract> {
    let draft = |events: Vec<Event>| {
        let mut draft = Draft::new(events);
        let session = draft.session().to_owned();
        let all = Vec::from_iter(feed.iter().filter(|event| event.session == session));
        while let Some(seqs) = draft.needs() {
            seqs.clone().for_each(|seq| draft.recall(all[seq as usize - 1]));
            draft.pass(seqs);
        }
        let earlier = all[..*draft.seqs().start() as usize - 1].iter().rev();
        let settings = earlier.filter_map(|event| event.ruling().settings.clone()).next();
        draft.labels().get_or_insert(settings.unwrap_or_default().labels);
        draft
    };
    let extract = |stretch: &[Event]| {
        let mut sessions = BTreeMap::<_, Vec<_>>::new();
        stretch.iter().for_each(|event| sessions.entry(&event.session).or_default().push(event.clone()));
        Extract::of(sessions.into_values().map(draft).collect()).unwrap()
    };
    feed.chunks(size).rev().map(extract).collect()
}

fn analyse<A: Analysis>(analysis: A, labels: &[String], extracts: &[Extract]) -> A {
    let mut scan = Scan::new(analysis, LabelFilter::new(labels));
    for extract in extracts {
        if extract.latest >= scan.analysis.horizon() {
            scan.read(Section::unpack(&extract.rows).unwrap().into_rows().unwrap(), &Scope::default())
                .unwrap();
        }
    }
    scan.analysis
}

pub fn stats(feed: &[Event], most_items: usize) -> GetStatsResponse {
    analyse(Tally::default(), &[], &extracts(feed, 7)).finish(most_items)
}

fn parts(request: &ListPartsRequest, page: usize, extracts: &[Extract]) -> Vec<(String, u64)> {
    let mut found = Vec::new();
    loop {
        let search = PartSearch::of(request, None, found.last().cloned(), page).unwrap();
        let places = analyse(search, &request.labels, extracts).finish();
        if places.is_empty() {
            return found.into_iter().map(|(_, part, session)| (session, part)).collect();
        }
        found.extend(places);
    }
}

fn hits(text: &str, extracts: &[Extract]) -> BTreeMap<String, Hit> {
    let (phrase, mut hits) =
        (Phrase::new(Some(&text.into()), Period::default()).unwrap().unwrap(), Hits::default());
    for extract in extracts {
        hits.add_older(phrase.find(&Section::unpack(&extract.text).unwrap(), &Scope::default()).unwrap());
    }
    hits.0.into_iter().map(|(session, hit)| (session, *hit.unwrap())).collect()
}

/// Three random sessions, and a feed in which they take turns at random.
fn ledger(seed: u64) -> (Vec<(String, Part)>, Vec<Event>) {
    let (mut rng, mut parts, mut logs, mut feed) = (Rng::with_seed(seed), Vec::new(), Vec::new(), Vec::new());
    for number in 0..3 {
        let (world, name) = (play(3 * seed + number, |_, _, _, _| {}), format!("s{number}"));
        parts.extend(world.view().parts.into_iter().map(|part| (name.clone(), part)));
        logs.push(Vec::from_iter(
            world.log.into_iter().rev().map(|event| Event { session: name.clone(), ..event }),
        ));
    }
    while logs.iter().any(|log| !log.is_empty()) {
        feed.extend(logs[rng.usize(..3)].pop());
    }
    (parts, feed)
}

#[test]
fn no_answer_depends_on_where_the_feed_is_cut() {
    for (_, feed) in (0..12).map(ledger) {
        let middle = Some(feed[feed.len() / 2].time);
        let answers = |size| {
            let extracts = extracts(&feed, size);
            let figures = [(None, None), (middle, None), (None, middle)].map(|(since, until)| {
                analyse(Tally::new(Period::new(since, until).unwrap(), None), &[], &extracts).finish(100)
            });
            let decided =
                ListPartsRequest { decided_by: Some("bob".into()), since: middle, ..Default::default() };
            let search = ListSessionsRequest { state: Some(PartState::Pending), ..Default::default() };
            let waiting =
                analyse(Search::of(&search).unwrap().unwrap().wanted.unwrap(), &[], &extracts).found;
            let places =
                hits(&PLANTED.repeat(2), &extracts).into_iter().map(|(session, hit)| (session, hit.seq));
            (figures, parts(&decided, 2, &extracts), waiting, Vec::from_iter(places))
        };
        let whole = answers(usize::MAX);
        assert!(whole.0[0].calls > 0);
        [1, 5, 40].into_iter().for_each(|size| assert_eq!(answers(size), whole, "in stretches of {size}"));
    }
}

#[test]
fn pages_of_parts_hold_each_part_of_the_views_once_and_newest_first() {
    for (mut viewed, feed) in (0..12).map(ledger) {
        viewed.sort_by_key(|(session, part)| std::cmp::Reverse((part.opened_at, part.part, session.clone())));
        let extracts = extracts(&feed, 9);
        for &state in PartState::ALL {
            let expected = viewed.iter().filter(|(_, part)| part.state == Some(state));
            let request = ListPartsRequest { state: Some(state), ..Default::default() };
            assert_eq!(
                parts(&request, 3, &extracts),
                Vec::from_iter(expected.map(|(name, it)| (name.clone(), it.part)))
            );
        }
    }
}

#[test]
fn an_approval_is_found_by_its_person_and_its_time_after_the_call_has_run() {
    let mut world = World::new();
    let [ran, declined] =
        [1, 2].map(|amount| world.open(with(pay(json!({"amount": amount})), json!({"agent": "till"}))));
    world.wait(5_000);
    world.submit("bob", request(&json!([answer(ran, "accept"), answer(declined, "decline")]))).unwrap();
    world.ok(json!([{"tool_claimed": {"part": ran}}, {"tool_ended": {"part": ran, "ok": true}}]));
    let extracts = extracts(&world.log, 1);
    let found = |query: Value| {
        Vec::from_iter(
            parts(&serde_json::from_value(query).unwrap(), 10, &extracts).into_iter().map(|it| it.1),
        )
    };
    let since = world.now.to_string();
    assert_eq!(found(json!({"decided_by": "bob", "action": "accept", "since": since})), [ran]);
    assert_eq!(found(json!({"decided_by": " bob ", "actor": "ada", "agent": "till"})), [declined, ran]);
    for none in
        [json!({"decided_by": "ada"}), json!({"since": since}), json!({"decided_by": "bob", "until": since})]
    {
        assert!(found(none).is_empty());
    }
    let [bob] = &stats(&world.log, 10).people[..] else { panic!("one person has decided") };
    assert_eq!(
        (&*bob.person, bob.decisions, bob.accepted, bob.declined, bob.wait_p50_ms),
        ("bob", 2, 1, 1, Some(5_000))
    );
}

#[test]
fn usage_is_summed_under_its_agent_its_day_and_the_labels_of_today() {
    let mut world = World::new();
    world.ok(json!([{"session_configured": {"labels": {"team": "red"}}}]));
    for _ in 0..2 {
        world.ok(json!([
            {"turn_started": {}},
            {"tool_started": {"call_id": "c", "tool": "search", "agent": "scout"}},
            {"tool_ended": {"call_id": "c", "ok": true, "usage": {"cost_usd": 0.1}}},
            {"turn_ended": {"usage": {"cost_usd": "0.2", "input_tokens": 7}}},
        ]));
        world.wait(86_400_000);
    }
    world.ok(json!([{"session_configured": {"labels": {"team": "blue"}}}]));
    let stats = stats(&world.log, 10);
    let costs = |groups: &[GroupStats]| {
        Vec::from_iter(groups.iter().map(|it| format!("{} {} {}", it.name, it.calls, it.usage["cost_usd"])))
    };
    assert_eq!(serde_json::to_string(&stats.usage).unwrap(), r#"{"cost_usd":0.6,"input_tokens":14}"#);
    assert_eq!(costs(&stats.agents), ["scout 2 0.2", "ada 0 0.4"]);
    assert_eq!(costs(&stats.days), ["1970-01-01 1 0.3", "1970-01-02 1 0.3"]);
    assert_eq!(costs(&stats.labels), ["team=blue 2 0.6"]);
    assert_eq!(stats.usage_by_tool[0].usage["cost_usd"].to_string(), "0.2");
    assert_eq!(world.view().turns.last().unwrap().usage["input_tokens"], 7.into());

    let too_many = Value::from_iter((0..33).map(|name| (name.to_string(), 1)));
    for (usage, reason) in [(too_many, Reason::TooLarge), (json!({"n": 2e19}), Reason::InvalidEvent)] {
        assert_eq!(world.refused(json!([{"turn_started": {}}, {"turn_ended": {"usage": usage}}])), reason);
    }
}

#[test]
fn a_label_that_is_an_id_is_given_up_and_the_rest_is_counted() {
    let mut world = World::new();
    world.ok(json!([{"session_configured": {}}, {"tool_started": {"call_id": "c", "tool": "search"}}]));
    let session = |number: u32| {
        let mut log = world.log.clone();
        log.iter_mut().for_each(|event| event.session = number.to_string());
        let labels = [("request".into(), number.to_string()), ("team".into(), "red".into())].into();
        log[0].ruling =
            Ruling { settings: Some(Settings { labels, ..Default::default() }), ..Ruling::NONE }.boxed();
        Draft::new(log)
    };
    let stats = analyse(Tally::default(), &[], &[Extract::of((0..10_001).map(session).collect()).unwrap()])
        .finish(10);
    assert_eq!(Vec::from_iter(stats.labels.iter().map(|it| (&*it.name, it.calls))), [("team=red", 10_001)]);
    assert!(stats.truncated);
}

#[test]
fn text_is_found_in_any_letter_case_across_deltas_and_behind_escapes() {
    let mut world = World::new();
    let call = r#"{"type": "tool_started", "data": {"call_id": "e", "tool": "ship", "args": {"city": "Z\u00fcrich", "order": 88213}}}"#;
    world.ok(json!([{"turn_started": {"text": "Where is my parcel?"}}]));
    world.submit("ada", AppendRequest::new("s", [NewEvent::from_json(call).unwrap()])).unwrap();
    let question = world.open(prompt("Which dock (a+b)?"));
    world.ok(json!([with(answer(question, "accept"), json!({"content": {"answer": "North\nquay"}}))]));
    world.ok(json!([{"tool_ended": {"call_id": "e", "ok": false, "error": "The lorry is late"}}]));
    for delta in ["x".repeat(9_000).as_str(), " ΟΔΟΣ: It lef", "t", " the dep", "ot."] {
        world.ok(json!([{"text": {"message_id": "m", "delta": delta}}, {"text": {"message_id": "n", "delta": "-"}}]));
    }
    for size in [1, 3, usize::MAX] {
        let extracts = extracts(&world.log, size);
        let found = |text| hits(text, &extracts).remove("s").map(|hit| (hit.place, hit.text));
        let at = |place, text: &str| Some((place, text.to_owned()));
        assert_eq!(found(" MY   parcel "), at(HitPlace::Prompt, "my parcel"));
        assert_eq!(found("zÜrich"), at(HitPlace::Arguments, "Zürich"));
        assert_eq!(found("Order 88213"), at(HitPlace::Arguments, "order: 88213"));
        assert_eq!(found("(a+b)?"), at(HitPlace::Question, "(a+b)?"));
        assert_eq!(found("north quay"), at(HitPlace::Answer, "North\nquay"));
        assert_eq!(found("lorry"), at(HitPlace::Result, "lorry"));
        assert_eq!(found("οδος it left the depot"), at(HitPlace::Message, "ΟΔΟΣ: It left the depot"));
        assert_eq!(
            [found("parcel? city"), found("lef-"), found("u00fc"), found(".*")],
            [None, None, None, None]
        );
        let hit = hits("left", &extracts).remove("s").unwrap();
        assert_eq!((hit.part, hit.before.chars().count(), hit.before.ends_with("It ")), (Some(6), 60, true));
    }
    assert_eq!(Phrase::new(Some(&"é".repeat(201)), Period::default()).unwrap_err().reason, Reason::TooLarge);
    assert!(Phrase::new(Some(&"k ".repeat(100)), Period::default()).unwrap().is_some());
}

#[test]
fn json_in_a_string_is_searched_as_json() {
    let mut world = World::new();
    let part = world.open(json!({"tool_started": {"call_id": "c", "tool": "lookup"}}));
    let text = r#"{"order": 88213, "city": "Z\u00fcrich"}"#;
    world.ok(json!([{"tool_ended": {"part": part, "ok": true, "output": {"content": [{"text": text}]}}}]));
    assert_eq!(hits("order 88213", &extracts(&world.log, 1))["s"].after, ", city: Zürich");
}

#[test]
fn a_call_that_streams_on_needs_only_its_opening_and_its_last_lines() {
    let mut world = World::new();
    let part = world.open(json!({"tool_started": {"call_id": "c", "tool": "build"}}));
    for line in 0..1_000 {
        world.ok(
            json!([{"tool_progress": {"part": part, "output": format!("compiling unit number {line}\n")}}]),
        );
    }
    let mut draft = Draft::new(world.log[1_000..].to_vec());
    for seqs in [745..=1_000, 1..=1] {
        assert_eq!(draft.needs(), Some(seqs.clone()));
        seqs.clone().for_each(|seq| draft.recall(&world.log[seq as usize - 1]));
        draft.pass(seqs);
    }
    assert_eq!(draft.needs(), None);
    let found = &hits("998 compiling unit number 999", &extracts(&world.log, 1_000))["s"];
    assert_eq!((found.place, found.seq), (HitPlace::Result, part));

    world.ok(
        json!([{"tool_ended": {"part": part, "ok": true}}, {"feedback": {"rating": "worked", "part": part}}]),
    );
    let stats = analyse(Tally::default(), &[], &extracts(&world.log, 334)).finish(10);
    assert_eq!((stats.calls, stats.tools[0].succeeded, &*stats.feedback[0].tool), (1, 1, "build"));
}

#[test]
fn names_of_usage_past_a_hundred_are_left_out_and_the_others_stay_exact() {
    let mut world = World::new();
    for turn in 0..150 {
        world.ok(
            json!([{"turn_started": {}}, {"turn_ended": {"usage": {"cost": 1, format!("id-{turn}"): 1}}}]),
        );
    }
    let stats = stats(&world.log, 1_000);
    assert_eq!(
        (stats.usage.len(), stats.usage["cost"], stats.truncated, stats.sessions),
        (100, 150.into(), true, 1)
    );
}

#[test]
fn a_section_with_any_byte_changed_is_not_read() {
    let packed = extracts(&play(1, |_, _, _, _| {}).log, usize::MAX).remove(0).rows;
    for index in 0..packed.len() {
        let mut changed = packed.clone();
        changed[index] ^= 1;
        assert!(Section::unpack(&changed).is_none());
    }
}
