//! Signatures checked by ring, which TLS brings anyway. No shared secret is ever taken for a key.

use ::ring::signature::{self as ring, RsaPublicKeyComponents, UnparsedPublicKey};
use jsonwebtoken::crypto::{CryptoProvider, JwtVerifier, KeyUtils};
use jsonwebtoken::errors::{ErrorKind, Result};
use jsonwebtoken::{Algorithm, DecodingKey, DecodingKeyKind};

static RING: CryptoProvider = CryptoProvider {
    signer_factory: |_, _| Err(ErrorKind::UnsupportedAlgorithm.into()),
    verifier_factory: verifier,
    key_utils: KeyUtils::new_unimplemented(),
};

/// Those that a JWT may be signed with.
pub(crate) const ALGORITHMS: [Algorithm; 9] = {
    use Algorithm::*;
    [RS256, RS384, RS512, PS256, PS384, PS512, ES256, ES384, EdDSA]
};

/// A program that embeds the ledger may have installed its own, which does as well.
pub(crate) fn install() {
    RING.install_default().ok();
}

struct Verifier(Algorithm, DecodingKey);

fn verifier(algorithm: &Algorithm, key: &DecodingKey) -> Result<Box<dyn JwtVerifier>> {
    if key.family() != algorithm.family() {
        return Err(ErrorKind::InvalidAlgorithm.into());
    }
    Ok(Box::new(Verifier(*algorithm, key.clone())))
}

impl JwtVerifier for Verifier {
    fn algorithm(&self) -> Algorithm {
        self.0
    }
}

impl signature::Verifier<Vec<u8>> for Verifier {
    fn verify(&self, message: &[u8], signature: &Vec<u8>) -> signature::Result<()> {
        let rsa = |padding| match self.1.kind() {
            DecodingKeyKind::RsaModulusExponent { n, e } => {
                // Some providers send the modulus with a sign byte.
                let key = RsaPublicKeyComponents { n: n.strip_prefix(&[0]).unwrap_or(n), e };
                key.verify(padding, message, signature).is_ok()
            }
            DecodingKeyKind::SecretOrDer(_) => false,
        };
        let curve = |curve: &'static dyn ring::VerificationAlgorithm| {
            self.1
                .try_get_as_bytes()
                .is_ok_and(|key| UnparsedPublicKey::new(curve, key).verify(message, signature).is_ok())
        };
        let holds = match self.0 {
            Algorithm::RS256 => rsa(&ring::RSA_PKCS1_2048_8192_SHA256),
            Algorithm::RS384 => rsa(&ring::RSA_PKCS1_2048_8192_SHA384),
            Algorithm::RS512 => rsa(&ring::RSA_PKCS1_2048_8192_SHA512),
            Algorithm::PS256 => rsa(&ring::RSA_PSS_2048_8192_SHA256),
            Algorithm::PS384 => rsa(&ring::RSA_PSS_2048_8192_SHA384),
            Algorithm::PS512 => rsa(&ring::RSA_PSS_2048_8192_SHA512),
            Algorithm::ES256 => curve(&ring::ECDSA_P256_SHA256_FIXED),
            Algorithm::ES384 => curve(&ring::ECDSA_P384_SHA384_FIXED),
            Algorithm::EdDSA => curve(&ring::ED25519),
            _ => false,
        };
        holds.then_some(()).ok_or_else(signature::Error::new)
    }
}
