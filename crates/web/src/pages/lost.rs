//! Where a browser ends up that asks for no page. It is sent on to the one that was probably meant.

use axum::response::{IntoResponse, Redirect};
use interlog_core::model::{Error, Reason};
use percent_encoding::percent_decode_str;

use crate::links;
use crate::params::{Params, number};
use crate::problem::Reply;
use crate::text::gist;

pub async fn show(params: Params) -> Reply {
    let asked = params.get("path").unwrap_or_default();
    let (path, query) = asked.split_at(asked.find('?').unwrap_or(asked.len()));
    let unknown = || Error::new(Reason::NotFound, format!("there is no page at {}", gist(path)));
    let meant = meant(path).and_then(|page| links::local(&format!("{page}{query}"))).ok_or_else(unknown)?;
    Ok(Redirect::to(&meant).into_response())
}

/// Never the path itself, and never one that leads here again.
fn meant(path: &str) -> Option<String> {
    let words = Vec::from_iter(path.trim_matches('/').split('/'));
    let (first, rest) = words.split_first()?;
    // A session's name may hold slashes, which a link has to encode.
    let name = |words: &[&str]| {
        let name = percent_decode_str(&words.join("/")).decode_utf8().ok()?.into_owned();
        Some(name).filter(|name| !matches!(name.as_str(), "" | "." | ".."))
    };
    match (first.to_lowercase().trim_end_matches(['.', ',', ')']), rest) {
        ("" | "inbox" | "pending" | "index.html", []) => Some(links::to("/")),
        ("inbox", ["history"]) | ("history", []) => Some(links::to("/inbox/history")),
        ("session" | "sessions", []) => Some(links::to("/sessions")),
        ("parts" | "calls", []) => Some(links::to("/parts")),
        ("stats" | "statistics", []) => Some(links::to("/stats")),
        (page @ ("policy" | "tokens" | "audit" | "sign-in"), []) => Some(links::to(&format!("/{page}"))),
        ("session" | "sessions", [session @ .., "part" | "parts", part]) => {
            Some(links::part(&name(session)?, number(part)?))
        }
        ("session" | "sessions", [session @ .., "parts"] | session) => Some(links::session(&name(session)?)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::meant;

    #[test]
    fn a_near_miss_leads_to_its_page() {
        for (typed, page) in [
            ("/inbox", "/"),
            ("/Stats/", "/stats"),
            ("/sessions/a%20b/", "/sessions/a%20b"),
            ("/session/support/4812", "/sessions/support%2F4812"),
            ("/sessions/support/4812/part/7).", "/sessions/support%2F4812/parts/7"),
            ("/sessions/s/parts/", "/sessions/s"),
        ] {
            assert_eq!(meant(typed).as_deref(), Some(page));
        }
        for far in ["/nothing", "//a.test", "/sessions/parts/1", "/sessions/%2E%2E/"] {
            assert_eq!(meant(far), None, "{far}");
        }
    }
}
