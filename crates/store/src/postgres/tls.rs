//! TLS to the database, with libpq's settings and its degrees of trust.

use std::path::Path;
use std::sync::Arc;

use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::client::verify_server_cert_signed_by_trust_anchor;
use tokio_rustls::rustls::crypto::{self, WebPkiSupportedAlgorithms};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use super::certificate::Certificate;

/// In place of a file of roots, this names the system's.
const SYSTEM: &str = "system";

/// `sslmode` and `sslrootcert`.
#[derive(Default)]
pub(super) struct TlsSettings {
    pub mode: Option<String>,
    pub roots: Option<String>,
}

/// Which certificates are taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Trust {
    Anyone,
    Signed,
    SignedAndNamed,
}

impl TlsSettings {
    /// Fills in what libpq would take from the environment.
    pub fn or_from(self, variable: &dyn Fn(&str) -> Option<String>) -> Result<Self, String> {
        let mode = self.mode.or_else(|| variable("PGSSLMODE"));
        let insists = mode.as_deref().is_some_and(|mode| mode == "require" || mode.starts_with("verify"));
        let at_home = |name| {
            let file = variable("HOME").map(|home| format!("{home}/.postgresql/{name}"));
            file.filter(|file| insists && Path::new(file).exists())
        };
        let named = ["PGSSLCRL", "PGSSLCRLDIR"].into_iter().find(|name| insists && variable(name).is_some());
        if let Some(list) = named.map(str::to_owned).or_else(|| at_home("root.crl")) {
            return Err(format!("{list} lists revoked certificates, and such lists are not supported"));
        }
        Ok(Self {
            mode,
            roots: self.roots.or_else(|| variable("PGSSLROOTCERT")).or_else(|| at_home("root.crt")),
        })
    }

    pub fn connector(self) -> Result<(SslMode, MakeRustlsConnect), String> {
        let (mode, trust) = match (self.mode.as_deref(), self.roots.as_deref()) {
            (None, Some(SYSTEM)) | (Some("verify-full"), _) => (SslMode::Require, Trust::SignedAndNamed),
            // Anyone can get a certificate from a public authority, for a name of their own.
            (Some(_), Some(SYSTEM)) => return Err("sslrootcert=system needs sslmode=verify-full".into()),
            (Some("disable"), _) => (SslMode::Disable, Trust::Anyone),
            (Some("allow"), _) | (None | Some("prefer"), None) => (SslMode::Prefer, Trust::Anyone),
            (Some("require"), None) => (SslMode::Require, Trust::Anyone),
            (None | Some("prefer" | "require" | "verify-ca"), Some(_)) => (SslMode::Require, Trust::Signed),
            (Some("verify-ca"), None) => return Err("sslmode=verify-ca needs sslrootcert=FILE".into()),
            _ => {
                return Err(
                    "sslmode must be disable, allow, prefer, require, verify-ca or verify-full".into()
                );
            }
        };
        let listed = match self.roots.filter(|file| file != SYSTEM) {
            _ if trust == Trust::Anyone => Vec::new(),
            Some(file) => CertificateDer::pem_file_iter(&file)
                .and_then(Iterator::collect)
                .map_err(|cause| format!("cannot read certificates from {file}: {cause}"))?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        let is_current = |der: &&CertificateDer| {
            Certificate::parse(der).is_ok_and(|it| it.check_time(UnixTime::now()).is_ok())
        };
        roots.add_parsable_certificates(listed.iter().filter(is_current).cloned());
        if trust != Trust::Anyone && roots.is_empty() {
            return Err(
                "there is no certificate to trust that is valid now; name a PEM file with sslrootcert=FILE"
                    .into(),
            );
        }
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but the alternative is a large C build"
        )]
        let provider = Arc::new(crypto::ring::default_provider());
        let verifier =
            Verifier { trust, roots, listed, algorithms: provider.signature_verification_algorithms };
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(|cause| cause.to_string())?.dangerous();
        let config = builder.with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth();
        Ok((mode, MakeRustlsConnect::new(config)))
    }
}

#[derive(Debug)]
struct Verifier {
    trust: Trust,
    roots: RootCertStore,
    /// The same roots, whole.
    listed: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.trust == Trust::Anyone {
            return Ok(ServerCertVerified::assertion());
        }
        let (certificate, algorithms) = (Certificate::parse(der)?, self.algorithms.all);
        if self.listed.contains(der) && certificate.is_self_issued() {
            certificate.check_time(now)?;
        } else if certificate.is_version_1() {
            certificate.check_chain(intermediates, &self.listed, now, algorithms)?;
        } else {
            let parsed = ParsedCertificate::try_from(der)?;
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, intermediates, now, algorithms)?;
        }
        if self.trust == Trust::SignedAndNamed {
            let authorities =
                intermediates.iter().chain(&self.listed).filter_map(|der| Certificate::parse(der).ok());
            certificate.check_name(name, &authorities.collect::<Vec<_>>())?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(old) = Certificate::parse(der).ok().filter(Certificate::is_version_1) else {
            return crypto::verify_tls12_signature(message, der, signed, &self.algorithms);
        };
        let mut fitting = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let is_valid =
            fitting.any(|(_, all)| all.iter().any(|it| old.has_signed(message, signed.signature(), *it)));
        is_valid.then(HandshakeSignatureValid::assertion).ok_or_else(|| CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(old) = Certificate::parse(der).ok().filter(Certificate::is_version_1) else {
            return crypto::verify_tls13_signature(message, der, signed, &self.algorithms);
        };
        crypto::verify_tls13_signature_with_raw_key(message, &old.public_key()?, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
