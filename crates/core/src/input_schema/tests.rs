use super::*;

fn outcome(schema: &str, args: &str) -> Result<(), FieldErrors> {
    validate(&schema.parse().unwrap(), &args.parse().unwrap())
}

#[derive(Debug, PartialEq)]
enum Verdict {
    Valid,
    Invalid,
    Closed,
}
use Verdict::{Closed, Invalid, Valid};

fn verdict(schema: &str, args: &str) -> Verdict {
    let is_closed = |fault: &String| fault.ends_with("can still be approved unedited, or declined");
    match outcome(schema, args) {
        Ok(()) => Valid,
        Err(faults) if faults.get("content").is_some_and(is_closed) => Closed,
        Err(_) => Invalid,
    }
}

/// Definitions from `0`, each a link with `NEXT` for a reference to the one after it.
fn chain(length: usize, link: &str) -> String {
    let link = |n: usize| {
        format!(r#""{n}":{},"#, link.replace("NEXT", &format!(r##"{{"$ref":"#/$defs/{}"}}"##, n + 1)))
    };
    format!(
        r##"{{"$ref":"#/$defs/0","$defs":{{{}"{length}":{{}}}}}}"##,
        (0..length).map(link).collect::<String>()
    )
}

fn nested(levels: usize, open: &str, inner: &str, close: &str) -> String {
    open.repeat(levels) + inner + &close.repeat(levels)
}

#[test]
fn faults_are_keyed_by_argument_path() {
    let schema = r#"{"type":"object","required":["memo"],"additionalProperties":false,"properties":{"memo":{},
        "amount":{"maximum":500},"to":{"items":{"properties":{"a/b":{"pattern":"^\\d+$"}}}}}}"#;
    assert_eq!(outcome(schema, r#"{"memo":"m","amount":500,"to":[{"a/b":"1"}]}"#), Ok(()));
    let faults = outcome(schema, r#"{"amount":900,"to":[{"a/b":"١"}],"extra":1}"#).unwrap_err();
    let expected = [
        ("amount", "the value is greater than the maximum of 500"),
        ("extra", "is not an argument of this tool"),
        ("memo", "is required"),
        ("to.0.a/b", r"must match the pattern ^\d+$"),
    ];
    assert_eq!(faults, expected.map(|(key, fault)| (key.to_owned(), fault.to_owned())).into());
    for args in ["[]", r#"{"memo":1,"amount":900,"amount":1}"#, r#"{"memo":"\ud83d"}"#] {
        assert_eq!(outcome(schema, args).unwrap_err().into_keys().collect::<Vec<_>>(), ["content"], "{args}");
    }
}

#[test]
fn the_whole_language_is_enforced() {
    for (schema, good, bad) in [
        (
            r##"{"properties":{"n":{"type":"integer"},"kids":{"items":{"$ref":"#"}}}}"##,
            r#"{"kids":[{"n":1.0}]}"#,
            r#"{"kids":[{"kids":[{"n":"1"}]}]}"#,
        ),
        (r##"{"$ref":"#n","$defs":{"a":{"$anchor":"n","type":"number"}}}"##, "1", "true"),
        (r#"{"if":{"required":["a"]},"then":{"required":["b"]}}"#, r#"{"a":1,"b":1}"#, r#"{"a":1}"#),
        (r#"{"allOf":[{"properties":{"a":{}}}],"unevaluatedProperties":false}"#, r#"{"a":1}"#, r#"{"b":1}"#),
        (r#"{"patternProperties":{"^x-":{"type":"string"}}}"#, r#"{"x-a":"1","y":1}"#, r#"{"x-a":1}"#),
        (r#"{"propertyNames":{"pattern":"^\\w$"}}"#, r#"{"a":1}"#, r#"{"é":1}"#),
        (
            r#"{"properties":{"$ref":{"$id":"inner","const":{"$ref":"x"}}}}"#,
            r#"{"$ref":{"$ref":"x"}}"#,
            r#"{"$ref":1}"#,
        ),
        (
            r#"{"$schema":"http://json-schema.org/draft-04/schema#","minimum":0,"exclusiveMinimum":true}"#,
            "1",
            "0",
        ),
        (
            r#"{"$schema":"http://json-schema.org/draft-07/schema#","items":[{"type":"string"}]}"#,
            r#"["a",1]"#,
            "[1]",
        ),
        (r#""{\"type\":\"object\"}""#, "{}", "1"),
    ] {
        assert_eq!([verdict(schema, good), verdict(schema, bad)], [Valid, Invalid], "{schema}");
    }
}

#[test]
fn schemas_are_enforced_as_tools_write_them() {
    for (schema, good, bad) in [
        (r#"{"minimum":0,"exclusiveMinimum":true,"maximum":1,"exclusiveMaximum":false}"#, "1", "0"),
        (r#"{"anyOf":[{"maximum":9,"exclusiveMaximum":true},{"const":20}]}"#, "20", "9"),
        (r#"{"items":[{"type":"string"}],"additionalItems":false}"#, r#"["a"]"#, r#"["a",1]"#),
        (r#"{"nullable":true,"allOf":[{"type":"string"}]}"#, "null", "1"),
        (r#"{"dependencies":{"a":["b"]}}"#, r#"{"a":1,"b":1}"#, r#"{"a":1}"#),
        (r#"{"properties":{"a":{"type":"any","required":true},"b":{"required":false}}}"#, r#"{"a":1}"#, "{}"),
        (r#"{"type":"STRING","enum":["a"],"nullable":true}"#, "null", r#""b""#),
        (
            r##"{"id":"t","$ref":"#/definitions/n","definitions":{"n":{"minimum":0,"exclusiveMinimum":true}}}"##,
            "1",
            "0",
        ),
        (
            r#"{"properties":{"required":{"const":{"exclusiveMinimum":true}}}}"#,
            r#"{"required":{"exclusiveMinimum":true}}"#,
            r#"{"required":{}}"#,
        ),
        (r#"{"patternProperties":{"^(?!x-)":false}}"#, r#"{"x-a":1}"#, r#"{"a":1}"#),
    ] {
        assert_eq!([verdict(schema, good), verdict(schema, bad)], [Valid, Invalid], "{schema}");
    }
}

#[test]
fn rounding_never_decides() {
    for (schema, args, expected) in [
        (r#"{"maximum":500}"#, "500.00000000000000000001", Closed),
        (r#"{"maximum":499.99999999999999999999}"#, "500", Closed),
        (r#"{"maximum":500}"#, "499.12345678901234567890", Valid),
        (r#"{"maximum":500}"#, "1e999999999", Invalid),
        (r#"{"minimum":0}"#, "-1e-999999999", Closed),
        (r#"{"maximum":1.7976931348623157e308}"#, "1.5", Valid),
        (r#"{"maximum":9007199254740992.0}"#, "9007199254740993.0", Invalid),
        (r#"{"maximum":18446744073709551615}"#, "18446744073709551616", Closed),
        (r#"{"minimum":-9223372036854775808}"#, "-9223372036854775809", Closed),
        (r#"{"type":"integer"}"#, "1.00000000000000000001", Closed),
        (r#"{"type":"integer"}"#, "123456789012345678901234567890", Valid),
        (r#"{"multipleOf":0.01}"#, "0.07", Valid),
        (r#"{"multipleOf":0.01}"#, "0.07000000000000002", Invalid),
        (r#"{"multipleOf":0.01}"#, "0.070000000000000000001", Closed),
        (r#"{"multipleOf":2}"#, "9007199254740993", Invalid),
        (r#"{"multipleOf":0.4}"#, "9007199254740993", Invalid),
        (r#"{"enum":[9007199254740992]}"#, "9007199254740993", Invalid),
        (r#"{"const":{"a":[0.1]}}"#, r#"{"a":[0.10000000000000000001]}"#, Closed),
        (r#"{"not":{"uniqueItems":true}}"#, "[0.1,0.10000000000000000001]", Closed),
        (r#"{"properties":{"a":{"maximum":1}}}"#, r#"{"a":1,"b":1.00000000000000000001}"#, Valid),
    ] {
        assert_eq!(verdict(schema, args), expected, "{schema} {args}");
    }
}

#[test]
fn a_pattern_that_cannot_be_checked_closes_only_what_meets_it() {
    let schema = r#"{"properties":{"a":{"not":{"pattern":"(a)\\1"}},"b":{"pattern":"[ab]{5000}c"}}}"#;
    assert_eq!(verdict(schema, r#"{"c":"a"}"#), Valid);
    assert_eq!(verdict(schema, r#"{"a":"a"}"#), Closed);
    assert_eq!(verdict(schema, &format!(r#"{{"b":"{}"}}"#, "a".repeat(50_000))), Closed);
    assert_eq!(verdict(r#"{"patternProperties":{"(a)\\1":false}}"#, "{}"), Closed);
}

#[test]
fn a_schema_that_is_unsafe_or_invalid_fails_closed() {
    for schema in [
        r#"{"$ref":"https://example.com/s.json"}"#,
        r#"{"$ref":"other.json"}"#,
        r#"{"$schema":"https://example.com/meta"}"#,
        r##"{"$ref":"#/$defs/none"}"##,
        r##"{"$ref":"#"}"##,
        r##"{"properties":{"a":{"not":{"$ref":"#/properties/a"}}}}"##,
        r##"{"$dynamicAnchor":"a","$dynamicRef":"#a"}"##,
        r##"{"$defs":{"a":{}},"allOf":[{"$id":"b","$ref":"#/$defs/a","$defs":{"a":{"$ref":"#"}}}]}"##,
        r#"{"type":"thing"}"#,
        r#"{"maximum":1,"maximum":2}"#,
        r#"{"title":"\ud83d"}"#,
        "7",
        &format!(r#"{{"properties":{{"{}":{{}}}}}}"#, "k".repeat(300)),
        &chain(40, r#"{"allOf":[NEXT,NEXT]}"#),
        &chain(4_000, "NEXT"),
        &chain(30, r#"{"anyOf":[NEXT],"unevaluatedProperties":false}"#),
    ] {
        assert_eq!(verdict(schema, "{}"), Closed, "{}", clipped(schema, 200));
    }
}

#[test]
fn work_that_grows_with_the_arguments_is_bounded() {
    let doubling = r##"{"allOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}"##;
    assert_eq!(verdict(doubling, &nested(4, "[", "", "]")), Valid);
    assert_eq!(verdict(doubling, &nested(28, "[", "", "]")), Closed);
}

#[test]
fn the_deepest_that_is_checked_fits_the_stack() {
    assert_eq!(verdict(&chain(90, "NEXT"), "{}"), Valid);
    assert_eq!(verdict(&chain(2_000, r#"{"properties":{"a":NEXT}}"#), r#"{"a":{"a":1}}"#), Valid);
    for (open, close) in [
        (r#"{"items":"#, "}"),
        (r#"{"additionalProperties":false,"properties":{"a":"#, "}}"),
        (r#"{"unevaluatedProperties":"#, "}"),
        (r#"{"unevaluatedItems":false,"contains":"#, "}"),
    ] {
        let stacked = |links, levels| verdict(&chain(links, &nested(levels, open, "NEXT", close)), "1");
        assert_eq!([stacked(12, 3), stacked(7, 5), stacked(1, 23)], [Valid, Valid, Valid], "{open}");
        assert_eq!([stacked(20, 23), stacked(1, 24)], [Closed, Closed], "{open}");
    }
    let unevaluated = r#"{"unevaluatedProperties":{"unevaluatedProperties":false,"allOf":[NEXT]}}"#;
    assert_eq!([17, 1_000].map(|links| verdict(&chain(links, unevaluated), "1")), [Valid, Closed]);
    let recursive = r##"{"anyOf":[{"type":"array","items":{"$ref":"#"}},{"type":"null"}]}"##;
    assert_eq!(verdict(recursive, &nested(30, "[", "1", "]")), Invalid);
    assert_eq!(verdict(recursive, &nested(120, "[", "1", "]")), Closed);
    for keyword in ["unevaluatedProperties", "unevaluatedItems"] {
        assert_eq!(verdict(&nested(24, &format!(r#"{{"{keyword}":"#), "{}", "}"), "1"), Valid);
    }
}
