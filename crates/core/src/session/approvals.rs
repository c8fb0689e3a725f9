//! What people have decided about calls, and what became of their approvals.

use super::{Marks, PartRow, Session};
use crate::approval::{Decision, Gate};
use crate::digest::{ArgsPrint, Digest};
use crate::model::{Action, Answer, Event, PartState};

impl Session {
    /// A person's newest decision on this tool with these arguments, from any turn.
    pub(crate) fn decision(&self, tool: Digest, loose_args: Digest) -> Option<&Decision> {
        let is_doubted = |it: &Decision| it.approved == Some(true) && Some(it.time) <= self.doubted_until;
        self.decisions.get(key(tool, loose_args)).filter(|decision| !is_doubted(decision))
    }

    /// The part whose approval a call like this approved one would be told of: itself, or a later one.
    pub(crate) fn offered_approval(&self, gate: &Gate) -> Option<u64> {
        self.decisions
            .get(gate.decision?)
            .filter(|newest| newest.approved == Some(true))
            .map(|newest| newest.part)
    }

    /// The unclaimed calls that have the approval of this part: itself, and those that reused it.
    pub(crate) fn resting_on(&self, given: u64) -> impl Iterator<Item = &PartRow> {
        let reused_it = move |part| self.gates.get(part).is_some_and(|gate| gate.reused_from == Some(given));
        self.open_parts()
            .filter(|part| part.state == Some(PartState::Approved))
            .filter(move |part| part.number == given || reused_it(part.number))
    }

    pub(super) fn set_gate(&mut self, part: u64, gate: Gate) {
        let before = self.gates.get(part).map_or(0, Gate::bytes);
        self.head.gate_bytes = (self.head.gate_bytes + gate.bytes()).saturating_sub(before);
        self.gates.set(part, gate);
    }

    pub(super) fn release_gate(&mut self, part: u64) {
        if let Some(mut gate) = self.gates.get(part).filter(|gate| gate.bytes() > 0).cloned() {
            gate.release();
            self.set_gate(part, gate);
        }
    }

    pub(super) fn record_decision(&mut self, event: &Event, answer: &Answer, content: Option<ArgsPrint>) {
        let Some(mut gate) = self.gates.get(answer.part).cloned() else { return };
        let (part, turn, time) = (answer.part, self.turn_at(answer.part), event.time);
        // An edit refuses the arguments that it replaces.
        if answer.action != Action::Accept || event.ruling().edited {
            let refusal = Decision { part, turn, time, approved: Some(false), reusable: None };
            self.decisions.set(key(gate.tool, gate.current_args().loose), refusal);
        }
        if answer.action != Action::Accept {
            return;
        }
        gate.accept(event, answer, content);
        if let Some(approved) = gate.approved_args {
            let reusable = gate.is_standing(answer).then(|| (approved, event.voter().name.into()));
            let key = *gate.decision.insert(key(gate.tool, gate.current_args().loose));
            self.decisions
                .set(key, Decision { part, turn, time, approved: (!answer.once).then_some(true), reusable });
        }
        self.set_gate(part, gate);
    }

    pub(super) fn record_revocation(&mut self, part: u64) {
        let Some(gate) = self.gates.get(part).filter(|gate| self.offered_approval(gate) == Some(part)) else {
            return;
        };
        if let Some(key) = gate.decision {
            self.decisions.set(
                key,
                Decision {
                    part,
                    turn: self.turn_at(part),
                    time: self.head.time,
                    approved: None,
                    reusable: None,
                },
            );
        }
    }

    /// The ledger closes a turn's parts just before the event that ends it, in the same commit.
    pub(super) fn record_dropped(&mut self, seq: u64) {
        let closed = self.events.iter().rev().take_while(|row| row.marks.has(Marks::CLOSES_AHEAD));
        let never_ran = |&part: &u64| {
            self.state_of(part) != Some(PartState::Expired)
                && self.gates.get(part).is_some_and(|gate| gate.approved_args.is_some() && !gate.claimed)
        };
        let mut dropped: Vec<_> = closed.map(|row| row.part).filter(never_ran).collect();
        dropped.reverse();
        if !dropped.is_empty() {
            self.dropped.set(seq, dropped);
        }
    }
}

fn key(tool: Digest, loose_args: Digest) -> Digest {
    Digest::of((tool, loose_args))
}
