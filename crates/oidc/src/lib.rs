//! An OpenID Connect provider as a ledger's [`IdentityProvider`]: the code flow with PKCE, and bearer JWTs.
//!
//! It only finds out who someone is. What they may do is the core's to say. No error here quotes a token or a secret.

mod claims;
mod crypto;
mod discovery;
mod http;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use interlog_core::model::{Error, Reason, Result};
use interlog_engine::access::{Attempt, IdentityProvider, Vouched};
use serde::Deserialize;
use url::form_urlencoded::{Serializer, byte_serialize};

use self::claims::Claims;
use self::discovery::{Discovery, Metadata};
use self::http::Http;

/// Which provider, and who the ledger is to it.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The provider's address, as its tokens have it in `iss`.
    pub issuer: String,
    /// The provider's name for the ledger.
    pub client_id: String,
    /// A public client has none.
    pub client_secret: Option<String>,
    /// Where the provider sends a browser back to.
    pub redirect_uri: String,
    /// What a bearer JWT must have in `aud`.
    pub audience: String,
    /// What to ask the provider for, beside `openid`.
    pub scopes: Vec<String>,
    /// The claim with someone's groups. A dot leads into an object, unless a claim has the whole name.
    pub groups_claim: String,
    /// Takes an `email` that comes with no `email_verified`, from a provider at which nobody chooses their own.
    pub trusts_addresses: bool,
}

impl Settings {
    /// For a public client that asks for addresses, and takes JWTs that are for itself.
    pub fn new(issuer: String, client_id: String, redirect_uri: String) -> Self {
        Self {
            audience: client_id.clone(),
            issuer,
            client_id,
            client_secret: None,
            redirect_uri,
            scopes: vec!["email".into()],
            groups_claim: "groups".into(),
            trusts_addresses: false,
        }
    }
}

/// A provider. It is not asked anything until someone signs in, so a ledger starts while it is down.
pub struct Provider {
    settings: Settings,
    fingerprint: String,
    http: Http,
    discovery: Discovery,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: String,
    access_token: Option<String>,
}

impl Provider {
    /// Checks the settings.
    pub fn new(settings: Settings) -> Result<Self> {
        let invalid = |fault| Error::new(Reason::InvalidRequest, format!("the issuer {fault}"));
        http::check_address(&settings.issuer).map_err(invalid)?;
        crypto::install();
        let Settings { issuer, client_id, client_secret, .. } = &settings;
        let (fingerprint, http) = (format!("{issuer:?} {client_id:?} {client_secret:?}"), Http::new()?);
        Ok(Self { discovery: Discovery::new(issuer, http.clone()), fingerprint, http, settings })
    }

    async fn exchange(&self, metadata: &Metadata, code: &str, attempt: &Attempt) -> Result<Tokens> {
        let Settings { client_id, client_secret, redirect_uri, .. } = &self.settings;
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", redirect_uri),
            ("code_verifier", attempt.verifier()),
        ];
        let authorization = match client_secret {
            Some(secret) if metadata.takes_basic() => {
                let [id, secret] =
                    [client_id, secret].map(|it| String::from_iter(byte_serialize(it.as_bytes())));
                Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{id}:{secret}"))))
            }
            secret => {
                form.push(("client_id", client_id));
                form.extend(secret.as_deref().map(|secret| ("client_secret", secret)));
                None
            }
        };
        let body = Serializer::new(String::new()).extend_pairs(form).finish();
        self.http.json(&metadata.token_endpoint, authorization, Some(body)).await
    }
}

#[async_trait]
impl IdentityProvider for Provider {
    async fn authorization_url(&self, attempt: &Attempt) -> Result<String> {
        let Settings { client_id, redirect_uri, scopes, .. } = &self.settings;
        let endpoint = &self.discovery.provider().await?.metadata.authorization_endpoint;
        let others = scopes.iter().map(String::as_str).filter(|scope| *scope != "openid");
        let mut url = http::check_address(endpoint)
            .map_err(|fault| unavailable(format!("has an address that {fault}")))?;
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", client_id),
            ("redirect_uri", redirect_uri),
            ("scope", &Vec::from_iter(["openid"].into_iter().chain(others)).join(" ")),
            ("state", &attempt.state()),
            ("nonce", &attempt.nonce()),
            ("code_challenge", &attempt.challenge()),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url.into())
    }

    async fn redeem(&self, code: &str, attempt: &Attempt) -> Result<Vouched> {
        let (settings, metadata) = (&self.settings, &self.discovery.provider().await?.metadata);
        let Tokens { id_token, access_token } = self.exchange(metadata, code, attempt).await?;
        let mut claims = Claims::of(&id_token, &settings.client_id, &self.discovery).await?;
        claims.check_id_token(&settings.client_id, &attempt.nonce())?;
        // By the standard, an ID token need say no more than who it is about.
        if let Some((endpoint, token)) = metadata.userinfo_endpoint.as_ref().zip(access_token)
            && !claims.is_complete(settings)
        {
            claims.complete(self.http.json(endpoint, Some(format!("Bearer {token}")), None).await?)?;
        }
        Ok(claims.vouched(settings))
    }

    async fn verify(&self, jwt: &str) -> Result<Vouched> {
        Ok(Claims::of(jwt, &self.settings.audience, &self.discovery).await?.vouched(&self.settings))
    }

    fn fingerprint(&self) -> &str {
        &self.fingerprint
    }
}

fn refused(cause: impl Into<String>) -> Error {
    Error::new(Reason::Unauthenticated, cause)
}

fn unavailable(fault: impl std::fmt::Display) -> Error {
    Error::new(Reason::Unavailable, format!("the identity provider {fault}"))
}
