//! Reading one `[[channel]]`.

use std::sync::Arc;

use interlog_core::hidden::is_hidden;
use interlog_core::model::NoticeType::{self, CallUnknown, PartEscalated, PartSettled, PartWaiting};
use interlog_core::policy::{Fault, Filter};
use toml::Spanned;
use url::{Host, Url};

use super::written::{self, List, Text};
use super::{ChannelConfig, Reader};
use crate::audience::Audience;
use crate::services::{
    Email, Listener, Messenger, Outlet, People, Service, Slack, Telegram, Webhook, mailbox,
};

const APPROVERS: &str = "approvers";
const TYPES: [NoticeType; 4] = [PartWaiting, PartEscalated, PartSettled, CallUnknown];

type Written = Spanned<written::Channel>;

impl Reader<'_> {
    pub(super) fn channel(&self, written: &Written) -> Result<ChannelConfig, Fault> {
        let (keys, service) = (written.as_ref(), written.as_ref().r#type);
        if let Some((key, span)) = keys.stray_key() {
            return Err(Fault::at(
                self.text,
                span.start,
                format!("a channel of type {service} takes no `{key}`"),
            ));
        }
        let on = match &keys.on {
            Some(list) => self.types(list)?,
            None if service == Service::Webhook => TYPES.into(),
            None => vec![PartWaiting, PartEscalated],
        };
        let when = keys.when.as_ref().map(|when| Filter::parse(self.text, when)).transpose()?;
        let remind_ms = keys.remind.as_ref().map(|period| self.period(period)).transpose()?;
        let is_chat = matches!(service, Service::Slack | Service::Telegram);
        let values = keys.values.as_ref().map_or(is_chat, |flag| *flag.as_ref());
        let people = |messenger: Arc<dyn Messenger>, listener: Option<Arc<dyn Listener>>| {
            Ok(Outlet::People(People { audience: self.audience(written)?, messenger, listener }))
        };
        let outlet = match service {
            Service::Webhook => Outlet::Webhook(self.webhook(written)?.into()),
            Service::Slack => self.slack(written, values).and_then(|it| people(it.clone(), Some(it)))?,
            Service::Telegram => self.telegram(written).and_then(|it| people(it.clone(), Some(it)))?,
            Service::Email => people(self.email(written)?, None)?,
        };
        Ok(ChannelConfig { name: keys.name.as_ref().clone(), outlet, values, remind_ms, on, when })
    }

    fn types(&self, list: &Spanned<List>) -> Result<Vec<NoticeType>, Fault> {
        let known = |name: &String| TYPES.into_iter().find(|it| it.as_str() == name);
        match list.as_ref().items().iter().map(known).collect::<Option<Vec<_>>>() {
            Some(types) if !types.is_empty() => Ok(types),
            _ => {
                self.refuse(list, format!("`on` takes some of {}", TYPES.map(NoticeType::as_str).join(", ")))
            }
        }
    }

    fn period(&self, written: &Spanned<String>) -> Result<u64, Fault> {
        match humantime::parse_duration(written.as_ref()).map(|time| u64::try_from(time.as_millis())) {
            Ok(Ok(millis @ 1_000..)) => Ok(millis),
            _ => self.refuse(
                written,
                "`remind` takes a length of time of a second or more, such as \"30m\" or \"4h\"",
            ),
        }
    }

    fn audience(&self, written: &Written) -> Result<Audience, Fault> {
        let (keys, service) = (written.as_ref(), written.as_ref().r#type);
        let to = self.needed(written, "`to`", keys.to.as_ref())?;
        let mut fixed = to.as_ref().items();
        let approvers = fixed.extract_if(.., |address| address == APPROVERS).count() > 0;
        if fixed.is_empty() && !approvers {
            return self.refuse(to, "`to` names nobody");
        }
        self.check_addresses(to, &fixed, service)?;
        let otherwise = match &keys.otherwise {
            Some(list) if !approvers => return self.refuse(list, "`otherwise` needs \"approvers\" in `to`"),
            Some(list) => {
                self.check_addresses(list, &list.as_ref().items(), service).map(|()| list.as_ref().items())?
            }
            None => Vec::new(),
        };
        Ok(Audience { service, fixed, approvers, otherwise })
    }

    fn check_addresses(
        &self,
        place: &Spanned<List>,
        addresses: &[String],
        service: Service,
    ) -> Result<(), Fault> {
        for address in addresses {
            let is_word =
                !address.is_empty() && !address.contains(|it| it == ' ' || it == ',' || is_hidden(it));
            let (fits, wanted) = match service {
                Service::Email => (mailbox(address).is_some(), "one mail address"),
                Service::Telegram => (
                    address.parse::<i64>().is_ok() || is_word && address.starts_with('@'),
                    "the id of a chat",
                ),
                Service::Slack | Service::Webhook => {
                    (is_word && !address.contains(['@', ':']), "the id of a channel or a member")
                }
            };
            if !fits {
                return self.refuse(place, format!("{address:?} is not {wanted}"));
            }
        }
        Ok(())
    }

    fn webhook(&self, written: &Written) -> Result<Webhook, Fault> {
        let keys = written.as_ref();
        let url = match (&keys.url, self.secret("url", &keys.url_env, &keys.url_file)?) {
            (Some(_), Some(other)) => return self.refuse(&other, "the channel has a `url` already"),
            (url, other) => self.needed(written, "`url`", url.clone().or(other))?,
        };
        let url = self.web_address(&url, url.as_ref())?;
        let secret = self.needed_secret(written, "secret", &keys.secret_env, &keys.secret_file)?;
        let cure = "make one with: echo whsec_$(openssl rand -base64 32)";
        let secret =
            secret.as_ref().parse().or_else(|error| self.refuse(&secret, format!("{error}; {cure}")))?;
        Ok(Webhook { http: self.http.clone(), url, secret })
    }

    fn slack(&self, written: &Written, has_buttons: bool) -> Result<Arc<Slack>, Fault> {
        let keys = written.as_ref();
        let bot_token = self.token(written, "bot_token", &keys.bot_token_env, &keys.bot_token_file)?;
        let app_token =
            has_buttons.then(|| self.token(written, "app_token", &keys.app_token_env, &keys.app_token_file));
        let api = self.api(written, "https://slack.com/api")?;
        Ok(Slack { http: self.http.clone(), api, bot_token, app_token: app_token.transpose()? }.into())
    }

    fn telegram(&self, written: &Written) -> Result<Arc<Telegram>, Fault> {
        let keys = written.as_ref();
        let token = self.token(written, "bot_token", &keys.bot_token_env, &keys.bot_token_file)?;
        Ok(Telegram { http: self.http.clone(), api: self.api(written, "https://api.telegram.org")?, token }
            .into())
    }

    fn email(&self, written: &Written) -> Result<Arc<Email>, Fault> {
        let keys = written.as_ref();
        let place = self.needed(written, "`url`", keys.url.as_ref())?;
        let url = self.address(place, place.as_ref(), ["smtps", "smtp"])?;
        let from = self.needed(written, "`from`", keys.from.as_ref())?;
        let Some(sender) = mailbox(from.as_ref()) else {
            return self.refuse(from, "`from` is not one mail address");
        };
        let login = match (&keys.username, self.secret("password", &keys.password_env, &keys.password_file)?)
        {
            (Some(username), Some(password)) => Some((username.as_ref().clone(), password.into_inner())),
            (None, None) => None,
            _ => {
                return self
                    .refuse(written, "`username` goes together with `password_env` or `password_file`");
            }
        };
        let is_plain = keys.tls.as_ref().map_or_else(|| is_loopback(&url), |tls| !tls.as_ref());
        let email = Email::new(&url, is_plain, login, sender);
        email.map(Arc::new).or_else(|error| self.refuse(place, format!("TLS cannot be set up: {error}")))
    }

    fn api(&self, written: &Written, usual: &str) -> Result<Url, Fault> {
        match &written.as_ref().api_url {
            Some(url) => self.web_address(url, url.as_ref()),
            None => self.web_address(written, usual),
        }
    }

    /// It goes into a header or a path.
    fn token(&self, written: &Written, key: &str, env: &Text, file: &Text) -> Result<String, Fault> {
        let token = self.needed_secret(written, key, env, file)?;
        if !token.as_ref().bytes().all(|it| it.is_ascii_alphanumeric() || b"-_:.".contains(&it)) {
            return self
                .refuse(&token, format!("the {key} there has characters that no token has; copy it again"));
        }
        Ok(token.into_inner())
    }

    fn needed_secret(
        &self,
        written: &Written,
        key: &str,
        env: &Text,
        file: &Text,
    ) -> Result<Spanned<String>, Fault> {
        self.needed(written, &format!("`{key}_env` or `{key}_file`"), self.secret(key, env, file)?)
    }

    fn needed<T>(&self, written: &Written, keys: &str, value: Option<T>) -> Result<T, Fault> {
        let service = written.as_ref().r#type;
        value.map_or_else(|| self.refuse(written, format!("a channel of type {service} needs {keys}")), Ok)
    }
}

fn is_loopback(url: &Url) -> bool {
    // Only the web's own schemes have their hosts read as addresses.
    match Host::parse(url.host_str().unwrap_or_default()) {
        Ok(Host::Domain(name)) => name == "localhost",
        Ok(Host::Ipv4(ip)) => ip.is_loopback(),
        Ok(Host::Ipv6(ip)) => ip.is_loopback(),
        Err(_) => false,
    }
}
