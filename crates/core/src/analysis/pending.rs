//! Which waiting parts a search finds.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::terms::{Haystack, LabelFilter, Words, check_kind, given, is_named};
use crate::access::GuestFilter;
use crate::model::{
    Action, Answer, Event, Json, ListPendingRequest, Part, PartKind, Person, Result, TextMap, Time,
};
use crate::policy::Policy;
use crate::redact::keep;
use crate::{Permission, Principal, Summary, project};

/// How much of a question or of a call's arguments is searched.
const SEARCHED_BYTES: usize = 2_000;

/// The little that a search needs of one session's waiting parts. It is a fold of the events from the first of them
/// on, so it needs no replay of the session, and is brought up to date by reading only what is new.
#[derive(Debug, Clone, Default)]
pub struct Waitlist {
    seq: u64,
    settings_seq: Option<u64>,
    labels: TextMap,
    text: Haystack,
    parts: BTreeMap<u64, Box<Listed>>,
}

#[derive(Debug, Clone)]
struct Listed {
    /// With no values.
    part: Part,
    text: Haystack,
}

impl Waitlist {
    /// The ascending seqs of the events that it must [absorb](Self::absorb) to be as far as this summary.
    pub fn needs(&self, summary: &Summary) -> Vec<RangeInclusive<u64>> {
        let Some((first, _)) = summary.waiting().next().filter(|_| self.seq < summary.last_seq) else {
            return Vec::new();
        };
        let start = first.max(self.seq + 1);
        let settings = summary.settings_seq.filter(|&seq| seq < start && Some(seq) > self.settings_seq);
        settings.map(|seq| seq..=seq).into_iter().chain([start..=summary.last_seq]).collect()
    }

    /// Takes in the next of the events that it needs.
    pub fn absorb(&mut self, event: &Event) {
        if let Some(settings) = &event.ruling().settings {
            self.text = Haystack::of_session(&event.session, settings.title.as_deref(), &settings.labels);
            (self.settings_seq, self.labels) = (Some(event.seq), settings.labels.clone());
        } else if self.text.bytes() == 0 {
            self.text = Haystack::of_session(&event.session, None, &self.labels);
        }
        self.seq = self.seq.max(event.seq);
        let Some((number, state)) = event.part.zip(event.state) else { return };
        if !state.is_waiting() {
            self.parts.remove(&number);
        } else if event.opens_part() {
            self.parts.insert(number, Box::new(Listed::new(project::open(event))));
        } else if let Some(listed) = self.parts.get_mut(&number) {
            listed.advance(event);
        }
    }

    /// Lets go of the parts that were settled by events which it did not need.
    pub fn finish(&mut self, summary: &Summary) {
        self.parts.retain(|part, _| summary.held.get(part).is_some_and(|held| held.waiting));
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        let parts = self.parts.values().map(|listed| 2 * size_of::<Listed>() + listed.text.bytes());
        size_of::<Self>() + 2 * self.text.bytes() + parts.sum::<usize>()
    }
}

impl Listed {
    #[expect(
        clippy::field_reassign_with_default,
        reason = "`keep!` lists the fields to keep, whatever the blank is"
    )]
    fn new(part: Part) -> Self {
        let question = [&part.message, &part.context, &part.url].into_iter().flatten();
        let mut text = names(&part);
        let most = text.bytes() + SEARCHED_BYTES;
        question.for_each(|words| text.add(words, most));
        add_args(&mut text, part.args.as_ref().filter(|_| part.kind == PartKind::Tool));
        Self {
            text,
            part: keep!(part: part kind state tool agent opened_by policy audience, on Part::default()),
        }
    }

    /// A vote or an edit.
    fn advance(&mut self, event: &Event) {
        project::advance(&mut self.part, event);
        self.part.votes.iter_mut().for_each(|vote| vote.message = None);
        if let Some(edit) = self.part.edited_args.take() {
            self.text = names(&self.part);
            add_args(&mut self.text, Some(&edit));
        }
    }
}

fn names(part: &Part) -> Haystack {
    let mut text = Haystack::default();
    part.tool.iter().chain(&part.agent).for_each(|name| text.add(name, usize::MAX));
    text
}

fn add_args(text: &mut Haystack, args: Option<&Json>) {
    if let Some(Ok(args)) = args.map(Json::node) {
        text.add_value(args.decoded().as_ref().unwrap_or(&args), text.bytes() + SEARCHED_BYTES);
    }
}

/// The conditions of a list of waiting parts, for one reader at one time.
pub struct PendingSearch {
    tool: Option<String>,
    actor: Option<String>,
    agent: Option<String>,
    kind: Option<PartKind>,
    labels: LabelFilter,
    words: Words,
    for_me: Option<Decider>,
    guest: Option<GuestFilter>,
}

struct Decider {
    /// `None` for a reader who may not answer in their own name.
    person: Option<Person>,
    policy: Option<Arc<Policy>>,
    now: Time,
}

impl PendingSearch {
    /// `None` if every part in the request's sessions is found. A guest has a filter, and finds only what that shows.
    pub fn of(
        request: &ListPendingRequest,
        reader: &Principal,
        guest: Option<GuestFilter>,
        policy: Option<Arc<Policy>>,
        now: Time,
    ) -> Result<Option<Self>> {
        check_kind(request.kind)?;
        let answers = || reader.may(Permission::Append(&Answer::new(0, Action::Accept).into())).is_ok();
        let person = (request.for_me && answers()).then(|| reader.person(policy.as_deref())).transpose()?;
        let search = Self {
            tool: given(request.tool.as_ref()),
            actor: given(request.actor.as_ref()),
            agent: given(request.agent.as_ref()),
            kind: request.kind,
            labels: LabelFilter::new(&request.labels),
            words: Words::new(request.search.as_deref())?,
            for_me: request.for_me.then_some(Decider { person, policy, now }),
            guest,
        };
        let finds_all = matches!(
            &search,
            Self { tool: None, actor: None, agent: None, kind: None, for_me: None, guest: None, labels, words }
                if labels.is_empty() && words.is_empty()
        );
        Ok((!finds_all).then_some(search))
    }

    /// Whether it finds this part of the list's session.
    pub fn finds(&self, list: &Waitlist, part: u64) -> bool {
        let Some(Listed { part, text }) = list.parts.get(&part).map(Box::as_ref) else { return false };
        let is_found = match &self.guest {
            // Whether a search finds a part must not tell a guest what they are not shown.
            Some(guest) => {
                self.actor.is_none()
                    && self.labels.is_empty()
                    && self.words.are_in(&[text])
                    && guest.part(part.clone()).is_some()
            }
            None => {
                is_named(&self.actor, Some(&part.opened_by))
                    && self.labels.passes(&list.labels)
                    && self.words.are_in(&[text, &list.text])
            }
        };
        is_found
            && is_named(&self.tool, part.tool.as_deref())
            && is_named(&self.agent, part.agent.as_deref())
            && self.kind.is_none_or(|kind| kind == part.kind)
            && self.for_me.as_ref().is_none_or(|decider| decider.is_awaited(part))
    }
}

impl Decider {
    fn is_awaited(&self, part: &Part) -> bool {
        let Some(person) = &self.person else { return false };
        if !part.policy.as_ref().is_some_and(|rule| rule.asks()) {
            return true;
        }
        let mut part = part.clone();
        self.policy.iter().for_each(|policy| policy.regroup(&mut part));
        // A change to the groups may have made enough votes count again, and then any voter can finish the call.
        let has_voted = part.has_vote_of(&person.name) && part.votes_needed() > 0;
        !has_voted && part.policy.is_some_and(|rule| rule.may_decide(person.voter(), self.now))
    }
}
