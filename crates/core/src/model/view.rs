//! What readers see, and how a reader keeps it up to date.
#![expect(missing_docs, reason = "each field is documented once, in proto/interlog/v1/views.proto")]

use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::growing::growing;
use super::{
    Action, Audience, CallProgress, Channel, Data, Event, Field, Guidance, Json, Judgement, Outcome,
    PartKind, PartState, PermissionOption, ProgressDelta, Settings, TextMap, Time, Usage, Voter,
};
use crate::named::named_enum;

named_enum! {
    /// What a found text is part of.
    HitPlace {
        Prompt = "prompt",
        Message = "message",
        Arguments = "arguments",
        Result = "result",
        Question = "question",
        Answer = "answer",
        Feedback = "feedback",
        ..
    }
}

growing! {
    /// One text, tool call or question.
    #[skip_serializing_none]
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    pub struct Part {
        pub session: String,
        pub part: u64,
        pub turn: u64,
        pub kind: PartKind,
        pub state: Option<PartState>,
        pub agent: Option<String>,
        pub opened_at: Time,
        pub opened_by: String,

        pub message_id: Option<String>,
        pub channel: Option<Channel>,
        pub text: Option<String>,

        pub call_id: Option<String>,
        pub tool: Option<String>,
        #[serde(deserialize_with = "super::json::null_is_a_value")]
        pub args: Option<Json>,
        pub arg_keys: Vec<String>,
        pub via: Option<String>,
        pub attributes: TextMap,
        pub render_kind: Option<String>,
        pub render: Option<Json>,
        pub client: bool,
        pub values_dropped: bool,

        pub require_confirmation: bool,
        pub input_schema: Option<Json>,
        pub options: Vec<PermissionOption>,
        pub option: Option<String>,
        pub approved_args: Option<Json>,
        pub edited: bool,
        pub approved_by: Option<String>,
        pub approved_at: Option<Time>,
        pub reused_from: Option<u64>,
        pub claimed_at: Option<Time>,
        pub worker: Option<String>,

        pub message: Option<String>,
        pub context: Option<String>,
        pub url: Option<String>,
        pub fields: Vec<Field>,
        pub warnings: Vec<String>,
        pub expires_at: Option<Time>,

        #[serde(deserialize_with = "super::json::null_is_a_value")]
        pub output: Option<Json>,
        pub error: Option<String>,
        pub guidance: Vec<Guidance>,
        pub settled_by: Option<String>,
        pub settled_at: Option<Time>,
        pub reason: Option<String>,
        pub wait_ms: Option<u64>,
        pub ended_at: Option<Time>,
        pub duration_ms: Option<u64>,

        pub key: Option<String>,
        pub effect_key: Option<String>,
        pub outcome: Option<Outcome>,

        #[serde(skip_serializing_if = "Not::not")]
        pub reuse_approval: bool,
        #[serde(skip_serializing_if = "Not::not")]
        pub standing: bool,
        pub revoked_by: Option<String>,
        pub revoked_at: Option<Time>,
        pub as_asked: Option<Presentation>,
        pub as_answered: Option<Presentation>,
        pub restored_at: Option<Time>,

        pub policy: Option<Box<Judgement>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub votes: Vec<Vote>,
        pub edited_args: Option<Json>,
        pub edited_by: Option<String>,

        pub audience: Option<Audience>,
        pub settled_via: Option<String>,
        pub imported: Option<Imported>,

        pub progress: Option<Box<CallProgress>>,
        #[serde(default, skip_serializing_if = "Usage::is_empty")]
        pub usage: Usage,
    }

    /// One answer of a person's.
    #[skip_serializing_none]
    #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
    pub struct Decision {
        pub seq: u64,
        pub time: Time,
        pub person: String,
        pub via: Option<String>,
        pub action: Action,
        pub message: Option<String>,
        pub edited: bool,
        pub title: Option<String>,
        pub part: Part,
    }

    /// One person's accept.
    #[skip_serializing_none]
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    pub struct Vote {
        pub actor: String,
        pub time: Time,
        pub message: Option<String>,
        pub via: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub groups: Vec<String>,
        #[serde(default, skip_serializing_if = "Not::not")]
        pub guest: bool,
    }

    /// The latest import that stored events of a session.
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    pub struct Imported {
        pub by: String,
        pub at: Time,
    }

    /// What a person sees with a part, and a runtime can change later.
    #[skip_serializing_none]
    #[derive(Debug, Clone, Default, PartialEq, Hash, Serialize, Deserialize)]
    #[serde(default)]
    pub struct Presentation {
        pub render: Option<Json>,
        pub title: Option<String>,
        #[serde(skip_serializing_if = "TextMap::is_empty")]
        pub labels: TextMap,
    }

    /// One turn.
    #[skip_serializing_none]
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    pub struct Turn {
        pub turn: u64,
        pub text: Option<String>,
        pub started_at: Option<Time>,
        pub ended_at: Option<Time>,
        pub end_reason: Option<String>,
        pub render_map: BTreeMap<String, Json>,
        #[serde(default, skip_serializing_if = "Usage::is_empty")]
        pub usage: Usage,
    }

    /// A session as of one event, or one page of that.
    #[skip_serializing_none]
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    pub struct View {
        pub session: String,
        pub last_seq: u64,
        pub turn: u64,
        pub awaiting_human: bool,
        pub resume_due: bool,
        pub closed: bool,
        pub settings: Settings,
        pub parts: Vec<Part>,
        pub turns: Vec<Turn>,
        pub meta_events: Vec<Event>,
        pub next_page_token: Option<String>,
        pub imported: Option<Imported>,
    }

    /// What one event changed in the view.
    #[skip_serializing_none]
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    pub struct Change {
        pub part: Option<Part>,
        pub delta: Option<TextDelta>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub turns: Vec<Turn>,
        pub settings: Option<Settings>,
        pub awaiting_human: bool,
        pub resume_due: bool,
        pub imported: Option<Imported>,
        pub progress: Option<ProgressDelta>,
    }

    /// An event and its effect.
    #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
    pub struct Update {
        pub event: Event,
        pub change: Change,
    }

    /// A session in a list.
    #[skip_serializing_none]
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    pub struct SessionInfo {
        pub session: String,
        pub title: Option<String>,
        pub parent: Option<String>,
        pub labels: TextMap,
        pub last_seq: u64,
        pub turn: u64,
        pub waiting: u64,
        pub closed: bool,
        pub created_at: Time,
        pub updated_at: Time,
        pub imported: Option<Imported>,
        pub hit: Option<Hit>,
    }

    /// Where a session has the text that was searched for.
    #[skip_serializing_none]
    #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
    pub struct Hit {
        pub place: HitPlace,
        pub turn: u64,
        pub part: Option<u64>,
        pub seq: u64,
        pub time: Time,
        pub before: String,
        pub text: String,
        pub after: String,
    }
}

/// More of a text part.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TextDelta {
    pub part: u64,
    pub text: String,
}

impl Part {
    /// It waits for a person.
    pub fn is_waiting(&self) -> bool {
        self.state.is_some_and(PartState::is_waiting)
    }
}

impl Vote {
    /// Who cast it.
    pub fn voter(&self) -> Voter<'_> {
        Voter { name: &self.actor, groups: &self.groups, guest: self.guest }
    }
}

impl std::fmt::Display for Imported {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "imported by {} at {}", self.by, self.at)
    }
}

impl View {
    /// The part with this number.
    pub fn part(&self, number: u64) -> Option<&Part> {
        self.parts.get(self.parts.binary_search_by_key(&number, |part| part.part).ok()?)
    }

    /// Adds the next page. The default view is a fit start for the first.
    pub fn add_page(&mut self, page: Self) {
        let earlier = std::mem::replace(self, page);
        let parts = std::mem::replace(&mut self.parts, earlier.parts);
        let turns = std::mem::replace(&mut self.turns, earlier.turns);
        let meta_events = std::mem::replace(&mut self.meta_events, earlier.meta_events);
        self.parts.extend(parts);
        self.meta_events.extend(meta_events);
        turns.into_iter().for_each(|turn| self.merge_turn(turn));
    }

    /// Moves the view on by the next frame of a watch.
    pub fn update(&mut self, update: Update) {
        let Update { event, change, .. } = update;
        self.last_seq = event.seq;
        self.turn = event.turn;
        self.awaiting_human = change.awaiting_human;
        self.resume_due = change.resume_due;
        self.imported = change.imported.clone().or(self.imported.take());
        if let Some(part) = change.part {
            match self.part_mut(part.part) {
                Some(known) => *known = part,
                // A guest may come to see an earlier part.
                None => self.parts.insert(self.parts.partition_point(|known| known.part < part.part), part),
            }
        }
        if let Some(delta) = change.delta
            && let Some(part) = self.part_mut(delta.part)
        {
            part.text.get_or_insert_default().push_str(&delta.text);
        }
        if let Some(delta) = change.progress
            && let Some(part) = self.part_mut(delta.part)
        {
            part.progress.get_or_insert_default().advance(delta.progress);
        }
        change.turns.into_iter().for_each(|turn| self.merge_turn(turn));
        if let Some(settings) = change.settings {
            self.settings = settings;
        }
        self.closed |= matches!(event.data, Data::SessionClosed(_));
        if event.data.event_type().is_meta() {
            self.meta_events.push(event);
        }
    }

    fn part_mut(&mut self, number: u64) -> Option<&mut Part> {
        let index = self.parts.binary_search_by_key(&number, |part| part.part).ok()?;
        self.parts.get_mut(index)
    }

    fn merge_turn(&mut self, turn: Turn) {
        let index = self.turns.partition_point(|known| known.turn < turn.turn);
        match self.turns.get_mut(index).filter(|known| known.turn == turn.turn) {
            Some(known) => {
                let mut render_map = std::mem::take(&mut known.render_map);
                render_map.extend(turn.render_map);
                *known = Turn { render_map, ..turn };
            }
            None => self.turns.insert(index, turn),
        }
    }
}

/// What stands for a place of a later release.
impl Default for HitPlace {
    fn default() -> Self {
        Self::Unrecognized
    }
}
