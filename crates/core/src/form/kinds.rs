//! The three kinds of question that have no schema.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::payload::{entries, flag, list, needed, optional, plain_text, string, words};
use super::{Choice, Field, Form, Reading, formats, quoted, secret, unsupported};
use crate::model::Json;
use crate::model::json::Node;

const QUESTIONS: RangeInclusive<usize> = 1..=4;
const OPTIONS: RangeInclusive<usize> = 2..=4;
/// What the tool asks a model for, and what is still shown.
const SHORT_HEADER: usize = 12;
const LONGEST_HEADER: usize = 100;

/// The one field of a prompt.
pub(super) const ANSWER: &str = "answer";

pub(super) fn questions(payload: &Node) -> Reading<Form> {
    let fields = needed(payload, "questions", |node| counted(node, QUESTIONS, question))?;
    let asked: Vec<_> = fields.iter().filter_map(|field| field.description.as_deref()).collect();
    let long = (1..).zip(&fields).filter(|(_, field)| field.label.chars().count() > SHORT_HEADER);
    let warn =
        |(number, _): (u8, _)| format!("question {number}: the `header` is over {SHORT_HEADER} characters");
    Ok(Form { message: asked.join("\n"), warnings: long.map(warn).collect(), fields, ..Form::default() })
}

/// Reads each item of a list, with its number from 1.
fn counted<T>(
    node: &Node,
    allowed: RangeInclusive<usize>,
    read: impl Fn(usize, &Node) -> Reading<T>,
) -> Reading<Vec<T>> {
    let items = list(node)?;
    if !allowed.contains(&items.len()) {
        return unsupported(format!(
            "must have {} to {} items, not {}",
            allowed.start(),
            allowed.end(),
            items.len()
        ));
    }
    let read = |(number, item)| read(number, item).map_err(|fault| fault.at(format_args!("item {number}:")));
    (1..).zip(items).map(read).collect()
}

fn question(number: usize, node: &Node) -> Reading<Field> {
    entries(node)?;
    check_unmarked(node)?;
    let label = needed(node, "header", words)?;
    if label.chars().count() > LONGEST_HEADER {
        return unsupported(format!(
            "`header` is over {LONGEST_HEADER} characters; shorten {}",
            quoted(&label)
        ));
    }
    let description = Some(needed(node, "question", words)?);
    let choices = needed(node, "options", |node| counted(node, OPTIONS, |_, node| option(node)))?;
    let mut labels = HashSet::new();
    if let Some(repeated) = choices.iter().find(|choice| !labels.insert(&choice.label)) {
        return unsupported(format!(
            "`options` has the label {} twice; make each differ",
            quoted(&repeated.label)
        ));
    }
    let multiple = optional(node, "multiSelect", flag)?.unwrap_or(false);
    let recommended = choices.iter().find(|choice| choice.label.to_lowercase().contains("(recommended)"));
    let default = recommended.or(choices.first()).filter(|_| !multiple).map(|choice| choice.value.clone());
    Ok(Field {
        name: format!("q{number}"),
        label,
        description,
        required: true,
        default,
        choices,
        multiple,
        unique_items: multiple,
        allow_other: true,
        hints: previews(node.get("options")),
        ..Field::default()
    })
}

fn check_unmarked(question: &Node) -> Reading<()> {
    if secret::is_marked(question) { unsupported(secret::REFUSAL) } else { Ok(()) }
}

/// `{label, description?}`, or a bare label.
fn option(node: &Node) -> Reading<Choice> {
    let (label, description) = match node {
        Node::Object(_) => (needed(node, "label", words)?, optional(node, "description", words)?),
        Node::Number(_) | Node::Bool(_) => (node.to_string(), None),
        _ => (words(node)?, None),
    };
    Ok(Choice { value: Json::string(&label), label, description })
}

/// The options' previews, as a field's hints. One that is no text is no reason to lose the question.
fn previews(options: Option<&Node>) -> Option<Json> {
    let preview = |node: &Node| {
        let text = node.get("preview")?.as_str().filter(|text| !text.trim().is_empty())?;
        Some((option(node).ok()?.label.into(), Node::String(text.to_owned().into())))
    };
    let mut previews: Vec<(Cow<str>, _)> = list(options?).ok()?.iter().filter_map(preview).collect();
    let mut labels = HashSet::new();
    previews.retain(|(label, _)| labels.insert(label.clone()));
    (!previews.is_empty()).then(|| Json::from(&Node::object([(Field::PREVIEWS, Node::Object(previews))])))
}

pub(super) fn prompt(payload: &Node) -> Reading<Form> {
    check_unmarked(payload)?;
    let message = needed(payload, "question", words)?;
    let context = optional(payload, "context", |node| Ok(plain_text(node)))?;
    let choices = optional(payload, "choices", suggestions)?.unwrap_or_default();
    let answer = Field {
        name: ANSWER.to_owned(),
        label: "Answer".to_owned(),
        required: true,
        allow_other: !choices.is_empty(),
        hints: previews(payload.get("choices")),
        choices,
        ..Field::default()
    };
    let context = context.filter(|text| !text.trim().is_empty());
    Ok(Form { message, context, fields: vec![answer], ..Form::default() })
}

/// A blank or repeated suggestion is no reason to lose the question.
fn suggestions(node: &Node) -> Reading<Vec<Choice>> {
    let is_blank =
        |node: &Node| *node == Node::Null || node.as_str().is_some_and(|text| text.trim().is_empty());
    let mut choices =
        list(node)?.iter().filter(|node| !is_blank(node)).map(option).collect::<Reading<Vec<_>>>()?;
    let mut labels = HashSet::new();
    choices.retain(|choice| labels.insert(choice.label.clone()));
    Ok(choices)
}

pub(super) fn url(payload: &Node) -> Reading<Form> {
    let message = needed(payload, "message", words)?;
    Ok(Form { message, url: Some(needed(payload, "url", link)?), ..Form::default() })
}

/// A person consents to what they read, so the text must not hide where it leads.
fn link(node: &Node) -> Reading<String> {
    let text = string(node)?.trim();
    let is_web =
        |(scheme, _): (&str, &str)| ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web));
    match formats::uri(text).filter(|_| text.split_once("://").is_some_and(is_web)) {
        None => unsupported("must be a whole http or https address, such as https://example.com/sign-in"),
        Some(url) if !url.username().is_empty() || url.password().is_some() => {
            unsupported("must not hold a user name or password; remove the part before `@`")
        }
        Some(_) if text.is_ascii() => Ok(text.to_owned()),
        Some(url) => Ok(url.into()),
    }
}
