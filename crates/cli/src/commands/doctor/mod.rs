//! `interlog doctor`

mod checks;

use std::process::ExitCode;

use interlog_core::model::Role;
use serde::Serialize;

use crate::connection::Connection;
use crate::output::{self, paint, safe, style};

#[derive(clap::Args)]
#[command(
    after_help = "It checks that the server is ready, that it has this command's version and this machine's time, \
that the ledger is not open, that the token works and is not about to expire, and that no notifier is missing or lags. \
It changes nothing.

Exit codes:
  0  all is well
  1  a check failed
  3  there are only warnings"
)]
pub struct Args {
    /// Fail unless the token has this role, such as agent
    #[arg(long, value_parser = Role::of_token)]
    role: Option<Role>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    status: Status,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    cure: Option<String>,
}

pub async fn run(Args { role, json, connection }: Args) -> anyhow::Result<ExitCode> {
    let findings = checks::all(&connection, role).await;
    let print = |finding| if json { output::json(finding) } else { output::line(Finding::in_words(finding)) };
    findings.iter().try_for_each(print).or_else(output::unless_closed)?;
    Ok(match findings.iter().map(|finding| finding.status).max() {
        None | Some(Status::Ok) => ExitCode::SUCCESS,
        Some(Status::Warning) => ExitCode::from(3),
        Some(Status::Failed) => ExitCode::FAILURE,
    })
}

impl Finding {
    fn ok(check: &'static str, message: impl ToString) -> Self {
        Self { check, status: Status::Ok, message: message.to_string(), cure: None }
    }

    fn warning(check: &'static str, message: impl ToString, cure: impl ToString) -> Self {
        Self { status: Status::Warning, cure: Some(cure.to_string()), ..Self::ok(check, message) }
    }

    fn failed(check: &'static str, message: impl ToString, cure: impl ToString) -> Self {
        Self { status: Status::Failed, ..Self::warning(check, message, cure) }
    }

    fn in_words(&self) -> String {
        let status = match self.status {
            Status::Ok => paint(style::GOOD, "ok     "),
            Status::Warning => paint(style::WAITING, "warning"),
            Status::Failed => paint(style::BAD, "failed "),
        };
        let cure =
            self.cure.as_deref().map(|cure| format!("\n{:18}{}", "", paint(style::ACCENT, safe(cure))));
        format!("{status}  {:7}  {}{}", self.check, safe(&self.message), cure.unwrap_or_default())
    }
}
