//! Notices as Standard Webhooks: signing one, and verifying and reading one.

use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use interlog_core::model::Notice;
use ring::hmac;
use tonic::codegen::http::HeaderMap;

const SHORTEST_KEY: usize = 24;
const TOLERANCE: Duration = Duration::from_secs(300);

/// A channel's secret. During a rotation it is several, parted by spaces.
#[derive(Debug, Clone)]
pub struct Secret(Vec<hmac::Key>);

/// A text is no [`Secret`].
#[derive(Debug, thiserror::Error)]
#[error("a webhook's secret is whsec_ and then the base64 of at least {SHORTEST_KEY} random bytes")]
#[non_exhaustive]
pub struct InvalidSecret;

/// Why a request is not to be trusted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidNotice {
    /// This header is not there.
    #[error("the header {0} is missing")]
    MissingHeader(&'static str),
    /// No signature matches.
    #[error("no signature matches; check the secret, and that the body is exactly as it was received")]
    BadSignature,
    /// It may be a replay.
    #[error("webhook-timestamp is not within five minutes of now; check both clocks")]
    BadTimestamp,
    /// It is signed, but it is not a notice.
    #[error("the body is signed, but it is not a notice: {0}")]
    BadBody(#[source] serde_json::Error),
}

/// Verifies a webhook and reads it. The body must be exactly as it was received.
pub fn read_notice(body: &[u8], headers: &HeaderMap, secret: &Secret) -> Result<Notice, InvalidNotice> {
    let header = |name| {
        headers.get(name).and_then(|value| value.to_str().ok()).ok_or(InvalidNotice::MissingHeader(name))
    };
    let (id, timestamp, signatures) =
        (header("webhook-id")?, header("webhook-timestamp")?, header("webhook-signature")?);
    let signed = signed(id, timestamp, body);
    let mut given =
        signatures.split(' ').filter_map(|it| BASE64_STANDARD.decode(it.strip_prefix("v1,")?).ok());
    if !given.any(|tag| secret.0.iter().any(|key| hmac::verify(key, &signed, &tag).is_ok())) {
        return Err(InvalidNotice::BadSignature);
    }
    if !timestamp.parse().is_ok_and(|sent| Duration::from_secs(sent).abs_diff(since_epoch()) <= TOLERANCE) {
        return Err(InvalidNotice::BadTimestamp);
    }
    Ok(Notice { id: id.to_owned(), ..serde_json::from_slice(body).map_err(InvalidNotice::BadBody)? })
}

impl Secret {
    /// The headers of one attempt to deliver a body.
    pub fn headers(&self, id: &str, body: &[u8]) -> [(&'static str, String); 3] {
        let timestamp = since_epoch().as_secs().to_string();
        let signature = self.sign(id, &timestamp, body);
        [("webhook-id", id.to_owned()), ("webhook-timestamp", timestamp), ("webhook-signature", signature)]
    }

    fn sign(&self, id: &str, timestamp: &str, body: &[u8]) -> String {
        let signed = signed(id, timestamp, body);
        let signature = |key| format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(key, &signed)));
        self.0.iter().map(signature).collect::<Vec<_>>().join(" ")
    }
}

impl FromStr for Secret {
    type Err = InvalidSecret;

    fn from_str(text: &str) -> Result<Self, InvalidSecret> {
        let key = |word: &str| {
            let bytes =
                BASE64_STANDARD_NO_PAD.decode(word.trim_start_matches("whsec_").trim_end_matches('='));
            Some(hmac::Key::new(hmac::HMAC_SHA256, &bytes.ok().filter(|it| it.len() >= SHORTEST_KEY)?))
        };
        let keys: Option<Vec<_>> = text.split_whitespace().map(key).collect();
        keys.filter(|keys| !keys.is_empty()).map(Self).ok_or(InvalidSecret)
    }
}

fn signed(id: &str, timestamp: &str, body: &[u8]) -> Vec<u8> {
    [id.as_bytes(), timestamp.as_bytes(), body].join(&b'.')
}

fn since_epoch() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use interlog_core::model::NoticeType;

    use super::*;

    const SECRET: &str = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
    const OTHER: &str = "whsec_BBECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
    const BODY: &[u8] = br#"{"type":"part.later","timestamp":"2030-01-01T00:00:00Z","data":{"part":7}}"#;

    fn read(body: &[u8], headers: [(&'static str, String); 3]) -> Result<Notice, InvalidNotice> {
        let headers = headers.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        read_notice(body, &HeaderMap::from_iter(headers), &SECRET.parse().unwrap())
    }

    #[test]
    fn it_signs_as_the_reference_library_does() {
        let signature =
            Secret::from_str(SECRET).unwrap().sign("msg_1", "1700000000", br#"{"type":"part.waiting"}"#);
        assert_eq!(signature, "v1,zFF8ApM1NuVxtFnvdjzqtxyTW89YCHdjudb4i1auee0=");
        assert!(["", "whsec_c2hvcnQ=", "a password"].iter().all(|text| Secret::from_str(text).is_err()));
    }

    #[test]
    fn only_a_fresh_notice_under_one_of_the_secrets_is_read() {
        let [both, other] = [&format!("{OTHER} {SECRET}"), OTHER].map(|text| Secret::from_str(text).unwrap());
        let notice = read(BODY, both.headers("n1", BODY)).unwrap();
        assert_eq!((&*notice.id, notice.r#type, notice.data.part), ("n1", NoticeType::Unrecognized, 7));
        assert!(matches!(read(BODY, other.headers("n1", BODY)), Err(InvalidNotice::BadSignature)));
        assert!(matches!(read(b"{}", both.headers("n1", BODY)), Err(InvalidNotice::BadSignature)));
        let mut old = both.headers("n1", BODY);
        (old[1].1, old[2].1) = ("1700000000".into(), both.sign("n1", "1700000000", BODY));
        assert!(matches!(read(BODY, old), Err(InvalidNotice::BadTimestamp)));
    }
}
