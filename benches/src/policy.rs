//! `pipelined` under fifty rules, beside the same with none. Every call passes 49 rules, and the last allows it.

use anyhow::Result;

use crate::Args;
use crate::report::Report;
use crate::systems::Interlog;
use crate::throughput::{self, Load};
use crate::work::{SESSIONS, scripts};

const RULES: usize = 50;

/// Each with how many of its rules are for the tool that is called, and so have their conditions evaluated.
const POLICIES: [(&str, Option<usize>); 3] =
    [("policy-none", None), ("policy-ten-tools", Some(RULES / 10)), ("policy-one-tool", Some(RULES))];

pub async fn measure(args: &Args, report: &mut Report) -> Result<()> {
    let mut subjects = Vec::new();
    for (name, evaluated) in POLICIES {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, evaluated.map(text).unwrap_or_default())?;
        let flags = ["--policy", &file.path().to_string_lossy()].map(str::to_owned);
        let flags: Vec<_> = flags.iter().map(String::as_str).filter(|_| evaluated.is_some()).collect();
        let (server, mut scripts) =
            (Interlog::start_with(&args.binary, &args.scratch, None, &flags)?, scripts(name, SESSIONS));
        throughput::fill(&server, &mut scripts, 1).await?;
        subjects.push((name, server, scripts));
    }
    for _ in 0..args.rounds() {
        for (name, server, scripts) in &mut subjects {
            report.add(
                name,
                "events/s",
                "interlog",
                throughput::rate(server, scripts, Load::PIPELINED, args.run_time()).await?,
            );
        }
    }
    Ok(())
}

fn text(evaluated: usize) -> String {
    let rule = |number: usize| {
        let tool =
            if number > RULES - evaluated { "search".to_owned() } else { format!("tool_{}_*", number % 9) };
        let (when, then) = match number {
            RULES => ("args.order > 0".to_owned(), "allow"),
            _ if number.is_multiple_of(2) => (format!("args.order > {number}000000000"), "ask"),
            _ => (format!("args.query.startsWith('drop {number}')"), "deny"),
        };
        format!(
            "[[rule]]\nname = \"rule {number}\"\ntool = \"{tool}\"\nwhen = \"{when}\"\nthen = \"{then}\"\n"
        )
    };
    (1..=RULES).map(rule).collect()
}
