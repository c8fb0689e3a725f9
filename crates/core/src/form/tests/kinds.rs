//! Questions, prompts and links, and the output of every kind.

use ElicitationKind::{Prompt, Questions, Url};

use super::*;

pub(super) const QUESTIONS: &str = r#"{"questions":[
    {"header":"Format","question":"Which\none?","options":[{"label":"JSON","description":"j"},{"label":"YAML (recommended)"}]},
    {"header":"Twelve chärs","question":"Which files?","options":"[\"src\",\"tests\"]","multiSelect":"true"}]}"#;

#[test]
fn questions_become_required_fields_with_free_text() {
    let form = read_text(Questions, QUESTIONS).unwrap();
    let [one, two] = form.fields.as_slice() else { panic!("{form:?}") };
    assert_eq!((&*one.name, &*one.label, one.description.as_deref()), ("q1", "Format", Some("Which\none?")));
    assert_eq!((one.default.clone(), one.multiple), (Some(Json::string("YAML (recommended)")), false));
    assert_eq!((&*two.name, &two.default, two.multiple), ("q2", &None, true));
    assert!(form.fields.iter().all(|field| field.required && field.allow_other));
    let plain = read_text(Questions, &QUESTIONS.replace(" (recommended)", "")).unwrap();
    assert_eq!(plain.fields[0].default, Some(Json::string("JSON")));
}

#[test]
fn questions_keep_their_bounds() {
    let question = r#"{"header":"h","question":"q","options":["a","b"]}"#;
    let read = |questions: &str| read_text(Questions, &format!(r#"{{"questions":[{questions}]}}"#));
    assert_eq!(read(&many(4, |_| question.into())).unwrap().fields.len(), 4);
    assert_unsupported(read(&many(5, |_| question.into())), "1 to 4 items, not 5");
    assert_unsupported(read(""), "1 to 4 items, not 0");
    for (length, warnings) in [(12, 0), (13, 1), (100, 1)] {
        let form = read(&question.replace(r#""h""#, &format!(r#""{}""#, "é".repeat(length)))).unwrap();
        assert_eq!((form.fields[0].label.chars().count(), form.warnings.len()), (length, warnings));
    }
    for (from, to, cause) in [
        (r#""h""#, &*format!(r#""{}""#, "é".repeat(101)), "item 1: `header` is over 100"),
        (r#""h""#, r#""h","isSecret":true"#, "asks for a secret"),
        (r#""h""#, "null", "`header` is missing"),
        (r#""q""#, r#"" ""#, "`question` is blank"),
        (r#","b""#, "", "2 to 4 items, not 1"),
        (r#""b""#, r#""b","c","d","e""#, "2 to 4 items, not 5"),
        (r#""b""#, r#""a""#, r#"the label "a" twice"#),
        (r#""b""#, r#"{"label":""}"#, "`options` item 2: `label` is blank"),
    ] {
        assert_unsupported(read(&question.replace(from, to)), cause);
    }
}

#[test]
fn answers_are_summed_up_in_one_line_each() {
    let form = read_text(Questions, QUESTIONS).unwrap();
    let output =
        accept(Questions, &form, r#"{"q2":["src","tests","docs too"," "],"q1":"a\n\"b\""}"#).unwrap();
    let expected = r#"{"answers":[
        {"header":"Format","question":"Which\none?","selectedLabels":[],"otherText":"a\n\"b\""},
        {"header":"Twelve chärs","question":"Which files?","selectedLabels":["src","tests"],"otherText":"docs too"}],
        "message":"[Format] Which one? -> Other: \"a\\n\\\"b\\\"\"\n[Twelve chärs] Which files? -> src, tests; Other: \"docs too\""}"#;
    assert_eq!(output, json(expected).as_str());
    for content in ["{}", r#"{"q1":" ","q2":[""]}"#, r#"{"q1":["JSON"],"q2":["src","src"]}"#] {
        assert_eq!(accept(Questions, &form, content).unwrap_err().len(), 2, "{content}");
    }
}

#[test]
fn a_prompt_takes_any_text() {
    let form =
        read_text(Prompt, r#"{"question":"Ship?","context":null,"choices":"[\"Yes\",2,\"\",\"Yes\"]"}"#)
            .unwrap();
    assert_eq!(form.fields[0].choices.iter().map(|choice| &*choice.label).collect::<Vec<_>>(), ["Yes", "2"]);
    assert_eq!(accept(Prompt, &form, r#"{"answer":"Later"}"#).unwrap(), r#"{"answer":"Later"}"#);
    assert_eq!(accept(Prompt, &form, r#"{"answer":" "}"#).unwrap_err()["answer"], "is required");
    assert_eq!(read_text(Prompt, r#"{"question":"q","context":"c"}"#).unwrap().context.as_deref(), Some("c"));
    assert_unsupported(read_text(Prompt, r#"{"question":"q","choices":"a"}"#), "`choices` must be a list");
}

#[test]
fn a_link_must_show_where_it_leads() {
    let read = |url: &str| read_text(Url, &format!(r#"{{"message":"m","url":{}}}"#, Json::string(url)));
    let form = read("https://example.com").unwrap();
    assert_eq!(form.url.as_deref(), Some("https://example.com"));
    assert_eq!(accept(Url, &form, "{}").unwrap(), r#"{"action":"accept"}"#);
    assert!(accept(Url, &form, r#"{"code":"1"}"#).unwrap_err().contains_key("code"));
    assert_eq!(read("https://bücher.example").unwrap().url.unwrap(), "https://xn--bcher-kva.example/");
    for url in [
        "javascript:go('http://')",
        "ftp://example.com",
        "example.com",
        "https:example.com",
        "https://a.example\\b",
    ] {
        assert_unsupported(read(url), "`url` must be a whole http or https address");
    }
    assert_unsupported(read("https://bank.example@other.example"), "must not hold a user name");
}

#[test]
fn the_persons_message_reaches_the_model_in_every_output() {
    let output = |kind, form: &Form, action, content: &str| {
        let answer =
            Answer { content: Some(json(content)), message: Some("why".into()), ..Answer::new(1, action) };
        String::from(settle(kind, form, &answer).unwrap())
    };
    for action in [Action::Decline, Action::Cancel] {
        let refusal = |kind| output(kind, &Form::default(), action, "[1]");
        let plain = format!(r#"{{"action":"{action}","humanFriendlyMessage":"why"}}"#);
        assert_eq!([refusal(ElicitationKind::Form), refusal(Url)], [plain.as_str(); 2]);
        assert_eq!(refusal(Questions), r#"{"cancelled":true,"message":"why"}"#);
        assert_eq!(refusal(Prompt), r#"{"declined":true,"reason":"why"}"#);
        let silent = settle(Prompt, &Form::default(), &Answer::new(1, action)).unwrap();
        assert!(silent.as_str().contains(r#""reason":"The user"#), "{silent}");
    }
    for (kind, payload, content) in [
        (ElicitationKind::Form, r#"{"message":"m","requestedSchema":{"properties":{}}}"#, "null"),
        (Questions, QUESTIONS, r#"{"q1":"a","q2":["b"]}"#),
        (Prompt, r#"{"question":"q"}"#, r#"{"answer":"a"}"#),
        (Url, r#"{"message":"m","url":"http://example.com"}"#, "{}"),
    ] {
        let accepted = output(kind, &read_text(kind, payload).unwrap(), Action::Accept, content);
        assert!(accepted.ends_with(r#","humanFriendlyMessage":"why"}"#), "{accepted}");
    }
}
