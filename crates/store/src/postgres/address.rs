//! A database's URL. No error, and nothing that can be printed, holds any of its password.

use std::fmt;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::failure::describe;
use super::tls::TlsSettings;
use crate::error::{StoreError, StoreResult};

/// Where a database is, and how to talk to it.
#[derive(Clone)]
pub struct Address {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

impl Address {
    /// Whether this text is meant as such a URL.
    pub fn is_url(text: &str) -> bool {
        text.starts_with("postgres://") || text.starts_with("postgresql://")
    }

    /// Reads a URL as libpq would. What it leaves out of the password and of TLS comes from libpq's variables.
    pub fn parse(url: &str) -> StoreResult<Self> {
        Self::parse_in(url, &|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
    }

    fn parse_in(url: &str, variable: &dyn Fn(&str) -> Option<String>) -> StoreResult<Self> {
        if !Self::is_url(url) {
            return Err(unusable("it must look like postgres://USER:PASSWORD@HOST/DATABASE"));
        }
        // Otherwise a piece of a password could pass for the host's name, which is shown and looked up.
        let authority = url.split_once("://").and_then(|(_, rest)| rest.split(['/', '?']).next());
        if url.matches('@').count() > usize::from(authority.is_some_and(|it| it.contains('@'))) {
            return Err(unusable(
                "in a user's name or a password, write `@` as %40, `/` as %2F and `?` as %3F",
            ));
        }
        let (url, tls) = take_tls_settings(url);
        let mut config: Config = url.parse().map_err(|error| match url.contains("password=") {
            // The driver would quote what follows an `&` in it.
            true => unusable("a setting in it is wrong; in a password, write `&` as %26"),
            false => unusable(describe(&error)),
        })?;
        let (mode, tls) = tls.or_from(variable).and_then(TlsSettings::connector).map_err(unusable)?;
        // libpq speaks no TLS on a Unix socket, whatever the mode.
        let is_local = config.get_hostaddrs().is_empty()
            && config.get_hosts().iter().all(|host| matches!(host, Host::Unix(_)));
        let mode = if is_local { SslMode::Disable } else { mode };
        if !url.contains("channel_binding=") && variable("PGCHANNELBINDING").as_deref() == Some("require") {
            config.channel_binding(ChannelBinding::Require);
        }
        if let (None, Some(password)) = (config.get_password(), variable("PGPASSWORD")) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("interlog");
        }
        // Of several hosts, the primary is the one.
        config.ssl_mode(mode).target_session_attrs(TargetSessionAttrs::ReadWrite);
        config.keepalives_idle(config.get_keepalives_idle().min(Duration::from_secs(30)));
        Ok(Self { config, tls })
    }
}

/// The driver knows neither `sslrootcert` nor the modes that verify.
fn take_tls_settings(url: &str) -> (String, TlsSettings) {
    let (place, query) = url.split_once('?').unwrap_or((url, ""));
    let (mut tls, mut others) = (TlsSettings::default(), Vec::new());
    for setting in query.split('&').filter(|setting| !setting.is_empty()) {
        let decoded = |value| percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned();
        match setting.split_once('=') {
            Some(("sslmode", value)) => tls.mode = Some(decoded(value)),
            Some(("sslrootcert", value)) => tls.roots = Some(decoded(value)),
            _ => others.push(setting),
        }
    }
    let mark = if others.is_empty() { "" } else { "?" };
    (format!("{place}{mark}{}", others.join("&")), tls)
}

fn unusable(fault: impl fmt::Display) -> StoreError {
    StoreError::Refused(format!("the store's URL cannot be used: {fault}"))
}

/// The hosts and the database.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ports = self.config.get_ports().iter().cycle().chain([&5_432].into_iter().cycle());
        let hosts = self.config.get_hosts().iter().zip(ports).map(|(host, port)| match host {
            Host::Tcp(name) => format!("{name}:{port}"),
            Host::Unix(folder) => format!("{}:{port}", folder.display()),
        });
        write!(f, "{}/{}", hosts.collect::<Vec<_>>().join(","), self.config.get_dbname().unwrap_or_default())
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_url_however_wrong_shows_its_password() {
        let passwords = [
            "hunter2",
            "hun@ter2",
            "hun/ter2",
            "hun?ter2=1",
            "hun#ter2",
            "hun:ter2",
            "hun%ter2",
            "a b&ter2=x",
        ];
        let urls = [
            "postgres://u:{}@db/app",
            "postgres://u:{}@db:port/app",
            "postgres://u:{}/app",
            "postgres://u:{}@db/app?sslmode=always",
            "postgres://u:{}@db/app?unknown=1",
            "postgres://db/app?user=u&password={}",
            "mysql://u:{}@db/app",
            "host=db password={}",
        ];
        // With no host, nothing tells the end of a password from one.
        let is_ambiguous = |url: &str, password: &str| url.ends_with("{}/app") && password.contains('@');
        for (url, password) in urls.into_iter().flat_map(|url| passwords.map(|password| (url, password))) {
            let shown = format!("{:?}", Address::parse(&url.replace("{}", password)));
            assert!(is_ambiguous(url, password) || !shown.contains("ter2"), "{shown}");
        }
    }

    #[test]
    fn a_variable_counts_where_the_url_is_silent() {
        let parse = |url: &str, name: &'static str, value: &'static str| {
            Address::parse_in(url, &|asked| (asked == name).then(|| value.to_owned()))
        };
        let mode = |url| parse(url, "PGSSLMODE", "require").unwrap().config.get_ssl_mode();
        let urls = ["postgres://db/app", "postgres://db/app?sslmode=disable", "postgres://%2Frun/app"];
        assert_eq!(urls.map(mode), [SslMode::Require, SslMode::Disable, SslMode::Disable]);
        for (name, value, cause) in [
            ("PGSSLMODE", "verify_full", "sslmode must be"),
            ("PGSSLROOTCERT", "system", "needs sslmode=verify-full"),
            ("PGSSLCRL", "revoked.pem", "PGSSLCRL"),
        ] {
            let url = if name == "PGSSLMODE" { urls[0] } else { "postgres://db/app?sslmode=require" };
            assert!(parse(url, name, value).unwrap_err().to_string().contains(cause), "{name}");
        }
    }

    #[test]
    fn tls_settings_are_taken_and_the_others_kept() {
        let address =
            Address::parse("postgres://u:p%3F@a,b:6432/app?sslmode=require&application_name=x").unwrap();
        assert_eq!(address.to_string(), "a:5432,b:6432/app");
        assert_eq!(address.config.get_password(), Some(&b"p?"[..]));
        assert_eq!(address.config.get_ssl_mode(), SslMode::Require);
        assert_eq!(address.config.get_application_name(), Some("x"));
        let missing = Address::parse("postgres://db/app?sslmode=verify-full&sslrootcert=/no%20such.pem");
        assert!(missing.unwrap_err().to_string().contains("/no such.pem"));
    }
}
