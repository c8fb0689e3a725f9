//! Who may decide a call under a rule that asks, and whose votes count.

use crate::access::{PROVIDER_GROUP, same_name};
use crate::model::{Judgement, Part, Time, Vote, Voter};
use crate::policy::{GROUP, REQUESTER};

impl Judgement {
    /// Whether this person may accept, decline or dismiss the call at this time.
    pub fn may_decide(&self, voter: Voter, time: Time) -> bool {
        let is_them = |name: &String| same_name(name, voter.name);
        let is_their_group = |group: &str| voter.groups.iter().any(|theirs| theirs == group);
        match self.requester.iter().any(is_them) {
            true if self.exclude_requester => false,
            is_requester if voter.guest => is_requester && self.named(time).any(|name| name == REQUESTER),
            _ => {
                self.approvers.is_empty()
                    || self.deciders(time).any(is_them)
                    || self.provider_groups(time).any(is_their_group)
            }
        }
    }

    /// Whether it asks the requester, now or once it is escalated.
    pub fn names_requester(&self) -> bool {
        self.asks() && self.approvers.iter().chain(&self.escalate_to).any(|name| name == REQUESTER)
    }

    /// The identity provider's groups whose members may decide at this time. Who is in them is not known ahead.
    pub fn provider_groups(&self, time: Time) -> impl Iterator<Item = &str> {
        let groups = self.named(time).filter_map(|name| name.strip_prefix(GROUP));
        groups.filter(|group| group.starts_with(PROVIDER_GROUP))
    }

    /// Its `approvers` and `escalate_to`, with nobody but the requester.
    pub(crate) fn requester_alone(&self) -> (Vec<String>, Vec<String>) {
        let alone = |named: &[String]| named.iter().filter(|name| *name == REQUESTER).cloned().collect();
        (alone(&self.approvers), alone(&self.escalate_to))
    }

    fn named(&self, time: Time) -> impl Iterator<Item = &String> {
        self.approvers.iter().chain(self.escalate_to.iter().filter(move |_| self.is_escalated(time)))
    }

    fn deciders(&self, time: Time) -> impl Iterator<Item = &String> {
        self.people.iter().chain(self.escalation_people.iter().filter(move |_| self.is_escalated(time)))
    }

    fn is_escalated(&self, time: Time) -> bool {
        self.escalates_at.is_some_and(|from| from <= time)
    }
}

impl Part {
    /// How many more people must accept. Zero unless it waits under a rule.
    pub fn votes_needed(&self) -> u64 {
        let approvals = self.policy.as_ref().filter(|_| self.is_waiting()).map_or(0, |rule| rule.approvals);
        approvals.saturating_sub(self.standing_votes().count() as u64)
    }

    /// The votes of people who have not left the rule's groups since.
    pub fn standing_votes(&self) -> impl Iterator<Item = &Vote> {
        let asking = self.policy.as_ref().filter(|rule| rule.asks());
        self.votes
            .iter()
            .filter(move |vote| asking.is_none_or(|rule| rule.may_decide(vote.voter(), vote.time)))
    }

    /// Whether this person has a vote that stands.
    pub fn has_vote_of(&self, person: &str) -> bool {
        self.standing_votes().any(|vote| same_name(&vote.actor, person))
    }

    /// The people whom its rule names at this time, and who have not voted.
    pub fn yet_to_vote(&self, time: Time) -> Vec<&str> {
        let named = self.policy.iter().flat_map(|rule| rule.deciders(time)).map(String::as_str);
        let mut people: Vec<_> = named.filter(|person| !self.has_vote_of(person)).collect();
        people.sort_unstable();
        people.dedup();
        people
    }
}
