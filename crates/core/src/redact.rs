//! Leaving values out: of the feed unless they are asked for, and of the log under `keys_only` capture.

use crate::admit::cut;
use crate::{
    Answer, Data, Elicitation, Event, Json, PartClosed, PermissionOption, RenderHint, Ruling, SessionClosed,
    SessionConfigured, Text, ToolClaimed, ToolEnded, ToolStarted, TurnEnded, TurnStarted,
};

const ERROR_CHARS: usize = 200;

impl Event {
    /// The event with only ids, names, kinds, attributes, states, actors, timings and meta events, and
    /// the start of a tool's error.
    #[must_use]
    pub fn without_values(self) -> Self {
        let ruling = self.ruling.and_then(|ruling| {
            let Ruling {
                expires_at,
                reused_from,
                approved_by,
                duration_ms,
                guidance,
                values_dropped,
                edited,
                ..
            } = *ruling;
            Ruling {
                expires_at,
                reused_from,
                approved_by,
                duration_ms,
                guidance,
                values_dropped,
                edited,
                ..Ruling::NONE
            }
            .boxed()
        });
        Self { data: without_values(self.data), ruling, ..self }
    }
}

fn without_values(data: Data) -> Data {
    let kind_only = |render: Json| Json::render_of_kind(&render.render_kind().unwrap_or_default());
    let unnamed = |option| PermissionOption { name: String::new(), ..option };
    match data {
        Data::SessionConfigured(change) => SessionConfigured { title: None, labels: None, ..change }.into(),
        Data::TurnStarted(turn) => TurnStarted { text: None, ..turn }.into(),
        Data::TurnEnded(_) => TurnEnded::default().into(),
        Data::Text(text) => Text { delta: String::new(), ..text }.into(),
        Data::RenderHint(hint) => RenderHint { render: kind_only(hint.render), ..hint }.into(),
        Data::ToolStarted(call) => {
            let (render, options) =
                (call.render.map(kind_only), call.options.into_iter().map(unnamed).collect());
            ToolStarted { args: None, input_schema: None, render, options, ..call }.into()
        }
        Data::ToolClaimed(claim) => ToolClaimed { args: None, ..claim }.into(),
        Data::ToolEnded(_) => keys_only(data),
        Data::Elicitation(question) => Elicitation { payload: None, ..question }.into(),
        Data::Answer(answer) => Answer { content: None, message: None, ..answer }.into(),
        Data::PartClosed(closed) => PartClosed { reason: None, ..closed }.into(),
        Data::Feedback(_) | Data::ToolRequested(_) => data,
        Data::SessionClosed(_) => SessionClosed::default().into(),
    }
}

/// A plain call's start or end as `keys_only` capture stores it.
pub(crate) fn keys_only(data: Data) -> Data {
    match data {
        Data::ToolStarted(call) => ToolStarted { args: None, ..call }.into(),
        Data::ToolEnded(mut end) => {
            end.error.iter_mut().for_each(|error| cut(error, ERROR_CHARS));
            ToolEnded { output: None, ..end }.into()
        }
        other => other,
    }
}
