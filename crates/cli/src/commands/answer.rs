//! `interlog answer`

use anyhow::{anyhow, bail, ensure};
use interlog_core::check_edit;
use interlog_core::model::{Action, Answer, Error, Json, Part, PartKind, Reason};

use crate::connection::Connection;
use crate::output::{self, part};
use crate::values;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("action").args(["accept", "decline", "cancel"])))]
#[command(group(
    clap::ArgGroup::new("decision").required(true).multiple(true)
        .args(["accept", "decline", "cancel", "set", "content", "option"])
))]
#[command(
    after_help = "`interlog show` lists the fields of a waiting part, and prints the number of events, which is the \
seq for --seen-seq. --set gives each value its field's type: 007 stays a string in a text field, yes and no are booleans, \
a choice goes by its value or its label, and an empty value clears an optional field. --set and --content imply \
--accept, except on an approval. An option's kind decides between yes and no.

Without --once an approval is standing, and the command says so; `interlog revoke` takes it back. If another answer came \
first, the command prints the part as it stands, says who settled it, and exits with 1.

Examples:
  interlog answer ticket-42 7 --accept --once --seen-seq 7
  interlog answer ticket-42 7 --accept --set amount=25
  interlog answer ticket-42 7 --decline --message 'Too much'
  interlog answer ticket-42 9 --set notify=yes --set extras=beans --set extras=cups"
)]
pub struct Args {
    /// The session
    session: String,
    /// The part's number, as `interlog pending` lists it
    part: u64,
    /// Submit or approve
    #[arg(long, visible_alias = "approve")]
    accept: bool,
    /// Say no
    #[arg(long, visible_alias = "reject")]
    decline: bool,
    /// Dismiss without deciding
    #[arg(long, visible_alias = "dismiss")]
    cancel: bool,
    /// Fill in a field, or edit an argument of an approval. Repeat a name for a list
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment, conflicts_with_all = ["content", "decline", "cancel"])]
    set: Vec<(String, String)>,
    /// All the fields, all the edited arguments, or a client tool's result
    #[arg(long, value_name = "JSON", value_parser = str::parse::<Json>, conflicts_with_all = ["decline", "cancel"])]
    content: Option<Json>,
    /// Choose this one of an approval's options
    #[arg(long, value_name = "ID")]
    option: Option<String>,
    /// Approve this call alone. Without it, identical calls in the session may reuse the approval
    #[arg(long, conflicts_with_all = ["decline", "cancel"])]
    once: bool,
    /// Accept only if what the part shows has not changed since this event, the last that you saw
    #[arg(long, value_name = "SEQ")]
    seen_seq: Option<u64>,
    /// Words for the model, such as why not
    #[arg(long, short, value_name = "TEXT")]
    message: Option<String>,
    /// With a delegate's token: the person whose answer this is
    #[arg(long, value_name = "PERSON")]
    on_behalf_of: Option<String>,
    /// Print the part as JSON, also when another answer came first
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("expected NAME=VALUE")
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let client = args.connection.client()?;
    let asked = client.part(&args.session, args.part).await?;
    let refusal = match client.record(&args.session, args.answer(&asked)?).await {
        Ok(_) => None,
        Err(error) if error.reason == Reason::AlreadySettled => Some(error),
        Err(error) if error.reason == Reason::StaleAnswer && args.seen_seq.is_none() => {
            bail!("{error}\nRead it with `interlog show`, and give that number of events as --seen-seq")
        }
        Err(error) => return Err(by_field(error)),
    };
    let settled = client.part(&args.session, args.part).await?;
    let printed = if args.json { output::json(&settled) } else { output::line(part::card(&settled)) };
    match refusal {
        Some(error) => bail!("your answer was not recorded: {} ({})", part::winner(&settled), error.reason),
        None => printed,
    }
}

/// One line for each field at fault.
fn by_field(error: Error) -> anyhow::Error {
    if error.reason != Reason::InvalidAnswer || error.fields.is_empty() {
        return error.into();
    }
    let faults: String = error.fields.iter().map(|(name, fault)| format!("\n{name}: {fault}")).collect();
    anyhow!("the answer was refused, and the part still waits ({}){faults}", error.reason)
}

impl Args {
    fn answer(&self, part: &Part) -> anyhow::Result<Answer> {
        let content = if self.set.is_empty() { self.content.clone() } else { Some(self.assigned(part)?) };
        if let Some(edit) = content.as_ref().filter(|edit| part.require_confirmation && edit.is_null()) {
            check_edit(edit).map_err(by_field)?;
        }
        let (option, message, once, seen_seq) =
            (self.option.clone(), self.message.clone(), self.once, self.seen_seq);
        let on_behalf_of = self.on_behalf_of.clone();
        Ok(Answer {
            content,
            option,
            message,
            once,
            seen_seq,
            on_behalf_of,
            ..Answer::new(self.part, self.action(part)?)
        })
    }

    fn action(&self, part: &Part) -> anyhow::Result<Action> {
        Ok(match &self.option {
            _ if self.accept => Action::Accept,
            _ if self.decline => Action::Decline,
            _ if self.cancel => Action::Cancel,
            Some(id) => match part.options.iter().find(|option| &option.id == id) {
                Some(option) if option.kind.allows() => Action::Accept,
                Some(_) => Action::Decline,
                None => {
                    let ids: Vec<_> = part.options.iter().map(|option| option.id.as_str()).collect();
                    bail!("part {} has no option {id:?}; it offers [{}]", part.part, ids.join(", "))
                }
            },
            None if part.require_confirmation => {
                bail!("part {} is an approval; add --accept to approve it with these arguments", part.part)
            }
            None => Action::Accept,
        })
    }

    /// The content that `--set` describes.
    fn assigned(&self, part: &Part) -> anyhow::Result<Json> {
        let args = part.current_args().filter(|_| part.require_confirmation);
        let mut entries = values::entries(args);
        for (name, text) in &self.set {
            let value = match part.fields.iter().find(|field| &field.name == name) {
                Some(field) => {
                    let texts =
                        self.set.iter().filter(|(other, _)| other == name).map(|(_, text)| text.as_str());
                    values::value(field, &texts.collect::<Vec<_>>())
                }
                None if part.kind == PartKind::Tool => {
                    values::argument(args, part.input_schema.as_ref(), name, text)
                }
                None => Json::string(text),
            };
            match entries.iter_mut().find(|(known, _)| known == name) {
                Some((_, old)) => *old = value,
                None => {
                    // A misspelt name would approve the call with the value that was meant to change.
                    let known = !part.require_confirmation || values::declared(part).contains(name);
                    ensure!(
                        known,
                        "the call has no argument {name:?}; to add one, give them all with --content"
                    );
                    entries.push((name.clone(), value));
                }
            }
        }
        Ok(values::object(entries))
    }
}
