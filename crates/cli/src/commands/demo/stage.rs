//! The moves of the demo's agent. Each goes through the public client and is narrated in the terminal.

use std::time::Duration;

use interlog_client::{Api, Call, DEFAULT_SERVER, Question, Reply, RunError, Turn};
use interlog_core::model::{
    Action, Answer, Channel, Data, Json, NewEvent, Part, PartKind, PartState, Reason, RenderHint,
    SessionConfigured, Text, TurnStarted,
};
use uuid::Uuid;

use crate::output::part::{self, MARGIN};
use crate::output::{self, paint, safe, shell_word, style};
use crate::values;

/// What all the demo's sessions share.
#[derive(Clone)]
pub struct Theatre {
    pub client: Api,
    /// A script answers in place of a person.
    pub auto: bool,
    /// The time between two words. Zero where nobody watches.
    pub beat: Duration,
}

/// One turn of one of the demo's sessions.
pub struct Stage {
    pub theatre: Theatre,
    pub turn: Turn,
}

/// An answer that fits: offered to the person as a command, and given by the scripted responder.
#[derive(Clone, Copy)]
pub enum Suggestion {
    Accept,
    Content(&'static str),
    Option(&'static str),
}

impl Theatre {
    /// Configures a session, if there are settings, and starts a turn in it.
    pub async fn enter(
        &self,
        session: &str,
        settings: Option<SessionConfigured>,
        message: &str,
    ) -> anyhow::Result<Stage> {
        let session = self.client.session(session);
        if let Some(settings) = settings {
            self.client.record(session.name(), settings).await?;
        }
        let start = TurnStarted { text: Some(message.into()), supersede: true, ..TurnStarted::default() };
        let turn = session.start_turn(&Uuid::now_v7().to_string(), start).await?;
        let heading = paint(style::NAME, format!("{}, turn {}", session.name(), turn.number()));
        output::line(format_args!("\n{heading}  {message}"))?;
        Ok(Stage { theatre: self.clone(), turn })
    }

    pub async fn pause(&self, beats: u32) {
        if !self.beat.is_zero() {
            tokio::time::sleep(self.beat * beats).await;
        }
    }
}

impl Stage {
    pub fn session(&self) -> &str {
        self.turn.session().name()
    }

    /// A word from the demo itself, not from its agent.
    pub fn aside(&self, text: &str) -> anyhow::Result<()> {
        output::line(format_args!("{MARGIN}{}", paint(style::ACCENT, format!("» {text}"))))
    }

    pub async fn say(&self, text: &str) -> anyhow::Result<()> {
        self.stream(None, text).await
    }

    pub async fn think(&self, text: &str) -> anyhow::Result<()> {
        self.stream(Some(Channel::Reasoning), text).await
    }

    async fn stream(&self, channel: Option<Channel>, text: &str) -> anyhow::Result<()> {
        let message_id = Uuid::now_v7().to_string();
        let words: Vec<_> = text.split_inclusive(' ').collect();
        for (index, delta) in words.chunks(3).map(<[&str]>::concat).enumerate() {
            let shown = part::text_piece(channel, &delta);
            let stored = self
                .turn
                .append(NewEvent::new(Text {
                    message_id: message_id.clone(),
                    delta,
                    channel,
                    ..Text::default()
                }))
                .await?;
            if index == 0 {
                let opened = Part { part: stored.seq, kind: PartKind::Text, channel, ..Part::default() };
                output::print(&part::text_start(&opened))?;
            }
            output::print(&shown)?;
            self.theatre.pause(3).await;
        }
        output::line("")
    }

    /// Appends an event that is no part.
    pub async fn note(&self, data: impl Into<Data>, aside: &str) -> anyhow::Result<()> {
        self.turn.append(NewEvent::new(data)).await?;
        self.aside(aside)
    }

    /// A call that needs nobody, with a hint for the kind of widget that shows its result.
    pub async fn call(
        &self,
        tool: &str,
        args: &str,
        kind: Option<&str>,
        result: Result<&str, &str>,
    ) -> anyhow::Result<Part> {
        let call = self.turn.start(Call::new(tool, &Json::or_string(args))?).await?;
        let number = call.details().part;
        if let Some(kind) = kind {
            let render =
                values::object([("kind".into(), Json::string(kind)), ("of".into(), Json::string("output"))]);
            self.turn
                .append(NewEvent::new(RenderHint { part: Some(number), ..RenderHint::new(render) }))
                .await?;
        }
        let work = |_: Json, _| async {
            self.theatre.pause(12).await;
            result.map(Json::or_string)
        };
        ended(call.run(work).await)?;
        self.show(number, part::card).await
    }

    /// A call that a person approves or fulfils. Its result, unless it never ran.
    pub async fn gated(
        &self,
        call: impl Into<Call>,
        suggestion: Suggestion,
        work: impl FnOnce(Json) -> Result<Json, String>,
    ) -> anyhow::Result<Option<Json>> {
        let call = self.turn.start(call).await?;
        let (number, open) = (call.details().part, call.details().state.is_some_and(PartState::is_open));
        self.invite(call.details(), Some(suggestion)).await?;
        let result = ended(call.run(|args, _| async { work(args) }).await)?;
        if open {
            self.show(number, part::outcome).await?;
        }
        Ok(result)
    }

    /// Asks and waits. With no suggestion, the scripted responder leaves it alone.
    pub async fn ask(
        &self,
        question: impl Into<Question>,
        suggestion: Option<Suggestion>,
    ) -> anyhow::Result<Reply> {
        let reply = self.turn.post(question).await?;
        self.invite(reply.details(), suggestion).await?;
        let waited = reply.details().is_waiting();
        let reply = reply.wait().await?;
        if waited {
            output::line(part::outcome(reply.details()))?;
        }
        Ok(reply)
    }

    pub async fn show(&self, number: u64, words: fn(&Part) -> String) -> anyhow::Result<Part> {
        let part = self.theatre.client.part(self.session(), number).await?;
        output::line(words(&part))?;
        Ok(part)
    }

    /// Shows a part and, if it waits, how to answer it.
    pub async fn invite(&self, asked: &Part, suggestion: Option<Suggestion>) -> anyhow::Result<()> {
        output::line(part::card(asked))?;
        let client = &self.theatre.client;
        let Some(suggestion) = suggestion.filter(|_| asked.is_waiting()) else { return Ok(()) };
        if self.theatre.auto {
            self.aside("The scripted responder answers, in place of a person.")?;
            self.theatre.pause(25).await;
            return match client.record(self.session(), suggestion.answer(asked.part)).await {
                Err(error) if error.reason != Reason::AlreadySettled => Err(error.into()),
                _ => Ok(()),
            };
        }
        let server = server_flag(client);
        let command =
            format!("interlog answer {} {} {}{server}", self.session(), asked.part, suggestion.flags(asked));
        output::line(format_args!(
            "{MARGIN}{}",
            paint(style::WAITING.bold(), "Waiting for you. Answer in any of these:")
        ))?;
        [client.part_link(self.session(), asked.part), format!("interlog inbox{server}"), command]
            .iter()
            .try_for_each(|way| output::line(format_args!("{MARGIN}  {}", paint(style::ACCENT, safe(way)))))
    }
}

/// What a command needs to find the demo's server.
pub fn server_flag(client: &Api) -> String {
    let found = client.server() == DEFAULT_SERVER && std::env::var_os("INTERLOG_SERVER").is_none();
    if found { String::new() } else { format!(" --server {}", shell_word(client.server())) }
}

/// A refusal or a failure is part of the story; trouble with the ledger is not.
pub fn ended(result: Result<Json, RunError>) -> anyhow::Result<Option<Json>> {
    match result {
        Ok(output) => Ok(Some(output)),
        Err(error @ (RunError::Ledger(_) | RunError::Unrecorded { .. })) => Err(error.into()),
        Err(_) => Ok(None),
    }
}

impl Suggestion {
    fn answer(self, part: u64) -> Answer {
        let accept = Answer::new(part, Action::Accept);
        match self {
            Self::Accept => accept,
            Self::Content(json) => Answer { content: Some(Json::or_string(json)), ..accept },
            Self::Option(id) => Answer { option: Some(id.into()), ..accept },
        }
    }

    fn flags(self, asked: &Part) -> String {
        let set = |(name, value): (String, Json)| {
            format!("--set {}", shell_word(&format!("{name}={}", value.to_plain_text())))
        };
        match self {
            Self::Accept if asked.require_confirmation => "--accept --once".into(),
            Self::Accept => "--accept".into(),
            Self::Option(id) => format!("--option {id}"),
            Self::Content(json) if asked.client => format!("--content {}", shell_word(json)),
            Self::Content(json) => values::entries(Some(&Json::or_string(json)))
                .into_iter()
                .map(set)
                .collect::<Vec<_>>()
                .join(" "),
        }
    }
}
