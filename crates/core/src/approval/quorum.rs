//! Who may decide a call under a rule that asks, and whose votes count.

use crate::digest::Digest;
use crate::model::{Judgement, Part, Time, Vote};

impl Judgement {
    /// Whether this person may accept, decline or dismiss the call at this time.
    pub fn may_decide(&self, person: &str, time: Time) -> bool {
        self.counts(Digest::of(person), time)
    }

    pub(super) fn counts(&self, person: Digest, time: Time) -> bool {
        let is_them = |name: &String| Digest::of(name) == person;
        let is_excluded = self.exclude_requester && self.requester.iter().any(is_them);
        !is_excluded && (self.approvers.is_empty() || self.deciders(time).any(is_them))
    }

    fn deciders(&self, time: Time) -> impl Iterator<Item = &String> {
        let is_escalated = self.escalates_at.is_some_and(|from| from <= time);
        self.people.iter().chain(self.escalation_people.iter().filter(move |_| is_escalated))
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
            .filter(move |vote| asking.is_none_or(|rule| rule.may_decide(&vote.actor, vote.time)))
    }

    /// The people whom its rule names at this time, and who have not voted.
    pub fn yet_to_vote(&self, time: Time) -> Vec<&str> {
        let named = self.policy.iter().flat_map(|rule| rule.deciders(time)).map(String::as_str);
        let mut people: Vec<_> =
            named.filter(|person| self.votes.iter().all(|vote| vote.actor != *person)).collect();
        people.sort_unstable();
        people.dedup();
        people
    }
}
