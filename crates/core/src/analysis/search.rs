//! Which sessions a search finds.

use super::terms::{Haystack, LabelFilter, Words, check_kind, given, is_named};
use super::{Degradation, Fact, Period, Row};
use crate::model::{
    Error, ListSessionsRequest, PartKind, PartState, Reason, Result, SessionInfo, SessionState, TextMap,
};
use crate::{Summary, UnknownName};

/// The conditions of a listing, from the cheapest to test to the dearest.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Search {
    period: Period,
    session_state: Option<SessionState>,
    labels: LabelFilter,
    words: Words,
    wanted: Wanted,
}

/// The facts that a session must have, and has not been seen to have yet.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Wanted {
    part: Option<PartPattern>,
    feedback_on: Option<String>,
    requested_tool: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct PartPattern {
    tool: Option<String>,
    state: Option<PartState>,
    kind: Option<PartKind>,
    require_confirmation: bool,
    degradation: Option<Degradation>,
}

impl Search {
    /// The request's conditions, if it has any beside its prefix, its parent and its root.
    pub fn of(request: &ListSessionsRequest) -> Result<Option<Self>> {
        let ListSessionsRequest { labels, tool, degradation, feedback_on, requested_tool, .. } =
            request.clone();
        let ListSessionsRequest { session_state, state, kind, require_confirmation, since, until, .. } =
            *request;
        check_kind(kind)?;
        let (tool, labels, words) =
            (given(tool.as_ref()), LabelFilter::new(&labels), Words::new(request.search.as_deref())?);
        let unknown =
            |name: UnknownName| Error::field(Reason::InvalidRequest, "degradation", name.to_string());
        let degradation = degradation.map(|name| name.parse()).transpose().map_err(unknown)?;
        let part = PartPattern { tool, state, kind, require_confirmation, degradation };
        let wanted =
            Wanted { part: (part != PartPattern::default()).then_some(part), feedback_on, requested_tool };
        let search = Self { period: Period::new(since, until)?, session_state, labels, words, wanted };
        Ok((search != Self::default()).then_some(search))
    }

    /// False if the summary alone rules the session out.
    pub fn may_find(&self, summary: &Summary) -> bool {
        let is_in_state = self.session_state.is_none_or(|state| match state {
            SessionState::Open => !summary.closed,
            SessionState::Waiting => summary.held.values().any(|held| held.waiting),
            SessionState::Closed => summary.closed,
        });
        let wants_held =
            self.wanted.part.as_ref().and_then(|part| part.state).is_some_and(PartState::is_held);
        is_in_state
            && self.period.meets(summary.created_at, summary.updated_at)
            && !(wants_held && summary.held.is_empty())
    }

    /// Whether these labels hold all that are asked for.
    pub fn has_labels(&self, labels: &TextMap) -> bool {
        self.labels.passes(labels)
    }

    /// Whether its name, title and labels hold all that is asked of them.
    pub fn describes(&self, SessionInfo { session, title, labels, .. }: &SessionInfo) -> bool {
        self.has_labels(labels)
            && (self.words.is_empty()
                || self.words.are_in(&[&Haystack::of_session(session, title.as_deref(), labels)]))
    }

    /// The period whose facts count.
    pub const fn period(&self) -> Period {
        self.period
    }

    /// What to look for in one session's facts.
    pub fn wanted(&self) -> Wanted {
        self.wanted.clone()
    }
}

impl Wanted {
    /// Crosses off what this fact satisfies.
    pub fn see(&mut self, fact: &Fact) {
        match fact {
            Fact::Part(row) => drop(self.part.take_if(|pattern| pattern.fits(row))),
            Fact::Feedback { tool, .. } => {
                drop(self.feedback_on.take_if(|wanted| wanted.trim() == tool.trim()))
            }
            Fact::Request { name, .. } => drop(self.requested_tool.take_if(|wanted| wanted.trim() == name)),
        }
    }

    /// Whether nothing is left to find.
    pub fn is_found(&self) -> bool {
        *self == Self::default()
    }
}

impl PartPattern {
    fn fits(&self, Row { part, degradation, .. }: &Row) -> bool {
        is_named(&self.tool, part.tool.as_deref())
            && (self.state.is_none() || self.state == part.state)
            && (self.degradation.is_none() || self.degradation == *degradation)
            && self.kind.is_none_or(|kind| kind == part.kind)
            && (part.require_confirmation || !self.require_confirmation)
    }
}
