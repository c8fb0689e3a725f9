//! One request's way to its final response. From 2026-07-28 that may take several rounds: the server
//! returns `input_required`, and is sent the request again with the answers.

use std::sync::Arc;

use interlog_core::LEDGER_ACTOR;
use interlog_core::model::Json;
use rmcp::model::{DEFAULT_MRTR_MAX_ROUNDS, ResultType};

use super::link::InFlight;
use super::{Proxy, Sent, elicit};
use crate::mcp::job::{Halt, Job, is_continuation};
use crate::mcp::ledger::Opening;
use crate::mcp::wire::{Id, Message, Object, meta, method};

/// What the ledger has to do with a request.
#[derive(Default)]
pub struct Plan {
    /// Its part, if it is a call.
    pub call: Option<Opening>,
    /// The only arguments that the server may get, if it is a gated one.
    pub approved: Option<Json>,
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

impl Proxy {
    pub(super) async fn exchange(
        &self,
        job: &Arc<Job>,
        plan: &Plan,
        mut sent: Sent,
    ) -> Result<Message, Halt> {
        job.set_call(plan.call.clone());
        let mut request = plan.outgoing(&*self.bridge.resume(job).await?);
        let mut unanswered_rounds = 0;
        loop {
            let in_flight = self.server.request(&request, Some(job)).await;
            drop(sent.take());
            let response = self.response(job, &request, in_flight).await?;
            let result = response.result();
            if result.read("resultType") != Some(ResultType::INPUT_REQUIRED) {
                return Ok(response);
            }
            // Nothing runs between rounds, so a host that has timed out can come back to this one.
            job.keep()?;
            let (answers, is_progress) = self.gather(job, &response).await?;
            unanswered_rounds = if is_progress { 0 } else { unanswered_rounds + 1 };
            if unanswered_rounds >= DEFAULT_MRTR_MAX_ROUNDS {
                return Err(Halt::EndlessQuestions);
            }
            request = plan.outgoing(&*self.bridge.resume(job).await?).with_id(Some(&Id::own())).edit_params(
                |params| {
                    params
                        .with_optional("inputResponses", Some(&answers).filter(|answers| !answers.is_empty()))
                        .with_optional("requestState", result.get("requestState"))
                },
            );
        }
    }

    /// The server's response, unless the host gives up first. Then the server is told so.
    pub(super) async fn response(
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

    /// A round's `inputResponses`: questions go to the ledger, and anything else to the host.
    /// Also whether a person or the host had a hand in them.
    async fn gather(&self, job: &Arc<Job>, response: &Message) -> Result<(Object, bool), Halt> {
        let requests = response.result().object("inputRequests");
        let (mut questions, mut rest) = (Vec::new(), Object::new());
        for (key, request) in requests.entries() {
            match Object::of(request)
                .filter(|request| request.text("method").as_deref() == Some(method::ELICIT))
            {
                Some(request) => questions.push((key, request.object("params"))),
                None => rest = rest.with(key, request),
            }
        }
        let parts = self.ask_together(job, &questions).await?;
        let needs_host = questions.is_empty() || !rest.is_empty();
        let mut answers = if needs_host { self.ask_host(job, response, &rest).await? } else { Object::new() };
        for ((key, _), part) in questions.iter().zip(&parts) {
            answers = answers.with(key, &elicit::answer(Some(part)));
        }
        Ok((answers, needs_host || parts.iter().any(|part| part.settled_by.as_deref() != Some(LEDGER_ACTOR))))
    }

    /// Passes the round on with only these requests, and waits for the host's next request.
    async fn ask_host(&self, job: &Job, response: &Message, requests: &Object) -> Result<Object, Halt> {
        let state = response.result().get("requestState").cloned();
        let response = response.edit_result(|result| {
            if requests.is_empty() { result } else { result.with("inputRequests", requests) }
        });
        loop {
            for request in job.hand_back(state.clone()) {
                self.bridge.host.send(&response.with_id(request.id.as_ref())).await;
            }
            self.bridge.attended(job).await?;
            let next = job.request();
            if is_continuation(&next) && next.params.get("requestState") == state.as_ref() {
                let keys: Vec<_> = requests.entries().map(|(key, _)| key).collect();
                return Ok(next.params.object("inputResponses").only(&keys));
            }
        }
    }
}
