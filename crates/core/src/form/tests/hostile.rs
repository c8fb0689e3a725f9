//! Payloads that are broken, or built to be costly.

use super::*;
use crate::model::Reason;
use crate::model::json::Node;

#[test]
fn broken_text_is_explained() {
    let as_string = |text: &str| read(ElicitationKind::Prompt, &Json::string(text), &Limits::DEFAULT);
    assert_unsupported(as_string(r#"{"question":"cut o"#), "the payload is not valid JSON (EOF");
    assert_unsupported(as_string("Ship it?"), "the payload must be a JSON object, not a string");
    assert_unsupported(as_string(r#"{"question":"\ud83d"}"#), "half a surrogate pair");
    assert_unsupported(read_property(r#"{"title":"\ud83d"}"#), "half a surrogate pair");
    assert_unsupported(as_string(&("[".repeat(9_000) + &"]".repeat(9_000))), "nested too deeply");
    assert_unsupported(read_schema(r#""{\"properties\":""#), "`requestedSchema` is not valid JSON");
    assert_unsupported(read_schema(r#"{"properties":{"a":{},"a":{}}}"#), r#"the key "a" is repeated"#);
    assert_unsupported(read_schema(r#"{"properties":"{\"a\":{},\"a\":{}}"}"#), r#"the key "a" is repeated"#);
}

#[test]
fn references_stay_local_and_finite() {
    for remote in ["https://example.com/s.json#/a", "other.json"] {
        assert_unsupported(read_property(&format!(r#"{{"$ref":"{remote}"}}"#)), "nothing is ever fetched");
    }
    assert_unsupported(read_property(r##"{"$ref":"#anchor"}"##), "only a path");
    assert_unsupported(read_property(r##"{"$ref":"#/$defs/none"}"##), "names nothing");
    assert_unsupported(read_property(r##"{"$ref":"#"}"##), "nested object");
    assert_unsupported(read_property(r##"{"items":{"$ref":"#/properties/x"}}"##), r#""x" has a `$ref` loop"#);
    assert_unsupported(read_schema(r##"{"$ref":"#"}"##), "has a `$ref` loop");
    assert_unsupported(read_schema(&chain(5_000, "allOf", 1)), "nests schemas too deeply");
}

/// Definitions of which each refers `width` times to the next.
fn chain(length: usize, keyword: &str, width: usize) -> String {
    let next = |n: usize| many(width, |_| format!(r##"{{"$ref":"#/$defs/{}"}}"##, n + 1));
    let links = many(length, |n| format!(r#""{n}":{{"{keyword}":[{}]}}"#, next(n)));
    format!(
        r##"{{"properties":{{"x":{{"$ref":"#/$defs/0"}}}},"$defs":{{{links},"{length}":{{"const":1}}}}}}"##
    )
}

#[test]
fn expansion_is_bounded() {
    assert_unsupported(read_schema(&chain(6, "allOf", 50)), "makes the form too large");
    assert!(matches!(read_schema(&chain(6, "anyOf", 50)), Err(Unreadable::TooLarge(_))));
    let shared = |definition: &str| {
        let properties = many(200, |n| format!(r##""f{n}":{{"$ref":"#/$defs/d"}}"##));
        read_schema(&format!(r#"{{"properties":{{{properties}}},"$defs":{{"d":{definition}}}}}"#))
    };
    for keyword in ["description", "default", "const", "x-hint"] {
        assert_unsupported(shared(&format!(r#"{{"{keyword}":"{}"}}"#, "a".repeat(100_000))), "too large");
    }
    let countries = format!(r#"{{"enum":[{}]}}"#, many(250, |n| format!(r#""C{n}""#)));
    assert_eq!(shared(&countries).unwrap().fields[199].choices.len(), 250);
}

#[test]
fn a_reason_never_grows_with_the_payload() {
    let huge = "é".repeat(50_000);
    for (schema, cause) in [
        (format!(r#"{{"properties":{{"{huge}":{{}}}}}}"#), "needs a name"),
        (format!(r#"{{"properties":{{"x":{{"type":"{huge}"}}}}}}"#), "use string"),
        (format!(r#"{{"properties":{{"x":{{"$ref":"{huge}"}}}}}}"#), "fetched"),
        (format!(r#"{{"properties":{{}},"required":["{huge}"]}}"#), "no property"),
        (format!(r#"{{"{huge}":1,"{huge}":1}}"#), "repeated"),
    ] {
        assert_unsupported(read_schema(&schema), cause);
    }
}

#[test]
fn check_gives_the_form_the_reason_or_the_limit() {
    let limits = Limits { form_fields: 2, field_choices: 2, ..Limits::DEFAULT };
    let verdict = |kind, payload: &str| check(&CheckFormRequest { kind, payload: json(payload) }, &limits);
    let form = |properties: &str| {
        verdict(None, &format!(r#"{{"message":"m","requestedSchema":{{"properties":{{{properties}}}}}}}"#))
    };
    let fits = form(r#""a":{"enum":[1,2]},"b":{}"#).unwrap();
    assert_eq!((fits.form.unwrap().fields.len(), fits.error), (2, None));
    let degraded = verdict(None, "{}").unwrap();
    assert_eq!(degraded.error.unwrap(), "elicitation: unsupported payload — `message` is missing; add it");
    for too_large in [
        form(r#""a":{},"b":{},"c":{}"#),
        form(r#""a":{"items":{"enum":[1,2,3]}}"#),
        verdict(Some(ElicitationKind::Prompt), r#"{"question":"q","choices":["a","b","c"]}"#),
        verdict(None, &("[".repeat(65) + &"]".repeat(65))),
    ] {
        assert_eq!(too_large.unwrap_err().reason, Reason::TooLarge);
    }
}

const FORM: &str = r##"{"message":"m","requestedSchema":{"type":"object","required":["a"],"$defs":{"E":{"enum":["a","b"]}},
    "properties":{"a":{"type":"string","pattern":"^[a-z]\\d*$","minLength":1,"default":"a1"},
    "b":{"anyOf":[{"type":"number","minimum":0,"multipleOf":0.5},{"type":"string"},{"type":"null"}]},
    "c":{"type":"array","items":{"$ref":"#/$defs/E"},"default":["a"]},"d":{"oneOf":[{"const":1,"title":"One"}]}}}}"##;
const KEYS: &str =
    "type enum const default items allOf anyOf $ref pattern format minimum multipleOf maxLength properties";
const VALUES: &str = r##"[null,true,0,-1,0.5,1e999999999,1e99999999999999999999,"","é","#","#/properties/c","array","date",
    "[\\","{","[1]",[],[null],["a","a"],{},{"type":"null"},[{"const":"a"},{}]]"##;

fn mutate<'a>(node: &mut Node<'a>, values: &[Node<'a>], random: &mut fastrand::Rng) {
    let value = random.choice(values).unwrap().clone();
    match (random.u8(..12), &mut *node) {
        (0, _) => *node = Node::String(node.to_string().into()),
        (1 | 2, Node::Object(entries)) => {
            entries.push((random.choice(KEYS.split(' ').collect::<Vec<_>>()).unwrap().into(), value));
        }
        (3, Node::Object(entries)) => drop(entries.pop()),
        (4.., Node::Object(entries)) if !entries.is_empty() => {
            mutate(&mut random.choice(entries).unwrap().1, values, random);
        }
        (3.., Node::Array(items)) if !items.is_empty() => {
            mutate(random.choice(items).unwrap(), values, random)
        }
        _ => *node = value,
    }
}

#[test]
fn mutated_payloads_and_answers_never_panic() {
    let Ok(Node::Array(values)) = Node::parse(VALUES) else { panic!() };
    let mut random = fastrand::Rng::with_seed(3);
    let mut mutated = |text| {
        let mut tree = Node::parse(text).unwrap();
        (0..random.u8(..4)).for_each(|_| mutate(&mut tree, &values, &mut random));
        Json::from(&tree)
    };
    for (kind, rounds, payload, content) in [
        (ElicitationKind::Form, 4_000, FORM, r#"{"a":"b2","b":"1.5","c":["b"],"d":1}"#),
        (ElicitationKind::Questions, 500, super::kinds::QUESTIONS, r#"{"q1":"JSON","q2":["src","x"]}"#),
        (
            ElicitationKind::Prompt,
            300,
            r#"{"question":"q","context":"c","choices":["a"]}"#,
            r#"{"answer":"a"}"#,
        ),
        (ElicitationKind::Url, 300, r#"{"message":"m","url":"https://example.com"}"#, "{}"),
    ] {
        let (mut unreadable, mut refused, mut settled) = (0, 0, 0);
        for _ in 0..rounds {
            let form = read(kind, &mutated(payload), &Limits::DEFAULT);
            match form.map(|form| accept(kind, &form, mutated(content).as_str())) {
                Err(_) => unreadable += 1,
                Ok(Err(faults)) => refused += usize::from(!faults.is_empty()),
                Ok(Ok(output)) => settled += usize::from(output.starts_with('{')),
            }
        }
        assert_eq!(unreadable + refused + settled, rounds);
        assert!(
            unreadable.min(refused).min(settled) > rounds / 50,
            "{kind}: {unreadable} {refused} {settled}"
        );
    }
}
