//! A simple regular expression in words, for people who do not read them.

use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind, Look};

/// Longer ones would be no clearer in words.
const LONGEST_BYTES: usize = 120;
const MOST_STEPS: usize = 6;

/// Each range of characters that has a name.
const RANGES: [(u8, u8, &str); 3] =
    [(b'A', b'Z', "capital letter"), (b'a', b'z', "small letter"), (b'0', b'9', "digit")];

/// Such as `3 capital letters, then “-”, then 4 digits`, if the pattern is that simple and covers the whole text.
pub fn in_words(pattern: &str) -> Option<String> {
    let mut parser = ParserBuilder::new().unicode(false).build();
    let hir = parser.parse(Some(pattern).filter(|it| it.len() <= LONGEST_BYTES)?).ok()?;
    let HirKind::Concat(all) = hir.kind() else { return None };
    let [start, steps @ .., end] = all.as_slice() else { return None };
    let is_whole = (start.kind(), end.kind()) == (&HirKind::Look(Look::Start), &HirKind::Look(Look::End));
    let steps: Vec<_> = steps.iter().map(step).collect::<Option<_>>()?;
    (is_whole && (1..=MOST_STEPS).contains(&steps.len())).then(|| steps.join(", then "))
}

fn step(hir: &Hir) -> Option<String> {
    match hir.kind() {
        HirKind::Literal(text) => Some(format!("“{}”", str::from_utf8(&text.0).ok()?)),
        HirKind::Class(_) => Some(format!("1 {}", characters(hir, "")?)),
        HirKind::Capture(group) => step(&group.sub),
        HirKind::Repetition(times) => Some(match (times.min, times.max) {
            (0, Some(1)) => format!("optionally {}", step(&times.sub)?),
            (0, None) => format!("any {}", characters(&times.sub, "s")?),
            (min, None) => format!("{min} or more {}", characters(&times.sub, "s")?),
            (min, Some(max)) if min == max => format!("{min} {}", characters(&times.sub, "s")?),
            (min, Some(max)) => format!("{min} to {max} {}", characters(&times.sub, "s")?),
        }),
        _ => None,
    }
}

fn characters(hir: &Hir, plural: &str) -> Option<String> {
    let HirKind::Class(Class::Bytes(class)) = hir.kind() else { return None };
    let mut left = Vec::from_iter(class.iter().flat_map(|range| range.start()..=range.end()));
    let mut names = Vec::new();
    for (first, last, name) in RANGES {
        if (first..=last).all(|byte| left.contains(&byte)) {
            left.retain(|byte| !(first..=last).contains(byte));
            names.push(format!("{name}{plural}"));
        }
    }
    let is_few = left.len() <= 4 && left.iter().all(|byte| !byte.is_ascii_control());
    names.extend(left.iter().map(|byte| format!("“{}”", char::from(*byte))));
    is_few.then(|| names.join(" or "))
}

#[cfg(test)]
mod tests {
    use super::in_words;

    #[test]
    fn a_pattern_is_told_truly_or_not_at_all() {
        assert_eq!(in_words(r"^[A-Z]{3}-\d{4}$").unwrap(), "3 capital letters, then “-”, then 4 digits");
        assert_eq!(in_words(r"^\+?[a-z_]+$").unwrap(), "optionally “+”, then 1 or more small letters or “_”");
        for hard in [r"\d{4}", r"^\d{4}", "^[^a]+$", "^(ab)+$", "^(?=a)b$", "^a|b$", "^[a-f]+$", "^$"] {
            assert_eq!(in_words(hard), None, "{hard}");
        }
    }
}
