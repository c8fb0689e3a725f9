//! The parameters of a page's address. People type and paste these, so unknown ones are passed over and a bad one is
//! explained.

use std::convert::Infallible;
use std::fmt::Display;
use std::str::FromStr;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use interlog_core::UnknownName;
use interlog_core::model::{Error, Reason, Result, Time};
use maud::{Markup, html};

use crate::links;
use crate::text::gist;

#[derive(Clone, Default)]
pub struct Params(Vec<(String, String)>);

impl<S: Sync> FromRequestParts<S> for Params {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let query = request.uri.query().unwrap_or_default();
        Ok(Self(url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()))
    }
}

impl Params {
    /// Every value of this name, exactly as it was given.
    pub fn verbatim<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// A session's name, in which spaces count.
    pub fn name(&self, name: &str) -> Option<String> {
        self.verbatim(name).find(|value| !value.is_empty()).map(str::to_owned)
    }

    /// The values that are not blank, trimmed.
    pub fn list(&self, name: &str) -> Vec<String> {
        self.verbatim(name).map(str::trim).filter(|value| !value.is_empty()).map(str::to_owned).collect()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.verbatim(name).map(str::trim).find(|value| !value.is_empty())
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(str::to_owned)
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.get(name).is_some())
    }

    pub fn flag(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| !matches!(value, "false" | "0"))
    }

    pub fn read<T, E: Display>(
        &self,
        name: &str,
        read: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        let explained = |value: &str, fault: E| {
            Error::new(Reason::InvalidRequest, format!("the address has {name}={}: {fault}", gist(value)))
        };
        self.get(name).map(|value| read(value).map_err(|fault| explained(value, fault))).transpose()
    }

    pub fn number(&self, name: &str) -> Result<Option<u64>> {
        self.read(name, |value| number(value).ok_or("it must be a whole number"))
    }

    pub fn choice<T: FromStr<Err = UnknownName>>(&self, name: &str) -> Result<Option<T>> {
        self.read(name, |value| value.to_lowercase().parse())
    }

    /// Such as `7d` or `2027-01-31`.
    pub fn time(&self, name: &str) -> Result<Option<Time>> {
        self.read(name, |value| Time::parse_bound(value, std::time::SystemTime::now().into()))
    }

    /// Only those with these names.
    pub fn only(&self, names: &[&str]) -> Self {
        Self(self.0.iter().filter(|(name, _)| names.contains(&name.as_str())).cloned().collect())
    }

    /// With this one set, or taken away.
    pub fn with(&self, name: &str, value: Option<impl Display>) -> Self {
        let others = self.0.iter().filter(|(key, _)| key != name).cloned();
        Self(others.chain(value.map(|value| (name.to_owned(), value.to_string()))).collect())
    }

    /// With one more value of this name.
    pub fn and(&self, name: &str, value: &str) -> Self {
        Self(self.0.iter().cloned().chain([(name.to_owned(), value.to_owned())]).collect())
    }

    /// With the API's word in place of the pages' own, for this one.
    pub fn aliased(&self, name: &str, aliases: &[(&str, &str)]) -> Self {
        let alias = self
            .get(name)
            .and_then(|given| aliases.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(given)));
        alias.map_or_else(|| self.clone(), |(_, word)| self.with(name, Some(word)))
    }

    pub fn without(&self, name: &str) -> Self {
        self.with(name, None::<&str>)
    }

    /// This address with them.
    pub fn on(&self, address: &str) -> String {
        let pairs = Vec::from_iter(self.0.iter().map(|(name, value)| (name.as_str(), Some(value.as_str()))));
        if pairs.is_empty() { address.to_owned() } else { format!("{address}?{}", links::query(&pairs)) }
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// For a form that has no control for them.
    pub fn hidden(&self) -> Markup {
        html! { @for (name, value) in self.pairs() { input type="hidden" name=(name) value=(value); } }
    }
}

/// A link at the end of a sentence often takes the punctuation along.
pub fn number(text: &str) -> Option<u64> {
    text.trim_end_matches(['.', ',', ';', ':', '!', ')', '>', ' ']).parse().ok()
}
