use interlog_core::model::{Action, Answer, Error, Json, Part, Reason};
use tui_input::InputRequest;

use super::form::{Form, Verdict};
use super::screen::Key;

fn part(json: &str) -> Part {
    Part { part: 7, ..serde_json::from_str(json).unwrap() }
}

fn approval() -> Part {
    part(
        r#"{"kind":"tool","require_confirmation":true,"args":{"id":9007199254740993,"to":"007","amount":40}}"#,
    )
}

/// `↓ ↑ ⏎ ⇤ ⎋` are keys, `⌧` clears the line, and anything else is typed.
fn press(form: &mut Form, keys: &str) -> Option<Verdict> {
    keys.chars().find_map(|key| {
        form.press(match key {
            '↓' => Key::Down,
            '↑' => Key::Up,
            '⏎' => Key::Enter,
            '⇤' => Key::Back,
            '⎋' => Key::Escape,
            '⌧' => Key::Edit(InputRequest::DeleteLine),
            typed => Key::Edit(InputRequest::InsertChar(typed)),
        })
    })
}

fn answer(part: &Part, keys: &str) -> Answer {
    match press(&mut Form::new(part), keys) {
        Some(Verdict::Answer(answer)) => answer,
        other => panic!("{keys} gave {other:?}"),
    }
}

fn content(part: &Part, keys: &str) -> String {
    answer(part, keys).content.unwrap().into()
}

#[test]
fn enter_alone_consents_to_nothing() {
    let others = [r#"{"kind":"form"}"#, r#"{"kind":"url"}"#, r#"{"kind":"tool","client":true}"#].map(part);
    for part in others.iter().chain([&approval()]) {
        assert_eq!(press(&mut Form::new(part), "⏎⏎y ⏎⏎⏎"), None);
    }
    assert_eq!(press(&mut Form::new(&approval()), "↓↓⏎⏎⏎⏎⏎⏎⏎"), None, "nor after an edit");
}

#[test]
fn an_edit_changes_only_what_was_typed() {
    assert_eq!(answer(&approval(), "↓⏎"), Answer { once: true, ..Answer::new(7, Action::Accept) });
    assert_eq!(content(&approval(), "↓↓⏎⏎8⏎⌧25⏎↓⏎"), r#"{"id":9007199254740993,"to":"0078","amount":25}"#);
    assert_eq!(answer(&approval(), "↓↓⏎⏎⏎⏎↓⏎").content, None);
    assert_eq!(answer(&approval(), "↓↓⏎1⎋↓⏎").content, None, "Esc undoes the edit");
}

#[test]
fn a_refusal_carries_its_reason_and_its_option() {
    assert_eq!(answer(&approval(), "↓↓↓⏎too much⏎").message.as_deref(), Some("too much"));
    assert_eq!(answer(&approval(), "⎋").action, Action::Cancel);
    let options =
        r#"[{"id":"y","name":"Go","kind":"allow_once"},{"id":"n","name":"Go","kind":"reject_once"}]"#;
    let offered = Part { options: serde_json::from_str(options).unwrap(), ..approval() };
    let chosen = answer(&offered, "↓↓⏎⏎");
    assert_eq!((chosen.action, chosen.option.as_deref()), (Action::Decline, Some("n")));
}

#[test]
fn choices_follow_the_cursor_and_take_other_text() {
    let choices = r#""required":true,"allow_other":true,"choices":[{"value":"a","label":"A"},{"value":"b","label":"B"}]"#;
    let questions = part(&format!(
        r#"{{"kind":"questions","fields":[{{"name":"q1","default":"b",{choices}}},{{"name":"q2","multiple":true,{choices}}}]}}"#
    ));
    assert_eq!(content(&questions, "⏎ ⏎⏎"), r#"{"q1":"b","q2":["a"]}"#);
    assert_eq!(content(&questions, "↑⏎  ↓ ↓c d⏎⏎"), r#"{"q1":"a","q2":["b","c d"]}"#);
    assert_eq!(content(&questions, "own⏎ ⇤!⏎⏎⏎"), r#"{"q1":"own!","q2":["a"]}"#);
}

#[test]
fn a_cleared_default_stays_cleared() {
    let form = part(
        r#"{"kind":"form","fields":[{"name":"n","type":"integer","default":3},{"name":"ok","type":"boolean"},
            {"name":"tags","multiple":true}]}"#,
    );
    assert_eq!(content(&form, "⏎⏎⏎⏎"), r#"{"n":3}"#);
    assert_eq!(content(&form, "⌧⏎↓↓⏎a, b⏎⏎"), r#"{"n":"","ok":false,"tags":["a","b"]}"#);
}

#[test]
fn an_objection_leads_to_its_field_and_keeps_the_rest() {
    let asked = part(r#"{"kind":"form","fields":[{"name":"a"},{"name":"b"},{"name":"c"}]}"#);
    let mut form = Form::new(&asked);
    press(&mut form, "1⏎2⏎3⏎⏎").unwrap();
    form.refused(&Error::field(Reason::InvalidAnswer, "b", "is too short"));
    assert!(form.lines().iter().any(|(_, line)| line == "✗ is too short"));
    let Some(Verdict::Answer(sent)) = press(&mut form, "2⏎⏎") else { panic!("nothing was sent") };
    assert_eq!(sent.content, Some(Json::or_string(r#"{"a":"1","b":"22","c":"3"}"#)));
}

#[test]
fn a_parked_part_cannot_be_accepted() {
    assert_eq!(answer(&part(r#"{"kind":"form","state":"parked"}"#), "↓⏎⏎").action, Action::Decline);
}

#[test]
fn an_approval_stands_only_where_the_call_may_reuse_it() {
    let reusing = Part { reuse_approval: true, ..approval() };
    assert_eq!([answer(&reusing, "↓⏎").once, answer(&reusing, "↓↓⏎").once], [false, true]);
}

#[test]
fn arguments_edited_to_null_approve_nothing() {
    let call = part(r#"{"kind":"tool","require_confirmation":true,"args":"rm -rf /srv"}"#);
    let mut form = Form::new(&call);
    assert_eq!(press(&mut form, "↓↓⏎⌧null⏎↓⏎"), None);
    assert!(form.lines().iter().any(|(_, line)| line.contains("must be a JSON object")));
}
