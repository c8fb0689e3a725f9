//! The addresses of pages.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn session(name: &str) -> String {
    format!("/sessions/{}", encode(name))
}

pub fn part(name: &str, part: u64) -> String {
    format!("{}/parts/{part}", session(name))
}

/// The inbox of one session and its subagents.
pub fn inbox_under(root: &str) -> String {
    with("/", &[("root", Some(root))])
}

/// Where the page at this address asks what has changed.
pub fn live(page: &str) -> String {
    format!("/ui/live{page}")
}

/// The path with those parameters that have a value.
pub fn with(path: &str, parameters: &[(&str, Option<&str>)]) -> String {
    let pairs: Vec<_> =
        parameters.iter().filter_map(|&(name, value)| Some(format!("{name}={}", encode(value?)))).collect();
    if pairs.is_empty() { path.to_owned() } else { format!("{path}?{}", pairs.join("&")) }
}

/// The address if it stays on this server, or else the inbox. Browsers read `\` as `/` and skip tabs.
pub fn local(address: &str) -> &str {
    let is_plain = address.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && address.starts_with('/') && !address.starts_with("//") { address } else { "/" }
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
        assert_eq!(local("/sessions/a%2Fb?at=3"), "/sessions/a%2Fb?at=3");
        for away in ["", "https://a.test", "//a.test", "/\\a.test", "/\t/a.test", "javascript:1", "/\r\nx: y"]
        {
            assert_eq!(local(away), "/");
        }
    }
}
