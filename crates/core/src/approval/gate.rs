//! The state of a call's approval, and how events change it. It holds names and digests, and no values.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::access::same_name;
use crate::digest::{ArgsPrint, Digest};
use crate::model::json::json_bytes;
use crate::model::{Answer, Event, Judgement, OptionKind, PartState, Person, Time, ToolStarted, Voter};
use crate::time::millis;

/// The approval of a call that needs confirmation.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Gate {
    pub tool: Digest,
    /// As they were sent.
    pub args: ArgsPrint,
    pub(super) opened_by: Digest,
    /// The ids of its `allow_always` options, if it offers any options.
    pub(super) lasting_options: Option<Arc<[Digest]>>,
    /// The last edit, if people have made any.
    pub edit: Option<Edit>,
    /// Those who have accepted the arguments as they stand.
    pub(super) votes: Vec<Vote>,
    /// While it is held under a rule that asks.
    #[serde(with = "as_json")]
    pub(super) ballot: Option<Arc<Ballot>>,
    /// The policy that judged the arguments as they stand.
    pub judged_under: Option<Digest>,
    pub approved_args: Option<Digest>,
    /// The event that approved it, if one has.
    pub approved_in: u64,
    /// What a person's approval of it is filed under among the decisions.
    pub decision: Option<Digest>,
    pub reused_from: Option<u64>,
    pub claimed: bool,
    pub worker: Option<Digest>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Edit {
    pub args: ArgsPrint,
    pub seq: u64,
    /// With this one.
    pub(super) count: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Vote {
    pub name: String,
    groups: Vec<String>,
    pub subject: Option<Digest>,
    /// The sender, unless that spoke for another. The policy may come to call the same sender by another name.
    pub actor: Option<Digest>,
    guest: bool,
    #[serde(with = "millis")]
    pub time: Time,
}

impl Vote {
    pub fn new(person: Person, actor: &str, answer: &Answer, time: Time) -> Self {
        let Person { name, groups, subject, guest, .. } = person;
        let actor = (!guest && answer.on_behalf_of.is_none()).then(|| Digest::of(actor));
        Self { name, groups, subject: subject.map(Digest::of), actor, guest, time }
    }

    pub fn voter(&self) -> Voter<'_> {
        Voter { name: &self.name, groups: &self.groups, guest: self.guest }
    }

    pub fn counts(&self, rule: &Judgement) -> bool {
        rule.may_decide(self.voter(), self.time)
    }

    fn bytes(&self) -> usize {
        size_of::<Self>() + self.groups.iter().chain([&self.name]).map(String::len).sum::<usize>()
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Ballot {
    pub rule: Judgement,
    bytes: usize,
}

/// A person's newest decision on a tool and its arguments.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Decision {
    pub part: u64,
    pub turn: u64,
    #[serde(with = "millis")]
    pub time: Time,
    /// None where it says nothing of other calls: an approval that was given once, or taken back.
    pub approved: Option<bool>,
    /// The exact arguments for which the approval may be reused, and who gave it.
    pub reusable: Option<(Digest, Arc<str>)>,
}

impl Gate {
    pub fn open(event: &Event, call: &ToolStarted, tool: Digest, args: ArgsPrint) -> Self {
        let lasting = call.options.iter().filter(|option| option.kind == OptionKind::AllowAlways);
        let lasting_options =
            (!call.options.is_empty()).then(|| lasting.map(|option| Digest::of(&option.id)).collect());
        let (opened_by, reused_from) = (Digest::of(&event.actor), event.ruling().reused_from);
        let mut gate = Self { tool, args, opened_by, lasting_options, reused_from, ..Self::default() };
        gate.take_judgement(event);
        gate.approve_by(event);
        gate
    }

    /// `content` is the print of the answer's.
    pub fn accept(&mut self, event: &Event, answer: &Answer, content: Option<ArgsPrint>) {
        if let Some(args) = content.filter(|_| event.ruling().edited) {
            self.edit =
                Some(Edit { args, seq: event.seq, count: self.edit.map_or(0, |edit| edit.count) + 1 });
            self.votes.clear();
            self.take_judgement(event);
        } else if event.ruling().policy.is_some() {
            // Votes are now counted by other groups than those of the policy that judged it.
            (self.ballot, self.judged_under) = (Ballot::of(event), None);
        }
        let person = event.ruling().person.as_deref().cloned().unwrap_or_else(|| Person::new(&event.actor));
        let (vote, ballot) = (Vote::new(person, &event.actor, answer, event.time), self.ballot.clone());
        let counts = |vote: &Vote| ballot.as_ref().is_none_or(|ballot| vote.counts(&ballot.rule));
        let is_theirs = |earlier: &Vote| same_name(&earlier.name, &vote.name);
        if counts(&vote) && !self.votes.iter().any(|earlier| is_theirs(earlier) && counts(earlier)) {
            self.votes.retain(|earlier| !is_theirs(earlier));
            self.votes.reserve_exact(1);
            self.votes.push(vote);
        }
        self.approve_by(event);
    }

    /// Lets go of what only a held call needs.
    pub fn release(&mut self) {
        (self.ballot, self.votes) = (None, Vec::new());
    }

    /// The arguments that a vote is for.
    pub fn current_args(&self) -> ArgsPrint {
        self.edit.map_or(self.args, |edit| edit.args)
    }

    pub fn is_edited(&self) -> bool {
        self.approved_args.is_some_and(|approved| approved != self.args.exact)
    }

    /// The rule that asks, if it is held under one.
    pub fn rule(&self) -> Option<&Judgement> {
        self.ballot.as_ref().map(|ballot| &ballot.rule)
    }

    /// Whether this accept of it also covers identical calls.
    pub fn is_standing(&self, accept: &Answer) -> bool {
        self.ballot.is_none()
            && is_standing(accept, self.lasting_options.as_ref().map(|_| self.allows_always(accept)))
    }

    /// The memory that `size_of` does not see.
    pub fn bytes(&self) -> usize {
        self.ballot.as_ref().map_or(0, |ballot| ballot.bytes)
            + self.votes.iter().map(Vote::bytes).sum::<usize>()
    }

    pub fn allows_always(&self, accept: &Answer) -> bool {
        let chosen = accept.option.as_ref().map(Digest::of);
        self.lasting_options.as_ref().zip(chosen).is_some_and(|(ids, id)| ids.contains(&id))
    }

    fn take_judgement(&mut self, event: &Event) {
        (self.ballot, self.judged_under) =
            (Ballot::of(event), event.ruling().judged_under.as_ref().map(Digest::of));
    }

    fn approve_by(&mut self, event: &Event) {
        if event.state == Some(PartState::Approved) {
            (self.approved_args, self.approved_in) = (Some(self.current_args().exact), event.seq);
        }
    }
}

impl Ballot {
    fn of(event: &Event) -> Option<Arc<Self>> {
        let rule = event
            .ruling()
            .policy
            .as_deref()
            .filter(|rule| rule.asks() && event.state.is_some_and(PartState::is_held))?;
        Some(Arc::new(Self { bytes: size_of::<Self>() + 2 * json_bytes(rule), rule: rule.clone() }))
    }
}

/// Whether an accept also covers identical calls. `allows_always` says whether it chose such an option, if the call
/// offers any: there, a plain accept is the cautious one.
pub(crate) fn is_standing(accept: &Answer, allows_always: Option<bool>) -> bool {
    !accept.once && allows_always.unwrap_or(true)
}

/// A judgement leaves out its empty fields, which the format of a frozen state cannot do.
mod as_json {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    use super::{Arc, Ballot};

    pub fn serialize<S: Serializer>(ballot: &Option<Arc<Ballot>>, to: S) -> Result<S::Ok, S::Error> {
        ballot.as_ref().map(serde_json::to_string).transpose().map_err(ser::Error::custom)?.serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Arc<Ballot>>, D::Error> {
        Option::<&str>::deserialize(from)?.map(serde_json::from_str).transpose().map_err(de::Error::custom)
    }
}
