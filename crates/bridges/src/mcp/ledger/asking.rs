//! Asking a person so that a repeated request finds the same part, and a later one does not.
//!
//! The difference is whether the part's result has reached the host. That must outlive the bridge, so
//! it is kept in the ledger, as a receipt: a render hint that adds `delivered` to the part's render.
//! An answer that a server turns out not to have taken is `returned`, which makes way for another receipt.

use interlog_core::model::{
    Data, Elicitation, Json, LookupRequest, NewEvent, Part, PartClosed, PartKind, PartState, Reason,
    RenderHint, Result, Text, TextMap, ToolStarted,
};
use uuid::Uuid;

use super::Ledger;
use crate::mcp::SERVER_NAME;
use crate::mcp::wire::{Object, arguments, fingerprint, json};

/// The attribute of a server's question that names the part of the call behind it.
const CALL_ATTRIBUTE: &str = "mcp.call";
const DELIVERED: &str = "delivered";
const RETURNED: &str = "returned";

/// A question or a call to approve, and which earlier parts may stand for it.
pub struct Ask {
    opening: Data,
    kind: PartKind,
    tool: String,
    args: Option<Json>,
    /// An earlier part must have the same, so that one server's approval never serves another.
    attributes: TextMap,
    behind: Behind,
}

enum Behind {
    /// The host asks.
    Host,
    /// A server asks during a call with these arguments. "Are you sure?" means something else in another.
    Call(u64),
    /// A server asks, and it is not known why. No earlier part will do.
    Unknown,
}

impl Ask {
    pub fn approval(call: ToolStarted) -> Self {
        let (tool, args, attributes) = (call.tool.clone(), call.args.clone(), call.attributes.clone());
        let opening = ToolStarted { require_confirmation: true, obey_policy: true, ..call }.into();
        Self { opening, kind: PartKind::Tool, tool, args, attributes, behind: Behind::Host }
    }

    /// A question of the host's.
    pub fn question(question: Elicitation) -> Self {
        Self {
            kind: question.kind.into(),
            tool: question.tool.clone().unwrap_or_default(),
            args: question.payload.clone(),
            attributes: question.attributes.clone(),
            opening: question.into(),
            behind: Behind::Host,
        }
    }

    /// A question of a server's, with the call during which it asks if that is known.
    pub fn server_question(question: Elicitation, call: Option<&Part>) -> Self {
        let mut ask = Self::question(question);
        if let (Some(call), Data::Elicitation(question)) = (call, &mut ask.opening) {
            question.attributes.insert(CALL_ATTRIBUTE.into(), call.part.to_string());
        }
        Self { behind: call.and_then(arguments_run).map_or(Behind::Unknown, Behind::Call), ..ask }
    }

    /// Whether a repeated request would find its part.
    pub const fn can_be_found_again(&self) -> bool {
        !matches!(self.behind, Behind::Unknown)
    }

    fn opening(&self, call_id: &str, occurrence: Option<u64>, expires_in_ms: Option<u64>) -> Data {
        let call_id = call_id.to_owned();
        match self.opening.clone() {
            Data::ToolStarted(call) => ToolStarted { call_id, occurrence, expires_in_ms, ..call }.into(),
            Data::Elicitation(question) => {
                Elicitation { call_id, occurrence, expires_in_ms, ..question }.into()
            }
            other => other,
        }
    }
}

fn arguments_run(call: &Part) -> Option<u64> {
    let args = arguments(call.approved_args.as_ref().or(call.args.as_ref()));
    (!call.values_dropped).then(|| fingerprint(args))
}

/// A person's decision or a run's outcome. Any other ending is no loss, and is asked afresh.
fn is_worth_a_receipt(part: &Part) -> bool {
    use PartState::{Cancelled, Declined, Submitted};
    let is_decided = matches!(part.state, Some(Submitted | Declined | Cancelled));
    part.claimed_at.is_some() || is_decided && !part.is_decided_by_policy()
}

fn is_of_use(part: &Part) -> bool {
    part.state.is_some_and(PartState::is_held) || is_worth_a_receipt(part) && !render(part).has(DELIVERED)
}

/// Someone else had ended the turn in which it was opened.
fn came_too_late(part: &Part) -> bool {
    part.state == Some(PartState::Withdrawn) && part.wait_ms.is_none()
}

fn render(part: &Part) -> Object {
    part.render.as_ref().and_then(Object::of).unwrap_or_else(|| Object::new().with("kind", "tool"))
}

fn times_returned(part: &Part) -> u64 {
    render(part).read(RETURNED).unwrap_or_default()
}

fn hint(id: String, part: &Part, render: &Object) -> NewEvent {
    NewEvent::with_id(id, RenderHint { part: Some(part.part), ..RenderHint::new(json(render)) })
}

/// Its id makes it the part's only receipt, and its random content tells who wrote it.
pub(super) fn receipt(part: &Part) -> NewEvent {
    let id = match times_returned(part) {
        0 => format!("mcp-delivered:{}", part.part),
        times => format!("mcp-delivered:{}:{times}", part.part),
    };
    hint(id, part, &render(part).with(DELIVERED, &Uuid::new_v4().to_string()))
}

impl Ledger {
    /// The turn's first such part that is open or has an undelivered result, or else a new one.
    pub async fn find_or_open(&self, ask: &Ask) -> Result<Part> {
        self.prepare().await?;
        let mut has_started_a_turn = false;
        loop {
            let turn = self.head().await?.turn;
            match self.find_or_open_in(turn, ask).await {
                Err(error) if error.reason == Reason::StaleTurn => {}
                Ok(part) if came_too_late(&part) => {
                    if std::mem::replace(&mut has_started_a_turn, true) {
                        return Ok(part);
                    }
                    self.start_turn_after(turn).await?;
                }
                outcome => return outcome,
            }
        }
    }

    async fn find_or_open_in(&self, turn: u64, ask: &Ask) -> Result<Part> {
        let call_id = Uuid::now_v7().to_string();
        let behind = match ask.behind {
            Behind::Unknown => {
                let opening = NewEvent::new(ask.opening(&call_id, None, self.expires_in_ms));
                return self.part(self.append(opening).await?.seq).await;
            }
            Behind::Call(arguments) => Some(arguments),
            Behind::Host => None,
        };
        loop {
            match self.find_in(turn, ask, behind, &call_id).await? {
                (_, Some(part)) => return Ok(part),
                // If another bridge gets there first, this appends nothing, and the lookup finds its part.
                (next, None) => {
                    self.append_in(turn, ask.opening(&call_id, Some(next), self.expires_in_ms)).await?
                }
            }
        }
    }

    /// The first occurrence that has this id, stands for the ask or is yet to come, and its part.
    async fn find_in(
        &self,
        turn: u64,
        ask: &Ask,
        behind: Option<u64>,
        call_id: &str,
    ) -> Result<(u64, Option<Part>)> {
        let key = fingerprint((turn, &ask.tool, &ask.args, &ask.attributes, behind));
        let mut occurrence = self.cursors.lock().get(&key).copied().unwrap_or_default();
        loop {
            let (session, tool, args) = (self.session.clone(), ask.tool.clone(), ask.args.clone());
            let lookup =
                LookupRequest { session, tool, args, occurrence, turn: Some(turn), ..Default::default() };
            let Some(part) = self.client.lookup(lookup).await?.part else { return Ok((occurrence, None)) };
            if part.call_id.as_deref() == Some(call_id) || self.stands_for(&part, ask, behind).await? {
                return Ok((occurrence, Some(part)));
            }
            occurrence += 1;
            self.cursors.lock().insert(key, occurrence);
        }
    }

    /// As [`Ledger::find_or_open`] for a call that only the policy may hold, but it opens nothing. Such a call
    /// has no `occurrence`, which `keys_only` capture would refuse if the call is not held.
    pub(super) async fn find_held(&self, call: &ToolStarted) -> Result<Option<Part>> {
        let ask = Ask::approval(call.clone());
        loop {
            let turn = self.head().await?.turn;
            match self.find_in(turn, &ask, None, &call.call_id).await {
                Err(error) if error.reason == Reason::StaleTurn => {}
                found => return found.map(|(_, part)| part),
            }
        }
    }

    /// Starts a turn if this part was withdrawn for want of one. True if so.
    pub async fn renew_turn(&self, part: &Part) -> Result<bool> {
        if !came_too_late(part) {
            return Ok(false);
        }
        self.start_turn_after(part.turn).await.map(|()| true)
    }

    async fn stands_for(&self, part: &Part, ask: &Ask, behind: Option<u64>) -> Result<bool> {
        let mut attributes = part.attributes.clone();
        let call = attributes.remove(CALL_ATTRIBUTE).and_then(|number| number.parse().ok());
        let is_alike = part.kind == ask.kind && part.require_confirmation == (ask.kind == PartKind::Tool);
        if !(is_alike && attributes == ask.attributes && is_of_use(part)) {
            return Ok(false);
        }
        Ok(match call {
            Some(call) => behind.is_some() && arguments_run(&self.part(call).await?) == behind,
            None => behind.is_none(),
        })
    }

    /// Takes the sole right to deliver a settled part's result. False if another request has it.
    pub async fn hand_over(&self, part: &Part) -> Result<bool> {
        if !is_worth_a_receipt(part) {
            return Ok(true);
        }
        match self.append(receipt(part)).await {
            Err(error) if error.reason == Reason::IdConflict => Ok(false),
            // A session that is closed or full takes no receipt, and no repeat of the question either.
            Err(error) if !matches!(error.reason, Reason::SessionClosed | Reason::TooLarge) => Err(error),
            _ => Ok(true),
        }
    }

    /// Undoes [`Ledger::hand_over`] for an answer that the server did not take, so that a repeat of the
    /// call gets it. Where none would, the person is told. True if the answer is kept.
    pub async fn take_back(&self, part: &Part, can_be_found_again: bool) -> bool {
        if !is_worth_a_receipt(part) {
            return false;
        }
        let times = times_returned(part).saturating_add(1);
        let returned =
            hint(format!("mcp-returned:{}:{times}", part.part), part, &render(part).with(RETURNED, &times));
        if can_be_found_again && self.append(returned).await.is_ok() {
            self.cursors.lock().clear();
            return true;
        }
        let delta = format!(
            "The answer to part {} came after the MCP server's own time limit, and was not used.",
            part.part
        );
        (self.note)(&delta);
        let message_id = format!("mcp-unused:{}", part.part);
        let text = Text { message_id, delta, agent: Some(SERVER_NAME.into()), ..Text::default() };
        // If the ledger refuses this too, the note is all that can be done.
        let _ = self.append(NewEvent::new(text)).await;
        false
    }

    /// Claims an approved call. Returns the worker's name, unless the approval is no longer there to take.
    pub async fn claim(&self, part: &Part) -> Result<Option<String>> {
        let worker = format!("mcp-{}", Uuid::new_v4());
        Ok(self.client.claim(part, &worker).await?.then_some(worker))
    }

    /// Closes a question or a held call that nobody will come back for. A person may have been quicker.
    pub async fn withdraw(&self, part: u64, reason: &str) {
        let closed =
            PartClosed { reason: Some(reason.to_owned()), ..PartClosed::new(part, PartState::Withdrawn) };
        match self.append(NewEvent::new(closed)).await {
            Err(error) if !matches!(error.reason, Reason::AlreadySettled | Reason::SessionClosed) => {
                (self.note)(&format!("Could not withdraw part {part} ({}).", error.reason));
            }
            _ => {}
        }
    }
}
