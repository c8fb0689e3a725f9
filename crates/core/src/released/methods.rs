//! The methods that the released shapes had.

use std::fmt;

use super::convert::{Twin, whole};
use super::shapes::*;
use crate::model::{self, Action, FieldErrors, Reason, Tool};
use crate::oversight;

/// The result of an operation on the ledger.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Reads a JSON object into a struct. An error has the given reason and names the field at fault.
pub fn read_object<'a, T: serde::Deserialize<'a>>(text: &'a str, reason: Reason) -> Result<T> {
    Ok(model::read_object(text, reason)?)
}

impl Error {
    /// An error that concerns no one field.
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        model::Error::new(reason, message).into()
    }

    /// An error in one field.
    pub fn field(reason: Reason, field: &str, fault: impl Into<String>) -> Self {
        model::Error::field(reason, field, fault).into()
    }

    /// An error in several fields.
    pub fn fields(reason: Reason, fields: FieldErrors) -> Self {
        model::Error::fields(reason, fields).into()
    }

    /// Names the event of a batch that is at fault, and its type if that is known.
    pub fn in_event(self, index: usize, kind: Option<EventType>) -> Self {
        self.into_model().in_event(index, kind.into_model()).into()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.message, self.reason)
    }
}

impl std::error::Error for Error {}

impl EventType {
    /// Reads an event's `type`.
    pub fn from_field(name: &str) -> Result<Self> {
        Ok(whole(model::EventType::from_field(name)?)?)
    }
}

impl Data {
    /// Reads the `data` of an event of the given type. An error names the field.
    pub fn from_json(kind: EventType, text: &str) -> Result<Self> {
        Ok(whole(model::Data::from_json(kind.into(), text)?)?)
    }

    /// The call id and the tool, if this opens a tool call or a question.
    pub fn call(&self) -> Option<(&str, &str)> {
        match self {
            Self::ToolStarted(call) => Some((&call.call_id, &call.tool)),
            Self::Elicitation(question) => {
                Some((&question.call_id, question.tool.as_deref().unwrap_or_default()))
            }
            _ => None,
        }
    }
}

impl Answer {
    /// A decision with no content, option or message.
    pub const fn new(part: u64, action: Action) -> Self {
        Self { part, action, content: None, option: None, message: None }
    }
}

impl NewEvent {
    /// An event whose id is left to the client library or the ledger.
    pub fn new(data: impl Into<Data>) -> Self {
        Self { id: None, data: data.into() }
    }

    /// An event that is safe to send again, even from another process.
    pub fn with_id(id: impl Into<String>, data: impl Into<Data>) -> Self {
        Self { id: Some(id.into()), data: data.into() }
    }

    /// Reads `{id?, type, data?}`. An error names the field.
    pub fn from_json(text: &str) -> Result<Self> {
        Ok(whole(model::NewEvent::from_json(text)?)?)
    }
}

impl Event {
    /// Whether this event opened its part.
    pub fn opens_part(&self) -> bool {
        self.part == Some(self.seq)
    }

    /// What the ledger worked out about it; empty if nothing.
    pub fn ruling(&self) -> &Ruling {
        static NONE: Ruling = Ruling::NONE;
        self.ruling.as_deref().unwrap_or(&NONE)
    }

    /// Whether the two differ at most in how their JSON is spelt.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.clone().into_model().is_same_as(&other.clone().into_model())
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.clone().into_model().bytes()
    }

    /// The event as the feed shows it unless values are asked for.
    #[must_use]
    pub fn without_values(self) -> Self {
        self.into_model().without_values().into()
    }
}

impl Ruling {
    /// Nothing was worked out.
    pub const NONE: Self = Self {
        form: None,
        output: None,
        error: None,
        expires_at: None,
        reused_from: None,
        approved_by: None,
        duration_ms: None,
        guidance: Vec::new(),
        values_dropped: false,
        settings: None,
        edited: false,
    };

    /// As an event holds it.
    pub fn boxed(self) -> Option<Box<Self>> {
        (self != Self::NONE).then(|| Box::new(self))
    }
}

impl Settings {
    /// The built-in tools to hand to the model.
    pub fn tools(&self) -> Vec<Tool> {
        self.clone().into_model().tools()
    }
}

impl AppendRequest {
    /// A batch with no guard.
    pub fn new(session: impl Into<String>, events: impl IntoIterator<Item = NewEvent>) -> Self {
        Self { session: session.into(), events: events.into_iter().collect(), ..Self::default() }
    }

    /// Whether admitting it may take long enough to hold up other work on the same thread.
    pub fn is_costly(&self) -> bool {
        self.clone().into_model().is_costly()
    }
}

impl WatchFrame {
    /// The `after_seq` that resumes after this frame, if the frame moves it on.
    pub fn resume_point(&self) -> Option<u64> {
        self.clone().into_model().resume_point()
    }
}

impl Part {
    /// It waits for a person.
    pub fn is_waiting(&self) -> bool {
        self.state.is_some_and(model::PartState::is_waiting)
    }

    /// What a reader must be told so as not to take this for an ordinary call.
    pub fn oversight_note(&self) -> Option<&'static str> {
        oversight::note(&self.attributes)
    }
}

// These change a view in place. Going through the model would copy all of it for each event.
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
        let Update { event, change } = update;
        self.last_seq = event.seq;
        self.turn = event.turn;
        self.awaiting_human = change.awaiting_human;
        self.resume_due = change.resume_due;
        if let Some(part) = change.part {
            match self.part_mut(part.part) {
                Some(known) => *known = part,
                None => self.parts.push(part),
            }
        }
        if let Some(delta) = change.delta
            && let Some(part) = self.part_mut(delta.part)
        {
            part.text.get_or_insert_default().push_str(&delta.text);
        }
        change.turns.into_iter().for_each(|turn| self.merge_turn(turn));
        if let Some(settings) = change.settings {
            self.settings = settings;
        }
        match event.data {
            Data::SessionClosed(_) => self.closed = true,
            Data::Feedback(_) | Data::ToolRequested(_) => self.meta_events.push(event),
            _ => {}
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
