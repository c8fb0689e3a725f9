//! The connection that every call shares.

use std::fmt;
use std::sync::{Arc, OnceLock};

use interlog_core::Result;
use interlog_proto::v1::admin_service_client::AdminServiceClient;
use interlog_proto::v1::ledger_service_client::LedgerServiceClient;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Status};
use tonic_health::pb::health_client::HealthClient;

use crate::Builder;
use crate::retry::Patience;

/// A page holds 16 MiB, and always has room for one item, which may carry several large values.
const REPLY_BYTES: usize = 128 << 20;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(crate) type Transport = InterceptedService<Channel, Authorization>;

/// A ledger. Clones are cheap and share one connection.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    server: String,
    endpoint: Endpoint,
    /// Made on first use, since that needs a runtime.
    channel: OnceLock<Channel>,
    authorization: Authorization,
    patience: Patience,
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

    pub(crate) fn from_parts(
        server: String,
        endpoint: Endpoint,
        authorization: Authorization,
        patience: Patience,
    ) -> Self {
        Self(Arc::new(Shared { server, endpoint, channel: OnceLock::new(), authorization, patience }))
    }

    /// The server's URL, with no slash at the end.
    pub fn server(&self) -> &str {
        &self.0.server
    }

    /// The page that lists everything that waits for a person.
    pub fn inbox_link(&self) -> String {
        format!("{}/", self.server())
    }

    /// The page of a session.
    pub fn session_link(&self, session: &str) -> String {
        format!("{}/sessions/{}", self.server(), utf8_percent_encode(session, RESERVED))
    }

    /// The page on which a person answers a part.
    pub fn part_link(&self, session: &str, part: u64) -> String {
        format!("{}/parts/{part}", self.session_link(session))
    }

    pub(crate) fn patience(&self) -> &Patience {
        &self.0.patience
    }

    pub(crate) fn ledger(&self) -> LedgerServiceClient<Transport> {
        LedgerServiceClient::new(self.transport()).max_decoding_message_size(REPLY_BYTES)
    }

    pub(crate) fn admin(&self) -> AdminServiceClient<Transport> {
        AdminServiceClient::new(self.transport()).max_decoding_message_size(REPLY_BYTES)
    }

    pub(crate) fn health(&self) -> HealthClient<Transport> {
        HealthClient::new(self.transport())
    }

    fn transport(&self) -> Transport {
        let channel = self.0.channel.get_or_init(|| self.0.endpoint.connect_lazy());
        InterceptedService::new(channel.clone(), self.0.authorization.clone())
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("server", &self.server()).finish_non_exhaustive()
    }
}

/// The `authorization` header, if there is a token.
#[derive(Clone)]
pub(crate) struct Authorization(pub(crate) Option<AsciiMetadataValue>);

impl Interceptor for Authorization {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(header) = &self.0 {
            request.metadata_mut().insert("authorization", header.clone());
        }
        Ok(request)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_name_stays_one_segment_of_a_link() {
        let client = Client::new("http://localhost:7420/").unwrap();
        assert_eq!(
            client.part_link("a/b ?#é-1", 7),
            "http://localhost:7420/sessions/a%2Fb%20%3F%23%C3%A9-1/parts/7"
        );
    }
}
