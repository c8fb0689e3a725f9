//! Tests of the rules as a whole, on a ledger that is a `Vec` and a clock that is a number.

mod analysis;
mod approvals;
mod batches;
mod display;
mod effort;
mod endings;
mod extracts;
mod growth;
mod history;
mod policies;
mod progress;
mod properties;
mod recovery;
mod replays;
mod texts;
mod trimming;
mod views;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::model::*;
use crate::policy::Policy;
use crate::{
    Batch, Context, Held, LEDGER_ACTOR, Limits, Lookup, Need, PageRequest, PageSize, Principal, Projection,
    Refusal, Session, Summary, form,
};

struct World {
    session: Session,
    log: Vec<Event>,
    now: Time,
    limits: Limits,
    orphaned: bool,
    policy: Option<Arc<Policy>>,
}

fn new_id() -> String {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    format!("made-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// Reads `{"id"?, TYPE: data}`, which is shorter than the API's form.
fn event(short: &Value) -> NewEvent {
    let (kind, data) = short.as_object().unwrap().iter().find(|(key, _)| *key != "id").unwrap();
    NewEvent::from_json(&json!({"id": short["id"], "type": kind, "data": data}).to_string()).unwrap()
}

fn request(events: &Value) -> AppendRequest {
    AppendRequest::new("s", events.as_array().unwrap().iter().map(event))
}

fn pay(args: Value) -> Value {
    json!({"tool_started": {"call_id": "c", "tool": "pay", "args": args, "require_confirmation": true}})
}

fn prompt(question: &str) -> Value {
    json!({"elicitation": {"call_id": "q", "kind": "prompt", "payload": {"question": question}}})
}

fn answer(part: u64, action: &str) -> Value {
    json!({"answer": {"part": part, "action": action}})
}

/// The event with more fields in its data.
fn with(mut short: Value, more: Value) -> Value {
    let (_, data) = short.as_object_mut().unwrap().iter_mut().find(|(key, _)| *key != "id").unwrap();
    data.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    short
}

impl World {
    fn new() -> Self {
        Self {
            session: Session::new("s"),
            log: Vec::new(),
            now: Time::from_millis(1_000),
            limits: Limits::DEFAULT,
            orphaned: false,
            policy: None,
        }
    }

    /// As after a restart, with only this much of the log.
    fn replaying(log: &[Event]) -> Self {
        let mut world = Self { log: log.to_vec(), ..Self::new() };
        world.session.replay(log);
        world
    }

    fn wait(&mut self, millis: u64) {
        self.now = self.now.plus_millis(millis);
    }

    /// Does what the engine does.
    fn submit(&mut self, actor: &str, request: AppendRequest) -> Result<AppendResponse> {
        let mut batch = Batch::admit(request, &Principal::new(actor, Role::Admin), &self.limits, new_id)?;
        let context = Context { now: self.now, limits: &self.limits, orphaned: self.orphaned, new_id };
        batch.set_policy(self.policy.as_ref());
        while let Some(need) = self.session.prepare(&mut batch) {
            match need {
                Need::Requester(parent) => batch.inherit(parent, None),
                Need::Owner(..) => unreachable!("an admin writes to any session"),
                Need::NewCalls(settings) => batch.judge_new_calls(settings)?,
                Need::HeldCall(call) => batch.judge_held_call(&self.build(call))?,
            }
        }
        self.log.extend(self.session.sweep(&context));
        self.log.extend(self.session.withdraw_disallowed(&batch, &context));
        loop {
            match self.session.append(&batch, &context) {
                Ok(accepted) => {
                    self.log.extend(accepted.events);
                    return Ok(accepted.response);
                }
                Err(Refusal::Unreviewed(part)) => batch.review(&self.log[part as usize - 1], &self.limits)?,
                Err(Refusal::Rule { error, .. }) => return Err(*error),
            }
        }
    }

    /// Returns the result of the last event.
    #[track_caller]
    fn ok(&mut self, events: Value) -> AppendResult {
        self.submit("ada", request(&events)).unwrap().results.pop().unwrap()
    }

    #[track_caller]
    fn open(&mut self, event: Value) -> u64 {
        self.ok(json!([event])).part.unwrap()
    }

    #[track_caller]
    fn refused(&mut self, events: Value) -> Reason {
        self.submit("ada", request(&events)).unwrap_err().reason
    }

    fn build<T>(&self, mut projection: Projection<T>) -> T {
        for seq in projection.needs().to_vec() {
            projection.absorb(self.log[seq as usize - 1].clone());
        }
        projection.finish().unwrap()
    }

    fn part(&self, number: u64) -> Part {
        self.build(self.session.project_part(number).unwrap())
    }

    fn state(&self, number: u64) -> PartState {
        self.part(number).state.unwrap()
    }

    fn pages(&self, at_seq: u64, size: PageSize) -> Vec<View> {
        let page = |token: Option<&str>| {
            self.build(
                self.session.project_page(PageRequest::new(Some(at_seq), token).unwrap(), size).unwrap(),
            )
        };
        std::iter::successors(Some(page(None)), |last| Some(page(Some(last.next_page_token.as_deref()?))))
            .collect()
    }

    fn view_at(&self, at_seq: u64) -> View {
        self.pages(at_seq, PageSize { items: usize::MAX, bytes: usize::MAX }).remove(0)
    }

    fn view(&self) -> View {
        self.view_at(self.session.last_seq())
    }

    fn updates(&self, after_seq: u64, items: usize) -> Vec<Update> {
        self.build(self.session.project_updates(
            after_seq,
            self.session.last_seq(),
            PageSize { items, bytes: usize::MAX },
        ))
    }

    fn lookup(&self, tool: &str, args: &Value, occurrence: u64) -> LookupResponse {
        let request =
            LookupRequest { tool: tool.into(), args: Json::of(args).ok(), occurrence, ..Default::default() };
        self.build(self.session.project_lookup(&Lookup::admit(&request, &self.limits).unwrap()).unwrap())
    }
}
