//! What one batch may cost, and leave waiting.

use super::*;

fn forms(count: usize, pattern: impl Fn(usize) -> String) -> AppendRequest {
    let form = |number: usize| {
        let field =
            |field| (format!("f{field}"), json!({"type": "string", "pattern": pattern(6 * number + field)}));
        let schema = json!({"properties": (0..6).map(field).collect::<Value>()});
        json!({"elicitation": {"call_id": "q", "kind": "form", "payload": {"message": "?", "requestedSchema": schema}}})
    };
    request(&(0..count).map(form).collect())
}

#[test]
fn a_batch_is_refused_after_a_few_costly_forms_but_not_for_many_plain_or_like_ones() {
    let admit = |request| Batch::admit(request, &Principal::local(), &Limits::DEFAULT, new_id);
    let refusal = admit(forms(500, |number| format!(r"^\p{{L}}{{1,900}}{number}$"))).unwrap_err();
    assert!(refusal.reason == Reason::TooLarge && refusal.event.is_some_and(|index| index < 10), "{refusal}");
    admit(forms(500, |number| format!(r"^\p{{L}}{{1,900}}{}$", number % 6))).unwrap();
    admit(forms(500, |number| format!("^[A-Z]{{2}}-{number}$"))).unwrap();
}

#[test]
fn a_part_that_is_found_again_needs_no_allowance() {
    let mut world = World::new();
    let keyed = |key: &str| with(pay(json!({})), json!({"key": key}));
    world.open(keyed("old"));
    let mut append = |events: Value, allowance| {
        let mut batch =
            Batch::admit(request(&events), &Principal::local(), &Limits::DEFAULT, new_id).unwrap();
        batch.allow_questions(allowance);
        let context = Context { now: world.now, limits: &Limits::DEFAULT, orphaned: false, new_id };
        world.session.append(&batch, &context).map(|accepted| accepted.events.len())
    };
    assert_eq!(append(json!([keyed("old")]), 0), Ok(0));
    let refusal = append(json!([keyed("a"), keyed("b")]), 1);
    assert!(matches!(refusal, Err(Refusal::Rule { error, .. }) if error.reason == Reason::ResourceExhausted));
    assert_eq!(append(json!([keyed("a"), keyed("b")]), 2), Ok(2));
}

#[test]
fn a_pattern_is_costly_however_its_keyword_is_spelt() {
    let form =
        r#"{"type": "elicitation", "data": {"call_id": "q", "kind": "form", "payload": {"KEY": "a"}}}"#;
    let is_costly =
        |key| AppendRequest::new("s", [NewEvent::from_json(&form.replace("KEY", key)).unwrap()]).is_costly();
    assert_eq!(["title", "pattern", r"p\u0061ttern"].map(is_costly), [false, true, true]);
}
