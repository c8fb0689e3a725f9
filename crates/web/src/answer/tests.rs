use interlog_core::model::{ElicitationKind, OptionKind, PermissionOption};
use interlog_core::{Limits, form};

use super::*;

fn posted(inputs: &[(&str, &str)]) -> Posted {
    Posted(inputs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect())
}

fn answer(part: &Part, inputs: &[(&str, &str)]) -> Option<Answer> {
    match posted(inputs).step(part).unwrap() {
        Step::Append(data) => match *data {
            Data::Answer(answer) => Some(answer),
            other => panic!("{other:?}"),
        },
        Step::Show => None,
    }
}

/// The content that a form with the one field `x` sends for this input.
fn sent(property: &str, input: &str) -> String {
    let payload = format!(r#"{{"message":"m","requestedSchema":{{"properties":{{"x":{property}}}}}}}"#);
    let form = form::read(ElicitationKind::Form, &payload.parse().unwrap(), &Limits::DEFAULT).unwrap();
    let part = Part { kind: PartKind::Form, fields: form.fields, ..Part::default() };
    answer(&part, &[(INTENT, "accept"), ("f0", input)]).unwrap().content.unwrap().into()
}

fn call(args: &str) -> Part {
    Part { kind: PartKind::Tool, args: Some(args.parse().unwrap()), ..Part::default() }
}

#[test]
fn numbers_keep_their_digits() {
    for (typed, json) in [
        ("9007199254740993", "9007199254740993"),
        (" 0.10 ", "0.10"),
        ("+5", "5"),
        ("-.5", "-0.5"),
        ("007", "7"),
        ("0", "0"),
        ("1,5", r#""1,5""#),
        (".", r#"".""#),
        ("null", r#""null""#),
    ] {
        assert_eq!(sent(r#"{"type":"number"}"#, typed), format!(r#"{{"x":{json}}}"#));
    }
    assert_eq!(sent(r#"{"anyOf":[{"type":"number"},{"type":"string"}]}"#, "0.10"), r#"{"x":"0.10"}"#);
}

#[test]
fn a_cleared_default_does_not_come_back() {
    assert_eq!(sent(r#"{"type":"string"}"#, ""), "{}");
    assert_eq!(sent(r#"{"type":"string","default":"a"}"#, ""), r#"{"x":""}"#);
    assert_eq!(sent(r#"{"type":["integer","null"],"default":1}"#, ""), r#"{"x":null}"#);
    assert_eq!(sent(r#"{"type":"array","items":{"type":"string"},"default":["a"]}"#, "\r\n"), r#"{"x":[]}"#);
}

#[test]
fn choices_and_lines_keep_their_types() {
    assert_eq!(sent(r#"{"enum":[10,20]}"#, "1"), r#"{"x":20}"#);
    assert_eq!(sent(r#"{"type":["boolean","null"]}"#, "false"), r#"{"x":false}"#);
    assert_eq!(sent(r#"{"type":"array","items":{"type":"string"}}"#, "a\r\n\r\n1"), r#"{"x":["a","1"]}"#);
}

#[test]
fn an_untouched_editor_is_no_edit() {
    let part = call(r#"{"to":"Zo\u00eb\u202e","n":9007199254740993}"#);
    let text = editable(&part).replace('\n', "\r\n");
    assert_eq!(answer(&part, &[(INTENT, "accept"), (ARGS, &text)]).unwrap().content, None);
}

#[test]
fn only_the_edit_that_was_reviewed_is_approved() {
    let part = call(r#"{"n":1}"#);
    let stamp = Edit { args: r#"{"n":2}"#.parse().unwrap() }.stamp();
    let approve = |text| answer(&part, &[(INTENT, "accept"), (ARGS, text), (REVIEWED, &stamp)]);
    assert_eq!(approve(r#"{"n": 3}"#), None);
    assert_eq!(approve(r#"{"n": 2}"#).unwrap().content.unwrap().as_str(), r#"{"n":2}"#);
}

#[test]
fn an_option_brings_its_action_and_a_broken_edit_does_not_stop_a_rejection() {
    let never = PermissionOption { id: "no".into(), name: "Never".into(), kind: OptionKind::RejectAlways };
    let part = Part { options: vec![never], ..call("{}") };
    let answer = answer(&part, &[(INTENT, "0"), (ARGS, "{")]).unwrap();
    assert_eq!((answer.action, answer.option.as_deref()), (Action::Decline, Some("no")));
}

#[test]
fn an_id_is_repeated_only_by_the_same_answer_from_the_same_form() {
    let id = |nonce, action| posted(&[(NONCE, nonce)]).event(Answer::new(1, action)).id.unwrap();
    assert_eq!(id("a", Action::Accept), id("a", Action::Accept));
    assert_ne!(id("a", Action::Accept), id("b", Action::Accept));
    assert_ne!(id("a", Action::Accept), id("a", Action::Decline));
}
