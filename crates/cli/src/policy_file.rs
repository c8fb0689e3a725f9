//! A policy's file, read and checked.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use interlog_core::policy::{Fault, Policy};

use crate::output::{self, paint, safe, style};

/// Reads a file, or stdin for `-`, and prints its warnings.
pub fn read(path: &Path) -> anyhow::Result<Policy> {
    let (name, mut bytes) = (path.display(), Vec::new());
    let source: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(File::open(path).with_context(|| format!("cannot open {name}"))?),
    };
    // Twice the limit, since a carriage return does not count.
    let most = 2 * Policy::MOST_BYTES;
    source.take(most as u64 + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() <= most, "{name} is too large; a policy may have {} bytes", Policy::MOST_BYTES);
    let Some(text) = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')) else {
        bail!("{name} is not in UTF-8; save it in that encoding");
    };
    // A pipe that failed must not take every rule away.
    ensure!(
        !text.trim_matches(['\u{FEFF}', ' ', '\r', '\n']).is_empty(),
        "{name} is empty; for a policy with no rules, put a comment in it"
    );
    let located =
        |Fault { line, column, cause, .. }: &Fault| format!("{name}: line {line}, column {column}: {cause}");
    let policy = Policy::parse(&text).map_err(|fault| anyhow!(located(&fault)))?;
    for warning in policy.warnings() {
        output::note(format_args!("{} {}", paint(style::WAITING, "warning:"), safe(&located(warning))));
    }
    Ok(policy)
}
