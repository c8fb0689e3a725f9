//! The validator.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::model::json::number::Number;

#[track_caller]
fn assert_values(schema: &str, good: &[&str], bad: &[&str], expected: &str) {
    let form = read_property(schema).unwrap();
    for value in good {
        assert_eq!(fault(&form, value), None, "{schema}: {value}");
    }
    for value in bad {
        let fault = fault(&form, value).unwrap_or_else(|| panic!("{schema} took {value}"));
        assert!(fault.contains(expected), "{schema}: {value}: {fault}");
    }
}

#[test]
fn types_are_not_coerced() {
    assert_values(
        r#"{"type":"integer"}"#,
        &["1.0", "-0", "1e3", "10e-1"],
        &["1.5", r#""1""#, "[]"],
        "whole number",
    );
    assert_values(r#"{"type":"boolean"}"#, &["false"], &["0", r#""true""#], "true or false");
    assert_values(r#"{"type":"string"}"#, &[r#"" ""#], &["1", "{}", r#"["a"]"#], "must be text");
    assert_values(r#"{"type":"array"}"#, &[r#"["a","a"]"#], &[r#""a""#], "must be a list");
    assert_values(r#"{"type":"array"}"#, &[], &[r#"["a",null]"#], "item 2 must be text");
}

#[test]
fn numbers_are_exact() {
    assert_values(r#"{"maximum":9007199254740992}"#, &["9007199254740992"], &["9007199254740993"], "at most");
    assert_values(
        r#"{"minimum":-0.1}"#,
        &["-1e-1", "0"],
        &["-0.10000000000000000001", "-1"],
        "at least -0.1",
    );
    assert_values(r#"{"exclusiveMinimum":0}"#, &["1e-999999999"], &["0", "-0.0"], "more than 0");
    assert_values(r#"{"exclusiveMaximum":1e999999999}"#, &["9e999999998"], &["10e999999998"], "less than");
    assert_values(
        r#"{"multipleOf":0.01}"#,
        &["0.07", "0", "-19.99", "1e999999999"],
        &["0.075", "1e-999999999"],
        "multiple",
    );
    assert_values(r#"{"multipleOf":3e-999999999}"#, &["3"], &["1e999999999"], "multiple");
    assert_values(r#"{"multipleOf":9223372036854775808}"#, &["1e63"], &["1e62"], "multiple");
    assert_values(r#"{"type":"number"}"#, &[], &["1e99999999999999999999"], "must be a number");
}

#[test]
fn a_decimal_string_must_parse_and_keep_the_bounds() {
    let decimal = r#"{"anyOf":[{"type":"number","maximum":10},{"type":"string"}]}"#;
    assert_values(
        decimal,
        &["1.5", r#""1.50""#, r#""+.5""#],
        &[r#""NaN""#, r#""1,5""#, r#"".""#, r#"" 1""#],
        "a number",
    );
    assert_values(decimal, &[], &[r#""10.01""#], "at most 10");
}

#[test]
fn lengths_counts_and_choices_are_enforced() {
    assert_values(
        r#"{"minLength":2,"maxLength":2}"#,
        &[r#""🙂é""#],
        &[r#""🙂""#, r#""abc""#],
        "2 characters",
    );
    assert_values(
        r#"{"items":{},"minItems":2,"maxItems":2}"#,
        &[r#"["a","b"]"#],
        &[r#"["a"]"#, r#"["a","b","c"]"#],
        "2 items",
    );
    assert_values(
        r#"{"items":{"type":"number"},"uniqueItems":true}"#,
        &["[1,2]"],
        &["[1,1.0]"],
        "item 2 repeats",
    );
    assert_values(
        r#"{"enum":[1,"é"]}"#,
        &["1.0", r#""\u00e9""#],
        &[r#""1""#, "true"],
        r#"must be one of 1, "é""#,
    );
    assert_values(
        &format!(r#"{{"enum":[{}]}}"#, many(50, |n| n.to_string())),
        &["49"],
        &["50"],
        "7 or 42 more",
    );
    assert_values(
        r#"{"anyOf":[{"type":"integer"},{"const":"auto"}]}"#,
        &["3", r#""auto""#],
        &[r#""on""#],
        "whole",
    );
}

#[test]
fn formats_are_checked() {
    for (format, good, bad) in [
        ("date", "2028-02-29", "2027-02-29|2027-1-05|20270105|2027-01-05T00:00:00Z|+027-01-05"),
        (
            "date-time",
            "2027-01-05T09:00:00Z|2027-01-05t09:00:00.123-02:30",
            "2027-01-05T09:00:00|2027-01-05T24:00:00Z|2027-01-05T09:00Z|2027-01-05T09:00:00.Z|2027-01-05T09:00:00+2",
        ),
        ("email", "a.b+c@example.com", "a|a@|a@b|a b@example.com|A <a@example.com>"),
        (
            "uri",
            "https://example.com/x?y#z|mailto:a@example.com",
            "example.com|/x|https://|https://example.com/a b",
        ),
    ] {
        let form = read_property(&format!(r#"{{"format":"{format}"}}"#)).unwrap();
        let passes = |text: &str| fault(&form, Json::string(text).as_str()).is_none();
        good.split('|').for_each(|text| assert!(passes(text), "{text}"));
        bad.split('|').for_each(|text| assert!(!passes(text), "{text}"));
    }
}

#[test]
fn absent_null_and_empty_values() {
    const REQUIRED: &str = "is required";
    for (schema, given, expected) in [
        (r#"{"required":true}"#, "{}", REQUIRED),
        (r#"{"required":true}"#, r#"{"x":""}"#, REQUIRED),
        (r#"{"required":true}"#, r#"{"x":null}"#, REQUIRED),
        (r#"{"required":true,"type":"array"}"#, r#"{"x":[]}"#, REQUIRED),
        (r#"{"required":true,"type":"boolean"}"#, r#"{"x":false}"#, r#"{"x":false}"#),
        (r#"{"required":true,"type":"number"}"#, r#"{"x":0}"#, r#"{"x":0}"#),
        (r#"{"required":true,"default":"d"}"#, "{}", r#"{"x":"d"}"#),
        (r#"{"required":true,"default":"d"}"#, r#"{"x":""}"#, REQUIRED),
        (r#"{"required":true,"nullable":true}"#, "{}", REQUIRED),
        (r#"{"required":true,"nullable":true,"default":"d"}"#, r#"{"x":null}"#, r#"{"x":null}"#),
        (r#"{"format":"date"}"#, r#"{"x":""}"#, "{}"),
        ("{}", r#"{"x":null}"#, "{}"),
        (r#"{"default":"d"}"#, r#"{"x":null}"#, r#"{"x":"d"}"#),
        (r#"{"default":["d"]}"#, r#"{"x":[]}"#, r#"{"x":[]}"#),
        (r#"{"type":"integer","default":3}"#, r#"{"x":""}"#, "{}"),
        (r#"{"type":"integer","default":3,"nullable":true}"#, r#"{"x":""}"#, r#"{"x":null}"#),
    ] {
        let outcome = accept(ElicitationKind::Form, &read_property(schema).unwrap(), given);
        let expected = match expected {
            REQUIRED => Err(FieldErrors::from([("x".into(), REQUIRED.into())])),
            content => Ok(format!(r#"{{"action":"accept","content":{content}}}"#)),
        };
        assert_eq!(outcome, expected, "{schema} {given}");
    }
}

#[test]
fn every_fault_is_reported_under_its_key() {
    let form = read_schema(r#"{"properties":{"b":{"type":"number"},"a":{}},"required":["a"]}"#).unwrap();
    let keys = |content: &str| {
        accept(ElicitationKind::Form, &form, content).unwrap_err().into_keys().collect::<Vec<_>>()
    };
    assert_eq!(keys(r#"{"b":"1","c":null}"#), ["a", "b", "c"]);
    for content in ["[]", r#""{}""#, "1", r#"{"a":"1","a":"2"}"#, r#"{"a":"\ud83d"}"#] {
        assert_eq!(keys(content), ["content"], "{content}");
    }
    assert_eq!(keys(&format!(r#"{{"a":"1",{}}}"#, many(5_000, |n| format!(r#""{n}":1"#)))).len(), 20);
}

#[test]
fn the_output_has_the_declared_order_and_the_numbers_as_written() {
    let form = read_schema(r#"{"properties":{"b":{"type":"number"},"a":{"type":"number"}}}"#).unwrap();
    let stored: Form = Json::of(&form).unwrap().read().unwrap();
    assert_eq!(
        accept(ElicitationKind::Form, &stored, r#"{"a":1.50,"b":9007199254740993}"#).unwrap(),
        r#"{"action":"accept","content":{"b":9007199254740993,"a":1.50}}"#
    );
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn decimals_agree_with_integers(a in -400_i128..400, p in 0_u32..4, b in -40_i128..40, q in 0_u32..4) {
        let decimal = |digits, power| Number::parse(&format!("{digits}e{}", i64::from(power) - 2)).unwrap();
        let (x, y) = (a * 10_i128.pow(p), b * 10_i128.pow(q));
        prop_assert_eq!(decimal(a, p).cmp(&decimal(b, q)), x.cmp(&y));
        prop_assert_eq!(decimal(a, p).is_integer(), x % 100 == 0);
        prop_assert_eq!(decimal(a, p).is_multiple_of(&decimal(b, q)), y != 0 && x % y == 0);
    }
}
