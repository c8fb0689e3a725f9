//! Whether a check may take long enough to hold up other work on the same thread. Telling must cost next to nothing.

use super::Batch;
use crate::model::json::json_bytes;
use crate::model::{AppendRequest, Data, Event, Json, NewEvent, TextMap};

const QUICK_BYTES: usize = 128 << 10;

impl AppendRequest {
    /// Whether [`Batch::admit`] may take long enough to hold up other work on the same thread.
    pub fn is_costly(&self) -> bool {
        // Either word may be spelt with escapes.
        let may_expand = |event: &NewEvent| match &event.data {
            Data::Elicitation(question) => question.payload.iter().any(|payload| {
                ["pattern", "$ref", r"\u00"].iter().any(|word| payload.as_str().contains(word))
            }),
            Data::ToolStarted(call) => {
                (call.require_confirmation || call.client) && call.input_schema.is_some()
            }
            _ => false,
        };
        self.events.iter().any(may_expand) || self.bulk() > QUICK_BYTES
    }

    /// Roughly the bytes of its values.
    pub fn bulk(&self) -> usize {
        self.events.iter().map(|event| bulk(&event.data)).sum()
    }
}

impl Batch {
    /// Whether [`Batch::review`] with this event may take long enough to hold up other work on the same thread.
    pub fn is_costly_to_review(&self, opening: &Event) -> bool {
        let mut fields = opening.ruling().form.iter().flat_map(|form| &form.fields);
        // A short payload can make a form with many choices, through `$ref`.
        fields.any(|field| !field.patterns.is_empty() || field.choices.len() > 64)
            || matches!(&opening.data, Data::ToolStarted(call) if call.input_schema.is_some())
            || (self.events.len() * bulk(&opening.data)).saturating_add(self.stored_bytes) > QUICK_BYTES / 4
    }
}

/// Roughly the bytes that have to be read. For the common events, it is told from lengths alone.
fn bulk(data: &Data) -> usize {
    let json = |value: &Option<Json>| value.as_ref().map_or(0, |value| value.as_str().len());
    let text = |text: &Option<String>| text.as_ref().map_or(0, String::len);
    let map = |map: &TextMap| map.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>();
    match data {
        Data::TurnStarted(turn) => text(&turn.text) + map(&turn.attributes),
        Data::Text(text) => text.delta.len(),
        Data::RenderHint(hint) => hint.render.as_str().len(),
        Data::ToolStarted(call) if call.options.is_empty() && call.arg_keys.len() <= 64 => {
            json(&call.args)
                + json(&call.render)
                + json(&call.input_schema)
                + map(&call.attributes)
                + text(&call.key)
        }
        Data::ToolEnded(end) => json(&end.output) + text(&end.error),
        Data::Elicitation(question) => {
            json(&question.payload) + map(&question.attributes) + text(&question.key)
        }
        Data::Answer(answer) => json(&answer.content) + text(&answer.message),
        _ => json_bytes(data),
    }
}
