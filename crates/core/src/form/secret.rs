//! Tells a name that asks for a secret from one that only looks like it.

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

/// Whether a field's name or title holds the word for a secret, in any case and with any separator.
pub(super) fn is_named_in(name: &str) -> bool {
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
