//! The `display` tool, and an option's preview.

use super::*;
use crate::render::{Rendering, Widget};
use crate::{input_schema, tools};

fn display(args: Value) -> Value {
    json!({"tool_started": {"call_id": "d", "tool": "display", "args": args, "obey_policy": true}})
}

fn turned_on() -> World {
    let mut world = World::new();
    world.ok(json!([{"session_configured": {"meta_tools": ["display"], "headless": true}}]));
    world
}

#[test]
fn it_shows_its_own_example_at_once_whatever_the_policy_asks() {
    let mut world = turned_on();
    world.policy =
        Some(Arc::new(Policy::parse("rule = [{ name = 'all', tool = '*', then = 'ask' }]").unwrap()));
    let tool = world.session.settings().tools().into_iter().find(|tool| tool.name == tools::DISPLAY).unwrap();
    let example = tool.description.lines().find_map(|line| line.strip_prefix("Example: ")).unwrap();
    assert_eq!(input_schema::validate(&tool.input_schema, &example.parse().unwrap()), Ok(()));

    let result = world.ok(json!([display(serde_json::from_str(example).unwrap())]));
    let part = world.part(result.seq);
    assert_eq!((result.may_run, part.outcome), (false, Some(Outcome::Succeeded)));
    assert!(matches!(Rendering::of(&part), Rendering { is_display: true, call: Some(Widget::Table(_)), .. }));
    assert!(!world.view().resume_due && !world.view().awaiting_human);
}

#[test]
fn what_it_cannot_show_fails_with_words_for_the_model() {
    let mut world = turned_on();
    for (args, words) in [
        (json!({}), "give either a card"),
        (json!({"title": "t", "colour": "red"}), "and nothing else"),
        (json!({"rows": "none"}), "a list of lists"),
        (json!({"text": "x".repeat(70_000)}), "show less"),
    ] {
        let part = world.open(display(args));
        assert!(world.state(part) == PartState::Failed && world.part(part).error.unwrap().contains(words));
    }
    let gated = with(display(json!({"text": "t"})), json!({"require_confirmation": true}));
    assert_eq!(world.refused(json!([gated])), Reason::MetaShadow);
}

#[test]
fn a_tool_of_that_name_is_an_ordinary_one_until_the_session_turns_it_on() {
    let mut world = World::new();
    assert!(world.session.settings().tools().iter().all(|tool| tool.name != tools::DISPLAY));
    assert!(world.ok(json!([display(json!({"text": "t"}))])).may_run);
    world.ok(json!([{"tool_ended": {"part": 1, "ok": true}}]));
    assert!(!Rendering::of(&world.part(1)).is_display);
}

#[test]
fn an_option_may_have_a_preview() {
    let options =
        json!([{"label": "Grid", "preview": "[a][b]\n[c][d]"}, {"label": "List", "preview": 7}, "Bare"]);
    let questions = json!({"questions": [{"header": "Layout", "question": "Which?", "options": options}]});
    for (kind, payload) in
        [("questions", questions), ("prompt", json!({"question": "Which?", "choices": options}))]
    {
        let mut world = World::new();
        let part = world.open(json!({"elicitation": {"call_id": "q", "kind": kind, "payload": payload}}));
        let field = world.part(part).fields.remove(0);
        let previews: Vec<_> = field.choices.iter().map(|choice| field.preview(choice)).collect();
        assert_eq!(previews, [Some("[a][b]\n[c][d]".into()), None, None]);
    }
}
