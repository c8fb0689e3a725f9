//! The checks and the costly work that need no session, done before a batch is queued.

mod cost;
mod event;
mod judging;
mod review;
mod warnings;

use std::sync::Arc;

use crate::access::{Credential, Fence, Owner, Owners};
use crate::digest::{ArgsPrint, Prints};
use crate::form::pattern::Patterns;
use crate::form::{self, Unreadable};
use crate::gating::Gating;
use crate::input_schema::Checker;
use crate::limits::within;
use crate::model::json::json_bytes;
use crate::model::{
    AppendRequest, Data, Error, Event, Form, NewEvent, Reason, Result, Role, Ruling, Settings,
};
use crate::policy::Policy;
use crate::{Limits, Permission, Principal};

pub(crate) use event::{check_args, check_event_id, check_name, cut, normalise};
pub use judging::HeldCall;
pub(crate) use judging::{Inherited, Judged, judge_edit};
pub use review::check_edit;
pub(crate) use review::review;

/// A batch that is permitted, well-formed, within limits, and in the form in which it will be stored.
#[derive(Debug, Clone)]
pub struct Batch {
    pub(crate) session: String,
    pub(crate) actor: String,
    pub(crate) credential: Credential,
    pub(crate) fence: Option<Box<Fence>>,
    pub(crate) events: Vec<Admitted>,
    pub(crate) expected_seq: Option<u64>,
    pub(crate) turn: Option<u64>,
    /// Of the events, with the forms and outputs worked out so far.
    stored_bytes: usize,
    pub(crate) allowance: usize,
    pub(crate) policy: Option<Arc<Policy>>,
    /// The session's settings for which its new calls have been judged.
    pub(crate) judged_with: Option<Arc<Settings>>,
    pub(crate) inherited: Option<Inherited>,
}

/// The costly checks of one batch, which share a bound on their work.
#[derive(Default)]
struct Effort {
    patterns: Patterns,
    schemas: Option<Checker>,
}

#[derive(Debug, Clone)]
pub(crate) struct Admitted {
    pub id: String,
    pub data: Data,
    pub prints: Prints,
    pub finding: Finding,
    pub role: Role,
    /// What the policy says of the call that it opens, edits or claims.
    pub judged: Option<Box<Judged>>,
}

/// What was found out ahead of the decision.
#[derive(Debug, Clone, Default)]
pub(crate) enum Finding {
    #[default]
    None,
    /// A question's fields, or why it has none.
    Form(Result<Box<Form>, String>),
    /// What is wrong with a call's arguments.
    Warnings(Vec<String>),
    /// The verdict on an answer, which counts only if its part still waits.
    Review(Box<Result<Ruling>>),
}

impl Admitted {
    /// Of the part that it would open, once the policy has had its say.
    pub fn gating(&self) -> Gating {
        match (&self.data, self.judged.as_deref()) {
            (Data::ToolStarted(call), Some(judged)) if judged.holds(call) => Gating::Confirmed,
            (data, _) => Gating::of(data),
        }
    }
}

impl Batch {
    /// Checks a request. `new_id` names the events that have no id.
    pub fn admit(
        request: AppendRequest,
        caller: &Principal,
        limits: &Limits,
        new_id: fn() -> String,
    ) -> Result<Self> {
        let AppendRequest { session, events, expected_seq, turn, _non_exhaustive } = request;
        limits.check_name("session", &session)?;
        caller.may_reach(&session)?;
        if events.is_empty() {
            return Err(Error::field(Reason::InvalidEvent, "events", "a batch needs at least one event"));
        }
        limits.check_batch_length(events.len())?;
        let (mut bytes, mut form_bytes, mut effort) = (0, 0, Effort::default());
        let mut admitted = Vec::with_capacity(events.len());
        for (index, NewEvent { id, data, _non_exhaustive }) in events.into_iter().enumerate() {
            let (id, kind) = (id.unwrap_or_else(new_id), data.event_type());
            // Checked where it will stay, since it is too large to move cheaply.
            let event = admitted.push_mut(Admitted {
                id,
                data,
                prints: Prints::default(),
                finding: Finding::None,
                role: caller.role,
                judged: None,
            });
            admit(event, &session, caller, limits, &mut effort)
                .map_err(|error| error.in_event(index, Some(kind)))?;
            bytes += event.prints.bytes;
            within("events", bytes, limits.batch_bytes, "bytes or more")?;
            if let Finding::Form(Ok(form)) = &event.finding {
                form_bytes += json_bytes(form);
                limits.check_stored_bytes(bytes + form_bytes)?;
            }
        }
        Ok(Self {
            session,
            actor: caller.actor.clone(),
            credential: caller.credential.clone(),
            fence: None,
            events: admitted,
            expected_seq,
            turn,
            stored_bytes: bytes + form_bytes,
            allowance: usize::MAX,
            policy: None,
            judged_with: None,
            inherited: None,
        })
    }

    /// Keeps it out of the sessions of these owners, and an owner's out of all others.
    pub fn fence(&mut self, sender: &Principal, owners: Owners) {
        self.fence = Fence::new(sender, owners).map(Box::new);
    }

    /// Meets [`Need::Owner`](crate::Need::Owner).
    pub fn note_owner(&mut self, session: String, owner: Owner) {
        self.fence.iter_mut().for_each(|fence| fence.known.push((session.clone(), owner.clone())));
    }

    /// The session that it is for.
    pub fn session(&self) -> &str {
        &self.session
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.stored_bytes + self.events.len() * size_of::<Admitted>()
    }

    /// The parent that it gives its session, if it gives one.
    pub fn new_parent(&self) -> Option<&str> {
        self.new_parents().next_back()
    }

    pub(crate) fn new_parents(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.events.iter().filter_map(|event| match &event.data {
            Data::SessionConfigured(change) => change.parent.as_deref(),
            _ => None,
        })
    }

    /// Whether it may open a part that waits.
    pub fn may_ask(&self) -> bool {
        self.questions() > 0
    }

    /// The most parts that it may open which wait.
    pub fn questions(&self) -> usize {
        self.events.iter().filter(|event| event.gating().needs_a_person()).count()
    }

    /// How many calls and questions it has. A policy may have any of them wait.
    pub fn new_calls(&self) -> usize {
        self.events.iter().filter(|event| event.data.call().is_some()).count()
    }

    /// Has the batch refused if it opens more parts that wait than this. A part that it finds again does not count.
    pub fn allow_questions(&mut self, most: usize) {
        self.allowance = most;
    }

    /// Whether it closes its session.
    pub fn closes_session(&self) -> bool {
        self.events.iter().any(|event| matches!(event.data, Data::SessionClosed(_)))
    }

    /// The parts whose answers still need [`Batch::review`], in order and each once.
    pub fn unreviewed_parts(&self) -> Vec<u64> {
        let mut parts: Vec<u64> = (self.events.iter())
            .filter_map(|event| match (&event.data, &event.finding) {
                (Data::Answer(answer), Finding::None) => Some(answer.part),
                _ => None,
            })
            .collect();
        parts.sort_unstable();
        parts.dedup();
        parts
    }

    /// Checks the answers to the part that this event opened. What was asked never changes, so this
    /// needs no lock and can be done ahead of the decision.
    pub fn review(&mut self, opening: &Event, limits: &Limits) -> Result<()> {
        let mut is_first = true;
        for event in &mut self.events {
            if let Data::Answer(answer) = &event.data
                && answer.part == opening.seq
            {
                // Only the first can settle the part, so the others are not worth their cost.
                let verdict = match std::mem::take(&mut is_first) {
                    true => review(opening, answer),
                    false => {
                        Err(Error::field(Reason::InvalidEvent, "part", "is answered twice in this batch"))
                    }
                };
                self.stored_bytes += json_bytes(&verdict);
                limits.check_stored_bytes(self.stored_bytes)?;
                event.finding = Finding::Review(Box::new(verdict));
            }
        }
        Ok(())
    }

    /// Takes back each [`Batch::review`] and judgement, for when the events that they rest on may not have been stored after all.
    pub fn forget_reviews(&mut self) {
        self.inherited = None;
        self.forget_judgements();
        for event in &mut self.events {
            if let Finding::Review(verdict) = &event.finding {
                self.stored_bytes -= json_bytes(verdict);
                event.finding = Finding::None;
            }
        }
    }
}

fn admit(
    event: &mut Admitted,
    session: &str,
    caller: &Principal,
    limits: &Limits,
    effort: &mut Effort,
) -> Result<()> {
    let Admitted { id, data, prints, finding, .. } = event;
    caller.may(Permission::Append(data))?;
    if let (Credential::Guest(person), Data::Answer(answer)) = (&caller.credential, &mut *data) {
        // Their approval covers no other call, and their ids take none that the agent will use.
        (answer.on_behalf_of, answer.once) = (Some(person.clone()), true);
        *id = format!("guest/{person}/{id}");
    }
    let sent_bytes = json_bytes(data);
    within("data", sent_bytes, limits.event_bytes, "bytes")?;
    check_event_id(id, limits)?;
    let mut args = event::normalise(data, limits)?;
    *finding = match &*data {
        Data::SessionConfigured(change) => {
            change
                .parent
                .as_deref()
                .map_or(Ok(()), |parent| check_parent(parent, session, caller, limits))?;
            Finding::None
        }
        Data::Elicitation(question) => {
            let payload =
                question.payload.as_ref().ok_or_else(|| event::invalid("payload", "is required"))?;
            let tree = payload.node();
            args = tree.as_ref().ok().map(ArgsPrint::of_node);
            let form = form::read_parsed(question.kind, payload, tree, limits, &mut effort.patterns);
            if !effort.patterns.next_form() {
                let fault = "has patterns that, with those before it, are too much work for one batch; send fewer forms at once";
                return Err(Error::field(Reason::TooLarge, "payload", fault));
            }
            Finding::Form(match form {
                Ok(form) => Ok(Box::new(form)),
                Err(Unreadable::Unsupported(reason)) => Err(reason),
                Err(Unreadable::TooLarge(error)) => return Err(error),
            })
        }
        Data::ToolStarted(call) if Gating::of(data).needs_a_person() => {
            Finding::Warnings(warnings::of(call, &mut effort.schemas))
        }
        _ => Finding::None,
    };
    // Only a call or a question gains anything on entry.
    let bytes = if data.call().is_some() { json_bytes(data) } else { sent_bytes };
    *prints = Prints::of_measured(id, &caller.actor, data, args, bytes);
    Ok(())
}

fn check_parent(parent: &str, session: &str, caller: &Principal, limits: &Limits) -> Result<()> {
    event::check_name("parent", parent, limits)?;
    limits.check_name("parent", parent).map_err(|error| Error { reason: Reason::InvalidEvent, ..error })?;
    if parent == session {
        return Err(event::invalid("parent", "a session cannot be its own parent"));
    }
    caller.may_reach(parent)
}
