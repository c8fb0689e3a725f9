//! What a pattern means, and what it may cost.

use super::*;
use crate::form::pattern::{Patterns, Unmatched};

const ZOD_EMAIL: &str =
    r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$";
const ZOD_HOSTNAME: &str = r"^(?=.{1,253}\.?$)[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?(?:\.[a-zA-Z0-9](?:[-0-9a-zA-Z]{0,61}[0-9a-zA-Z])?)*\.?$";

#[test]
fn patterns_mean_what_they_do_in_ecma_262() {
    for (pattern, hit, miss) in [
        (r"^\d+$", "12", "١٢"),
        (r"^\w+$", "a_1", "é"),
        (r"^[^\W\d]$", "a", "1"),
        (r"^\s$", "\u{feff}", "\u{85}"),
        (r"\bb", "éb", "ab"),
        (r"a\B", "ab", "aé"),
        ("b", "abc", "ac"),
        ("^a$", "a", "a\n"),
        ("^.$", "🙂", "\r"),
        ("^[^]$|[]", "\n", "ab"),
        (r"^[\w-.]+$", "a-.", "a/"),
        ("^[[&&~~a-]+$", "[&~a-", "b"),
        (r"^[+--]$", ",", "."),
        (r"^\<\/\>{a}{$", "</>{a}{", "</>a"),
        (r"^a{2,3}$", "aaa", "a"),
        (r"^\u00e9\ud83d\ude42\u{61}\x41\cJ\0[\b]$", "é🙂aA\n\0\x08", "é"),
        (r"^(?<word>\p{L}+)$", "größer", "a1"),
        (r"(?i)\A[a-c]+\Z", "aBc", "aBd"),
        (ZOD_EMAIL, "first.last@example.com", "first..last@example.com"),
        (ZOD_EMAIL, &format!("{}@example.com", "a".repeat(240)), &"a".repeat(254)),
        (ZOD_HOSTNAME, "ledger.example.com", "ledger-.example.com"),
        (r"^(?=.*\d)(?=.*[A-Z])(?!.*\s).{8,}$", "Passw0rd!", "Passw٠rd!"),
        (r"^[a-z-]+(?<!-)$", "a-b", "a-"),
        (r"(?<=\$)\d+\b", "$12é", "$12a"),
        (r"^(?:(?!--).)*$", &"a-".repeat(2_000), "a--b"),
        (r"^(?!\.)[\w .-]{1,1000}$", &"a".repeat(900), ".a"),
        (r"(?<!\w)TODO", &format!("{} TODO", "T".repeat(5_000)), "aTODO"),
        (r"^(?!\s*$)[^]+", &"a ".repeat(5_000), " \n"),
    ] {
        let mut patterns = Patterns::default();
        assert_eq!(
            [hit, miss].map(|text| patterns.is_match(pattern, text)),
            [Ok(true), Ok(false)],
            "{pattern}"
        );
    }
}

#[test]
fn what_cannot_be_compiled_cheaply_is_not_admitted() {
    let long = "a".repeat(5_000);
    let invalid = ["(", "[a", "a\\", r"\ud83d", r"\q", "(?=a", "(?>a)(?=b)", r"(a)\1"];
    let costly = ["((a{999}){999}){999}", "(((a|){999}){999}){999}", r"\p{L}{999}", r"(?i)[\s\S]", &long];
    for pattern in invalid.into_iter().chain(costly) {
        assert_eq!(Patterns::default().is_match(pattern, "a"), Err(Unmatched::Pattern), "{pattern}");
    }
}

#[test]
fn a_form_has_one_budget_for_compiling_whatever_is_cached() {
    let properties = many(200, |n| format!(r#""f{n}":{{"pattern":"^a{{1,9000}}$|^{n}$"}}"#));
    let read = || read_schema(&format!(r#"{{"properties":{{{properties}}}}}"#)).unwrap();
    let form = read();
    let kept = form.fields.iter().filter(|field| !field.patterns.is_empty()).count();
    assert!((1..20).contains(&kept), "{kept}");
    assert_eq!(form.warnings.len(), 200 - kept);
    assert_eq!(read(), form);
    let content = format!("{{{}}}", many(200, |n| format!(r#""f{n}":"aa""#)));
    assert!(accept(ElicitationKind::Form, &form, &content).is_ok());
}

#[test]
fn a_shared_pattern_is_charged_once() {
    let properties = many(200, |n| format!(r#""f{n}":{{"pattern":"^a{{1,9000}}$"}}"#));
    assert!(read_schema(&format!(r#"{{"properties":{{{properties}}}}}"#)).unwrap().warnings.is_empty());
}

#[test]
fn an_answer_has_one_budget_for_matching() {
    let text = |length| format!(r#""{}!""#, "a".repeat(length));
    let backtracking = read_property(r#"{"pattern":"^(a+)+$"}"#).unwrap();
    assert_eq!(fault(&backtracking, &text(5_000)).unwrap(), "must match the pattern ^(a+)+$");
    let wide = read_property(r#"{"items":{"pattern":"^a|[ab]{5000}c"}}"#).unwrap();
    let list = |count| format!("[{}]", many(count, |_| text(1_000)));
    assert_eq!(fault(&wide, &list(1)), None);
    assert!(fault(&wide, &list(50)).unwrap().contains("too long to be checked"));
}

#[test]
fn look_around_gives_up_before_its_work_explodes() {
    for (pattern, length) in [(r"^(?:a(?=a)|a)+b", 60), (r"^(?:(?=(?:(?=.*!).)*).)*b", 300)] {
        assert_eq!(
            Patterns::default().is_match(pattern, &"a".repeat(length)),
            Err(Unmatched::Text),
            "{pattern}"
        );
    }
    let mut patterns = Patterns::default();
    assert!((0..200).all(|_| patterns.is_match(ZOD_EMAIL, "first.last@example.com") == Ok(true)));
}
