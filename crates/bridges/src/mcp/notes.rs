//! What the bridge has to tell the model beside a server's result.
//!
//! Many hosts show the model only `structuredContent` where there is one, and check it against the
//! tool's `outputSchema`. So a tool that may be held is listed with room for a note, and the note goes there too.

use interlog_core::model::{Json, Part};
use rmcp::model::ContentBlock;

use super::wire::{Message, Object, json};

/// The key of the notes in `structuredContent`.
pub const NOTE_KEY: &str = "interlog_note";
const REPEATED: &str = "This call was sent again while it waited. Both are one call, with this one result.";

#[derive(Clone, Default)]
pub struct Notes {
    /// The tool's `outputSchema` was listed with room for [`NOTE_KEY`].
    pub has_room: bool,
    /// The arguments that a person put in place of the model's.
    pub edit: Option<Json>,
    /// The link to a question that the server has stopped waiting for, and that a repeat would find.
    pub kept_question: Option<String>,
    /// A later request shares this result.
    pub is_repeated: bool,
}

impl Notes {
    /// For a gated call. Once it is claimed, the model must not believe that its own arguments were used.
    pub fn of_claimed(part: &Part) -> Self {
        Self { edit: part.approved_args.clone().filter(|_| part.edited), ..Self::default() }
    }

    fn texts(&self) -> Vec<String> {
        let edit = |args| format!("A person changed the arguments of this call to: {args}");
        let kept = |link| {
            format!(
                "The server stopped waiting for a person's answer ({link}). If the call still needs it, \
                 make it again with the same arguments: the answer is kept, and nobody is asked twice."
            )
        };
        let repeated = self.is_repeated.then(|| REPEATED.to_owned());
        [self.edit.as_ref().map(edit), self.kept_question.as_ref().map(kept), repeated]
            .into_iter()
            .flatten()
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.texts().is_empty()
    }

    /// A response to a call, with the notes in its result or its error.
    pub fn add_to(&self, response: &Message) -> Message {
        if self.is_empty() {
            return response.clone();
        }
        Message::new(self.add_to_outcome(response.fields.clone()))
    }

    /// The same for anything that holds a call's `result` or `error`, as a task's status does.
    pub fn add_to_outcome(&self, outcome: Object) -> Object {
        match (outcome.get("error"), outcome.get("result")) {
            (Some(_), _) => outcome.edit("error", |error| self.add_to_text(error, "message")),
            (_, Some(_)) => outcome.edit("result", |result| self.add_to_result(result)),
            _ => outcome,
        }
    }

    pub fn add_to_text(&self, object: Object, key: &str) -> Object {
        let texts: Vec<_> = object.text(key).into_iter().chain(self.texts()).collect();
        object.with(key, &texts.join("\n"))
    }

    fn add_to_result(&self, result: Object) -> Object {
        let texts = self.texts();
        let result = texts.iter().fold(result, |result, text| with_text(result, text));
        let Some(value) = result.get("structuredContent").filter(|_| self.has_room) else { return result };
        let structure = Object::of(value).unwrap_or_else(|| Object::new().with("result", value));
        let note = json(&texts.join("\n"));
        // The server may have such a key itself, as another bridge does.
        let note = structure.get(NOTE_KEY).map_or_else(|| note.clone(), |own| json(&[&note, own]));
        // A host that cuts a long result keeps its start.
        result.with("structuredContent", &structure.with_first(NOTE_KEY, &note))
    }
}

/// Adds a block to a tool's result.
pub fn with_text(result: Object, text: &str) -> Object {
    let mut content = result.read::<Vec<Json>>("content").unwrap_or_default();
    content.push(json(&ContentBlock::text(text)));
    result.with("content", &content)
}
