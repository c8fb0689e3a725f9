mod answers;
mod hostile;
mod kinds;
mod patterns;
mod schemas;

use super::*;
use crate::model::{Action, Answer, FieldErrors};

fn json(text: &str) -> Json {
    text.parse().unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn read_text(kind: ElicitationKind, payload: &str) -> Result<Form, Unreadable> {
    read(kind, &json(payload), &Limits::DEFAULT)
}

fn read_schema(schema: &str) -> Result<Form, Unreadable> {
    read_text(ElicitationKind::Form, &format!(r#"{{"message":"m","requestedSchema":{schema}}}"#))
}

/// A form whose one property, `x`, is optional.
fn read_property(schema: &str) -> Result<Form, Unreadable> {
    read_schema(&format!(r#"{{"properties":{{"x":{schema}}}}}"#))
}

#[track_caller]
fn assert_unsupported(outcome: Result<Form, Unreadable>, expected: &str) {
    let Err(Unreadable::Unsupported(reason)) = outcome else { panic!("expected {expected:?}: {outcome:?}") };
    assert!(reason.contains(expected) && reason.len() < 1_000, "expected {expected:?}: {reason}");
}

fn accept(kind: ElicitationKind, form: &Form, content: &str) -> Result<String, FieldErrors> {
    let answer = Answer { content: Some(json(content)), ..Answer::new(1, Action::Accept) };
    settle(kind, form, &answer).map(String::from)
}

/// What is wrong with a value for `x`.
fn fault(form: &Form, value: &str) -> Option<String> {
    accept(ElicitationKind::Form, form, &format!(r#"{{"x":{value}}}"#))
        .err()
        .map(|faults| faults["x"].clone())
}

/// Items joined by commas.
fn many(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(",")
}
