use super::*;
use crate::model::{Json, PolicyOutcome, Settings, ToolStarted};

fn with_condition(when: &str) -> String {
    format!(
        "[[rule]]\nname = 'strict'\nwhen = \"\"\"{when}\"\"\"\nthen = 'ask'\n[[rule]]\nname = 'lax'\nthen = 'allow'"
    )
}

/// Whether the condition holds, or why it fails.
fn evaluate(when: &str, args: &str) -> Result<bool, String> {
    let started =
        ToolStarted { tool: "pay".into(), args: Some(args.parse::<Json>().unwrap()), ..Default::default() };
    let settings = Settings { labels: [("env".into(), "prod".into())].into(), ..Settings::default() };
    let policy = Policy::parse(&with_condition(when)).unwrap();
    let found = policy
        .judge(&Call::new(&started, "bot", "s", &settings), &mut { Effort::FULL })
        .ok()
        .flatten()
        .unwrap();
    assert_eq!(found.fault.is_some(), found.judgement.outcome == PolicyOutcome::Deny);
    found.fault.map_or(Ok(found.judgement.rule == "strict"), Err)
}

#[test]
fn a_condition_sees_the_call_as_the_tool_will() {
    for (when, args, holds) in [
        ("args.n + 1 == 41 && args.n < 40.5", r#"{"n": 40}"#, true),
        ("args.n + 1 == 41", r#"{"n": 4.0e1}"#, true),
        ("args.n < 50", r#"{"n": 49.99}"#, true),
        ("args.n > 1000", r#""{\"n\": 5000}""#, true),
        ("args.n > 1000", r#"{"\u006e": 5000, "other": 1e999}"#, true),
        ("args.id == 9007199254740993", r#"{"id": 9007199254740992}"#, false),
        ("args.n > 1000", r#"{"n": 18446744073709551615}"#, true),
        ("double(args.a) * double(args.b) * double(args.c) == 7.5", r#"{"a": 3, "b": 1.25, "c": "2"}"#, true),
        ("size(args) == 0", "null", true),
        ("size(args) == 0", r#""""#, true),
        ("has(args.force) && args.force", "{}", false),
        ("args.?force.orValue(false)", r#"{"force": true}"#, true),
        ("args.to == null", r#"{"to": 1}"#, false),
        ("args.to in [null, 'a']", r#"{"to": "b"}"#, false),
        ("'env' in labels && labels.env == 'prod'", "{}", true),
        ("[tool, actor, agent, via, session] == ['pay', 'bot', '', '', 's']", "{}", true),
        (
            "args.items.exists(it, it.sku.lowerAscii().matches('^x-'))",
            r#"{"items": [{"sku": "a"}, {"sku": "X-1"}]}"#,
            true,
        ),
        ("2 in args.ids.filter(id, id > 1).map(id, id)", r#"{"ids": [1, 2]}"#, true),
        ("type(args.n) == string", r#"{"n": "1"}"#, true),
    ] {
        assert_eq!(evaluate(when, args), Ok(holds), "{when} on {args}");
    }
}

#[test]
fn a_condition_that_cannot_be_evaluated_denies_and_quotes_no_value() {
    let long = format!(r#"{{"ids": {:?}}}"#, Vec::from_iter(0..10_000));
    for (when, args, cause) in [
        ("args.n > 1000", "{}", r#"the key "n" is missing"#),
        ("args.n > 1000", r#"{"n": "5000"}"#, "a string is compared with a number"),
        ("args.n == 5000", r#"{"n": "5000"}"#, "a string is compared with a number"),
        ("args.n != 0", r#"{"n": null}"#, "null is compared with a number"),
        ("args.n in [1, 2]", r#"{"n": "5000"}"#, "a string is compared with a number"),
        ("args.ids == [1]", r#"{"ids": ["5000"]}"#, "a string is compared with a number"),
        ("args.force == true", r#"{"force": "true"}"#, "compared with a boolean"),
        ("args.n <= 100", r#"{"n": 100.000000000000000001}"#, "more digits"),
        ("args.n == 100", r#"{"n": 1e999}"#, "more digits"),
        ("double(args.n) < 1.0", r#"{"n": 1e-999}"#, "more digits"),
        ("args.n > 9007199254740992.0", r#"{"n": 9007199254740993}"#, "more digits"),
        ("double(args.n) > 1000", r#"{"n": "1000.00000000000000000001"}"#, "more digits"),
        ("double(args.n) > 1.0", r#"{"n": 9007199254740993}"#, "more digits"),
        ("double(args.n) > 1.0", r#"{"n": "NaN"}"#, "no number"),
        ("args.?a == args.?b", r#"{"a": "5000", "b": 5000}"#, "is compared with"),
        ("args.n + 1 > 0", r#"{"n": "5000"}"#, "different types"),
        ("int(args.n) > 0", r#"{"n": "5000x"}"#, "`int` cannot take"),
        ("{'a': true}[args.n]", r#"{"n": "5000"}"#, "a key is missing"),
        ("args.n", r#"{"n": 5000}"#, "neither true nor false"),
        ("args.n.matches('a')", r#"{"n": 5000}"#, "a pattern is tried on a number"),
        ("requester == 'a'", "{}", "`requester`"),
        ("args.ids.all(id, id < size(args.ids)) || true", &long, "too much work"),
    ] {
        let fault = evaluate(when, args).unwrap_err();
        let (_, explained) = fault.split_once("`, ").unwrap();
        assert!(explained.contains(cause) && !explained.contains("5000"), "{when}: {fault}");
    }
}

#[test]
fn a_bad_file_is_refused_with_its_place() {
    let ask = |more: &str| format!("[groups]\ntwo = ['a', 'b']\n[[rule]]\nname = 'r'\nthen = 'ask'\n{more}");
    for (text, fault) in [
        (ask("aprovers = ['a']"), "line 6, column 1: unknown key `aprovers`"),
        (ask("approvers = ['a', 'group:tow']"), "line 6, column 19: there is no group \"tow\""),
        (
            ask("approvers = ['a', 'group:two']\napprovals = 3"),
            "line 7, column 13: there are more approvals (3) than approvers (2)",
        ),
        (ask("approvals = 0"), "line 6, column 13: `approvals` must be"),
        (ask("approvers = []"), "line 6, column 13: this names nobody"),
        (ask("approvers = ['ledger']"), "line 6, column 14: \"ledger\" is not a person"),
        (ask("approvers = ['a ']"), "line 6, column 14: a name has"),
        (
            ask("approvers = ['requester']\nexclude_requester = true"),
            "line 6, column 14: the requester is both",
        ),
        (ask("expires_in = '4'"), "line 6, column 14: \"4\" is not a length of time"),
        (ask("escalate = { after = '1m', too = ['a'] }"), "line 6, column 28: unknown key `too`"),
        (ask("tool = 'refund,pay'"), "line 6, column 8: \"refund,pay\" is one glob"),
        (ask("tool = 'drop\u{200B}_*'"), "line 6, column 8: this holds the invisible character U+200B"),
        (format!("# Our rules\n{}", ask("")).replace('\n', ""), "its line breaks were lost"),
        (ask("tool = []"), "line 6, column 8: a glob is empty"),
        (ask("tool = 'a[b'"), "line 6, column 8: the glob cannot be read"),
        (ask("when = 'args.n > > 1'"), "line 6, column 18: `when` is not valid CEL"),
        (
            ask("when = \"\"\"\ntrue &&\n  amount > 1\"\"\""),
            "line 8, column 3: `when` is not valid CEL: `amount` is not known",
        ),
        (ask("when = 'args.s.startswith(\"a\")'"), "there is no function `startswith`"),
        (ask("when = 'args.s.matches(args.t)'"), "must be written out"),
        (ask("when = 'args.s.matches(\"(\")'"), "its pattern cannot be read"),
        (ask("when = '1'"), "line 6, column 8: `when` fails for every call"),
        (ask("when = ''"), "line 6"),
        (ask("when = “true”"), "line 6, column 8"),
        (ask(&format!("when = '{}1'", "1+".repeat(4_000))), "line 6"),
        (ask(&format!("when = '{}true{}'", "(".repeat(4_000), ")".repeat(4_000))), "line 6"),
        (ask(&format!("when = 'args{}'", ".a".repeat(4_000))), "line 6"),
        (ask(&format!("when = '{}true'", "!-".repeat(4_000))), "line 6"),
        (ask("[[rule]]\nname = 'r'\nthen = 'deny'"), "line 7, column 8: an earlier rule is named"),
        (ask("[[rule]]\nname = 's'\nthen = 'allow'\napprovals = 2"), "line 9, column 13: `approvals` needs"),
        (ask("[[rule]]\nname = 's'\nthen = 'Deny'"), "line 8, column 8: unknown variant `Deny`"),
        (ask("[[rule]]\nname = 's'"), "line 6, column 1: missing field `then`"),
        (ask("[[rules]]\nname = 's'"), "line 6, column 3: unknown key `rules`"),
        ("#".repeat(Policy::MOST_BYTES + 1), "the limit is"),
    ] {
        let found = Policy::parse(&text).unwrap_err().to_string();
        assert!(found.contains(fault), "{found}\nlacks {fault}");
    }
}

#[test]
fn a_file_is_the_same_policy_however_an_editor_saves_it() {
    let clean = with_condition("args.n >\n1") + "\n";
    let saved = format!("\u{FEFF}{}", clean.replace('\n', "\r\n"));
    assert_eq!(Policy::parse(&saved).unwrap().describe(), Policy::parse(&clean).unwrap().describe());
}

#[test]
fn a_rule_that_can_never_match_is_warned_of() {
    for (first, second, is_shadowed) in [
        ("", "tool = 'a'", true),
        ("tool = 'drop_*'", "tool = 'drop_table*'\nwhen = 'args.a'", true),
        ("tool = ['a', 'b']\nwhen = 'args.a'", "tool = 'b'\nwhen = 'args.a'", true),
        ("tool = 'a'", "tool = 'b'\nwhen = '1 > 2'", true),
        ("tool = 'a'\nwhen = 'args.a'", "tool = 'a'", false),
        ("tool = 'a'", "tool = ['a', 'b']", false),
        ("tool = 'a?'", "tool = 'a*'", false),
        ("tool = 'a*'", "", false),
    ] {
        let text = format!(
            "[[rule]]\nname = '1'\nthen = 'allow'\n{first}\n[[rule]]\nname = '2'\nthen = 'deny'\n{second}"
        );
        let warnings = Policy::parse(&text).unwrap().describe().warnings;
        assert_eq!(warnings.iter().any(|it| it.contains("can never match")), is_shadowed, "{text}");
    }
}
