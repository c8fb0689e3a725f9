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

/// A form with the one field `x`.
fn asking(property: &str) -> Part {
    let payload = format!(r#"{{"message":"m","requestedSchema":{{"properties":{{"x":{property}}}}}}}"#);
    let form = form::read(ElicitationKind::Form, &payload.parse().unwrap(), &Limits::DEFAULT).unwrap();
    Part { kind: PartKind::Form, fields: form.fields, ..Part::default() }
}

/// The content that it sends for this input.
fn sent(property: &str, input: &str) -> String {
    answer(&asking(property), &[(INTENT, "accept"), ("f0", input)]).unwrap().content.unwrap().into()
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

fn fault(property: &str, inputs: &[(&str, &str)]) -> String {
    let posted = posted(&[&[(INTENT, "accept")], inputs].concat());
    posted.step(&asking(property)).err().unwrap().message
}

#[test]
fn a_number_is_read_as_its_country_writes_it_or_refused() {
    let number = r#"{"type":"number"}"#;
    for (typed, json) in
        [("12,50", "12.50"), ("-,5", "-0.5"), ("1,250", "1.250"), ("12.5", "12.5"), ("0.125", "0.125")]
    {
        let answer = answer(&asking(number), &[(INTENT, "accept"), ("decimal_mark", ","), ("f0", typed)]);
        assert_eq!(answer.unwrap().content.unwrap().as_str(), format!(r#"{{"x":{json}}}"#));
    }
    for (mark, typed) in [(",", "1.250"), (",", "1.250,50"), (".", "1,250"), (".", "12,50")] {
        assert!(fault(number, &[("decimal_mark", mark), ("f0", typed)]).contains("thousands"), "{typed}");
    }
}

#[test]
fn an_untouched_default_is_sent_as_it_was_given() {
    let list = r#"{"type":"array","items":{"type":"string"},"default":["a\nb",""," "]}"#;
    assert_eq!(sent(list, "a\r\nb\r\n\r\n "), r#"{"x":["a\nb",""," "]}"#);
    assert_eq!(sent(r#"{"type":"string","default":"a\r\nb\rc"}"#, "a\r\nb\r\nc"), r#"{"x":"a\r\nb\rc"}"#);
    let picks = asking(r#"{"type":"array","items":{"enum":["a","b"]},"default":["b","a"]}"#);
    let answer = answer(&picks, &[(INTENT, "accept"), ("f0", "0"), ("f0", "1")]);
    assert_eq!(answer.unwrap().content.unwrap().as_str(), r#"{"x":["b","a"]}"#);
}

#[test]
fn fields_change_only_the_arguments_that_were_touched() {
    let schema = r#"{"properties":{"n":{"type":"integer"},"to":{"type":"object"},"day":{"type":"string","format":"date"},
        "memo":{"type":"string"},"rush":{"type":"boolean"},"id":{"type":"string"}}}"#;
    let args = r#"{"extra":1.0,"n":1,"to":{"a":1},"day":"soon","memo":"x","id":7}"#;
    let part = Part { input_schema: schema.parse().ok(), ..call(args) };
    let fields = argument_fields(&part);
    assert_eq!(
        Vec::from_iter(fields.iter().map(|it| (&*it.name, it.format))),
        ["n", "day", "memo", "rush"].map(|it| (it, None))
    );
    let edit = |n, memo| {
        let inputs = [(ARGS, args), (HAS_FIELDS, ""), ("f0", n), ("f1", "soon"), ("f2", memo)];
        Edit::of(&part, &posted(&inputs)).unwrap().map(|edit| String::from(edit.args))
    };
    assert_eq!(edit("1", "x"), None);
    assert_eq!(edit("2", "").unwrap(), r#"{"extra":1.0,"n":2,"to":{"a":1},"day":"soon","id":7}"#);
}
