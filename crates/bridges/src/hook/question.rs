//! Claude Code's `AskUserQuestion`, as a question in the ledger.

use interlog_core::model::json::Node;
use interlog_core::model::{Elicitation, ElicitationKind, Json, PartState, Result};
use serde::Deserialize;

use super::gate::QUESTIONS;
use super::{Hook, Verdict};

/// The output of a part of the kind `questions`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Output {
    answers: Vec<Picks>,
    message: Option<String>,
    human_friendly_message: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Picks {
    selected_labels: Vec<String>,
    other_text: Option<String>,
}

impl Hook<'_> {
    pub(super) async fn ask(&self, is_prompt: bool) -> Result<Verdict> {
        let payload = self.input.args()?;
        let question = |call_id| Elicitation {
            call_id,
            kind: ElicitationKind::Questions,
            payload: Some(payload.clone()),
            tool: Some(QUESTIONS.into()),
            agent: self.input.agent_type.clone(),
            expires_in_ms: Some(self.millis_left()),
            ..Default::default()
        };
        let opened = self.open(is_prompt, |call_id| question(call_id).into()).await?;
        // What the inbox cannot show, the agent's own prompt may.
        if let (Some(PartState::Degraded | PartState::Parked), Some(part)) = (opened.state, opened.part) {
            self.withdraw(part, "the agent asks it itself").await;
            return Ok(Verdict::Silent);
        }
        let part = self.settled(&opened).await?;
        let output: Output = part.output.and_then(|output| output.read().ok()).unwrap_or_default();
        let args = with_answers(payload, output.answers).filter(|_| part.state == Some(PartState::Submitted));
        Ok(match args {
            Some(_) => Verdict::Allow { args, note: output.human_friendly_message },
            None => Verdict::Deny(part.error.or(output.message).unwrap_or_else(|| "Nobody answered.".into())),
        })
    }
}

/// Each answer goes under its question's text, exactly as the agent wrote that.
fn with_answers(payload: &Json, answers: Vec<Picks>) -> Option<Json> {
    let payload = payload.node().ok()?;
    let questions @ Node::Array(asked) = payload.get("questions")? else { return None };
    let answer =
        |picks: Picks| Vec::from_iter(picks.selected_labels.into_iter().chain(picks.other_text)).join(", ");
    let answers = asked.iter().zip(answers).map(|(question, picks)| {
        Some((question.get("question")?.as_str()?, Node::String(answer(picks).into())))
    });
    let answers = Node::object(answers.collect::<Option<Vec<_>>>()?);
    Some(Json::from(&Node::object([("questions", questions.clone()), ("answers", answers)])))
}
