//! The standard `OTEL_*` variables.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use hyper::header::{HeaderName, HeaderValue};
use hyper::{HeaderMap, Uri};
use percent_encoding::percent_decode_str;

use super::Error;

const TRACES_PATH: &str = "/v1/traces";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// How spans travel.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Protocol {
    /// `grpc`
    Grpc,
    /// `http/protobuf`
    #[default]
    Http,
}

impl FromStr for Protocol {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "grpc" => Ok(Self::Grpc),
            "http/protobuf" => Ok(Self::Http),
            _ => Err("expected grpc or http/protobuf"),
        }
    }
}

/// Where the collector is, and how to speak to it.
pub struct Config {
    pub(super) protocol: Protocol,
    pub(super) url: Uri,
    pub(super) headers: HeaderMap,
    pub(super) timeout: Option<Duration>,
    pub(super) gzip: bool,
    pub(super) certificate: Option<Setting>,
    /// The client's certificate and key.
    pub(super) identity: Option<(Setting, Setting)>,
    pub(super) resource: BTreeMap<String, String>,
}

impl Config {
    /// Reads the variables through `variable`. An endpoint or a protocol given here beats them.
    pub fn read(
        endpoint: Option<&str>,
        protocol: Option<Protocol>,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Error> {
        let variables = Variables(variable);
        let protocol = match (protocol, variables.otlp("PROTOCOL")) {
            (None, Some(named)) => named.value.parse().map_err(|fault| named.unusable(fault))?,
            (given, _) => given.unwrap_or_default(),
        };
        let identity = match (variables.otlp("CLIENT_CERTIFICATE"), variables.otlp("CLIENT_KEY")) {
            (Some(alone), None) | (None, Some(alone)) => {
                return Err(alone.unusable("a client's certificate and its key must both be set"));
            }
            (certificate, key) => certificate.zip(key),
        };
        let gzip = variables.otlp("COMPRESSION").map(|named| named.is("gzip", "none")).transpose()?;
        Ok(Self {
            protocol,
            url: url(endpoint, protocol, &variables)?,
            headers: variables.otlp("HEADERS").as_ref().map(headers).transpose()?.unwrap_or_default(),
            timeout: variables.otlp("TIMEOUT").as_ref().map_or(Ok(Some(DEFAULT_TIMEOUT)), timeout)?,
            gzip: gzip.unwrap_or(false),
            certificate: variables.otlp("CERTIFICATE"),
            identity,
            resource: resource(&variables)?,
        })
    }

    /// The collector's URL without its query, which may hold a key, and the protocol, which is often the fault.
    pub(super) fn address(&self) -> String {
        let protocol = if self.protocol == Protocol::Grpc { "grpc" } else { "http/protobuf" };
        format!("{} ({protocol})", self.url.to_string().split('?').next().unwrap_or_default())
    }
}

/// A value, and the name to blame for it.
pub(super) struct Setting {
    name: String,
    pub value: String,
}

impl Setting {
    pub fn unusable(&self, fault: impl Display) -> Error {
        Error::Setting { name: self.name.clone(), fault: fault.to_string() }
    }

    fn is(&self, yes: &str, no: &str) -> Result<bool, Error> {
        match self.value.to_ascii_lowercase() {
            value if value == yes || value == no => Ok(value == yes),
            _ => Err(self.unusable(format!("expected {yes} or {no}"))),
        }
    }

    /// Reads `a=1,b=2`, percent-encoded. A fault is told by its place, since any of the text may be secret.
    fn pairs(&self) -> Result<Vec<(String, String)>, Error> {
        let decode = |text: &str| Some(percent_decode_str(text.trim()).decode_utf8().ok()?.into_owned());
        let pair = |entry: &str| {
            let (name, value) = entry.split_once('=').filter(|(name, _)| !name.trim().is_empty())?;
            Some((decode(name)?, decode(value)?))
        };
        let malformed =
            |place| self.unusable(format!("entry {place} is not name=value; write a comma as %2C"));
        let entries = self.value.split(',').filter(|entry| !entry.trim().is_empty());
        entries.zip(1..).map(|(entry, place)| pair(entry).ok_or_else(|| malformed(place))).collect()
    }
}

struct Variables<'a>(&'a dyn Fn(&str) -> Option<String>);

impl Variables<'_> {
    /// An empty variable counts as unset.
    fn get(&self, name: &str) -> Option<Setting> {
        let value = self.0(name)?.trim().to_owned();
        (!value.is_empty()).then(|| Setting { name: name.to_owned(), value })
    }

    fn otlp(&self, option: &str) -> Option<Setting> {
        self.get(&format!("OTEL_EXPORTER_OTLP_TRACES_{option}"))
            .or_else(|| self.get(&format!("OTEL_EXPORTER_OTLP_{option}")))
    }
}

fn url(flag: Option<&str>, protocol: Protocol, variables: &Variables) -> Result<Uri, Error> {
    let port = if protocol == Protocol::Grpc { 4317 } else { 4318 };
    let flagged = |value: &str| Setting { name: "--endpoint".into(), value: value.trim().into() };
    let endpoint = (flag.map(flagged).or_else(|| variables.otlp("ENDPOINT")))
        .unwrap_or_else(|| flagged(&format!("http://localhost:{port}")));
    let mut text = endpoint.value.clone();
    if protocol == Protocol::Grpc && !text.contains("://") {
        let insecure = variables.otlp("INSECURE").map(|named| named.is("true", "false")).transpose()?;
        text.insert_str(0, if insecure == Some(true) { "http://" } else { "https://" });
    }
    let malformed = || {
        endpoint.unusable(format!("expected a URL like http://localhost:{port}, with no user or password"))
    };
    let given: Uri = text.parse().ok().filter(is_usable).ok_or_else(malformed)?;
    let is_whole =
        endpoint.name.contains("_TRACES_") || flag.is_some() && given.path().ends_with(TRACES_PATH);
    let query = given.query().map(|query| format!("?{query}")).unwrap_or_default();
    let path = match protocol {
        Protocol::Grpc => "/".to_owned(),
        Protocol::Http if is_whole => format!("{}{query}", given.path()),
        Protocol::Http => format!("{}{TRACES_PATH}{query}", given.path().trim_end_matches('/')),
    };
    hyper::http::uri::Builder::from(given).path_and_query(path).build().map_err(|_| malformed())
}

fn is_usable(url: &Uri) -> bool {
    let has_host_and_port = url.authority().is_some_and(|authority| {
        let (whole, host) = (authority.as_str(), authority.host());
        !host.is_empty() && !whole.contains('@') && (whole == host || authority.port().is_some())
    });
    has_host_and_port && matches!(url.scheme_str(), Some("http" | "https"))
}

fn headers(setting: &Setting) -> Result<HeaderMap, Error> {
    let header = |((name, value), place): ((String, String), usize)| {
        let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        let (name, mut value) = header
            .ok_or_else(|| setting.unusable(format!("entry {place} holds a character that no header may")))?;
        value.set_sensitive(true);
        Ok((name, value))
    };
    setting.pairs()?.into_iter().zip(1..).map(header).collect()
}

/// Zero means no limit.
fn timeout(setting: &Setting) -> Result<Option<Duration>, Error> {
    let millis: u32 =
        setting.value.parse().map_err(|_| setting.unusable("expected milliseconds, such as 10000"))?;
    Ok((millis > 0).then(|| Duration::from_millis(millis.into())))
}

fn resource(variables: &Variables) -> Result<BTreeMap<String, String>, Error> {
    let mut resource = BTreeMap::from([("service.name".to_owned(), "interlog".to_owned())]);
    if let Some(attributes) = variables.get("OTEL_RESOURCE_ATTRIBUTES") {
        resource.extend(attributes.pairs()?);
    }
    resource.extend(variables.get("OTEL_SERVICE_NAME").map(|name| ("service.name".to_owned(), name.value)));
    Ok(resource)
}
