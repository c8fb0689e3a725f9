//! A session as people read it: whole, or event by event.

use std::collections::HashMap;

use interlog_core::model::{
    CallProgress, Data, Event, Imported, PartKind, ProgressDelta, Settings, Turn, Update, View,
};

use super::part::{self, indented};
use super::widget::{self, QUOTE};
use super::{count, line, paint, print, safe, safe_lines, style, used};

/// A call whose message stays the same has its amounts printed this often at most.
const STATUS_EVERY_MS: u64 = 1_000;

/// Prints a session, and keeps streamed text flowing on its line.
#[derive(Default)]
pub struct Transcript {
    /// The part whose text or output is at the end of the unfinished last line.
    flowing: Option<u64>,
    /// The import that the reader has been told of.
    imported: Option<Imported>,
    /// For each running call, the last status that was printed.
    statuses: HashMap<u64, CallProgress>,
}

impl Transcript {
    /// Prints a whole view.
    pub fn view(view: &View) -> anyhow::Result<()> {
        line(title(view))?;
        let mut parts = view.parts.iter().peekable();
        let mut notes = view.meta_events.iter().peekable();
        let mut turns = view.turns.iter().peekable();
        loop {
            let next_part = parts.peek().map(|part| (part.turn, part.part));
            let next_note = notes.peek().map(|event| (event.turn, event.seq));
            let next = next_part.into_iter().chain(next_note).min();
            if let Some(turn) = turns.next_if(|turn| next.is_none_or(|(number, _)| turn.turn <= number)) {
                line(turn_heading(turn))?;
            } else if let Some(part) = parts.next_if(|_| next == next_part) {
                line(part::card(part))?;
                let Settings { title, labels, .. } = &view.settings;
                part::alterations(part, title.as_deref(), labels).into_iter().try_for_each(line)?;
            } else if let Some(event) = notes.next() {
                remark(event).map_or(Ok(()), line)?;
            } else {
                return Ok(());
            }
        }
    }

    /// Prints what one event did.
    pub fn update(&mut self, Update { event, change, .. }: &Update) -> anyhow::Result<()> {
        if let Some(imported) = change.imported.as_ref().filter(|_| change.imported != self.imported) {
            self.finish()?;
            line(paint(style::WAITING, safe(&format!("! This session was {imported}."))))?;
            self.imported = Some(imported.clone());
        }
        if let Some(ProgressDelta { part, progress, .. }) = &change.progress {
            return self.progress(*part, progress);
        }
        change.part.iter().for_each(|part| drop(self.statuses.remove(&part.part)));
        let text = match (&event.data, &change.part) {
            (Data::Text(text), opened) => {
                let number = event.part.unwrap_or(event.seq);
                let start = || opened.as_ref().map_or_else(|| part::number(number), part::text_start);
                return self.flow(number, start, &part::text_piece(text.channel, &text.delta));
            }
            (Data::TurnStarted(started), _) => {
                Some(turn_heading(&Turn { turn: event.turn, text: started.text.clone(), ..Turn::default() }))
            }
            (Data::RenderHint(_), _) => None,
            (_, Some(part)) if event.opens_part() || (event.ruling().edited && part.is_waiting()) => {
                Some(part::card(part))
            }
            (_, Some(part)) if part.kind != PartKind::Text => Some(part::outcome(part)),
            _ => remark(event),
        };
        text.map_or(Ok(()), |text| self.finish().and_then(|()| line(text)))
    }

    /// Ends an unfinished line.
    pub fn finish(&mut self) -> anyhow::Result<()> {
        self.flowing.take().map_or(Ok(()), |_| line(""))
    }

    fn progress(&mut self, number: u64, report: &CallProgress) -> anyhow::Result<()> {
        for piece in report.output.split_inclusive('\n') {
            let shown = paint(style::DIM, safe_lines(piece.trim_end_matches(['\r', '\n'])));
            self.flow(number, || part::number(number) + &paint(style::DIM, QUOTE), &shown)?;
            if piece.ends_with('\n') {
                self.finish()?;
            }
        }
        let is_news = self.statuses.get(&number).is_none_or(|last| {
            last.message != report.message
                || (last.done, last.total) != (report.done, report.total)
                    && report.updated_at.millis_since(last.updated_at) >= STATUS_EVERY_MS
        });
        let Some(status) = widget::status(report).filter(|_| is_news) else { return Ok(()) };
        self.statuses.insert(number, CallProgress { output: String::new(), ..report.clone() });
        self.finish().and_then(|()| line(part::number(number) + &status))
    }

    fn flow(&mut self, number: u64, start: impl FnOnce() -> String, piece: &str) -> anyhow::Result<()> {
        if self.flowing != Some(number) {
            self.finish()?;
            print(&start())?;
            self.flowing = Some(number);
        }
        print(piece)
    }
}

fn title(view: &View) -> String {
    let settings = &view.settings;
    let facts = [
        settings.title.as_ref().map(|_| view.session.clone()),
        Some(count(view.last_seq, "event")),
        view.imported.as_ref().map(ToString::to_string),
        settings.parent.as_ref().map(|parent| format!("subagent of {parent}")),
        settings.requester.as_ref().map(|person| format!("for {person}")),
        settings.mode.as_ref().map(|mode| format!("{mode} mode")),
        settings.headless.then(|| "headless".into()),
        view.awaiting_human.then(|| "waits for a person".into()),
        view.resume_due.then(|| "due to resume".into()),
        view.closed.then(|| "closed".into()),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    let name = settings.title.as_ref().unwrap_or(&view.session);
    format!("{}  {}", paint(style::NAME, safe(name)), paint(style::DIM, safe(&facts)))
}

fn turn_heading(turn: &Turn) -> String {
    let heading = paint(style::NAME, format!("Turn {:<2}", turn.turn));
    let gap = if turn.turn < 10 { "" } else { " " };
    let usage = used(&turn.usage).map(|used| paint(style::DIM, safe(&used)));
    let lines = Vec::from_iter(turn.text.as_deref().map(safe_lines).into_iter().chain(usage));
    format!("\n{heading}{gap}{}", indented(&lines.join("\n")))
}

/// An event that is no part.
fn remark(event: &Event) -> Option<String> {
    let words = match &event.data {
        Data::Feedback(feedback) => {
            let tool = feedback.tool.as_ref().map(|tool| format!(" on {tool}")).unwrap_or_default();
            with_reason(format!("feedback{tool}, {}", feedback.rating), feedback.note.as_ref())
        }
        Data::ToolRequested(wish) => {
            with_reason(format!("tool requested, {}", wish.name), Some(&wish.description))
        }
        Data::TurnEnded(ended) => {
            let usage = used(&ended.usage).map(|used| format!(" · {used}")).unwrap_or_default();
            with_reason("turn ended".into(), ended.reason.as_ref()) + &usage
        }
        Data::SessionClosed(closed) => with_reason("session closed".into(), closed.reason.as_ref()),
        Data::SessionConfigured(settings) => {
            with_reason("session configured".into(), settings.title.as_ref())
        }
        Data::Unrecognized(_) => format!("{} (upgrade interlog to see more)", event.data.type_name()),
        Data::TurnStarted(_)
        | Data::Text(_)
        | Data::RenderHint(_)
        | Data::ToolStarted(_)
        | Data::ToolClaimed(_)
        | Data::ToolProgress(_)
        | Data::ToolEnded(_)
        | Data::Elicitation(_)
        | Data::Answer(_)
        | Data::ApprovalRevoked(_)
        | Data::PartClosed(_) => return None,
    };
    Some(part::number(event.seq) + &paint(style::DIM, safe(&words)))
}

fn with_reason(what: String, reason: Option<&String>) -> String {
    reason.map(|reason| format!("{what}: {reason}")).unwrap_or(what)
}
