//! One person in one session, and the little that they are shown of it.
//!
//! Each value is built from the fields that are listed here, so a new field stays hidden until it is listed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Credential, People, Permission, Principal, Reach, check_name, same_name};
use crate::limits::within;
use crate::model::{
    Answer, Audience, Change, Channel, CreateGuestRequest, Data, Elicitation, Error, Event, Imported,
    Judgement, Part, PartClosed, PartKind, PartState, Reason, Result, Role, SessionClosed, Settings, Text,
    Time, ToolClaimed, ToolEnded, ToolStarted, Turn, TurnEnded, TurnStarted, Unrecognized, Update, View,
    Vote, WatchFrame,
};
use crate::policy::Policy;
use crate::redact::keep;
use crate::{LEDGER_ACTOR, Limits};

const USUAL_LIFE_MS: u64 = 60 * 60 * 1_000;
const LONGEST_LIFE_MS: u64 = 24 * USUAL_LIFE_MS;

/// The type of the event that a guest gets in place of one that they may not see. So seqs have no gaps.
const HIDDEN: &str = "hidden";

/// What a guest's token says. The ledger signs it and keeps nothing, so guests never pile up.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Invitation {
    /// The actor who made it.
    pub maker: String,
    /// The number of their token. It holds only while that does.
    pub token: Option<u64>,
    /// Its one session.
    pub session: String,
    /// Its one person.
    pub person: String,
    /// When it stops working.
    pub expires_at: Time,
}

impl Invitation {
    /// Checks a request.
    pub fn new(maker: &Principal, request: CreateGuestRequest, limits: &Limits, now: Time) -> Result<Self> {
        let CreateGuestRequest { session, person, expires_in_ms, _non_exhaustive } = request;
        maker.may(Permission::Invite)?;
        limits.check_name("session", &session)?;
        maker.may_reach(&session)?;
        check_name("person", &person)?;
        if same_name(&person, &maker.actor) && maker.role == Role::Delegate {
            return Err(super::denied("a delegate may not be its own guest"));
        }
        let life_ms = expires_in_ms.unwrap_or(USUAL_LIFE_MS);
        if life_ms == 0 {
            return Err(Error::field(Reason::InvalidRequest, "expires_in_ms", "must be more than zero"));
        }
        within("expires_in_ms", life_ms, LONGEST_LIFE_MS, "ms")?;
        let token = if let Credential::Token(number) = maker.credential { Some(number) } else { None };
        let expires_at = now.plus_millis(life_ms).min(maker.expires_at.unwrap_or(Time::MAX));
        Ok(Self { maker: maker.actor.clone(), token, session, person, expires_at })
    }

    /// Its bearer.
    pub fn principal(self) -> Principal {
        Principal {
            reach: Reach::Session(self.session),
            credential: Credential::Guest(self.person),
            expires_at: Some(self.expires_at),
            ..Principal::new(self.maker, Role::Guest)
        }
    }
}

/// Turns what the ledger would show into what a guest may see.
#[derive(Clone)]
pub struct GuestFilter {
    person: String,
    policy: Option<Arc<Policy>>,
    is_requester: bool,
}

#[expect(
    clippy::field_reassign_with_default,
    reason = "`keep!` lists the fields to keep, whatever the blank is"
)]
impl GuestFilter {
    /// `None` for anyone but a guest. It shows nothing of the requester's until it [learns](Self::learn) who that is.
    pub fn of(principal: &Principal, policy: Option<Arc<Policy>>) -> Option<Self> {
        let Credential::Guest(person) = &principal.credential else { return None };
        Some(Self { person: person.clone(), policy, is_requester: false })
    }

    /// Takes note of the session's requester, who never changes once there is one.
    pub fn learn(&mut self, settings: &Settings) {
        self.is_requester |= settings.requester.as_deref().is_some_and(|name| self.is_them(name));
    }

    /// A page of a view.
    pub fn view(&self, view: View) -> View {
        let shown = View {
            settings: self.settings(view.settings),
            parts: view.parts.into_iter().filter_map(|part| self.part(part)).collect(),
            turns: view.turns.into_iter().map(turn).collect(),
            imported: view.imported.map(anonymous),
            ..View::default()
        };
        keep!(view: session last_seq turn awaiting_human resume_due closed next_page_token, on shown)
    }

    /// A frame of a watch.
    pub fn frame(&mut self, frame: WatchFrame) -> WatchFrame {
        match frame {
            WatchFrame::Snapshot(page) => {
                self.learn(&page.settings);
                WatchFrame::Snapshot(Box::new(self.view(*page)))
            }
            WatchFrame::Update(update) => WatchFrame::Update(Box::new(self.update(*update))),
            WatchFrame::CaughtUp { .. }
            | WatchFrame::Heartbeat { .. }
            | WatchFrame::End { .. }
            | WatchFrame::Unrecognized => frame,
        }
    }

    /// An event and its effect.
    pub fn update(&mut self, Update { event, change, .. }: Update) -> Update {
        change.settings.iter().for_each(|settings| self.learn(settings));
        let part = change.part.and_then(|part| self.part(part));
        let event = self.event(event, part.as_ref());
        let shown = Change {
            part,
            delta: change.delta.filter(|_| matches!(event.data, Data::Text(_))),
            turns: change.turns.into_iter().map(turn).collect(),
            settings: change.settings.map(|settings| self.settings(settings)),
            imported: change.imported.map(anonymous),
            ..Change::default()
        };
        Update { event, change: keep!(change: awaiting_human resume_due, on shown), _non_exhaustive: () }
    }

    /// The refusal of their answer. It has a part only if that is meant for them.
    pub fn refusal(&self, error: Error) -> Error {
        let of_requester = Self { is_requester: true, ..self.clone() };
        Error { part: error.part.and_then(|part| of_requester.part(*part)).map(Box::new), ..error }
    }

    /// A part, unless it is hidden from them.
    pub fn part(&self, part: Part) -> Option<Part> {
        let is_shown = match part.kind {
            PartKind::Text => part.channel == Some(Channel::Text),
            _ => self.is_requester && part.audience == Some(Audience::Requester),
        };
        if !is_shown {
            return None;
        }
        let settled_by = self.name(part.settled_by);
        // What others answered, why they said no, and what a rule tells the model, was not written for them.
        let is_refusal = matches!(part.state, Some(PartState::Declined | PartState::Cancelled));
        let is_theirs = settled_by.as_deref().is_some_and(|name| self.is_them(name));
        let is_answer = is_refusal || part.state == Some(PartState::Submitted);
        let (reason, output) =
            (part.reason.filter(|_| is_theirs), part.output.filter(|_| is_theirs || !is_answer));
        let shown = Part {
            error: part.error.filter(|_| is_theirs && is_refusal || part.state == Some(PartState::Failed)),
            approved_by: self.name(part.approved_by),
            votes: part.votes.into_iter().map(|vote| self.vote(vote)).collect(),
            policy: part.policy.map(|rule| Box::new(rule_for_requester(*rule))),
            imported: part.imported.map(anonymous),
            settled_by,
            reason,
            output,
            ..Part::default()
        };
        Some(keep!(
            part: session part turn kind state agent opened_at message_id channel text
                call_id tool args arg_keys render_kind render client values_dropped audience
                require_confirmation input_schema options option approved_args edited edited_args approved_at claimed_at
                message context url fields warnings expires_at settled_at wait_ms ended_at duration_ms outcome restored_at,
            on shown
        ))
    }

    /// `part` is the event's, as they see it.
    fn event(&self, event: Event, part: Option<&Part>) -> Event {
        let is_theirs = matches!(event.data, Data::Answer(_)) && self.is_them(event.voter().name);
        let data: Data = match (event.data, part) {
            (Data::TurnStarted(turn), _) => keep!(turn: text, on TurnStarted::default()).into(),
            (Data::TurnEnded(_), _) => TurnEnded::default().into(),
            (Data::SessionClosed(_), _) => SessionClosed::default().into(),
            (Data::Text(text), _) if text.channel.unwrap_or_default() == Channel::Text => {
                keep!(text: message_id delta channel agent low_surrogate high_surrogate, on Text::default()).into()
            }
            (Data::ToolStarted(call), Some(_)) => keep!(
                call: call_id tool args arg_keys agent render client require_confirmation input_schema options audience,
                on ToolStarted::default()
            )
            .into(),
            (Data::Elicitation(question), Some(_)) => {
                keep!(question: call_id kind payload tool agent audience, on Elicitation::default()).into()
            }
            (Data::RenderHint(hint), Some(_)) => hint.into(),
            (Data::Answer(answer), Some(_)) if is_theirs => answer.into(),
            (Data::Answer(answer), Some(_)) => Answer::new(answer.part, answer.action).into(),
            (Data::PartClosed(closed), Some(_)) => PartClosed::new(closed.part, closed.state).into(),
            (Data::ToolClaimed(claim), Some(_)) => keep!(claim: call_id part, on ToolClaimed::default()).into(),
            (Data::ToolEnded(end), Some(part)) => {
                let result = ToolEnded { output: part.output.clone(), error: part.error.clone(), ..Default::default() };
                keep!(end: call_id part ok skipped cancelled, on result).into()
            }
            _ => {
                let hidden = Event::new(Data::Unrecognized(Unrecognized { type_name: HIDDEN.to_owned() }));
                return keep!(event: session seq turn time, on hidden);
            }
        };
        keep!(event: session seq turn time part state, on Event::new(data))
    }

    fn settings(&self, settings: Settings) -> Settings {
        Settings { requester: settings.requester.filter(|_| self.is_requester), ..Settings::default() }
    }

    fn vote(&self, vote: Vote) -> Vote {
        let anyone = Vote { time: vote.time, ..Vote::default() };
        if self.is_them(&vote.actor) { keep!(vote: actor message guest, on anyone) } else { anyone }
    }

    /// They are told nobody else's name.
    fn name(&self, name: Option<String>) -> Option<String> {
        name.filter(|name| name == LEDGER_ACTOR || self.is_them(name))
    }

    fn is_them(&self, name: &str) -> bool {
        People::of(self.policy.as_deref()).are_one(name, &self.person)
    }
}

/// A render map has the renders of every call, and a reason may quote any error.
#[expect(
    clippy::field_reassign_with_default,
    reason = "`keep!` lists the fields to keep, whatever the blank is"
)]
fn turn(turn: Turn) -> Turn {
    keep!(turn: turn text started_at ended_at, on Turn::default())
}

fn anonymous(import: Imported) -> Imported {
    Imported { by: String::new(), ..import }
}

/// A rule's name and message are for those whom it asks from the start.
fn rule_for_requester(rule: Judgement) -> Judgement {
    let (approvers, escalate_to) = rule.requester_alone();
    let (is_approver, is_named) = (rule.asks() && !approvers.is_empty(), rule.names_requester());
    let shown = keep!(rule: version outcome approvals, on Judgement { approvers, escalate_to, ..Judgement::default() });
    let shown = if is_named { keep!(rule: requester escalates_at, on shown) } else { shown };
    if is_approver { keep!(rule: rule message, on shown) } else { shown }
}
