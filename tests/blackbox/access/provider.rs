//! An identity provider that publishes one key and signs whatever it is told to. A real one is in `tests/browser`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::SystemTime;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use interlog_tests::{Fake, Reply};
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};

pub struct Provider {
    fake: Fake,
    pub is_down: Arc<AtomicBool>,
}

pub const KEY: u8 = 1;

fn key(seed: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap()
}

pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

pub fn jwt(header: Value, claims: &Value, seed: u8) -> String {
    let signed = [&header, claims].map(|half| BASE64.encode(half.to_string())).join(".");
    format!("{signed}.{}", BASE64.encode(key(seed).sign(signed.as_bytes())))
}

impl Provider {
    pub fn start() -> Self {
        let is_down = Arc::new(AtomicBool::new(false));
        let fails = is_down.clone();
        let fake = Fake::start(move |request| {
            let issuer = format!("http://{}", request.header("host"));
            let jwk = json!({"kty": "OKP", "crv": "Ed25519", "kid": "k", "x": BASE64.encode(key(KEY).public_key())});
            match request.path.as_str() {
                _ if fails.load(SeqCst) => Reply::status(503),
                "/keys" => Reply::json(json!({"keys": [jwk]})),
                _ => Reply::json(json!({
                    "issuer": issuer,
                    "jwks_uri": format!("{issuer}/keys"),
                    "authorization_endpoint": format!("{issuer}/auth"),
                    "token_endpoint": format!("{issuer}/token"),
                })),
            }
        });
        Self { fake, is_down }
    }

    pub fn flags(&self) -> [&str; 6] {
        let roles = "admin=boss@example.com,responder=group:finance,reader=*@example.com";
        ["--oidc-issuer", self.fake.url(), "--oidc-client-id", "ledger", "--oidc-role", roles]
    }

    /// Those of someone in `finance`, with changes. A null takes a claim out.
    pub fn claims(&self, name: &str, changes: Value) -> Value {
        let mut claims = json!({
            "iss": self.fake.url(), "aud": "ledger", "sub": name, "exp": now() + 600,
            "email": format!("{name}@example.com"), "email_verified": true, "groups": ["finance"],
        });
        let all = claims.as_object_mut().unwrap();
        all.extend(changes.as_object().unwrap().clone());
        all.retain(|_, value| !value.is_null());
        claims
    }

    pub fn jwt(&self, name: &str, changes: Value) -> String {
        jwt(json!({"alg": "EdDSA", "kid": "k"}), &self.claims(name, changes), KEY)
    }
}
