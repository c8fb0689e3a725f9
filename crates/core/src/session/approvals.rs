//! What people have decided about calls, and what became of their approvals.

use super::{Decision, Gate, Marks, PartRow, Session};
use crate::digest::{ArgsPrint, Digest};
use crate::model::{Action, Answer, Event, OptionKind, PartState, ToolStarted};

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

    pub(super) fn open_gate(&mut self, event: &Event, call: &ToolStarted, tool: Digest, args: ArgsPrint) {
        let lasting = call.options.iter().filter(|option| option.kind == OptionKind::AllowAlways);
        let lasting_options =
            (!call.options.is_empty()).then(|| lasting.map(|option| Digest::of(&option.id)).collect());
        let reused_from = event.ruling().reused_from;
        let approved_args = reused_from.map(|_| args.exact);
        let gate = Gate { tool, args, lasting_options, approved_args, reused_from, ..Gate::default() };
        self.gates.set(event.seq, Gate { approved_in: reused_from.map_or(0, |_| event.seq), ..gate });
    }

    pub(super) fn record_decision(&mut self, event: &Event, answer: &Answer, content: Option<ArgsPrint>) {
        let Some(mut gate) = self.gates.get(answer.part).cloned() else { return };
        let (part, turn, time) = (answer.part, self.turn_at(answer.part), event.time);
        // An edit refuses the original arguments, and then approves the new ones.
        let refusal = Decision { part, turn, time, approved: Some(false), reusable: None };
        self.decisions.set(key(gate.tool, gate.args.loose), refusal);
        if answer.action != Action::Accept {
            return;
        }
        let args = content.unwrap_or(gate.args);
        let allows_always =
            |ids: &[Digest]| answer.option.as_ref().is_some_and(|id| ids.contains(&Digest::of(id)));
        let reusable = is_standing(answer, gate.lasting_options.as_deref().map(allows_always))
            .then(|| (args.exact, event.actor.as_str().into()));
        let key = key(gate.tool, args.loose);
        self.decisions
            .set(key, Decision { part, turn, time, approved: (!answer.once).then_some(true), reusable });
        (gate.approved_args, gate.approved_in, gate.decision) = (Some(args.exact), event.seq, Some(key));
        self.gates.set(answer.part, gate);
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

/// Whether an accept also covers identical calls. `allows_always` says whether it chose such an option, if the call
/// offers any: there, a plain accept is the cautious one.
pub(crate) fn is_standing(accept: &Answer, allows_always: Option<bool>) -> bool {
    !accept.once && allows_always.unwrap_or(true)
}

fn key(tool: Digest, loose_args: Digest) -> Digest {
    Digest::of((tool, loose_args))
}
