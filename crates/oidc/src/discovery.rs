//! The provider's addresses and keys, fetched when they are first needed and kept while it is down.

use std::sync::Arc;
use std::time::{Duration, Instant};

use interlog_core::model::{Error, Result};
use jsonwebtoken::DecodingKey;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use serde::Deserialize;

use crate::http::Http;
use crate::{refused, unavailable};

/// So that a key which the provider has withdrawn stops working.
const FRESH: Duration = Duration::from_secs(10 * 60);

/// Anyone can name a key that is not known, so the provider is asked no more often than this.
const PAUSE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
pub(crate) struct Metadata {
    issuer: String,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub userinfo_endpoint: Option<String>,
    jwks_uri: String,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

pub(crate) struct Known {
    pub metadata: Metadata,
    /// With the id of each.
    keys: Vec<(Option<String>, DecodingKey)>,
    fetched: Instant,
}

pub(crate) struct Discovery {
    issuer: String,
    http: Http,
    known: parking_lot::Mutex<Option<Arc<Known>>>,
    /// When the provider was last asked, and how that failed.
    asked: tokio::sync::Mutex<Option<(Instant, Option<Error>)>>,
}

impl Metadata {
    pub fn takes_basic(&self) -> bool {
        let methods = self.token_endpoint_auth_methods_supported.as_ref();
        methods.is_none_or(|methods| methods.iter().any(|method| method == "client_secret_basic"))
    }
}

impl Known {
    pub fn issuer(&self) -> &str {
        &self.metadata.issuer
    }

    /// A token need not name the key of a provider that has only one.
    pub fn key(&self, id: Option<&str>) -> Result<&DecodingKey> {
        let found =
            self.keys.iter().find(|(its, _)| its.as_deref() == id || id.is_none() && self.keys.len() == 1);
        found
            .map(|(_, key)| key)
            .ok_or_else(|| refused("the JWT is signed with a key that is not the provider's"))
    }
}

impl Discovery {
    pub fn new(issuer: &str, http: Http) -> Self {
        Self { issuer: issuer.to_owned(), http, known: None.into(), asked: None.into() }
    }

    pub async fn provider(&self) -> Result<Arc<Known>> {
        let Some(known) = self.known.lock().clone() else { return self.refresh().await };
        // One request waits for fresh keys, and the others go on with these.
        if known.fetched.elapsed() < FRESH || self.asked.try_lock().is_err() {
            return Ok(known);
        }
        Ok(self.refresh().await.unwrap_or(known))
    }

    /// With this key, if the provider has begun to use it.
    pub async fn provider_with(&self, key: Option<&str>) -> Result<Arc<Known>> {
        let known = self.provider().await?;
        if known.key(key).is_ok() { Ok(known) } else { self.refresh().await }
    }

    async fn refresh(&self) -> Result<Arc<Known>> {
        let mut asked = self.asked.lock().await;
        if asked.as_ref().is_none_or(|(then, _)| then.elapsed() >= PAUSE) {
            let fetched = self.fetch().await.map(|known| *self.known.lock() = Some(Arc::new(known)));
            *asked = Some((Instant::now(), fetched.err()));
        }
        match asked.as_ref().and_then(|(_, failure)| failure.clone()) {
            Some(failure) => Err(failure),
            None => self.known.lock().clone().ok_or_else(|| unavailable("has not answered yet")),
        }
    }

    async fn fetch(&self) -> Result<Known> {
        #[derive(Deserialize)]
        struct KeySet {
            keys: Vec<serde_json::Value>,
        }
        let issuer = self.issuer.trim_end_matches('/');
        let metadata: Metadata =
            self.http.json(&format!("{issuer}/.well-known/openid-configuration"), None, None).await?;
        if metadata.issuer.trim_end_matches('/') != issuer {
            return Err(unavailable(format!("calls itself {:?}, and not {issuer:?}", metadata.issuer)));
        }
        let KeySet { keys } = self.http.json(&metadata.jwks_uri, None, None).await?;
        // A key of a kind that is not known spoils no other.
        let keys = keys.into_iter().filter_map(|key| serde_json::from_value::<Jwk>(key).ok());
        let keys = keys.filter(|key| key.common.public_key_use != Some(PublicKeyUse::Encryption));
        let keys =
            keys.filter_map(|key| Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok()?)));
        Ok(Known { metadata, keys: keys.collect(), fetched: Instant::now() })
    }
}
