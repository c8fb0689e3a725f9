//! What a policy would have said of recorded calls.

use std::cmp::Reverse;

use super::Period;
use crate::model::{
    Data, Event, Judgement, PolicyOutcome, RuleTrial, Settings, ToolStarted, TrialError, TrialExample,
    TryPolicyResponse,
};
use crate::policy::{Call, Effort, Match, Policy};

const EXAMPLES: usize = 3;
const ERRORS: usize = 20;

/// Judges the calls of a period, one session after another.
pub struct Trial {
    policy: Policy,
    period: Period,
    /// Of the session at hand.
    settings: Settings,
    report: TryPolicyResponse,
}

impl Trial {
    /// With no call yet.
    pub fn new(policy: Policy, period: Period) -> Self {
        let described = policy.describe();
        let names = described.rules.into_iter().map(|rule| Some(rule.name)).chain([None]);
        let rules = names.map(|rule| RuleTrial { rule, ..RuleTrial::default() }).collect();
        let report =
            TryPolicyResponse { rules, warnings: described.warnings, ..TryPolicyResponse::default() };
        Self { policy, period, settings: Settings::default(), report }
    }

    /// Takes a session's next events, with their values.
    #[must_use]
    pub fn with(mut self, events: &[Event]) -> Self {
        events.iter().for_each(|event| self.absorb(event));
        self
    }

    fn absorb(&mut self, event: &Event) {
        if event.seq == 1 || event.ruling().settings.is_some() {
            self.settings = event.ruling().settings.clone().unwrap_or_default();
        }
        if let Data::ToolStarted(call) = &event.data
            && !call.client
            && self.period.holds(event.time)
        {
            self.judge(event, call);
        }
    }

    /// The figures.
    pub fn finish(self) -> TryPolicyResponse {
        self.report
    }

    fn judge(&mut self, event: &Event, call: &ToolStarted) {
        let (recorded, mut effort) = (event.ruling().policy.as_deref(), Effort::FULL);
        let sent = Call::new(call, &event.actor, &event.session, &self.settings);
        let requester = sent.requester.or(recorded.and_then(|rule| rule.requester.as_deref()));
        let found = self.policy.judge(&Call { requester, ..sent }, &mut effort).ok();
        let Some(found) = found.filter(|_| !(effort.read_args && event.ruling().values_dropped)) else {
            self.report.unjudged += 1;
            return;
        };
        let (judgement, error) = found.map(|Match { judgement, fault, .. }| (judgement, fault)).unzip();
        let (was, would) = (demand(recorded, call), demand(judgement.as_deref(), call));
        let example = TrialExample {
            session: event.session.clone(),
            part: event.seq,
            tool: call.tool.clone(),
            was: was.0,
            would: would.0,
            differs: was != would,
            error: error.flatten(),
            _non_exhaustive: (),
        };
        let name = judgement.as_ref().map(|it| &it.rule);
        self.report.calls += 1;
        if let Some(rule) = self.report.rules.iter_mut().find(|rule| rule.rule.as_ref() == name) {
            count(rule, example);
        }
    }
}

/// The outcome, the approvers and the number of approvals.
fn demand<'a>(rule: Option<&'a Judgement>, call: &ToolStarted) -> (PolicyOutcome, &'a [String], u64) {
    match rule {
        Some(rule) => (rule.outcome, &rule.approvers, rule.approvals),
        None if call.require_confirmation => (PolicyOutcome::Ask, &[], 1),
        None => (PolicyOutcome::Allow, &[], 0),
    }
}

fn count(rule: &mut RuleTrial, example: TrialExample) {
    *match example.would {
        PolicyOutcome::Allow => &mut rule.allow,
        PolicyOutcome::Ask => &mut rule.ask,
        PolicyOutcome::Deny => &mut rule.deny,
    } += 1;
    rule.differ += u64::from(example.differs);
    if let Some(error) = &example.error {
        if let Some(known) = rule.errors.iter_mut().find(|known| known.error == *error) {
            known.count += 1;
        } else if rule.errors.len() < ERRORS {
            rule.errors.push(TrialError { error: error.clone(), count: 1, _non_exhaustive: () });
        }
    }
    rule.examples.push(example);
    rule.examples.sort_by_key(|example| Reverse((example.error.is_some(), example.differs)));
    rule.examples.truncate(EXAMPLES);
}
