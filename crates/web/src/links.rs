//! The addresses of pages.

use interlog_core::model::Hit;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::site::Site;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// The address of a route.
pub fn to(route: &str) -> String {
    format!("{}{route}", Site::current().path())
}

pub fn session(name: &str) -> String {
    to(&format!("/sessions/{}", encode(name)))
}

pub fn part(name: &str, part: u64) -> String {
    format!("{}/parts/{part}", session(name))
}

/// A part among its neighbours.
pub fn in_session(name: &str, part: u64) -> String {
    format!("{}?part={part}", session(name))
}

/// The place where a search found its text, with that marked.
pub fn hit(name: &str, hit: &Hit) -> String {
    let (parameter, number) = hit.anchor();
    format!("{}?{parameter}={number}&mark={}", session(name), encode(&hit.text))
}

/// The inbox of one session and its subagents.
pub fn inbox_under(root: &str) -> String {
    with("/", &[("root", Some(root))])
}

/// Where the page at this address asks what has changed.
pub fn live(page: &str) -> String {
    to(&format!("/ui/live{}", page.strip_prefix(&to("")).unwrap_or(page)))
}

/// The address of a route, with those parameters that have a value.
pub fn with(route: &str, parameters: &[(&str, Option<&str>)]) -> String {
    let query = query(parameters);
    if query.is_empty() { to(route) } else { format!("{}?{query}", to(route)) }
}

/// Those parameters that have a value, as they stand after the `?`.
pub fn query(parameters: &[(&str, Option<&str>)]) -> String {
    let pairs = parameters.iter().filter_map(|&(name, value)| Some(format!("{name}={}", encode(value?))));
    Vec::from_iter(pairs).join("&")
}

/// The address if it is one of this ledger's, and the inbox for none. Browsers read `\` as `/` and skip tabs.
pub fn local(address: &str) -> Option<String> {
    let is_plain =
        address.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\') && !address.starts_with("//");
    // `..` would lead out of the ledger's path, to whatever else its host serves.
    let path = address.split(['?', '#']).next().unwrap_or_default();
    let climbs = path.split('/').any(|name| percent_decode_str(name).eq(*b".."));
    let is_root = address.is_empty() || address == to("");
    if is_root {
        Some(to("/"))
    } else {
        (is_plain && !climbs && address.starts_with(&to("/"))).then(|| address.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_segment() {
        assert_eq!(part("a/b c?é#%", 7), "/sessions/a%2Fb%20c%3F%C3%A9%23%25/parts/7");
    }

    #[test]
    fn the_way_back_never_leaves_the_server() {
        assert_eq!(local("/sessions/a%2Fb?at=3").unwrap(), "/sessions/a%2Fb?at=3");
        for away in ["https://a.test", "//a.test", "/\\a.test", "/\t/a.test", "javascript:1", "/\r\nx: y"] {
            assert_eq!(local(away), None);
        }
        for above in ["/../a", "/a/%2E./b", "/..?a"] {
            assert_eq!(local(above), None);
        }
    }
}
