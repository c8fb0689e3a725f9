//! A notifier's file, read and checked.

mod channel;
mod secret;
#[cfg(test)]
mod tests;
mod written;

use std::path::Path;
use std::sync::Arc;

use interlog_client::api::Links;
use interlog_core::access::check_name;
use interlog_core::leases::MOST_CHANNELS;
use interlog_core::model::{Error, NoticeType, Part};
use interlog_core::policy::{Fault, Filter};
use toml::Spanned;
use url::Url;

use self::written::{File, Person};
use crate::card::Style;
use crate::channel::Kind;
use crate::context::Context;
use crate::ledger::Ledger;
use crate::people::Names;
use crate::services::{Http, Listener, Outlet, mailbox};

/// The channels of one notifier, with their secrets.
pub struct Config {
    pub(crate) channels: Vec<Arc<ChannelConfig>>,
    people: Names,
    public_url: Option<Url>,
}

pub(crate) struct ChannelConfig {
    pub name: String,
    pub outlet: Outlet,
    pub values: bool,
    pub remind_ms: Option<u64>,
    on: Vec<NoticeType>,
    when: Option<Filter>,
}

struct Reader<'a> {
    text: &'a str,
    /// Where the names of secrets' files start.
    folder: &'a Path,
    variable: &'a dyn Fn(&str) -> Option<String>,
    http: Http,
}

impl Config {
    /// The most bytes in a file.
    pub const MOST_BYTES: usize = 256 << 10;

    /// Reads a file that lies in `folder`, all of it or none. `variable` looks in the environment.
    pub fn parse(
        text: &str,
        folder: &Path,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Fault> {
        let text = &text.strip_prefix('\u{FEFF}').unwrap_or(text).replace("\r\n", "\n");
        let file: File = toml::from_str(text).map_err(|error| {
            match error.span().filter(|it| text.get(it.clone()) == Some("[channel]")) {
                Some(span) => {
                    Fault::at(text, span.start, "begin each channel with `[[channel]]`, in double brackets")
                }
                None => Fault::of_toml(text, &error),
            }
        })?;
        let http =
            Http::new().map_err(|error| Fault::at(text, 0, format!("TLS cannot be set up: {error}")))?;
        Reader { text, folder, variable, http }.config(&file)
    }

    /// Whether the file says where people reach the ledger.
    pub const fn has_public_url(&self) -> bool {
        self.public_url.is_some()
    }

    pub(crate) fn context(&self, ledger: Arc<dyn Ledger>, site: &str) -> Context {
        Context::new(
            ledger,
            Links::new(self.public_url.as_ref().map_or(site, Url::as_str)),
            self.people.clone(),
        )
    }
}

impl ChannelConfig {
    pub fn wants(&self, kind: &Kind) -> bool {
        match kind {
            Kind::Notice(notice) => self.on.contains(notice),
            Kind::Reminder => self.remind_ms.is_some(),
            Kind::Redraw(_) => true,
        }
    }

    /// A `when` that cannot be evaluated holds: a notice too many does less harm than one too few.
    pub async fn is_for(&self, part: &Part, context: &Context) -> Result<bool, Error> {
        let Some(when) = &self.when else { return Ok(true) };
        let Some(view) = context.head(&part.session).await? else { return Ok(false) };
        Ok(when.holds(part, &view.settings).unwrap_or_else(|cause| {
            let Part { session, part, .. } = part;
            tracing::warn!(
                channel = self.name,
                ?session,
                part,
                "`when` failed, so the notice is sent: {cause}"
            );
            true
        }))
    }

    pub fn style(&self) -> Style {
        let room = if let Outlet::People(people) = &self.outlet { people.messenger.room() } else { 0 };
        Style { room, values: self.values }
    }

    /// `None` unless its messages have buttons.
    pub fn listener(&self) -> Option<Arc<dyn Listener>> {
        if let Outlet::People(people) = &self.outlet {
            people.listener.clone().filter(|_| self.values)
        } else {
            None
        }
    }
}

impl Reader<'_> {
    fn config(&self, file: &File) -> Result<Config, Fault> {
        let mut channels: Vec<Arc<ChannelConfig>> = Vec::new();
        for written in &file.channel {
            let name = &written.as_ref().name;
            self.check_name(name)?;
            if channels.iter().any(|earlier| earlier.name == *name.as_ref()) {
                return self.refuse(name, format!("an earlier channel is named {:?} too", name.as_ref()));
            }
            if channels.len() == MOST_CHANNELS {
                return self.refuse(name, format!("a file may have at most {MOST_CHANNELS} channels"));
            }
            channels.push(self.channel(written)?.into());
        }
        if channels.is_empty() {
            return Err(Fault::at(self.text, 0, "there is no channel; begin each with `[[channel]]`"));
        }
        let mut people = Names::new();
        for (name, person) in &file.people {
            self.check_name(name)?;
            let names = self.person(person, &people)?;
            people.insert(name.as_ref().clone(), names);
        }
        let public_url =
            file.public_url.as_ref().map(|url| self.web_address(url, url.as_ref())).transpose()?;
        Ok(Config { channels, people, public_url })
    }

    fn person(
        &self,
        Person { addresses, accounts, .. }: &Person,
        earlier: &Names,
    ) -> Result<Vec<String>, Fault> {
        if let Some(wrong) = addresses.iter().find(|address| mailbox(address.as_ref()).is_none()) {
            return self.refuse(wrong, format!("{:?} is not an address", wrong.as_ref()));
        }
        for account in accounts {
            self.check_name(account)?;
            let text = account.as_ref();
            if !text.split_once(':').is_some_and(|(service, id)| !service.is_empty() && !id.is_empty()) {
                return self.refuse(
                    account,
                    format!("{text:?} is not an account; write SERVICE:ID, as in \"slack:U024BE7LH\""),
                );
            }
            if let Some((owner, _)) = earlier.iter().find(|(_, names)| names.contains(text)) {
                return self.refuse(account, format!("{text:?} is an account of {owner:?} already"));
            }
        }
        Ok(addresses.iter().chain(accounts).map(|name| name.as_ref().clone()).collect())
    }

    fn check_name(&self, name: &Spanned<String>) -> Result<(), Fault> {
        check_name("name", name.as_ref()).or_else(|error| self.refuse(name, error.message))
    }

    fn web_address<T>(&self, place: &Spanned<T>, text: &str) -> Result<Url, Fault> {
        self.address(place, text, ["https", "http"])
    }

    /// An error does not quote it, since a part of it may be a secret.
    fn address<T>(&self, place: &Spanned<T>, text: &str, [secure, plain]: [&str; 2]) -> Result<Url, Fault> {
        match Url::parse(text).ok().filter(|url| [secure, plain].contains(&url.scheme()) && url.has_host()) {
            None => self.refuse(
                place,
                format!("this is not a whole address that begins with {secure}:// or {plain}://"),
            ),
            Some(url) if !url.username().is_empty() || url.password().is_some() => {
                self.refuse(place, "an address must not hold a user name or a password")
            }
            Some(url) => Ok(url),
        }
    }

    fn refuse<T, U>(&self, place: &Spanned<T>, cause: impl Into<String>) -> Result<U, Fault> {
        Err(Fault::at(self.text, place.span().start, cause))
    }
}
