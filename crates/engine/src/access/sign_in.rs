//! Letting in those whom an identity provider vouches for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use interlog_core::Principal;
use interlog_core::access::{Credential, Grant, Identity};
use interlog_core::model::{Error, Reason, Result, Time};
use interlog_store::secret;
use parking_lot::Mutex;

use super::pass::{NOT_OURS, Pass, SignedIn, split_proof};
use super::{Shared, refuse};
use crate::clock::now;

/// A browser keeps no cookie of more than 4 KB.
const GROUP_BYTES: usize = 2_000;

/// Anyone can send a bad credential, so each cause is logged at most this often.
const LOG_PAUSE: Duration = Duration::from_secs(1);
const CAUSES_AT_A_TIME: usize = 32;

/// What a ledger needs of an identity provider. No error of it may quote a secret, since each is logged.
#[async_trait]
pub trait IdentityProvider: Send + Sync + 'static {
    /// Where a browser goes to sign in.
    async fn authorization_url(&self, attempt: &Attempt) -> Result<String>;

    /// Who has come back from there with this code.
    async fn redeem(&self, code: &str, attempt: &Attempt) -> Result<Vouched>;

    /// Who bears this JWT.
    async fn verify(&self, jwt: &str) -> Result<Vouched>;

    /// A secret that changes with the provider, the client or its secret. Every sign-in ends when it does.
    fn fingerprint(&self) -> &str;
}

/// Someone, and the time until which the provider vouches for them.
pub type Vouched = (Identity, Time);

/// One browser's try at signing in. All of it follows from a secret that the browser keeps, so no server keeps any.
pub struct Attempt(String);

impl Attempt {
    /// A new one.
    pub fn random() -> Self {
        Self(secret::random())
    }

    /// The one that a browser has kept.
    pub const fn resumed(verifier: String) -> Self {
        Self(verifier)
    }

    /// Its secret, which is also its PKCE verifier.
    pub fn verifier(&self) -> &str {
        &self.0
    }

    /// Its PKCE challenge, by the method `S256`.
    pub fn challenge(&self) -> String {
        secret::hash(&self.0)
    }

    /// Ties the provider's reply to this browser.
    pub fn state(&self) -> String {
        secret::hash(&format!("state {}", self.0))
    }

    /// Ties the provider's ID token to this attempt.
    pub fn nonce(&self) -> String {
        secret::hash(&format!("nonce {}", self.0))
    }
}

/// How people sign in.
#[non_exhaustive]
pub struct SignInSettings {
    /// Who vouches for them.
    pub provider: Box<dyn IdentityProvider>,
    /// The first that matches someone gives them their role. Whoever matches none gets nothing.
    pub grants: Vec<Grant>,
    /// How long a sign-in lasts. The provider is not asked again meanwhile.
    pub lifetime: Duration,
}

impl SignInSettings {
    /// With a sign-in that lasts twelve hours.
    pub fn new(provider: impl IdentityProvider, grants: Vec<Grant>) -> Self {
        Self { provider: Box::new(provider), grants, lifetime: Duration::from_secs(12 * 60 * 60) }
    }
}

/// The way in through an identity provider.
pub struct SignIn {
    ledger: Arc<Shared>,
    settings: SignInSettings,
    logged: Mutex<HashMap<String, Instant>>,
}

impl SignIn {
    pub(super) fn new(ledger: Arc<Shared>, settings: SignInSettings) -> Self {
        Self { ledger, settings, logged: Mutex::default() }
    }

    /// Where to send a browser.
    pub async fn begin(&self, attempt: &Attempt) -> Result<String> {
        self.settings.provider.authorization_url(attempt).await.map_err(|error| self.refused(error))
    }

    /// The credential for a browser that has come back with this code, and when it ends.
    pub async fn finish(&self, code: &str, attempt: &Attempt) -> Result<(String, Time)> {
        let (mut identity, _) =
            self.settings.provider.redeem(code, attempt).await.map_err(|it| self.refused(it))?;
        identity.trim_groups(
            GROUP_BYTES,
            &self.settings.grants,
            self.ledger.policies.current().await?.as_deref(),
        );
        let expires_at = now().plus_millis(self.settings.lifetime.as_millis().try_into().unwrap_or(u64::MAX));
        let pass = self.issue(SignedIn { identity, expires_at, challenge: None }, "in a browser").await?;
        Ok((pass, expires_at))
    }

    /// A credential for the command line of someone who has signed in. It ends when their sign-in does, and works
    /// only with `~` and the verifier of this challenge after it.
    pub async fn hand_over(&self, caller: &Principal, challenge: &str) -> Result<String> {
        let (Credential::SignIn(identity), Some(expires_at)) = (&caller.credential, caller.expires_at) else {
            return Err(Error::new(
                Reason::PermissionDenied,
                "sign out, and sign in through the identity provider",
            ));
        };
        let signed_in =
            SignedIn { identity: (**identity).clone(), expires_at, challenge: Some(challenge.to_owned()) };
        self.issue(signed_in, "on the command line").await
    }

    /// Logs why a sign-in was refused, and hands the error back.
    pub fn refused(&self, error: Error) -> Error {
        let mut logged = self.logged.lock();
        logged.retain(|_, then| then.elapsed() < LOG_PAUSE);
        if logged.len() < CAUSES_AT_A_TIME && !logged.contains_key(&error.message) {
            logged.insert(error.message.clone(), Instant::now());
            tracing::warn!(cause = ?error.message, "refused a sign-in");
        }
        error
    }

    /// A secret that changes with the provider, and with who gets which role.
    pub(super) fn terms(&self) -> String {
        format!("{} {:?}", self.settings.provider.fingerprint(), self.settings.grants)
    }

    pub(super) async fn bearer(&self, jwt: &str) -> Result<Principal> {
        self.principal(self.settings.provider.verify(jwt).await.map_err(|error| self.refused(error))?).await
    }

    pub(super) async fn resume(&self, secret: &str, signed_in: SignedIn) -> Result<Principal> {
        let (pass, proof) = split_proof(secret);
        self.ledger.signer.verify(pass, self.settings.provider.fingerprint()).await?;
        match signed_in {
            SignedIn { challenge, .. } if challenge != proof.map(secret::hash) => refuse(NOT_OURS),
            SignedIn { expires_at, .. } if expires_at <= now() => {
                refuse("the sign-in has ended; sign in again")
            }
            SignedIn { identity, expires_at, .. } => self.principal((identity, expires_at)).await,
        }
    }

    async fn issue(&self, signed_in: SignedIn, how: &str) -> Result<String> {
        let principal = self.principal((signed_in.identity.clone(), signed_in.expires_at)).await?;
        let pass =
            self.ledger.signer.sign(&Pass::SignIn(signed_in), self.settings.provider.fingerprint()).await?;
        self.ledger.audit.signed_in(&principal, how).await;
        Ok(pass)
    }

    async fn principal(&self, (identity, expires_at): Vouched) -> Result<Principal> {
        // An admin must get in to replace a policy that cannot be read.
        let (tokens, policy) =
            (self.ledger.tokens().await?, self.ledger.policies.current().await.ok().flatten());
        let time = now();
        let names = tokens.iter().filter(|token| token.is_active(time)).map(|token| token.name.as_str());
        identity
            .principal(expires_at, &self.settings.grants, names, policy.as_deref())
            .map_err(|it| self.refused(it))
    }
}
