//! `interlog show`

use futures_util::TryStreamExt;
use interlog_client::api::{Api, Frames};
use interlog_core::analysis::family_tree;
use interlog_core::model::{
    GetSessionRequest, ListPendingRequest, ListSessionsRequest, Reason, Result, Time,
};

use super::sessions::standing;
use crate::connection::Connection;
use crate::damage::past_damage;
use crate::groups;
use crate::output::{self, Transcript, clip, count, paint, part, safe, style};

const DEEPEST_INDENT: usize = 16;

#[derive(clap::Args)]
#[command(
    after_help = "It prints the session's turns and parts, the number of its events, and its subagents with what \
waits in each. With --at or --json it lists no subagents."
)]
pub struct Args {
    /// The session
    session: String,
    /// As of this event, or of a time: a date (UTC), RFC 3339, or an age such as 2h
    #[arg(long, value_name = "SEQ|TIME", value_parser = moment)]
    at: Option<Moment>,
    /// Print the view as one JSON object, with nothing cut short
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy)]
enum Moment {
    Seq(u64),
    Time(Time),
}

fn moment(text: &str) -> Result<Moment, String> {
    text.parse().map(Moment::Seq).or_else(|_| crate::flags::time(text).map(Moment::Time))
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let client = args.connection.client()?;
    let at_seq = match args.at {
        None => None,
        Some(Moment::Seq(seq)) => Some(seq),
        Some(Moment::Time(time)) => Some(seq_at(&client, &args.session, time).await?),
    };
    let mut view = client.view(&args.session, at_seq).await?;
    if args.json {
        return output::json(&view);
    }
    if at_seq.is_none() {
        groups::regroup(&client, &mut view.parts).await;
    }
    Transcript::view(&view)?;
    // They are listed as they are now, which would not fit a view of the past.
    if at_seq.is_none() { print_subagents(&client, &args.session).await } else { Ok(()) }
}

async fn print_subagents(client: &Api, session: &str) -> anyhow::Result<()> {
    let root = Some(session.to_owned());
    let family =
        match all(client.sessions(ListSessionsRequest { root: root.clone(), ..Default::default() })).await {
            // A guest sees one session, and no list.
            Err(error) if error.reason == Reason::PermissionDenied => return Ok(()),
            family => family_tree(session, family?),
        };
    if family.is_empty() {
        return Ok(());
    }
    let waiting = all(client.pending(ListPendingRequest { root, ..Default::default() })).await?;
    output::line(format_args!("\n{}", paint(style::NAME, "Subagents")))?;
    for (depth, info) in &family {
        let (margin, (state, colour)) = ("  ".repeat(*depth.min(&DEEPEST_INDENT)), standing(info));
        let title = info.title.as_ref().map(|title| format!(" · {}", clip(title, 60))).unwrap_or_default();
        let facts = paint(style::DIM, format!(" · {}{title}", count(info.last_seq, "event")));
        output::line(format_args!(
            "{margin}{}  {}{facts}",
            paint(style::NAME, safe(&info.session)),
            paint(colour, state)
        ))?;
        for asked in waiting.iter().filter(|part| part.session == info.session) {
            let kind = paint(style::WAITING, part::kind(asked));
            output::line(format_args!(
                "{margin}{}{kind} {}",
                part::number(asked.part),
                part::subject(asked)
            ))?;
        }
    }
    Ok(())
}

/// Damage to a subagent must not fail the view of its parent.
async fn all<T>(mut items: Frames<T>) -> Result<Vec<T>> {
    let (mut all, mut damage) = (Vec::new(), None);
    while let Some(item) = past_damage(items.try_next().await, &mut damage)? {
        all.push(item);
    }
    damage.into_iter().for_each(|error| output::report(&error.into()));
    Ok(all)
}

async fn seq_at(client: &Api, session: &str, time: Time) -> anyhow::Result<u64> {
    let request = GetSessionRequest {
        session: session.into(),
        at_time: Some(time),
        limit: Some(1),
        ..Default::default()
    };
    Ok(client.get_session(request).await?.last_seq)
}
