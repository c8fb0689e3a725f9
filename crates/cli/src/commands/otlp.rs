//! `interlog otlp`

use std::time::Duration;

use anyhow::anyhow;
use bytesize::ByteSize;
use interlog_bridges::otlp::{Collector, Config, Error, Exporter, Hold, Protocol};
use interlog_core::model::{Origin, Reason};
use tracing::level_filters::LevelFilter;

use super::serve::logs;
use crate::connection::Connection;
use crate::flags;
use crate::interrupt::Interrupts;

#[derive(clap::Args)]
#[command(after_help = "The standard OTEL_EXPORTER_OTLP_* variables apply, as do OTEL_SERVICE_NAME and \
    OTEL_RESOURCE_ATTRIBUTES. Flags beat them. Put the collector's credentials in OTEL_EXPORTER_OTLP_HEADERS.")]
pub struct Args {
    /// The collector's base URL [default: http://localhost:4318, or port 4317 for gRPC]
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
    /// `grpc` or `http/protobuf` [default: http/protobuf]
    #[arg(long)]
    protocol: Option<Protocol>,
    /// The name of this exporter's place in the feed [default: the prefix, then `otlp`]
    #[arg(long, value_name = "NAME")]
    checkpoint: Option<String>,
    /// Start at the `beginning` or `now`, unless the checkpoint says where
    #[arg(long, value_name = "ORIGIN", default_value = "beginning")]
    from: Origin,
    /// Only sessions whose name starts with this
    #[arg(long, default_value = "", hide_default_value = true)]
    prefix: String,
    /// Include arguments, results and answers. Takes --reader-token beside a telemetry token, or an admin's
    #[arg(long)]
    values: bool,
    /// With --values, the token that reads the feed
    #[arg(long, env = "INTERLOG_READER_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    reader_token: Option<String>,
    /// Send a span unfinished once it has been open this long
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = flags::duration)]
    hold: Duration,
    /// Send a span unfinished once this many events have come since it opened
    #[arg(long, value_name = "COUNT", default_value_t = 1_000_000)]
    hold_events: u64,
    /// Send the oldest spans unfinished while the open ones take more memory than this
    #[arg(long, value_name = "SIZE", default_value = "128MiB")]
    hold_bytes: ByteSize,
    /// Go on without spans that the collector calls invalid or too large, rather than stop
    #[arg(long)]
    skip_rejected: bool,
    /// Stop once everything stored has been read. Open spans wait for the next run
    #[arg(long)]
    no_follow: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    logs::init(LevelFilter::INFO);
    let exporter = exporter(args)?;
    let stop = Interrupts::catch()?.into_token();
    exporter.run(&stop).await.map_err(|error| match error {
        Error::Ledger(error) if error.reason == Reason::PermissionDenied => anyhow!(
            "{}. The exporter takes a telemetry token, and with --values a reader's in INTERLOG_READER_TOKEN \
             as well. If a token has a prefix, pass it as --prefix",
            error.message
        ),
        Error::Ledger(error) => error.into(),
        other => other.into(),
    })
}

fn exporter(args: Args) -> anyhow::Result<Exporter> {
    let variable = |name: &str| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned());
    let mut collector = Collector::new(Config::read(args.endpoint.as_deref(), args.protocol, &variable)?)?;
    (collector.skip_rejected, collector.show_remarks) = (args.skip_rejected, !args.values);
    let mut ledger = args.connection.builder();
    if args.connection.retry_for.is_none() && !args.no_follow {
        ledger = ledger.retry_time(Duration::MAX);
    }
    let checkpoints = ledger.clone().build()?;
    let feed = match args.reader_token.filter(|token| args.values && !token.is_empty()) {
        Some(token) => ledger.token(token).build()?,
        None => checkpoints.clone(),
    };
    let bytes = args.hold_bytes.as_u64().try_into().unwrap_or(usize::MAX);
    Ok(Exporter {
        feed,
        checkpoints,
        collector,
        checkpoint: args.checkpoint.unwrap_or_else(|| format!("{}otlp", args.prefix)),
        from: args.from,
        session_prefix: args.prefix,
        include_values: args.values,
        hold: Hold { time: args.hold, events: args.hold_events, bytes },
        follow: !args.no_follow,
    })
}
