//! The file as it is written, with the place of each value.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use crate::services::Service;

pub(super) type Text = Option<Spanned<String>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct File {
    pub public_url: Text,
    pub channel: Vec<Spanned<Channel>>,
    pub people: BTreeMap<Spanned<String>, Person>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with `addresses` or `accounts`")]
pub(super) struct Person {
    pub addresses: Vec<Spanned<String>>,
    pub accounts: Vec<Spanned<String>>,
    /// So that a policy's table can be copied as it is.
    #[serde(rename = "tokens")]
    _tokens: IgnoredAny,
}

/// One or several addresses. Telegram's are numbers.
#[derive(Deserialize)]
#[serde(untagged, expecting = "this must be a text, a number, or a list of them")]
pub(super) enum List {
    Text(String),
    Number(i64),
    Several(Vec<List>),
}

/// Gives a channel its optional keys, each with the services that take it.
macro_rules! channel {
    ($($key:ident: $type:ty = $services:pat,)+) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a channel; begin each with `[[channel]]`")]
        pub(super) struct Channel {
            pub name: Spanned<String>,
            pub r#type: Service,
            $(pub $key: Option<Spanned<$type>>,)+
        }

        impl Channel {
            /// A key that it has, and that its service does not take.
            pub fn stray_key(&self) -> Option<(&'static str, Range<usize>)> {
                use Service::*;
                [$((stringify!($key), self.$key.as_ref().map(Spanned::span), matches!(self.r#type, $services))),+]
                    .into_iter()
                    .find_map(|(key, span, is_taken)| Some((key, span.filter(|_| !is_taken)?)))
            }
        }
    };
}

channel! {
    on: List = _,
    when: String = _,
    values: bool = _,
    to: List = Slack | Telegram | Email,
    otherwise: List = Slack | Telegram | Email,
    remind: String = Slack | Telegram | Email,
    url: String = Webhook | Email,
    url_env: String = Webhook,
    url_file: String = Webhook,
    secret_env: String = Webhook,
    secret_file: String = Webhook,
    api_url: String = Slack | Telegram,
    bot_token_env: String = Slack | Telegram,
    bot_token_file: String = Slack | Telegram,
    app_token_env: String = Slack,
    app_token_file: String = Slack,
    from: String = Email,
    username: String = Email,
    password_env: String = Email,
    password_file: String = Email,
    tls: bool = Email,
}

impl List {
    pub fn items(&self) -> Vec<String> {
        match self {
            Self::Text(text) => vec![text.trim().to_owned()],
            Self::Number(number) => vec![number.to_string()],
            Self::Several(items) => items.iter().flat_map(Self::items).collect(),
        }
    }
}
