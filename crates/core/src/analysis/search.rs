//! Which sessions a search finds.

use std::collections::HashSet;

use super::extract::{NoteKind, SessionRows};
use super::parts::PartPattern;
use super::terms::{Haystack, LabelFilter, Words, check_kind, given};
use super::{Analysis, Period, Phrase};
use crate::model::{Error, ListSessionsRequest, Reason, Result, SessionInfo, SessionState, TextMap, Time};
use crate::{Summary, UnknownName};

/// The conditions of a listing.
#[derive(Debug, Clone)]
pub struct Search {
    period: Period,
    session_state: Option<SessionState>,
    labels: LabelFilter,
    words: Words,
    /// What it asks of a session's rows, if anything.
    pub wanted: Option<Wanted>,
    /// What it asks of a session's text, if anything.
    pub phrase: Option<Phrase>,
}

/// Collects the sessions that have a part, feedback and a request as asked for.
#[derive(Debug, Clone, Default)]
pub struct Wanted {
    period: Period,
    part: Option<PartPattern>,
    feedback_on: Option<String>,
    requested_tool: Option<String>,
    /// Those that have them all.
    pub found: HashSet<String>,
}

/// Which of them one session has been seen to have.
#[derive(Debug, Default)]
pub struct Seen {
    part: bool,
    feedback: bool,
    request: bool,
}

impl Search {
    /// The request's conditions, if it has any beside its prefix, its parent and its root.
    pub fn of(request: &ListSessionsRequest) -> Result<Option<Self>> {
        let period = Period::new(request.since, request.until)?;
        let search = Self {
            period,
            session_state: request.session_state,
            labels: LabelFilter::new(&request.labels),
            words: Words::new(request.search.as_deref())?,
            wanted: Wanted::of(request, period)?,
            phrase: Phrase::new(request.text.as_ref(), period)?,
        };
        let is_blank = period == Period::default()
            && search.session_state.is_none()
            && search.labels.is_empty()
            && search.words.is_empty()
            && search.wanted.is_none()
            && search.phrase.is_none();
        Ok((!is_blank).then_some(search))
    }

    /// False if the summary alone rules the session out.
    pub fn may_find(&self, summary: &Summary) -> bool {
        let is_in_state = self.session_state.is_none_or(|state| match state {
            SessionState::Open => !summary.closed,
            SessionState::Waiting => summary.held.values().any(|held| held.waiting),
            SessionState::Closed => summary.closed,
        });
        is_in_state && self.period.meets(summary.created_at, summary.updated_at)
    }

    /// Whether its name, title and labels hold all that is asked of them.
    pub fn describes(&self, SessionInfo { session, title, labels, .. }: &SessionInfo) -> bool {
        self.labels.passes(labels)
            && (self.words.is_empty()
                || self.words.are_in(&[&Haystack::of_session(session, title.as_deref(), labels)]))
    }

    /// The labels that a session must have.
    pub const fn labels(&self) -> &LabelFilter {
        &self.labels
    }

    /// The period whose parts and texts count.
    pub const fn period(&self) -> Period {
        self.period
    }
}

impl Wanted {
    fn of(request: &ListSessionsRequest, period: Period) -> Result<Option<Self>> {
        let ListSessionsRequest { tool, degradation, feedback_on, requested_tool, .. } = request.clone();
        let ListSessionsRequest { state, kind, require_confirmation, .. } = *request;
        check_kind(kind)?;
        let unknown =
            |name: UnknownName| Error::field(Reason::InvalidRequest, "degradation", name.to_string());
        let degradation = degradation.map(|name| name.parse()).transpose().map_err(unknown)?;
        let tool = given(tool.as_ref());
        let part =
            PartPattern { tool, state, kind, require_confirmation, degradation, ..PartPattern::default() };
        let part = Some(part).filter(|part| *part != PartPattern::default());
        let is_blank = part.is_none() && feedback_on.is_none() && requested_tool.is_none();
        Ok((!is_blank).then(|| Self { period, part, feedback_on, requested_tool, found: HashSet::new() }))
    }

    fn is_met_by(&self, seen: &Seen) -> bool {
        (seen.part || self.part.is_none())
            && (seen.feedback || self.feedback_on.is_none())
            && (seen.request || self.requested_tool.is_none())
    }
}

impl Analysis for Wanted {
    type Memo = Seen;

    fn horizon(&self) -> Time {
        self.period.start()
    }

    fn take(&mut self, rows: &SessionRows, _: &TextMap, seen: &mut Seen) -> Result<()> {
        if self.is_met_by(seen) {
            return Ok(());
        }
        let mut parts = rows.parts.iter().filter(|row| self.period.holds(row.opened_at));
        seen.part |= self.part.as_ref().is_some_and(|pattern| parts.any(|row| pattern.fits(row)));
        let is = |wanted: &Option<String>, name: &str| wanted.as_deref().map(str::trim) == Some(name.trim());
        for note in rows.notes.iter().filter(|note| self.period.holds(note.time)) {
            match note.kind {
                NoteKind::Feedback { tool, .. } => seen.feedback |= is(&self.feedback_on, tool),
                NoteKind::Request { name, .. } => seen.request |= is(&self.requested_tool, name),
                NoteKind::TurnUsage { .. } => {}
            }
        }
        self.found.extend(self.is_met_by(seen).then(|| rows.name.to_owned()));
        Ok(())
    }
}
