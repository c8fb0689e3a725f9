//! Mail by SMTP. It is plain text, and its link only opens a page.

use std::fmt::Write;
use std::time::Duration;

use async_trait::async_trait;
use lettre::message::Mailbox;
use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::{self, SMTP_PORT, SUBMISSION_PORT, SUBMISSIONS_PORT};
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use url::Url;

use super::Messenger;
use super::http::{self, PATIENCE};
use crate::card::Card;
use crate::failure::{Extent, Failure};

type Transport = AsyncSmtpTransport<Tokio1Executor>;

pub(crate) struct Email {
    transport: Transport,
    host: String,
    from: Mailbox,
}

/// An address, with or without a name before it.
pub(crate) fn mailbox(text: &str) -> Option<Mailbox> {
    text.parse().ok()
}

impl Email {
    /// `smtps` is TLS from the start. `smtp` must offer STARTTLS, unless it `is_plain`.
    pub fn new(
        url: &Url,
        is_plain: bool,
        login: Option<(String, String)>,
        from: Mailbox,
    ) -> Result<Self, smtp::Error> {
        let server = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let (mut transport, port) = match url.scheme() {
            "smtps" => (Transport::relay(server)?, SUBMISSIONS_PORT),
            _ if is_plain => (Transport::builder_dangerous(server), SMTP_PORT),
            _ => (Transport::starttls_relay(server)?, SUBMISSION_PORT),
        };
        if let Some((username, password)) = login {
            transport = transport.credentials(Credentials::new(username, password));
        }
        Ok(Self {
            transport: transport.port(url.port().unwrap_or(port)).build(),
            host: http::host(url).into(),
            from,
        })
    }

    fn failure(&self, error: &smtp::Error, to: &str) -> Failure {
        match error.status().map(u16::from) {
            None => Failure::unreachable(&self.host, error),
            // The server is closing, or the login is at fault.
            Some(421 | 454 | 530 | 534 | 535) => Failure::outage(format!("{} answered: {error}", self.host)),
            Some(_) => Failure::new(Extent::Message, format!("{} refused mail to {to}: {error}", self.host)),
        }
    }
}

#[async_trait]
impl Messenger for Email {
    fn room(&self) -> usize {
        20_000
    }

    fn pace(&self, _to: &str) -> Duration {
        Duration::from_millis(200)
    }

    async fn post(&self, to: &str, letter_id: &str, card: &Card) -> Result<Option<String>, Failure> {
        let unfit =
            |cause: &str| Failure::new(Extent::Message, format!("no mail can be made for {to}: {cause}"));
        let mail = Message::builder()
            .from(self.from.clone())
            .to(mailbox(to).ok_or_else(|| unfit("that is no address"))?)
            .subject(format!("[Interlog] {}", card.summary()))
            .message_id(Some(format!("<{letter_id}@{}>", self.from.email.domain())))
            .raw_header(HeaderValue::new(
                HeaderName::new_from_ascii_str("Auto-Submitted"),
                "auto-generated".into(),
            ))
            .header(ContentType::TEXT_PLAIN)
            .body(text(card))
            .map_err(|error| unfit(&error.to_string()))?;
        let silent = |_| Failure::outage(format!("{} gave no answer in {} s", self.host, PATIENCE.as_secs()));
        let sent = tokio::time::timeout(PATIENCE, self.transport.send(mail)).await.map_err(silent)?;
        sent.map(|_| None).map_err(|error| self.failure(&error, to))
    }
}

/// The link comes before anyone else's text, whose further lines are indented so that none passes for a row.
fn text(card: &Card) -> String {
    let mut text = format!("{}.\n\n{}\n\n", card.title, card.link);
    for row in &card.rows {
        let gap = if row.text.contains('\n') { "\n    " } else { " " };
        writeln!(text, "{}:{gap}{}", row.label, row.text.replace('\n', gap)).ok();
    }
    text
}
