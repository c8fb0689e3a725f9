//! The limits of a server, each as a flag and a variable.

use bytesize::ByteSize;
use clap::builder::RangedU64ValueParser;
use interlog_core::json::MAX_DEPTH;
use interlog_engine::{Config, TokenLimits};

const DEFAULT: interlog_core::Limits = interlog_core::Limits::DEFAULT;

/// Open files that connections may not have. The store stops for good if it cannot start a segment.
const OTHER_FILES: u64 = 192 + crate::runtimes::OPEN_FILES;

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// Bytes in a name
    #[arg(long, env = "INTERLOG_MAX_NAME_BYTES", value_name = "N", default_value_t = DEFAULT.name_bytes, value_parser = from(36))]
    max_name_bytes: usize,
    /// The size of one event
    #[arg(long, env = "INTERLOG_MAX_EVENT_BYTES", value_name = "SIZE", default_value_t = size(DEFAULT.event_bytes))]
    max_event_bytes: ByteSize,
    /// Events in one batch, at most 10000
    #[arg(long, env = "INTERLOG_MAX_BATCH_EVENTS", value_name = "N", default_value_t = DEFAULT.batch_events)]
    #[arg(value_parser = from(1).range(..=interlog_core::Limits::MOST_BATCH_EVENTS as u64))]
    max_batch_events: usize,
    /// The size of one batch
    #[arg(long, env = "INTERLOG_MAX_BATCH_BYTES", value_name = "SIZE", default_value_t = size(DEFAULT.batch_bytes))]
    max_batch_bytes: ByteSize,
    /// Nesting of a JSON value, at most 128
    #[arg(long, env = "INTERLOG_MAX_JSON_DEPTH", value_name = "N", default_value_t = DEFAULT.json_depth)]
    #[arg(value_parser = from(1).range(..=MAX_DEPTH as u64))]
    max_json_depth: usize,
    /// Fields in a form
    #[arg(long, env = "INTERLOG_MAX_FORM_FIELDS", value_name = "N", default_value_t = DEFAULT.form_fields)]
    max_form_fields: usize,
    /// Choices in a field
    #[arg(long, env = "INTERLOG_MAX_FIELD_CHOICES", value_name = "N", default_value_t = DEFAULT.field_choices)]
    max_field_choices: usize,
    /// Events in a session. Those that settle or close always fit
    #[arg(long, env = "INTERLOG_MAX_SESSION_EVENTS", value_name = "N", default_value_t = DEFAULT.session_events)]
    max_session_events: u64,
    /// Parts of a session that wait for a person or a claim
    #[arg(long, env = "INTERLOG_MAX_WAITING_PARTS", value_name = "N", default_value_t = DEFAULT.waiting_parts)]
    max_waiting_parts: usize,
    /// The size of one text part
    #[arg(long, env = "INTERLOG_MAX_TEXT_BYTES", value_name = "SIZE", default_value_t = size(DEFAULT.text_bytes))]
    max_text_bytes: ByteSize,
    /// Items in one page
    #[arg(long, env = "INTERLOG_MAX_PAGE_ITEMS", value_name = "N", default_value_t = DEFAULT.page_items, value_parser = from(1))]
    max_page_items: usize,
    /// The size of one page
    #[arg(long, env = "INTERLOG_MAX_PAGE_BYTES", value_name = "SIZE", default_value_t = size(DEFAULT.page_bytes))]
    max_page_bytes: ByteSize,
    /// Milliseconds in one wait
    #[arg(long, env = "INTERLOG_MAX_WAIT_MS", value_name = "N", default_value_t = DEFAULT.wait_ms)]
    max_wait_ms: u64,
    /// Events that one token may send in a second
    #[arg(long, env = "INTERLOG_MAX_TOKEN_RATE", value_name = "N", default_value_t = TokenLimits::DEFAULT.events_per_second)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    max_token_rate: u64,
    /// Parts that one token has opened, in all sessions, and that wait for a person
    #[arg(long, env = "INTERLOG_MAX_TOKEN_WAITING_PARTS", value_name = "N", default_value_t = TokenLimits::DEFAULT.waiting_parts)]
    max_token_waiting_parts: usize,
    /// Open streams and waits
    #[arg(long, env = "INTERLOG_MAX_STREAMS", value_name = "N", default_value_t = Config::DEFAULT.max_streams)]
    max_streams: usize,
    /// Open connections. The system's limit on open files can lower it
    #[arg(long, env = "INTERLOG_MAX_CONNECTIONS", value_name = "N", default_value_t = 20_000, value_parser = from(1))]
    max_connections: usize,
    /// Memory for requests that are being read, and as much for batches that wait for the writer
    #[arg(long, env = "INTERLOG_MAX_QUEUE_BYTES", value_name = "SIZE", default_value_t = size(Config::DEFAULT.queue_bytes))]
    max_queue_bytes: ByteSize,
    /// Memory for the state of sessions
    #[arg(long, env = "INTERLOG_CACHE_BYTES", value_name = "SIZE", default_value_t = size(Config::DEFAULT.cache_bytes))]
    cache_bytes: ByteSize,
}

impl Limits {
    pub fn engine(&self) -> Config {
        let bytes = |size: ByteSize| usize::try_from(size.as_u64()).unwrap_or(usize::MAX);
        let limits = interlog_core::Limits {
            name_bytes: self.max_name_bytes,
            event_bytes: bytes(self.max_event_bytes),
            batch_events: self.max_batch_events,
            batch_bytes: bytes(self.max_batch_bytes),
            json_depth: self.max_json_depth,
            form_fields: self.max_form_fields,
            field_choices: self.max_field_choices,
            session_events: self.max_session_events,
            waiting_parts: self.max_waiting_parts,
            text_bytes: bytes(self.max_text_bytes),
            page_items: self.max_page_items,
            page_bytes: bytes(self.max_page_bytes),
            wait_ms: self.max_wait_ms,
        };
        let (cache_bytes, queue_bytes) = (bytes(self.cache_bytes), bytes(self.max_queue_bytes));
        Config { limits, cache_bytes, queue_bytes, max_streams: self.max_streams, ..Config::DEFAULT }
    }

    pub fn of_tokens(&self) -> TokenLimits {
        let mut limits = TokenLimits::DEFAULT;
        (limits.events_per_second, limits.waiting_parts) =
            (self.max_token_rate, self.max_token_waiting_parts);
        limits
    }

    /// Raises the limit on open files as far as need be and allowed, and returns the connections that fit.
    pub fn connections(&self) -> usize {
        let wanted = (self.max_connections as u64).saturating_add(OTHER_FILES);
        let files = rlimit::increase_nofile_limit(wanted).unwrap_or(wanted).min(wanted);
        let fitting = files.saturating_sub(OTHER_FILES).max(1) as usize;
        if fitting < self.max_connections {
            tracing::info!(connections = fitting, "the limit on open files lowers --max-connections");
        }
        fitting
    }
}

const fn size(bytes: usize) -> ByteSize {
    ByteSize::b(bytes as u64)
}

fn from(least: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least..=u64::from(u32::MAX))
}
