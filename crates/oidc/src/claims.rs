//! What a JWT says, once it is known to be the provider's.

use std::time::SystemTime;

use interlog_core::access::Identity;
use interlog_core::model::{Error, Result, Time};
use interlog_engine::access::Vouched;
use jsonwebtoken::Validation;
use jsonwebtoken::errors::ErrorKind;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::crypto::ALGORITHMS;
use crate::discovery::Discovery;
use crate::{Settings, refused};

const EXPIRED: &str = "the JWT has expired";

#[derive(Deserialize)]
pub(crate) struct Claims {
    sub: String,
    exp: f64,
    #[serde(flatten)]
    others: Map<String, Value>,
}

impl Claims {
    pub async fn of(jwt: &str, audience: &str, discovery: &Discovery) -> Result<Self> {
        let header = jsonwebtoken::decode_header(jwt).ok().filter(|header| ALGORITHMS.contains(&header.alg));
        let header = header.ok_or_else(|| match jwt.split('.').count() {
            3 => refused("the JWT is unsigned, or not signed with a public key's algorithm"),
            _ => refused("the token is neither one of this ledger's nor a JWT"),
        })?;
        let provider = discovery.provider_with(header.kid.as_deref()).await?;
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["iss", "sub", "aud", "exp"]);
        validation.set_issuer(&[provider.issuer()]);
        validation.set_audience(&[audience]);
        validation.validate_nbf = true;
        let decoded = jsonwebtoken::decode::<Self>(jwt, provider.key(header.kid.as_deref())?, &validation);
        let claims = decoded.map_err(|error| explained(error.kind(), audience))?.claims;
        // The library's leeway is for a token that is too new. One that is too old gets none.
        if claims.expires_at() <= SystemTime::now().into() { Err(refused(EXPIRED)) } else { Ok(claims) }
    }

    pub fn check_id_token(&self, client_id: &str, nonce: &str) -> Result<()> {
        match (self.text("nonce"), self.text("azp")) {
            (given, _) if given != Some(nonce) => {
                Err(refused("the ID token is from another sign-in: its nonce differs"))
            }
            (_, Some(party)) if party != client_id => {
                Err(refused("the ID token was issued to another client"))
            }
            _ => Ok(()),
        }
    }

    pub fn is_complete(&self, settings: &Settings) -> bool {
        self.address(settings).is_some() && self.groups(settings).is_some()
    }

    /// Adds what the provider's `userinfo` says.
    pub fn complete(&mut self, mut info: Map<String, Value>) -> Result<()> {
        if info.get("sub").and_then(Value::as_str) != Some(&self.sub) {
            return Err(refused("the provider's userinfo is about someone else"));
        }
        // Whether an address is verified must not be taken from another address.
        if info.get("email").is_some_and(|email| Some(email) != self.others.get("email")) {
            self.others.remove("email_verified");
        }
        self.others.append(&mut info);
        Ok(())
    }

    pub fn vouched(&self, settings: &Settings) -> Vouched {
        let groups = match self.groups(settings) {
            Some(Value::Array(groups)) => {
                groups.iter().filter_map(Value::as_str).map(str::to_owned).collect()
            }
            Some(Value::String(group)) => vec![group.clone()],
            _ => Vec::new(),
        };
        (Identity::new(self.sub.clone(), self.address(settings), groups), self.expires_at())
    }

    fn address(&self, settings: &Settings) -> Option<&str> {
        // Some providers send it as text.
        let verified = self.others.get("email_verified").map(|said| *said == true || said == "true");
        self.text("email").filter(|_| verified.unwrap_or(settings.trusts_addresses))
    }

    fn groups(&self, Settings { groups_claim, .. }: &Settings) -> Option<&Value> {
        self.others.get(groups_claim).or_else(|| {
            let (first, rest) = groups_claim.split_once('.')?;
            rest.split('.').try_fold(self.others.get(first)?, |value, key| value.get(key))
        })
    }

    fn expires_at(&self) -> Time {
        Time::from_millis((self.exp * 1_000.0) as u64)
    }

    fn text(&self, claim: &str) -> Option<&str> {
        self.others.get(claim)?.as_str()
    }
}

fn explained(fault: &ErrorKind, audience: &str) -> Error {
    refused(match fault {
        ErrorKind::ExpiredSignature => EXPIRED.to_owned(),
        ErrorKind::ImmatureSignature => "the JWT is not valid yet".to_owned(),
        ErrorKind::InvalidIssuer => "the JWT is from another issuer".to_owned(),
        ErrorKind::InvalidAudience => format!("the JWT is for another audience than {audience:?}"),
        ErrorKind::InvalidSignature | ErrorKind::InvalidAlgorithm => {
            "the JWT's signature is not the provider's".to_owned()
        }
        ErrorKind::MissingRequiredClaim(claim) => format!("the JWT has no `{claim}`"),
        _ => "the JWT cannot be read, or lacks `sub` or `exp`".to_owned(),
    })
}
