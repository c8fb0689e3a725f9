//! What a gate makes of an answer, a closure and a claim.

use super::gate::{Gate, Vote};
use crate::access::{People, same_name};
use crate::digest::Digest;
use crate::model::{
    Answer, Error, Judgement, PartState, Person, PolicyOutcome, Reason, Result, Role, Time, Voter,
};
use crate::policy::Match;
use crate::wording;

/// A part is read with all its answers.
const MOST_EDITS: u32 = 32;

/// One person's accept.
pub(crate) struct Accept<'a> {
    pub answer: &'a Answer,
    pub actor: &'a str,
    pub person: &'a Person,
    pub people: &'a People,
    pub time: Time,
    /// It replaces the arguments as they stand.
    pub edits: bool,
    /// The rule for the arguments that it accepts.
    pub rule: Option<&'a Match>,
}

/// Why an approved call may not run under the policy that is now in force.
pub(crate) struct Shortfall {
    pub reason: String,
    pub rule: Option<Box<Judgement>>,
}

impl Gate {
    /// Fails unless this person may decide under the rule.
    pub fn check_decider(rule: &Judgement, voter: Voter, time: Time) -> Result<()> {
        if rule.may_decide(voter, time) {
            return Ok(());
        }
        let why = match rule.requester.as_deref() {
            _ if voter.guest => "a rule leaves it to others".to_owned(),
            Some(requester) if rule.exclude_requester && same_name(requester, voter.name) => {
                format!("the rule {:?} excludes the requester", rule.rule)
            }
            _ => format!("the rule {:?} leaves it to {}", rule.rule, rule.approvers.join(", ")),
        };
        let message = format!("{:?} may not decide this call; {why}", voter.name);
        Err(Error::new(Reason::NotAnApprover, message))
    }

    /// A runtime may always give its call up. To anyone else, closing it would be a way to decide it.
    pub fn is_its_runtime(&self, actor: &str, role: Role) -> bool {
        role == Role::Agent || Digest::of(actor) == self.opened_by
    }

    /// The state in which an accept leaves the call. Its sender is known to be one who may decide.
    pub fn weigh(&self, accept: &Accept) -> Result<PartState> {
        let Accept { answer, actor, person, people, time, edits, rule } = *accept;
        if edits && self.edit.is_some_and(|edit| edit.count >= MOST_EDITS) {
            let fault =
                format!("has been edited {MOST_EDITS} times, which is the limit; accept or decline the call");
            return Err(Error::field(Reason::TooLarge, "content", fault));
        }
        let rule = match rule {
            Some(denied) if denied.judgement.outcome == PolicyOutcome::Deny => {
                return Err(Error::new(
                    Reason::PolicyDenied,
                    wording::denied_edit(&denied.judgement, denied.fault.as_deref()),
                ));
            }
            Some(asked) if asked.judgement.asks() => &asked.judgement,
            _ => return Ok(PartState::Approved),
        };
        if self.allows_always(answer) {
            let fault = format!("cannot allow always, since the rule {:?} asks for each call", rule.rule);
            return Err(Error::field(Reason::InvalidAnswer, "option", fault));
        }
        let (vote, earlier) =
            (Vote::new(person.clone(), actor, answer, time), if edits { &[][..] } else { &self.votes });
        if earlier.iter().any(|earlier| earlier.counts(rule) && are_one(earlier, &vote, people)) {
            // A change to the groups may have made an earlier vote count again.
            if suffice(earlier, rule) {
                return Ok(PartState::Approved);
            }
            let message = format!(
                "{:?} has accepted this call already; it needs {} different people",
                person.name, rule.approvals
            );
            return Err(Error::new(Reason::AlreadyVoted, message));
        }
        Ok(if suffice(earlier.iter().chain([&vote]), rule) {
            PartState::Approved
        } else {
            PartState::Pending
        })
    }

    /// Holds the approvals that it has to the rule that now matches its arguments.
    pub fn shortfall(&self, rule: Option<&Match>, people: &People) -> Option<Shortfall> {
        let Some(Match { judgement, fault, .. }) = rule else {
            let reason = "the policy no longer allows this call, and no person has approved it".to_owned();
            return (self.votes.is_empty() && self.reused_from.is_none())
                .then_some(Shortfall { reason, rule: None });
        };
        let reason = match judgement.outcome {
            PolicyOutcome::Allow => return None,
            PolicyOutcome::Ask if suffice(&self.votes_among(people, judgement), judgement) => return None,
            PolicyOutcome::Ask => format!(
                "the policy has changed, and its rule {:?} needs approvals that this call lacks",
                judgement.rule
            ),
            PolicyOutcome::Deny => {
                format!("the policy has changed. {}", wording::denial(judgement, fault.as_deref()))
            }
        };
        Some(Shortfall { reason, rule: Some(judgement.clone()) })
    }

    /// The votes that count, one for each person as the policy now knows them.
    fn votes_among(&self, people: &People, rule: &Judgement) -> Vec<Vote> {
        let mut votes: Vec<Vote> = Vec::new();
        for mut vote in self.votes.iter().cloned() {
            vote.name = people.named(&vote.name).to_owned();
            if vote.counts(rule) && !votes.iter().any(|other| are_one(other, &vote, people)) {
                votes.push(vote);
            }
        }
        votes
    }

    /// Fails unless a claim that names these arguments, or none, is for the approved ones.
    pub fn check_args(&self, part: u64, named: Option<Digest>) -> Result<()> {
        let fault = match named {
            Some(_) if named != self.approved_args => "these are not the arguments that were approved",
            None if self.is_edited() => "the arguments were edited, so a claim must name them",
            _ => return Ok(()),
        };
        Err(Error::new(
            Reason::ArgsMismatch,
            format!("{fault}; claim with the `approved_args` of part {part}"),
        ))
    }
}

fn suffice<'a>(votes: impl IntoIterator<Item = &'a Vote>, rule: &Judgement) -> bool {
    votes.into_iter().filter(|vote| vote.counts(rule)).count() as u64 >= rule.approvals
}

/// A person who changes their address is the same to their identity provider, and one who is renamed has the same token.
fn are_one(one: &Vote, other: &Vote, people: &People) -> bool {
    let is_same = |one: Option<Digest>, other| one.is_some() && one == other;
    people.are_one(&one.name, &other.name)
        || is_same(one.subject, other.subject)
        || is_same(one.actor, other.actor)
}
