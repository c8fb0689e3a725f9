//! What the model reads once a person has answered.

use super::payload::Entry;
use super::{ElicitationKind, Field, Form, answer, kinds};
use crate::model::json::Node;
use crate::model::{Action, Answer, FieldErrors, Json};

/// Checks an answer against the stored form and returns the part's output.
///
/// Only `accept` can fail. Content that comes with `decline` or `cancel` is ignored.
pub fn settle(kind: ElicitationKind, form: &Form, answer: &Answer) -> Result<Json, FieldErrors> {
    let message = answer.message.as_deref().filter(|message| !message.trim().is_empty());
    let aside = message.map(|message| ("humanFriendlyMessage", Node::from(message)));
    let action = ("action", Node::from(answer.action.as_str()));
    let values = match answer.action {
        Action::Accept => Some(answer::values(kind, form, answer.content.as_ref())?),
        Action::Decline | Action::Cancel => None,
    };
    let refusal = Node::from(message.unwrap_or(match answer.action {
        Action::Decline => "The user declined to answer. Do not ask again.",
        Action::Accept | Action::Cancel => "The user dismissed the question without answering.",
    }));
    let (entries, aside) = match (kind, values) {
        (ElicitationKind::Form, Some(values)) => (vec![action, ("content", Node::Object(values))], aside),
        (ElicitationKind::Form | ElicitationKind::Url, _) => (vec![action], aside),
        (ElicitationKind::Questions, Some(values)) => (answers(form, &values), aside),
        (ElicitationKind::Questions, None) => {
            (vec![("cancelled", Node::Bool(true)), ("message", refusal)], None)
        }
        (ElicitationKind::Prompt, Some(values)) => {
            (values.into_iter().map(|(_, value)| (kinds::ANSWER, value)).collect(), aside)
        }
        (ElicitationKind::Prompt, None) => (vec![("declined", Node::Bool(true)), ("reason", refusal)], None),
    };
    Ok(Json::from(&Node::object(entries.into_iter().chain(aside))))
}

/// Every question is required, so the values line up with the fields.
fn answers<'a>(form: &'a Form, values: &[Entry]) -> Vec<(&'a str, Node<'a>)> {
    let picks: Vec<_> =
        form.fields.iter().zip(values).map(|(field, (_, value))| Picks::of(field, value)).collect();
    let lines: Vec<_> = picks.iter().map(Picks::line).collect();
    let answers = picks.into_iter().map(Picks::into_node).collect();
    vec![("answers", Node::Array(answers)), ("message", Node::String(lines.join("\n").into()))]
}

/// The answer to one multiple-choice question.
struct Picks<'a> {
    header: &'a str,
    question: &'a str,
    labels: Vec<&'a str>,
    other: Option<String>,
}

impl<'a> Picks<'a> {
    fn of(field: &'a Field, value: &Node) -> Self {
        let given = match value {
            Node::Array(items) => items,
            single => std::slice::from_ref(single),
        };
        let (mut labels, mut others) = (Vec::new(), Vec::new());
        for text in given.iter().filter_map(Node::as_str) {
            match field.choices.iter().find(|choice| choice.label == text) {
                Some(choice) => labels.push(choice.label.as_str()),
                None => others.push(text),
            }
        }
        let other = (!others.is_empty()).then(|| others.join(", "));
        Self {
            header: &field.label,
            question: field.description.as_deref().unwrap_or_default(),
            labels,
            other,
        }
    }

    /// One line whatever the texts hold, so that none can pass for the answer to another question.
    fn line(&self) -> String {
        let labels = (!self.labels.is_empty()).then(|| self.labels.join(", "));
        let other = self.other.as_deref().map(|text| format!("Other: {}", Json::string(text)));
        let answer: Vec<_> = labels.into_iter().chain(other).collect();
        let line = format!("[{}] {} -> {}", self.header, self.question, answer.join("; "));
        line.replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ")
    }

    fn into_node(self) -> Node<'a> {
        let labels = Node::Array(self.labels.into_iter().map(Node::from).collect());
        let asked =
            [("header", self.header.into()), ("question", self.question.into()), ("selectedLabels", labels)];
        Node::object(asked.into_iter().chain(self.other.map(|text| ("otherText", Node::String(text.into())))))
    }
}
