//! Where browsers find the pages.

use std::str::FromStr;
use std::sync::Arc;

use url::Url;

/// With one of these first in it, a path could not be told from a route.
const TAKEN: [&str; 13] = [
    "v1", "ui", "inbox", "sessions", "parts", "stats", "policy", "tokens", "audit", "sign-in", "sign-out",
    "metrics", "healthz",
];

tokio::task_local! {
    /// Every link needs it, however deep in a widget, so it goes with the request's task.
    static CURRENT: Site;
}

/// The address at which browsers reach a ledger. The default is the root of whatever host they ask for.
#[derive(Debug, Clone, Default)]
pub struct Site {
    origin: Option<Arc<str>>,
    path: Arc<str>,
}

impl Site {
    /// Such as `/interlog`, with no slash at its end. It is empty at the root.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The whole address, if it is known.
    pub fn url(&self) -> Option<String> {
        self.origin().map(|_| self.address(""))
    }

    /// Where an identity provider sends a browser back to.
    pub fn callback(&self) -> String {
        self.address(crate::pages::provider::CALLBACK)
    }

    /// The whole address of a route, as far as it is known.
    pub(crate) fn address(&self, route: &str) -> String {
        format!("{}{}{route}", self.origin().unwrap_or_default(), self.path)
    }

    pub(crate) fn origin(&self) -> Option<&str> {
        self.origin.as_deref()
    }

    /// That of the request that is being served.
    pub(crate) fn current() -> Self {
        CURRENT.try_with(Self::clone).unwrap_or_default()
    }

    pub(crate) async fn serve<T>(self, request: impl Future<Output = T>) -> T {
        CURRENT.scope(self, request).await
    }
}

impl FromStr for Site {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && (url.username(), url.password(), url.query(), url.fragment()) == ("", None, None, None)
        };
        let url = Url::parse(text)
            .ok()
            .filter(is_plain)
            .ok_or("expected one like https://example.com/interlog/")?;
        let path = url.path().trim_end_matches('/');
        let is_simple = |name: &str| {
            !name.is_empty() && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-._~".contains(&it))
        };
        match path.split('/').nth(1) {
            Some(first) if TAKEN.contains(&first) => {
                Err(format!("the path must not begin with /{first}, which is a route"))
            }
            _ if !path.split('/').skip(1).all(is_simple) => {
                Err("the path may have only letters, digits and -._~".into())
            }
            _ => Ok(Self { origin: Some(url.origin().ascii_serialization().into()), path: path.into() }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_taken_as_people_type_it() {
        for typed in ["https://example.com/a/b", " HTTPS://Example.com:443/a/b/\n"] {
            assert_eq!(typed.parse::<Site>().unwrap().callback(), "https://example.com/a/b/sign-in/callback");
        }
        for bad in
            ["example.com/a", "ftp://a", "https://a/b?c", "https://u@a/", "https://a/b;c", "https://a//b"]
        {
            assert!(bad.parse::<Site>().is_err(), "{bad}");
        }
    }

    #[test]
    fn no_path_begins_as_a_page_does() {
        for route in crate::paths().into_iter().filter(|route| *route != "/") {
            assert!(
                format!("https://a{route}").parse::<Site>().unwrap_err().contains("is a route"),
                "{route}"
            );
        }
    }
}
