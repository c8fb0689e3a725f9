//! Credentials that the ledger signs and does not keep, so that any server takes them and none piles up.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use interlog_core::access::{Identity, Invitation};
use interlog_core::model::{Error, Reason, Result, Time};
use interlog_store::backend::Backend;
use interlog_store::secret;
use ring::hmac;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::refuse;
use crate::errors::OrError;

pub(super) const NOT_OURS: &str = "the token is not one of this ledger's";

const PREFIX: &str = "ilp_";

/// As text, it is `ilp_CONTENT.SIGNATURE`, with `~PROOF` after it if it asks for one.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Pass {
    Guest(Invitation),
    SignIn(SignedIn),
}

#[derive(Serialize, Deserialize)]
pub(super) struct SignedIn {
    pub identity: Identity,
    pub expires_at: Time,
    /// The hash of a proof that its bearer must add. Without that, the pass is of no use to whoever sees it on its way.
    pub challenge: Option<String>,
}

impl Pass {
    /// What a pass says, which is yet to be [verified](Signer::verify).
    pub fn read(text: &str) -> Option<Self> {
        let (content, _) = text.strip_prefix(PREFIX)?.split_once('.')?;
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(content).ok()?).ok()
    }
}

/// A pass without its proof, and the proof.
pub(super) fn split_proof(text: &str) -> (&str, Option<&str>) {
    text.split_once('~').map_or((text, None), |(pass, proof)| (pass, Some(proof)))
}

pub(super) struct Signer {
    store: Arc<dyn Backend>,
    key: OnceCell<hmac::Key>,
}

impl Signer {
    pub fn new(store: Arc<dyn Backend>) -> Self {
        Self { store, key: OnceCell::new() }
    }

    /// The pass holds only for the same `setting`, and until the ledger is restored.
    pub async fn sign(&self, pass: &Pass, setting: &str) -> Result<String> {
        let content =
            serde_json::to_vec(pass).map_err(|error| Error::new(Reason::Internal, error.to_string()))?;
        let signed = format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(content));
        let signature = hmac::sign(self.key().await?, self.message(&signed, setting).as_bytes());
        Ok(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
    }

    pub async fn verify(&self, pass: &str, setting: &str) -> Result<()> {
        let (signed, signature) = pass.split_once('.').unwrap_or_default();
        let signature = BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap_or_default();
        hmac::verify(self.key().await?, self.message(signed, setting).as_bytes(), &signature)
            .or_else(|_| refuse(NOT_OURS))
    }

    fn message(&self, signed: &str, setting: &str) -> String {
        format!("{signed} {} {setting}", self.store.identity().epoch)
    }

    /// Of servers that make one at once, the first one's stays.
    async fn key(&self) -> Result<&hmac::Key> {
        let load = || async {
            loop {
                if let Some(key) = self.store.notes().await.or_error()?.signing_key {
                    return Ok(hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()));
                }
                let made = self
                    .store
                    .edit_notes(Box::new(|notes| _ = notes.signing_key.get_or_insert_with(secret::random)));
                made.await.or_error()?;
            }
        };
        self.key.get_or_try_init(load).await
    }
}
