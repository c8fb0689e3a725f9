//! What keys do to a part's form. No I/O happens here, and no value is checked.

use anstyle::Style;
use interlog_core::check_edit;
use interlog_core::model::{Action, Answer, Error, Json, Part, PartKind};

use super::input::{Input, moved, pointed};
use super::menu::{Decision, Item, menu};
use super::screen::{Key, Line};
use crate::output::{part, style};
use crate::values;

/// What the person has decided.
#[derive(Debug, PartialEq)]
pub enum Verdict {
    Answer(Answer),
    Skip,
    Quit,
}

pub struct Form<'a> {
    part: &'a Part,
    /// A question's fields, an approval's arguments, or a client tool's result.
    inputs: Vec<Input>,
    menu: Vec<Item>,
    step: Step,
    /// The ledger's objection to the answer as a whole.
    error: Option<String>,
}

enum Step {
    Input(usize),
    /// The cursor of the menu.
    Decide(Option<usize>),
    /// Words to go with a refusal.
    Explain(Answer, Box<Input>),
}

impl<'a> Form<'a> {
    pub fn new(part: &'a Part) -> Self {
        let inputs = match part.kind {
            _ if part.require_confirmation => argument_inputs(part),
            PartKind::Tool => vec![Input::text("Result", "JSON, or plain text", None)],
            _ => part.fields.iter().cloned().map(Input::new).collect(),
        };
        let step =
            if part.require_confirmation || inputs.is_empty() { Step::Decide(None) } else { Step::Input(0) };
        Self { part, inputs, menu: menu(part), step, error: None }
    }

    pub fn press(&mut self, key: Key) -> Option<Verdict> {
        match (&mut self.step, key) {
            (_, Key::Quit) => return Some(Verdict::Quit),
            (Step::Explain(..), Key::Escape | Key::Back) => self.step = Step::Decide(None),
            // Leaving an edit must not refuse the call.
            (Step::Input(_), Key::Escape) if self.part.require_confirmation => {
                (self.inputs, self.step) = (argument_inputs(self.part), Step::Decide(None));
            }
            (_, Key::Escape) => return Some(Verdict::Answer(Answer::new(self.part.part, Action::Cancel))),
            (Step::Explain(answer, reason), Key::Enter) => {
                let message = Some(reason.typed().trim().to_owned()).filter(|reason| !reason.is_empty());
                return Some(Verdict::Answer(Answer { message, ..answer.clone() }));
            }
            (Step::Explain(_, reason), key) => reason.press(key),
            (&mut Step::Input(index), Key::Enter) => self.advance(index),
            (Step::Input(index), Key::Back) => *index = index.saturating_sub(1),
            (Step::Input(index), key) => self.inputs.get_mut(*index)?.press(key),
            (Step::Decide(cursor), key @ (Key::Up | Key::Down)) => {
                *cursor = moved(*cursor, self.menu.len(), &key)
            }
            (&mut Step::Decide(Some(row)), Key::Enter) => {
                return self.decide(self.menu.get(row)?.decision.clone());
            }
            (Step::Decide(_), Key::Back) => self.step = Step::Input(self.inputs.len().checked_sub(1)?),
            (Step::Decide(_), _) => {}
        }
        None
    }

    /// Shows the ledger's objections, beginning at the first field that has one.
    pub fn refused(&mut self, error: &Error) {
        for input in &mut self.inputs {
            input.error = error.fields.get(&input.field.name).cloned();
        }
        let faulty = self.inputs.iter().position(|input| input.error.is_some());
        self.error = faulty.is_none().then(|| error.message.clone());
        self.step = faulty.map_or(Step::Decide(None), Step::Input);
    }

    fn advance(&mut self, index: usize) {
        let correcting = self.inputs.get_mut(index).is_some_and(|input| input.error.take().is_some());
        let mut later = self.inputs.iter().enumerate().skip(index + 1);
        self.step = match later.find(|(_, input)| !correcting || input.error.is_some()) {
            Some((next, _)) => Step::Input(next),
            // Enter may carry on to Submit, but never to an approval.
            None => Step::Decide((self.part.kind != PartKind::Tool).then_some(0)),
        };
    }

    fn decide(&mut self, decision: Decision) -> Option<Verdict> {
        self.error = None;
        let answer = match decision {
            Decision::Skip => return Some(Verdict::Skip),
            Decision::Edit => {
                self.step = Step::Input(0);
                return None;
            }
            Decision::Answer(answer) => answer,
        };
        if answer.action == Action::Accept {
            let content = self.content();
            if let Some(Err(error)) =
                content.as_ref().filter(|_| self.part.require_confirmation).map(check_edit)
            {
                self.refused(&error);
                return None;
            }
            return Some(Verdict::Answer(Answer { content, ..answer }));
        }
        self.step = Step::Explain(
            answer,
            Input::text("Why not?", "The agent reads this. It may stay empty.", None).into(),
        );
        None
    }

    fn content(&self) -> Option<Json> {
        let first = self.inputs.first()?;
        match self.part.kind {
            _ if self.part.require_confirmation => self.edited_args(),
            PartKind::Tool => Some(Json::or_string(first.typed())),
            _ => {
                let entry = |input: &Input| Some((input.field.name.clone(), input.value()?));
                Some(values::object(self.inputs.iter().filter_map(entry)))
            }
        }
    }

    /// The arguments, if the person changed any. The others stay exactly as they were.
    fn edited_args(&self) -> Option<Json> {
        let (args, schema) = (self.part.current_args(), self.part.input_schema.as_ref());
        let originals = arguments(self.part);
        let edited = match originals.as_slice() {
            [] => Json::or_string(self.inputs.first()?.typed()),
            _ => {
                values::object(originals.into_iter().zip(&self.inputs).filter_map(|((name, old), input)| {
                    let unchanged =
                        old.as_ref().map(Json::to_plain_text).unwrap_or_default() == input.typed();
                    let value =
                        if unchanged { old? } else { values::argument(args, schema, &name, input.typed()) };
                    Some((name, value))
                }))
            }
        };
        let untouched =
            argument_inputs(self.part).iter().zip(&self.inputs).all(|(old, new)| old.typed() == new.typed());
        (!untouched).then_some(edited)
    }

    pub fn lines(&self) -> Vec<Line> {
        let (mut lines, help) = match &self.step {
            Step::Input(index) => self.input_lines(*index),
            Step::Decide(cursor) => {
                (self.menu_lines(*cursor), "↑↓ choose · Enter confirm · Esc dismiss".into())
            }
            Step::Explain(_, reason) => (reason.lines(""), "Enter send · Esc back".into()),
        };
        lines.extend(self.error.iter().map(|error| (style::BAD, format!("✗ {error}"))));
        lines.extend([(Style::new(), String::new()), (style::DIM, format!("{help} · Ctrl-C quit"))]);
        lines
    }

    fn input_lines(&self, index: usize) -> (Vec<Line>, String) {
        let Some(input) = self.inputs.get(index) else { return Default::default() };
        let place = if self.inputs.len() > 1 {
            format!("{}/{} ", index + 1, self.inputs.len())
        } else {
            String::new()
        };
        let escape = if self.part.require_confirmation { "undo edits" } else { "dismiss" };
        (input.lines(&place), format!("{}Enter next · Esc {escape}", input.help()))
    }

    fn menu_lines(&self, cursor: Option<usize>) -> Vec<Line> {
        let mut lines: Vec<Line> = match self.part.require_confirmation.then(|| self.edited_args()) {
            None => self.inputs.iter().map(|input| (Style::new(), input.summary())).collect(),
            Some(None) => Vec::new(),
            Some(Some(args)) => {
                let edit = format!("Approving runs it with {}", part::whole(&args));
                edit.lines().map(|line| (style::WAITING, line.into())).collect()
            }
        };
        lines.extend((!lines.is_empty()).then(Line::default));
        lines.extend(
            self.menu.iter().enumerate().map(|(row, item)| pointed(cursor == Some(row), &item.label)),
        );
        lines
    }
}

/// A call's arguments, then any others that its schema declares. None if they are no object.
fn arguments(call: &Part) -> Vec<(String, Option<Json>)> {
    let given = values::entries(call.current_args());
    if given.is_empty() && call.current_args().is_some_and(|args| args.as_str() != "{}") {
        return Vec::new();
    }
    let mut absent = values::declared(call);
    absent.retain(|name| given.iter().all(|(known, _)| known != name));
    let given = given.into_iter().map(|(name, value)| (name, Some(value)));
    given.chain(absent.into_iter().map(|name| (name, None))).collect()
}

fn argument_inputs(call: &Part) -> Vec<Input> {
    let arguments = arguments(call);
    if arguments.is_empty() {
        return vec![Input::text("Arguments", "JSON", call.current_args().map(Json::to_string))];
    }
    arguments
        .iter()
        .map(|(name, value)| Input::text(name, "", value.as_ref().map(Json::to_plain_text)))
        .collect()
}
