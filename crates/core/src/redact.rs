//! Leaving values out: of the feed unless they are asked for, and of the log under `keys_only` capture.

use crate::admit::cut;
use crate::model::{
    Answer, ApprovalRevoked, Data, Elicitation, Event, Feedback, Json, PartClosed, PermissionOption,
    RenderHint, Ruling, SessionClosed, SessionConfigured, Text, ToolClaimed, ToolEnded, ToolProgress,
    ToolRequested, ToolStarted, TurnEnded, TurnStarted,
};

const ERROR_CHARS: usize = 200;

/// A blank value with the listed fields of another. So a new field stays out of the feed until it is listed.
macro_rules! keep {
    ($from:ident: $($field:ident)+, on $blank:expr) => {{
        let mut kept = $blank;
        $(kept.$field = $from.$field;)+
        kept
    }};
}

pub(crate) use keep;

impl Event {
    /// The event with only ids, names, kinds, attributes, states, actors, timings, usage and meta events, and
    /// the start of a tool's error.
    #[must_use]
    pub fn without_values(self) -> Self {
        let ruling = self.ruling.and_then(|ruling| {
            keep!(ruling: expires_at reused_from approved_by duration_ms guidance values_dropped edited policy judged_under person, on Ruling::NONE)
                .boxed()
        });
        let blank = Self { ruling, ..Self::new(without_values(self.data)) };
        keep!(self: session seq turn time actor id part state continues, on blank)
    }
}

#[expect(
    clippy::field_reassign_with_default,
    reason = "`keep!` lists the fields to keep, whatever the blank is"
)]
fn without_values(data: Data) -> Data {
    let kind_only = |render: Json| Json::render_of_kind(&render.render_kind().unwrap_or_default());
    let unnamed =
        |option: PermissionOption| PermissionOption { id: option.id, kind: option.kind, name: "".into() };
    match data {
        Data::SessionConfigured(change) => {
            keep!(change: parent headless capture mode tool_modes meta_tools requester, on SessionConfigured::default()).into()
        }
        Data::TurnStarted(turn) => keep!(turn: supersede attributes keep_approved, on TurnStarted::default()).into(),
        Data::TurnEnded(end) => keep!(end: usage, on TurnEnded::default()).into(),
        Data::Text(text) => keep!(text: message_id channel agent, on Text::default()).into(),
        Data::RenderHint(hint) => keep!(hint: call_id part, on RenderHint::new(kind_only(hint.render))).into(),
        Data::ToolStarted(call) => {
            let (render, options) = (call.render.map(kind_only), call.options.into_iter().map(unnamed).collect());
            keep!(
                call: call_id tool arg_keys via agent attributes client require_confirmation reuse_approval
                    expires_in_ms occurrence key obey_policy observed audience,
                on ToolStarted { render, options, ..ToolStarted::default() }
            )
            .into()
        }
        Data::ToolClaimed(claim) => keep!(claim: call_id part worker, on ToolClaimed::default()).into(),
        Data::ToolProgress(report) => keep!(report: call_id part done total worker, on ToolProgress::default()).into(),
        Data::ToolEnded(end) => keys_only(
            keep!(end: call_id part ok skipped cancelled error duration_ms worker result_lost usage, on ToolEnded::default())
                .into(),
        ),
        Data::Elicitation(question) => {
            keep!(question: call_id kind tool agent expires_in_ms occurrence attributes key audience, on Elicitation::default())
                .into()
        }
        Data::Answer(answer) => keep!(answer: option once seen_seq on_behalf_of, on Answer::new(answer.part, answer.action)).into(),
        Data::ApprovalRevoked(revoked) => ApprovalRevoked::new(revoked.part).into(),
        Data::PartClosed(closed) => PartClosed::new(closed.part, closed.state).into(),
        Data::Feedback(feedback) => keep!(feedback: tool part note, on Feedback::new(feedback.rating)).into(),
        Data::ToolRequested(wish) => keep!(wish: name description example_call, on ToolRequested::default()).into(),
        Data::SessionClosed(_) => SessionClosed::default().into(),
        // Only its type's name was read.
        Data::Unrecognized(_) => data,
    }
}

/// A plain call's start, progress or end as `keys_only` capture stores it.
pub(crate) fn keys_only(data: Data) -> Data {
    match data {
        Data::ToolStarted(call) => ToolStarted { args: None, ..call }.into(),
        Data::ToolProgress(report) => ToolProgress { message: None, output: None, ..report }.into(),
        Data::ToolEnded(mut end) => {
            end.error.iter_mut().for_each(|error| cut(error, ERROR_CHARS));
            ToolEnded { output: None, ..end }.into()
        }
        other => other,
    }
}
