//! What libpq takes and rustls does not: a certificate of version 1, and a host's name in the subject. The commands in
//! PostgreSQL's manual make both.

use tokio_rustls::rustls::CertificateError::{self, *};
use tokio_rustls::rustls::client::verify_server_name;
use tokio_rustls::rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use tokio_rustls::rustls::server::ParsedCertificate;
use x509_cert::der::asn1::AnyRef;
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, KeyUsage, NameConstraints, SubjectAltName};
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::{TbsCertificate, Version};

type Algorithms = &'static [&'static dyn SignatureVerificationAlgorithm];

/// The most authorities between a server and its root.
const LONGEST_CHAIN: u8 = 4;

#[derive(Clone)]
pub(super) struct Certificate<'a> {
    der: &'a CertificateDer<'a>,
    parsed: x509_cert::Certificate,
}

impl<'a> Certificate<'a> {
    pub fn parse(der: &'a CertificateDer<'a>) -> Result<Self, CertificateError> {
        Ok(Self { der, parsed: Decode::from_der(der).map_err(|_| BadEncoding)? })
    }

    pub fn is_version_1(&self) -> bool {
        self.fields().version == Version::V1
    }

    pub fn is_self_issued(&self) -> bool {
        self.fields().subject == self.fields().issuer
    }

    pub fn public_key(&self) -> Result<SubjectPublicKeyInfoDer<'static>, CertificateError> {
        self.fields().subject_public_key_info.to_der().map(Into::into).map_err(|_| BadEncoding)
    }

    pub fn check_time(&self, now: UnixTime) -> Result<(), CertificateError> {
        let validity = self.fields().validity;
        match now.as_secs() {
            now if now < validity.not_before.to_unix_duration().as_secs() => Err(NotValidYet),
            now if now > validity.not_after.to_unix_duration().as_secs() => Err(Expired),
            _ => Ok(()),
        }
    }

    /// Checks that signatures lead from here to a root.
    pub fn check_chain(
        &self,
        intermediates: &'a [CertificateDer<'a>],
        roots: &'a [CertificateDer<'a>],
        now: UnixTime,
        algorithms: Algorithms,
    ) -> Result<(), CertificateError> {
        self.check_time(now)?;
        let mut current = self.clone();
        for below in 0..=LONGEST_CHAIN {
            let issuer_in = |list: &'a [CertificateDer<'a>], are_roots: bool| {
                let mut candidates = list.iter().filter_map(|der| Self::parse(der).ok());
                candidates.find(|issuer| {
                    (issuer.may_issue(below) || are_roots && issuer.is_version_1())
                        && issuer.check_time(now).is_ok()
                        && issuer.has_issued(&current, algorithms)
                })
            };
            if issuer_in(roots, true).is_some() {
                return Ok(());
            }
            current = issuer_in(intermediates, false).ok_or(UnknownIssuer)?;
        }
        Err(UnknownIssuer)
    }

    /// As in libpq, the subject counts only if there is no alternative name of the host's kind. Nothing holds it to
    /// the name constraints of `authorities`, so it does not count below any.
    pub fn check_name(
        &self,
        host: &ServerName,
        authorities: &[Self],
    ) -> Result<(), tokio_rustls::rustls::Error> {
        let alternatives = self.fields().get::<SubjectAltName>().map_err(|_| BadEncoding)?;
        let is_of_its_kind = |name: &GeneralName| match host {
            ServerName::IpAddress(_) => matches!(name, GeneralName::IpAddress(_)),
            _ => matches!(name, GeneralName::DnsName(_)),
        };
        if alternatives.is_some_and(|(_, names)| names.0.iter().any(is_of_its_kind)) {
            return verify_server_name(&ParsedCertificate::try_from(self.der)?, host);
        }
        match self.common_name().filter(|_| !self.is_constrained(authorities)) {
            Some(name) if names(name, &host.to_str()) => Ok(()),
            name => Err(NotValidForNameContext {
                expected: host.to_owned(),
                presented: name.into_iter().map(str::to_owned).collect(),
            }
            .into()),
        }
    }

    pub fn has_signed(
        &self,
        message: &[u8],
        signature: &[u8],
        how: &dyn SignatureVerificationAlgorithm,
    ) -> bool {
        let key = &self.fields().subject_public_key_info;
        is(&key.algorithm, &how.public_key_alg_id())
            && how.verify_signature(key.subject_public_key.raw_bytes(), message, signature).is_ok()
    }

    const fn fields(&self) -> &TbsCertificate {
        &self.parsed.tbs_certificate
    }

    fn common_name(&self) -> Option<&str> {
        let mut attributes = self.fields().subject.0.iter().flat_map(|part| part.0.iter());
        str::from_utf8(attributes.find(|attribute| attribute.oid == COMMON_NAME)?.value.value()).ok()
    }

    fn is_constrained(&self, authorities: &[Self]) -> bool {
        let mut issuers = vec![&self.fields().issuer];
        (0..=LONGEST_CHAIN).any(|_| {
            let above = Vec::from_iter(
                authorities.iter().map(Self::fields).filter(|it| issuers.contains(&&it.subject)),
            );
            issuers = above.iter().map(|it| &it.issuer).collect();
            above.iter().any(|it| !matches!(it.get::<NameConstraints>(), Ok(None)))
        })
    }

    /// Whether it is an authority that may have this many others below it. Any limit that is not checked here fails.
    fn may_issue(&self, below: u8) -> bool {
        let is_understood = self.fields().extensions.iter().flatten().all(|extension| {
            extension.extn_id != NameConstraints::OID
                && (!extension.critical
                    || [BasicConstraints::OID, KeyUsage::OID].contains(&extension.extn_id))
        });
        let is_authority =
            |it: BasicConstraints| it.ca && it.path_len_constraint.is_none_or(|most| below <= most);
        is_understood
            && self
                .fields()
                .get()
                .is_ok_and(|found| found.is_some_and(|(_, constraints)| is_authority(constraints)))
            && self
                .fields()
                .get::<KeyUsage>()
                .is_ok_and(|found| found.is_none_or(|(_, usage)| usage.key_cert_sign()))
    }

    fn has_issued(&self, other: &Self, algorithms: Algorithms) -> bool {
        let Ok(message) = other.fields().to_der() else { return false };
        let mut fitting =
            algorithms.iter().filter(|it| is(&other.parsed.signature_algorithm, &it.signature_alg_id()));
        self.fields().subject == other.fields().issuer
            && fitting.any(|it| self.has_signed(&message, other.parsed.signature.raw_bytes(), *it))
    }
}

/// rustls has an identifier without its outer tag and length.
fn is(identifier: &AlgorithmIdentifierOwned, content: &[u8]) -> bool {
    identifier.to_der().is_ok_and(|der| AnyRef::from_der(&der).is_ok_and(|any| any.value() == content))
}

/// A `*` stands for the first label alone.
fn names(pattern: &str, host: &str) -> bool {
    match pattern.strip_prefix("*.").zip(host.split_once('.')) {
        Some((domain, (_, rest))) => domain.eq_ignore_ascii_case(rest),
        None => pattern.eq_ignore_ascii_case(host),
    }
}
