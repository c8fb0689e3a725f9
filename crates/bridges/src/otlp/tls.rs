//! One TLS setup for both protocols.

use std::sync::Arc;

use hyper_rustls::ConfigBuilderExt;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use super::config::Setting;
use super::{Config, Error};

pub(super) fn client_config(config: &Config) -> Result<ClientConfig, Error> {
    let no_roots = |fault: String| Error::Setting {
        name: "the system's certificates".into(),
        fault: format!("{fault}; name the collector's CA in OTEL_EXPORTER_OTLP_CERTIFICATE"),
    };
    #[allow(deprecated, reason = "the same provider as the server's, which needs no large C build")]
    let builder = ClientConfig::builder_with_provider(Arc::new(ring::default_provider()))
        .with_safe_default_protocol_versions()
        .map_err(|fault| Error::Setting { name: "TLS".into(), fault: fault.to_string() })?;
    let builder = match &config.certificate {
        // A plain endpoint must work on a machine that has no certificates.
        _ if config.url.scheme_str() != Some("https") => {
            builder.with_root_certificates(RootCertStore::empty())
        }
        Some(file) => builder.with_root_certificates(roots(file)?),
        None => builder.with_native_roots().map_err(|fault| no_roots(fault.to_string()))?,
    };
    let Some((chain, key_file)) = &config.identity else { return Ok(builder.with_no_client_auth()) };
    let key = PrivateKeyDer::from_pem_file(&key_file.value)
        .map_err(|_| key_file.unusable("it must name a readable PEM file that holds a private key"))?;
    builder.with_client_auth_cert(certificates(chain)?, key).map_err(|fault| key_file.unusable(fault))
}

fn roots(file: &Setting) -> Result<RootCertStore, Error> {
    let mut roots = RootCertStore::empty();
    for certificate in certificates(file)? {
        roots.add(certificate).map_err(|fault| file.unusable(fault))?;
    }
    Ok(roots)
}

fn certificates(file: &Setting) -> Result<Vec<CertificateDer<'static>>, Error> {
    match CertificateDer::pem_file_iter(&file.value).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if !found.is_empty() => Ok(found),
        Ok(_) => Err(file.unusable(format!("{} holds no certificate in PEM format", file.value))),
        Err(fault) => Err(file.unusable(format!("{}: {fault}", file.value))),
    }
}
