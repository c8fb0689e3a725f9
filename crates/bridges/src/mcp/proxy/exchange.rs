//! One request's way to its final response. From 2026-07-28 that may take several rounds: the server
//! returns `input_required`, and is sent the request again with the answers.

use std::sync::Arc;

use interlog_core::model::Json;
use rmcp::model::{DEFAULT_MRTR_MAX_ROUNDS, ErrorCode, ResultType};

use super::link::InFlight;
use super::rounds::Answers;
use super::{Proxy, Sent, elicit};
use crate::mcp::job::{Halt, Job};
use crate::mcp::ledger::Opening;
use crate::mcp::results;
use crate::mcp::wire::{Id, Message, Object, meta, method};

/// What the ledger has to do with a request.
#[derive(Default)]
pub struct Plan {
    /// Its part, if it is a call.
    pub call: Option<Opening>,
    /// The only arguments that the server may get, if it is a gated one.
    pub approved: Option<Json>,
    /// The worker that has claimed it, if it is a gated one.
    pub worker: Option<String>,
}

impl Plan {
    fn outgoing(&self, request: &Message) -> Message {
        request.edit_params(|mut params| {
            if let Some(arguments) = &self.approved {
                // A server may act on the state of a round, which the person has not seen.
                params =
                    params.with("arguments", arguments).without("inputResponses").without("requestState");
            }
            if request.revision().is_some() {
                params =
                    params.edit("_meta", |fields| fields.edit(meta::CLIENT_CAPABILITIES, elicit::declare));
            }
            params
        })
    }
}

/// Whether the server turns a round away for its `requestState`, as the SDKs do once that has expired.
fn refuses_state(response: &Message) -> bool {
    let error = response.fields.object("error");
    error.read("code") == Some(ErrorCode::INVALID_PARAMS)
        && error.text("message").is_some_and(|message| message.contains("requestState"))
}

/// Whether a request brings answers to forms that the host has shown, as after a restart between rounds.
fn has_hosts_answers(request: &Message) -> bool {
    let responses = request.params.object("inputResponses");
    responses
        .entries()
        .any(|(_, response)| Object::of(response).is_some_and(|response| response.has("action")))
}

impl Proxy {
    pub(super) async fn exchange(&self, job: &Arc<Job>, plan: &Plan, sent: Sent) -> Result<Message, Halt> {
        job.set_call(plan.call.clone());
        let mut answers = Answers::default();
        *job.progress.lock() =
            plan.call.clone().map(|call| self.bridge.ledger.progress(call, plan.worker.clone()));
        let outcome = self.run_rounds(job, plan, &mut answers, sent).await;
        let progress = job.progress.lock().take();
        if let Some(progress) = progress {
            progress.finish().await;
        }
        let has_failed = outcome.as_ref().is_ok_and(results::is_failure);
        if has_failed {
            self.time_out_questions_of(job);
        }
        // Once the call has succeeded without an answer, an equal call is another matter.
        let may_be_repeated = has_failed || outcome.is_err();
        for (part, can_be_found_again) in answers.spare().collect::<Vec<_>>() {
            if self.bridge.ledger.take_back(part, can_be_found_again && may_be_repeated).await {
                job.notes.lock().kept_question = Some(self.bridge.ledger.link(part));
            }
        }
        outcome
    }

    async fn run_rounds(
        &self,
        job: &Arc<Job>,
        plan: &Plan,
        answers: &mut Answers,
        mut sent: Sent,
    ) -> Result<Message, Halt> {
        let mut request = plan.outgoing(&*self.bridge.resume(job).await?);
        if has_hosts_answers(&request) {
            job.make_private();
        }
        let mut unanswered_rounds = 0;
        loop {
            let in_flight = self.server.request(&request, Some(job)).await;
            drop(sent.take());
            let response = self.response(job, &request, in_flight).await?;
            let result = response.result();
            let inputs = if result.read("resultType") == Some(ResultType::INPUT_REQUIRED) {
                // Nothing runs between rounds, so a host that has timed out can come back to this one.
                job.keep()?;
                let (inputs, is_progress) = self.gather(job, &response, answers).await?;
                unanswered_rounds = if is_progress { 0 } else { unanswered_rounds + 1 };
                if unanswered_rounds >= DEFAULT_MRTR_MAX_ROUNDS {
                    return Err(Halt::EndlessQuestions);
                }
                inputs
            } else if refuses_state(&response) && answers.rewind() && plan.approved.is_none() {
                // Begin again, with the answers at hand. The first round may have had effects, so one
                // approval does not cover that.
                Object::new()
            } else {
                return Ok(response);
            };
            request = plan.outgoing(&*self.bridge.resume(job).await?).with_id(Some(&Id::own())).edit_params(
                |params| {
                    params
                        .with_optional("inputResponses", Some(&inputs).filter(|inputs| !inputs.is_empty()))
                        .with_optional("requestState", result.get("requestState"))
                },
            );
        }
    }

    /// The server's response to a request that has no rounds.
    pub(super) async fn pass_on(&self, job: &Job, sent: Sent) -> Result<Message, Halt> {
        let request = job.request();
        let in_flight = self.server.request(&request, None).await;
        drop(sent);
        self.response(job, &request, in_flight).await
    }

    /// The server's response, unless the host gives up first. Then the server is told so.
    async fn response(
        &self,
        job: &Job,
        request: &Message,
        mut in_flight: InFlight<'_>,
    ) -> Result<Message, Halt> {
        tokio::select! {
            biased;
            response = in_flight.response() => return response,
            () = job.deserted() => drop(in_flight),
        }
        let cancellation =
            job.cancellation().unwrap_or_else(|| Message::notification(method::CANCELLED, &Object::new()));
        self.server.send(&cancellation.edit_params(|params| params.with("requestId", &request.id))).await;
        Err(Halt::Deserted)
    }
}
