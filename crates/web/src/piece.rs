//! The pieces of a page that can change while it is open.
//!
//! A live page is drawn by the same code for a load and for an update, so the two cannot differ. Each piece is named by
//! a digest of its HTML, its *look*. The script says which looks it has, and gets a stub for each of those.

use std::collections::HashSet;

use maud::{Markup, PreEscaped, html};

use crate::digest::digest;

/// Starts an input that differs from one drawing to the next, and does not count as a change.
const VOLATILE: &str = "<input data-volatile";

/// A hidden input that is no part of a piece's look.
pub fn volatile(name: &str, value: impl maud::Render) -> Markup {
    html! { input data-volatile type="hidden" name=(name) value=(value); }
}

/// Leaves out the pieces that a page already has. The default leaves out none.
#[derive(Default)]
pub struct Sieve {
    had: HashSet<String>,
    has_news: bool,
}

impl Sieve {
    pub fn new(looks: &str) -> Self {
        Self { had: looks.split(' ').map(str::to_owned).collect(), has_news: false }
    }

    /// `element` is one element, with an id.
    pub fn piece(&mut self, element: Markup) -> Markup {
        let (html, mut look) = (element.into_string(), String::new());
        for (index, stretch) in html.split(VOLATILE).enumerate() {
            look.push_str(stretch.split_once('>').filter(|_| index > 0).map_or(stretch, |(_, rest)| rest));
        }
        let look = digest(&look);
        if self.had.contains(&look) {
            return html! { i data-same=(look) {} };
        }
        self.has_news = true;
        PreEscaped(html.replacen(' ', &format!(" data-look=\"{look}\" "), 1))
    }

    /// Whether any piece so far was one that the page lacks.
    pub const fn has_news(&self) -> bool {
        self.has_news
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_person_could_see_makes_a_piece_new() {
        let piece = |seq: u64, text: &str| html! { p #a { (volatile("seq", seq)) (text) } };
        let first = Sieve::default().piece(piece(1, VOLATILE)).into_string();
        let mut sieve = Sieve::new(first.split('"').nth(1).unwrap());
        assert!(sieve.piece(piece(2, VOLATILE)).into_string().contains("data-same") && !sieve.has_news());
        assert!(sieve.piece(piece(2, &format!("{VOLATILE} more"))).into_string().contains("more"));
        assert!(sieve.has_news());
    }
}
