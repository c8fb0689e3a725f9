//! Whether an answer fits what was asked, and what the model will be told.

use crate::digest::ArgsPrint;
use crate::model::{
    Action, Answer, Data, Elicitation, Error, Event, Form, Json, PermissionOption, Reason, Result, Ruling,
    ToolStarted,
};
use crate::{form, input_schema, wording};

/// Checks an answer against the event that opened its part. The part's state is not this function's concern.
pub(crate) fn review(opening: &Event, answer: &Answer) -> Result<Ruling> {
    match &opening.data {
        Data::Elicitation(question) => {
            check_option(&[], answer)?;
            review_question(question, opening.ruling(), answer)
        }
        Data::ToolStarted(call) => {
            check_option(&call.options, answer)?;
            match answer.action {
                Action::Accept if call.client => Ok(Ruling {
                    output: Some(answer.content.clone().unwrap_or_else(Json::empty_object)),
                    ..Ruling::NONE
                }),
                Action::Accept => review_approval(call, answer.content.as_ref()),
                _ => Ok(Ruling { error: Some(wording::refused_call(answer)), ..Ruling::NONE }),
            }
        }
        _ => Err(Error::field(Reason::InvalidEvent, "part", "asks nothing")),
    }
}

fn review_question(question: &Elicitation, asked: &Ruling, answer: &Answer) -> Result<Ruling> {
    let unreadable = Form::default();
    let form = match &asked.form {
        Some(form) => form,
        None if answer.action == Action::Accept => {
            let fault = "this question cannot be shown, so it can only be declined or cancelled";
            return Err(Error::field(Reason::InvalidAnswer, "action", fault));
        }
        None => &unreadable,
    };
    let output = form::settle(question.kind, form, answer)
        .map_err(|fields| Error::fields(Reason::InvalidAnswer, fields))?;
    Ok(Ruling { output: Some(output), ..Ruling::NONE })
}

fn review_approval(call: &ToolStarted, content: Option<&Json>) -> Result<Ruling> {
    let differs =
        |content: &&Json| ArgsPrint::of(Some(content)).exact != ArgsPrint::of(call.args.as_ref()).exact;
    let Some(edit) = content.filter(differs) else { return Ok(Ruling::NONE) };
    check_edit(edit)?;
    if let Some(schema) = &call.input_schema {
        input_schema::validate(schema, edit)
            .map_err(|fields| Error::fields(Reason::InvalidAnswer, fields))?;
    }
    Ok(Ruling { edited: true, ..Ruling::NONE })
}

/// Checks what a person has put in place of a call's arguments. An editor must do so before it answers: a `content`
/// of `null` is no content, and would approve the arguments that they meant to change.
pub fn check_edit(edit: &Json) -> Result<()> {
    if edit.as_str().starts_with('{') {
        return Ok(());
    }
    Err(Error::field(Reason::InvalidAnswer, "content", "edited arguments must be a JSON object"))
}

fn check_option(options: &[PermissionOption], answer: &Answer) -> Result<()> {
    let Some(id) = &answer.option else { return Ok(()) };
    let fault = match options.iter().find(|option| &option.id == id) {
        None => format!("{id:?} is not one of the part's options"),
        Some(option) => {
            let fitting = if option.kind.allows() { Action::Accept } else { Action::Decline };
            if answer.action == fitting {
                return Ok(());
            }
            format!("{id:?} is {}, which goes with {fitting}, not {}", option.kind, answer.action)
        }
    };
    Err(Error::field(Reason::InvalidAnswer, "option", fault))
}
