//! Where the ledger is, and how hard to try to reach it.

use std::path::PathBuf;
use std::time::Duration;

use interlog_core::{Error, Reason, Result};
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Uri};

use crate::api::Api;
use crate::connection::{Authorization, Connection};
use crate::released::Client;
use crate::retry::root_cause;

/// Where `interlog serve` listens unless told otherwise.
pub const DEFAULT_SERVER: &str = "http://127.0.0.1:7420";

const RETRY_TIME: Duration = Duration::from_secs(30);
const CONNECT_TIME: Duration = Duration::from_secs(5);
/// Without pings, a wait or a stream would never notice a peer that vanished.
const PING_INTERVAL: Duration = Duration::from_secs(15);
const PING_TIME: Duration = Duration::from_secs(15);

/// The settings of a [`Client`].
#[derive(Clone)]
#[must_use]
pub struct Builder {
    server: String,
    token: Option<String>,
    ca_cert: Option<PathBuf>,
    retry_time: Duration,
    first_retry_time: Option<Duration>,
}

impl Client {
    /// The ledger at this URL, with no token.
    pub fn new(server: impl Into<String>) -> Result<Self> {
        Builder::new(server).build()
    }

    /// The ledger that the environment names: see [`Builder::from_env`].
    pub fn from_env() -> Result<Self> {
        Builder::from_env().build()
    }

    /// Starts the settings for the ledger at this URL.
    pub fn builder(server: impl Into<String>) -> Builder {
        Builder::new(server)
    }
}

impl Builder {
    /// For the ledger at this URL. A bare `host:port` means plain HTTP, and a path is kept before each call's.
    pub fn new(server: impl Into<String>) -> Self {
        Self {
            server: server.into(),
            token: None,
            ca_cert: None,
            retry_time: RETRY_TIME,
            first_retry_time: None,
        }
    }

    /// From `INTERLOG_SERVER`, `INTERLOG_TOKEN` and `INTERLOG_CA_CERT`. An empty variable counts as unset.
    pub fn from_env() -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        Self {
            token: variable("INTERLOG_TOKEN"),
            ca_cert: variable("INTERLOG_CA_CERT").map(PathBuf::from),
            ..Self::new(variable("INTERLOG_SERVER").unwrap_or_else(|| DEFAULT_SERVER.into()))
        }
    }

    /// Sends this bearer token with every call.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Trusts the certificates in this PEM file, in place of the system's.
    pub fn ca_cert(self, file: impl Into<PathBuf>) -> Self {
        Self { ca_cert: Some(file.into()), ..self }
    }

    /// How long to retry after a transient failure; 30 seconds unless set. Zero means one try.
    pub fn retry_time(self, retry_time: Duration) -> Self {
        Self { retry_time, ..self }
    }

    /// How long to retry while the server has never answered; the retry time unless set.
    /// A short one reports a wrong address quickly and still rides out a restart.
    pub fn first_retry_time(self, time: Duration) -> Self {
        Self { first_retry_time: Some(time), ..self }
    }

    /// Checks the settings. It connects on the first call, not here.
    pub fn build(self) -> Result<Client> {
        let (server, uri) = server_url(&self.server)?;
        let secure = uri.scheme_str() == Some("https");
        let mut endpoint = Endpoint::from(uri)
            .connect_timeout(CONNECT_TIME)
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIME);
        if secure {
            let setting = if self.ca_cert.is_some() { "CA certificate" } else { "system's certificates" };
            endpoint =
                endpoint.tls_config(self.tls()?).map_err(|error| invalid(setting, root_cause(&error)))?;
        }
        let connection = Connection {
            server,
            endpoint,
            channel: Default::default(),
            authorization: self.authorization()?,
            first_retry_time: self.first_retry_time.unwrap_or(self.retry_time),
            later_retry_time: self.retry_time,
            has_answered: false.into(),
        };
        Ok(Api(connection.into()).into())
    }

    fn tls(&self) -> Result<ClientTlsConfig> {
        let Some(file) = &self.ca_cert else { return Ok(ClientTlsConfig::new().with_native_roots()) };
        let unusable = |fault: String| invalid("CA certificate", format!("{}: {fault}", file.display()));
        let pem = std::fs::read_to_string(file).map_err(|error| unusable(error.to_string()))?;
        if !pem.contains("-----BEGIN CERTIFICATE-----") {
            return Err(unusable("it holds no certificate in PEM format".into()));
        }
        Ok(ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)))
    }

    fn authorization(&self) -> Result<Authorization> {
        let Some(token) = self.token.as_deref().map(str::trim).filter(|token| !token.is_empty()) else {
            return Ok(Authorization(None));
        };
        let mut header = AsciiMetadataValue::try_from(format!("Bearer {token}"))
            .map_err(|_| invalid("token", "it holds characters that no token has; copy it again"))?;
        header.set_sensitive(true);
        Ok(Authorization(Some(header)))
    }
}

fn server_url(given: &str) -> Result<(String, Uri)> {
    let trimmed = given.trim().trim_end_matches('/');
    let server = if trimmed.contains("://") { trimmed.to_owned() } else { format!("http://{trimmed}") };
    let usable = |uri: &Uri| {
        let after_host =
            uri.authority().and_then(|authority| authority.as_str().strip_prefix(authority.host()));
        matches!(uri.scheme_str(), Some("http" | "https"))
            && (after_host == Some("") || after_host.is_some() && uri.port_u16().is_some())
            // A path is where the ledger is served. That of the HTTP API is a likely slip.
            && !server.contains(['?', '#'])
            && !uri.path().ends_with("/v1")
    };
    match server.parse().ok().filter(usable) {
        Some(uri) => Ok((server, uri)),
        None => Err(invalid("server address", format!("expected one like {DEFAULT_SERVER}, not {given:?}"))),
    }
}

fn invalid(setting: &str, fault: impl std::fmt::Display) -> Error {
    Error::new(Reason::InvalidRequest, format!("cannot use the {setting}: {fault}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_taken_as_people_type_it() {
        for given in ["localhost:7420", "http://localhost:7420/", " http://localhost:7420\n"] {
            assert_eq!(Builder::new(given).build().unwrap().server(), "http://localhost:7420");
        }
        assert_eq!(Builder::new("http://[::1]:7420").build().unwrap().server(), "http://[::1]:7420");
    }

    #[test]
    fn an_address_that_cannot_work_is_refused() {
        for given in
            ["", "ftp://localhost", "localhost:99999", "http://localhost/v1", "http://a:b@localhost", "a b"]
        {
            let error = Builder::new(given).build().unwrap_err();
            assert!(error.message.contains("server address"), "{given}: {error}");
        }
    }

    #[test]
    fn a_session_name_stays_one_segment_of_a_link() {
        let client = Client::new("http://localhost:7420/").unwrap();
        assert_eq!(
            client.part_link("a/b ?#é-1", 7),
            "http://localhost:7420/sessions/a%2Fb%20%3F%23%C3%A9-1/parts/7"
        );
    }

    #[test]
    fn a_token_is_never_shown() {
        let client = Builder::new(DEFAULT_SERVER).token("s3cret\n").build().unwrap();
        assert!(!format!("{client:?}").contains("s3cret"));
        let error = Builder::new(DEFAULT_SERVER).token("s3cret\nmore").build().unwrap_err();
        assert!(!error.message.contains("s3cret"));
    }
}
