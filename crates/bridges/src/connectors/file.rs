//! One `connectors.toml`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::Error;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    connectors: BTreeMap<Spanned<String>, Entry>,
}

/// What one file says about one connector.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [connectors.NAME]")]
pub(super) struct Entry {
    pub command: Option<Command>,
    pub model: Option<String>,
    pub mode: Option<String>,
    pub http_api: Option<bool>,
    #[serde(default)]
    pub env: BTreeMap<Variable, String>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Command {
    pub text: String,
    pub words: Vec<String>,
}

impl TryFrom<String> for Command {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match shell_words::split(&text) {
            Ok(words) if words.is_empty() => Err("`command` is empty"),
            Ok(words) => Ok(Self { text, words }),
            Err(_) => Err("`command` has a quote that is never closed"),
        }
    }
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
pub(super) struct Variable(pub String);

impl TryFrom<String> for Variable {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if name.is_empty() || name.contains(['=', '\0']) {
            return Err(format!("{name:?} cannot be the name of a variable"));
        }
        Ok(Self(name))
    }
}

/// The file's entries; none if it does not exist. Only a connector of an earlier layer may lack a command.
pub(super) fn read(path: &Path, is_known: impl Fn(&str) -> bool) -> Result<Vec<(String, Entry)>, Error> {
    let text = match std::fs::read_to_string(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => String::new(),
        other => other.map_err(|error| Error::Io(path.to_owned(), error))?,
    };
    let invalid = |offset: usize, fault: String| {
        let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        Error::Invalid { file: path.to_owned(), line, fault }
    };
    let file: File = toml::from_str(&text)
        .map_err(|error| invalid(error.span().unwrap_or_default().start, error.message().to_owned()))?;
    let checked = |(name, entry): (Spanned<String>, Entry)| {
        if entry.command.is_none() && !is_known(name.get_ref()) {
            let fault = format!("the connector {:?} needs a `command`", name.get_ref());
            return Err(invalid(name.span().start, fault));
        }
        Ok((name.into_inner(), entry))
    };
    file.connectors.into_iter().map(checked).collect()
}
