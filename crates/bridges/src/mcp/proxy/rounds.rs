//! The inputs that a server asks for between the rounds of a request, from 2026-07-28 on.

use std::sync::Arc;

use interlog_core::LEDGER_ACTOR;
use interlog_core::model::Part;

use super::{Proxy, elicit};
use crate::mcp::job::{Halt, Job, is_continuation};
use crate::mcp::wire::{Message, Object, fingerprint, meta, method};

/// The answers that people have given to one request, in case its rounds must begin again.
#[derive(Default)]
pub struct Answers {
    given: Vec<Given>,
    /// One of them was given since the rounds last began.
    has_news: bool,
}

struct Given {
    question: u64,
    part: Part,
    can_be_found_again: bool,
    /// The server has forgotten it.
    is_spare: bool,
}

fn identity(key: &str, params: &Object) -> u64 {
    fingerprint((key, elicit::payload(params).1))
}

fn is_a_persons(part: &Part) -> bool {
    part.settled_by.as_deref() != Some(LEDGER_ACTOR)
}

impl Answers {
    /// Notes that the server has forgotten them all. False if no wait for a person explains that.
    pub fn rewind(&mut self) -> bool {
        self.given.iter_mut().for_each(|given| given.is_spare = true);
        std::mem::take(&mut self.has_news)
    }

    fn reuse(&mut self, question: u64) -> Option<&Part> {
        let given = self.given.iter_mut().find(|given| given.is_spare && given.question == question)?;
        given.is_spare = false;
        Some(&given.part)
    }

    /// Those that the server has not had again, and whether a repeat of the call would find each.
    pub fn spare(&self) -> impl Iterator<Item = (&Part, bool)> {
        self.given.iter().filter(|given| given.is_spare).map(|given| (&given.part, given.can_be_found_again))
    }
}

impl Proxy {
    /// A round's `inputResponses`: questions go to the ledger, and anything else to the host.
    /// Also whether a person or the host had a hand in them.
    pub(super) async fn gather(
        &self,
        job: &Arc<Job>,
        response: &Message,
        answers: &mut Answers,
    ) -> Result<(Object, bool), Halt> {
        let requests = response.result().object("inputRequests");
        let (mut questions, mut responses, mut is_progress) = (Vec::new(), Object::new(), false);
        for (key, request) in requests.entries() {
            let request = Object::of(request).unwrap_or_default();
            if request.text("method").as_deref() != Some(method::ELICIT) {
                continue;
            }
            let params = request.object("params");
            match answers.reuse(identity(key, &params)) {
                Some(part) => {
                    (responses, is_progress) = (responses.with(key, &elicit::answer(Some(part))), true)
                }
                None => questions.push((key, params)),
            }
        }
        let settled = self.ask_together(job, &questions, answers).await?;
        for ((key, _), part) in questions.iter().zip(&settled) {
            match part {
                Some(part) => responses = responses.with(key, &elicit::answer(Some(part))),
                None => job.make_private(),
            }
        }
        let rest = responses.entries().fold(requests.clone(), |rest, (key, _)| rest.without(key));
        if responses.is_empty() || !rest.is_empty() {
            let hosts = self.ask_host(job, response, &rest).await?;
            return Ok((responses.entries().fold(hosts, |all, (key, answer)| all.with(key, answer)), true));
        }
        Ok((responses, is_progress || settled.iter().flatten().any(is_a_persons)))
    }

    /// Asks the questions of one round, all at once. No answer is taken before the last is given and
    /// the host is there, so a restart in between loses none. None for each that the host is to ask.
    async fn ask_together(
        &self,
        job: &Arc<Job>,
        questions: &[(&str, Object)],
        answers: &mut Answers,
    ) -> Result<Vec<Option<Part>>, Halt> {
        let host_shows_forms = elicit::shows_forms(&job.request().meta().object(meta::CLIENT_CAPABILITIES));
        let (jobs, mut opened) = (std::slice::from_ref(job), Vec::new());
        let asking = async {
            for (key, params) in questions {
                let question = self.question(params, Some(job), Some(key), host_shows_forms).await?;
                let part = self.open(&question).await?;
                opened.push((question, part));
            }
            for part in opened.iter_mut().filter_map(|(_, part)| part.as_mut()) {
                *part = self.bridge.settled(jobs, part.clone()).await?;
            }
            let mut settled = Vec::new();
            for ((question, part), (key, params)) in opened.iter().zip(questions) {
                let Some(part) = part else {
                    settled.push(None);
                    continue;
                };
                self.bridge.attended(job).await?;
                let part = self.bridge.collect(jobs, &question.ask, part.clone()).await?;
                let part = self.unless_for_host(question, part);
                if let Some(part) = part.clone().filter(is_a_persons) {
                    let can_be_found_again = question.ask.can_be_found_again();
                    let question = identity(key, params);
                    answers.given.push(Given { question, part, can_be_found_again, is_spare: false });
                    answers.has_news = true;
                }
                settled.push(part);
            }
            Ok(settled)
        };
        let outcome: Result<_, Halt> = asking.await;
        if let Err(halt) = &outcome {
            let lost = opened.iter().filter(|(question, _)| !question.ask.can_be_found_again());
            for part in lost.filter_map(|(_, part)| part.as_ref()).collect::<Vec<_>>() {
                self.bridge.ledger.withdraw(part.part, &halt.to_string()).await;
            }
        }
        outcome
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
