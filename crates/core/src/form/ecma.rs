//! Rewrites an ECMA-262 pattern in the syntax of Rust's engine, in one pass.
//!
//! The two differ in what `\d`, `\w`, `\s`, `\b` and `.` match, and in which characters need an escape.
//! Look-around passes through as it is. Back-references are refused.

const SPACE: &str = r"\t-\r \xA0\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}\x{FEFF}";

/// Ignoring case takes time for each character in a class, so such a pattern must stay within the
/// Latin, Greek and Cyrillic letters.
const LAST_CASELESS: char = '\u{52F}';

pub(super) fn translate(pattern: &str) -> Option<String> {
    let sets_flag = |flag: char| {
        let mut groups = pattern.split("(?").skip(1);
        groups.any(|group| group.chars().take_while(char::is_ascii_alphabetic).any(|set| set == flag))
    };
    if sets_flag('x') {
        return None;
    }
    let mut source = Source { rest: pattern, caseless: sets_flag('i') };
    let dot = if sets_flag('s') { "." } else { r"[^\n\r\x{2028}\x{2029}]" };
    let mut out = String::with_capacity(pattern.len() * 2);
    while let Some(next) = source.next() {
        match next {
            '\\' if source.eat("b") => out.push_str(r"(?-u:\b)"),
            '\\' if source.eat("B") => out.push_str(r"(?-u:\B)"),
            // Not ECMA-262, but what the authors of Python and Rust patterns mean by them is plain.
            '\\' if source.eat("A") => out.push_str(r"\A"),
            '\\' if source.eat("Z") || source.eat("z") => out.push_str(r"\z"),
            '\\' => source.escape()?.write(&mut out),
            '[' => source.class(&mut out)?,
            '.' => out.push_str(dot),
            '{' if !source.at_repetition() => out.push_str(r"\{"),
            other => out.push(other),
        }
    }
    Some(out)
}

enum Atom {
    Character(char),
    Set { members: String, wide: bool },
}

impl Atom {
    fn write(&self, out: &mut String) {
        match self {
            Self::Character(character) => regex_syntax::escape_into(character.encode_utf8(&mut [0; 4]), out),
            Self::Set { members, .. } => out.push_str(members),
        }
    }

    fn is_wide(&self) -> bool {
        match *self {
            Self::Character(character) => character > LAST_CASELESS,
            Self::Set { wide, .. } => wide,
        }
    }
}

struct Source<'a> {
    rest: &'a str,
    caseless: bool,
}

impl Source<'_> {
    fn next(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next();
        self.rest = characters.as_str();
        next
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Whether a `{` just read opens `{2}`, `{2,}` or `{2,5}`. Any other is a plain character.
    fn at_repetition(&self) -> bool {
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
        self.rest.starts_with(|c: char| c.is_ascii_digit()) && after.starts_with('}')
    }

    fn class(&mut self, out: &mut String) -> Option<()> {
        let negated = self.eat("^");
        if self.eat("]") {
            out.push_str(if negated { "(?s:.)" } else { "[a&&b]" });
            return Some(());
        }
        out.push_str(if negated { "[^" } else { "[" });
        while !self.eat("]") {
            let first = self.member()?;
            first.write(out);
            if !self.rest.starts_with("-]") && self.eat("-") {
                let last = self.member()?;
                // Beside a set, as in `[\w-.]`, a dash is itself.
                let is_range = matches!((&first, &last), (Atom::Character(_), Atom::Character(_)));
                out.push_str(if is_range { "-" } else { r"\-" });
                last.write(out);
            }
        }
        out.push(']');
        Some(())
    }

    fn member(&mut self) -> Option<Atom> {
        let atom = match self.next()? {
            '\\' => self.escape()?,
            character => Atom::Character(character),
        };
        (!(self.caseless && atom.is_wide())).then_some(atom)
    }

    fn escape(&mut self) -> Option<Atom> {
        let letter = self.next()?;
        let set = |members: &str| {
            let wide = letter.is_ascii_uppercase();
            Some(Atom::Set { members: format!("[{}{members}]", if wide { "^" } else { "" }), wide })
        };
        Some(Atom::Character(match letter {
            'd' | 'D' => return set("0-9"),
            'w' | 'W' => return set("0-9A-Za-z_"),
            's' | 'S' => return set(SPACE),
            'p' | 'P' if !self.caseless => {
                return Some(Atom::Set { members: format!(r"\{letter}{{{}}}", self.braced()?), wide: true });
            }
            'b' => '\x08',
            'f' => '\x0C',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0B',
            '0' if !self.rest.starts_with(|c: char| c.is_ascii_digit()) => '\0',
            'c' => char::from_u32(u32::from(self.next().filter(char::is_ascii_alphabetic)?) % 32)?,
            'x' => char::from_u32(self.hex(2)?.into())?,
            'u' => self.unicode()?,
            unknown if unknown.is_ascii_alphanumeric() => return None,
            punctuation => punctuation,
        }))
    }

    fn braced(&mut self) -> Option<&str> {
        let (inside, rest) = self.rest.strip_prefix('{')?.split_once('}')?;
        self.rest = rest;
        Some(inside)
    }

    fn hex(&mut self, length: usize) -> Option<u16> {
        let (digits, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        u16::from_str_radix(digits, 16).ok()
    }

    /// What follows `\u`: `{1F642}`, `00E9`, or a surrogate pair.
    fn unicode(&mut self) -> Option<char> {
        if let Some(digits) = self.braced() {
            return char::from_u32(u32::from_str_radix(digits, 16).ok()?);
        }
        let first = self.hex(4)?;
        char::from_u32(first.into()).or_else(|| {
            let second = self.eat(r"\u").then(|| self.hex(4))??;
            char::decode_utf16([first, second]).next()?.ok()
        })
    }
}
