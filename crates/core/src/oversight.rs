//! What readers are told of how a call was overseen: by the policy, or by a bridge that says so in an attribute.

use crate::model::{Judgement, Part, PartState, PolicyOutcome, TextMap, Time};

/// Of a longer list, the rest are counted.
const NAMED_PEOPLE: usize = 8;

/// On a call that the bridge's own setting decided: `allow` or `reject`. Such a call has no `answer` and no approver.
pub const PERMISSION_POLICY: &str = "interlog.permission_policy";

/// On a call that the agent says it completed although it was not allowed.
pub const UNAPPROVED: &str = "interlog.unapproved";

/// On a call that holds input which the agent gave once it was running. The value is the part that was allowed.
pub const LATE_INPUT: &str = "interlog.late_input";

impl Part {
    /// What a reader must be told so as not to take this for an ordinary call.
    pub fn oversight_note(&self) -> Option<&'static str> {
        match self.policy.as_deref() {
            Some(rule) if rule.breach => Some("ran in breach of the policy"),
            // The rule came before the bridge's own setting.
            Some(rule)
                if rule.outcome != PolicyOutcome::Allow
                    && self.attributes.contains_key(PERMISSION_POLICY) =>
            {
                None
            }
            _ => note(&self.attributes),
        }
    }

    /// Its rule, its votes and who is still needed at this time, in sentences. Empty if no rule matched it.
    pub fn policy_notes(&self, now: Time) -> Vec<String> {
        let Some(rule) = self.policy.as_deref() else { return Vec::new() };
        let mut notes = vec![rule.in_words()];
        notes.extend(rule.message.clone().filter(|_| rule.asks() && self.is_waiting()));
        if let Some(editor) = self.edited_by.as_ref().filter(|_| self.is_waiting()) {
            notes.push(format!("{editor} edited the arguments, so no earlier vote counts."));
        }
        let standing = Vec::from_iter(self.standing_votes().map(|vote| vote.actor.as_str()));
        let void = Vec::from_iter(
            self.votes.iter().map(|vote| vote.actor.as_str()).filter(|it| !standing.contains(it)),
        );
        for (lead, people) in
            [("Accepted by", standing), ("No longer counted, since the groups have changed:", void)]
        {
            notes.extend((!people.is_empty()).then(|| format!("{lead} {}.", listed(people.into_iter()))));
        }
        if self.state == Some(PartState::Pending) {
            notes.push(self.still_needed(rule, now));
            let later = rule.escalates_at.filter(|from| *from > now);
            notes.extend(
                later.map(|from| format!("From {from}, {} may decide too.", rule.escalate_to.join(", "))),
            );
        }
        notes
    }

    fn still_needed(&self, rule: &Judgement, now: Time) -> String {
        let (count, mut people) = (self.votes_needed(), self.yet_to_vote(now));
        let groups = Vec::from_iter(rule.provider_groups(now).map(|group| format!("anyone in {group}")));
        match people.len() as u64 {
            _ if count == 0 => {
                "It has enough votes since the groups changed; one more accept confirms that.".into()
            }
            _ if rule.approvers.is_empty() => format!("Still needed: {count} more."),
            _ if !groups.is_empty() => {
                people.splice(..0, groups.iter().map(String::as_str));
                format!("Still needed: {count} more, from {}.", listed(people.into_iter()))
            }
            left if left < count => {
                format!("Still needed: {count} more, but too few people are left to approve it.")
            }
            left if left == count => format!("Still needed: {}.", listed(people.into_iter())),
            _ => format!("Still needed: {count} of {}.", listed(people.into_iter())),
        }
    }
}

impl Judgement {
    /// What it says, as a sentence.
    pub fn in_words(&self) -> String {
        let from =
            if self.approvers.is_empty() { "any responder".to_owned() } else { self.approvers.join(", ") };
        let except = self.requester.as_ref().filter(|_| self.exclude_requester);
        let except =
            except.map(|requester| format!(", but not from the requester, {requester}")).unwrap_or_default();
        let says = match (self.outcome, self.approvals) {
            _ if self.rule.is_empty() => {
                return "No rule allowed this call any longer, and no person approved it.".into();
            }
            _ if self.failed => "could not be evaluated, and so denies this call".to_owned(),
            (PolicyOutcome::Allow, _) => "allows this call".to_owned(),
            (PolicyOutcome::Deny, _) => "denies this call".to_owned(),
            (PolicyOutcome::Ask, 1) => format!("needs an approval from {from}{except}"),
            (PolicyOutcome::Ask, count) => format!("needs {count} approvals from {from}{except}"),
        };
        format!("The rule “{}” of policy {} {says}.", self.rule, self.version)
    }
}

fn listed<'a>(people: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = people.len().saturating_sub(NAMED_PEOPLE);
    let named = people.take(NAMED_PEOPLE).collect::<Vec<_>>().join(", ");
    if more == 0 { named } else { format!("{named} and {more} more") }
}

pub(crate) fn note(attributes: &TextMap) -> Option<&'static str> {
    match attributes.get(PERMISSION_POLICY) {
        _ if attributes.contains_key(UNAPPROVED) => Some("ran without approval"),
        _ if attributes.contains_key(LATE_INPUT) => Some("this input came after the call was allowed"),
        Some(_) => Some("decided by policy, not by a person"),
        None => None,
    }
}
