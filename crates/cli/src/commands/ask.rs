//! `interlog ask`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail};
use interlog_client::{Api, Question, Reply};
use interlog_core::model::{
    Audience, CheckFormRequest, Elicitation, Json, NewEvent, PartClosed, PartState, Reason,
};
use serde_json::json;
use uuid::Uuid;

use crate::connection::Connection;
use crate::interrupt::{Interrupt, Interrupts};
use crate::output::{self, paint, part, safe_json, safe_lines, style};
use crate::responder::warn;
use crate::{flags, values};

const AFTER_HELP: &str = "The link and any of the form's warnings go to stderr. The answer goes to stdout: the text or \
the choice as it was given, `yes`, or a form's JSON.

With --id, a rerun waits for the same question or gets its outcome, whatever that was; to ask afresh, use a new id. \
Ctrl-C withdraws the question. So does SIGTERM, except with --id, so that a restarted job finds its question still open.

Exit codes:
    0  answered, or confirmed         5  expired
    1  error                          6  withdrawn or superseded
    2  wrong usage                    7  the session is headless
    3  declined                       8  no UI could show it
    4  dismissed                    130  Ctrl-C (143 for SIGTERM)

Examples:
  interlog ask --confirm 'Deploy to production?' --expires-in 1h --id \"deploy-$SHA\" && ./deploy
  region=$(interlog ask 'Which region?' --choice eu --choice us)
  interlog ask 'Release details' --schema release.json | jq .version";
const WITHDRAW_TIME: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// What to ask. With no flag to say otherwise, the answer is free text
    question: String,
    /// Ask for a yes or a no
    #[arg(long, group = "kind")]
    confirm: bool,
    /// Ask for one of these. Repeat it for each choice
    #[arg(long = "choice", value_name = "TEXT", group = "kind")]
    choices: Vec<String>,
    /// Ask for a form with the fields of this JSON Schema; the answer is a JSON object
    #[arg(long, value_name = "FILE", group = "kind")]
    schema: Option<PathBuf>,
    /// Let a guest who is the session's requester see it and answer it
    #[arg(long, requires = "session")]
    for_requester: bool,
    /// Let the question expire after this long, such as 90s or 2h
    #[arg(long, visible_alias = "deadline", value_name = "DURATION", value_parser = flags::duration)]
    expires_in: Option<Duration>,
    /// Makes a rerun safe: it waits for the same question, or gets the answer already given
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    id: Option<String>,
    /// The session to ask in [default: ask-ID]
    #[arg(long)]
    session: Option<String>,
    /// Print the whole part as JSON, whatever the outcome
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

struct Asking {
    client: Api,
    session: String,
    event: NewEvent,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = args.connection.client_of_program()?;
    let audience = args.for_requester.then_some(Audience::Requester);
    let question = Elicitation { call_id: "ask".into(), audience, ..args.question()?.into() };
    check(&client, &question).await?;
    let id = args.id.clone().unwrap_or_else(|| Uuid::now_v7().to_string());
    let session = args.session.clone().unwrap_or_else(|| format!("ask-{id}"));
    let asking = Asking { client, session, event: NewEvent::with_id(format!("ask:{id}"), question) };
    let mut interrupts = Interrupts::catch()?;
    let reply = tokio::select! {
        reply = asking.reply() => reply?,
        interrupt = interrupts.next() => {
            // A job that is stopped and run again with its id should find its question still open.
            if interrupt == Interrupt::CtrlC || args.id.is_none() {
                interrupts.or(asking.withdraw()).await.context("the question may still be open")?;
            }
            return Ok(interrupt.exit_code().into());
        }
    };
    // The exit code is the verdict, so a closed pipe must not turn it into success.
    args.print(&reply).or_else(output::unless_closed)?;
    Ok(exit_code(reply.details().state).into())
}

const fn exit_code(state: Option<PartState>) -> u8 {
    match state {
        Some(PartState::Submitted) => 0,
        Some(PartState::Declined) => 3,
        Some(PartState::Cancelled) => 4,
        Some(PartState::Expired) => 5,
        Some(PartState::Withdrawn | PartState::Superseded) => 6,
        Some(PartState::Unavailable) => 7,
        Some(PartState::Degraded | PartState::NotHandled) => 8,
        _ => 1,
    }
}

/// A script's faulty question is its author's mistake, to be reported and not recorded.
async fn check(client: &Api, question: &Elicitation) -> anyhow::Result<()> {
    let payload = question.payload.clone().unwrap_or_else(Json::empty_object);
    let checked = client.check_form(CheckFormRequest { kind: Some(question.kind), payload }).await?;
    checked.form.iter().flat_map(|form| &form.warnings).for_each(|warning| warn(warning));
    checked.error.map_or(Ok(()), |fault| bail!("nothing was asked: {fault}"))
}

impl Asking {
    async fn open(&self) -> anyhow::Result<u64> {
        match self.client.append_event(&self.session, self.event.clone()).await {
            Err(error) if error.reason == Reason::IdConflict => Err(error)
                .context("this --id was used for another question or deadline, or with another token"),
            opened => Ok(opened?.seq),
        }
    }

    async fn reply(&self) -> anyhow::Result<Reply> {
        let reply = self.client.session(&self.session).reply(self.open().await?).await?;
        if reply.details().is_waiting() {
            let link = paint(style::ACCENT, reply.link());
            output::note(format_args!("Waiting for an answer at {link} or in `interlog inbox`."));
        }
        Ok(reply.wait().await?)
    }

    /// Opens it again first, since the interrupt may have come before the ledger's reply.
    async fn withdraw(&self) -> anyhow::Result<()> {
        let withdraw = async {
            let (part, reason) = (self.open().await?, Some("the script was interrupted".into()));
            match self
                .client
                .record(&self.session, PartClosed { reason, ..PartClosed::new(part, PartState::Withdrawn) })
                .await
            {
                Ok(_) => output::note("The question was withdrawn."),
                Err(error) if error.reason == Reason::AlreadySettled => {
                    output::note("It was already settled.")
                }
                Err(error) => return Err(error.into()),
            }
            Ok(())
        };
        tokio::time::timeout(WITHDRAW_TIME, withdraw).await.context("the ledger did not reply")?
    }
}

impl Args {
    fn question(&self) -> anyhow::Result<Question> {
        let question = if let Some(file) = &self.schema {
            Question::form(&self.question, &read_schema(file)?)
        } else if !self.choices.is_empty() {
            let answer = json!({ "type": "string", "title": "Answer", "enum": self.choices });
            let schema =
                json!({ "type": "object", "properties": { "answer": answer }, "required": ["answer"] });
            Question::form(&self.question, &Json::of(&schema)?)
        } else if self.confirm {
            Question::confirm(&self.question)
        } else {
            Question::prompt(&self.question, &[])
        };
        Ok(self.expires_in.into_iter().fold(question, Question::expires_in))
    }

    fn print(&self, reply: &Reply) -> anyhow::Result<()> {
        if self.json {
            return output::json(reply.details());
        }
        let Some(content) = reply.content() else {
            let reason =
                reply.details().reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            output::note(safe_lines(&format!("No answer: {}{reason}", part::winner(reply.details()))));
            return Ok(());
        };
        let answer = match values::entries(Some(&content)).pop() {
            _ if self.schema.is_some() => safe_json(content.as_str()),
            _ if self.confirm => "yes".into(),
            Some((_, choice)) => choice.to_plain_text(),
            None => content.to_plain_text(),
        };
        // A script gets the answer exactly as it was given.
        if std::io::stdout().is_terminal() {
            output::line(safe_lines(&answer))
        } else {
            output::verbatim(&answer)
        }
    }
}

fn read_schema(file: &Path) -> anyhow::Result<Json> {
    let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    text.trim_start_matches('\u{feff}')
        .parse()
        .with_context(|| format!("{} is not valid JSON", file.display()))
}
