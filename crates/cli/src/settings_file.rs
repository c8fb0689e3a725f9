//! A policy's or a notifier's file, read and checked. `-` is stdin.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use interlog_core::policy::{Fault, Policy};
use interlog_notify::Config;

use crate::output::{self, paint, safe, style};

/// It prints the policy's warnings.
pub fn policy(path: &Path) -> anyhow::Result<Policy> {
    let text = text(path, "a policy", Policy::MOST_BYTES)?;
    // A pipe that failed must not take every rule away.
    ensure!(
        !text.trim_matches(['\u{FEFF}', ' ', '\r', '\n']).is_empty(),
        "{} is empty; for a policy with no rules, put a comment in it",
        path.display()
    );
    let policy = Policy::parse(&text).map_err(|fault| anyhow!(located(path, &fault)))?;
    for warning in policy.warnings() {
        output::note(format_args!("{} {}", paint(style::WAITING, "warning:"), safe(&located(path, warning))));
    }
    Ok(policy)
}

/// It reads the channels' secrets too.
pub fn notifier(path: &Path) -> anyhow::Result<Config> {
    let text = text(path, "a notifier's file", Config::MOST_BYTES)?;
    Config::parse(&text, path.parent().unwrap_or(path), &|name| std::env::var(name).ok())
        .map_err(|fault| anyhow!(located(path, &fault)))
}

fn text(path: &Path, what: &str, most_bytes: usize) -> anyhow::Result<String> {
    let (name, mut bytes) = (path.display(), Vec::new());
    let source: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(File::open(path).with_context(|| format!("cannot open {name}"))?),
    };
    // Twice the limit, since a carriage return does not count.
    let most = 2 * most_bytes;
    source.take(most as u64 + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() <= most, "{name} is too large; {what} may have {most_bytes} bytes");
    let Some(text) = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')) else {
        bail!("{name} is not in UTF-8; save it in that encoding");
    };
    Ok(text)
}

fn located(path: &Path, fault: &Fault) -> String {
    format!("{}: {fault}", path.display())
}
