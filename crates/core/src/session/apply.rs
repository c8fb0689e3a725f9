//! How an event changes the state. Everything that was decided is in the event; nothing is checked here.

use std::sync::Arc;

use super::{EventRow, Identity, Marks, PartRow, Session, TurnRow};
use crate::LEDGER_ACTOR;
use crate::approval::Gate;
use crate::digest::{Digest, Prints};
use crate::gating::Gating;
use crate::model::json::json_bytes;
use crate::model::{Audience, Data, Event, PartState, Subject, Time};

impl Session {
    pub(crate) fn apply(&mut self, event: &Event, prints: &Prints) {
        let bytes = prints.bytes + event.ruling.as_ref().map_or(0, json_bytes);
        self.head.time = event.time;
        self.head.creator.get_or_insert_with(|| event.actor.as_str().into());
        self.ids.set(prints.id, event.seq);
        self.apply_to_session(event);
        if let Some(settings) = &event.ruling().settings {
            if (&settings.title, &settings.labels) != (&self.head.settings.title, &self.head.settings.labels)
            {
                self.head.retitled_at = event.seq;
            }
            self.head.settings = Arc::new(settings.clone());
            self.head.settings_bytes = bytes;
            self.configured.push(event.seq);
        }
        let previous = self.apply_to_part(event, prints);
        let enters_render_map = self.apply_to_render_map(event, prints);

        let awaiting_human = self.head.waiting > 0;
        let has_news = self.head.approved > 0 || self.head.unheeded;
        let marks = Marks::default()
            .with(Marks::AWAITING_HUMAN, awaiting_human)
            .with(Marks::RESUME_DUE, !awaiting_human && self.current_turn().end.is_none() && has_news)
            .with(Marks::VALUES_DROPPED, event.ruling().values_dropped)
            .with(Marks::GUIDED, !event.ruling().guidance.is_empty())
            .with(Marks::ENTERS_RENDER_MAP, enters_render_map)
            .with(Marks::CLOSES_AHEAD, event.continues && event.actor == LEDGER_ACTOR)
            .with(Marks::UNFINISHED_VOTE, event.state == Some(PartState::Pending) && !event.opens_part());
        let (part, kind, bytes) = (event.part.unwrap_or(0), event.data.event_type(), saturate(bytes));
        self.events.push(EventRow { content: prints.content, part, previous, bytes, kind, marks });
    }

    /// The last event was applied before it was known to end its commit.
    pub(crate) fn end_commit(&mut self) {
        if let Some(row) = self.events.last_mut() {
            row.marks = row.marks.with(Marks::CLOSES_AHEAD, false);
        }
    }

    fn apply_to_session(&mut self, event: &Event) {
        match event.data {
            Data::TurnStarted(_) => {
                self.end_turn(event.seq);
                self.turns.push(TurnRow { start: event.seq, end: None });
                (self.head.unheeded, self.head.degraded_in_turn) = (false, false);
            }
            Data::TurnEnded(_) => self.end_turn(event.seq),
            Data::SessionClosed(_) => {
                self.end_turn(event.seq);
                self.head.closed_at = Some(event.seq);
            }
            Data::Text(_) | Data::ToolStarted(_) | Data::Elicitation(_) => self.head.unheeded = false,
            // The runtime must hear of the approved calls that this withdraws.
            Data::ApprovalRevoked(_) => self.head.unheeded |= self.head.approved > 0,
            Data::Unrecognized(_) => {
                self.head.has_unrecognized = true;
                self.head.has_lost_events |= event.is_lost();
            }
            Data::SessionConfigured(_)
            | Data::RenderHint(_)
            | Data::ToolClaimed(_)
            | Data::ToolEnded(_)
            | Data::Answer(_)
            | Data::PartClosed(_)
            | Data::Feedback(_)
            | Data::ToolRequested(_) => {}
        }
    }

    fn end_turn(&mut self, seq: u64) {
        self.record_dropped(seq);
        if let Some(turn) = self.turns.last_mut() {
            turn.end.get_or_insert(seq);
        }
    }

    /// Returns the part's previous event, or zero.
    fn apply_to_part(&mut self, event: &Event, prints: &Prints) -> u64 {
        let before = match event.part {
            _ if event.opens_part() => self.open_part(event, prints),
            Some(number) if !event.data.event_type().is_meta() => {
                let Some(&part) = self.part(number) else { return 0 };
                part
            }
            _ => return 0,
        };
        let mut part = PartRow { latest: event.seq, ..before };
        part.values_dropped |= event.ruling().values_dropped;
        part.is_for_requester |= event.state != Some(PartState::Withdrawn)
            && event.ruling().policy.as_ref().is_some_and(|rule| rule.names_requester());
        match &event.data {
            Data::Text(text) => {
                part.text_bytes = part.text_bytes.saturating_add(saturate(text.delta.len()));
                let kept = if text.delta.is_empty() { part.high_surrogate } else { 0 };
                part.high_surrogate = text.high_surrogate.map_or(kept, |high| high as u16);
            }
            Data::ApprovalRevoked(_) => self.record_revocation(part.number),
            Data::Answer(answer) => {
                self.record_decision(event, answer, prints.args);
                // An edit may bring the call under a rule that gives it less time.
                if let Some(deadline) = event.ruling().expires_at {
                    (part.deadline, part.timed_from) = (deadline, timed_from(event).unwrap_or_default());
                    self.head.earliest_deadline =
                        self.head.earliest_deadline.into_iter().chain([deadline]).min();
                }
            }
            Data::ToolClaimed(claim) => {
                self.gates.update(part.number, |gate| gate.worker = claim.worker.as_ref().map(Digest::of));
            }
            Data::ToolEnded(_) => part.has_ended = true,
            Data::SessionConfigured(_)
            | Data::TurnStarted(_)
            | Data::TurnEnded(_)
            | Data::RenderHint(_)
            | Data::ToolStarted(_)
            | Data::Elicitation(_)
            | Data::PartClosed(_)
            | Data::Feedback(_)
            | Data::ToolRequested(_)
            | Data::SessionClosed(_)
            | Data::Unrecognized(_) => {}
        }
        if let Some(state) = event.state.filter(|&state| Some(state) != part.state) {
            self.move_part(&mut part, state, event);
        }
        self.parts.put(part);
        before.latest
    }

    fn open_part(&mut self, event: &Event, prints: &Prints) -> PartRow {
        let mut part = PartRow {
            number: event.seq,
            gating: Gating::of_stored(event),
            sent_as: Gating::of(&event.data),
            judged: event.ruling().policy.as_ref().map(|rule| rule.outcome),
            state: None,
            call: Digest::default(),
            latest: 0,
            early_hint: 0,
            since: event.time,
            deadline: event.ruling().expires_at.unwrap_or(Time::MAX),
            timed_from: timed_from(event).unwrap_or_default(),
            text_bytes: 0,
            high_surrogate: 0,
            has_own_render: false,
            has_ended: false,
            values_dropped: false,
            is_for_requester: event.data.audience() == Some(Audience::Requester),
        };
        if let Data::Text(text) = &event.data {
            self.texts.set(self.text_key(text), event.seq);
        }
        let Some(((call_id, _), identity)) = event.data.call().zip(Identity::of(&event.data, prints)) else {
            return part;
        };
        let (tool, args) = (identity.tool(), prints.args.unwrap_or_default());
        part.call = Digest::of(call_id);
        let mut namesake = 0;
        self.calls.update(part.call, |call| namesake = std::mem::replace(&mut call.newest, event.seq));
        self.index_call(event.seq, &identity, Some(args.exact).filter(|_| !event.ruling().values_dropped));
        if let Data::ToolStarted(call) = &event.data {
            part.has_own_render = call.render.is_some();
            // A guest must not be shown a hint that was meant for an earlier call with this id.
            let asks_requester = event.ruling().policy.as_ref().is_some_and(|rule| rule.names_requester());
            if !((part.is_for_requester || asks_requester)
                && namesake != 0
                && self.turn_at(namesake) == event.turn)
            {
                self.take_early_hint(&mut part, event.turn);
            }
            if part.gating == Gating::Confirmed {
                self.set_gate(event.seq, Gate::open(event, call, tool, args));
            }
        }
        part
    }

    fn move_part(&mut self, part: &mut PartRow, to: PartState, event: &Event) {
        let (was_held, was_open) = (part.is(PartState::is_held), part.is(PartState::is_open));
        let is_claim = part.state == Some(PartState::Approved)
            && to != PartState::Withdrawn
            && matches!(event.data, Data::ToolClaimed(_) | Data::ToolEnded(_));
        if let Some(count) = part.state.and_then(|from| self.count_of(from)) {
            *count = count.saturating_sub(1);
        }
        if let Some(count) = self.count_of(to) {
            *count += 1;
        }
        if was_open != to.is_open() {
            self.calls.update(part.call, |call| {
                call.open = call.open.saturating_add_signed(if was_open { -1 } else { 1 })
            });
        }
        if was_held && !to.is_held() {
            self.release_gate(part.number);
        }
        if is_claim {
            self.gates.update(part.number, |gate| gate.claimed = true);
            self.head.unheeded = false;
        } else if was_held && !ends_with_its_run(event, to) {
            self.head.unheeded = true;
        }
        if to.is_held() && part.deadline < self.head.earliest_deadline.unwrap_or(Time::MAX) {
            self.head.earliest_deadline = Some(part.deadline);
        }
        if matches!(to, PartState::Approved | PartState::Running) {
            part.since = event.time;
        }
        self.head.degraded_in_turn |= to == PartState::Degraded;
        part.state = Some(to);
    }

    fn count_of(&mut self, state: PartState) -> Option<&mut usize> {
        match state {
            PartState::Pending | PartState::Parked => Some(&mut self.head.waiting),
            PartState::Approved => Some(&mut self.head.approved),
            PartState::Running => Some(&mut self.head.running),
            _ => None,
        }
    }
}

/// The ledger closes parts just before their turn or session ends. That is no reason to resume the run,
/// not even for the moment between the two events.
fn ends_with_its_run(event: &Event, state: PartState) -> bool {
    event.actor == LEDGER_ACTOR && matches!(state, PartState::Superseded | PartState::Withdrawn)
}

fn timed_from(event: &Event) -> Option<Time> {
    let deadline = event.ruling().expires_at?;
    let allowed = match event.data.subject() {
        Subject::NewCall(call) => call.expires_in_ms,
        Subject::NewQuestion(question) => question.expires_in_ms,
        Subject::Session | Subject::Text(_) | Subject::Part { .. } => None,
    };
    let by_rule = event.ruling().policy.as_ref().and_then(|rule| rule.expires_in_ms);
    Some(Time::from_millis(deadline.as_millis().saturating_sub(allowed.into_iter().chain(by_rule).min()?)))
}

fn saturate(bytes: usize) -> u32 {
    bytes.try_into().unwrap_or(u32::MAX)
}
