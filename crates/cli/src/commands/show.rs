//! `interlog show`

use interlog_client::Api;
use interlog_core::model::{GetSessionRequest, Time};

use crate::connection::Connection;
use crate::groups;
use crate::output::{self, Transcript};

#[derive(clap::Args)]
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
    Transcript::view(&view)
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
