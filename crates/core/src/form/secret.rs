//! Tells a field that asks for a secret from one that only mentions one, or looks as if it did.

use super::payload::{entries, flag};
use crate::model::json::Node;

pub(super) const REFUSAL: &str = "asks for a secret, and secrets never go in a form; \
    leave it out, and have the user provide it another way, such as a `url` question";

/// A title with more words is a sentence.
const LABEL_WORDS: usize = 4;
/// How a sentence that asks for a value starts, after any "please".
const REQUESTS: &[&str] =
    &["enter", "paste", "provide", "type", "input", "give me", "tell me", "what's", "what is"];
/// Words that end the naming of a thing, as in "the key for production".
const LINKS: &str =
    "for of to from in on at by with and or so that which how where when why you used here below";

/// Each secret, and how it goes on in ordinary words.
const SECRETS: &[(&str, &[&str])] = &[
    ("password", &["less"]),
    ("passwd", &[]),
    ("passphrase", &[]),
    ("secret", &["ary", "ari", "ion", "ive", "ly", "ory"]),
    ("credential", &["ed", "ing", "ism"]),
    ("token", &["iz", "ise", "isa", "isi", "ism", "omic", "less"]),
    ("apikey", KEY_WORDS),
    ("privatekey", KEY_WORDS),
    ("accesskey", KEY_WORDS),
];
const KEY_WORDS: &[&str] = &["word", "board", "note", "frame", "pad"];

/// Whether its sender says that it is a secret, as Codex does with `_meta.codex.isSecret`.
pub(super) fn is_marked(field: &Node) -> bool {
    let says_so = |node: &Node| node.get("isSecret").is_some_and(|mark| flag(mark) == Ok(true));
    let by_vendor = |meta| entries(meta).is_ok_and(|vendors| vendors.iter().any(|(_, own)| says_so(own)));
    says_so(field) || field.get("_meta").is_some_and(|meta| says_so(meta) || by_vendor(meta))
}

/// Whether a name or a title asks for a secret. A label does if it names one. A sentence does only if the secret
/// is what it asks for: "Enter your password for the VPN", but not "Enter a name for the token".
pub(super) fn is_asked_for(title: &str) -> bool {
    // Chinese and Japanese have no spaces, and about two characters to a word.
    let unspaced_words = title.chars().filter(|&letter| letter >= '\u{2E80}').count() / 2;
    if title.split_whitespace().count() + unspaced_words <= LABEL_WORDS {
        return is_named_in(title);
    }
    let sentence = title.trim().to_lowercase();
    let sentence = sentence.trim_start_matches("please").trim_start_matches([',', ' ']);
    let requested = REQUESTS.iter().find_map(|request| sentence.strip_prefix(request)?.strip_prefix(' '));
    let clause = requested.unwrap_or(sentence).split([',', ':', ';', '(']).next().unwrap_or_default();
    let words = clause.split_whitespace().map(|word| word.trim_end_matches(['.', '!', '?']));
    let thing: Vec<_> = words.take_while(|word| !LINKS.split(' ').any(|link| link == *word)).collect();
    let is_label = unspaced_words == 0 && !sentence.contains('?');
    let names_one = |words: &[&str]| is_named_in(&words.join(" "));
    let ends_in_one = match thing.as_slice() {
        [.., first, last] => names_one(&[last]) || (names_one(&[first, last]) && !names_one(&[first])),
        short => names_one(short),
    };
    (requested.is_some() || is_label) && ends_in_one
}

/// Whether the text holds the word for a secret, in any case and with any separator.
fn is_named_in(name: &str) -> bool {
    let words = Words::of(name);
    SECRETS.iter().filter(|(secret, _)| words.letters.contains(secret)).any(|(secret, endings)| {
        words.letters.match_indices(secret).any(|(start, _)| {
            let end = start + secret.len();
            let is_ordinary = endings.iter().any(|ending| words.goes_on_with(end, ending));
            // Letters may meet by chance across words, as in `sec_retention`.
            let is_chance = !secret.ends_with("key")
                && (start + 1..end).any(|at| words.breaks_at(at))
                && !(words.breaks_at(start) && words.ends_at(end));
            !is_ordinary && !is_chance
        })
    })
}

/// A name's letters in lower case, and the offsets among them at which words begin or end.
struct Words {
    letters: String,
    breaks: Vec<usize>,
}

impl Words {
    fn of(name: &str) -> Self {
        let (mut letters, mut breaks) = (String::with_capacity(name.len()), Vec::new());
        let mut previous = ' ';
        for letter in name.chars() {
            if letter.is_alphabetic() {
                if !previous.is_alphabetic() || (previous.is_lowercase() && letter.is_uppercase()) {
                    breaks.push(letters.len());
                }
                letters.push(letter.to_ascii_lowercase());
            }
            previous = letter;
        }
        breaks.push(letters.len());
        Self { letters, breaks }
    }

    fn breaks_at(&self, offset: usize) -> bool {
        self.breaks.binary_search(&offset).is_ok()
    }

    /// Whether a word ends here, but for a plural.
    fn ends_at(&self, offset: usize) -> bool {
        self.breaks_at(offset) || (self.goes_on_with(offset, "s") && self.breaks_at(offset + 1))
    }

    /// Whether these letters come next, in the same word.
    fn goes_on_with(&self, offset: usize, ending: &str) -> bool {
        let end = offset + ending.len();
        self.letters.get(offset..end) == Some(ending) && !(offset..end).any(|at| self.breaks_at(at))
    }
}
