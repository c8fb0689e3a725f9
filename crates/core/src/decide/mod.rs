//! What the ledger makes of an event, given the session's state and the time.
//!
//! [`decide`] reads the state and returns the events to store. `batch` stamps and applies them.

mod batch;
mod closing;
mod import;
mod needs;
mod opening;
mod ownership;
mod recovery;
mod reference;
mod replay;
mod running;
mod settling;
mod sweep;

pub use batch::Accepted;
pub use needs::Need;
pub use recovery::Restored;
pub(crate) use reference::numbered;

use crate::access::{Credential, People};
use crate::admit::{Admitted, Inherited};
use crate::model::{Data, Error, Event, PartState, Person, Reason, Role, Ruling, Time};
use crate::policy::Policy;
use crate::tools::{AGENT_FEEDBACK, REQUEST_TOOL};
use crate::{Limits, Session};

/// What a decision depends on beside the session and the event.
#[derive(Debug, Clone, Copy)]
pub struct Context<'a> {
    /// The time, read once for a whole group.
    pub now: Time,
    /// The limits in force.
    pub limits: &'a Limits,
    /// The session is a subagent's, and a session above it has ended.
    pub orphaned: bool,
    /// Names the ledger's own events.
    pub new_id: fn() -> String,
}

/// Why a batch was not taken. The state is as it was.
#[derive(Debug, Clone, PartialEq)]
pub enum Refusal {
    /// It breaks a rule.
    Rule {
        /// What to tell the caller.
        error: Box<Error>,
        /// The part to show with the error.
        part: Option<u64>,
    },
    /// It answers this part, and needs [`Batch::review`](crate::Batch::review) with the event that opened it.
    Unreviewed(u64),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Rule { error: Box::new(error), part: None }
    }
}

fn refuse<T>(reason: Reason, part: u64, message: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal::Rule { error: Box::new(Error::new(reason, message)), part: Some(part) })
}

/// Shows a part with an error.
fn about(part: u64) -> impl Fn(Error) -> Refusal {
    move |error| Refusal::Rule { error: Box::new(error), part: Some(part) }
}

/// What all events of a batch have in common.
#[derive(Clone, Copy)]
struct Envelope<'a> {
    actor: &'a str,
    sender: Sender<'a>,
    policy: Option<&'a Policy>,
    inherited: Option<&'a Inherited>,
}

/// How the person behind an actor is known.
#[derive(Clone, Copy)]
enum Sender<'a> {
    Live(&'a Credential),
    /// Another ledger has worked it out, by a policy that is not at hand.
    Stored(Option<&'a Person>),
}

/// An event that is being decided, with all that bears on it.
#[derive(Clone, Copy)]
struct Case<'a> {
    session: &'a Session,
    event: &'a Admitted,
    envelope: Envelope<'a>,
    context: &'a Context<'a>,
}

impl Case<'_> {
    /// The time that the event will have.
    fn time(&self) -> Time {
        self.context.now.max(self.session.head.time)
    }

    fn people(&self) -> &People {
        People::of(self.envelope.policy)
    }

    /// Whose decision the event is.
    fn person(&self) -> Result<Person, Error> {
        let Envelope { actor, sender, .. } = self.envelope;
        let named =
            if let Data::Answer(answer) = &self.event.data { answer.on_behalf_of.as_deref() } else { None };
        match sender {
            Sender::Live(credential) => self.people().person(actor, credential, named),
            Sender::Stored(person) => Ok(person.cloned().unwrap_or_else(|| Person::new(actor))),
        }
    }

    /// Decides the event as a person's, and stores who that was unless the actor says it all.
    fn as_person(self, decide: impl FnOnce(&Person) -> Result<Verdict, Refusal>) -> Result<Verdict, Refusal> {
        let person = self.person()?;
        let mut verdict = decide(&person)?;
        if person != Person::new(self.envelope.actor) {
            verdict.ruling.get_or_insert_default().person = Some(Box::new(person));
        }
        Ok(verdict)
    }
}

/// The ledger's decision on one event.
#[derive(Debug, Default)]
struct Verdict {
    /// Parts that the ledger closes just before the event.
    before: Vec<Closure>,
    part: Option<u64>,
    state: Option<PartState>,
    ruling: Option<Box<Ruling>>,
    /// Parts that the ledger closes because of the event.
    after: Vec<Closure>,
}

impl Verdict {
    #[inline]
    fn moves(part: u64, state: PartState, ruling: Ruling) -> Self {
        Self { part: Some(part), state: Some(state), ruling: ruling.boxed(), ..Self::default() }
    }

    fn ruling(&self) -> &Ruling {
        Ruling::or_none(&self.ruling)
    }
}

/// A `part_closed` of the ledger's own.
#[derive(Debug, Clone, Copy)]
struct Closure {
    part: u64,
    state: PartState,
    reason: Option<&'static str>,
}

/// `staged` holds the events of the same batch that come before this one. The event's finding is used up, and
/// a text gets its first character completed.
fn decide(
    session: &Session,
    event: &mut Admitted,
    envelope: Envelope,
    staged: &[Event],
    context: &Context,
) -> Result<Verdict, Refusal> {
    if session.closed_at().is_some() && !running::ends_an_unknown_call(session, &event.data) {
        return Err(Error::new(Reason::SessionClosed, "the session is closed; start another").into());
    }
    let finding = std::mem::take(&mut event.finding);
    if let Data::Text(text) = &mut event.data {
        opening::complete_character(session, text);
    }
    let case = Case { session, event, envelope, context };
    match &event.data {
        Data::SessionConfigured(change) => closing::configure(session, change, envelope.inherited),
        Data::TurnStarted(turn) => closing::start_turn(session, turn),
        Data::TurnEnded(_) => Ok(closing::end_run(session, "the turn ended")),
        Data::SessionClosed(_) => Ok(closing::end_run(session, "the session was closed")),
        Data::Text(text) => opening::add_text(session, text, context),
        Data::ToolStarted(call) => opening::start_call(case, call, finding),
        Data::Elicitation(question) => opening::ask(session, question, finding, context),
        Data::RenderHint(hint) => reference::place_hint(session, hint),
        Data::Answer(answer) => {
            case.as_person(|person| settling::answer(case, person, answer, finding, staged))
        }
        Data::ApprovalRevoked(revoked) => case.as_person(|person| settling::revoke(case, person, revoked)),
        Data::PartClosed(closed) if closed.state == PartState::Withdrawn => settling::withdraw(case, closed),
        Data::PartClosed(closed) => case.as_person(|person| settling::close(case, person, closed)),
        Data::ToolClaimed(claim) => running::claim(case, claim),
        Data::ToolProgress(report) => running::report(session, report),
        Data::ToolEnded(end) => running::end(case, end),
        Data::Feedback(feedback) => {
            // A person's feedback is no call of a tool.
            if event.role != Role::Responder {
                session.settings().check_mode(AGENT_FEEDBACK)?;
            }
            feedback.part.map(|part| reference::numbered(session, part)).transpose()?;
            Ok(Verdict { part: feedback.part, ..Verdict::default() })
        }
        Data::ToolRequested(_) => {
            session.settings().check_mode(REQUEST_TOOL)?;
            Ok(Verdict::default())
        }
        Data::Unrecognized(_) => {
            Err(Error::new(Reason::Internal, "an event of no known type was admitted").into())
        }
    }
}
