//! Checks the content of an accepted answer, field by field.

use super::pattern::Patterns;
use super::payload::Entry;
use super::value::Rules;
use super::{ElicitationKind, Field, Form, clipped, quoted};
use crate::model::json::Node;
use crate::model::{FieldErrors, Json};

/// The key of a fault in the content as a whole.
pub(crate) const CONTENT: &str = "content";
/// Faults that the form does not bound, past which no more are reported.
pub(crate) const FAULTS_NAMED: usize = 20;

/// The content as a tree that every reader takes the same way.
pub(crate) fn tree(content: &Json) -> Result<Node<'_>, FieldErrors> {
    let tree = content.node().map_err(|flaw| content_fault(flaw.to_string()))?;
    match tree.repeated_key() {
        Some(key) => Err(content_fault(format!("has the key {} twice", quoted(key)))),
        None => Ok(tree),
    }
}

pub(crate) fn content_fault(fault: impl Into<String>) -> FieldErrors {
    FieldErrors::from([(CONTENT.to_owned(), fault.into())])
}

/// The values that the model gets, in the order of the fields.
pub(super) fn values<'a>(
    kind: ElicitationKind,
    form: &'a Form,
    content: Option<&'a Json>,
) -> Result<Vec<Entry<'a>>, FieldErrors> {
    let mut given = match content.map(tree).transpose()? {
        None | Some(Node::Null) => Vec::new(),
        Some(Node::Object(entries)) => entries,
        Some(_) => return Err(content_fault("must be an object that maps field names to values")),
    };
    let (mut values, mut faults, mut patterns) = (Vec::new(), FieldErrors::new(), Patterns::default());
    for field in &form.fields {
        let value = given.iter().position(|(name, _)| *name == field.name).map(|at| given.swap_remove(at).1);
        let value = if kind == ElicitationKind::Form { value } else { value.map(without_blanks) };
        match resolve(kind, field, value, &mut patterns) {
            Ok(value) => values.extend(value.map(|value| (field.name.as_str().into(), value))),
            Err(fault) => faults.extend([(field.name.clone(), fault)]),
        }
    }
    for (name, _) in given.iter().take(FAULTS_NAMED) {
        faults.insert(clipped(name, 256).into_owned(), "is not a field of this form".to_owned());
    }
    if faults.is_empty() { Ok(values) } else { Err(faults) }
}

/// Spaces can be a form's value, such as a separator, but they answer no question.
fn without_blanks(value: Node) -> Node {
    let is_blank = |node: &Node| node.as_str().is_some_and(|text| text.trim().is_empty());
    match value {
        Node::Array(items) => Node::Array(items.into_iter().filter(|item| !is_blank(item)).collect()),
        blank if is_blank(&blank) => Node::Null,
        other => other,
    }
}

/// The field's checked value, or none if it is left out.
fn resolve<'a>(
    kind: ElicitationKind,
    field: &'a Field,
    given: Option<Node<'a>>,
    patterns: &mut Patterns,
) -> Result<Option<Node<'a>>, String> {
    // The default of a multiple-choice question is only what a UI preselects.
    let default = || field.default.as_ref().filter(|_| kind == ElicitationKind::Form)?.node().ok();
    let value = match given {
        Some(Node::Null) if field.nullable => return Ok(Some(Node::Null)),
        Some(Node::Null) if field.required => None,
        None | Some(Node::Null) => default(),
        given => given,
    };
    let is_empty = match &value {
        None => true,
        Some(Node::Array(items)) => items.is_empty() && field.multiple,
        Some(other) => other.as_str() == Some(""),
    };
    match value {
        _ if is_empty && field.required => Err("is required".to_owned()),
        Some(value) if !is_empty => Rules::of(field).check(&value, patterns).map(|()| Some(value)),
        // Left out, a value that the person cleared may turn back into the default downstream. So it stays as
        // it is, or else as null, where the field has room for that.
        Some(value) if field.default.is_some() => {
            let fits = Rules::of(field).check(&value, patterns).is_ok();
            Ok(if fits { Some(value) } else { field.nullable.then_some(Node::Null) })
        }
        _ => Ok(None),
    }
}
