use std::hash::DefaultHasher;

use super::*;

fn json(text: &str) -> Json {
    text.parse().unwrap()
}

fn same(a: &str, b: &str, strings: Strings) -> bool {
    let hash = |text| {
        let mut state = DefaultHasher::new();
        hash_node(&json(text).node().unwrap(), strings, &mut state);
        state.finish()
    };
    hash(a) == hash(b)
}

#[test]
fn spacing_goes_and_everything_else_stays() {
    let value = json("{ \"z\" : 9007199254740993,\n \"a\": [1.50, \"x \\\" y\\\\\", {} ] }");
    assert_eq!(value.as_str(), r#"{"z":9007199254740993,"a":[1.50,"x \" y\\",{}]}"#);
    assert_eq!(value.node().unwrap().to_string(), value.as_str());
}

#[test]
fn pretty_text_is_the_same_value() {
    let value = json(r#"{"a":[1e400,{}],"b":"{,:"}"#);
    assert_eq!(value.pretty(), "{\n  \"a\": [\n    1e400,\n    {}\n  ],\n  \"b\": \"{,:\"\n}");
}

#[test]
fn numbers_compare_exactly_by_value() {
    for (a, b) in
        [("1", "1.0"), ("100", "1e2"), ("0.07", "7E-2"), ("0", "-0.00"), ("1e999999999", "10e+999999998")]
    {
        assert!(same(a, b, Strings::Verbatim), "{a} and {b}");
    }
    for (a, b) in
        [("9007199254740993", "9007199254740992"), ("1", "-1"), ("10", "1"), ("1", "\"1\""), ("101", "11")]
    {
        assert!(!same(a, b, Strings::Verbatim), "{a} and {b}");
    }
}

#[test]
fn key_order_does_not_count_but_structure_does() {
    assert!(same(r#"{"a":1,"b":"\u0041"}"#, r#"{"b":"A","a":1}"#, Strings::Verbatim));
    assert!(!same("[[1],2]", "[[1,2]]", Strings::Verbatim));
    assert!(!same(r#"["ab","c"]"#, r#"["a","bc"]"#, Strings::Verbatim));
}

#[test]
fn strings_are_decoded_at_any_depth_only_on_request() {
    let (nested, plain) = (r#"{"f":"{\"x\": \" [1.0]\"}"}"#, r#"{"f":{"x":[1]}}"#);
    assert!(same(nested, plain, Strings::Decoded));
    assert!(!same(nested, plain, Strings::Verbatim));
    assert!(!same(r#""1""#, "1", Strings::Decoded));
}

#[test]
fn flaws_are_named() {
    assert_eq!(json(r#"["\ud83d"]"#).node(), Err(Flaw::HalfSurrogate));
    assert_eq!(json(&format!("{}{}", "[".repeat(100_000), "]".repeat(100_000))).node(), Err(Flaw::TooDeep));
    assert_eq!(Node::parse("{1}"), Err(Flaw::Syntax));
    assert_eq!(json(r#"[{"a":1,"b":{"k":1,"\u006b":2}}]"#).node().unwrap().repeated_key(), Some("k"));
}

#[test]
fn only_half_pairs_are_mended() {
    assert_eq!(json(r#""\ud83d\ude42 \\ud83d""#).mended(), None);
    assert_eq!(json(r#""\ud83d\ud83d\ude42\ude42""#).mended(), Some(json(r#""\ufffd\ud83d\ude42\ufffd""#)));
}

#[test]
fn the_quick_check_agrees_with_serde_json() {
    const SAMPLE: &str =
        r#"{"a":[0,-1.5e+10,2E3,true,false,null,{},[]],"sixteen bytes and more\u00e9\n":"é\\\"\/"}"#;
    const PIECES: [&str; 26] = [
        "", "{", "}", "[", "]", ",", ":", "\"", "\\", "u", "0", "1", "-", "+", ".", "e", "g", " ", "\n",
        "\x1f", "\x7f", "é", "null", "tru", "\\ud83d", "\"k\":",
    ];
    let (mut rng, mut valid) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..30_000 {
        let mut text = SAMPLE.to_owned();
        for _ in 0..rng.usize(1..3) {
            let start = text.floor_char_boundary(rng.usize(..text.len()));
            let end = text.ceil_char_boundary(start + rng.usize(..3));
            text.replace_range(start..end, PIECES[rng.usize(..PIECES.len())]);
        }
        let expected =
            serde_json::from_str::<&RawValue>(&text).is_ok() && scan::without_spacing(&text).is_none();
        assert_eq!(compact::is_compact(&text), expected, "{text}");
        valid += usize::from(expected);
    }
    assert!((3_000..27_000).contains(&valid));
}

#[test]
fn depth_counts_nesting_and_not_brackets() {
    let fits = |text: &str| json(text).depth_past(2).is_none();
    assert!(fits(r#"[[],{},["[[[{{{"]]"#));
    assert!(!fits(r#"[{"a":[]}]"#));
    assert!(!fits(&format!("{}{}", "[".repeat(256), "]".repeat(256))));
}
