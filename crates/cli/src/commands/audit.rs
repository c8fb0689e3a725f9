//! `interlog audit`

use std::path::PathBuf;

use interlog_core::model::{AuditAction, AuditRecord, ListAuditRequest, Time};

use crate::connection::Connection;
use crate::flags;
use crate::output::{self, Cell, Table, style};
use crate::storage::StorageArgs;

/// A data folder's file is read from its start for each page.
const OFFLINE_PAGE: usize = 100_000;

#[derive(clap::Args)]
pub struct Args {
    /// Only what this token or person did
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// Only this kind of change, such as token_created or signed_in
    #[arg(long)]
    action: Option<AuditAction>,
    /// From this time on: a date (UTC), RFC 3339, or an age such as 2h
    #[arg(long, value_name = "TIME", value_parser = flags::time)]
    since: Option<Time>,
    /// List at most this many, newest first
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Read this data folder, and ask no server
    #[arg(long, value_name = "DIR", conflicts_with = "store")]
    data: Option<PathBuf>,
    /// Read this PostgreSQL database, and ask no server
    #[arg(long, value_name = "URL")]
    store: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let office = match (args.data.clone(), args.store.clone()) {
        (None, None) => None,
        (data, store) => Some(StorageArgs { data: data.unwrap_or_default(), store }.open().await?),
    };
    let (client, mut table) =
        (args.connection.client()?, Table::new(["TIME", "ACTOR", "ACTION", "SUBJECT", "DETAIL"]));
    let (mut next, mut room) = (Some(u64::MAX), args.limit.unwrap_or(usize::MAX));
    while let Some(before) = next.filter(|_| room > 0) {
        let records = match &office {
            Some(office) => office.records(before, OFFLINE_PAGE).await?,
            None => {
                client
                    .list_audit(ListAuditRequest { before: Some(before), ..Default::default() })
                    .await?
                    .records
            }
        };
        next = records.last().map(|oldest| oldest.number);
        for record in records.into_iter().filter(|record| args.wants(record)).take(room) {
            room -= 1;
            if args.json { output::json(&record)? } else { table.row(row(record)) }
        }
    }
    if args.json { Ok(()) } else { table.print_or("No records.") }
}

impl Args {
    /// A record that cannot be read may be any.
    fn wants(&self, record: &AuditRecord) -> bool {
        record.action == AuditAction::Lost
            || self.actor.as_ref().is_none_or(|actor| *actor == record.actor)
                && self.action.is_none_or(|action| action == record.action)
                && self.since.is_none_or(|since| since <= record.time)
    }
}

fn row(AuditRecord { time, actor, action, subject, detail, .. }: AuditRecord) -> [Cell; 5] {
    [
        Cell::styled(time.to_string(), style::DIM),
        Cell::styled(actor, style::NAME),
        Cell::new(action.as_str()),
        Cell::new(subject),
        Cell::new(detail),
    ]
}
